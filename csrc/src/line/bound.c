/* For each aperture R = A A^H + I, with the sources' amplitudes in A and D = dA/du. The parameters
 * are each u, each log power and the log noise power, and F[a][b] = T tr(R^-1 dR/da R^-1 dR/db).
 * With W = (I + A^H A)^-1, Woodbury's identity reduces every trace to matrices as small as W. */
#include "h2ad/bound.h"

#include "core/arena.h"
#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/products.h"
#include "numerics/scalar.h"

/* The small matrices are stored column by column. */
typedef struct workspace {
    h2ad_split a, d;       /* one row of channels for each source */
    h2ad_split factor, w;  /* of I + A^H A, and its inverse */
    h2ad_split overlap;    /* A^H D */
    h2ad_split aa, ad, dd; /* A^H R^-1 A, A^H R^-1 D and D^H R^-1 D */
    double *fisher, *column;
} workspace;

static workspace take_workspace(h2ad_arena *arena, size_t channels, size_t sources) {
    const size_t parameters = 2 * sources + 1;
    workspace work;
    work.a = h2ad_take_split(arena, sources * channels);
    work.d = h2ad_take_split(arena, sources * channels);
    h2ad_split *small[] = {&work.factor, &work.w, &work.overlap, &work.aa, &work.ad, &work.dd};
    for (size_t i = 0; i < sizeof small / sizeof small[0]; i++) {
        *small[i] = h2ad_take_split(arena, sources * sources);
    }
    work.fisher = h2ad_take_doubles(arena, parameters * parameters);
    work.column = h2ad_take_doubles(arena, parameters);
    return work;
}

size_t h2ad_line_bound_scratch(const h2ad_line_array *line, int sources) {
    h2ad_arena arena = h2ad_arena_over(NULL);
    take_workspace(&arena, h2ad_line_channels(line), sources);
    return h2ad_arena_bytes(&arena);
}

/* x^H y, for rows k of x and l of y. */
static h2ad_complex inner(int length, size_t stride, h2ad_split x, int k, h2ad_split y, int l) {
    x = h2ad_split_at(x, k * stride);
    y = h2ad_split_at(y, l * stride);
    double re = 0.0;
    double im = 0.0;
    for (int i = 0; i < length; i++) {
        re += x.re[i] * y.re[i] + x.im[i] * y.im[i];
        im += x.re[i] * y.im[i] - x.im[i] * y.re[i];
    }
    return (h2ad_complex){re, im};
}

static void set(h2ad_split matrix, int at, h2ad_complex value) {
    matrix.re[at] = value.re;
    matrix.im[at] = value.im;
}

static bool whiten(const workspace *work, int n, size_t channels, int first, int length) {
    const h2ad_split a = h2ad_split_at(work->a, first);
    const h2ad_split d = h2ad_split_at(work->d, first);
    for (int l = 0; l < n; l++) {
        for (int k = 0; k < n; k++) {
            const h2ad_complex gram = inner(length, channels, a, k, a, l);
            const h2ad_complex overlap = inner(length, channels, a, k, d, l);
            set(work->factor, k * n + l, (h2ad_complex){gram.re + (k == l), gram.im});
            set(work->w, l * n + k, (h2ad_complex){k == l, 0.0});
            set(work->aa, l * n + k, gram);
            set(work->ad, l * n + k, overlap);
            set(work->overlap, l * n + k, overlap);
        }
    }
    if (!h2ad_cholesky_complex(n, work->factor)) {
        return false;
    }
    for (int l = 0; l < n; l++) {
        const size_t column = (size_t)l * n;
        h2ad_cholesky_solve_complex(n, work->factor, h2ad_split_at(work->w, column));
        h2ad_cholesky_solve_complex(n, work->factor, h2ad_split_at(work->aa, column));
        h2ad_cholesky_solve_complex(n, work->factor, h2ad_split_at(work->ad, column));
        for (int k = 0; k < n; k++) {
            const h2ad_complex whole = inner(length, channels, d, k, d, l);
            const h2ad_complex taken = inner(n, n, work->overlap, k, work->ad, l);
            set(work->dd, l * n + k, (h2ad_complex){whole.re - taken.re, whole.im - taken.im});
        }
    }
    return true;
}

/* Re(x[k][l] y[l][k]) */
static double crossed(int n, h2ad_split x, h2ad_split y, int k, int l) {
    return x.re[l * n + k] * y.re[k * n + l] - x.im[l * n + k] * y.im[k * n + l];
}

/* Only the lower triangle. */
static void add_information(const workspace *work, int n, int length) {
    const size_t size = 2 * (size_t)n + 1;
    double *noise = work->fisher + (size - 1) * size;
    noise[size - 1] += length - n;
    for (int l = 0; l < n; l++) {
        double *direction = work->fisher + l * size;
        double *power = work->fisher + (n + l) * size;
        for (int k = 0; k < n; k++) {
            direction[k] +=
                2.0 * (crossed(n, work->ad, work->ad, k, l) + crossed(n, work->aa, work->dd, k, l));
            power[k] += 2.0 * crossed(n, work->aa, work->ad, k, l);
            power[n + k] += crossed(n, work->aa, work->aa, k, l);
        }
        noise[l] += 2.0 * inner(n, n, work->w, l, work->ad, l).re;
        noise[n + l] += inner(n, n, work->w, l, work->aa, l).re;
        noise[size - 1] += inner(n, n, work->w, l, work->w, l).re;
    }
}

static bool factor_information(const h2ad_line_array *line, const workspace *work, int n) {
    const int channels = h2ad_line_channels(line);
    const int size = 2 * n + 1;
    memset(work->fisher, 0, (size_t)size * size * sizeof(double));
    for (int q = 0, first = 0; first < channels; q++) {
        const int length = line->coherent ? channels : line->subarrays[q];
        if (!whiten(work, n, channels, first, length)) {
            return false;
        }
        add_information(work, n, length);
        first += length;
    }
    return h2ad_cholesky(size, work->fisher);
}

h2ad_error h2ad_line_bound(const h2ad_line_array *line, int sources, const double *angles,
                           const double *snr, double snapshots, void *scratch, size_t bytes,
                           double *std) {
    if (!line || !angles || !snr || !scratch || !std || sources < 1 || sources > H2AD_MAX_SOURCES ||
        !(snapshots > 0.0)) {
        return H2AD_ERROR_ARGUMENT;
    }
    if (bytes < h2ad_line_bound_scratch(line, sources)) {
        return H2AD_ERROR_MEMORY;
    }
    const size_t channels = h2ad_line_channels(line);
    h2ad_arena arena = h2ad_arena_over(scratch);
    const workspace work = take_workspace(&arena, channels, sources);
    double cosines[H2AD_MAX_SOURCES];
    for (int k = 0; k < sources; k++) {
        if (!(fabs(angles[k]) <= 90.0 && snr[k] >= 0.0 && snr[k] <= 1e100)) {
            return H2AD_ERROR_ARGUMENT;
        }
        const h2ad_split a = h2ad_split_at(work.a, k * channels);
        const h2ad_split d = h2ad_split_at(work.d, k * channels);
        const double amplitude = sqrt(snr[k]);
        double u;
        h2ad_cis(angles[k] / 360.0, &cosines[k], &u);
        h2ad_line_steering(line, u, a.re, a.im, d.re, d.im);
        for (size_t c = 0; c < channels; c++) {
            a.re[c] *= amplitude, a.im[c] *= amplitude, d.re[c] *= amplitude, d.im[c] *= amplitude;
        }
    }
    const bool regular = factor_information(line, &work, sources);
    for (int k = 0; k < sources; k++) {
        std[k] = INFINITY;
        if (regular && cosines[k] != 0.0) {
            memset(work.column, 0, (2 * (size_t)sources + 1) * sizeof(double));
            work.column[k] = 1.0;
            h2ad_cholesky_solve(2 * sources + 1, work.fisher, work.column);
            std[k] = H2AD_DEGREES_PER_RADIAN * sqrt(work.column[k] / snapshots) / fabs(cosines[k]);
        }
    }
    return H2AD_SUCCESS;
}
