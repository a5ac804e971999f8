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

#include <math.h>
#include <string.h>

#include "kernels/formats.h"

enum {
    SIDE = 4,         /* channels a tile has across */
    LEAST_ALIGNED = 8 /* steps that are worth one more */
};

/* The bits of int16 samples that one pass multiplies, so that its sums stay within 32 bits. */
typedef struct digits {
    bool low_byte; /* of the rows */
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
        b[c] = f == INTS && d->column_shift ? shift_down(b[c], d->column_shift) : b[c];
    }
#pragma GCC unroll 4
    for (int l = 0; l < at->lines; l++) {
        vector a = load(f, before(f, at->line[l].samples, t, from), from, to);
        if (f == INTS && d->low_byte) {
            a &= 0x00FF00FF00FF00FF;
        } else if (f == INTS) {
            a = shift_down(a, d->row_shift);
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
    const bool worth =
        bytes > 16 && run->step % bytes == 0 && run->snapshots >= LEAST_ALIGNED * width_of(f);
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

H2AD_INLINE void survey_step(vector x, vector *set, sum *bytes) {
    *set |= x;
    multiply_add(INTS, shift_down(x, 8), shift_down(x, 8), bytes);
}

/* Returns how many low bits are zero in every I and Q. No lane of any channel gathers more energy
 * than `most`, and so none of their products does either. */
static int survey(const h2ad_run *run, double *most) {
    enum { WORDS = sizeof(vector) / sizeof(int32_t) };
    vector set = {0};
    int32_t highest[WORDS] = {0};
    for (size_t c = 0; c < run->channels; c++) {
        const char *samples = run->start + c * run->step;
        sum bytes = {{0}, {0}, {0}};
        size_t t = 0;
        for (; t + WORDS <= run->snapshots; t += WORDS) {
            survey_step(load(INTS, before(INTS, samples, t, 0), 0, WORDS), &set, &bytes);
        }
        if (t < run->snapshots) {
            survey_step(load(INTS, before(INTS, samples, t, 0), 0, run->snapshots - t), &set,
                        &bytes);
        }
        int32_t lanes[WORDS];
        memcpy(lanes, &bytes.ints, sizeof lanes);
        for (int l = 0; l < WORDS; l++) {
            highest[l] = lanes[l] > highest[l] ? lanes[l] : highest[l];
        }
    }
    uint32_t words[WORDS];
    uint32_t bits = 0x8000;
    int32_t energy = 0;
    memcpy(words, &set, sizeof words);
    for (int l = 0; l < WORDS; l++) {
        bits |= words[l] | words[l] >> 16U;
        energy = highest[l] > energy ? highest[l] : energy;
    }
    /* A part is within 1 of its high byte, in units of 256. */
    const double root = sqrt(energy) + sqrt(2.0 * (double)run->snapshots / WORDS + 2.0);
    *most = 65536.0 * root * root;
    return __builtin_ctz(bits);
}

/* Samples are multiplied whole if their sums must then fit, as a 14-bit converter's do unless it is
 * near full scale. Otherwise one factor goes a byte at a time: each step then adds less than 2^24
 * to a lane, and the narrowest vectors take 128 steps a run. */
static void add_int16(const h2ad_run *run, h2ad_split sums) {
    double most;
    const int zeros = survey(run, &most);
    const double unit = (double)(1U << zeros);
    /* Half the room also rules out a part of -32768, which has no negative. */
    if (most < (zeros > 0 ? 0x1p31 * unit : 0x1p30)) {
        add_triangle(INTS, &(digits){false, zeros, 0, unit}, run, sums);
    } else if (zeros > 0 && most < 0x1p31 * unit * unit) {
        add_triangle(INTS, &(digits){false, zeros, zeros, unit * unit}, run, sums);
    } else {
        add_triangle(INTS, &(digits){false, 8, 0, 256.0}, run, sums);
        add_triangle(INTS, &(digits){true, 0, 0, 1.0}, run, sums);
    }
}

#define H2AD_SIMD_KERNELS {add_int16, add_complex64_single, add_complex64, add_complex128}

#endif
