/* Carves arrays out of the caller's memory. An arena over no memory only counts, so that one
 * function both sizes a workspace and lays it out. */
#ifndef H2AD_ARENA_H
#define H2AD_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* A build for a ring may leave out the code for lines, flat arrays, combiners, patterns and the
 * likelihood's spectrum. */
#ifndef H2AD_RINGS_ONLY
#define H2AD_RINGS_ONLY 0
#endif

enum { H2AD_ALIGNMENT = 64 };

/* Keeps a function's large stack frame out of its caller's, and so off the board's deepest path. */
#ifdef __GNUC__
#define H2AD_OWN_FRAME __attribute__((noinline))
#else
#define H2AD_OWN_FRAME
#endif

/* For a function whose constant arguments choose its code. */
#ifdef __GNUC__
#define H2AD_INLINE __attribute__((always_inline)) static inline
#else
#define H2AD_INLINE static inline
#endif

/* A long function in a header. A build for the least flash keeps one copy, and not one a file. */
#if H2AD_RINGS_ONLY
#define H2AD_SHARED __attribute__((weak))
#else
#define H2AD_SHARED static inline
#endif

typedef struct h2ad_arena {
    unsigned char *base; /* NULL while counting */
    size_t used;
} h2ad_arena;

static inline h2ad_arena h2ad_arena_over(void *memory) {
    const size_t skip = (0U - (uintptr_t)memory) % H2AD_ALIGNMENT;
    return (h2ad_arena){memory ? (unsigned char *)memory + skip : NULL, 0};
}

/* What to ask of the caller, with room to align. */
static inline size_t h2ad_arena_bytes(const h2ad_arena *arena) {
    return arena->used + H2AD_ALIGNMENT;
}

static inline void *h2ad_take(h2ad_arena *arena, size_t bytes) {
    void *start = arena->base ? arena->base + arena->used : NULL;
    arena->used += (bytes + H2AD_ALIGNMENT - 1) / H2AD_ALIGNMENT * H2AD_ALIGNMENT;
    return start;
}

static inline double *h2ad_take_doubles(h2ad_arena *arena, size_t count) {
    return (double *)h2ad_take(arena, count * sizeof(double));
}

/* Make `arena` cover what a copy of it has taken, so that two uses share their memory. */
static inline void h2ad_cover(h2ad_arena *arena, const h2ad_arena *copy) {
    arena->used = copy->used > arena->used ? copy->used : arena->used;
}

/* A complex array. Separate parts keep compilers from fusing its products. */
typedef struct h2ad_split {
    double *re, *im;
} h2ad_split;

#define H2AD_NO_SPLIT ((h2ad_split){NULL, NULL})

static inline h2ad_split h2ad_take_split(h2ad_arena *arena, size_t count) {
    double *re = h2ad_take_doubles(arena, count);
    return (h2ad_split){re, h2ad_take_doubles(arena, count)};
}

static inline h2ad_split h2ad_split_at(h2ad_split array, size_t offset) {
    return (h2ad_split){array.re + offset, array.im + offset};
}

#endif
