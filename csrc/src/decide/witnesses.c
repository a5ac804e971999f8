/* A source's aliases can make up for any error in the groups' gains, such as a wrong phase code
 * gives. A projection leaves each source's power free in each aperture, and so shows what the
 * wavefronts alone bear out. */
#include "decide/steps.h"

#include "numerics/scalar.h"

/* Noise alone gives one dimension this ratio, over all snapshots, about once in 1,000 blocks. */
static const double AUDIBLE = 5.0;

static h2ad_model projection_of(const h2ad_fit *fit) {
    h2ad_model model = fit->model;
    model.deterministic = true;
    for (int i = 0; i < model.count; i++) {
        model.wave[i].power *= 1e4; /* so that nearly blind apertures take part too */
    }
    return model;
}

/* The best projection on one alias of the first source. Those below `hopeless` are left rough. */
static h2ad_model best_alias(const h2ad_search *search, const h2ad_model *all, double hopeless) {
    const h2ad_manifold *manifold = search->manifold;
    h2ad_model best = {.ratio = H2AD_NO_RATIO, .noise = search->trace};
    for (int a = 0; a < manifold->layout.apertures; a++) {
        const int aliases = manifold->period[a];
        for (int n = a > 0; n < aliases; n++) {
            h2ad_model one = *all;
            one.count = 1;
            one.wave->place =
                manifold->move(manifold, all->wave->place, (h2ad_step){{n / (double)aliases, 0.0}});
            h2ad_refine(search, &one, 0.1 / search->snapshots, h2ad_max(hopeless, best.ratio));
            if (one.ratio > best.ratio) {
                best = one;
            }
        }
    }
    return best;
}

/* Whether one source explains as much as the projection on `all` of several. */
static bool one_would_do(const h2ad_search *search, const h2ad_fit *fit, const h2ad_model *all) {
    const double dimensions = (all->count - 1) * search->manifold->layout.apertures;
    const h2ad_model one = best_alias(search, all, all->ratio - 2.0 * dimensions);
    const double lost = (one.noise - all->noise) * search->channels / fit->model.noise;
    const double ratio = dimensions * h2ad_dimension_ratio(lost / dimensions);
    return ratio * fit->residual.snapshots < h2ad_threshold(search, 1);
}

/* Whether an alias of a lone source also explains most of the signal that the source leaves. */
static bool alias_does_better(const h2ad_search *search, const h2ad_fit *fit,
                              const h2ad_model *own) {
    bool overlooked = false;
    for (int a = 0; a < search->manifold->layout.apertures; a++) {
        overlooked = overlooked || search->fit.own[a] < fit->residual.aperture[a].unevenness;
    }
    return overlooked &&
           (own->noise - best_alias(search, own, own->ratio).noise) * search->channels >
               0.5 * fit->residual.structured;
}

/* Count the witnesses, and return how many wavefronts can be heard at all, or 0 if some source has
 * none. */
static int count_wavefronts(const h2ad_search *search, const h2ad_fit *fit, int *witnesses) {
    const double clear = 2.0 * h2ad_threshold(search, 1) / fit->residual.snapshots;
    int wavefronts = 0;
    bool hidden = false;
    for (int i = 0; i < fit->model.count; i++) {
        const int before = wavefronts;
        for (int a = 0; a < search->manifold->layout.apertures; a++) {
            const double strength = search->fit.own[a * fit->model.count + i] / fit->model.noise;
            const double ratio = h2ad_dimension_ratio(strength);
            wavefronts += ratio * search->snapshots > AUDIBLE;
            witnesses[i] += ratio > clear;
        }
        hidden = hidden || wavefronts == before;
    }
    return hidden ? 0 : wavefronts;
}

h2ad_status h2ad_hear_witnesses(const h2ad_search *search, const h2ad_fit *fit, int *witnesses) {
    const int apertures = search->manifold->layout.apertures;
    if (!search->manifold->aliased || (fit->model.count == 1 && !fit->residual.significant)) {
        return H2AD_STATUS_OK;
    }
    h2ad_model all = projection_of(fit);
    double noise_share[H2AD_MOST_PARAMETERS];
    if (!H2AD_DISPATCH(search->isa, h2ad_evaluate)(search, &all, noise_share)) {
        return H2AD_STATUS_AMBIGUOUS;
    }
    if (all.count == 1) {
        return alias_does_better(search, fit, &all) ? H2AD_STATUS_MISMATCH : H2AD_STATUS_OK;
    }
    const int wavefronts = count_wavefronts(search, fit, witnesses);
    /* Aliases that stand in for one source are about one an aperture. */
    if (wavefronts <= apertures && all.count <= apertures + 1 && one_would_do(search, fit, &all)) {
        const bool weak = h2ad_weak(search, fit, h2ad_least_worthy(&fit->model));
        return weak ? H2AD_STATUS_AMBIGUOUS : H2AD_STATUS_MISMATCH;
    }
    return wavefronts > 0 ? H2AD_STATUS_OK : H2AD_STATUS_AMBIGUOUS;
}
