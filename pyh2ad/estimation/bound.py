"""The Cramér-Rao bound."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, real_array, real_number, require_known, whole_number
from pyh2ad.estimation.series import series_bound
from pyh2ad.sensors.extent import wide_band
from pyh2ad.sensors.sensor import Sensor, require_sensor

MODELS = ("uncorrelated", "correlated", "deterministic")
_VECTOR_OPTIONS = {"polarization", "power_spread_db"}


def source_snr(snr_db: ArrayLike, sources: int) -> Reals:
    """Each source's SNR as a power ratio, from one figure for all or one each."""
    levels = real_array("snr_db", snr_db)
    if levels.shape not in ((), (1,), (sources,)):
        raise ValueError(f"snr_db must be one number or {sources}, not shape {levels.shape}")
    if (np.abs(levels) > 300).any():
        raise ValueError("snr_db must lie between -300 and 300")
    return np.asarray(10.0 ** (np.broadcast_to(levels, sources) / 10))


def crlb(
    array: Sensor,
    angles: ArrayLike,
    snr_db: ArrayLike,
    snapshots: float,
    *,
    correlation: ArrayLike = 0.0,
    model: str | None = None,
    frequency: float | None = None,
    sample_rate: float | None = None,
    distance: ArrayLike | None = None,
    **options: Any,
) -> Reals:
    """The least standard deviation, in degrees, of an unbiased estimate of each direction.

    The noise is white, and of unknown power. The bound is infinite where the data cannot tell.

    Args:
        snr_db: One figure for all sources, or one each.
        correlation: Each later source's with the first, as in `simulate`; or the matrix of all.
        model: What the estimator knows of the waveforms. "uncorrelated": they are independent and
            Gaussian, of unknown powers. "correlated": they are Gaussian, of unknown covariance.
            "deterministic": nothing. By default the first of these that fits `correlation`.
        snapshots: In each look, if the array has a schedule.
        sample_rate: With `frequency`, for sources that fill that band evenly.
        distance: In wavelengths, for sources whose distance is unknown too. Each source then has a
            row: the bounds of its angles, and that of its distance.
    """
    directions = require_sensor(array)._directions(angles)
    snr = source_snr(snr_db, len(directions))
    snapshots = real_number("snapshots", snapshots, least=1)
    if model is not None:
        require_known("model", model, MODELS)
    if extra := sorted(options.keys() - (_VECTOR_OPTIONS if array.polarized else set())):
        raise TypeError(f"this array's bound takes no {', '.join(extra)}")
    bandwidth = wide_band(array, frequency, sample_rate)
    uncorrelated = model in (None, "uncorrelated") and not np.any(correlation)
    if array.schedule is not None or bandwidth or distance is not None:
        if options or not uncorrelated:
            raise ValueError(
                "a schedule, a wide band or a distance has only the uncorrelated bound"
            )
        return series_bound(array, directions, snr, snapshots, bandwidth, distance)
    if uncorrelated:
        return array._bound(directions, snr, snapshots, **options)
    if model == "uncorrelated":
        raise ValueError('the "uncorrelated" bound takes no correlation')
    whole_number("the number of sources", len(directions), most=array.max_sources)
    places = directions.reshape(len(directions), -1)
    if array.polarized:
        places = np.hstack(
            [places, array._polarizations(options.pop("polarization", None), len(snr))]
        )
    if options:
        raise TypeError(f"the {model or 'correlated'} bound takes no {', '.join(options)}")
    from pyh2ad.estimation import correlated_bounds as bounds

    deviations = (bounds.deterministic if model == "deterministic" else bounds.stochastic)(
        bounds.responses(array, places), bounds.waveform_factor(snr, correlation)
    )
    by_axis = deviations[: directions.size].reshape(-1, len(directions))
    return np.asarray(by_axis.T.reshape(directions.shape) / np.sqrt(snapshots))
