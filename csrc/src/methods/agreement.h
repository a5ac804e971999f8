/* What one direction fused from several groups is worth. */
#ifndef H2AD_AGREEMENT_H
#define H2AD_AGREEMENT_H

#include "methods/group_fit.h"

/* The SNR at one antenna, as a power ratio, of a source at u = sin(theta). `gains` gets each
 * group's subarray gain there. */
double h2ad_pooled_snr(const h2ad_line_array *line, const h2ad_group_fit *fits, double u,
                       double *gains);

/* A result for `angle`, the mean of each group's `chosen` candidate with these weights. With no
 * signal it has no source, unless `keep`. */
void h2ad_report_fusion(const h2ad_line_array *line, const h2ad_group_fit *fits,
                        const double *chosen, const double *weights, double angle, bool keep,
                        h2ad_result *result);

#endif
