"""What real receivers meet, in NumPy: neither our simulator nor our model has a say in it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import j0

from pyh2ad import HybridArray, wide_code
from support.blocks import noise

BATCH = 50
APART = 5.0
"""The least degrees between random sources."""


@dataclass(frozen=True)
class Scene:
    """A line array as its user describes it, what it hears, and what the user does not know."""

    sizes: tuple[int, ...] = (1,)
    subarrays: int | tuple[int, ...] = 10
    spacing: float = 0.5
    code: str = "zero"
    """Or "wide", "random", or "ramp": one 7-bit slope along the array, 3° beside the source."""
    snapshots: int = 1000

    angles: tuple[float, ...] | int = (0,)
    """Or how many to draw within ±60°."""
    shift: float = 20
    """In each block, given angles move together by up to this."""
    snr_db: float | tuple[float, ...] = 10
    correlation: float = 0
    """Of the first two sources, at a random phase."""
    distance: float = np.inf
    """In wavelengths."""

    true_spacing: float | None = None
    antenna_deg: float = 0
    """Each antenna's RMS error of phase. Its gain's is as large, in nepers for radians."""
    channel_db: float = 0
    """The gain of the odd channels."""
    wiring: str = "right"
    """Or "swapped", for channels 1 and 2, or "uncalibrated", with any phases."""
    noise: str = "white"
    """Or "unequal" within ±6.5 dB, "hot" in one channel, "leaky" between neighbours, "irregular"
    leaks, "coloured", "coloured and unequal", or from the whole "sphere" or "horizon"."""
    impulses: float = 0
    """The share of snapshots whose noise is 18 dB stronger."""
    dc: float = 0
    """RMS over the noise's: random beside a source, and alone the same in every channel."""
    adc: str | None = None
    """Samples clip at 2.5 standard deviations, as "float" or as "12-bit" integers."""


@dataclass(frozen=True)
class Blocks:
    array: HybridArray
    truth: np.ndarray
    """(blocks, sources), ascending."""
    snapshots: int
    samples: np.ndarray | None = None
    covariances: np.ndarray | None = None

    def read_by(self, estimator):
        if self.samples is None:
            return estimator.from_covariance(self.covariances, self.snapshots)
        return estimator(self.samples)


def directions(scene, rng, blocks):
    if isinstance(scene.angles, tuple):
        return scene.angles + rng.uniform(-scene.shift, scene.shift, (blocks, 1))
    gaps = APART * np.arange(scene.angles)
    return gaps + np.sort(rng.uniform(-60, 60 - gaps.max(initial=0), (blocks, scene.angles)))


def described(scene, rng, truth):
    """The array with its code. `truth` is the first block's."""
    array = HybridArray(scene.sizes, scene.subarrays, spacing=scene.spacing)
    match scene.code:
        case "wide":
            return array.with_phases(wide_code(array, bits=4))
        case "random":
            return array.with_phases(rng.uniform(0, 2 * np.pi, array.antennas))
        case "ramp":
            turns = scene.spacing * np.sin(np.radians(truth[0] + 3)) * np.arange(array.antennas)
            return array.with_phases(2 * np.pi / 128 * np.rint(128 * turns))
    return array


def responses(scene, rng, array, truth):
    """(blocks, channels, sources), with hardware that is drawn anew for each block."""
    blocks, theta = len(truth), np.radians(truth)[:, None]
    along = np.arange(array.antennas)[:, None] - (array.antennas - 1) / 2
    along *= scene.true_spacing or scene.spacing
    turns = along * np.sin(theta) - (along * np.cos(theta)) ** 2 / (2 * scene.distance)
    weights = np.exp(np.sqrt(2) * np.radians(scene.antenna_deg) * noise(rng, blocks, len(along)))
    if array.phases_rad is not None:
        weights *= np.exp(-1j * array.phases_rad)
    sizes = np.repeat(array.subarray_sizes, array.subarrays)
    antennas = weights[..., None] * np.exp(2j * np.pi * turns)
    channels = np.add.reduceat(antennas, sizes.cumsum() - sizes, axis=1)
    gains = 10 ** (np.arange(len(sizes)) % 2 * scene.channel_db / 20) / np.sqrt(sizes)
    channels *= gains[:, None]
    if scene.wiring == "swapped":
        return channels[:, [0, 2, 1, *range(3, len(sizes))]]
    if scene.wiring == "uncalibrated":
        return channels * np.exp(1j * rng.uniform(0, 2 * np.pi, (blocks, len(sizes), 1)))
    return channels


def source_mixing(scene, rng, blocks, sources):
    """(blocks, sources, sources): from independent unit signals to the sources' own."""
    mixing = np.tile(np.eye(sources, dtype=complex), (blocks, 1, 1))
    if scene.correlation:
        mixing[:, 1, 0] = scene.correlation * np.exp(1j * rng.uniform(0, 2 * np.pi, blocks))
        mixing[:, 1, 1] = np.sqrt(1 - scene.correlation**2)
    return 10 ** (np.reshape(scene.snr_db, (-1, 1)) / 20) * mixing


def noise_mixing(scene, rng, blocks, channels, apart=None):
    """The same for the channels' noise. Their antennas are `apart`, or else on a uniform line."""
    mixing, shape = np.eye(channels), (blocks, channels, channels)
    lags = np.abs(np.arange(channels) - np.arange(channels)[:, None])
    apart = scene.spacing * lags if apart is None else apart
    match scene.noise:
        case "unequal":
            return mixing * 10 ** (rng.uniform(-6.5, 6.5, (blocks, channels, 1)) / 20)
        case "leaky":
            mixing += 0.1 * (np.eye(channels, k=1) + np.eye(channels, k=-1))
        case "irregular":
            return mixing + 0.1 * (lags == 1) * np.exp(2j * np.pi * rng.random(shape))
        case "hot":
            return mixing * (1 + 3 * mixing[rng.integers(channels, size=blocks), None])
        case "coloured":
            mixing = np.linalg.cholesky(0.5**lags)
        case "coloured and unequal":
            levels = 10 ** (rng.uniform(-4, 4, (blocks, channels, 1)) / 20)
            return levels * np.linalg.cholesky(0.4**lags)
        case "sphere":
            mixing = np.linalg.cholesky(0.2 * mixing + 0.8 * np.sinc(2 * apart))
        case "horizon":
            mixing = np.linalg.cholesky(0.2 * mixing + 0.8 * j0(2 * np.pi * apart))
    return np.broadcast_to(mixing, shape)


def wishart(rng, mixing, snapshots):
    """The sums x xᴴ of x = mixing @ (white signals), by Bartlett's decomposition."""
    blocks, _, size = mixing.shape
    root, diagonal = np.zeros((blocks, size, size), complex), np.arange(size)
    root[:, *np.tril_indices(size, -1)] = noise(rng, blocks, size * (size - 1) // 2)
    root[:, diagonal, diagonal] = np.sqrt(rng.gamma(snapshots - diagonal, size=(blocks, size)))
    root = mixing @ root
    return root @ root.conj().swapaxes(1, 2)


def converted(x, adc):
    pairs = x[..., None].view(float)
    pairs = np.clip(pairs / (2.5 * x.real.std(axis=(1, 2)))[:, None, None, None], -1, 1)
    if adc == "12-bit":
        return np.rint(2047 * pairs).astype(np.int16)
    return pairs.astype(np.float32).view(np.complex64)[..., 0]


def received(scene, rng, array, truth, heard, samples, apart=None):
    """Covariances, unless samples are asked for or the scene lies in them."""
    count, channels, sources = heard.shape
    heard = heard @ source_mixing(scene, rng, count, sources)
    mixing = np.concatenate([heard, noise_mixing(scene, rng, count, channels, apart)], axis=2)
    if not (samples or scene.dc or scene.adc or scene.impulses):
        sums = wishart(rng, mixing, scene.snapshots)
        return Blocks(array, truth, scene.snapshots, covariances=sums)
    white = noise(rng, count, mixing.shape[2], scene.snapshots)
    if scene.impulses:
        white[:, sources:] *= 1 + 7 * (rng.random((count, 1, scene.snapshots)) < scene.impulses)
    x = mixing @ white + scene.dc * (noise(rng, count, channels, 1) if sources else 1)
    return Blocks(array, truth, scene.snapshots, converted(x, scene.adc) if scene.adc else x)


def draw(scene, rng, blocks, samples=False):
    """Yields `Blocks` of the scene's line."""
    # A ramp follows its source, so each block has an array of its own.
    most = 1 if scene.code == "ramp" else BATCH
    for first in range(0, blocks, most):
        truth = directions(scene, rng, min(most, blocks - first))
        array = described(scene, rng, truth[0])
        yield received(scene, rng, array, truth, responses(scene, rng, array, truth), samples)


def random_scene(rng, antenna_deg):
    """Any array, and one to three sources that may lie as close as chance puts them."""
    groups, sources = rng.integers(1, 4, 2)
    return Scene(
        sizes=tuple(rng.integers(1, 14, groups).tolist()),
        subarrays=tuple(rng.integers(3, 25, groups).tolist()),
        spacing=rng.uniform(0.2, 1),
        # A wide code takes far longer to find than a block to estimate.
        code=rng.choice(["zero", "random", "ramp", "wide"], p=[0.3, 0.3, 0.3, 0.1]),
        snapshots=int(rng.choice([100, 200, 1000, 4096])),
        angles=tuple(np.sort(rng.uniform(-60, 60, sources))),
        shift=0,
        snr_db=tuple(rng.uniform(0, 30, sources)),
        antenna_deg=antenna_deg,
    )
