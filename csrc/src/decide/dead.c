#include "decide/dead.h"

#include "h2ad/elementary.h"

/* A channel is suspected if it has under this share of the signal that it should... */
static const double LOST = 0.1;
/* ...and should have this share of its look's mean. */
static const double EXPECTED = 0.2;
/* Fewer live channels in a look could not show that they agree. */
enum { LEAST_LIVE = 3 };

/* The squared covariance of a channel with the others of its look, which noise hardly has. */
static double shared_by(int n, h2ad_split matrix, int channel) {
    const h2ad_split row = h2ad_split_at(matrix, (size_t)channel * n);
    double sum = 0.0;
    for (int c = 0; c < n; c++) {
        sum += c == channel ? 0.0 : row.re[c] * row.re[c] + row.im[c] * row.im[c];
    }
    return sum;
}

/* Fill in each channel's part of the sources' power. Returns their sum. */
static double expect(const h2ad_inquiry *inquiry, const h2ad_result *result, int look,
                     double *powers) {
    const h2ad_manifold *manifold = inquiry->problem.manifold;
    const h2ad_split a = inquiry->problem.fit.product;
    const int n = h2ad_look_size(inquiry, look);
    double sum = 0.0;
    memset(powers, 0, n * sizeof *powers);
    for (int i = 0; result && i < result->count; i++) {
        const h2ad_source *source = &result->sources[i];
        const double snr = h2ad_exp(source->snr_db / H2AD_DB_PER_NEPER);
        manifold->respond(manifold, look, manifold->locate(manifold, source->direction), a,
                          H2AD_NO_SPLIT);
        for (int c = 0; c < n; c++) {
            const double power = snr * (a.re[c] * a.re[c] + a.im[c] * a.im[c]);
            powers[c] += power;
            sum += power;
        }
    }
    return sum;
}

/* The channels that are `quiet`, or else those that have lost their signal. */
static void add_suspects(const h2ad_inquiry *inquiry, const h2ad_result *result, int look,
                         int first, bool quiet, h2ad_dead *dead) {
    const int n = h2ad_look_size(inquiry, look);
    const h2ad_split matrix = h2ad_aperture(&inquiry->looks->covariance, look);
    double *powers = inquiry->noise_power + first;
    const double expected = expect(inquiry, result, look, powers);
    const double trace = h2ad_trace(n, matrix.re);
    double shared = 0.0;
    for (int c = 0; !quiet && c < n; c++) {
        shared += shared_by(n, matrix, c);
    }
    const int before = dead->count;
    for (int c = 0; c < n && dead->count < H2AD_MAX_DEAD; c++) {
        /* Each channel should have 1 of noise, beside its signal. */
        if (quiet ? H2AD_NOISE_RANGE * matrix.re[c * n + c] * (n + expected) < trace
                  : powers[c] * n > EXPECTED * expected &&
                        powers[c] * sqrt(inquiry->snapshots) > H2AD_SURE_DEVIATES &&
                        shared_by(n, matrix, c) * expected < LOST * powers[c] * shared) {
            dead->channel[dead->count++] = first + c;
        }
    }
    /* Before any fit, a quiet channel is dead only if all the others seem signals beside it. */
    const int live = n - (dead->count - before);
    const bool sure = result || inquiry->signals.look[look].rank >= live;
    dead->count = sure && live >= LEAST_LIVE ? dead->count : before;
}

static double *power_of(const h2ad_inquiry *inquiry, int channel) {
    int look = 0;
    while (channel >= h2ad_look_size(inquiry, look)) {
        channel -= h2ad_look_size(inquiry, look++);
    }
    return h2ad_aperture(&inquiry->looks->covariance, look).re +
           (size_t)channel * (h2ad_look_size(inquiry, look) + 1);
}

h2ad_dead h2ad_leave_out_dead(h2ad_inquiry *inquiry, const h2ad_result *result) {
    h2ad_dead dead = {0};
    /* A channel without noise spoils the result, which then says nothing of the others. */
    for (int pass = 0; pass < (result ? 2 : 1) && dead.count == 0; pass++) {
        for (int look = 0, first = 0; look < h2ad_look_count(inquiry);
             first += h2ad_look_size(inquiry, look++)) {
            add_suspects(inquiry, result, look, first, pass == 0, &dead);
        }
    }
    if (dead.count == 0) {
        return dead;
    }
    /* A channel without noise would hide the others' level, which shows while it is loud. */
    const int channels = inquiry->problem.channels;
    const double loud = h2ad_covariance_trace(&inquiry->looks->covariance) / channels;
    double own[H2AD_MAX_DEAD];
    memset(inquiry->dead, 0, channels * sizeof *inquiry->dead);
    for (int i = 0; i < dead.count; i++) {
        double *power = power_of(inquiry, dead.channel[i]);
        inquiry->dead[dead.channel[i]] = true;
        own[i] = *power;
        *power += loud;
    }
    h2ad_find_signals(inquiry);
    for (int i = 0; i < dead.count; i++) {
        dead.added[i] =
            own[i] < 0.5 * inquiry->signals.noise ? inquiry->signals.noise - own[i] : 0.0;
        dead.silent |= H2AD_NOISE_RANGE * own[i] < inquiry->signals.noise;
        *power_of(inquiry, dead.channel[i]) = own[i] + dead.added[i];
    }
    inquiry->problem.dead = inquiry->dead;
    h2ad_find_signals(inquiry);
    return dead;
}

void h2ad_restore_dead(h2ad_inquiry *inquiry, const h2ad_dead *dead) {
    for (int i = 0; i < dead->count; i++) {
        *power_of(inquiry, dead->channel[i]) -= dead->added[i];
    }
    inquiry->problem.dead = NULL;
}
