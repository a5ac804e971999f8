/* A block's looks in frequency. Each segment has one long transform, in which a delay across the
 * array is a turn of phase, and a bin sums the outer products of its own run of that. */
#include "core/block.h"
#include "h2ad/elementary.h"
#include "series/survey.h"

/* Each end of a segment is tapered over this share of it, against the leakage of a tone and the
 * samples that a delay moves in and out. */
enum { TAPERS_A_SEGMENT = 32 };

enum { TURNED = 16 };

static size_t segment_of(const h2ad_series_plan *plan) {
    return plan->fft.points / H2AD_LANES;
}

typedef struct space {
    h2ad_split spectra; /* for each block of lanes of each look, a row of them for each frequency */
    double *taper;
} space;

static space take_space(const h2ad_series_plan *plan, h2ad_arena *scratch) {
    space work = {h2ad_take_split(scratch, h2ad_padded(plan->widest) * segment_of(plan)), NULL};
    work.taper = h2ad_take_doubles(scratch, segment_of(plan));
    return work;
}

#if !defined(H2AD_BUILD_AVX2) && !defined(H2AD_BUILD_AVX512)
void h2ad_size_bins(const h2ad_series_plan *plan, h2ad_arena *scratch) {
    take_space(plan, scratch);
}
#endif

/* It has the scale at which the transform keeps a segment's energy. */
static void fill_taper(size_t length, size_t segment, double *taper) {
    const size_t edge = length / TAPERS_A_SEGMENT;
    const double scale = 1.0 / sqrt((double)segment);
    for (size_t t = 0; t < length; t++) {
        taper[t] = scale;
    }
    for (size_t t = 0; t < edge; t++) {
        double cosine;
        double sine;
        h2ad_cis(((double)t + 0.5) / (double)(4 * edge), &cosine, &sine);
        taper[t] = taper[length - 1 - t] = scale * sine * sine;
    }
}

static inline h2ad_complex sample_of(h2ad_sample_type type, const void *samples, size_t t) {
    if (type == H2AD_INT16) {
        return (h2ad_complex){((const int16_t *)samples)[2 * t],
                              ((const int16_t *)samples)[2 * t + 1]};
    }
    if (type == H2AD_COMPLEX64) {
        return (h2ad_complex){((const float *)samples)[2 * t], ((const float *)samples)[2 * t + 1]};
    }
    return (h2ad_complex){((const double *)samples)[2 * t], ((const double *)samples)[2 * t + 1]};
}

/* TURNED snapshots at a time are laid one a row, so that vectors can convert them. `type` is a
 * constant, which inlining removes. */
static inline void load(h2ad_sample_type type, const h2ad_fft *fft, const h2ad_block *run,
                        h2ad_split mean, const double *taper, h2ad_split rows) {
    const size_t size = type == H2AD_INT16 ? 4 : type == H2AD_COMPLEX64 ? 8 : 16;
    union {
        int16_t words[2 * TURNED * H2AD_LANES];
        float singles[2 * TURNED * H2AD_LANES];
        double doubles[2 * TURNED * H2AD_LANES];
    } turned;
    double mean_re[H2AD_LANES] = {0.0}, mean_im[H2AD_LANES] = {0.0};
    memset(&turned, 0, sizeof turned);
    memcpy(mean_re, mean.re, run->channels * sizeof(double));
    memcpy(mean_im, mean.im, run->channels * sizeof(double));
    for (size_t first = 0; first < run->snapshots; first += TURNED) {
        const size_t count = run->snapshots - first < TURNED ? run->snapshots - first : TURNED;
        for (int l = 0; l < run->channels; l++) {
            const char *from = h2ad_sample_at(run, l, first);
#pragma GCC unroll 4
            for (size_t t = 0; t < count; t++) {
                memcpy((char *)&turned + (t * H2AD_LANES + l) * size, from + t * size, size);
            }
        }
        for (size_t t = 0; t < count; t++) {
            const h2ad_split row =
                h2ad_split_at(rows, (size_t)fft->reversed[first + t] * H2AD_LANES);
            const double level = taper[first + t];
            H2AD_EACH_LANE(l) {
                const h2ad_complex x = sample_of(type, &turned, t * H2AD_LANES + l);
                row.re[l] = (x.re - mean_re[l]) * level;
                row.im[l] = (x.im - mean_im[l]) * level;
            }
        }
    }
}

/* Up to H2AD_LANES channels, one a lane. Row k then holds the frequency -k. */
static void transform(const h2ad_fft *fft, const h2ad_block *run, h2ad_split mean,
                      const double *taper, h2ad_split rows) {
    if (run->snapshots < fft->points / H2AD_LANES) {
        h2ad_clear(fft->points, rows);
    }
    if (run->type == H2AD_INT16) {
        load(H2AD_INT16, fft, run, mean, taper, rows);
    } else if (run->type == H2AD_COMPLEX64) {
        load(H2AD_COMPLEX64, fft, run, mean, taper, rows);
    } else {
        load(H2AD_COMPLEX128, fft, run, mean, taper, rows);
    }
    H2AD_VARIANT(h2ad_fft_run)(fft, rows);
}

/* The fine frequencies of one bin, from the lowest, and where each lies in it from -1/2 to 1/2. */
typedef struct bin_run {
    size_t first, end, segment;
    double start, step;
} bin_run;

/* One channel, against a block of lanes. */
static inline void add_products(const bin_run *run, h2ad_split own, h2ad_split others,
                                h2ad_split sums, h2ad_split moments) {
    double parts[4][H2AD_LANES] = {{0.0}};
    double within = run->start;
    for (size_t k = run->first; k < run->end; k++, within += run->step) {
        const size_t at = ((run->segment / 2 - k) & (run->segment - 1)) * H2AD_LANES;
        const h2ad_complex x = {own.re[at], own.im[at]};
        H2AD_EACH_LANE(l) {
            const double re = x.re * others.re[at + l] + x.im * others.im[at + l];
            const double im = x.im * others.re[at + l] - x.re * others.im[at + l];
            parts[0][l] += re;
            parts[1][l] += im;
            parts[2][l] += within * re;
            parts[3][l] += within * im;
        }
    }
    H2AD_EACH_LANE(l) {
        sums.re[l] += parts[0][l];
        sums.im[l] += parts[1][l];
        moments.re[l] += parts[2][l];
        moments.im[l] += parts[3][l];
    }
}

/* At least the lower triangles. */
static void add_look(const h2ad_survey *survey, int code, int look, h2ad_split spectra) {
    const size_t segment = segment_of(survey->plan);
    const size_t bins = survey->bins;
    const double guard = 0.5 * (1.0 - survey->kept_band) * (double)segment;
    const double width = survey->kept_band * (double)segment / (double)bins;
    for (size_t bin = 0; bin < bins; bin++) {
        const int part = (int)bin * survey->plan->codes + code;
        const h2ad_hermitian sums = h2ad_look_of(survey, survey->data, part, look);
        const h2ad_split moments = h2ad_look_of(survey, survey->moments, part, look).matrix;
        const double low = guard + width * (double)bin;
        const double high = guard + width * (double)(bin + 1);
        const bin_run run = {(size_t)low + 1, (size_t)high + 1, segment,
                             ((double)((size_t)low + 1) - low) / width - 0.5, 1.0 / width};
        for (size_t row = 0; row < (size_t)sums.size; row++) {
            const size_t lane = row % H2AD_LANES;
            const h2ad_split own = h2ad_split_at(spectra, (row - lane) * segment + lane);
            for (size_t column = 0; column <= row; column += H2AD_LANES) {
                add_products(&run, own, h2ad_split_at(spectra, column * segment),
                             h2ad_split_at(sums.matrix, row * sums.stride + column),
                             h2ad_split_at(moments, row * sums.stride + column));
            }
        }
    }
}

void H2AD_VARIANT(h2ad_fill_bins)(h2ad_survey *survey, int code, const h2ad_block *block,
                                  h2ad_split mean, h2ad_arena scratch) {
    const h2ad_series_plan *plan = survey->plan;
    const h2ad_layout *layout = &plan->layout;
    const space work = take_space(plan, &scratch);
    const size_t segment = segment_of(plan);
    const size_t segments = (block->snapshots + segment - 1) / segment;
    for (size_t part = code; part < (size_t)survey->parts; part += plan->codes) {
        h2ad_clear(survey->entries, h2ad_split_at(survey->data, part * survey->entries));
        h2ad_clear(survey->entries, h2ad_split_at(survey->moments, part * survey->entries));
    }
    h2ad_block run = *block;
    run.stride = block->stride ? block->stride : block->snapshots;
    for (size_t i = 0, start = 0; i < segments; i++, start += run.snapshots) {
        run.snapshots = (block->snapshots - start) / (segments - i);
        fill_taper(run.snapshots, segment, work.taper);
        for (int look = 0, first = 0; look < layout->apertures; first += layout->channels[look++]) {
            for (int c = 0; c < layout->channels[look]; c += H2AD_LANES) {
                run.samples = h2ad_sample_at(block, first + c, start);
                run.channels = h2ad_min_int(layout->channels[look] - c, H2AD_LANES);
                /* NOLINTBEGIN(clang-analyzer-core.NullPointerArithm): the scratch is there. */
                const h2ad_split rows = {work.spectra.re + c * segment,
                                         work.spectra.im + c * segment};
                /* NOLINTEND(clang-analyzer-core.NullPointerArithm) */
                transform(&plan->fft, &run, h2ad_split_at(mean, (size_t)first + c), work.taper,
                          rows);
            }
            add_look(survey, code, look, work.spectra);
        }
    }
}
