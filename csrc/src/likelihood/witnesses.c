/* A source's aliases can make up for any error in the groups' gains, such as a wrong phase code
 * gives. A projection leaves each source's power free in each aperture, and so shows what the
 * wavefronts alone bear out. */
#include "likelihood/steps.h"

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

/* Whether one source near `position` explains as much as the projection on `all` of them. */
static bool explains_all(const h2ad_search *search, const h2ad_fit *fit, const h2ad_model *all,
                         double position) {
    const double dimensions = (all->count - 1) * search->manifold->apertures;
    h2ad_model one = *all;
    one.count = 1;
    one.wave[0].position = h2ad_manifold_confine(search->manifold, position);
    h2ad_refine(search, &one, 0.1 / search->snapshots, all->ratio - 2.0 * dimensions);
    const double lost = (one.noise - all->noise) * search->channels / fit->model.noise;
    const double ratio = dimensions * h2ad_dimension_ratio(lost / dimensions);
    return one.ratio != H2AD_NO_RATIO &&
           ratio * fit->residual.snapshots < h2ad_threshold(search, 1);
}

/* Such a source would be an alias of the first, in any aperture that hears that. */
static bool one_would_do(const h2ad_search *search, const h2ad_fit *fit, const h2ad_model *all) {
    for (int a = 0; a < search->manifold->apertures; a++) {
        const int aliases = search->manifold->aperture[a].longest;
        for (int n = 0; n < aliases; n++) {
            if (explains_all(search, fit, all, all->wave[0].position + n / (double)aliases)) {
                return true;
            }
        }
    }
    return false;
}

bool h2ad_rests_on_gains(const h2ad_search *search, const h2ad_fit *fit, int *witnesses) {
    const int apertures = search->manifold->apertures;
    const double clear = 2.0 * h2ad_threshold(search, 1) / fit->residual.snapshots;
    h2ad_model all = projection_of(fit);
    double noise_share[2 * H2AD_MAX_SOURCES];
    if (!H2AD_DISPATCH(search->isa, h2ad_evaluate)(search, &all, noise_share)) {
        return true;
    }
    int wavefronts = 0;
    bool hidden = false;
    for (int i = 0; i < all.count; i++) {
        const int before = wavefronts;
        for (int a = 0; a < apertures; a++) {
            const double strength = search->fit.own[a * all.count + i] / fit->model.noise;
            const double ratio = h2ad_dimension_ratio(strength);
            wavefronts += ratio * search->snapshots > AUDIBLE;
            witnesses[i] += ratio > clear;
        }
        hidden = hidden || wavefronts == before;
    }
    return hidden || (wavefronts <= apertures && one_would_do(search, fit, &all));
}
