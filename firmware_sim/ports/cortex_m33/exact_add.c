/* libgcc's software subtraction of doubles can round wrongly when the exponents are 33 apart and
 * the result loses its leading bit. The linker's --wrap sends every sum here, to mend that case. */
#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
uint64_t __real___aeabi_dadd(uint64_t a, uint64_t b);
uint64_t __wrap___aeabi_dadd(uint64_t a, uint64_t b);
uint64_t __wrap___aeabi_dsub(uint64_t a, uint64_t b);

enum { APART = 33, SPARE_BITS = 10 };
static const uint64_t SIGN = 1ULL << 63, LEADING = 1ULL << 52;

static uint64_t significand(uint64_t x) {
    return ((x & (LEADING - 1)) | LEADING) << SPARE_BITS;
}

/* Of normal numbers with opposite signs. */
static uint64_t difference(uint64_t large, uint64_t small) {
    const uint64_t whole = significand(small), sticky = (whole << (64 - APART)) != 0;
    uint64_t rest = significand(large) - (whole >> APART | sticky);
    uint64_t top = (large & ~(LEADING - 1)) - LEADING; /* the leading bit adds one back */
    if (rest < LEADING << SPARE_BITS) {
        rest <<= 1;
        top -= LEADING;
    }
    const uint64_t to_even = (1U << (SPARE_BITS - 1)) - 1 + (rest >> SPARE_BITS & 1);
    return top + ((rest + to_even) >> SPARE_BITS);
}

uint64_t __wrap___aeabi_dadd(uint64_t a, uint64_t b) {
    const int first = (int)(a >> 52 & 0x7FF), second = (int)(b >> 52 & 0x7FF);
    const int most = first > second ? first : second;
    if (2 * most - first - second != APART || !((a ^ b) & SIGN) || most == APART || most == 0x7FF) {
        return __real___aeabi_dadd(a, b);
    }
    return difference(first > second ? a : b, first > second ? b : a);
}

uint64_t __wrap___aeabi_dsub(uint64_t a, uint64_t b) {
    return __wrap___aeabi_dadd(a, b ^ SIGN);
}
/* NOLINTEND(bugprone-reserved-identifier) */
