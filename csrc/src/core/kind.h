/* What the core needs of a kind of array that it reaches only through the array's own `functions`.
 * A program that never makes such an array links none of its code. */
#ifndef H2AD_KIND_H
#define H2AD_KIND_H

#include "base/arena.h"
#include "h2ad/estimator.h"

struct h2ad_manifold;
struct h2ad_manifold_request;
struct h2ad_whitener;

typedef struct h2ad_kind_functions {
    const char *(*refusal)(const h2ad_array *array);

    /* Give the plan its whitener, and its own copy of all that is read of the array after planning.
     */
    void (*adopt)(h2ad_plan *plan, h2ad_arena *memory);

    /* Make the noise white, in a covariance and, unless it is null, in the samples' mean. */
    void (*whiten)(const struct h2ad_whitener *whitener, h2ad_split matrix, h2ad_split mean);

    struct h2ad_manifold (*manifold)(const struct h2ad_manifold_request *request,
                                     h2ad_arena *memory);
} h2ad_kind_functions;

#endif
