/* Fisher scoring with Levenberg-Marquardt damping. Each lane takes the next fit when its own ends.
 *
 * The likelihood's valleys are narrow and bent, so a good step often climbs their side, and the
 * next one comes down further on. A descent therefore goes on uphill for a few steps, before it
 * returns to its best point and takes a shorter one (the watchdog of Chamberlain and others). */
#ifndef H2AD_VECTOR_DESCENT_H
#define H2AD_VECTOR_DESCENT_H

#include "vector/score.h"

#ifdef PACK_SINGLE
#define LEAST_DAMPING 1e-6
#define MOST_LEVEL 7.0
#else
#define LEAST_DAMPING 1e-12
#define MOST_LEVEL H2AD_LEVEL_LIMIT
#endif
#define MOST_DAMPING 1e4
#define LONGEST_STEP 0.5 /* radians or nepers */
#define MOST_CLIMBS 4

typedef struct descent_work {
    pack_wave kept[H2AD_MOST_WAVES], trial[H2AD_MOST_WAVES];
    /* Of those that are kept: their score, the step from them, and the gain that remains. */
    pack deviance, noise, fourth, step[H2AD_FIT_PARAMETERS], promise;
    pack damping, climbs, last_deviance;
    pack inverse_pivot[H2AD_FIT_PARAMETERS];
    pack_score score;
    pack_score_work scoring;
} descent_work;

/* What is left of `width` entries of a row, from column `first` on, once the columns before those
 * have been eliminated. */
PACK_INLINE void eliminate(const pack *row, int first, int width, const descent_work *work,
                           pack *left) {
    PACK_UNROLLED for (int c = 0; c < width; c++) {
        left[c] = row[first + c];
    }
    for (int k = 0; k < first; k++) {
        PACK_UNROLLED for (int c = 0; c < width; c++) {
            left[c] -= row[k] * work->scoring.panel[k][c];
        }
    }
}

/* One source's columns of L D, for the information L D L^T. The panel holds its rows of L. */
PACK_INLINE void factor_columns(int n, int first, int width, pack damping, pack floor,
                                descent_work *work) {
    pack left[H2AD_WAVE_PARAMETERS];
    PACK_UNROLLED for (int r = 0; r < width; r++) {
        pack *row = pack_row(&work->score, first + r);
        const pack ridge = damping * row[first + r] + floor;
        for (int k = 0; k < first; k++) {
            work->scoring.panel[k][r] = row[k] * work->inverse_pivot[k];
        }
        eliminate(row, first, r + 1, work, left);
        PACK_UNROLLED for (int c = 0; c < r; c++) {
            row[first + c] = left[c];
            work->scoring.panel[first + c][r] = left[c] * work->inverse_pivot[first + c];
            PACK_UNROLLED for (int d = c + 1; d <= r; d++) {
                left[d] -= left[c] * work->scoring.panel[first + c][d];
            }
        }
        work->inverse_pivot[first + r] = 1 / pack_at_least(left[r] + ridge, ridge);
    }
    for (int i = first + width; i <= n; i++) {
        pack *row = pack_row(&work->score, i);
        eliminate(row, first, width, work, left);
        PACK_UNROLLED for (int c = 0; c < width; c++) {
            row[first + c] = left[c];
            PACK_UNROLLED for (int d = c + 1; d < width; d++) {
                left[d] -= left[c] * work->scoring.panel[first + c][d];
            }
        }
    }
}

/* Add `damping` times the diagonal, and `floor`. The last row then has L^-1 times what it had. */
static void factor_equations(int sources, int parameters, pack damping, pack floor,
                             descent_work *work) {
    for (int first = 0, n = sources * parameters; first < n; first += parameters) {
        if (parameters == H2AD_WAVE_PARAMETERS) {
            factor_columns(n, first, H2AD_WAVE_PARAMETERS, damping, floor, work);
        } else {
            factor_columns(n, first, H2AD_JONES_RE, damping, floor, work);
        }
    }
}

/* Substitute back for one source's parameters, from `first` on. */
PACK_INLINE void solve_rows(int n, int first, int width, descent_work *work) {
    pack *step = pack_row(&work->score, n), left[H2AD_WAVE_PARAMETERS];
    PACK_UNROLLED for (int c = 0; c < width; c++) {
        left[c] = step[first + c];
    }
    for (int i = n - 1; i >= first + width; i--) {
        PACK_UNROLLED for (int c = 0; c < width; c++) {
            left[c] -= pack_row(&work->score, i)[first + c] * step[i];
        }
    }
    PACK_UNROLLED for (int r = width - 1; r >= 0; r--) {
        const pack solved = step[first + r] = left[r] * work->inverse_pivot[first + r];
        PACK_UNROLLED for (int c = 0; c < r; c++) {
            left[c] -= pack_row(&work->score, first + r)[first + c] * solved;
        }
    }
}

/* Leave the step in the last row, and return the gain that it promises. */
static pack solve(int n, int parameters, descent_work *work) {
    const pack *step = pack_row(&work->score, n);
    pack gain = pack_of(0.0);
    for (int i = 0; i < n; i++) {
        gain += step[i] * step[i] * work->inverse_pivot[i];
    }
    for (int first = n - parameters; first >= 0; first -= parameters) {
        if (parameters == H2AD_WAVE_PARAMETERS) {
            solve_rows(n, first, H2AD_WAVE_PARAMETERS, work);
        } else {
            solve_rows(n, first, H2AD_JONES_RE, work);
        }
    }
    return 0.5F * gain;
}

/* Cayley's rotation by about `angle`: exactly orthogonal, with no trigonometry. */
static inline pack_complex rotation(pack angle) {
    const pack quarter = 0.25F * angle * angle;
    return pack_scale((pack_complex){1 - quarter, angle}, 1 / (1 + quarter));
}

static inline void rotate(pack_complex by, pack *from, pack *toward) {
    const pack turned = by.re * *from + by.im * *toward;
    *toward = by.re * *toward - by.im * *from;
    *from = turned;
}

static void move(pack_wave *wave, const pack *step, bool polarization_known) {
    const pack_complex tilt = rotation(step[H2AD_TILT]), turn = rotation(step[H2AD_TURN]);
    pack pointing[3];
    pack_pointing(wave, pointing);
    wave->level = pack_clamp(wave->level + step[H2AD_LEVEL], -H2AD_LEVEL_LIMIT, MOST_LEVEL);
    for (int i = 0; i < 3; i++) {
        rotate(tilt, &pointing[i], &wave->t[i]);
    }
    if (polarization_known) {
        const pack_complex back = pack_conjugate(turn);
        rotate(back, &wave->t[0], &wave->t[1]);
        rotate(back, &wave->f[0], &wave->f[1]);
        return;
    }
    for (int i = 0; i < 3; i++) {
        rotate(turn, &pointing[i], &wave->f[i]);
    }
    const pack_complex shift = {step[H2AD_JONES_RE], step[H2AD_JONES_IM]};
    const pack scale = 1 / pack_sqrt(1 + pack_squared(shift));
    const pack_complex along_t = {wave->re[0], wave->im[0]}, along_f = {wave->re[1], wave->im[1]};
    const pack_complex from_t = pack_inner(along_t, shift), from_f = pack_inner(along_f, shift);
    wave->re[0] = scale * (along_t.re - from_f.re);
    wave->im[0] = scale * (along_t.im - from_f.im);
    wave->re[1] = scale * (along_f.re + from_t.re);
    wave->im[1] = scale * (along_f.im + from_t.im);
}

static void load(const h2ad_vector_fit *fit, int sources, int lane, descent_work *work) {
    for (int k = 0; k < sources; k++) {
        for (int part = 0; part < H2AD_WAVE_PARTS; part++) {
            LANE(work->trial[k].parts[part], lane) = (real)fit->waves[k].parts[part];
        }
    }
    LANE(work->deviance, lane) = INFINITY;
}

/* Each lane takes a fit. One that has none repeats another's work, and is never read. */
static void load_lanes(const h2ad_vector_fit *fits, int count, int sources, descent_work *work) {
    for (int k = 0; k < sources; k++) {
        for (int part = 0; part < H2AD_WAVE_PARTS; part++) {
            work->trial[k].parts[part] = pack_of(fits->waves[k].parts[part]);
        }
    }
    work->deviance = pack_of(INFINITY);
    for (int lane = 1; lane < PACK_WIDTH && lane < count; lane++) {
        load(&fits[lane], sources, lane, work);
    }
}

static void store(const descent_work *work, bool polarization_known, int sources, int lane,
                  h2ad_vector_fit *fit) {
    /* A known polarization has not moved, and keeps its digits. */
    const int rest = polarization_known ? H2AD_LEVEL_PART : H2AD_JONES_PART;
    for (int k = 0; k < sources; k++) {
        for (int part = 0; part < H2AD_JONES_PART; part++) {
            fit->waves[k].parts[part] = LANE(work->kept[k].parts[part], lane);
        }
        for (int part = rest; part < H2AD_WAVE_PARTS; part++) {
            fit->waves[k].parts[part] = LANE(work->kept[k].parts[part], lane);
        }
#ifdef PACK_SINGLE
        h2ad_mend_wave(polarization_known, &fit->waves[k]);
#endif
    }
    fit->deviance = LANE(work->deviance, lane);
    fit->fourth = LANE(work->fourth, lane);
    fit->noise = LANE(work->noise, lane);
}

static inline void keep(pack_mask lowered, pack value, pack *kept) {
    *kept = pack_choose(lowered, value, *kept);
}

/* Take note of the trial waves' score. Mark the lanes where it is the best, and those that go on
 * from there. */
static void judge(descent_work *work, pack_mask *lowered, pack_mask *onward) {
    const pack_score *score = &work->score;
    const pack deviance = pack_at_most(score->deviance, pack_of(REAL_MAX));
    *lowered = pack_below(deviance, work->deviance);
    keep(*lowered, deviance, &work->deviance);
    keep(*lowered, score->noise, &work->noise);
    keep(*lowered, score->fourth, &work->fourth);
    work->climbs = pack_choose(*lowered, pack_of(0.0), work->climbs + 1);
    *onward = pack_below(work->climbs, pack_of(MOST_CLIMBS + 1));
    pack change =
        pack_choose(pack_below(deviance, work->last_deviance), pack_of(1.0), pack_of(8.0));
    change = pack_choose(*lowered, pack_of(1.0 / 3.0), pack_choose(*onward, change, pack_of(4.0)));
    work->damping = pack_clamp(work->damping * change, LEAST_DAMPING, MOST_DAMPING);
    work->last_deviance = deviance;
}

/* Score the trial waves and propose the next. */
static void iterate(const h2ad_vector_model *model, int sources, descent_work *work) {
    const int parameters = h2ad_wave_parameters(model), n = sources * parameters;
    pack_mask lowered, onward;
    score_waves(model, sources, work->trial, &work->score, &work->scoring);
    judge(work, &lowered, &onward);
    /* Marquardt's scaling, with a floor for the parameters of a wave that has faded. */
    factor_equations(sources, parameters, work->damping, work->damping * (real)1e-3, work);
    /* Damping hides what lies along a shallow valley. */
    keep(lowered, solve(n, parameters, work) * (1 + 100 * work->damping), &work->promise);
    work->promise = pack_choose(onward, work->promise, 0.5F * work->promise);
    pack *step = pack_row(&work->score, n);
    for (int i = 0; i < n; i++) {
        step[i] = pack_choose(onward, pack_clamp(step[i], -LONGEST_STEP, LONGEST_STEP),
                              (real)0.3 * work->step[i]);
        work->step[i] = pack_choose(onward & ~lowered, work->step[i], step[i]);
    }
    for (int k = 0; k < sources; k++) {
        pack_wave *trial = &work->trial[k], *kept = &work->kept[k];
        for (int part = 0; part < H2AD_WAVE_PARTS; part++) {
            keep(lowered, trial->parts[part], &kept->parts[part]);
            trial->parts[part] = pack_choose(onward, trial->parts[part], kept->parts[part]);
        }
        move(trial, step + (size_t)k * parameters, model->polarization_known);
    }
}

static void descend(const h2ad_vector_model *model, const h2ad_descent *descent, int sources,
                    int count, h2ad_vector_fit *fits, descent_work *work) {
    int held[PACK_WIDTH], spent[PACK_WIDTH], next = 0;
    share_model(model, &work->scoring);
    load_lanes(fits, count, sources, work);
    work->damping = pack_of(descent->damping);
    for (int lane = 0; lane < PACK_WIDTH; lane++) {
        held[lane] = next++;
        spent[lane] = 0;
    }
    for (int running = count; running > 0;) {
        iterate(model, sources, work);
        const pack enough = (real)descent->tolerance + (real)descent->slack * work->deviance;
        for (int lane = 0; lane < PACK_WIDTH; lane++) {
            const bool gaining = LANE(work->promise, lane) > LANE(enough, lane);
            if (held[lane] >= count || (++spent[lane] < descent->iterations && gaining)) {
                continue;
            }
            store(work, model->polarization_known, sources, lane, &fits[held[lane]]);
            running--;
            held[lane] = next++;
            if (held[lane] < count) {
                load(&fits[held[lane]], sources, lane, work);
                LANE(work->damping, lane) = (real)descent->damping;
                spent[lane] = 0;
            }
        }
    }
}

#endif
