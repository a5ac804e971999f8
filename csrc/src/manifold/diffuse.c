#include "manifold/diffuse.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

/* More antennas would need too much memory for a whitener that is a full matrix. */
enum { FEWEST_ANTENNAS = 3, MOST_ANTENNAS = 32 };

h2ad_correlations *h2ad_take_field(h2ad_manifold *manifold, h2ad_arena *memory) {
    const size_t n = manifold->layout.channels[0];
    manifold->diffuse =
        manifold->layout.apertures == 1 && n >= FEWEST_ANTENNAS && n <= MOST_ANTENNAS;
    h2ad_correlations *field =
        manifold->diffuse ? h2ad_take(memory, h2ad_pair_index(n, 0) * sizeof *field) : NULL;
    manifold->field = field;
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

h2ad_correlations h2ad_correlations_at(double apart, double level, double leak) {
    double cosine, sine;
    h2ad_cis(apart, &cosine, &sine);
    const double sphere = apart > 0.0 ? sine / (H2AD_TWO_PI * apart) : 1.0;
    return (h2ad_correlations){{(float)sphere, (float)bessel(level), (float)leak}};
}
