// Every threshold by which a scan tells transmissions apart.
#pragma once

namespace h2ad::scan {

// Normal deviates that noise passes once in 500 million cells, which is an hour at 2.4 MS/s.
constexpr double NEW_SOURCE_DEVIATES = 5.9;
// Two signatures of one source lie further apart once in 100,000.
constexpr double SAME_DEVIATES = 4.3;
// A known source takes a cell for these nats, which noise gives once in 10,000 cells...
constexpr double CLAIM_PRICE = 7.0;
// ...and is heard in a slice if its cells have these to spare, beyond the log of their number.
constexpr double HEARD_PRICE = 4.0;
// Phase noise, unlike filters and motion put up to this share of a signal into other signatures.
constexpr double DISTORTION = 0.01;
// The squared sine of the angle within which two signatures are one, however well both are known.
constexpr double SAME_SIGNATURE = 0.003;
// A source that has turned this far, about 5 degrees on a small ring, starts a new row.
constexpr double TURNED = 0.02;
// Nothing 80 dB below a slice's strongest cell is a signal.
constexpr double DYNAMIC_RANGE = 1e-8;
// The most independent snapshots that a test counts. More would find the noise's own flaws.
constexpr double MOST_SNAPSHOTS = 512;
// The most sources in one cell.
constexpr int MOST_SHARING = 3;

// A source is looked for this many bins beyond those that it had.
constexpr int REACH_BINS = 3;
// It ends after this many silent slices, and one that is barely heard after up to the next.
constexpr int SILENT_SLICES = 3;
constexpr int MOST_SILENT_SLICES = 32;
// The nats in a slice at which it is half way between the two.
constexpr double FAINT_EVIDENCE = 8.0;
// What a signature keeps of itself from one slice to the next.
constexpr double MEMORY = 0.9;
// A piece of a source's skirt is at least 13 dB below its peak, as a rectangular pulse's is.
constexpr double SKIRT = 0.05;

// Cells too weak alone are tested in blocks of these slices by these bins.
struct Pool {
    int slices, bins;
};
constexpr Pool POOLS[] = {{2, 2}, {1, 16}, {4, 4}, {8, 1}};

} // namespace h2ad::scan
