"""Samples in, bearings out."""

import os
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _core
from pyh2ad._core import Result
from pyh2ad.base import isa
from pyh2ad.base.checks import Reals, flag, positive_number, whole_number
from pyh2ad.base.options import host_options
from pyh2ad.estimation.series import Engine, JoinedEngine, SeriesEngine, plan_series
from pyh2ad.sensors.extent import wide_band
from pyh2ad.sensors.sensor import Sensor, require_sensor


class Spectrum(NamedTuple):
    angles: Reals
    """Degrees; for a vector sensor the last axis is azimuth and elevation."""
    level_db: Reals
    """Relative to each block's highest point."""


def methods(array: Sensor) -> list[str]:
    """The names of the methods for this kind of sensor, the default first."""
    return array._native.methods() + list(array.networks)


class Estimator:
    """Plan once, call often. It pickles, and threads may share it.

    Args:
        array: The receiver. Its calibration, if any, is applied.
        method: By default `likelihood`.
        sources: How many to find; None counts them.
        smoothing: A window, in channels, for forward-backward spatial smoothing, which lets
            subspace methods separate coherent sources.
        threads: How many share a batch.
        model: An ONNX model from `pyh2ad train`, in place of the shipped one.
        frequency: The samples' centre frequency in hertz. A calibration from another is refused.
        sample_rate: In hertz. With `frequency`, a band that is wide to the array is split into bins
            by the default method. The other methods take every band for narrow.
        near_field: Find each source's `distance` too.
        noise_bandwidth: The share of the sample rate that the noise fills. Detection and `std`
            count only this share of the snapshots as independent.
        full_scale: The magnitude at which I or Q counts as clipped. By default int16 samples come
            from a left-justified ADC, and floating-point ones never clip.
        keep_dc: Take a constant for a source. By default a mean that stands out is the receiver's
            DC, and is taken out.
        power_spread_db: Vector sensor: the sources' powers lie within ± this; 0 is equal powers.
        view: Vector sensor: prefer ((azimuth_min, azimuth_max), (elevation_min, elevation_max)).
            `Array`: look only there, as with its own `view`.
    """

    def __init__(
        self,
        array: Sensor,
        method: str | None = None,
        sources: int | None = None,
        *,
        smoothing: int | None = None,
        threads: int = 1,
        model: str | os.PathLike[str] | None = None,
        frequency: float | None = None,
        sample_rate: float | None = None,
        near_field: bool = False,
        noise_bandwidth: float = 1.0,
        full_scale: float | None = None,
        keep_dc: bool = False,
        power_spread_db: float | None = None,
        view: Sequence[Sequence[float]] | Sequence[float] | str | None = None,
    ) -> None:
        known = methods(require_sensor(array))
        method = known[0] if method is None else method
        if method not in known:
            cause = array._method_refusal(method) or f"unknown method {method!r}"
            raise ValueError(f"{cause}: this array has {', '.join(known)}")
        self.array, self.method, self.sources = array, method, sources
        self._arguments: dict[str, Any] = {
            "smoothing": smoothing,
            "threads": threads,
            "model": model,
            "frequency": frequency,
            "sample_rate": sample_rate,
            "near_field": near_field,
            "noise_bandwidth": noise_bandwidth,
            "full_scale": full_scale,
            "keep_dc": keep_dc,
            "power_spread_db": power_spread_db,
            "view": view,
        }
        if frequency is not None:
            frequency = positive_number("frequency", frequency)
        if array.calibration is not None:
            array.calibration.check_frequency(frequency)
        if view is not None and (viewed := array._looking(view)) is not None:
            self.array = array = viewed
            view = None
        options = host_options(
            full_scale,
            sources=sources,
            smoothing=smoothing,
            noise_bandwidth=noise_bandwidth,
            keep_dc=keep_dc,
            power_spread_db=power_spread_db,
            view=view,
        )
        threads = whole_number("threads", threads, most=1024)
        self._engine: Engine
        self.bandwidth = wide_band(array, frequency, sample_rate) if method == known[0] else 0.0
        """The band that it splits, as a share of the frequency; 0 if it splits none."""
        changing = len(set(array.schedule or ())) > 1
        if array.calibration is not None and array.calibration.varies_in_band:
            from pyh2ad.estimation.aligned import AlignedEngine

            given: dict[str, Any] = self._arguments | {"view": view}

            def plan(aligned: Sensor, share: float) -> Engine:
                narrowed: dict[str, Any] = given | {"noise_bandwidth": share * noise_bandwidth}
                return Estimator(aligned, method, sources, **narrowed)._engine

            self._engine = AlignedEngine(array, plan, frequency, bool(self.bandwidth), full_scale)
        elif flag("near_field", near_field) or changing or self.bandwidth:
            if method != known[0] or model is not None:
                needs = "the near field" if near_field else "a schedule of codes"
                raise ValueError(f"only {known[0]} takes {needs}, and it takes no model")
            series = plan_series(array, self.bandwidth, near_field, options, threads)
            self._engine = SeriesEngine(array, series)
        elif method in array.networks:
            from pyh2ad import networks

            self._engine = networks.plan(array, method, options, threads, model)
        elif model is not None:
            raise ValueError(f"only {' and '.join(array.networks)} take a model, not {method}")
        else:
            self._engine = _core.Plan(array._native, options, method, threads)
            if array.schedule is not None:
                self._engine = JoinedEngine(array, self._engine)
        self._estimate = self._engine.estimate

    def __call__(self, x: ArrayLike) -> Result:
        """Estimate from complex (channels, snapshots) or int16 (channels, snapshots, 2) samples.

        A leading axis makes a batch. Snapshots by channels is read too, where only that fits.
        With a schedule, a block is (looks, channels, snapshots).
        """
        return self._estimate(x)

    def from_covariance(self, r: ArrayLike, snapshots: float) -> Result:
        """Estimate from x xᴴ over that many snapshots: (channels, channels), at any scale."""
        return self._engine.from_covariance(r, snapshots)

    def spectrum(self, x: ArrayLike, angles: ArrayLike | None = None) -> Spectrum:
        """The method's spectrum, by default over the whole view."""
        directions = self.array._scan() if angles is None else self.array._directions(angles)
        levels = self._engine.spectrum(x, directions)
        axes = directions.ndim - len(self.array.direction_shape)
        peak = levels.max(axis=tuple(range(-axes, 0)), keepdims=True, initial=-np.inf)
        return Spectrum(directions, levels - peak)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._arguments), (self.array, self.method, self.sources)

    def __repr__(self) -> str:
        return f"Estimator({self.array!r}, method={self.method!r}, sources={self.sources})"


@lru_cache(maxsize=8, typed=True)
def _planned(array: Sensor, isa_code: int, /, **options: Any) -> Estimator:
    return Estimator(array, **options)


def estimate(
    x: ArrayLike,
    array: Sensor,
    method: str | None = None,
    sources: int | None = None,
    **options: Any,
) -> Result:
    """Find the directions in a block or a batch. It takes every option of `Estimator`."""
    # A model file may change between calls, and a view may be a list.
    if options.get("model") is not None or options.get("view") is not None:
        return Estimator(array, method, sources, **options)(x)
    return _planned(require_sensor(array), isa.code(), method=method, sources=sources, **options)(x)
