"""Any array's responses, blocks and bound from their definitions, in plain NumPy."""

import numpy as np

from support.blocks import noise


def toward(directions):
    """Unit vectors, for (azimuth, elevation) along the last axis."""
    azimuth, elevation = np.moveaxis(np.radians(directions), -1, 0)
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], -1)


def level(azimuths, elevation=0.0):
    return np.stack(np.broadcast_arrays(azimuths, elevation), -1).astype(float)


def plane_waves(positions, directions):
    """(..., antennas, sources), for (..., sources, 2) directions."""
    return np.exp(2j * np.pi * positions @ np.swapaxes(toward(directions), -1, -2))


def ring(antennas, radius):
    return radius * toward(level(np.arange(antennas) * 360 / antennas))


def grid(nx, ny, spacing=0.5):
    return spacing * np.array([(x, y, 0.0) for x in range(nx) for y in range(ny)])


def tiles(nx, ny, side):
    """The combiner of a grid with square tiles."""
    rows = np.kron(np.eye(nx // side), np.ones(side)), np.kron(np.eye(ny // side), np.ones(side))
    return np.kron(*rows) / side


def in_cap(rng, shape, degrees):
    """Directions evenly within that angle of +z."""
    heights = rng.uniform(np.cos(np.radians(degrees)), 1, shape)
    return level(rng.uniform(0, 360, shape), np.degrees(np.arcsin(heights)))


def arc(first, second):
    """The degrees between directions."""
    chord = np.linalg.norm(toward(first) - toward(second), axis=-1)
    return np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1)))


def turn(first, second):
    """The degrees between azimuths."""
    return np.abs((np.subtract(first, second) + 180) % 360 - 180)


def receive(rng, responses, snr_db, snapshots=1000):
    """Blocks of independent sources in white noise, for (..., channels, sources) responses."""
    *batch, channels, sources = responses.shape
    waves = noise(rng, *batch, sources, snapshots) * 10 ** (np.reshape(snr_db, (-1, 1)) / 20)
    return responses @ waves + noise(rng, *batch, channels, snapshots)


def fisher_bound(model, parameters, snapshots):
    """Slepian and Bangs, by differences. `model` gives the looks' covariances."""
    at = np.array(parameters, float)
    slopes = [(model(at + step) - model(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))]
    whitened = np.linalg.solve(model(at), np.array(slopes))
    information = snapshots * np.einsum("ilab,jlba->ij", whitened, whitened).real
    return np.sqrt(np.diag(np.linalg.inv(information)))


def numerical_bound(respond, angles, snr_db, snapshots, noise_covariance=None):
    """From central differences of the covariance, by angles, powers and the noise's level."""
    angles = np.asarray(angles, float)
    powers = np.broadcast_to(10 ** (np.divide(snr_db, 10)), len(angles))
    start = np.concatenate([angles.ravel(), np.log(powers), [0.0]])

    def covariance(point):
        a = respond(point[: angles.size].reshape(angles.shape))
        shape = np.eye(len(a)) if noise_covariance is None else noise_covariance
        return (a * np.exp(point[angles.size : -1])) @ a.conj().T + np.exp(point[-1]) * shape

    errors = fisher_bound(lambda point: covariance(point)[None], start, snapshots)
    return errors[: angles.size].reshape(angles.shape)


def built_ring(rng, antennas=5, radius=0.4):
    """The responses, as a function of azimuths, of a ring with patterns, coupling and a mast."""
    places = ring(antennas, radius)
    p = places[:, :1] + 1j * places[:, 1:2]
    apart = np.abs(p - p.T) + np.eye(antennas)
    alpha, beta, bearing = rng.uniform(0, 2 * np.pi, 3)
    coupling = 0.2 * apart[0, 1] / apart * np.exp(1j * (alpha - 2 * np.pi * apart))
    coupling *= 1 + 0.2 * noise(rng, antennas, antennas)
    np.fill_diagonal(coupling, 1)
    gains = 10 ** (rng.uniform(-1, 1, p.shape) / 20) * np.exp(2j * np.pi * rng.random(p.shape))
    scattered = 0.15 * np.exp(1j * (beta - 2 * np.pi * np.abs(p - 0.25 * np.exp(1j * bearing))))

    def respond(azimuths):
        phi = np.radians(azimuths)
        own = plane_waves(places, level(azimuths)) * (1 + 0.15 * np.cos(phi - np.angle(p)))
        mast = scattered * np.exp(0.5j * np.pi * np.cos(phi - bearing))
        return gains * (coupling @ (own + mast))

    return respond


def as_measured(rng, responses, error=0.0):
    """A table's rows from (channels, directions) responses: each noisy, at any phase and level."""
    rows = responses.T + error * noise(rng, *responses.T.shape)
    shape = (len(rows), 1)
    return rows * 10 ** (rng.uniform(-10, 10, shape) / 20) * np.exp(2j * np.pi * rng.random(shape))
