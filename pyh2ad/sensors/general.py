"""Any array: antennas at any positions behind any combiner, or a table of measured responses."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _core
from pyh2ad.base.checks import (
    Complexes,
    Reals,
    real_number,
    whole_number,
)
from pyh2ad.sensors import layouts, views
from pyh2ad.sensors.axes import BROADSIDE
from pyh2ad.sensors.combiner import Combiner, Noise
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.geometry import Geometry
from pyh2ad.sensors.native_parts import parts_of
from pyh2ad.sensors.schedule import (
    checked_phases,
    combiners_of,
    each_look,
    has_looks,
    hashable,
    look_settings,
)
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.sensors.sphere import unit_vectors
from pyh2ad.sensors.structs import antennas_in, struct_members
from pyh2ad.sensors.table import Table
from pyh2ad.sensors.wide_search import any_code

_LINE_METHODS = (
    "crlb-ratio",
    "crlb-weighted",
    "root-music",
    "esprit",
    "tls-esprit",
    "mbdnn",
    "mbdnn-paper",
)


class Array(Sensor):
    """Antennas at `positions`: (antennas, 2 or 3), in wavelengths. One at p sees a source in the
    direction u as exp(+j 2π p·u).

    A direction is (azimuth, elevation) in degrees: azimuth from +x toward +y, and elevation above
    the x-y plane. With `elevation` it is the azimuth alone, of sources at that elevation; on a
    line it is the angle from broadside.

    A flat array looks at one side: +z, or +x if it stands upright, or else +y. `view` chooses
    another, as "-z" or "all", or gives ((azimuth_min, azimuth_max), (elevation_min,
    elevation_max)), or for one angle (min, max).

    The other arguments are set by `with_combiner`, `with_phases`, `with_calibration` and
    `measured`.
    """

    elevation: float | None
    view: views.Choice
    combiner: Combiner | None
    """If each look has its own, that of the first."""
    _combiners: tuple[Combiner, ...] | None = None
    table: Table | None
    field_of_view: views.View
    """What `view` comes to."""
    _geometry: Geometry | None
    _uncalibrated: _core.Array
    _line: Reals | None
    """The way along it, if directions are from its broadside."""

    kind = "array"
    takes_patterns = True
    _struct_kind = "H2AD_GENERAL_ARRAY"

    def __init__(
        self,
        positions: ArrayLike | Geometry | None,
        elevation: float | None = None,
        view: ArrayLike | str | None = None,
        combiner: ArrayLike | Combiner | Sequence[Combiner] | None = None,
        phases_rad: ArrayLike | None = None,
        calibration: Calibration | None = None,
        table: Table | None = None,
    ) -> None:
        phases = checked_phases(phases_rad)
        if table is None and (settings := look_settings(combiner, phases)):
            first = type(self)(positions, elevation, view, *settings[0], calibration)
            looks = [first.replace(combiner=w, phases_rad=row) for w, row in settings]
            wired = tuple(look.combiner for look in looks) if has_looks(combiner) else None
            self._follow(looks, phases_rad=phases, _combiners=wired)
            return
        gains, _ = self._corrections(calibration)
        self._freeze(calibration=calibration, table=table)
        if table is not None:
            if any(part is not None for part in (positions, elevation, combiner, phases_rad)):
                raise ValueError(
                    "a table holds whole channels' responses, and takes no positions, elevation, "
                    "combiner or phases"
                )
            self._freeze(_geometry=None, _line=None, elevation=None, combiner=None)
        elif positions is None:
            raise TypeError("an Array needs positions: for a table, use Array.measured")
        else:
            self._place(positions, elevation)
            self._wire(combiner, phases)
        self._look(view)
        shaped = calibration is not None and calibration.shapes_response
        if calibration is not None and shaped:
            self._freeze(_uncalibrated=_core.Array.general(parts_of(self, None), None, 0.0))
            calibration.check_signature(self._signature())
        self._freeze(_native=_core.Array.general(parts_of(self, calibration), gains, self.error))
        if not shaped:
            self._freeze(_uncalibrated=self._native)

    @classmethod
    def circle(
        cls,
        antennas: int,
        radius: float,
        clockwise: bool = False,
        elevation: float | None = 0.0,
        view: ArrayLike | str | None = None,
    ) -> Self:
        """A ring in the x-y plane, with antenna 0 on +x and the next toward +y, or `clockwise`
        toward -y. `radius` is in wavelengths. With `elevation=None` it finds that too."""
        return cls(layouts.circle(antennas, radius, clockwise), elevation, view)

    @classmethod
    def grid(
        cls,
        nx: int,
        ny: int,
        spacing: float | Sequence[float] = 0.5,
        tile: Sequence[int] | None = None,
        elevation: float | None = None,
        view: ArrayLike | str | None = None,
    ) -> Self:
        """`nx` by `ny` antennas in the x-y plane, from the origin, with y changing fastest.
        `spacing` is in wavelengths, for both axes or for each. Each `tile` of that many antennas
        along x and along y is one channel, in the same order."""
        positions, combiner = layouts.grid(nx, ny, spacing, tile)
        return cls(positions, elevation, view, combiner)

    @classmethod
    def line(
        cls,
        places: ArrayLike,
        spacing: float = 0.5,
        elevation: float | None = None,
        view: ArrayLike | str | None = None,
    ) -> Self:
        """Antennas along +y, at these multiples of `spacing` wavelengths. Broadside is +x."""
        return cls(layouts.line(places, spacing), elevation, view)

    @classmethod
    def measured(
        cls, angles: ArrayLike, responses: ArrayLike, view: ArrayLike | str | None = None
    ) -> Self:
        """From (directions, channels) `responses` at (directions,) or (directions, 2) `angles`.

        Rows may come in any order, at uneven steps, each with any phase and level; those with NaN
        are left out. A smooth model is fitted, and `error` says how well it predicts them.
        """
        from pyh2ad.sensors.table_fit import fit_table

        return cls(None, view=view, table=fit_table(angles, responses))

    def with_combiner(self, w: ArrayLike | None, noise: Noise = "antennas") -> Self:
        """channels = w @ antennas, for a (channels, antennas) `w`, in place of any it had. One for
        each look makes a schedule.

        Noise that arises in the `"antennas"` passes through it, so that rows that share antennas
        share their noise. Noise that arises in the `"channels"` is white.
        """
        return self.replace(combiner=None if w is None else combiners_of(w, self.antennas, noise))

    def with_phases(self, phases_rad: ArrayLike | None) -> Self:
        """With each antenna times exp(-j phase), ahead of the combiner. A row of phases for each
        look makes a schedule, and a block is then (looks, channels, snapshots)."""
        return self.replace(phases_rad=phases_rad)

    def scaled(self, ratio: float) -> Self:
        if self._geometry is None:
            return self
        calibration = self.calibration and dataclasses.replace(self.calibration, signature=None)
        positions = Geometry(self._geometry.positions * ratio)
        return self.replace(positions=positions, calibration=calibration)

    @property
    def positions(self) -> Reals | None:
        """(antennas, 3), in wavelengths; None for a table."""
        return self._geometry.positions if self._geometry else None

    @property
    def channel_positions(self) -> Reals | None:
        return None if self.combiner else self.positions

    @property
    def size(self) -> float:
        """Wavelengths across; for a table, those of an array with beams as narrow."""
        return max(self.table.aperture) if self.table else self._antennas.size

    @property
    def error(self) -> float:
        """The rms relative error that its responses are known to have; 0 for unknown."""
        calibrated = self.calibration.error if self.calibration else 0.0
        return calibrated or (self.table.error if self.table else 0.0)

    @property
    def channels(self) -> int:
        return self.combiner.channels if self.combiner else self.antennas

    @property
    def antennas(self) -> int:
        return len(self.table.pattern if self.table else self._antennas.positions)

    @property
    def antennas_per_channel(self) -> tuple[int, ...]:
        return self.combiner.antennas_per_channel() if self.combiner else (1,) * self.channels

    @property
    def shifters(self) -> int:
        return 0 if self.table else self.antennas

    @each_look
    def steering(self, angles: ArrayLike) -> Complexes:
        """Each channel's response to a unit source, combiner and phases included and calibration
        not: (channels,) for one direction, (channels, n) for n."""
        responses = self.centred_steering(angles)
        if self.table:
            return responses
        turns = self._toward(self._directions(angles)) @ self._places().mean(axis=0)
        return np.asarray(responses * np.exp(2j * np.pi * turns))

    @each_look
    def centred_steering(self, angles: ArrayLike) -> Complexes:
        """As `steering`, with the phase reference at the mean of the positions."""
        return self._responses(self._uncalibrated, angles)

    @each_look
    def calibrated_steering(self, angles: ArrayLike) -> Complexes:
        """As `centred_steering`, with all of the calibration."""
        gains = np.array(self.calibration.gains) if self.calibration else 1.0
        return np.asarray((self._responses(self._native, angles).T * gains).T)

    def pattern_terms(self, angles: ArrayLike, order: int) -> Reals:
        """The (terms, n) functions of which a calibration's pattern is a series: a Fourier series
        of 2 order + 1 for one angle, and (order + 1)² spherical harmonics for two."""
        pairs = self.field_of_view.pairs(self._directions(angles))
        return _core.pattern_basis(len(self.axes), whole_number("order", order, 0, 1024), pairs).T

    @each_look
    def splitter_response(self) -> Complexes:
        shifted = np.exp(
            -1j * (np.zeros(self.antennas) if self.phases_rad is None else self.phases_rad)
        )
        return self.combiner.apply(shifted[:, None])[:, 0] if self.combiner else shifted

    @property
    def _antennas(self) -> Geometry:
        if self._geometry is None:
            raise self._no_shifters()
        return self._geometry

    def _place(self, positions: ArrayLike | Geometry, elevation: float | None) -> None:
        geometry = positions if isinstance(positions, Geometry) else Geometry.of(positions)
        if elevation is not None:
            elevation = real_number("elevation", elevation)
            if geometry.line is not None and np.hypot(*geometry.line[:2]) < 1e-3:
                raise ValueError("an upright line hears every azimuth alike: give no elevation")
        line = geometry.line if elevation is None else None
        self._freeze(_geometry=geometry, _line=line, elevation=elevation)

    def _wire(self, combiner: Any, phases: Reals | None) -> None:
        if combiner is not None and not isinstance(combiner, Combiner):
            combiner = Combiner.of(combiner, self.antennas)
        if phases is not None and phases.shape != (self.antennas,):
            raise ValueError(
                f"phases_rad must be flat, with one phase for each of the {self.antennas} "
                f"antennas, not shape {phases.shape}"
            )
        self._freeze(combiner=combiner, phases_rad=phases)

    def _look(self, view: ArrayLike | str | None) -> None:
        one = self._line is not None or self.elevation is not None
        choice = views.checked_choice(view, self.table.view.angles if self.table else 2 - one)
        convention = "azimuth from +x toward +y"
        if self.table:
            field = views.table_view(choice, self.table.view)
            convention = "as in the table of responses"
        elif self._line is not None:
            field = views.line_view(choice)
            convention = "from broadside, positive toward the last antenna"
            if (self._antennas.centred[-1] - self._antennas.centred[0]) @ self._line < 0:
                convention = "from broadside, positive toward +y"
        else:
            plain = self.calibration is None or self.calibration.pattern is None
            field = views.space_view(choice, self._antennas, self.elevation, plain)
            convention += "" if one else ", and elevation above the x-y plane"
        axes = field.axes()
        if self._line is not None:
            axes = (BROADSIDE._replace(span=axes[0].span, view=axes[0].view),)
        self._freeze(view=choice, field_of_view=field, axes=axes, angle_convention=convention)

    def _places(self) -> Reals:
        """The positions, in the frame of its directions: a line is turned to lie along +y."""
        positions = self._antennas.positions
        return positions if self._line is None else np.outer(positions @ self._line, (0, 1, 0))

    def _centred_places(self) -> Reals:
        places = self._places()
        return np.asarray(places - places.mean(axis=0))

    def _toward(self, directions: Reals) -> Reals:
        return unit_vectors(self.field_of_view.pairs(directions))

    def _responses(self, native: _core.Array, angles: ArrayLike) -> Complexes:
        rows = _core.general_steering(native, self.field_of_view.pairs(self._directions(angles)))
        return rows[0] if np.shape(angles) == self.direction_shape else rows.T

    def _arguments(self) -> dict[str, Any]:
        return {
            "positions": self._geometry,
            "elevation": self.elevation,
            "view": self.view,
            "combiner": self._combiners or self.combiner,
            "phases_rad": hashable(self.phases_rad),
            "calibration": self.calibration,
            "table": self.table,
        }

    def _directions(self, angles: ArrayLike) -> Reals:
        degrees = super()._directions(angles)
        if self.table and not self.table.view.holds(self.field_of_view.pairs(degrees)).all():
            raise ValueError(f"the table does not cover that direction: it has {self.table.view}")
        return degrees

    def _scan(self) -> Reals:
        """Sixteen points a beam and 0.1° at most; for two angles, (elevations, azimuths, 2) with
        four a beam and 1° at most."""
        beam = np.degrees(1 / self.size) if self.size else np.inf
        step = np.clip(beam / 16, 1e-3, 0.1) if len(self.axes) == 1 else np.clip(beam / 4, 0.2, 1)
        lines = [
            np.linspace(*a.span, int(np.ceil(np.ptp(a.span) / step - 1e-9)) + 1) for a in self.axes
        ]
        return lines[0] if len(lines) == 1 else np.stack(np.meshgrid(*lines), axis=-1)

    def _bound(self, angles: Reals, snr: Reals, snapshots: float) -> Reals:
        errors = _core.general_bound(self._native, self.field_of_view.pairs(angles), snr, snapshots)
        return errors if self.direction_shape else errors[:, 0].copy()

    def _white_steering(self, places: Reals) -> Complexes:
        responses = _core.general_steering(self._native, self.field_of_view.pairs(places)).T
        return self.combiner.whitened(responses) if self.combiner else responses

    def _to_struct(self) -> dict[str, Any]:
        if self.table or self._combiners:
            raise TypeError(
                "a board takes antennas behind one combiner, not a table or several combiners"
            )
        return {"general": struct_members(parts_of(self, None))}

    @classmethod
    def _from_struct(cls, struct: Any) -> Self:
        positions, combiner = antennas_in(struct)
        for elevation, view in views.choices(struct.view):
            with suppress(ValueError):
                if (
                    array := cls(positions, elevation, view, combiner)
                ).field_of_view == struct.view:
                    break
        return array

    def _looking(self, view: Any) -> Self:
        return self.replace(view=view)

    def _as_array(self) -> Self:
        return self

    def _antenna_array(self) -> Self | None:
        return None if self.table else self

    def _signature(self) -> Complexes:
        """Its response in a direction that no symmetry favours."""
        pair = self.field_of_view.pairs(np.array((37.0, 41.0)[: len(self.axes)]))
        return np.asarray(_core.general_steering(self._uncalibrated, pair)[0])

    def _method_refusal(self, method: str) -> str | None:
        if method not in _LINE_METHODS:
            return None
        return f"{method} needs the evenly spaced channels of a line, described as a HybridArray"

    def _path_turns(self, angle: Any) -> Reals:
        directions = self._directions(angle)
        if len(directions) != 1:
            raise ValueError(f"a code points in one direction, not {len(directions)}")
        return np.asarray(self._places() @ self._toward(directions)[0])

    def _steered_turns(self, angle: Any) -> Reals:
        turns = self._path_turns(angle)
        return turns - turns[self.combiner.first_antennas() if self.combiner else slice(None)]

    def _beam_turns(self, angle: Any) -> Reals:
        turns = self._path_turns(angle)
        return np.asarray(turns - turns[0])

    def _wide_steps(self, levels: int) -> Reals:
        if self.combiner is None:
            return np.zeros(len(self._places()))
        bare = self.replace(view=None, phases_rad=None, calibration=None)
        bare.require_one_look("a wide code")
        return any_code(Geometry(self._places()), bare.field_of_view, self.combiner, levels)

    @property
    def label(self) -> str:
        noun = "table" if self.table else "array" if self._line is None else "line"
        wired = f" on {self.channels}" if self.combiner else ""
        parts = [f"{noun} of {self.antennas}{wired}", f"{self.size:.3g} λ"]
        return ", ".join(parts + self._adjustments("coded"))

    def _adjustments(self, coded: str) -> list[str]:
        words = [coded] * (self.phases_rad is not None) + self._schedule_words()
        return words + ["calibrated"] * bool(self.calibration)

    def __str__(self) -> str:
        if self.table:
            parts = [f"table of {self.channels} channels", f"error {self.error:.1%}"]
        else:
            noun = "array" if self._line is None else "line"
            wired = f" on {self.channels} channels" if self.combiner else ""
            parts = [f"{noun} of {self.antennas} antennas{wired}"]
            parts.append(f"{self.size:.3g} wavelengths across")
        if self.elevation is not None:
            parts.append(f"at an elevation of {self.elevation:g}°")
        if self.table or self.view is not None:
            parts.append(str(self.field_of_view))
        return ", ".join(parts + self._adjustments("coded phases"))
