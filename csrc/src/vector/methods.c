#include "vector/methods.h"

#include "h2ad/spectral.h"

const h2ad_method *const h2ad_vector_methods[] = {&h2ad_vector_likelihood,    &h2ad_vector_music,
                                                  &h2ad_vector_cross_product, &h2ad_vector_mdl,
                                                  &h2ad_vector_aic,           NULL};
