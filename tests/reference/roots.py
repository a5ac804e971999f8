"""Aberth's method on mirrored pairs."""

from typing import NamedTuple

from reference.products import LANES, conj_times, times

TINY = 1e-280


class Iterate(NamedTuple):
    z: tuple[float, float]
    radius: float = 0.0
    doubt: float = 0.0


def evaluate(lags, z):
    def step(value, added):
        return (
            (value[0] * z[0] + added[0]) - value[1] * z[1],
            (value[0] * z[1] + added[1]) + value[1] * z[0],
        )

    p, slope = lags[-1], (0.0, 0.0)
    for coefficient in lags[-2:0:-1] + [(re, -im) for re, im in lags]:
        p, slope = step(p, coefficient), step(slope, p)
    return p, slope


def repulsion(roots, z):
    inverse = 1.0 / max(1.0 - (z[0] * z[0] + z[1] * z[1]), 1e-15)
    re, im = -z[0] * inverse, z[1] * inverse
    for a in roots:
        f_re, f_im = conj_times(a, z)
        f_re -= 1.0
        g = times((z[0] - a[0], z[1] - a[1]), (f_re, f_im))
        top = conj_times(g, (f_re + 0.5 * (1.0 - (a[0] * a[0] + a[1] * a[1])), f_im))
        scale = 2.0 / ((g[0] * g[0] + TINY) + g[1] * g[1])
        re, im = re + top[0] * scale, im + top[1] * scale
    return re, im


def advance(lags, roots, z):
    p, slope = evaluate(lags, z)
    pushed = times(p, repulsion(roots, z))
    d = (slope[0] - pushed[0], slope[1] - pushed[1])
    aberth, newton = ((re * re + TINY) + im * im for re, im in (d, slope))
    move = conj_times(d, p)
    re, im = z[0] - move[0] * (1.0 / aberth), z[1] - move[1] * (1.0 / aberth)
    square = re * re + im * im
    mirror = 1.0 / max(square, 1.0)
    doubt = (p[0] * p[0] + p[1] * p[1]) / min(aberth, newton)
    return Iterate((re * mirror, im * mirror), square * mirror * mirror, doubt)


def mirrored_roots(lags, guesses, wanted):
    """The roots that the guesses lead to, which may be fewer than all."""
    state = [Iterate(z) for z in guesses]
    for _ in range(200):
        for first in range(0, len(state), LANES):
            roots = [root.z for root in state]
            lanes = slice(first, first + LANES)
            state[lanes] = [advance(lags, roots, z) for z in roots[lanes]]
        reaches = [0.03 * (1.0 - root.radius) for root in state]
        if any(root.doubt > reach * reach for root, reach in zip(state, reaches, strict=True)):
            continue
        for k in range(wanted):
            nearest = max(range(k, len(state)), key=lambda i: state[i].radius)
            state[k], state[nearest] = state[nearest], state[k]
        behind = [max(state[wanted - 1].radius - root.radius, 0.0) for root in state]
        if all(r.doubt <= max(1e-10, 0.1 * b * b) for r, b in zip(state, behind, strict=True)):
            return [root.z for root in state[:wanted]]
    raise ArithmeticError("the roots did not converge")
