"""The vector sensor in plain NumPy, written from the model and not from the C."""

import numpy as np

from pyh2ad import VectorSensor, simulate
from pyh2ad.simulation import simulate_covariance
from pyh2ad.vector import assign, random_scenes, scene_errors

SHARED = VectorSensor(polarization=(30.0, 60.0))
UNKNOWN = VectorSensor()
SNAPSHOTS = 4000


def manifold(azimuth, elevation, gamma=30.0, eta=60.0):
    """(6, ...) for angles in degrees."""
    phi, theta, gamma, eta = (np.radians(x) for x in (azimuth, 90 - elevation, gamma, eta))
    t = np.array([np.cos(theta) * np.cos(phi), np.cos(theta) * np.sin(phi), -np.sin(theta)])
    f = np.array([-np.sin(phi), np.cos(phi), 0 * phi])
    along_t, along_f = np.sin(gamma) * np.exp(1j * eta), np.cos(gamma)
    return np.concatenate([along_t * t + along_f * f, along_t * f - along_f * t])


def covariance(sources, noise=1.0):
    """From rows of azimuth, elevation, gamma, eta and power in dB."""
    *angles, power_db = np.transpose(sources)
    columns = manifold(*angles) * 10 ** (power_db / 20)
    return columns @ columns.conj().T + noise * np.eye(6)


def observed(scenes, seed, snapshots=SNAPSHOTS):
    return simulate_covariance(
        UNKNOWN, scenes.angles, scenes.snr_db, snapshots, seed, polarization=scenes.polarization
    )


def draw(sensor, count, sources, seed, **options):
    """Random scenes with the sensor's polarization, and a sample covariance of each."""
    scenes = random_scenes(
        count, sources, seed=[seed, sources], polarization=sensor.polarization, **options
    )
    return scenes, observed(scenes, 10 * seed + sources)


def _null_search(sources, points=4000):
    """The deepest nulls of a function of responses, on a fixed grid and then on finer ones."""
    index = np.arange(points) + 0.5
    grid = np.array([index * 137.50776405 % 360, np.degrees(np.arcsin(2 * index / points - 1))])
    columns = manifold(*grid)
    pointing = np.cross(columns[:3], columns[3:].conj(), axis=0).real
    stencil = np.mgrid[-1:1:7j, -1:1:7j].reshape(2, -1)

    def search(depth_of):
        depth = depth_of(columns)
        found = []
        for _ in range(sources):
            peak = depth.argmin()
            depth[pointing[:, peak] @ pointing > np.cos(np.radians(10))] = np.inf
            best = grid[:, peak]
            for reach in 3.0 / 3 ** np.arange(5):
                near = best[:, None] + reach * stencil
                best = near[:, depth_of(manifold(*near)).argmin()]
            found.append(best)
        return np.array(found)

    return search


def numpy_music(sources):
    """The speed baseline: MUSIC on a covariance."""
    search = _null_search(sources)

    def music(matrix):
        noise = np.linalg.eigh(matrix)[1][:, :-sources].conj().T
        return search(lambda columns: np.sum(np.abs(noise @ columns) ** 2, axis=0))

    return music


def numpy_fourth_order_music(sources):
    """The baseline for digital sources: MUSIC on the cumulants of the whitened samples."""
    search = _null_search(sources)
    first, second = np.tril_indices(6)
    weights = np.where(first == second, 1, np.sqrt(2))[:, None]

    def music(x):
        whitener = np.linalg.inv(np.linalg.cholesky(x @ x.conj().T / x.shape[1]))
        z = whitener @ x
        products = z[first] * z[second]
        moments = products @ products.conj().T / x.shape[1]
        cumulants = weights * moments * weights.T - 2 * np.eye(len(first))
        signal = (weights * np.linalg.eigh(cumulants)[1][:, :sources]).conj().T  # kurtosis < 0

        def depth_of(columns):
            u = whitener @ columns
            heard = np.sum(np.abs(signal @ (u[first] * u[second])) ** 2, axis=0)
            return -heard / np.sum(np.abs(u) ** 2, axis=0) ** 2

        return search(depth_of)

    return music


def gaussian(random, *shape):
    return (random.normal(size=shape) + 1j * random.normal(size=shape)) / np.sqrt(2)


def field_scenes(
    count, sources, seed, polarization=None, degree=1.0, correlation=0.0, noise=1.0, errors=0.0
):
    """Random scenes, and 1,000 snapshots of each. `noise` is each channel's power, and `errors`
    multiplies 5 degrees and 0.5 dB rms."""
    random = np.random.default_rng([seed, sources, 1])
    scenes = random_scenes(count, sources, seed=[seed, sources], polarization=polarization)
    (azimuth, elevation), (gamma, eta) = scenes.angles.T, scenes.polarization.T
    x = np.zeros((count, 6, 1000), complex)
    for share, jones in (1 + degree, (gamma, eta)), (1 - degree, (90 - gamma, eta + 180)):
        waves = gaussian(random, count, sources, 1000)
        waves[:, 1:] = (
            correlation * waves[:, :1] + np.sqrt(1 - abs(correlation) ** 2) * waves[:, 1:]
        )
        columns = manifold(azimuth, elevation, *jones).T * 10 ** (scenes.snr_db[..., None] / 20)
        x += np.sqrt(share / 2) * columns.mT @ waves
    gain, phase = errors * random.normal(size=(2, count, 6, 1))
    x *= 10 ** (0.5 * gain / 20) * np.exp(1j * np.radians(5 * phase))
    return scenes, x + np.sqrt(np.reshape(noise, (-1, 1))) * gaussian(random, count, 6, 1000)


def digital_scenes(count, sources, seed, polarization=(30, 60), signal="qpsk", **options):
    """Random scenes, and the samples of each."""
    snapshots = options.pop("snapshots", SNAPSHOTS)
    scenes = random_scenes(
        count, sources, seed=[seed, sources], polarization=polarization, **options
    )
    waves = {"polarization": scenes.polarization, "signal": signal}
    return scenes, simulate(UNKNOWN, scenes.angles, scenes.snr_db, snapshots, seed, **waves)


def deviates(found, scenes):
    """Each source's great-circle error, and that over its `std`."""
    errors = scene_errors(found.angles, scenes.angles)
    across, up = np.moveaxis(assign(found.angles, scenes.angles, found.std), -1, 0)
    elevation = np.radians(assign(found.angles, scenes.angles)[..., 1])
    return errors, errors / np.hypot(across * np.cos(elevation), up)


def ok_and_wrong(found, scenes):
    """A source that was not counted has no std, so is not wrong: the count's tests have it."""
    errors, times = deviates(found, scenes)
    return (found.status == "ok") & ((errors > 5) & (times > 4)).any(axis=1)
