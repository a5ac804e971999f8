/* The vector sensor's networks: `dnn`, and the paper's. */
#include "core/matrix.h"
#include "h2ad/elementary.h"
#include "networks/moments.h"
#include "networks/network.h"
#include "numerics/eigen.h"
#include "numerics/scalar.h"
#include "vector/appraise.h"
#include "vector/wave.h"

enum {
    CHANNELS = H2AD_VECTOR_CHANNELS,
    SIDE = H2AD_MOMENT_SIDE,
    TRIANGLE = SIDE * (SIDE + 1) / 2,
    MATRICES = 9,
    FEATURES = MATRICES * TRIANGLE + SIDE + 6,
    OUTPUTS = 4
};

/* The snapshot counts and the least noise that the networks are trained for. */
static const double FEWEST_SNAPSHOTS = 20.0;
static const double MOST_SNAPSHOTS = 16000.0;
static const double FLOOR = 1e-4;

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    if (!array->vector.polarization_known) {
        return "the networks need the polarization that the sources share: give the sensor one, "
               "such as (30, 60), or use the likelihood method";
    }
    if (array->vector.channels) {
        return "the networks need all six channels, in the usual order";
    }
    if (options->view_known || options->power_spread_db >= 0.0) {
        return "the networks take no view or power_spread_db: those are set by their training";
    }
    return h2ad_vector_refusal(array, options);
}

typedef struct workspace {
    h2ad_frame *frame;
    double *eigen;
} workspace;

static workspace take_workspace(h2ad_arena *scratch) {
    h2ad_frame *frame = h2ad_take(scratch, sizeof *frame);
    return (workspace){frame, h2ad_take_doubles(scratch, h2ad_eigen_work(SIDE))};
}

static const void *plan_dnn(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    h2ad_moment_basis *basis = h2ad_take(memory, sizeof *basis);
    if (basis) {
        h2ad_moment_basis_init(&plan->array.vector, basis);
    }
    h2ad_take_pending(scratch);
    take_workspace(scratch);
    h2ad_take_assess_scratch(plan->options.isa, scratch);
    return basis;
}

static h2ad_network_shape shape_dnn(const h2ad_plan *plan) {
    (void)plan;
    return (h2ad_network_shape){FEATURES, OUTPUTS};
}

/* What the eigenvector of that rank, counted from the largest, weighs in each matrix. The moments
 * themselves hide a weak or a close source, which the null spaces show. */
static void spectral_weights(int rank, double value, double weights[MATRICES]) {
    const double knees[] = {0.1, 0.02, 0.004, 0.0008};
    weights[0] = value;
    weights[1] = sqrt(value);
    for (int k = 0; k < 4; k++) {
        weights[2 + k] = knees[k] / (value + knees[k]);
    }
    for (int k = 0; k < 3; k++) {
        weights[6 + k] = rank == SIDE - 1 - k;
    }
}

/* The upper triangles of functions of the matrix `s`, then its log eigenvalues. */
static h2ad_error spectral_features(h2ad_isa isa, double *s, double *work, float *features) {
    double zeros[SIDE * SIDE] = {0};
    double values[SIDE];
    double re[SIDE * SIDE];
    double im[SIDE * SIDE];
    const h2ad_error error = H2AD_DISPATCH(isa, h2ad_eigen)(
        SIDE, (h2ad_split){s, zeros}, SIDE, values, SIDE, (h2ad_split){re, im}, work);
    if (error) {
        return error;
    }
    double sums[MATRICES][TRIANGLE] = {{0}};
    for (int rank = 0; rank < SIDE; rank++) {
        const double value = h2ad_max(values[rank], 0.0);
        const int row = rank * SIDE;
        double projector[TRIANGLE];
        for (int i = 0, k = 0; i < SIDE; i++) {
            for (int j = i; j < SIDE; j++) {
                projector[k++] = re[row + i] * re[row + j] + im[row + i] * im[row + j];
            }
        }
        double weights[MATRICES];
        spectral_weights(rank, value, weights);
        for (int m = 0; m < MATRICES; m++) {
            for (int k = 0; k < TRIANGLE; k++) {
                sums[m][k] += weights[m] * projector[k];
            }
        }
        features[MATRICES * TRIANGLE + rank] = (float)h2ad_log(value + FLOOR);
    }
    for (int k = 0; k < MATRICES * TRIANGLE; k++) {
        features[k] = (float)sums[k / TRIANGLE][k % TRIANGLE];
    }
    return H2AD_SUCCESS;
}

static h2ad_error features_dnn(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                               float *features) {
    const h2ad_covariance *covariance = &looks->covariance;
    h2ad_moments moments;
    h2ad_moments_fit(plan->tables, covariance, &moments);
    const h2ad_frame frame = h2ad_moments_align(&moments);
    const workspace work = take_workspace(&scratch);
    *work.frame = frame;

    double s[SIDE * SIDE];
    memcpy(s, moments.s, sizeof s);
    const double power = h2ad_max(h2ad_trace(SIDE, s), 0.01); /* noise alone has none */
    for (int k = 0; k < SIDE * SIDE; k++) {
        s[k] = h2ad_clamp(s[k] / power, -1.0, 1.0);
    }
    float *last = features + (FEATURES - 6);
    last[0] = (float)h2ad_log(h2ad_max(moments.noise / power, 0.0) + FLOOR);
    last[1] = (float)h2ad_log(h2ad_clamp(covariance->snapshots, FEWEST_SNAPSHOTS, MOST_SNAPSHOTS));
    last[2] = (float)frame.cosine;
    last[3] = (float)frame.sine;
    last[4] = (float)frame.y;
    last[5] = (float)frame.z;
    return spectral_features(plan->options.isa, s, work.eigen, features);
}

/* The fit near the network's answer cannot see a distant twin, which the network may suspect. */
static void widen(h2ad_source *source, double log_error) {
    const double mean_per_std = 1.2533; /* of a circular Gaussian's radius */
    const double std = H2AD_DEGREES_PER_RADIAN * h2ad_exp(h2ad_min(log_error, 1.0)) / mean_per_std;
    double level, sine;
    h2ad_cis(source->direction.elevation / 360.0, &level, &sine);
    source->std.elevation = h2ad_max(source->std.elevation, std);
    source->std.angle = h2ad_max(source->std.angle, std / h2ad_max(level, std / 180.0));
}

/* Each source's outputs are a vector toward it, and the log of the error that the network expects.
 */
static h2ad_error finish_dnn(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                             const float *outputs, h2ad_result *result) {
    const h2ad_frame frame = *take_workspace(&scratch).frame;
    const float *own = outputs;
    for (int i = 0; i < result->count; i++, own += OUTPUTS) {
        result->sources[i].direction = h2ad_frame_direction(frame, own[0], own[1], own[2]);
    }
    /* Four or five sources are determined only by the powers that the networks were trained on. */
    h2ad_plan informed = *plan;
    informed.options.power_spread_db = result->count >= 4 ? 3.0 : -1.0;
    const h2ad_error error = h2ad_vector_assess(&informed, &looks->covariance, scratch, result);
    for (int i = 0; !error && i < result->count; i++) {
        widen(&result->sources[i], h2ad_max(outputs[i * OUTPUTS + 3], -50.0));
    }
    return error;
}

const h2ad_network h2ad_dnn = {
    .method = {.name = "dnn",
               .kind = H2AD_VECTOR_SENSOR,
               .refusal = refusal,
               .plan = plan_dnn,
               .estimate = h2ad_needs_network},
    .shape = shape_dnn,
    .features = features_dnn,
    .finish = finish_dnn,
};

static const void *plan_paper(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    (void)memory;
    h2ad_take_pending(scratch);
    h2ad_take_assess_scratch(plan->options.isa, scratch);
    return NULL;
}

static h2ad_network_shape shape_paper(const h2ad_plan *plan) {
    (void)plan;
    return (h2ad_network_shape){CHANNELS * CHANNELS, 2};
}

/* The upper triangle row by row, as real and imaginary parts, over the trace. */
static h2ad_error features_paper(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                                 float *features) {
    const h2ad_covariance *covariance = &looks->covariance;
    (void)scratch;
    const double trace = h2ad_covariance_trace(covariance);
    const double scale = trace > 0.0 ? 1.0 / trace : 0.0;
    for (int i = 0; i < CHANNELS; i++) {
        *features++ = (float)(scale * covariance->re[i * CHANNELS + i]);
        for (int j = i + 1; j < CHANNELS; j++) {
            const bool negated = plan->array.vector.physical_h && i < 3 && j >= 3;
            *features++ = (float)((negated ? -scale : scale) * covariance->re[i * CHANNELS + j]);
            *features++ = (float)((negated ? -scale : scale) * covariance->im[i * CHANNELS + j]);
        }
    }
    return H2AD_SUCCESS;
}

/* The outputs are azimuth and elevation in degrees, which may run past a pole or a whole turn. */
static h2ad_error finish_paper(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                               const float *outputs, h2ad_result *result) {
    for (int i = 0; i < result->count; i++, outputs += 2) {
        double x, y, level, z;
        h2ad_cis(h2ad_clamp(outputs[0], -1e9, 1e9) / 360.0, &x, &y);
        h2ad_cis(h2ad_clamp(outputs[1], -1e9, 1e9) / 360.0, &level, &z);
        result->sources[i].direction = h2ad_direction_of((const double[]){level * x, level * y, z});
    }
    return h2ad_vector_assess(plan, &looks->covariance, scratch, result);
}

const h2ad_network h2ad_dnn_paper = {
    .method = {.name = "dnn-paper",
               .kind = H2AD_VECTOR_SENSOR,
               .refusal = refusal,
               .plan = plan_paper,
               .estimate = h2ad_needs_network},
    .shape = shape_paper,
    .features = features_paper,
    .finish = finish_paper,
};
