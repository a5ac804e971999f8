/* What a neural estimator supplies. */
#ifndef H2AD_NETWORK_H
#define H2AD_NETWORK_H

#include "core/method.h"
#include "h2ad/networks.h"

/* Both halves get the same looks and the same scratch, so what the first leaves there the
 * second finds. */
typedef struct h2ad_network {
    h2ad_method method; /* its `estimate` is h2ad_needs_network */
    h2ad_network_shape (*shape)(const h2ad_plan *plan);
    h2ad_error (*features)(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                           float *features);
    /* `result` arrives with its count, and no aliases. `outputs` are finite. */
    h2ad_error (*finish)(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                         const float *outputs, h2ad_result *result);
} h2ad_network;

/* What lies in the scratch ahead of the covariance. A network's `plan` must count it. */
typedef struct h2ad_pending {
    h2ad_looks looks;
} h2ad_pending;

static inline h2ad_pending *h2ad_take_pending(h2ad_arena *scratch) {
    return (h2ad_pending *)h2ad_take(scratch, sizeof(h2ad_pending));
}

h2ad_error h2ad_needs_network(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                              h2ad_result *result);

extern const h2ad_network h2ad_mbdnn, h2ad_mbdnn_paper, h2ad_dnn, h2ad_dnn_paper;

#endif
