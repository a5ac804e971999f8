"""The classical estimators in plain NumPy, from their textbook equations. Each takes a block and
gives ascending degrees; a line's `places` are in half wavelengths."""

import numpy as np


def covariance(x):
    return (x @ x.conj().T).astype(complex) / x.shape[1]


def degrees_of(phases):
    return np.sort(np.degrees(np.arcsin(np.clip(phases / np.pi, -1, 1))))


def tls_esprit(x, sources):
    signal = np.linalg.eigh(covariance(x))[1][:, -sources:]
    stacked = np.hstack([signal[:-1], signal[1:]])
    least = np.linalg.eigh(stacked.conj().T @ stacked)[1][:, :sources]
    rotation = -least[:sources] @ np.linalg.inv(least[sources:])
    return degrees_of(np.angle(np.linalg.eigvals(rotation)))


def coarray_music(places, sources):
    gaps = np.subtract.outer(places, places).ravel()
    last = np.setdiff1d(np.arange(gaps.max() + 2), gaps)[0] - 1
    picks = gaps == np.arange(-last, last + 1)[:, None]
    means = (picks / picks.sum(axis=1, keepdims=True)).astype(complex)
    windows = np.add.outer(np.arange(last + 1), np.arange(last + 1))

    def run(x):
        z = (means @ covariance(x).ravel())[windows]
        noise = np.linalg.eigh(z @ z.conj().T)[1][:, :-sources]
        projector = noise @ noise.conj().T
        roots = np.roots([projector.trace(k) for k in range(last, -last - 1, -1)])
        return degrees_of(np.angle(roots[np.abs(roots).argsort()[last - sources : last]]))

    return run


def count(values, snapshots, criterion):
    """Wax and Kailath's, from ascending eigenvalues."""
    n = len(values)
    rest = np.arange(1, n + 1)
    unevenness = snapshots * (rest * np.log(values.cumsum() / rest) - np.log(values).cumsum())
    price = {"aic": 1, "mdl": np.log(snapshots) / 2}[criterion]
    return (unevenness + price * (n * n - rest**2))[::-1].argmin()


def summits(levels):
    return np.flatnonzero((levels > np.roll(levels, 1)) & (levels >= np.roll(levels, -1)))


def counted_music(steering, angles, criterion):
    """Over the (channels, points) responses at a grid of `angles`."""

    def run(x):
        values, vectors = np.linalg.eigh(covariance(x))
        sources = count(values, x.shape[1], criterion)
        left = vectors[:, : len(x) - sources].conj().T @ steering
        levels = -(left.real**2 + left.imag**2).sum(axis=0)
        peaks = summits(levels)
        return np.sort(angles[peaks[(-levels[peaks]).argsort()[:sources]]])

    return run


def sbl(steering, sources):
    """Over (channels, points) responses of equal length that go once around. It gives each source's
    place in steps of that grid."""
    channels, points = steering.shape
    conjugate = steering.conj()

    def forms(matrix):
        return (conjugate * (matrix @ steering)).sum(axis=0).real

    def cluster(powers, summit):
        members = [summit]
        for way in (-1, 1):
            run = np.take(powers, summit + way * np.arange(5), mode="wrap")
            members += list(summit + way * (1 + np.flatnonzero(np.cumprod(np.diff(run) < 0))))
        shares = np.take(powers, members, mode="wrap")
        return shares.sum(), shares @ members / shares.sum()

    def run(x):
        r = covariance(x)
        mean, powers = r.trace().real / channels, forms(r)
        powers, noise = powers * mean / powers.sum(), 0.1 * mean
        for _ in range(100):
            inverse = np.linalg.inv((steering * powers) @ conjugate.T + noise * np.eye(channels))
            sandwich = inverse @ r @ inverse
            old, powers = powers, powers * forms(sandwich) / forms(inverse)
            powers[powers * channels < 1e-6 * noise] = 0
            noise = max(noise * sandwich.trace().real / inverse.trace().real, 1e-5 * mean)
            if np.abs(powers - old).sum() <= 1e-3 * old.sum():
                break
        clusters = sorted((cluster(powers, summit) for summit in summits(powers)), reverse=True)
        return np.array([middle % points for _, middle in clusters[:sources]])

    return run


def line_steering(places, sines):
    return np.exp(1j * np.pi * np.outer(places, sines))


def ula_sbl(antennas, sources):
    """On 16 points a beam, rounded up to a power of two."""
    points = 2 ** int(np.ceil(np.log2(16 * antennas)))
    run = sbl(line_steering(range(antennas), 2 * np.arange(points) / points), sources)
    return lambda x: degrees_of(np.angle(np.exp(2j * np.pi * run(x) / points)))
