// pyh2ad.Result: kept as the core wrote it, and turned into arrays only on access.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "h2ad/series.h"

namespace h2ad {

struct Result {
    h2ad_kind kind;
    int axes = kind == H2AD_VECTOR_SENSOR ? 2 : 1; // angles a direction
    bool batch;
    size_t size;
    size_t width; // the least number of sources that a batch's arrays have room for
    std::unique_ptr<h2ad_result[]> blocks;
    using Ranges = std::array<h2ad_range, H2AD_MAX_SERIES_SOURCES>;
    std::vector<Ranges> ranges; // for each block; none unless the near field was searched

    // The blocks are left for the caller to fill.
    Result(h2ad_kind kind, bool batch, size_t size, size_t width)
        : kind(kind), batch(batch), size(size), width(width), blocks(new h2ad_result[size]) {}
};

} // namespace h2ad
