/* From each group's phase to one direction. */
#include "h2ad/elementary.h"
#include "h2ad/stages.h"
#include "numerics/scalar.h"

int h2ad_most_candidates(double pitch) {
    return (int)(2.0 * pitch) + 2;
}

int h2ad_candidates(double pitch, double phase, double *angles) {
    const double turns = phase / 360.0 - h2ad_round(phase / 360.0);
    const int reach = (int)pitch + 1;
    int count = 0;
    for (int k = -reach; k <= reach; k++) {
        const double u = (turns + k) / pitch;
        if (fabs(u) <= 1.0) {
            angles[count++] = H2AD_DEGREES_PER_RADIAN * h2ad_asin(u);
        }
    }
    if (count == 0) {
        angles[count++] = turns < 0.0 ? -90.0 : 90.0;
    }
    return count;
}

/* Where the set's next candidate becomes the nearest to a rising point. */
static double handover(const h2ad_candidate_set *set, int index) {
    return index + 1 < set->count ? set->angles[index] + set->angles[index + 1] : DBL_MAX;
}

/* The pairwise sum is Q times the sum about the mean, so the best choice is every set's nearest
 * candidate to some one point. Sweep that point across the view. */
void h2ad_select(int groups, const h2ad_candidate_set *sets, double *chosen) {
    int index[H2AD_MAX_GROUPS] = {0};
    double least = INFINITY;
    double least_offset = INFINITY;
    for (int moving = 0; moving >= 0;) {
        const double origin = sets[0].angles[index[0]];
        double sum = 0.0;
        double squares = 0.0;
        double soonest = DBL_MAX;
        moving = -1;
        for (int q = 0; q < groups; q++) {
            const double distance = sets[q].angles[index[q]] - origin;
            const double next = handover(&sets[q], index[q]);
            sum += distance;
            squares += distance * distance;
            moving = next < soonest ? q : moving;
            soonest = h2ad_min(next, soonest);
        }
        const double cost = groups * squares - sum * sum;
        /* Ties, as with a single group, go to broadside. */
        if (cost < least || (cost == least && fabs(origin) < least_offset)) {
            least = cost;
            least_offset = fabs(origin);
            for (int q = 0; q < groups; q++) {
                chosen[q] = sets[q].angles[index[q]];
            }
        }
        if (moving >= 0) {
            index[moving]++;
        }
    }
}

double h2ad_fuse(int groups, const double *angles, const double *weights) {
    double sum = 0.0;
    double total = 0.0;
    for (int q = 0; q < groups; q++) {
        sum += weights[q] * (angles[q] - angles[0]);
        total += weights[q];
    }
    return angles[0] + sum / total;
}

double h2ad_ratio_weight(const h2ad_line_array *line, int group) {
    const double m = line->subarray_size[group];
    const double k = line->subarrays[group];
    return m * m * k * (k * k - 1.0);
}
