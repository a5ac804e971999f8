/* The kernels for any width of vector. The including file first defines the types `vector` and
 * `sum`, how many LINES of four sums fit its registers, and for each format:
 *
 *     load(f, samples, from, to)  those of a vector's worth of samples, and zeros for the others
 *     rotate(f, x)                Q, -I for each I, Q
 *     multiply_add(f, a, b, s)    s += a b; for ints, each lane gains two products
 *     add_totals(f, s, w, out)    for four sums, out[i] += w times the sum of the lanes of s[i]
 *     shift_down(x, bits)         of each int16, with its sign
 *
 * A sum has a member for each type, since gcc spills one that is cast in every step.
 */
#ifndef H2AD_SIMD_TILES_H
#define H2AD_SIMD_TILES_H

#include <string.h>

#include "kernels/formats.h"

enum {
    SIDE = 4,         /* channels a tile has across */
    LEAST_ALIGNED = 8 /* steps that are worth one more */
};

/* The bits of int16 samples that one pass multiplies, so that its sums stay within 32 bits. */
typedef struct digits {
    vector row_mask;
    int row_shift, column_shift;
    double weight; /* it undoes the shifts */
} digits;

/* One channel against each of a tile's columns. */
typedef struct line {
    const char *samples;
    unsigned imaginary; /* a bit for each column whose sum is the imaginary part */
    double *sums;
} line;

typedef struct tile {
    int lines, columns;
    line line[LINES];
    const char *column[SIDE];
} tile;

H2AD_INLINE size_t sample_bytes(format f) {
    return f == INTS ? 4 : f == DOUBLES ? 16 : 8;
}

/* Samples a vector. */
H2AD_INLINE size_t width_of(format f) {
    return sizeof(vector) / sample_bytes(f == WIDENED ? DOUBLES : f);
}

/* Where a vector would start that has sample t at this place. */
H2AD_INLINE const void *before(format f, const char *samples, size_t t, size_t place) {
    return place ? (const void *)((uintptr_t)samples + (t - place) * sample_bytes(f))
                 : samples + t * sample_bytes(f);
}

H2AD_INLINE void step(format f, const digits *d, const tile *at, size_t t, size_t from, size_t to,
                      sum s[LINES][SIDE]) {
    vector b[SIDE];
#pragma GCC unroll 4
    for (int c = 0; c < at->columns; c++) {
        b[c] = load(f, before(f, at->column[c], t, from), from, to);
        b[c] = f == INTS ? shift_down(b[c], d->column_shift) : b[c];
    }
#pragma GCC unroll 4
    for (int l = 0; l < at->lines; l++) {
        vector a = load(f, before(f, at->line[l].samples, t, from), from, to);
        if (f == INTS) {
            a = shift_down(a, d->row_shift) & d->row_mask;
        }
#pragma GCC unroll 4
        for (int c = 0; c < at->columns; c++) {
            const bool imaginary = at->line[l].imaginary >> c & 1U;
            multiply_add(f, imaginary ? rotate(f, a) : a, b[c], &s[l][c]);
        }
    }
}

/* A load across two cache lines takes twice as long, so a short first step aligns the others. That
 * only rotates the lanes, which add_totals() folds in halves: the sums do not depend on the
 * address. */
H2AD_INLINE size_t head_of(format f, const h2ad_run *run) {
    const size_t bytes = width_of(f) * sample_bytes(f);
    const bool worth = run->step % bytes == 0 && run->snapshots >= LEAST_ALIGNED * width_of(f);
    return worth ? (0U - (uintptr_t)run->start) % bytes / sample_bytes(f) : 0;
}

H2AD_INLINE void add_tile(format f, const digits *d, const tile *at, const h2ad_run *run) {
    const size_t snapshots = run->snapshots;
    sum s[LINES][SIDE];
#pragma GCC unroll 16
    for (int i = 0; i < LINES * SIDE; i++) {
        s[i / SIDE][i % SIDE] = (sum){{0}, {0}, {0}};
    }
    size_t t = head_of(f, run);
    if (t > 0) {
        step(f, d, at, 0, width_of(f) - t, width_of(f), s);
    }
    for (; t + width_of(f) <= snapshots; t += width_of(f)) {
        step(f, d, at, t, 0, width_of(f), s);
    }
    if (t < snapshots) {
        step(f, d, at, t, 0, snapshots - t, s);
    }
#pragma GCC unroll 4
    for (int l = 0; l < at->lines; l++) {
        add_totals(f, s[l], f == INTS ? d->weight : 1.0, at->line[l].sums);
    }
}

/* Channels past the last repeat it. */
H2AD_INLINE tile tile_from(const h2ad_run *run, size_t first, int lines, int columns) {
    tile at = {.lines = lines, .columns = columns};
#pragma GCC unroll 4
    for (int c = 0; c < columns; c++) {
        const size_t channel = first + c < run->channels ? first + c : run->channels - 1;
        at.column[c] = run->start + channel * run->step;
    }
    return at;
}

/* A square on the diagonal is Hermitian, so one real square holds it: the real parts on and below
 * the diagonal, and the imaginary ones above. */
H2AD_INLINE void add_square(format f, const digits *d, const h2ad_run *run, size_t first, int side,
                            h2ad_split sums) {
    double square[SIDE][SIDE] = {{0.0}};
    tile at = tile_from(run, first, side < LINES ? side : LINES, side);
#pragma GCC unroll 2
    for (int row = 0; row < side; row += at.lines) {
#pragma GCC unroll 4
        for (int l = 0; l < at.lines; l++) {
            at.line[l] = (line){at.column[row + l], ~1U << (row + l), square[row + l]};
        }
        add_tile(f, d, &at, run);
    }
#pragma GCC unroll 4
    for (int i = 0; i < side; i++) {
        if (first + i < run->channels) {
            const h2ad_split row = h2ad_split_at(sums, (first + i) * run->channels + first);
#pragma GCC unroll 4
            for (int j = 0; j < i; j++) {
                row.re[j] += square[i][j];
                row.im[j] -= square[j][i];
            }
            row.re[i] += square[i][i];
        }
    }
}

H2AD_INLINE void add_rows(format f, const digits *d, const h2ad_run *run, size_t first_row,
                          int rows, size_t first_column, h2ad_split sums) {
    tile at = tile_from(run, first_column, 2 * rows, SIDE);
#pragma GCC unroll 2
    for (int r = 0; r < rows; r++) {
        const char *samples = run->start + (first_row + r) * run->step;
        const h2ad_split row = h2ad_split_at(sums, (first_row + r) * run->channels + first_column);
        at.line[2 * r] = (line){samples, 0, row.re};
        at.line[2 * r + 1] = (line){samples, ~0U, row.im};
    }
    add_tile(f, d, &at, run);
}

/* Asking for a little of the next run with each tile hides memory's delay behind the arithmetic. A
 * prefetch cannot fault, so a wrong guess is harmless. */
typedef struct lookahead {
    uintptr_t row;
    size_t offset, rows;
} lookahead;

H2AD_INLINE void look_ahead(const h2ad_run *run, size_t length, size_t bytes, lookahead *ahead) {
    const size_t end = ahead->offset + bytes < length ? ahead->offset + bytes : length;
    for (; ahead->rows > 0 && ahead->offset < end; ahead->offset += 64) {
        __builtin_prefetch((const void *)(ahead->row + ahead->offset), 0, 2);
    }
    if (ahead->rows > 0 && ahead->offset >= length) {
        *ahead = (lookahead){ahead->row + run->step, 0, ahead->rows - 1};
    }
}

H2AD_INLINE void add_triangle(format f, const digits *d, const h2ad_run *run, h2ad_split sums) {
    const size_t n = run->channels;
    const size_t length = run->snapshots * sample_bytes(f);
    /* There are about n^2 / (4 LINES) tiles. */
    const size_t share = length * 4 * LINES / n + 1;
    lookahead ahead = {run->next, 0, n};
    for (size_t column = 0; column < n; column += SIDE) {
        for (size_t asked = 0; asked < share * (SIDE / LINES); asked += length) {
            look_ahead(run, length, share * (SIDE / LINES), &ahead);
        }
        if (n - column <= 2) {
            add_square(f, d, run, column, 2, sums);
        } else {
            add_square(f, d, run, column, SIDE, sums);
        }
        size_t row = column + SIDE;
        for (; row + LINES / 2 <= n; row += LINES / 2) {
            look_ahead(run, length, share, &ahead);
            add_rows(f, d, run, row, LINES / 2, column, sums);
        }
        if (LINES > 2 && row < n) {
            add_rows(f, d, run, row, 1, column, sums);
        }
    }
}

static void add_complex64_single(const h2ad_run *run, h2ad_split sums) {
    add_triangle(FLOATS, NULL, run, sums);
}

static void add_complex64(const h2ad_run *run, h2ad_split sums) {
    add_triangle(WIDENED, NULL, run, sums);
}

static void add_complex128(const h2ad_run *run, h2ad_split sums) {
    add_triangle(DOUBLES, NULL, run, sums);
}

/* The bits that are set in any int16 of a vector. */
H2AD_INLINE unsigned any_bits(vector x) {
    uint16_t parts[sizeof x / sizeof(uint16_t)];
    memcpy(parts, &x, sizeof x);
    unsigned bits = 0;
    for (size_t i = 0; i < sizeof x / sizeof(uint16_t); i++) {
        bits |= parts[i];
    }
    return bits;
}

/* Every I and Q of a run is a multiple of 2^low, and at most 2^high in magnitude. */
static void find_bits(const h2ad_run *run, int *low, int *high) {
    vector set = {0};
    vector changes = {0}; /* the highest bit that differs from the one above is the last digit */
    for (size_t c = 0; c < run->channels; c++) {
        for (size_t t = 0; t < run->snapshots; t += width_of(INTS)) {
            const char *samples = run->start + c * run->step + t * sample_bytes(INTS);
            const vector x = run->snapshots - t < width_of(INTS)
                                 ? load(INTS, samples, 0, run->snapshots - t)
                                 : load(INTS, samples, 0, width_of(INTS));
            set |= x;
            changes |= x ^ shift_down(x, 1);
        }
    }
    *high = 32 - __builtin_clz(any_bits(changes) | 1U);
    *low = __builtin_ctz(any_bits(set) | 1U << *high);
}

/* Each step adds up to 2^bits to a lane, and alignment may take one more step. */
static void add_digits(const digits *d, int bits, const h2ad_run *run, h2ad_split sums) {
    const size_t most = (size_t)((INT32_MAX >> bits) - 1) * width_of(INTS);
    const size_t pieces = (run->snapshots + most - 1) / most;
    const size_t steps = (run->snapshots + width_of(INTS) - 1) / width_of(INTS);
    const size_t length = (steps + pieces - 1) / pieces * width_of(INTS);
    for (size_t first = 0; first < run->snapshots; first += length) {
        h2ad_run piece = *run;
        piece.start += first * sample_bytes(INTS);
        piece.next += first * sample_bytes(INTS);
        piece.snapshots = run->snapshots - first < length ? run->snapshots - first : length;
        add_triangle(INTS, d, &piece, sums);
    }
}

/* Samples of up to 14 bits are multiplied whole, and any others a byte of one factor at a time. */
static void add_int16(const h2ad_run *run, h2ad_split sums) {
    const vector all = ~(vector){0};
    int low, high;
    find_bits(run, &low, &high);
    if (high - low < 14) {
        const double weight = (double)(1U << 2 * low);
        add_digits(&(digits){all, low, low, weight}, 2 * (high - low) + 1, run, sums);
    } else {
        const vector low_bytes = ((vector){0} + 0x00FF00FF00FF00FF);
        add_digits(&(digits){all, 8, 0, 256.0}, 24, run, sums);
        add_digits(&(digits){low_bytes, 0, 0, 1.0}, 24, run, sums);
    }
}

#define H2AD_SIMD_KERNELS {add_int16, add_complex64_single, add_complex64, add_complex128}

#endif
