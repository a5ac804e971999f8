"""Hybrid analog-digital line arrays."""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _core
from pyh2ad.base.checks import Complexes, Reals, flag, real_array, real_number, whole_number
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.sensor import Sensor


def _counts(name: str, values: int | Iterable[int], repeat: int) -> tuple[int, ...]:
    if isinstance(values, Iterable):
        return tuple(whole_number(name, value) for value in values)
    return (whole_number(name, values),) * repeat


class HybridArray(Sensor):
    """A line of antennas in groups. Group q has `subarrays[q]` subarrays of `subarray_sizes[q]`
    antennas, and each subarray is summed through phase shifters into one channel.

    `spacing` is in wavelengths. `phases_rad` has one shifter phase an antenna; None is zeros.
    `coherent` says that the groups share a phase reference, and so act as one aperture.
    """

    subarray_sizes: tuple[int, ...]
    subarrays: tuple[int, ...]
    spacing: float
    phases_rad: Reals | None
    coherent: bool
    networks = ("mbdnn", "mbdnn-paper")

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
        phases = None if phases_rad is None else real_array("phases_rad", phases_rad)
        if phases is not None:
            phases.flags.writeable = False
        native = _core.Array.line(
            sizes, counts, spacing, phases, coherent, self._gains(calibration)
        )
        self._freeze(
            subarray_sizes=sizes,
            subarrays=counts,
            spacing=spacing,
            phases_rad=phases,
            coherent=coherent,
            calibration=calibration,
            _native=native,
        )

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
    def antennas(self) -> int:
        return sum(m * k for m, k in zip(self.subarray_sizes, self.subarrays, strict=True))

    @property
    def group_slices(self) -> tuple[slice, ...]:
        """Each group's channels, to index a block with."""
        return tuple(slice(*ends) for ends in pairwise(accumulate(self.subarrays, initial=0)))

    def steering(self, angles: ArrayLike) -> Complexes:
        """Each channel's response to a unit source, subarray gain included and calibration not:
        (channels,) for one angle in degrees, (channels, n) for n."""
        rows = _core.line_steering(self._native, np.sin(np.radians(self._directions(angles))))
        return rows[0] if np.ndim(angles) == 0 else rows.T

    def _arguments(self) -> dict[str, Any]:
        return {
            "subarray_sizes": self.subarray_sizes,
            "subarrays": self.subarrays,
            "spacing": self.spacing,
            "phases_rad": None if self.phases_rad is None else tuple(self.phases_rad.tolist()),
            "coherent": self.coherent,
            "calibration": self.calibration,
        }

    def _directions(self, angles: ArrayLike) -> Reals:
        degrees = np.atleast_1d(real_array("angles", angles))
        if degrees.ndim != 1:
            raise ValueError(f"a line array takes a flat list of angles, not shape {degrees.shape}")
        if (np.abs(degrees) > 90).any():
            raise ValueError("angles are degrees from broadside, from -90 to 90")
        return degrees

    def _scan(self) -> Reals:
        # Sixteen points to the narrowest beam that the whole line could form, and 0.1° at most.
        points = max(1800, 2 * round(8 * np.pi * min(self.antennas * self.spacing, 8192)))
        return np.linspace(-90.0, 90.0, points + 1)

    def _bound(self, angles: Reals, snr: Reals, snapshots: float, **options: Any) -> Reals:
        if options:
            raise TypeError(f"a line array's bound takes no {', '.join(options)}")
        return _core.line_bound(self._native, angles, snr, snapshots)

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
        parts.append(f"spacing {self.spacing:g} wavelengths")
        parts += ["coherent"] * self.coherent + ["calibrated"] * (self.calibration is not None)
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"<HybridArray: {self}>"
