/* The verdict on a series, and its sources' errors. */
#include "decide/rules.h"
#include "series/survey.h"

/* With one channel, a source near the middle of a beam has a second peak across that middle. These
 * are the steps toward it, in beams. */
static const double ACROSS[] = {-0.25, -0.1, 0.1, 0.25};

/* The nats by which a rival of the same count is behind. An error that many looks share counts as
 * one, and with few channels a close fit may be luck. */
static double margin_of(const h2ad_merit *fit, const h2ad_merit *rival) {
    const double lead = fit->total - rival->total;
    return (fit->freedom < H2AD_ENOUGH_FREEDOM ? h2ad_min(lead, fit->cautious - rival->cautious)
                                               : lead) /
           fit->shared;
}

/* List the fit's rivals, and return what they leave in doubt. */
static h2ad_reason judge_rivals(const h2ad_survey *survey, const h2ad_scene_fit *fit,
                                h2ad_result *result) {
    const h2ad_series_plan *plan = survey->plan;
    double odds = 0.0;
    bool recount = false;
    for (int count = 1; count <= plan->capacity; count++) {
        for (int rank = 0; rank < survey->ranking[count].count; rank++) {
            const h2ad_scene_fit *other = &survey->ranking[count].fit[rank];
            const int novel = h2ad_new_spot(plan, other, fit);
            const double behind = count == fit->count ? margin_of(&fit->merit, &other->merit)
                                                      : fit->merit.total - other->merit.total;
            if (novel < 0 || h2ad_new_spot(plan, fit, other) < 0) {
                recount |= count != fit->count && behind < H2AD_FURTHER_PRICE;
                continue;
            }
            odds += h2ad_odds_of(behind);
            if (behind < H2AD_LISTED && result->alias_count < H2AD_MAX_ALIASES) {
                result->aliases[result->alias_count++] =
                    plan->chart
                        .describe(&plan->chart, other->spot[novel].place,
                                  (h2ad_spread){{0.0, 0.0}, 0.0})
                        .direction;
            }
        }
    }
    if (odds / (1.0 + odds) > H2AD_MOST_DOUBT) {
        return H2AD_REASON_ALIAS;
    }
    result->alias_count = 0;
    return recount && !plan->options.sources ? H2AD_REASON_COUNT : H2AD_REASON_NONE;
}

/* A place's variance, over that which the fit's own information gives. */
static double widening_of(const h2ad_merit *merit) {
    return merit->quieter * (1.0 + merit->scatter + merit->systematic);
}

/* Move to the best of the peaks within each source's own. `doubt` gets the variance that the others
 * add to each. */
static void probe(h2ad_survey *survey, h2ad_scene_fit *fit, double *doubt) {
    const h2ad_series_plan *plan = survey->plan;
    const double width = widening_of(&fit->merit);
    h2ad_scene_fit *trial = &survey->trial;
    for (int i = 0; i < fit->count * plan->chart.axes; i++) {
        const int source = i / plan->chart.axes;
        const h2ad_spot start = fit->spot[source];
        for (size_t k = 0; k < sizeof ACROSS / sizeof *ACROSS; k++) {
            double step[H2AD_MOST_SLOTS] = {0.0};
            step[i % plan->chart.axes] = ACROSS[k] * plan->beam;
            h2ad_copy_fit(survey, fit, trial);
            trial->spot[source] = h2ad_move_spot(plan, start, step);
            if (!h2ad_climb(survey, trial, fit->ratio) || h2ad_new_spot(plan, trial, fit) >= 0) {
                continue;
            }
            const double apart = h2ad_spot_distance(plan, trial->spot[source], fit->spot[source]);
            const double share = 1.0 / (1.0 + h2ad_exp(fabs(trial->ratio - fit->ratio) / width));
            /* Two standard errors reach a peak that has a quarter of the odds. */
            doubt[source] = h2ad_max(doubt[source], h2ad_min(4.0 * share, 0.5) * apart * apart);
            if (trial->ratio > fit->ratio) {
                h2ad_copy_fit(survey, trial, fit);
            }
        }
    }
}

static h2ad_range range_of(const h2ad_series_plan *plan, double depth, double variance) {
    if (!(depth > H2AD_SURE_DEVIATES * sqrt(variance))) {
        return (h2ad_range){INFINITY, INFINITY};
    }
    const double distance = 1.0 / (plan->bend * depth);
    return (h2ad_range){distance, distance * sqrt(variance) / depth};
}

static void add_source(h2ad_source source, h2ad_range range, h2ad_series_result *found) {
    h2ad_source *sources = found->result.sources;
    int at = found->result.count++;
    for (; at > 0 && sources[at - 1].direction.angle > source.direction.angle; at--) {
        sources[at] = sources[at - 1];
        found->ranges[at] = found->ranges[at - 1];
    }
    sources[at] = source;
    found->ranges[at] = range;
}

/* Returns whether every bearing is narrow enough to mean something. */
static bool report(h2ad_survey *survey, h2ad_scene_fit *fit, bool explained,
                   h2ad_series_result *found) {
    const h2ad_series_plan *plan = survey->plan;
    const h2ad_manifold *chart = &plan->chart;
    double doubt[H2AD_SPOTS] = {0.0};
    h2ad_spread spreads[H2AD_SPOTS];
    double depths[H2AD_SPOTS];
    if (plan->widest == 1) {
        probe(survey, fit, doubt);
    }
    if (survey->bins > 1 && h2ad_evaluate_series(survey, fit)) {
        h2ad_retune(survey, fit);
        h2ad_climb(survey, fit, 0.0);
    } else if (fit->ratio != survey->evaluated) {
        h2ad_evaluate_series(survey, fit);
    }
    h2ad_series_errors(survey, fit->count, true, spreads, depths);
    const double width = widening_of(&fit->merit);
    bool resolved = true;
    for (int i = 0; i < fit->count; i++) {
        const h2ad_spread spread = {
            {width * spreads[i].variance[0] + doubt[i],
             chart->axes == 2 ? width * spreads[i].variance[1] + doubt[i] : 0.0},
            width * spreads[i].covariance};
        h2ad_source source =
            h2ad_source_at(chart, fit->spot[i].place, spread, h2ad_mean_power(survey, fit, i));
        source.systematic = fit->merit.systematic * fit->merit.quieter / width;
        resolved &= h2ad_resolved(chart->axes, plan->beam, spread, source.std);
        if (explained) {
            chart->add_copies(chart, fit->spot[i].place, spread, &found->result);
        }
        add_source(source, range_of(plan, fit->spot[i].depth, width * depths[i]), found);
    }
    return resolved;
}

/* The fit to report: of the given count, or as near below it as any is. Of a signal that nothing
 * explains, it is the best guess at one source. */
static const h2ad_scene_fit *chosen(const h2ad_survey *survey, const h2ad_scene_fit *best) {
    int count = survey->plan->options.sources;
    if (count == 0 && !best->merit.fault) {
        return best;
    }
    for (count = h2ad_max_int(count, 1); survey->ranking[count].count == 0;) {
        count--;
    }
    return survey->ranking[count].fit;
}

void h2ad_conclude_series(h2ad_survey *survey, h2ad_series_result *found) {
    const h2ad_series_plan *plan = survey->plan;
    const h2ad_scene_fit *best = h2ad_explore(survey);
    h2ad_result *result = &found->result;
    result->count = result->alias_count = result->dead_count = 0;
    result->clipped = survey->clipped;
    const bool explained = !best->merit.fault && best->count > 0;
    h2ad_reason reason = best->merit.fault ? best->merit.fault
                         : explained       ? judge_rivals(survey, best, result)
                                           : H2AD_REASON_NOISE;
    reason = !reason && best->count < plan->options.sources ? H2AD_REASON_COUNT : reason;
    h2ad_copy_fit(survey, chosen(survey, best), &survey->kept);
    const bool resolved =
        survey->kept.count == 0 || report(survey, &survey->kept, explained, found);
    while (result->count < plan->options.sources) {
        const double view = plan->beam * plan->cells;
        const h2ad_place anywhere = plan->chart.grid_place(&plan->chart, 0.0, result->count);
        add_source(
            h2ad_source_at(&plan->chart, anywhere, (h2ad_spread){{view * view, view * view}, 0}, 0),
            (h2ad_range){INFINITY, INFINITY}, found);
    }
    reason = !reason && result->alias_count > 0 ? H2AD_REASON_ALIAS : reason;
    result->reason = !reason && !resolved ? H2AD_REASON_UNRESOLVED : reason;
    result->status = h2ad_status_of(result->reason);
}
