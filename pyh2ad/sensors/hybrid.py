"""Hybrid analog-digital line arrays."""

from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _core
from pyh2ad.base.checks import (
    Complexes,
    Reals,
    flag,
    real_number,
    whole_number,
)
from pyh2ad.sensors import layouts
from pyh2ad.sensors.axes import BROADSIDE
from pyh2ad.sensors.combiner import Combiner
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.schedule import checked_phases, each_look, hashable, require_few_looks
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.sensors.wide_search import group_code


def _counts(name: str, values: int | Iterable[int], repeat: int) -> tuple[int, ...]:
    if isinstance(values, Iterable):
        return tuple(whole_number(name, value) for value in values)
    return (whole_number(name, values),) * repeat


class HybridArray(Sensor):
    """A line of antennas in groups. Group q has `subarrays[q]` subarrays of `subarray_sizes[q]`
    antennas, and each subarray is summed through phase shifters into one channel.

    `spacing` is in wavelengths. `phases_rad` has one shifter phase an antenna; None is zeros.
    A row of them for each look is a schedule, and a block is then (looks, channels, snapshots).
    `coherent` says that the groups share a phase reference, and so act as one aperture.
    """

    subarray_sizes: tuple[int, ...]
    subarrays: tuple[int, ...]
    spacing: float
    phases_rad: Reals | None
    coherent: bool
    _line: _core.Array
    """As a line, which has only a calibration's gains."""

    kind = "hybrid"
    axes = (BROADSIDE,)
    angle_convention = "from broadside, positive toward the last channel"
    networks = ("mbdnn", "mbdnn-paper")
    splitter_direction = (0.0,)
    takes_patterns = True
    _struct_kind = "H2AD_LINE_ARRAY"

    def __init__(
        self,
        subarray_sizes: int | Iterable[int],
        subarrays: int | Iterable[int],
        spacing: float = 0.5,
        phases_rad: ArrayLike | None = None,
        coherent: bool = False,
        calibration: Calibration | None = None,
    ) -> None:
        sizes = _counts("subarray_sizes", subarray_sizes, 1)
        counts = _counts("subarrays", subarrays, len(sizes))
        if len(counts) != len(sizes):
            raise ValueError(
                f"subarray_sizes gives {len(sizes)} groups, but subarrays gives {len(counts)}"
            )
        spacing = real_number("spacing", spacing)
        coherent = flag("coherent", coherent)
        phases = checked_phases(phases_rad)
        if phases is not None and phases.ndim == 2:
            require_few_looks(len(phases))
            looks = [type(self)(sizes, counts, spacing, p, coherent, calibration) for p in phases]
            self._follow(looks, phases_rad=phases)
            return
        if sizes == counts == (1,):
            raise ValueError("an array needs at least 2 channels, or antennas, to find a direction")
        native = _core.Array.line(
            sizes, counts, spacing, phases, coherent, *self._corrections(calibration)
        )
        self._freeze(
            subarray_sizes=sizes,
            subarrays=counts,
            spacing=spacing,
            phases_rad=phases,
            coherent=coherent,
            calibration=calibration,
            _line=native,
            _native=native,
        )
        if calibration is not None and calibration.shapes_response:
            self._freeze(_native=self._shaped(calibration), networks=())

    def _shaped(self, calibration: Calibration) -> _core.Array:
        """Groups that share no phase are no `Array`, but their shifters can hold the phases."""
        if len(self.apertures) > 1 and calibration.kind != "antennas":
            raise ValueError(calibration.refusal("a HybridArray whose groups are not coherent"))
        general = self._antenna_array()
        if len(self.apertures) == 1:
            return general._native
        assert general.calibration is not None
        phases = -np.angle(np.array(calibration.antennas))
        phases += 0.0 if self.phases_rad is None else self.phases_rad
        shape = self.subarray_sizes, self.subarrays, self.spacing
        return _core.Array.line(*shape, phases, False, *self._corrections(general.calibration))

    @classmethod
    def ula(cls, antennas: int, spacing: float = 0.5) -> Self:
        """A fully digital uniform line array."""
        return cls((1,), whole_number("antennas", antennas), spacing)

    def with_phases(self, phases_rad: ArrayLike | None) -> Self:
        return self.replace(phases_rad=phases_rad)

    @property
    def groups(self) -> int:
        return len(self.subarray_sizes)

    @property
    def channels(self) -> int:
        return sum(self.subarrays)

    @property
    def antennas_per_channel(self) -> tuple[int, ...]:
        return tuple(np.repeat(self.subarray_sizes, self.subarrays).tolist())

    @property
    def antennas(self) -> int:
        return sum(self._group_antennas)

    @property
    def size(self) -> float:
        return (self.antennas - 1) * self.spacing

    @property
    def shifters(self) -> int:
        return self.antennas

    @property
    def channel_positions(self) -> Reals | None:
        along = self.spacing * np.arange(self.antennas)
        return np.outer(along, (0, 1, 0)) if self.antennas == self.channels else None

    @property
    def apertures(self) -> tuple[slice, ...]:
        return super().apertures if self.coherent else self.group_slices

    @property
    def label(self) -> str:
        groups = zip(self.subarrays, self.subarray_sizes, strict=True)
        ula = self.subarray_sizes == (1,)
        parts = [f"ULA {self.channels}" if ula else " + ".join(f"{k}×{m}" for k, m in groups)]
        parts += [f"spacing {self.spacing:g}"] * (self.spacing != 0.5)
        parts += ["coded"] * (self.phases_rad is not None) + ["coherent"] * self.coherent
        parts += self._schedule_words()
        return ", ".join(parts + ["calibrated"] * (self.calibration is not None))

    @property
    def group_slices(self) -> tuple[slice, ...]:
        """Each group's channels, to index a block with."""
        return tuple(slice(*ends) for ends in pairwise(accumulate(self.subarrays, initial=0)))

    @each_look
    def steering(self, angles: ArrayLike) -> Complexes:
        """Each channel's response to a unit source, subarray gain included and calibration not:
        (channels,) for one angle in degrees, (channels, n) for n."""
        rows = _core.line_steering(self._line, np.sin(np.radians(self._directions(angles))))
        return rows[0] if np.ndim(angles) == 0 else rows.T

    def scaled(self, ratio: float) -> Self:
        return self.replace(spacing=self.spacing * ratio)

    def subarray_codes(self) -> list[Reals]:
        """The phases of each group's first subarray, which for Root-MUSIC are those of them all."""
        phases = np.zeros(self.antennas) if self.phases_rad is None else self.phases_rad
        starts = accumulate(self._group_antennas[:-1], initial=0)
        return [
            phases[at : at + size] for at, size in zip(starts, self.subarray_sizes, strict=True)
        ]

    @property
    def _group_antennas(self) -> list[int]:
        return [m * k for m, k in zip(self.subarray_sizes, self.subarrays, strict=True)]

    @cached_property
    def _places(self) -> Reals:
        """Each antenna's place in its subarray."""
        return np.concatenate([np.arange(float(size)) for size in self.antennas_per_channel])

    def _arguments(self) -> dict[str, Any]:
        return {
            "subarray_sizes": self.subarray_sizes,
            "subarrays": self.subarrays,
            "spacing": self.spacing,
            "phases_rad": hashable(self.phases_rad),
            "coherent": self.coherent,
            "calibration": self.calibration,
        }

    def _scan(self) -> Reals:
        # Sixteen points to the narrowest beam that the whole line could form, and 0.1° at most.
        points = max(1800, 2 * round(8 * np.pi * min(self.antennas * self.spacing, 8192)))
        return np.linspace(-90.0, 90.0, points + 1)

    def _bound(self, angles: Reals, snr: Reals, snapshots: float) -> Reals:
        if self._native is self._line or len(self.apertures) > 1:
            return _core.line_bound(self._native, angles, snr, snapshots)
        pairs = np.outer(angles, (1, 0))
        return _core.general_bound(self._native, pairs, snr, snapshots)[:, 0].copy()

    def _white_steering(self, places: Reals) -> Complexes:
        if self._native is self._line:
            return _core.line_steering(self._line, np.sin(np.radians(places[:, 0]))).T
        return _core.general_steering(self._native, places * (1, 0)).T

    def _as_array(self) -> Array | None:
        return None if len(self.apertures) > 1 else self._whole_line()

    def _antenna_array(self) -> Array:
        return self._calibrated_line

    @cached_property
    def _calibrated_line(self) -> Array:
        calibration = self.calibration
        if calibration is not None and calibration.antennas and len(self.apertures) > 1:
            calibration = calibration.antenna_phases()
        return self._whole_line(calibration)

    def _series_parts(self) -> tuple[list[_core.Array], list[_core.Array]]:
        plain = self._native is self._line or len(self.apertures) > 1
        lines = [look._native for look in self.schedule or (self,)] if plain else []
        return super()._series_parts()[0], lines

    def _whole_line(self, calibration: Calibration | None = None) -> Array:
        channel_of = np.repeat(np.arange(self.channels), self.antennas_per_channel)
        return Array(
            layouts.line(np.arange(self.antennas), self.spacing),
            combiner=Combiner.tiles(channel_of) if self.antennas > self.channels else None,
            phases_rad=self.phases_rad,
            calibration=calibration,
        )

    def _method_refusal(self, method: str) -> str | None:
        if self.calibration is None or method not in (*self._line.methods(), *HybridArray.networks):
            return None
        return self.calibration.refusal(method)

    def _to_struct(self) -> dict[str, Any]:
        line = {"groups": self.groups, "spacing": self.spacing, "coherent": self.coherent}
        return {"line": line | {"subarray_size": self.subarray_sizes, "subarrays": self.subarrays}}

    @classmethod
    def _from_struct(cls, struct: Any) -> Self:
        line = struct.line
        sizes, subarrays = line.subarray_size[0 : line.groups], line.subarrays[0 : line.groups]
        return cls(sizes, subarrays, line.spacing, coherent=line.coherent)

    def _steered_turns(self, angle: Any) -> Reals:
        return self._turns_an_antenna(angle) * self._places

    def _beam_turns(self, angle: Any) -> Reals:
        return self._turns_an_antenna(angle) * np.arange(float(self.antennas))

    def _turns_an_antenna(self, angle: Any) -> float:
        return float(self.spacing * np.sin(np.radians(real_number("angle", angle, -90, 90))))

    def _wide_steps(self, levels: int) -> Reals:
        groups = enumerate(zip(self.subarray_sizes, self.subarrays, strict=True))
        return np.concatenate([group_code(m, k, levels, seed) for seed, (m, k) in groups])

    def _network_fit(self) -> dict[str, Any]:
        fit: dict[str, Any] = {"subarray_sizes": list(self.subarray_sizes), "spacing": self.spacing}
        if self.phases_rad is not None and self.phases_rad.any():
            fit["phases_rad"] = np.concatenate(self.subarray_codes()).tolist()
        return fit

    def _command_options(self) -> str:
        if "phases_rad" in self._network_fit():
            return super()._command_options()
        sizes, counts = (",".join(map(str, n)) for n in (self.subarray_sizes, self.subarrays))
        return f"--subarray-sizes {sizes} --subarrays {counts} --spacing {self.spacing!r}"

    def __str__(self) -> str:
        if self.subarray_sizes == (1,):
            parts = [f"uniform line array of {self.channels} antennas"]
        else:
            groups = zip(self.subarrays, self.subarray_sizes, strict=True)
            parts = [
                f"hybrid array of {' + '.join(f'{k} × {m}' for k, m in groups)} antennas "
                f"on {self.channels} channels",
                "zero phases" if self.phases_rad is None else "coded phases",
            ]
        parts += [*self._schedule_words(), f"spacing {self.spacing:g} wavelengths"]
        parts += ["coherent"] * self.coherent + ["calibrated"] * (self.calibration is not None)
        return ", ".join(parts)


PAPER_ARRAY = HybridArray((7, 11, 13), 16)


def require_line(array: object, purpose: str) -> HybridArray:
    """For the few things that are defined on a line's groups of subarrays, and on nothing else."""
    if not isinstance(array, HybridArray):
        raise TypeError(f"{purpose} is for line arrays, not a {type(array).__name__}")
    array.require_one_look(purpose)
    return array
