import math

from reference.covariance import smooth
from reference.eigen import dominant, eigen
from reference.elementary import DEGREES, TWO_PI, atan2, cis, exp, log, normaliser
from reference.products import add_conjugated, scaled, times, trace
from reference.roots import mirrored_roots


def signal_subspace(matrix, sources, smoothing):
    matrix = scaled(matrix, normaliser(trace(matrix)))
    matrix = smooth(matrix, smoothing) if smoothing else matrix
    vector = dominant(matrix) if sources == 1 else None
    return [vector] if vector else eigen(matrix, sources)[1]


def music_lags(vectors):
    n = len(vectors[0])
    lags = [(0.0, 0.0)] * n
    for v in vectors:
        for lag in range(n):
            lags[lag] = add_conjugated(lags[lag], [(-re, -im) for re, im in v[lag:]], v)
    lags[0] = (lags[0][0] + n * (1.0 + 1e-12), lags[0][1])
    return lags


def ring_guess(k, n):
    turns, radius = (k + 0.5) / n, 1.0
    for _ in range(2):
        c, s = cis(turns)
        re, im = 2.0 - (1.0 / radius + radius) * c, (1.0 / radius - radius) * s
        radius = exp(-0.5 * log(n**4 * (re * re + im * im)) / n)
        turns = (k + 0.51 - atan2(im, re) / TWO_PI) / n
    return tuple(radius * part for part in cis(turns))


def guesses(lags, lone):
    n = len(lags)
    size = math.sqrt(lags[1][0] * lags[1][0] + lags[1][1] * lags[1][1])
    turn = (-lags[1][0] / size, lags[1][1] / size)
    value = (0.0, 0.0)
    for re, im in lags[:0:-1]:
        value = times((value[0] + re, value[1] + im), turn)
    null = max(lags[0][0] + 2.0 * value[0], 1e-13 * n)
    radius = 1.0 / (1.0 + math.sqrt(12.0 * null / (n * (n * n - 1.0))))
    ring = [times(ring_guess(k, n), turn) for k in range(1, n - 1)]
    return [(radius * turn[0], radius * turn[1])] + ([] if lone and null / n < 0.15 else ring)


def roots(matrix, sources=1, smoothing=None, wanted=None):
    lags = music_lags(signal_subspace(matrix, sources, smoothing))
    wanted = wanted or len(lags) - 1
    return mirrored_roots(lags, guesses(lags, lone=sources == wanted == 1), wanted)


def root_music(matrix, sources=1, smoothing=None):
    return [DEGREES * atan2(im, re) for re, im in roots(matrix, sources, smoothing, sources)]
