"""One point of a sweep: its scenes, its blocks and its bound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Complexes, Reals, complex_array, real_array, unmasked
from pyh2ad.base.tables import check_keys, naming
from pyh2ad.estimation.bound import crlb
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation import Flaws, random_polarization, scene_uniform, simulate
from pyh2ad.studies.functions import UserFunction
from pyh2ad.studies.limits import arcs, off_the_poles
from pyh2ad.studies.placement import Placement

_BATCH_BYTES = 1 << 22  # stays in the cache while each method reads it
_VALUES = (
    *("array", "flaws", "snr_db", "snapshots", "sources"),
    *("signal", "correlation", "bandwidth", "distance"),
)


class TrueScenes(NamedTuple):
    """Each is (trials, sources, ...)."""

    angles: Reals
    snr_db: Reals
    correlation: Complexes
    polarization: Reals
    """Its last axis is empty for an array that sees none."""

    def part(self, trials: slice | int) -> "TrueScenes":
        return TrueScenes._make(field[trials] for field in self)

    @staticmethod
    def joined(parts: Sequence["TrueScenes"]) -> "TrueScenes":
        return TrueScenes._make(map(np.concatenate, zip(*parts, strict=True)))


class Bound(NamedTuple):
    name: str
    square: float
    """On the mean squared error of the directions."""
    distance_square: float | None = None
    """And on that of the distances, as shares of them."""


@dataclass(frozen=True)
class Point:
    labels: dict[str, Any]
    """Its value on each axis, as the results show it."""
    array: Sensor
    flaws: Flaws | None
    snr_db: float | Reals
    snapshots: int
    sources: int
    placement: Placement
    signal: str
    correlation: complex
    bandwidth: float
    """As a share of the centre frequency."""
    distance: float | None
    """None for sources that are known to be far."""
    power_spread_db: float
    polarization: Reals | None
    seed: int
    parameters: dict[str, Any]
    """The values of the user's own axes."""
    scene: UserFunction | None
    """In place of the placement."""
    bound: str | UserFunction | None
    """None for the one that fits each scene."""
    own_samples: bool = False
    """The scene's function makes the blocks too."""

    def __str__(self) -> str:
        return ", ".join(f"{axis} {label}" for axis, label in self.labels.items())

    @property
    def values(self) -> dict[str, Any]:
        """What a user's function may ask for by name."""
        placement = self.placement
        placed = {"angle": placement.angles, "pair_separation": placement.pair_separation}
        return {key: getattr(self, key) for key in _VALUES} | placed | self.parameters

    @property
    def band(self) -> dict[str, Any]:
        """As `simulate`, `crlb` and `Estimator` take it. Only the ratio matters to them."""
        if not self.bandwidth:
            return {}
        frequency = getattr(self.array.calibration, "frequency", None) or 1.0
        return {"frequency": frequency, "sample_rate": self.bandwidth * frequency}

    @property
    def fixed(self) -> bool:
        """Whether every trial has the same scene."""
        known = not self.array.polarized or not (
            self.polarization is None and self.array.polarization is None
        )
        placed = self.placement.angles is not None and self.scene is None
        return placed and self.power_spread_db == 0 and known

    def settled(self) -> Self:
        """With what only the scene's own function can say, from its first trial."""
        if self.scene is None:
            return self
        with self.scene.blamed("scene", str(self)):
            keys = self._own_scene(self.scene, 0)
        sources = self.sources if "sources" in self.labels else len(keys["angles"])
        return replace(self, sources=sources, own_samples="samples" in keys)

    def batches(self, first: int, trials: int) -> Iterator[tuple[TrueScenes, NDArray[Any]]]:
        """The scenes and the read-only samples of these trials, which start at a multiple of GROUP.
        Every point has the same seed, so curves differ by their settings and not by their luck."""
        whole = self.truth(first, trials)
        size = max(1, _BATCH_BYTES // (8 * self.array.looks * self.array.channels * self.snapshots))
        for start in range(0, trials, size):
            truth, blocks = whole.part(slice(start, start + size)), None
            if self.scene is not None:
                with self.scene.blamed("scene", str(self)):
                    truth, blocks = self._own_scenes(self.scene, truth, first + start)
            blocks = self._simulated(truth, first + start) if blocks is None else blocks
            blocks.flags.writeable = False
            yield truth, blocks

    def try_scene(self) -> TrueScenes:
        """The first trial's, which is checked as far as it can be without making samples."""
        if self.scene is not None:
            return next(self.batches(0, 1))[0]
        truth = self.truth(0, 1)
        with naming("angle"):
            self.array._directions(truth.angles[0])
        self._simulated(truth.part(slice(0)), 0)
        return truth

    def truth(self, first: int, trials: int) -> TrueScenes:
        """As the study's keys place them."""
        uniform = scene_uniform(2 * self.sources, self.seed, trials, first)
        offsets = self.power_spread_db * (2 * uniform[:, : self.sources] - 1)
        offsets[:, 0] = 0
        if np.size(self.snr_db) not in (1, self.sources):
            raise ValueError(f"snr_db gives {np.size(self.snr_db)} sources, not {self.sources}")
        return TrueScenes(
            self.placement.draw(uniform[:, self.sources :], self.seed, first),
            self.snr_db + offsets,
            np.full(offsets.shape, self.correlation, np.complex128),
            self._polarization(first, trials),
        )

    def _polarization(self, first: int, trials: int) -> Reals:
        if not self.array.polarized:
            return np.empty((trials, self.sources, 0))
        shared = self.array.polarization if self.polarization is None else self.polarization
        if shared is None:
            return random_polarization(self.sources, self.seed, trials, first)
        return np.broadcast_to(shared, (trials, self.sources, 2))

    def _own_scene(self, scene: UserFunction, trial: int) -> dict[str, Any]:
        made = scene(self.values, np.random.default_rng((self.seed, trial)))
        known = ("snr_db", "correlation", "samples", *["polarization"] * self.array.polarized)
        keys = check_keys(made if isinstance(made, dict) else {"angles": made}, known, ["angles"])
        keys["angles"] = self.array._directions(keys["angles"])
        if not 1 <= len(keys["angles"]) <= self.array.max_sources:
            raise ValueError(f"a scene has from 1 to {self.array.max_sources} sources")
        return keys

    def _own_scenes(
        self, scene: UserFunction, usual: TrueScenes, first: int
    ) -> tuple[TrueScenes, Complexes | None]:
        """What the function does not give is as `usual`."""
        shape = (len(usual.angles), self.sources, *self.array.direction_shape)
        truth, blocks = TrueScenes._make([np.empty(shape), *map(np.copy, usual[1:])]), []
        for index in range(len(truth.angles)):
            keys = self._own_scene(scene, first + index)
            if len(keys["angles"]) != self.sources or ("samples" in keys) != self.own_samples:
                raise ValueError(
                    f"every trial of a point must have {self.sources} sources, and all or none "
                    "their own samples"
                )
            if self.own_samples:
                blocks.append(complex_array("samples", keys.pop("samples")))
            for name, value in keys.items():
                np.copyto(getattr(truth, name)[index], unmasked(name, value))
        wanted = (*[self.array.looks] * (self.array.schedule is not None), self.array.channels)
        if blocks and blocks[0].shape[:-1] != wanted:
            sides = ", ".join(map(str, wanted))
            raise ValueError(f"samples must be ({sides}, snapshots), not {blocks[0].shape}")
        return truth, np.stack(blocks) if blocks else None

    def _simulated(self, truth: TrueScenes, first: int) -> NDArray[Any]:
        return simulate(
            self.array,
            truth.angles,
            truth.snr_db,
            self.snapshots,
            self.seed,
            first_block=first,
            flaws=self.flaws,
            signal=self.signal,
            correlation=truth.correlation,
            polarization=truth.polarization if self.array.polarized else None,
            distance=self.distance,
            **self.band,
        )

    def _model(self, scene: TrueScenes) -> str | None:
        """The stochastic bounds hold only for Gaussian waveforms, and the deterministic one only
        for fewer sources than channels. A series of looks has only the uncorrelated bound."""
        if isinstance(self.bound, str):
            return self.bound
        if self.own_samples:
            return None
        correlated = scene.correlation[1:].any()
        wide = self.bandwidth and self.bandwidth > self.array.usable_bandwidth
        if wide or self.distance is not None or self.array.schedule is not None:
            return None if correlated else "uncorrelated"
        if self.signal != "gaussian" and self.sources < self.array.channels:
            return "deterministic"
        return "correlated" if correlated else "uncorrelated"

    def bound_of(self, scene: TrueScenes) -> Bound | None:
        """Of one scene, for flawless hardware; None if there is none that fits."""
        if isinstance(self.bound, UserFunction):
            return self._own_bound(self.bound, scene)
        if (model := self._model(scene)) is None:
            return None
        name = "stochastic" if self.sources == 1 and model != "deterministic" else model
        if np.isposinf(scene.snr_db).any():
            return Bound(name, 0.0)
        options: dict[str, Any] = {"model": model, "distance": self.distance} | self.band
        options |= {"correlation": scene.correlation} if model != "uncorrelated" else {}
        options |= {"polarization": scene.polarization} if self.array.polarized else {}
        angles = off_the_poles(scene.angles)
        std = crlb(self.array, angles, scene.snr_db, self.snapshots, **options)
        shares = None
        if self.distance is not None:
            std, ranges = std[:, :-1].reshape(angles.shape), std[:, -1]
            shares = _mean_square(ranges / self.distance) if self.distance < np.inf else None
        return Bound(name, _mean_square(arcs(std, angles)), shares)

    def _own_bound(self, bound: UserFunction, scene: TrueScenes) -> Bound:
        with bound.blamed("bound", str(self)):
            given = bound(self.values, self.array, scene.angles, scene.snr_db, self.snapshots)
            std = unmasked("its result", given, np.float64)
            real_array("its result", np.where(np.isinf(std), 0, std))
            each = arcs(np.broadcast_to(std, scene.angles.shape), scene.angles)
        return Bound(bound.name, _mean_square(each))


def _mean_square(values: Reals) -> float:
    return float(np.mean(values**2))
