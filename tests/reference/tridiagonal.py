"""`d` is the diagonal, and `e[i]` joins i and i + 1."""

import math

from reference.products import real_dot

EPSILON = 2.0**-52


def laguerre_step(d, e, x):
    now, last = (x - d[0], 1.0, 0.0), (1.0, 0.0, 0.0)
    for i in range(1, len(d)):
        shifted, coupling = x - d[i], e[i - 1] * e[i - 1]
        p, slope, bend = now
        now, last = (
            (
                shifted * p - coupling * last[0],
                shifted * slope + (p - coupling * last[1]),
                shifted * bend + (2.0 * slope - coupling * last[2]),
            ),
            now,
        )
    p, slope, bend = now
    if not (p > 0 and slope > 0):
        return 0.0
    n = float(len(d))
    spread = (n - 1.0) * ((n - 1.0) * slope * slope - n * p * bend)
    return n * p / (slope + math.sqrt(max(spread, 0.0)))


def largest(d, e, x):
    for _ in range(24):
        step = laguerre_step(d, e, x)
        x -= step
        if step < 1e-14:
            return [x]
    return None


def ql_sweep(d, e, first, last):
    """Here `e` holds squares."""
    half = 0.5 * (d[first + 1] - d[first])
    reach = math.sqrt(half * half + e[first])
    shift = d[first] - e[first] / (half - reach if half < 0 else half + reach)
    gamma = d[last] - shift
    pivot, cosine, sine = gamma * gamma, 1.0, 0.0
    for i in range(last - 1, first - 1, -1):
        both = pivot + e[i]
        mixed = pivot * (d[i] - shift) - e[i] * gamma
        following = mixed * mixed / (both * pivot) if pivot > 1e-100 else cosine * e[i]
        e[i + 1] = sine * both
        cosine, sine = pivot * (1.0 / both), e[i] * (1.0 / both)
        d[i + 1] = gamma + (d[i] - mixed * (1.0 / both))
        gamma, pivot = mixed * (1.0 / both), following
    e[first], d[first] = sine * pivot, shift + gamma


def values(d, e):
    d, e, least = list(d), [x * x for x in e], EPSILON * EPSILON
    for first in range(len(d)):
        while e[first] > least:
            ql_sweep(d, e, first, next(i for i in range(first, len(d)) if e[i] <= least))
    return sorted(d, reverse=True)


def factorise(d, e, shift):
    """Each row of U as (1 / pivot, above, far above), and of L as (multiplier, exchanged)."""

    def inverse(pivot):
        return 1.0 / (EPSILON if abs(pivot) < EPSILON else pivot)

    upper, lower = [], []
    pivot, above = d[0] - shift, e[0]
    for i in range(len(d) - 1):
        following = d[i + 1] - shift
        exchange = abs(e[i]) > abs(pivot)
        if exchange:
            upper.append((inverse(e[i]), following, e[i + 1]))
            multiplier = pivot * upper[-1][0]
            pivot, above = above - multiplier * following, -multiplier * e[i + 1]
        else:
            upper.append((inverse(pivot), above, 0.0))
            multiplier = e[i] * upper[-1][0]
            pivot, above = following - multiplier * above, e[i + 1]
        lower.append((multiplier, exchange))
    return lower, [*upper, (inverse(pivot), 0.0, 0.0)]


def solve_lower(lower, x):
    x = list(x)
    for i, (multiplier, exchange) in enumerate(lower):
        if exchange:
            x[i], x[i + 1] = x[i + 1], x[i]
        x[i + 1] -= multiplier * x[i]
    return x


def solve_upper(upper, x):
    x = [*x, 0.0, 0.0]
    for i, (inverse, above, far) in reversed(list(enumerate(upper))):
        x[i] = ((x[i] - far * x[i + 2]) - above * x[i + 1]) * inverse
    return x[:-2]


def orthonormalise(x, earlier):
    for vector in earlier * 2:
        overlap = real_dot(vector, x)
        x = [b - overlap * a for a, b in zip(vector, x, strict=True)]
    scale = 1.0 / math.sqrt(real_dot(x, x))
    return [a * scale for a in x]


def vectors(d, e, eigenvalues):
    found, state, shift = [], 1, math.inf
    for value in eigenvalues:
        shift = min(value, shift - 8.0 * EPSILON)
        lower, upper = factorise(d, e, shift)
        x = []
        for _ in d:
            state = (state * 1664525 + 1013904223) % 2**32
            x.append((state >> 8) * 2.0**-23 - 1.0)
        x = solve_upper(upper, x)
        for _ in range(2 if found else 1):
            x = solve_upper(upper, solve_lower(lower, orthonormalise(x, found) if found else x))
        found.append(orthonormalise(x, found))
    return found
