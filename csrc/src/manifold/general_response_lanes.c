/* A general array's response and its slopes, for a block of feeds at a time. */
#include "manifold/general_manifold.h"

#include "manifold/pattern.h"
#include "numerics/taylor.h"

/* The response, then each slope that is wanted. */
typedef struct outputs {
    int count;
    size_t padded;
    h2ad_split part[1 + H2AD_MOST_AXES];
    h2ad_split pattern;
} outputs;

typedef struct feed_lanes {
    double re[H2AD_LANES], im[H2AD_LANES];
} feed_lanes;

static inline void hear(const h2ad_antenna_lanes *antennas, h2ad_vector unit, feed_lanes *waves) {
    H2AD_EACH_LANE(l) {
        h2ad_inline_cis(antennas->x[l] * unit.x + antennas->y[l] * unit.y + antennas->z[l] * unit.z,
                        &waves->re[l], &waves->im[l]);
    }
}

static inline void add_antennas(const h2ad_antenna_lanes *antennas, const feed_lanes *waves,
                                const h2ad_ray *ray, int count, feed_lanes *sums) {
    feed_lanes heard;
    H2AD_EACH_LANE(l) {
        heard.re[l] = antennas->re[l] * waves->re[l] - antennas->im[l] * waves->im[l];
        heard.im[l] = antennas->re[l] * waves->im[l] + antennas->im[l] * waves->re[l];
        sums[0].re[l] += heard.re[l];
        sums[0].im[l] += heard.im[l];
    }
    for (int i = 1; i < count; i++) {
        const h2ad_vector rate = h2ad_scaled(H2AD_TWO_PI, ray->rate[i - 1]);
        H2AD_EACH_LANE(l) {
            const double radians =
                antennas->x[l] * rate.x + antennas->y[l] * rate.y + antennas->z[l] * rate.z;
            sums[i].re[l] -= radians * heard.im[l];
            sums[i].im[l] += radians * heard.re[l];
        }
    }
}

/* With one shape, an antenna's wave is its feed's first one's, turned as in every other feed. */
static inline void add_shaped(const h2ad_antenna_lanes *antennas, const h2ad_antenna_lanes *shape,
                              int depths, const h2ad_ray *ray, int count, feed_lanes *sums) {
    feed_lanes first;
    hear(antennas, ray->unit, &first);
    for (int start = 0; start < depths; start += H2AD_LANES) {
        feed_lanes turns;
        hear(shape++, ray->unit, &turns);
        for (int i = 0; i < h2ad_min_int(depths - start, H2AD_LANES); i++) {
            const h2ad_complex turn = {turns.re[i], turns.im[i]};
            feed_lanes waves;
            H2AD_EACH_LANE(l) {
                waves.re[l] = first.re[l] * turn.re - first.im[l] * turn.im;
                waves.im[l] = first.re[l] * turn.im + first.im[l] * turn.re;
            }
            add_antennas(antennas++, &waves, ray, count, sums);
        }
    }
}

static void add_feeds(const h2ad_general_tables *tables, int block, const h2ad_ray *ray,
                      const outputs *out) {
    feed_lanes sums[1 + H2AD_MOST_AXES];
    for (int i = 0; i < 1 + H2AD_MOST_AXES; i++) {
        h2ad_clear(H2AD_LANES, (h2ad_split){sums[i].re, sums[i].im});
    }
    const h2ad_antenna_lanes *antennas = tables->antennas + tables->first[block];
    const int depths = tables->first[block + 1] - tables->first[block];
    if (tables->shape) {
        add_shaped(antennas, tables->shape, depths, ray, out->count, sums);
    }
    for (int depth = 0; !tables->shape && depth < depths; depth++) {
        feed_lanes waves;
        hear(&antennas[depth], ray->unit, &waves);
        add_antennas(&antennas[depth], &waves, ray, out->count, sums);
    }
    const int first = block * H2AD_LANES;
    for (int i = 0; i < out->count; i++) {
        const h2ad_split feeds = {sums[i].re, sums[i].im};
        if (tables->mix.re) {
            h2ad_add_product(out->padded, h2ad_min_int(tables->feeds - first, H2AD_LANES),
                             out->padded, h2ad_split_at(tables->mix, first * out->padded), feeds,
                             out->part[i]);
        } else {
            h2ad_copy(H2AD_LANES, feeds, h2ad_split_at(out->part[i], first));
        }
    }
}

static inline void add_term(const void *context, int index, h2ad_jet term) {
    const outputs *out = context;
    const h2ad_split row = h2ad_split_at(out->pattern, index * out->padded);
    for (int i = 0; i < out->count; i++) {
        const h2ad_split sum = out->part[i];
        const double factor = term.part[i];
        for (size_t c = 0; c < out->padded; c += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                sum.re[c + l] += factor * row.re[c + l];
                sum.im[c + l] += factor * row.im[c + l];
            }
        }
    }
}

void H2AD_VARIANT(h2ad_general_respond)(const h2ad_manifold *manifold, int look, h2ad_place place,
                                        h2ad_split response, h2ad_split slopes) {
    (void)look;
    const h2ad_general_tables *tables = manifold->tables;
    const h2ad_ray ray = tables->chart.ray(&tables->chart, place);
    outputs out = {
        slopes.re ? 1 + manifold->axes : 1, manifold->widest, {response}, tables->pattern};
    for (int i = 1; i < out.count; i++) {
        out.part[i] = h2ad_split_at(slopes, (i - 1) * out.padded);
    }
    for (int i = 0; (tables->mix.re || tables->feeds == 0) && i < out.count; i++) {
        h2ad_clear(out.padded, out.part[i]);
    }
    for (int block = 0; block * H2AD_LANES < tables->feeds; block++) {
        add_feeds(tables, block, &ray, &out);
    }
    if (tables->pattern.re) {
        h2ad_visit_terms(manifold->axes, tables->order, &ray, add_term, &out);
    }
}
