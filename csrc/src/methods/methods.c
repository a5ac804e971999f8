#include "h2ad/likelihood.h"
#include "h2ad/spectral.h"
#include "h2ad/stages.h"

const h2ad_method *const h2ad_line_methods[] = {
    &h2ad_likelihood,    &h2ad_crlb_ratio,
    &h2ad_crlb_weighted, &h2ad_root_music,
    &h2ad_esprit,        &h2ad_music,
    &h2ad_capon,         &h2ad_bartlett,
    &h2ad_tls_esprit,    &h2ad_coarray_music,
    &h2ad_sbl,           &h2ad_mdl,
    &h2ad_aic,           NULL,
};

const h2ad_method *const h2ad_general_methods[] = {
    &h2ad_general_likelihood,
    &h2ad_music,
    &h2ad_capon,
    &h2ad_bartlett,
    &h2ad_coarray_music,
    &h2ad_sbl,
    &h2ad_mdl,
    &h2ad_aic,
    NULL,
};
