/* A survey's memory, and its parts as the engine sees them. */
#include "series/survey.h"

/* A bin of fewer snapshots says too little of its own noise and powers. */
static const double LEAST_BIN_SNAPSHOTS = 8.0;
/* What the taper of a segment leaves of its snapshots, rounded down; and what a caller's may. */
static const double TAPERED = 0.95;
static const double MOST_TAPERED = 0.7;

/* Each edge of the band leaks into the other, which hears a source otherwise. This many of a
 * segment's frequencies are left out at each, which takes that leak 18 dB down. */
static const double GUARD = 16.0;

static h2ad_split vector_of(const h2ad_survey *survey, size_t source, size_t slot) {
    const h2ad_series_plan *plan = survey->plan;
    return h2ad_split_at(survey->responses,
                         (source * (plan->slots + 1) + slot) * h2ad_padded(plan->channels));
}

static void cut(h2ad_split all, size_t first, size_t channels, h2ad_split look) {
    for (size_t block = 0; block < channels; block += H2AD_LANES) {
        const h2ad_split from = h2ad_split_at(all, first + block);
        const int left = (int)(channels - block);
        H2AD_EACH_LANE(l) {
            const double re = from.re[l];
            const double im = from.im[l];
            look.re[block + l] = l < left ? re : 0.0;
            look.im[block + l] = l < left ? im : 0.0;
        }
    }
}

/* A look cannot see a turn of all its channels together, and the fit's curvature is closest to the
 * truth without that. */
static void hold_phase(size_t channels, h2ad_split response, h2ad_split slope) {
    double turn = 0.0;
    double energy = 1e-100;
    for (size_t c = 0; c < channels; c++) {
        turn += response.re[c] * slope.im[c] - response.im[c] * slope.re[c];
        energy += response.re[c] * response.re[c] + response.im[c] * response.im[c];
    }
    turn /= energy;
    for (size_t c = 0; c < channels; c++) {
        slope.re[c] += turn * response.im[c];
        slope.im[c] -= turn * response.re[c];
    }
}

static void respond_as_loaded(const h2ad_manifold *loaded, int look, h2ad_place place,
                              h2ad_split response, h2ad_split slopes) {
    const h2ad_survey *survey = loaded->tables;
    const size_t source = (size_t)place.at[0];
    const size_t channels = loaded->layout.channels[look];
    size_t first = 0;
    for (int before = 0; before < look; before++) {
        first += loaded->layout.channels[before];
    }
    cut(vector_of(survey, source, 0), first, channels, response);
    for (int slot = 0; slopes.re && slot < loaded->axes; slot++) {
        const h2ad_split slope = h2ad_split_at(slopes, slot * h2ad_padded(channels));
        if (slot < survey->plan->axes) {
            cut(vector_of(survey, source, 1 + slot), first, channels, slope);
            hold_phase(channels, response, slope);
        } else {
            h2ad_clear(h2ad_padded(channels), slope);
        }
    }
}

void h2ad_load_part(h2ad_survey *survey, const h2ad_scene_fit *fit, int part, bool sloped) {
    const h2ad_series_plan *plan = survey->plan;
    const h2ad_code *code = &plan->code[part % plan->codes];
    const double *powers = h2ad_powers_in(fit, h2ad_epoch_of(survey, part));
    for (int look = 0; look < plan->layout.apertures; look++) {
        survey->problem.data[look] = h2ad_look_of(survey, survey->data, part, look);
    }
    survey->problem.trace = survey->trace[part];
    survey->model.count = fit->count;
    survey->model.noise = 1.0;
    for (int i = 0; i < fit->count; i++) {
        const h2ad_wave wave = {survey->detuning[part / plan->codes * H2AD_SPOTS + i],
                                plan->bend * fit->spot[i].depth, plan->bend};
        survey->model.source[i] = (h2ad_arrival){.place = {{i, 0.0}}, .power = powers[i]};
        H2AD_DISPATCH(plan->options.isa, h2ad_respond_to_wave)(
            &code->manifold, fit->spot[i].place, wave, vector_of(survey, i, 0),
            sloped ? vector_of(survey, i, 1) : H2AD_NO_SPLIT);
    }
}

static void take_fits(size_t epochs, h2ad_arena *scratch, h2ad_survey *survey) {
    const size_t powers = epochs * H2AD_SPOTS;
    const int counts = survey->plan->capacity + 1;
    survey->ranking = h2ad_take(scratch, counts * sizeof *survey->ranking);
    double *pool = h2ad_take_doubles(scratch, powers * counts * H2AD_RANKS);
    for (int count = 0; pool && count < counts; count++) {
        for (int rank = 0; rank < H2AD_RANKS; rank++, pool += powers) {
            survey->ranking[count].fit[rank].power = pool;
        }
    }
    survey->trial.power = h2ad_take_doubles(scratch, powers);
    survey->base.power = h2ad_take_doubles(scratch, powers);
    survey->kept.power = h2ad_take_doubles(scratch, powers);
    survey->saved = h2ad_take_doubles(scratch, powers);
    survey->changes = h2ad_take_doubles(scratch, powers);
    survey->certainty = h2ad_take_doubles(scratch, powers);
}

static void take_problem(h2ad_arena *scratch, h2ad_survey *survey) {
    const h2ad_series_plan *plan = survey->plan;
    const size_t sources = plan->capacity;
    const size_t widest = h2ad_padded(plan->widest);
    h2ad_problem *problem = &survey->problem;
    survey->loaded = (h2ad_manifold){.layout = plan->layout,
                                     .axes = plan->slots,
                                     .widest = widest,
                                     .tables = survey,
                                     .respond = respond_as_loaded};
    problem->manifold = &survey->loaded;
    problem->isa = plan->options.isa;
    problem->channels = plan->channels;
    problem->known_noise = 0.0;
    problem->whiteners = NULL;
    problem->dead = NULL;
    problem->fit = h2ad_take_fit_space(&survey->loaded, sources, 0, scratch);
    problem->scan.u = h2ad_take_split(scratch, sources * widest);
    problem->scan.y = h2ad_take_split(scratch, sources * widest);
    problem->scan.spare = h2ad_take_split(scratch, widest);
    /* A look's last block of lanes may reach past the channels. */
    survey->responses = h2ad_take_split(
        scratch, sources * (plan->slots + 1) * h2ad_padded(plan->channels) + H2AD_LANES);
}

void h2ad_take_survey(const h2ad_series_plan *plan, h2ad_arena *scratch, h2ad_survey *survey) {
    const size_t parts = (size_t)plan->bins * plan->codes;
    const size_t looks = parts * plan->layout.apertures;
    const size_t epochs = h2ad_max_int(plan->bins, plan->codes);
    survey->plan = plan;
    survey->entries = 0;
    for (int look = 0; look < plan->layout.apertures; look++) {
        survey->offset[look] = survey->entries;
        survey->entries += plan->layout.channels[look] * h2ad_padded(plan->layout.channels[look]);
    }
    survey->data = h2ad_take_split(scratch, parts * survey->entries);
    survey->moments =
        plan->bins > 1 ? h2ad_take_split(scratch, parts * survey->entries) : H2AD_NO_SPLIT;
    survey->trace = h2ad_take_doubles(scratch, parts);
    survey->log_det = h2ad_take_doubles(scratch, looks);
    survey->detuning = h2ad_take_doubles(scratch, (size_t)plan->bins * H2AD_SPOTS);
    take_problem(scratch, survey);
    take_fits(epochs, scratch, survey);
    survey->records = h2ad_take_doubles(scratch, epochs * h2ad_record_size(plan, plan->capacity));
    survey->systems = h2ad_take_doubles(scratch, epochs * h2ad_system_size(plan, plan->capacity));
    survey->system = h2ad_take_doubles(scratch, 2 * h2ad_system_size(plan, plan->capacity));
    survey->noise = h2ad_take_doubles(scratch, epochs);
    survey->terms =
        h2ad_take(scratch, looks * h2ad_terms_a_look(plan->capacity) * sizeof *survey->terms);
    survey->peaks =
        h2ad_take(scratch, h2ad_max_int(H2AD_RANKS, plan->lobes) * sizeof *survey->peaks);
    survey->spare = *scratch;
    if (!scratch->base) {
        h2ad_arena scanning = *scratch;
        h2ad_size_gathering(plan, scratch);
        h2ad_size_scan(plan, &scanning);
        h2ad_cover(scratch, &scanning);
    }
}

void h2ad_divide_band(h2ad_survey *survey, double snapshots) {
    const h2ad_series_plan *plan = survey->plan;
    survey->bins = (int)h2ad_clamp(snapshots / LEAST_BIN_SNAPSHOTS, 1.0, plan->bins);
    survey->parts = survey->bins * plan->codes;
    survey->epochs = survey->bins > 1 ? survey->bins : plan->codes;
    const double segment = h2ad_min(snapshots, (double)plan->fft.points / H2AD_LANES);
    survey->kept_band =
        survey->bins > 1 ? 1.0 - 2.0 * GUARD / h2ad_max(segment, 16.0 * GUARD) : 1.0;
    /* A filter that empties some bins takes nothing from the others, but a taper in time does. */
    const double tapered = h2ad_clamp(plan->options.noise_bandwidth, MOST_TAPERED, TAPERED);
    const double share = survey->bins > 1 ? tapered * survey->kept_band / survey->bins
                                          : plan->options.noise_bandwidth;
    survey->snapshots = h2ad_clamp(snapshots * share, 1.0, 1e8);
    const double delay = plan->delay / survey->bins;
    survey->distortion = h2ad_min(H2AD_PI * H2AD_PI / 36.0 * delay * delay, 0.2);
    survey->clipped = 0.0;
    for (int i = 0; i < survey->bins * H2AD_SPOTS; i++) {
        survey->detuning[i] = h2ad_detuning_at(survey, i / H2AD_SPOTS, 0.0);
    }
}

void h2ad_copy_fit(const h2ad_survey *survey, const h2ad_scene_fit *from, h2ad_scene_fit *to) {
    double *power = memcpy(to->power, from->power, survey->epochs * sizeof(double[H2AD_SPOTS]));
    *to = *from;
    to->power = power;
}

double h2ad_mean_power(const h2ad_survey *survey, const h2ad_scene_fit *fit, int source) {
    double sum = 0.0;
    double noise = 0.0;
    for (int epoch = 0; epoch < survey->epochs; epoch++) {
        sum += h2ad_powers_in(fit, epoch)[source] * survey->noise[epoch];
        noise += survey->noise[epoch];
    }
    return sum / noise;
}

double h2ad_spot_distance(const h2ad_series_plan *plan, h2ad_spot a, h2ad_spot b) {
    const double across = h2ad_distance(&plan->chart, a.place, b.place);
    return sqrt(across * across + (a.depth - b.depth) * (a.depth - b.depth));
}

h2ad_spot h2ad_move_spot(const h2ad_series_plan *plan, h2ad_spot spot, const double *step) {
    const int angles = plan->chart.axes;
    const h2ad_step along = {{step[0], angles == 2 ? step[1] : 0.0}};
    const double depth = plan->axes > angles ? spot.depth + step[angles] : 0.0;
    /* Noise bends a far source's wavefront either way. */
    const double least = -h2ad_min(plan->deepest, 0.5 * plan->beam);
    return (h2ad_spot){plan->chart.move(&plan->chart, spot.place, along),
                       h2ad_clamp(depth, least, plan->deepest)};
}
