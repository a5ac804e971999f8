// Every threshold by which a scan tells transmissions apart.
#pragma once

namespace h2ad::scan {

// Normal deviates that noise passes once in 500 million cells, which is an hour at 2.4 MS/s.
constexpr double NEW_SOURCE_DEVIATES = 5.9;
// Two signatures of one source lie further apart once in 100,000.
constexpr double SAME_DEVIATES = 4.3;
// A known source takes a cell for these nats, which noise gives once in 10,000 cells...
constexpr double CLAIM_PRICE = 7.0;
// ...and for these more outside its core...
constexpr double SKIRT_PRICE = 2.0;
// ...and is heard in a slice if its cells have these to spare, beyond the log of their number.
constexpr double HEARD_PRICE = 4.0;
// Two signatures in a cell are two waveforms if the second eigenvalue stands out by this much.
constexpr double SECOND_DEVIATES = 2.5;
// Within one cell, a receiver's flaws put up to this share of a signal into other waveforms...
constexpr double DISTORTION = 5e-5;
// ...and a signature may be off by this many times as much.
constexpr double SIGNATURE_SLACK = 200;
// The squared sine of the angle within which two signatures are one, however well both are known.
constexpr double SAME_SIGNATURE = 0.003;
// A source that has turned this far, about 5 degrees on a small ring, starts a new row.
constexpr double TURNED = 0.02;
// It does so at most once in these slices, about a second.
constexpr double LEAST_TURNING_SLICES = 72;
// Echoes change a signature by up to this from one slice, or one bin, to the next.
constexpr double GRADUAL = 0.25;
// A late echo puts up to this share of a wide signal into a second waveform.
constexpr double ECHO = 0.1;
// Beyond its band, a wide signal's sidelobes rise by at most this much.
constexpr double RIPPLE = 5;
// Nothing 80 dB below a slice's strongest cell is a signal.
constexpr double DYNAMIC_RANGE = 1e-8;
// Clipping a share c of the samples spreads up to this times c of all power over the band.
constexpr double CLIPPING = 0.4;
// Signals alone leave the band this steady, so only less takes away from the snapshots.
constexpr double STEADY = 0.9;
// The most independent snapshots that a test counts. More would find the noise's own flaws.
constexpr double MOST_SNAPSHOTS = 512;
// The most sources in one cell.
constexpr int MOST_SHARING = 3;

// A source's core is its cells within 20 dB of its strongest.
constexpr double CORE = 0.01;
// More bins than these, within 10 dB of the strongest, are not one narrow channel.
constexpr double PLATEAU = 0.1;
constexpr int WIDE_BINS = 12;
// A source is looked for this many bins beyond those that it had.
constexpr int REACH_BINS = 3;
// It ends after this many silent slices, and one that is barely heard after up to the next.
constexpr int SILENT_SLICES = 3;
constexpr int MOST_SILENT_SLICES = 32;
// The nats in a slice at which it is half way between the two.
constexpr double FAINT_EVIDENCE = 8.0;
// What is 25 dB below its usual level is something else.
constexpr double FADED = 0.003;
// Slices do not count as silent where the slack is over this share of its power.
constexpr double MASKING = 0.25;
constexpr int MOST_MASKED_SLICES = 512;
// It is taken to fill a slice unless a part of that stands out this much more.
constexpr double PART_OF_SLICE = 1.1;
// What a signature keeps of itself from one slice to the next.
constexpr double MEMORY = 0.9;
// A chirp starts again within this many times the width that it has swept so far.
constexpr int FLYBACK = 8;
// The square of the correlation that two narrow waveforms may have by chance in one cell.
constexpr double CHANCE_CORRELATION = 0.1;
// A cell is a source's alone if others have less than this share of its power there.
constexpr double ALONE = 0.03;
// A piece of a source's skirt is at least 13 dB below its peak, as a rectangular pulse's is.
constexpr double SKIRT = 0.05;
// Sidelobes lie apart from their source where they are under this share of the noise.
constexpr double FAINT_SKIRT = 0.4;
// A piece that stands less than 7 dB above them is part of them.
constexpr double SKIRT_STEP = 0.2;
// They are at most this far below it at a distance of its own width.
constexpr double SIDELOBE = 0.005;

// Cells too weak alone are tested in blocks of these slices by these bins.
struct Pool {
    int slices, bins;
};
constexpr Pool POOLS[] = {{1, 16}, {4, 4}, {8, 1}};
// These, which suit a short pulse, are tried at every place that has a cell of this loudness.
constexpr Pool PULSE_POOLS[] = {{1, 2}, {2, 1}, {2, 2}};
constexpr double PULSE_LOUDNESS = 0.5;

} // namespace h2ad::scan
