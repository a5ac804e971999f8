#include "numerics/fft.h"

#include "h2ad/elementary.h"

h2ad_fft h2ad_fft_plan(size_t points, h2ad_arena *memory) {
    h2ad_fft fft = {.points = 32};
    while (fft.points < points) {
        fft.points *= 2;
    }
    const size_t rows = fft.points / H2AD_LANES;
    fft.twiddle = h2ad_take_split(memory, rows / 2);
    fft.lane = h2ad_take_split(memory, H2AD_LANES);
    fft.reversed = h2ad_take(memory, rows * sizeof *fft.reversed);
    if (!fft.reversed) {
        return fft;
    }
    for (size_t i = 0; i < rows / 2; i++) {
        h2ad_cis((double)i / (double)rows, &fft.twiddle.re[i], &fft.twiddle.im[i]);
    }
    for (int r = 0; r < H2AD_LANES; r++) {
        h2ad_cis(r / (double)fft.points, &fft.lane.re[r], &fft.lane.im[r]);
    }
    fft.reversed[0] = 0;
    for (size_t i = 1; i < rows; i++) {
        fft.reversed[i] = (uint16_t)(fft.reversed[i / 2] / 2 + i % 2 * (rows / 2));
    }
    return fft;
}
