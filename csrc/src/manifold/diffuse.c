#include "manifold/diffuse.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

/* More antennas would need too much memory for a whitener that is a full matrix. */
enum { FEWEST_ANTENNAS = 3, MOST_ANTENNAS = 32 };

double *h2ad_take_field(h2ad_manifold *manifold, h2ad_arena *memory) {
    const size_t n = manifold->layout.channels[0];
    manifold->diffuse =
        manifold->layout.apertures == 1 && n >= FEWEST_ANTENNAS && n <= MOST_ANTENNAS;
    double *field = manifold->diffuse ? h2ad_take_doubles(memory, n * n) : NULL;
    manifold->field = field ? memset(field, 0, n * n * sizeof *field) : NULL;
    return field;
}

/* Bessel's J0 of 2 pi times the `turns`, within 1e-6: its power series, or Hankel's expansion. */
static double bessel(double turns) {
    const double x = H2AD_TWO_PI * turns;
    if (turns < 3.0) {
        double sum = 1.0;
        for (int k = 32; k > 0; k--) {
            sum = 1.0 - sum * (0.25 * x * x / (k * k));
        }
        return sum;
    }
    double cosine, sine;
    h2ad_cis(turns - 0.125, &cosine, &sine);
    const double w = 1.0 / (8.0 * x);
    return (cosine * (1.0 - 4.5 * w * w) + sine * w * (1.0 - 37.5 * w * w)) /
           sqrt(0.5 * H2AD_PI * x);
}

void h2ad_set_field(double *field, size_t antennas, size_t later, size_t earlier, double apart,
                    double level) {
    double cosine, sine;
    h2ad_cis(apart, &cosine, &sine);
    field[later * antennas + earlier] = apart > 0.0 ? sine / (H2AD_TWO_PI * apart) : 1.0;
    field[earlier * antennas + later] = bessel(level);
}
