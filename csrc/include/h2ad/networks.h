/* The halves of the neural estimators that surround the network itself, which the caller runs:
 *
 *     h2ad_network_features(plan, block, scratch, bytes, features);
 *     ... run the ONNX model on `features` ...
 *     h2ad_network_finish(plan, outputs, sources, scratch, bytes, result);
 *
 * The scratch carries the block from the first call to the second. docs/models.md lists the
 * features and the outputs. */
#ifndef H2AD_NETWORKS_H
#define H2AD_NETWORKS_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Ended by NULL. They are planned like any method, but h2ad_estimate() does not run them. */
extern const h2ad_method *const h2ad_network_methods[];

/* Floats a block. */
typedef struct h2ad_network_shape {
    int features;
    int outputs; /* for each source */
} h2ad_network_shape;

/* Zeros for a plan that is not a network's. */
h2ad_network_shape h2ad_network_shape_of(const h2ad_plan *plan);

h2ad_error h2ad_network_features(const h2ad_plan *plan, const h2ad_block *block, void *scratch,
                                 size_t bytes, float *features);
h2ad_error h2ad_network_features_covariance(const h2ad_plan *plan,
                                            const h2ad_covariance *covariance, void *scratch,
                                            size_t bytes, float *features);

/* `outputs` describe `sources` directions: 1 for a line array, and for a vector sensor the plan's
 * number or else the counting network's. Fails with H2AD_ERROR_NOT_FINITE for NaN or infinity. */
h2ad_error h2ad_network_finish(const h2ad_plan *plan, const float *outputs, int sources,
                               void *scratch, size_t bytes, h2ad_result *result);

#ifdef __cplusplus
}
#endif
#endif
