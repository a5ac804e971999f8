from itertools import product

from reference.covariance import covariance
from reference.elementary import DEGREES, asin, nearest
from reference.products import total
from reference.root_music import root_music


def candidates(phase, pitch):
    turns = phase / 360.0 - nearest(phase / 360.0)
    reach = int(pitch) + 1
    sines = [(turns + k) / pitch for k in range(-reach, reach + 1)]
    return [DEGREES * asin(u) for u in sines if abs(u) <= 1] or [-90.0 if turns < 0 else 90.0]


def select(sets):
    """Over every combination, as the paper has it."""
    return min(product(*sets), key=lambda pick: total((a - b) ** 2 for a, b in product(pick, pick)))


def fuse(angles, weights):
    offsets = total(w * (angle - angles[0]) for angle, w in zip(angles, weights, strict=True))
    return angles[0] + offsets / total(weights)


def crlb_ratio(channels, sizes, subarrays, spacing):
    sets, weights = [], []
    for m, k in zip(sizes, subarrays, strict=True):
        group, channels = channels[:k], channels[k:]
        sets.append(candidates(root_music(covariance(group))[0], spacing * m))
        weights.append(float(m * m * k * (k * k - 1)))
    return fuse(select(sets), weights)
