/* The terms of a pattern's series. They are polynomials in the unit vector, Q(z) (x + j y)^m, and
 * so are as smooth at the poles as anywhere. */
#ifndef H2AD_PATTERN_H
#define H2AD_PATTERN_H

#include "manifold/ray.h"
#include "numerics/scalar.h"

/* A number, and its derivative along each axis of a ray. */
typedef struct h2ad_jet {
    double part[1 + H2AD_MOST_AXES];
} h2ad_jet;

static inline h2ad_jet h2ad_jet_product(h2ad_jet a, h2ad_jet b) {
    return (h2ad_jet){{a.part[0] * b.part[0], a.part[0] * b.part[1] + a.part[1] * b.part[0],
                       a.part[0] * b.part[2] + a.part[2] * b.part[0]}};
}

/* p a + q b */
static inline h2ad_jet h2ad_jet_sum(double p, h2ad_jet a, double q, h2ad_jet b) {
    return (h2ad_jet){{p * a.part[0] + q * b.part[0], p * a.part[1] + q * b.part[1],
                       p * a.part[2] + q * b.part[2]}};
}

typedef void h2ad_term_visitor(const void *context, int index, h2ad_jet term);

/* The spherical harmonics of one `m`, by the recurrence of the normalised Legendre functions.
 * `first` is the one of degree m, and `index` its place within that degree. */
static inline void h2ad_visit_degrees(int order, int m, int index, h2ad_jet z, h2ad_jet first,
                                      h2ad_term_visitor *visit, const void *context) {
    h2ad_jet term = first;
    h2ad_jet before = first;
    double inverse = 0.0; /* of the last degree's gain */
    visit(context, m * m + index, term);
    for (int degree = m + 1; degree <= order; degree++) {
        const double gain = sqrt((4.0 * degree * degree - 1.0) / (degree * degree - m * m));
        const h2ad_jet next =
            h2ad_jet_sum(gain, h2ad_jet_product(z, term), -gain * inverse, before);
        before = term;
        term = next;
        inverse = 1.0 / gain;
        visit(context, degree * degree + index, term);
    }
}

/* Give `visit` every term, in no particular order. */
static inline void h2ad_visit_terms(int angles, int order, const h2ad_ray *ray,
                                    h2ad_term_visitor *visit, const void *context) {
    const h2ad_jet x = {{ray->unit.x, ray->rate[0].x, ray->rate[1].x}};
    const h2ad_jet y = {{ray->unit.y, ray->rate[0].y, ray->rate[1].y}};
    const h2ad_jet z = {{ray->unit.z, ray->rate[0].z, ray->rate[1].z}};
    const double level = sqrt(x.part[0] * x.part[0] + y.part[0] * y.part[0]);
    h2ad_jet wave[2] = {{{1.0, 0.0, 0.0}}, {{0.0, 0.0, 0.0}}}; /* the cosine and the sine */
    for (int m = 0; m <= order; m++) {
        for (int side = 0; side < (m ? 2 : 1); side++) {
            const int index = m ? 2 * m - 1 + side : 0;
            if (angles == 1) {
                visit(context, index, wave[side]);
            } else {
                h2ad_visit_degrees(order, m, index, z, wave[side], visit, context);
            }
        }
        const double gain = (m ? 1.0 : sqrt(2.0)) *
                            (angles == 1 ? 1.0 / level : sqrt((2.0 * m + 3.0) / (2.0 * m + 2.0)));
        const h2ad_jet cosine =
            h2ad_jet_sum(gain, h2ad_jet_product(x, wave[0]), -gain, h2ad_jet_product(y, wave[1]));
        wave[1] =
            h2ad_jet_sum(gain, h2ad_jet_product(x, wave[1]), gain, h2ad_jet_product(y, wave[0]));
        wave[0] = cosine;
    }
}

#endif
