#include "decide/receiver.h"

#include "core/block.h"
#include "decide/policy.h"
#include "numerics/tails.h"

/* A converter that clips piles samples on its extreme values. Rounding alone repeats values too,
 * but then the next ones inward are commoner still. */
double h2ad_share_on_rails(h2ad_isa isa, const h2ad_block *block) {
    double piled = 0.0;
    double beside = 0.0;
    for (int c = 0; c < block->channels; c++) {
        const h2ad_extremes outer = H2AD_DISPATCH(isa, h2ad_find_extremes)(block, c, NULL);
        if (outer.count > 2 && outer.least < outer.most) {
            piled += (double)outer.count;
            const h2ad_extremes inner = H2AD_DISPATCH(isa, h2ad_find_extremes)(block, c, &outer);
            /* A converter of one bit has nothing between its rails. */
            beside += (double)(inner.most > outer.least ? inner.count : 0);
        }
    }
    const double both = piled + beside;
    if (!(piled > beside)) {
        return 0.0;
    }
    /* The chance of so uneven a split, if each sample were as likely to be in either place. */
    const double nats =
        piled * h2ad_log(2.0 * piled / both) + beside * h2ad_log(2.0 * beside / both);
    const double samples = (double)block->snapshots * block->channels;
    /* Values of floating point do not repeat by chance at all. */
    const bool repeated = beside <= 2.0 * block->channels && piled >= 2.0 * beside;
    return repeated || nats > H2AD_RECEIVER_NATS ? h2ad_min(piled / samples, 1.0) : 0.0;
}
