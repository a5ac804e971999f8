#include "networks/moments.h"

#include "core/matrix.h"
#include "numerics/cholesky.h"
#include "numerics/scalar.h"
#include "vector/wave.h"

enum { CHANNELS = H2AD_VECTOR_CHANNELS, SIDE = H2AD_MOMENT_SIDE, FREE = 13, UNKNOWNS = FREE + 1 };
enum { TX, TY, TZ, FX, FY };

/* Of the trace. It bounds the weights, so that a sensor's small flaws do not null a strong source.
 */
static const double LOADING = 1e-3;
/* Circular polarization leaves some moments unseen; this makes them zero. */
static const double RIDGE = 1e-9;

/* weight (E_ij + E_ji) */
typedef struct term {
    int i, j;
    double weight;
} term;

/* A basis for the symmetric matrices that have t.f = 0 and t.t = f.f. */
static const term FREE_MOMENTS[FREE][2] = {
    {{TX, TX, 1}, {TZ, TZ, -1}},
    {{TY, TY, 1}, {TZ, TZ, -1}},
    {{FX, FX, 1}, {TZ, TZ, 1}},
    {{FY, FY, 1}, {TZ, TZ, 1}},
    {{TX, FX, 1}, {TY, FY, -1}},
    {{TX, TY, 1}},
    {{TX, TZ, 1}},
    {{TX, FY, 1}},
    {{TY, TZ, 1}},
    {{TY, FX, 1}},
    {{TZ, FX, 1}},
    {{TZ, FY, 1}},
    {{FX, FY, 1}},
};

void h2ad_moment_basis_init(const h2ad_vector_sensor *sensor, h2ad_moment_basis *basis) {
    /* At these directions b is t_x + f_y, f_y - t_x, t_y - f_x, -t_y - f_x and f_y - t_z. */
    const h2ad_direction probes[SIDE] = {{0, 90}, {0, -90}, {90, 90}, {90, -90}, {0, 0}};
    static const double MIX[SIDE][SIDE] = {{0.5, -0.5, 0, 0, 0},
                                           {0, 0, 0.5, -0.5, 0},
                                           {0.5, 0.5, 0, 0, -1},
                                           {0, 0, -0.5, -0.5, 0},
                                           {0.5, 0.5, 0, 0, 0}};
    memset(basis, 0, sizeof *basis);
    for (int p = 0; p < SIDE; p++) {
        double re[CHANNELS];
        double im[CHANNELS];
        h2ad_vector_steering(sensor, probes[p], sensor->gamma, sensor->eta, re, im);
        for (int i = 0; i < SIDE; i++) {
            for (int c = 0; c < CHANNELS; c++) {
                basis->re[i][c] += MIX[i][p] * re[c];
                basis->im[i][c] += MIX[i][p] * im[c];
            }
        }
    }
}

/* With W the inverse of the loaded covariance. */
typedef struct weights {
    double once_re[SIDE][SIDE], once_im[SIDE][SIDE]; /* T^H W T */
    double twice[SIDE][SIDE];                        /* Re T^H W W T */
    double trace, trace_of_square;
} weights;

/* W, column by column. */
static bool invert_loaded(const h2ad_covariance *covariance, double re[CHANNELS][CHANNELS],
                          double im[CHANNELS][CHANNELS]) {
    const double trace = h2ad_covariance_trace(covariance);
    const double scale = trace > 0.0 ? 1.0 / trace : 0.0;
    double factor_re[CHANNELS * CHANNELS];
    double factor_im[CHANNELS * CHANNELS];
    const h2ad_split factor = {factor_re, factor_im};
    for (int k = 0; k < CHANNELS * CHANNELS; k++) {
        factor_re[k] = covariance->re[k] * scale + (k % (CHANNELS + 1) == 0 ? LOADING : 0.0);
        factor_im[k] = covariance->im[k] * scale;
    }
    if (!h2ad_cholesky_complex(CHANNELS, factor)) {
        return false;
    }
    for (int c = 0; c < CHANNELS; c++) {
        for (int r = 0; r < CHANNELS; r++) {
            re[c][r] = r == c;
            im[c][r] = 0.0;
        }
        h2ad_cholesky_solve_complex(CHANNELS, factor, (h2ad_split){re[c], im[c]});
    }
    return true;
}

static bool weigh(const h2ad_moment_basis *t, const h2ad_covariance *covariance, weights *w) {
    double re[CHANNELS][CHANNELS];
    double im[CHANNELS][CHANNELS];
    if (!invert_loaded(covariance, re, im)) {
        return false;
    }
    memset(w, 0, sizeof *w);
    h2ad_moment_basis x = {{{0}}, {{0}}}; /* W T */
    for (int c = 0; c < CHANNELS; c++) {
        w->trace += re[c][c];
        for (int r = 0; r < CHANNELS; r++) {
            w->trace_of_square += re[c][r] * re[c][r] + im[c][r] * im[c][r];
            for (int i = 0; i < SIDE; i++) {
                x.re[i][r] += re[c][r] * t->re[i][c] - im[c][r] * t->im[i][c];
                x.im[i][r] += re[c][r] * t->im[i][c] + im[c][r] * t->re[i][c];
            }
        }
    }
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            for (int c = 0; c < CHANNELS; c++) {
                w->once_re[i][j] += t->re[i][c] * x.re[j][c] + t->im[i][c] * x.im[j][c];
                w->once_im[i][j] += t->re[i][c] * x.im[j][c] - t->im[i][c] * x.re[j][c];
                w->twice[i][j] += x.re[i][c] * x.re[j][c] + x.im[i][c] * x.im[j][c];
            }
        }
    }
    return true;
}

/* tr(V A V B) for the terms A and B, where V = T^H W T. */
static double overlap(const weights *w, term a, term b) {
    const double straight =
        w->once_re[a.j][b.i] * w->once_re[b.j][a.i] - w->once_im[a.j][b.i] * w->once_im[b.j][a.i];
    const double crossed =
        w->once_re[a.j][b.j] * w->once_re[b.i][a.i] - w->once_im[a.j][b.j] * w->once_im[b.i][a.i];
    return 2.0 * a.weight * b.weight * (straight + crossed);
}

/* Minimise tr((W (R - T S T^H - noise I))^2). Only the lower triangle is filled. */
static void normal_equations(const weights *w, double matrix[UNKNOWNS * UNKNOWNS],
                             double right[UNKNOWNS]) {
    double *noise_row = matrix + (size_t)FREE * UNKNOWNS;
    for (int k = 0; k < FREE; k++) {
        for (int m = 0; m < 2 && FREE_MOMENTS[k][m].weight != 0.0; m++) {
            const term a = FREE_MOMENTS[k][m];
            right[k] += 2.0 * a.weight * w->once_re[a.i][a.j];
            noise_row[k] += 2.0 * a.weight * w->twice[a.i][a.j];
            for (int l = 0; l <= k; l++) {
                matrix[k * UNKNOWNS + l] +=
                    overlap(w, a, FREE_MOMENTS[l][0]) + overlap(w, a, FREE_MOMENTS[l][1]);
            }
        }
        matrix[k * UNKNOWNS + k] += RIDGE * w->trace_of_square;
    }
    right[FREE] = w->trace;
    noise_row[FREE] = (1.0 + RIDGE) * w->trace_of_square;
}

void h2ad_moments_fit(const h2ad_moment_basis *basis, const h2ad_covariance *covariance,
                      h2ad_moments *moments) {
    memset(moments, 0, sizeof *moments);
    weights w;
    double matrix[UNKNOWNS * UNKNOWNS] = {0};
    double fitted[UNKNOWNS] = {0};
    if (!weigh(basis, covariance, &w)) {
        return;
    }
    normal_equations(&w, matrix, fitted);
    if (!h2ad_cholesky(UNKNOWNS, matrix)) {
        return;
    }
    h2ad_cholesky_solve(UNKNOWNS, matrix, fitted);
    for (int k = 0; k < FREE; k++) {
        for (int m = 0; m < 2; m++) {
            const term a = FREE_MOMENTS[k][m];
            moments->s[a.i][a.j] += a.weight * fitted[k];
            moments->s[a.j][a.i] += a.weight * fitted[k];
        }
    }
    moments->noise = fitted[FREE] - LOADING;
}

static void turn(h2ad_frame frame, double *x, double *y) {
    const double turned = frame.cosine * *x + frame.sine * *y;
    *y = frame.cosine * *y - frame.sine * *x;
    *x = turned;
}

h2ad_frame h2ad_moments_align(h2ad_moments *moments) {
    double (*s)[SIDE] = moments->s;
    /* The direction is t x f. */
    const double x = -s[TZ][FY];
    const double y = s[TZ][FX];
    const double level = sqrt(x * x + y * y);
    h2ad_frame frame = {1.0, 0.0, 1.0, s[TX][FY] < s[TY][FX] ? -1.0 : 1.0};
    if (level > 1e-100) {
        frame.cosine = x / level;
        frame.sine = y / level;
    }
    for (int i = 0; i < SIDE; i++) {
        turn(frame, &s[i][TX], &s[i][TY]);
        turn(frame, &s[i][FX], &s[i][FY]);
    }
    for (int j = 0; j < SIDE; j++) {
        turn(frame, &s[TX][j], &s[TY][j]);
        turn(frame, &s[FX][j], &s[FY][j]);
    }
    frame.y = s[FX][FY] > 0.0 ? -1.0 : 1.0;
    const double sign[SIDE] = {frame.z, frame.z * frame.y, 1.0, frame.y, 1.0};
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            s[i][j] *= sign[i] * sign[j];
        }
    }
    return frame;
}

h2ad_direction h2ad_frame_direction(h2ad_frame frame, double x, double y, double z) {
    y *= frame.y;
    frame.sine = -frame.sine;
    turn(frame, &x, &y);
    return h2ad_direction_of((const double[]){x, y, z * frame.z});
}
