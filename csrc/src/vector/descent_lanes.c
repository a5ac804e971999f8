/* Fisher scoring with Levenberg-Marquardt damping. Each lane takes the next fit when its own ends.
 */
#include <float.h>

#include "vector/score.h"

#define LONGEST_STEP 0.7 /* radians or nepers */
#define LEAST_DAMPING 1e-12
#define MOST_DAMPING 1e4

typedef struct descent_work {
    pack_wave kept[H2AD_MOST_WAVES], trial[H2AD_MOST_WAVES];
    pack_score score;
    pack step[H2AD_FIT_PARAMETERS], inverse_pivot[H2AD_FIT_PARAMETERS];
    union {
        pack_score_work scoring;
        pack factor[H2AD_FIT_TRIANGLE];
    };
} descent_work;

size_t H2AD_VARIANT(h2ad_vector_descent_work)(void) {
    return sizeof(descent_work);
}

/* Solve the damped normal equations by L D L^T, and return the gain that the step promises. */
static pack solve(int n, pack damping, descent_work *work) {
    pack *step = work->step, gain = pack_of(0.0);
    for (int i = 0; i < n; i++) {
        const pack *given = work->score.information + h2ad_triangle(i);
        pack *row = work->factor + h2ad_triangle(i);
        int j = 0;
        /* `row` holds L D until it is whole. Two columns at a time share their loads. */
        for (; j + 1 < i; j += 2) {
            const pack *first = work->factor + h2ad_triangle(j), *second = first + j + 1;
            pack left = given[j], right = given[j + 1];
            for (int k = 0; k < j; k++) {
                left -= row[k] * first[k];
                right -= row[k] * second[k];
            }
            row[j] = left;
            row[j + 1] = right - left * second[j];
        }
        if (j < i) {
            const pack *last = work->factor + h2ad_triangle(j);
            pack sum = given[j];
            for (int k = 0; k < j; k++) {
                sum -= row[k] * last[k];
            }
            row[j] = sum;
        }
        /* Marquardt's scaling, with a floor for the parameters of a wave that has faded. */
        const pack ridge = damping * (given[i] + 1e-3);
        pack pivot = given[i] + ridge, forward = work->score.descent[i];
        for (int k = 0; k < i; k++) {
            const pack entry = row[k] * work->inverse_pivot[k];
            pivot -= entry * row[k];
            forward -= entry * step[k];
            row[k] = entry;
        }
        work->inverse_pivot[i] = 1.0 / pack_at_least(pivot, ridge);
        step[i] = forward;
    }
    for (int i = 0; i < n; i++) {
        gain += step[i] * step[i] * work->inverse_pivot[i];
        step[i] *= work->inverse_pivot[i];
    }
    for (int i = n - 1; i >= 0; i--) {
        const pack *row = work->factor + h2ad_triangle(i), solved = step[i];
        for (int k = 0; k < i; k++) {
            step[k] -= row[k] * solved;
        }
        step[i] = pack_clamp(solved, -LONGEST_STEP, LONGEST_STEP);
    }
    return 0.5 * gain;
}

/* Cayley's rotation by about `angle`: exactly orthogonal, with no trigonometry. */
static inline pack_complex rotation(pack angle) {
    const pack quarter = 0.25 * angle * angle;
    return pack_scale((pack_complex){1.0 - quarter, angle}, 1.0 / (1.0 + quarter));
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
    wave->level = pack_clamp(wave->level + step[H2AD_LEVEL], -H2AD_LEVEL_LIMIT, H2AD_LEVEL_LIMIT);
    for (int i = 0; i < 3; i++) {
        rotate(tilt, &pointing[i], &wave->t[i]);
    }
    if (polarization_known) {
        const pack_complex back = {turn.re, -turn.im};
        rotate(back, &wave->t[0], &wave->t[1]);
        rotate(back, &wave->f[0], &wave->f[1]);
        return;
    }
    for (int i = 0; i < 3; i++) {
        rotate(turn, &pointing[i], &wave->f[i]);
    }
    const pack_complex shift = {step[H2AD_JONES_RE], step[H2AD_JONES_IM]};
    const pack scale = 1.0 / pack_sqrt(1.0 + shift.re * shift.re + shift.im * shift.im);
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
            LANE(work->trial[k].parts[part], lane) = fit->waves[k].parts[part];
        }
    }
    LANE(work->score.deviance, lane) = DBL_MAX;
}

static void store(const descent_work *work, int sources, int lane, h2ad_vector_fit *fit) {
    for (int k = 0; k < sources; k++) {
        for (int part = 0; part < H2AD_WAVE_PARTS; part++) {
            fit->waves[k].parts[part] = LANE(work->kept[k].parts[part], lane);
        }
    }
    fit->deviance = LANE(work->score.deviance, lane);
    fit->fourth = LANE(work->score.fourth, lane);
    fit->noise = LANE(work->score.noise, lane);
}

/* Judge the trial waves and propose the next. Return the gain that remains, as far as it can tell.
 */
static pack iterate(const h2ad_vector_model *model, int sources, pack *damping,
                    descent_work *work) {
    const int parameters = h2ad_wave_parameters(model);
    pack_mask lowered;
    H2AD_VARIANT(h2ad_vector_score)(model, sources, work->trial, &work->score, &lowered,
                                    &work->scoring);
    *damping *= pack_choose(lowered, pack_of(0.25), pack_of(8.0));
    *damping = pack_clamp(*damping, LEAST_DAMPING, MOST_DAMPING);
    const pack gain = solve(sources * parameters, *damping, work);
    for (int k = 0; k < sources; k++) {
        pack_wave *trial = &work->trial[k], *kept = &work->kept[k];
        for (int part = 0; part < H2AD_WAVE_PARTS; part++) {
            kept->parts[part] = pack_choose(lowered, trial->parts[part], kept->parts[part]);
            trial->parts[part] = kept->parts[part];
        }
        move(trial, work->step + (size_t)k * parameters, model->polarization_known);
    }
    /* Damping hides what lies along a shallow valley. */
    return gain * (1.0 + 100.0 * *damping);
}

void H2AD_VARIANT(h2ad_vector_descend)(const h2ad_vector_model *model, const h2ad_descent *descent,
                                       int sources, int count, h2ad_vector_fit *fits,
                                       void *memory) {
    descent_work *work = memory;
    pack damping = pack_of(descent->damping);
    int held[PACK_WIDTH], spent[PACK_WIDTH], next = 0;
    /* A lane without a fit repeats another's work, and is never read. */
    for (int lane = 0; lane < PACK_WIDTH; lane++) {
        held[lane] = next++;
        spent[lane] = 0;
        load(&fits[lane % count], sources, lane, work);
    }
    for (int running = count; running > 0;) {
        const pack gain = iterate(model, sources, &damping, work);
        const pack enough = descent->tolerance + descent->slack * work->score.deviance;
        for (int lane = 0; lane < PACK_WIDTH; lane++) {
            const bool gaining =
                LANE(gain, lane) > LANE(enough, lane) && LANE(damping, lane) < MOST_DAMPING;
            if (held[lane] >= count || (++spent[lane] < descent->iterations && gaining)) {
                continue;
            }
            store(work, sources, lane, &fits[held[lane]]);
            running--;
            held[lane] = next++;
            if (held[lane] < count) {
                load(&fits[held[lane]], sources, lane, work);
                LANE(damping, lane) = descent->damping;
                spent[lane] = 0;
            }
        }
    }
}

void H2AD_VARIANT(h2ad_vector_information)(const h2ad_vector_model *model, int sources,
                                           const h2ad_vector_fit *fit, double *information,
                                           void *memory) {
    descent_work *work = memory;
    const int n = sources * h2ad_wave_parameters(model);
    pack_mask lowered;
    for (int lane = 0; lane < PACK_WIDTH; lane++) {
        load(fit, sources, lane, work);
    }
    H2AD_VARIANT(h2ad_vector_score)(model, sources, work->trial, &work->score, &lowered,
                                    &work->scoring);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            information[i * n + j] = LANE(work->score.information[h2ad_triangle(i) + j], 0);
        }
    }
}
