"""The codes with which a board looks for sources."""

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.sensors.codes import search_codes, wide_code
from pyh2ad.sensors.extent import antennas_of
from pyh2ad.sensors.schedule_search import scene_of
from pyh2ad.sensors.sensor import Sensor

_LOOKS = 4
# Beyond their phase references, this many channels leave a wide code no near alias.
_ENOUGH_CHANNELS = 8
# Squared correlations: of an alias's channels, and of antennas that are a beam or more apart.
_ALIKE, _APART = 0.95, 0.25


def explained(array: Sensor, responses: Complexes, rivals: Complexes) -> Reals:
    """The (responses, rivals) energy of each that a rival explains, aperture by aperture."""
    return np.asarray(
        sum(
            np.abs(responses[run].conj().T @ rivals[run]) ** 2
            / np.maximum(np.sum(np.abs(rivals[run]) ** 2, axis=0), 1e-12)
            for run in array.apertures
        )
    )


def has_aliases(array: Sensor, bits: int) -> bool:
    """Whether its wide code confuses directions that its antennas could tell apart."""
    if array.antennas == array.channels:
        return False
    if array.channels - len(array.apertures) >= _ENOUGH_CHANNELS:
        return False
    antennas = antennas_of(array)
    assert antennas.combiner is not None
    hears = scene_of(antennas).hears[0]
    heard = antennas.combiner.apply(np.exp(-1j * wide_code(array, bits))[:, None] * hears)
    energy = np.maximum(np.sum(np.abs(heard) ** 2, axis=0), 1e-12)
    alike = explained(array, heard, heard) / energy[:, None]
    apart = np.abs(hears.conj().T @ hears / array.antennas) ** 2 < _APART
    return bool((alike[apart] > _ALIKE).any())


def search_phases(array: Sensor, bits: int, most_looks: int) -> Reals:
    """The wide code; or where that has aliases, a schedule of (looks, antennas)."""
    if most_looks > 1 and has_aliases(array, bits):
        return search_codes(array, min(_LOOKS, most_looks), bits)
    return wide_code(array, bits)
