#include "h2ad/estimator.h"

const h2ad_method *const h2ad_line_methods[] = {NULL};
