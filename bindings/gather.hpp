// Copying strided samples, interleaved channels above all, into rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace h2ad {

struct Axis {
    std::ptrdiff_t length = 1, stride = 0;
};

// Transpose a square of samples that is 16 bytes wide, which compilers do in registers.
template <size_t Size>
inline void transpose(const char *from, std::ptrdiff_t from_row, char *to, std::ptrdiff_t to_row) {
    using Sample = std::conditional_t<Size == 4, uint32_t, uint64_t>;
    using Row [[gnu::vector_size(16)]] = Sample;
    constexpr int side = 16 / Size;
    Row rows[side];
#pragma GCC unroll 4
    for (int i = 0; i < side; i++) {
        std::memcpy(&rows[i], from + i * from_row, sizeof(Row));
    }
#pragma GCC unroll 4
    for (int j = 0; j < side; j++) {
        Row column;
        if constexpr (side == 4) {
            column = Row{rows[0][j], rows[1][j], rows[2][j], rows[3][j]};
        } else {
            column = Row{rows[0][j], rows[1][j]};
        }
        std::memcpy(to + j * to_row, &column, sizeof column);
    }
}

// Samples of `Size` bytes, in runs of snapshots that are read from cache once for each channel.
template <size_t Size>
void gather(const char *from, Axis channels, Axis snapshots, char *to, std::ptrdiff_t row) {
    constexpr std::ptrdiff_t run = 32, side = 16 / Size;
    for (std::ptrdiff_t first = 0; first < snapshots.length; first += run) {
        const std::ptrdiff_t count = std::min(run, snapshots.length - first);
        const char *source = from + first * snapshots.stride;
        char *target = to + first * Size;
        std::ptrdiff_t c = 0;
        if constexpr (side > 1) {
            for (; channels.stride == Size && count % side == 0 && c + side <= channels.length;
                 c += side) {
                // The next run, a share with each square of channels.
                const char *ahead = source + run * snapshots.stride + c * run * Size;
                for (std::ptrdiff_t t = 0; t < count; t += side) {
                    __builtin_prefetch(ahead + t * 16);
                    transpose<Size>(source + c * Size + t * snapshots.stride, snapshots.stride,
                                    target + c * row + t * Size, row);
                }
            }
        }
        for (; c < channels.length; c++) {
            for (std::ptrdiff_t t = 0; t < count; t++) {
                std::memcpy(target + c * row + t * Size,
                            source + c * channels.stride + t * snapshots.stride, Size);
            }
        }
    }
}

} // namespace h2ad
