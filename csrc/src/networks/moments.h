/* Sources that share a polarization have responses a = T b, where the complex 6 x 5 matrix T
 * depends only on the polarization, and the real vector
 *
 *     b = (t_x, t_y, t_z, f_x, f_y)
 *
 * only on the direction (h2ad/vector.h defines t and f). So R = T S T^H + noise I, and all that the
 * covariance says of the sources is in their moments, S = sum of power b b^T. As t and f are
 * orthogonal unit vectors, S has 13 free numbers, where R has 36. */
#ifndef H2AD_MOMENTS_H
#define H2AD_MOMENTS_H

#include "h2ad/vector.h"

enum { H2AD_MOMENT_SIDE = 5 };

/* T, column by column. */
typedef struct h2ad_moment_basis {
    double re[H2AD_MOMENT_SIDE][H2AD_VECTOR_CHANNELS], im[H2AD_MOMENT_SIDE][H2AD_VECTOR_CHANNELS];
} h2ad_moment_basis;

/* As shares of the covariance's trace. */
typedef struct h2ad_moments {
    double s[H2AD_MOMENT_SIDE][H2AD_MOMENT_SIDE];
    double noise;
} h2ad_moments;

/* A turn about z, then mirrors. None of them changes the problem, so a network need only learn one
 * of the scenes that they relate. */
typedef struct h2ad_frame {
    double cosine, sine; /* of the azimuth that becomes 0 */
    double y, z;         /* -1 where the axis is then reversed, or else 1 */
} h2ad_frame;

void h2ad_moment_basis_init(const h2ad_vector_sensor *sensor, h2ad_moment_basis *basis);

/* A linear fit, weighted by the inverse covariance, which makes it efficient. */
void h2ad_moments_fit(const h2ad_moment_basis *basis, const h2ad_covariance *covariance,
                      h2ad_moments *moments);

/* Take the moments to the frame in which the mean direction has y = 0, x >= 0 and z >= 0, and the
 * mean of sin(2 azimuth) is not negative. */
h2ad_frame h2ad_moments_align(h2ad_moments *moments);

/* The direction of a vector, of any length, that is given in `frame`. */
h2ad_direction h2ad_frame_direction(h2ad_frame frame, double x, double y, double z);

#endif
