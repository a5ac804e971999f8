"""The scenes in which `ok` is put to the test, and what each must reach."""

from dataclasses import dataclass, replace
from functools import partial

from support.real_world import Scene

NEVER = -1.0
"""The slack of a scene in which no bearing is right."""


@dataclass(frozen=True)
class Row:
    name: str
    scene: Scene
    right: float = 0
    """The least share of the blocks."""
    misleads: float = 0.01
    """The greatest share."""
    rmse: float | None = None
    """The most degrees, over the blocks with the true count."""
    slack: float | None = None
    """Degrees that stand in for four `std`, where the data cannot show the error."""
    quiet: float = 0
    """The least share that is `no-signal`."""


def ula(antennas, **scene):
    return Scene(subarrays=antennas, **scene)


paper = partial(Scene, (7, 11, 13), 16, snapshots=200)
phaser = partial(Scene, (4,), 2, 0.49, snapshots=1024, angles=1, snr_db=25)
close_pair = partial(ula, 10, angles=(-2.5, 2.5))
strong = partial(ula, snr_db=20, snapshots=4096)
brief = partial(ula, snr_db=0, snapshots=100)
short_hybrid = partial(Scene, snr_db=20, snapshots=200)
LEAKY = ula(16, noise="leaky", snapshots=4096)
SPHERE = ula(12, spacing=0.3, noise="sphere", angles=1, snr_db=5)

ROWS = [
    Row("ideal: one source", brief(10), 0.99, rmse=0.18),
    Row("ideal: the paper's array", paper(angles=1, snr_db=0), 0.98),
    Row(
        "ideal: a pair on four antennas",
        ula(4, angles=(23, 35), shift=0, snr_db=0, snapshots=400),
        right=0.9,
        misleads=0.02,
    ),
    Row("ideal: a pair 1 degree apart", brief(10, angles=(-0.5, 0.5), snr_db=15), 0.6, 0.02),
    Row("ideal: 17 sources", ula(64, angles=17)),
    Row("correlated: 0.3", close_pair(correlation=0.3, snr_db=0), 0.97, rmse=0.19),
    Row("correlated: 0.5", close_pair(correlation=0.5, snr_db=5, snapshots=100), 0.97, rmse=0.29),
    Row("correlated: 0.95", close_pair(correlation=0.95), 0.97, rmse=0.08),
    Row("correlated: fully", ula(10, angles=(-10, 10), correlation=1), 0.97),
    Row("errors: 2 degrees, 8 antennas", strong(8, antenna_deg=2), 0.97),
    Row("errors: 5 degrees, 8 antennas", strong(8, antenna_deg=5), 0.97),
    Row("errors: 5 degrees, 4 antennas", strong(4, antenna_deg=5), 0.93, 0.02),
    Row("errors: 3 degrees, a pair", ula(10, angles=(-10, 10), antenna_deg=3), 0.95),
    Row(
        "errors: 5 degrees, the wide code",
        paper(code="wide", angles=1, snr_db=20, antenna_deg=5),
        right=0.97,
    ),
    Row("errors: 2 x 4, steered, 0.5 dB", phaser(code="ramp", channel_db=0.5), slack=5),
    Row("errors: 2 x 4, the wide code", phaser(code="wide", antenna_deg=3), slack=5),
    Row("errors: 30,000 wavelengths away", paper(angles=1, distance=30_000), 0.3, slack=1),
    Row("wiring: two of four swapped", ula(4, angles=1, wiring="swapped"), 0, 0.15, slack=5),
    Row("wiring: four uncalibrated", ula(4, angles=1, wiring="uncalibrated"), 0, 0.08, slack=5),
    Row(
        "wiring: no such direction",
        ula(2, spacing=0.25, true_spacing=0.5, angles=(55,), shift=5),
        slack=NEVER,
    ),
    Row("wiring: no aperture", brief(4, spacing=0.001, angles=1), slack=NEVER),
    Row("noise: unequal, one source", ula(10, noise="unequal", snr_db=-5), 0.97, rmse=0.12),
    Row(
        "noise: unequal, a pair",
        ula(10, noise="unequal", angles=(-3, 3), snr_db=-5),
        right=0.95,
        rmse=0.3,
    ),
    Row("noise: leaky, alone", replace(LEAKY, angles=0), quiet=0.9),
    Row("noise: leaky, one source", LEAKY, 0.95),
    Row("noise: coloured, alone", brief(10, noise="coloured", angles=0), 0, 0.03, quiet=0.8),
    Row("noise: from the sphere, alone", replace(SPHERE, angles=0), quiet=0.95),
    Row("noise: from the sphere, one source", SPHERE, 0.95),
    Row("noise: from the horizon, a pair", ula(10, noise="horizon", angles=(-15, 15)), 0.95),
    Row("noise: one hot channel", ula(6, noise="hot", angles=1, snr_db=5, snapshots=300), 0.95),
    Row("noise: coloured and unequal", ula(12, noise="coloured and unequal", angles=1), 0.95),
    Row("noise: irregular leaks", ula(12, noise="irregular", angles=1, snr_db=5), 0.9),
    Row("noise: impulses", ula(12, impulses=0.01, angles=1, snapshots=2000), 0.9),
    Row(
        "noise: coloured, on the paper's array",
        paper(code="wide", noise="coloured", angles=1),
        right=0.95,
    ),
    Row("receiver: DC alone", ula(4, angles=0, dc=0.4)),
    Row("receiver: DC and a source", ula(4, angles=1, dc=2), 0.97),
    Row("receiver: floats that clip", ula(8, angles=1, snr_db=25, adc="float"), 0.95, slack=0.3),
    Row("receiver: 12 bits that clip", ula(8, angles=1, snr_db=25, adc="12-bit"), 0.95, slack=0.3),
    Row("aliases: (5, 7) x 8", short_hybrid((5, 7), 8, angles=(-28.1, 15), shift=0), 0.95),
    Row("aliases: three sources", paper(angles=(-30.6, -18.4, 3.9), shift=0, snr_db=20), 0.95),
    Row("aliases: four at 30 dB", paper(angles=4, snr_db=30), 0.96, 0.005),
    Row("aliases: ten sources", paper(angles=10), 0.75),
    Row("aliases: three on (3, 4) x 4", short_hybrid((3, 4), 4, angles=3), 0.7, 0.02),
]
