/* Checking options, and laying out a plan. */
#include "core/gains.h"
#include "core/kind.h"
#include "core/matrix.h"
#include "core/method.h"
#include "numerics/scalar.h"

const char *h2ad_method_name(const h2ad_method *method) {
    return method->name;
}

/* newlib's strcmp takes 700 bytes of a board's flash. */
static bool same_name(const char *first, const char *second) {
    const size_t length = strlen(first);
    return length == strlen(second) && memcmp(first, second, length) == 0;
}

const h2ad_method *h2ad_find_method(const h2ad_method *const *methods, const char *name) {
    while (*methods && !same_name((*methods)->name, name)) {
        methods++;
    }
    return *methods;
}

h2ad_options h2ad_default_options(const h2ad_method *method) {
    return (h2ad_options){
        .method = method, .isa = h2ad_isa_best(), .noise_bandwidth = 1.0, .power_spread_db = -1.0};
}

static const char *options_refusal(const h2ad_array *array, const h2ad_options *options) {
    if (!options || !options->method ||
        !(array->kind == H2AD_GENERAL_ARRAY ? options->method->general
                                            : options->method->kind == array->kind)) {
        return "the method is missing, or is for another kind of sensor";
    }
    if (!h2ad_isa_available(options->isa)) {
        return "this processor does not run that instruction set";
    }
    if (options->sources < 0 || options->sources > H2AD_MAX_SOURCES) {
        return "the limit is 16 sources";
    }
    if (h2ad_array_channels(array) < 2) {
        return "one look needs at least 2 channels to find a direction";
    }
    if (options->smoothing != 0 && !options->method->smooths) {
        return "this method takes no smoothing: that is for subspace methods, such as root-music, "
               "on one uniform group";
    }
    if (!(options->noise_bandwidth > 0.0 && options->noise_bandwidth <= 1.0)) {
        return "noise_bandwidth must be above 0 and at most 1";
    }
    if (!(options->full_scale >= 0.0) || !h2ad_finite(options->power_spread_db)) {
        return "full_scale must not be negative, and power_spread_db must be finite";
    }
    if (array->kind != H2AD_VECTOR_SENSOR &&
        (options->view_known || options->power_spread_db >= 0.0)) {
        return "power_spread_db and view are for a vector sensor";
    }
    return options->method->refusal ? options->method->refusal(array, options) : NULL;
}

const char *h2ad_plan_refusal(const h2ad_array *array, const h2ad_options *options) {
    const char *refusal = h2ad_array_refusal(array);
    return refusal ? refusal : options_refusal(array, options);
}

static h2ad_error check(const h2ad_array *array, const h2ad_options *options) {
    if (h2ad_array_refusal(array)) {
        return H2AD_ERROR_ARRAY;
    }
    return options_refusal(array, options) ? H2AD_ERROR_OPTIONS : H2AD_SUCCESS;
}

h2ad_layout h2ad_method_layout(const h2ad_array *array, const h2ad_method *method) {
    h2ad_array read = *array;
    read.line.coherent = read.line.coherent && !method->groupwise;
    return h2ad_array_layout(&read);
}

static void own_phases(h2ad_line_array *line, h2ad_arena *memory) {
    const size_t antennas = h2ad_line_antennas(line);
    double *phases = h2ad_take_doubles(memory, antennas);
    if (phases) {
        line->phases_rad = memcpy(phases, line->phases_rad, antennas * sizeof(double));
    }
}

static void build(const h2ad_array *array, const h2ad_options *options, h2ad_arena *memory,
                  h2ad_plan *plan) {
    *plan = (h2ad_plan){.array = *array,
                        .options = *options,
                        .layout = h2ad_method_layout(array, options->method),
                        .channels = h2ad_array_channels(array)};
    plan->array.calibration_re = plan->array.calibration_im = NULL;
    /* The other methods have all that they need of the phases in their manifold. */
    if (array->kind == H2AD_LINE_ARRAY && array->line.phases_rad && options->method->groupwise) {
        own_phases(&plan->array.line, memory);
    }
    if (array->calibration_re) {
        plan->correction = h2ad_invert_gains(array, plan->channels, memory);
    }
    if (array->kind == H2AD_GENERAL_ARRAY) {
        array->functions->adopt(plan, memory);
    }
    h2ad_arena scratch = h2ad_arena_over(NULL);
    h2ad_take_looks(plan, &scratch);
    h2ad_arena centring = scratch;
    h2ad_take_split(&centring, H2AD_MEAN_WORK * h2ad_padded(plan->channels));
    plan->tables = options->method->plan(plan, memory, &scratch);
    if (array->kind == H2AD_LINE_ARRAY && !options->method->groupwise) {
        plan->array.line.phases_rad = NULL;
    }
    h2ad_cover(&scratch, &centring);
    plan->scratch_bytes = h2ad_arena_bytes(&scratch);
}

h2ad_error h2ad_plan_size(const h2ad_array *array, const h2ad_options *options, size_t *plan_bytes,
                          size_t *scratch_bytes) {
    const h2ad_error error =
        plan_bytes && scratch_bytes ? check(array, options) : H2AD_ERROR_ARGUMENT;
    if (error) {
        return error;
    }
    h2ad_plan plan;
    h2ad_arena memory = h2ad_arena_over(NULL);
    h2ad_take(&memory, sizeof plan);
    build(array, options, &memory, &plan);
    *plan_bytes = h2ad_arena_bytes(&memory);
    *scratch_bytes = plan.scratch_bytes;
    return H2AD_SUCCESS;
}

h2ad_error h2ad_plan_init(const h2ad_array *array, const h2ad_options *options, void *memory,
                          size_t bytes, const h2ad_plan **plan) {
    size_t plan_bytes = 0;
    size_t scratch_bytes = 0;
    const h2ad_error error = memory && plan
                                 ? h2ad_plan_size(array, options, &plan_bytes, &scratch_bytes)
                                 : H2AD_ERROR_ARGUMENT;
    if (error || bytes < plan_bytes) {
        return error ? error : H2AD_ERROR_MEMORY;
    }
    h2ad_arena arena = h2ad_arena_over(memory);
    h2ad_plan *built = h2ad_take(&arena, sizeof *built);
    build(array, options, &arena, built);
    *plan = built;
    return H2AD_SUCCESS;
}

const h2ad_layout *h2ad_plan_layout(const h2ad_plan *plan) {
    return &plan->layout;
}
