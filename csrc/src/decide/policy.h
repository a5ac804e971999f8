/* Every threshold of the verdict. Each is a rate of false alarms, a stated tolerance of hardware,
 * or the price in nats of a hypothesis: minus the log of its prior. docs/model.md has the
 * equations.
 */
#ifndef H2AD_POLICY_H
#define H2AD_POLICY_H

/* Hardware. An error is the variance of a response's relative error: radians^2 + nepers^2. */

/* Ordinary antennas, of 5 degrees and 0.5 dB rms. */
#define H2AD_ORDINARY_ERROR 0.011
/* That counts for as much as a misfit measured on this many complex degrees of freedom. */
#define H2AD_ORDINARY_FREEDOM 2.0
/* With this many, the misfit speaks for itself. */
#define H2AD_ENOUGH_FREEDOM 6.0
/* Errors under a tenth of those, 1.6 degrees rms, excuse no misfit. */
#define H2AD_SLIGHT_ERROR (0.1 * H2AD_ORDINARY_ERROR)
/* Errors that arise in the channels come with at least this share of theirs in the antennas. */
#define H2AD_ANTENNA_SHARE 0.1
/* The phases' part of the errors lies within these many times their usual half. */
#define H2AD_LEAST_PHASE_SHARE 0.25
#define H2AD_MOST_PHASE_SHARE 3.0
/* Past 10 degrees and 1.5 dB rms, the description does not explain the array. */
#define H2AD_MOST_ERROR 0.06
/* Nor does it past 9 degrees rms of phase, whatever the gains. */
#define H2AD_MOST_PHASE_ERROR 0.025
/* From 6.8 degrees on, phases that err without their gains are likelier a cable's. */
#define H2AD_LARGE_PHASE_ERROR 0.014
/* Channels that are not calibrated differ by 1.2 dB rms, as a variance of their amplitudes. */
#define H2AD_CHANNEL_GAIN_VARIANCE 0.02
/* Groups' power gains agree within 0.3 dB rms, as a variance... */
#define H2AD_GROUP_GAIN_VARIANCE 0.005
/* ...that gain is the same toward all sources within 0.04 dB, on an array that shows no errors...
 */
#define H2AD_LEVEL_VARIANCE 1e-4
/* ...and one that is 0.9 dB from their mean, as a share of the amplitude, is wrongly described. */
#define H2AD_MOST_GROUP_GAIN 0.11
/* Phase noise, skew and unlike filters put up to this share of a signal into other waveforms. */
#define H2AD_DISTORTION 0.01
/* A description explains nothing if it leaves this share of what it explains. */
#define H2AD_MOST_LEFT 0.3
/* Noise may pass its model by this share, 0.4 dB, in any one dimension. */
#define H2AD_NOISE_SLACK 0.1
/* The looks may see one source in places this many beams apart. */
#define H2AD_PARALLAX 1.0
/* Errors that vary slowly along an array scatter up to this share of a source, 17 dB down,
 * over this many beams. */
#define H2AD_SCATTER 0.02
#define H2AD_SKIRT 4.0
/* I/Q imbalance leaves an image at least 23 dB down. */
#define H2AD_IMAGE 0.005
/* A Gaussian signal loses about an eighth of its clipped share c to harmonics, and one look may
 * have all of the clipping. A few clipped samples do more harm than their share, by a term in
 * sqrt(c). */
#define H2AD_HARMONICS 0.4
#define H2AD_FEW_HARMONICS 0.05
#define H2AD_MOST_HARMONICS 0.2
/* Single precision leaves structure 70 dB down, so nothing 60 dB below the total is a signal. */
#define H2AD_DYNAMIC_RANGE 1e-6
/* Noise is at most 17 dB stronger in one dimension than in another. */
#define H2AD_NOISE_RANGE 50.0
/* Each of its eigenvalues is within 6 dB of the next. */
#define H2AD_NOISE_STEP 4.0
/* Noise from all directions is at most 30 dB stronger than the receiver's. */
#define H2AD_FIELD_RANGE 1000.0
/* Noise is no more uneven than that of this many snapshots a dimension: its largest eigenvalue is
 * under three times their mean. */
#define H2AD_LEAST_ROUGH_SNAPSHOTS 2.0
/* The most correlation of neighbours' noise, and the most partial correlation of any others. */
#define H2AD_MOST_LEAK 0.75
#define H2AD_MOST_FURTHER_LEAK 0.4

/* False alarms. */

/* Tracy-Widom widths that noise lifts an eigenvalue past its edge once in 5,000 blocks. */
#define H2AD_EIGENVALUE_WIDTHS 1.5
/* One complex degree of freedom has this many times its mean power once in 55 blocks. */
#define H2AD_CHANCE_TIMES 4.0
/* Normal deviates that chance passes once in 100, and once in 4,000. */
#define H2AD_SUSPECT_DEVIATES 2.3
#define H2AD_SURE_DEVIATES 3.5
/* With the log of their number, sources' levels differ between looks once in 50 blocks at most. */
#define H2AD_DISPARITY_NATS 4.0
/* Chernoff's exponent of a mean, or of samples piled on one value: under once in 100,000. */
#define H2AD_RECEIVER_NATS 10.0
/* In fewer snapshots any waveform may be as steady as a constant. */
#define H2AD_LEAST_CENTRED 8

/* Prices, beyond what Laplace's method charges for each fitted number. */

/* With the log of the beams in view, noise alone makes a source once in 1,200 blocks. */
#define H2AD_SOURCE_PRICE 3.3
/* A false further source spoils a good result, so it is 7 times as rare. */
#define H2AD_FURTHER_PRICE 2.0
/* The prior falls this fast with the log of a source's power, so of two aliases the weaker wins. */
#define H2AD_POWER_SLOPE 0.1
/* Once in 7: errors that show, noise powers that differ, or distortion within its share. */
#define H2AD_FLAW_PRICE 2.0
/* Once in 20: noise that channels share, or cables swapped or not calibrated. */
#define H2AD_FAULT_PRICE 3.0
/* Once in 150: noise that is more uneven than its model. */
#define H2AD_ROUGH_PRICE 5.0
/* Once in 1,000: a signal that is no wavefront at all. */
#define H2AD_STRAY_PRICE 7.0
/* The mean square of a correlation between waveforms, or between neighbours' noise. */
#define H2AD_CORRELATION 0.1

/* The verdict. */

/* The share of the posterior that may lie on other directions. */
#define H2AD_MOST_DOUBT 0.01
/* A rival within these nats is listed, and one within the next is weighed. */
#define H2AD_LISTED 6.5
#define H2AD_IN_REACH 8.0
/* Places within this share of a beam are on one peak. */
#define H2AD_SAME_PEAK 0.35
/* The twins of a moving source lie at most 2.5 times as far apart as equal ones. */
#define H2AD_LEAST_BALANCE 0.4
/* A merged pair's standard error is its further source's distance over this. */
#define H2AD_COVERED_DEVIATES 3.0
/* A component with more than this share outside the fit is a stray, whatever the errors. */
#define H2AD_MOST_MISFIT 0.9
/* A look hears a source apart from the others if they take no more than 98% of it. */
#define H2AD_MOST_OVERLAP 50.0
/* A standard error of more than this share of a beam, or this many degrees, is no bearing. */
#define H2AD_WIDEST_ERROR 0.5
#define H2AD_WIDEST_DEGREES 20.0
/* This many given sources, in over half of the dimensions, are unresolved if their last eigenvalue
 * has under these nats, and under this share of the middle one's energy. */
#define H2AD_LEAST_SHIFTING 8
#define H2AD_CROWD_NATS 100.0
#define H2AD_CROWD_SHARE 0.02
/* Another method agrees within this many standard errors, or these degrees on the same peak. */
#define H2AD_AGREEMENT 5.0
#define H2AD_AGREEMENT_DEGREES 0.7

#endif
