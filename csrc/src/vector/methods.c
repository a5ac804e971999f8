#include "h2ad/estimator.h"

const h2ad_method *const h2ad_vector_methods[] = {NULL};
