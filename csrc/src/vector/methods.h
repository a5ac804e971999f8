#ifndef H2AD_VECTOR_METHODS_H
#define H2AD_VECTOR_METHODS_H

#include "core/method.h"

extern const h2ad_method h2ad_vector_likelihood, h2ad_vector_music, h2ad_vector_cross_product;

#endif
