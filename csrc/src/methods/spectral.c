/* music, capon and bartlett: a spectrum's peaks, which the likelihood counts and judges. */
#include "h2ad/spectral.h"

#include "decide/verdict.h"
#include "manifold/line_steering.h"
#include "methods/spectrum.h"
#include "methods/subspace.h"
#include "numerics/scalar.h"

typedef struct tables {
    const h2ad_manifold *likelihood;
    h2ad_array window; /* the line, or with smoothing one window of it */
    h2ad_manifold manifold;
} tables;

/* mdl and aic borrow MUSIC. */
static h2ad_spectrum_kind kind_of(const h2ad_options *options) {
    return options->method == &h2ad_bartlett ? H2AD_BARTLETT
           : options->method == &h2ad_capon  ? H2AD_CAPON
                                             : H2AD_MUSIC;
}

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    const h2ad_line_array *line = &array->line;
    if (options->smoothing && (line->groups != 1 || !h2ad_groups_uniform(line))) {
        return "smoothing is for one uniform group, such as a ULA: likelihood separates coherent "
               "sources on any array without it";
    }
    const bool subspaces =
        options->smoothing || (kind_of(options) == H2AD_MUSIC && !line->coherent);
    for (int q = 0; subspaces && q < line->groups; q++) {
        const char *reason =
            h2ad_group_refusal(line->subarrays[q], options->smoothing, options->sources);
        if (reason) {
            return reason;
        }
    }
    return h2ad_verdict_refusal(array, options);
}

/* These spectra can separate sources that lie far closer than a beam, and need a grid to match. */
static int density_for(const h2ad_manifold_request *request) {
    h2ad_arena counting = h2ad_arena_over(NULL);
    const h2ad_manifold outline = h2ad_manifold_plan(request, &counting);
    if (outline.axes == 2) {
        return (int)h2ad_clamp(64.0 / sqrt(outline.cells), 4.0, 16.0);
    }
    const h2ad_array *array = request->array;
    const double beams =
        array->kind == H2AD_LINE_ARRAY ? h2ad_line_antennas(&array->line) : outline.cells;
    return (int)h2ad_clamp(4096.0 / beams, 8.0, 64.0);
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    tables counted;
    tables *stored = h2ad_take(memory, sizeof *stored);
    tables *t = stored ? stored : &counted;
    h2ad_arena shared = *scratch;
    t->likelihood = h2ad_plan_verdict(plan, plan->options.sources, memory, &shared);
    t->window = plan->array;
    if (plan->options.smoothing) {
        t->window.line.subarrays[0] = plan->options.smoothing;
    }
    h2ad_manifold_request request = {&t->window, h2ad_array_layout(&t->window), plan->options.isa,
                                     0};
    request.density = density_for(&request);
    t->manifold = h2ad_manifold_plan(&request, memory);
    h2ad_classical spectrum = {.kind = kind_of(&plan->options), .manifold = &t->manifold};
    const int sources = plan->options.sources;
    h2ad_spectrum_prepare(plan, NULL, sources ? sources : H2AD_MAX_SOURCES, scratch, &spectrum);
    h2ad_cover(scratch, &shared);
    return stored;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const tables *t = plan->tables;
    h2ad_give_verdict(plan, t->likelihood, plan->options.sources, NULL, looks, scratch, result);
    if (result->count == 0) {
        return H2AD_SUCCESS;
    }
    h2ad_classical spectrum = {.kind = kind_of(&plan->options), .manifold = &t->manifold};
    const h2ad_error error = h2ad_spectrum_prepare(plan, looks, result->count, &scratch, &spectrum);
    if (!error) {
        h2ad_direction peaks[H2AD_MAX_SOURCES];
        h2ad_spectrum_peaks(&spectrum, result->count, peaks);
        h2ad_adopt_directions(t->likelihood, result->count, peaks, result);
    }
    return error;
}

static h2ad_error levels(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                         const h2ad_direction *directions, size_t count, double *level_db) {
    const tables *t = plan->tables;
    h2ad_classical spectrum = {.kind = kind_of(&plan->options), .manifold = &t->manifold};
    const int sources =
        spectrum.kind == H2AD_MUSIC ? h2ad_subspace_rank(plan, t->likelihood, looks, scratch) : 1;
    const h2ad_error error = h2ad_spectrum_prepare(plan, looks, sources, &scratch, &spectrum);
    if (!error) {
        h2ad_spectrum_levels(&spectrum, directions, count, level_db);
    }
    return error;
}

#define SPECTRAL_METHOD(NAME)                                                                      \
    {.name = (NAME),                                                                               \
     .kind = H2AD_LINE_ARRAY,                                                                      \
     .general = true,                                                                              \
     .smooths = true,                                                                              \
     .vectors = H2AD_MAX_SOURCES,                                                                  \
     .refusal = refusal,                                                                           \
     .plan = make_plan,                                                                            \
     .estimate = estimate,                                                                         \
     .spectrum = levels}

const h2ad_method h2ad_music = SPECTRAL_METHOD("music");
const h2ad_method h2ad_capon = SPECTRAL_METHOD("capon");
const h2ad_method h2ad_bartlett = SPECTRAL_METHOD("bartlett");
