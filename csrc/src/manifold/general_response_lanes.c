/* A general array's response and its slopes, for a block of feeds at a time. */
#include "manifold/general_manifold.h"

#include "manifold/pattern.h"
#include "numerics/taylor.h"

/* The response, then each slope that is wanted. */
typedef struct outputs {
    int count;
    int axes; /* those of the slopes that are along the ray's */
    size_t padded;
    h2ad_split part[2 + H2AD_MOST_AXES];
    h2ad_wave wave;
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

/* A source at the distance 1 / k is rho / k from an antenna at p, where rho^2 = 1 - 2 k p.u + (k
 * p)^2. Its wave there is 1 / rho as strong as at the middle, and ahead by (1 - rho) / k. */
static void add_near(const h2ad_antenna_lanes *antennas, const h2ad_ray *ray, const outputs *out,
                     feed_lanes *sums) {
    const double k = out->wave.curvature;
    const double pitch = 1.0 + out->wave.detuning;
    feed_lanes heard;
    double nearness[H2AD_LANES];
    double bent[2]
               [H2AD_LANES]; /* the slope by curvature of the log of its strength, and its phase */
    H2AD_EACH_LANE(l) {
        const h2ad_vector p = {antennas->x[l], antennas->y[l], antennas->z[l]};
        const double along = h2ad_inner(p, ray->unit);
        const double square = h2ad_inner(p, p);
        const double rho = sqrt(1.0 - k * (2.0 * along - k * square));
        const double ahead = (2.0 * along - k * square) / (1.0 + rho);
        double re;
        double im;
        h2ad_inline_cis(pitch * ahead, &re, &im);
        nearness[l] = 1.0 / rho;
        heard.re[l] = (antennas->re[l] * re - antennas->im[l] * im) * nearness[l];
        heard.im[l] = (antennas->re[l] * im + antennas->im[l] * re) * nearness[l];
        sums[0].re[l] += heard.re[l];
        sums[0].im[l] += heard.im[l];
        const double receding = (k * square - along) * nearness[l];
        bent[0][l] = -out->wave.bend * receding * nearness[l];
        bent[1][l] =
            -out->wave.bend * H2AD_TWO_PI * pitch * (square + ahead * receding) / (1.0 + rho);
    }
    for (int i = 1; i < out->count; i++) {
        const bool turning = i <= out->axes;
        const h2ad_vector rate = ray->rate[turning ? i - 1 : 0];
        H2AD_EACH_LANE(l) {
            const double closing =
                nearness[l] *
                (antennas->x[l] * rate.x + antennas->y[l] * rate.y + antennas->z[l] * rate.z);
            const double growth = turning ? k * closing * nearness[l] : bent[0][l];
            const double radians = turning ? H2AD_TWO_PI * pitch * closing : bent[1][l];
            sums[i].re[l] += growth * heard.re[l] - radians * heard.im[l];
            sums[i].im[l] += growth * heard.im[l] + radians * heard.re[l];
        }
    }
}

static void add_feeds(const h2ad_general_tables *tables, int block, const h2ad_ray *ray,
                      const outputs *out) {
    feed_lanes sums[2 + H2AD_MOST_AXES];
    for (int i = 0; i < 2 + H2AD_MOST_AXES; i++) {
        h2ad_clear(H2AD_LANES, (h2ad_split){sums[i].re, sums[i].im});
    }
    const h2ad_antenna_lanes *antennas = tables->antennas + tables->first[block];
    const int depths = tables->first[block + 1] - tables->first[block];
    const bool plane = out->wave.bend == 0.0;
    for (int depth = 0; !plane && depth < depths; depth++) {
        add_near(&antennas[depth], ray, out, sums);
    }
    if (plane && tables->shape) {
        add_shaped(antennas, tables->shape, depths, ray, out->count, sums);
    }
    for (int depth = 0; plane && !tables->shape && depth < depths; depth++) {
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
    for (int i = 0; i <= out->axes; i++) {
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

void H2AD_VARIANT(h2ad_respond_to_wave)(const h2ad_manifold *manifold, h2ad_place place,
                                        h2ad_wave wave, h2ad_split response, h2ad_split slopes) {
    const h2ad_general_tables *tables = manifold->tables;
    const h2ad_ray ray = tables->chart.ray(&tables->chart, place);
    outputs out;
    out.axes = slopes.re ? manifold->axes : 0;
    out.count = 1 + out.axes + (slopes.re && wave.bend != 0.0);
    out.padded = manifold->widest;
    out.wave = wave;
    out.pattern = tables->pattern;
    out.part[0] = response;
    for (int i = 1; i < out.count; i++) {
        out.part[i] = h2ad_split_at(slopes, (i - 1) * out.padded);
    }
    for (int i = 0; (tables->mix.re || tables->feeds == 0) && i < out.count; i++) {
        h2ad_clear(out.padded, out.part[i]);
    }
    /* To a plane wave, a higher frequency is a larger array. */
    const double pitch = 1.0 + wave.detuning;
    const h2ad_ray *heard = &ray;
    h2ad_ray stretched;
    if (wave.bend == 0.0 && wave.detuning != 0.0) {
        stretched = (h2ad_ray){h2ad_scaled(pitch, ray.unit),
                               {h2ad_scaled(pitch, ray.rate[0]), h2ad_scaled(pitch, ray.rate[1])}};
        heard = &stretched;
    }
    for (int block = 0; block * H2AD_LANES < tables->feeds; block++) {
        add_feeds(tables, block, heard, &out);
    }
    if (!H2AD_RINGS_ONLY && tables->pattern.re) {
        h2ad_visit_terms(manifold->axes, tables->order, &ray, add_term, &out);
    }
}

void H2AD_VARIANT(h2ad_general_respond)(const h2ad_manifold *manifold, int look, h2ad_place place,
                                        h2ad_split response, h2ad_split slopes) {
    (void)look;
    const h2ad_general_tables *tables = manifold->tables;
    H2AD_VARIANT(h2ad_respond_to_wave)(manifold, place, tables->wave, response, slopes);
}
