#include "h2ad/array.h"

#include "core/kind.h"
#include "core/vector_channels.h"
#include "numerics/scalar.h"

int h2ad_line_channels(const h2ad_line_array *line) {
    int channels = 0;
    for (int q = 0; q < line->groups; q++) {
        channels += line->subarrays[q];
    }
    return channels;
}

int h2ad_line_antennas(const h2ad_line_array *line) {
    int antennas = 0;
    for (int q = 0; q < line->groups; q++) {
        antennas += line->subarrays[q] * line->subarray_size[q];
    }
    return antennas;
}

int h2ad_array_antennas(const h2ad_array *array) {
    return array->kind == H2AD_LINE_ARRAY      ? h2ad_line_antennas(&array->line)
           : array->kind == H2AD_GENERAL_ARRAY ? array->general->antennas
                                               : 0;
}

int h2ad_array_channels(const h2ad_array *array) {
    return array->kind == H2AD_LINE_ARRAY      ? h2ad_line_channels(&array->line)
           : array->kind == H2AD_VECTOR_SENSOR ? h2ad_vector_channels(&array->vector)
                                               : array->general->channels;
}

h2ad_layout h2ad_array_layout(const h2ad_array *array) {
    h2ad_layout layout = {1, {h2ad_array_channels(array)}};
    if (array->kind == H2AD_LINE_ARRAY && !array->line.coherent) {
        layout.apertures = array->line.groups;
        memcpy(layout.channels, array->line.subarrays, layout.apertures * sizeof(int));
    }
    return layout;
}

static const char *line_refusal(const h2ad_line_array *line) {
    const char *too_many_antennas = "the limit is 16,384 antennas";
    if (line->groups < 1 || line->groups > H2AD_MAX_GROUPS) {
        return "an array needs at least one group, and the limit is 16 groups";
    }
    for (int q = 0; q < line->groups; q++) {
        if (line->subarray_size[q] < 1 || line->subarrays[q] < 1) {
            return "each group needs at least one subarray of at least one antenna";
        }
        if (line->subarrays[q] > H2AD_MAX_GROUP_CHANNELS) {
            return "the limit is 256 channels (subarrays) a group";
        }
        if (line->subarray_size[q] > H2AD_MAX_ANTENNAS) {
            return too_many_antennas;
        }
    }
    if (h2ad_line_channels(line) > H2AD_MAX_CHANNELS) {
        return "the limit is 1,024 channels";
    }
    const int antennas = h2ad_line_antennas(line);
    if (antennas > H2AD_MAX_ANTENNAS) {
        return too_many_antennas;
    }
    if (!(line->spacing >= 1e-4 && line->spacing <= 100.0)) {
        return "spacing must be positive, in wavelengths, and from 0.0001 to 100";
    }
    for (int n = 0; line->phases_rad && n < antennas; n++) {
        if (!(fabs(line->phases_rad[n]) <= 1e9)) {
            return "phases_rad must be finite, and at most 1e9 in magnitude";
        }
    }
    return NULL;
}

static const char *vector_refusal(const h2ad_vector_sensor *sensor) {
    if (sensor->polarization_known &&
        !(sensor->gamma >= 0.0 && sensor->gamma <= 90.0 && fabs(sensor->eta) <= 360.0)) {
        return "polarization needs gamma from 0 to 90 degrees, and eta from -360 to 360";
    }
    unsigned taken = 0;
    for (int c = 0; c < sensor->channels; c++) {
        const unsigned field = c < H2AD_VECTOR_CHANNELS ? sensor->fields[c] : UINT8_MAX;
        if (sensor->channels < 3 || field >= H2AD_VECTOR_CHANNELS || (taken >> field & 1U)) {
            return "a vector sensor needs 3 to 6 different fields";
        }
        taken |= 1U << field;
    }
    return NULL;
}

static const char *calibration_refusal(const h2ad_array *array) {
    if (!(array->error >= 0.0 && array->error <= 1.0)) {
        return "a calibration's error must be from 0 to 1";
    }
    if (!array->calibration_re != !array->calibration_im) {
        return "a calibration needs both its real and its imaginary parts";
    }
    const int channels = array->calibration_re ? h2ad_array_channels(array) : 0;
    for (int c = 0; c < channels; c++) {
        const double size = fabs(array->calibration_re[c]) + fabs(array->calibration_im[c]);
        if (!(size >= 1e-30 && size <= 1e30)) {
            return "each calibration gain needs a magnitude from 1e-30 to 1e30";
        }
    }
    return NULL;
}

static bool is_like_a_ring(const h2ad_general_array *array) {
    const h2ad_view *view = &array->view;
    return view->angles == 1 && view->normal[0] == 0.0 && view->normal[1] == 0.0 && !array->feed &&
           !array->weights_re && !array->combiner_re && !array->pattern_re;
}

static const char *kind_refusal(const h2ad_array *array) {
    if (H2AD_RINGS_ONLY && !(array && array->kind == H2AD_GENERAL_ARRAY && array->general &&
                             is_like_a_ring(array->general))) {
        return "H2AD_RINGS_ONLY takes no line, elevation, combiner or pattern";
    }
    if (array && array->kind == H2AD_LINE_ARRAY) {
        return line_refusal(&array->line);
    }
    if (array && array->kind == H2AD_VECTOR_SENSOR) {
        return vector_refusal(&array->vector);
    }
    return array && array->kind == H2AD_GENERAL_ARRAY && array->general && array->functions
               ? array->functions->refusal(array)
               : "the array is missing, or of an unknown kind";
}

const char *h2ad_array_refusal(const h2ad_array *array) {
    const char *refusal = kind_refusal(array);
    return refusal ? refusal : calibration_refusal(array);
}
