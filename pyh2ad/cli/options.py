"""Options that several commands share. It imports no NumPy, to keep --help quick."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyh2ad.base.ledger import note_input

if TYPE_CHECKING:
    from pyh2ad.analysis.station import Station
    from pyh2ad.sensors.sensor import Sensor

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class _Input(click.Path):
    """A file that no output may replace, even before it has been read."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path: Any = super().convert(value, param, ctx)
        note_input(path)
        return path


INPUT = _Input(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

force_option = click.option("--force", is_flag=True, help="Overwrite files that exist.")
leave_lines_option = click.option(
    "--leave-dtr-rts", is_flag=True, help="Do not touch those lines, which reset some boards."
)


class Numbers(click.ParamType):  # type: ignore[type-arg]  # older clicks take none
    """Numbers with commas between them, as a tuple."""

    name = "list"

    def __init__(self, kind: type[int] | type[float], count: int | None = None) -> None:
        self.kind, self.count = kind, count

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        if isinstance(value, tuple):
            return value
        wanted = f"{self.count or 'a list of'} {'whole ' * (self.kind is int)}numbers"
        try:
            numbers = tuple(self.kind(part) for part in str(value).split(","))
        except ValueError:
            numbers = ()
        if not numbers or self.count not in (None, len(numbers)):
            self.fail(f"{value!r} is not {wanted} with commas between them", param, ctx)
        return numbers


class _Value(Numbers):
    """One number, several as a tuple, or one of some words."""

    def __init__(self, *words: str) -> None:
        super().__init__(float)
        self.words = words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (word := str(value).lower()) in self.words:
            return word
        if self.words and not re.search(r"\d", word):
            self.fail(f"{value!r} is neither degrees nor {' nor '.join(self.words)}", param, ctx)
        numbers = super().convert(value, param, ctx)
        return numbers[0] if len(numbers) == 1 else numbers


class _Sides(click.ParamType):  # type: ignore[type-arg]  # older clicks take none
    """Counts along x and along y, such as 4x4."""

    name = "sides"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not (sides := re.fullmatch(r"(\d+) ?[xX×,] ?(\d+)", str(value))):
            self.fail(f"{value!r} is not two whole numbers such as 4x4", param, ctx)
        return int(sides[1]), int(sides[2])


def option_group(name: str, gather: Callable[..., Any], *options: click.Option) -> Decorator:
    """Add `options` to a command, and hand it one argument `name`, which is `gather` called with
    the options that were given."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(*arguments: Any, **values: Any) -> Any:
            given = {str(option.name): values.pop(str(option.name)) for option in options}
            values[name] = gather(**{k: v for k, v in given.items() if v is not None})
            return command(*arguments, **values)

        # click's own decorators collect their parameters here, last first.
        parameters = [*getattr(command, "__click_params__", []), *reversed(options)]
        vars(gathered)["__click_params__"] = parameters
        return gathered

    return decorate


def option(names: str, kind: Any, metavar: str | None, text: str) -> click.Option:
    """One member of an `option_group`. `kind` is a click type, or bool for a flag."""
    if kind is bool:
        return click.Option([names], is_flag=True, default=None, help=text)
    return click.Option([names], type=kind, metavar=metavar, help=text)


@dataclass(frozen=True)
class ArrayOptions:
    """What the command line says of the array. `keys` are those of an array file."""

    file: Path | None
    keys: dict[str, Any]
    calibration: Path | None
    frequency: float | None

    @property
    def given(self) -> bool:
        """Whether the options describe a whole array, and do not merely change one."""
        from pyh2ad.array_files import SHAPE_KEYS

        return bool(self.file or self.keys.keys() & SHAPE_KEYS)

    def stated(self) -> dict[str, Any]:
        """All that the options say, as an array file would hold it."""
        from pyh2ad import array_files

        table = {} if self.file is None else array_files.read_array_table(self.file)
        table = array_files.overridden(table, self.keys)
        if self.calibration is not None:
            calibration = array_files.load_calibration(self.calibration)
            table["calibration"] = array_files.calibration_to_dict(calibration)
        return table

    def resolve(self, default: "Sensor | None" = None, frequency: float | None = None) -> "Sensor":
        """The array given, or else `default`, with the changes asked for. `frequency` converts a
        size in metres if there is no --frequency."""
        from pyh2ad.array_files import HOW_TO_GIVE, array_from_dict, array_to_dict, overridden
        from pyh2ad.base.tables import naming

        table = self.stated()
        if not self.given:
            if default is None:
                raise ValueError(f"no array is given: {HOW_TO_GIVE}")
            table = overridden(array_to_dict(default), table)
        with naming(self.file or "the array"):
            return array_from_dict(table, frequency if self.frequency is None else self.frequency)


_SHAPES = ("ula", "circle", "grid", "line", "positions", "positions_m", "table")


def _read_files(keys: dict[str, Any]) -> None:
    """Put what each file holds in place of its name."""
    for key in keys.keys() & {"positions", "positions_m", "combiner", "table"}:
        from pyh2ad.array_files import general, sheets, values

        if key == "table":
            keys[key] = general.table_fields(sheets.read_table(keys[key]))
        elif key == "combiner":
            keys[key] = values.parts(sheets.read_combiner(keys[key]))
        else:
            keys[key] = sheets.read_positions(keys[key], metres=key == "positions_m").tolist()


def _array(
    array: Path | None = None,
    vector_sensor: bool = False,
    calibration: Path | None = None,
    frequency: float | None = None,
    **keys: Any,
) -> ArrayOptions:
    shapes = {
        "array": array,
        "subarray-sizes": keys.keys() & {"subarray_sizes", "subarrays"},
        **{shape.replace("_", "-"): shape in keys for shape in _SHAPES},
        "vector-sensor": vector_sensor,
    }
    if len(given := [f"--{name}" for name, value in shapes.items() if value]) > 1:
        raise click.UsageError(f"give only one of {' and '.join(given)}")
    _read_files(keys)
    if vector_sensor:
        keys["kind"] = "vector-sensor"
    if len(keys.get("subarrays", ())) == 1:
        (keys["subarrays"],) = keys["subarrays"]
    return ArrayOptions(array, keys, calibration, frequency)


array_options = option_group(
    "array",
    _array,
    option("--array", INPUT, "FILE", "An array file (TOML)."),
    option("--subarray-sizes", Numbers(int), "M,...", "Antennas a subarray, for each group."),
    option("--subarrays", Numbers(int), "K[,...]", "Subarrays a group: one number, or one each."),
    option("--ula", int, "N", "A fully digital line of N antennas."),
    option("--circle", int, "N", "A ring of N: the first on +x, and the next toward +y."),
    option("--radius", float, "R", "The ring's radius in wavelengths."),
    option("--radius-m", float, "METRES", "The ring's radius in metres."),
    option("--clockwise", bool, None, "Seen from above, the ring is numbered clockwise."),
    option("--grid", _Sides(), "NXxNY", "A grid in the x-y plane, with y changing fastest."),
    option("--tile", _Sides(), "NXxNY", "Each tile of the grid is summed into one channel."),
    option(
        "--line", Numbers(float), "K,...", "Antennas along +y, at these multiples of a spacing."
    ),
    option("--positions", INPUT, "FILE", "CSV: each antenna's x,y or x,y,z in wavelengths."),
    option("--positions-m", INPUT, "FILE", "The same in metres."),
    option("--combiner", INPUT, "FILE", "CSV: a row of the antennas' weights for each channel."),
    option("--table", INPUT, "FILE", "CSV: a row of angles and responses for each direction."),
    option(
        "--elevation",
        _Value("find"),
        "DEGREES|find",
        "Find only the azimuth, of sources at this elevation.  "
        "[default: 0 for --circle, else find]",
    ),
    option("--vector-sensor", bool, None, "A six-channel vector sensor."),
    option(
        "--spacing",
        _Value(),
        "D",
        "Antenna spacing in wavelengths; a grid may have DX,DY.  [default: 0.5]",
    ),
    option("--spacing-m", _Value(), "METRES", "Antenna spacing in metres."),
    option("--frequency", float, "HZ", "The receiver's centre frequency."),
    option("--coherent/--no-coherent", bool, None, "The groups share a phase reference."),
    option("--code", click.Choice(["zero", "wide"]), None, "The shifters' phase code."),
    option(
        "--steer",
        _Value(),
        "DEG|AZ,EL",
        "The shifters point here, with a ramp that restarts in each subarray or tile. An "
        "ADALM-PHASER's driver does not restart it: use --beam for that.",
    ),
    option("--beam", _Value(), "DEG|AZ,EL", "Likewise, with one ramp along the whole array."),
    option("--code-bits", int, "N", "The shifters' bits.  [default: 4, or 7 for --beam]"),
    option("--polarization", Numbers(float, 2), "GAMMA,ETA", "Vector sensor: known polarization."),
    option("--physical-h", bool, None, "Vector sensor: H channels have the physical sign."),
    option("--calibration", INPUT, "FILE", "A file from pyh2ad calibrate."),
)
"""Hands the command `array: ArrayOptions`."""


def _estimator(**options: Any) -> dict[str, Any]:
    view = options.get("view")
    if isinstance(view, tuple) and len(view) == 4:
        options["view"] = view[:2], view[2:]
    return options


estimator_options = option_group(
    "estimator",
    _estimator,
    option("--method", str, "NAME", "The estimator.  [default: likelihood]"),
    option("--sources", int, "N", "How many to find.  [default: count them]"),
    option("--smoothing", int, "CHANNELS", "Spatial smoothing window, for coherent sources."),
    option("--model", INPUT, "FILE", "An ONNX model from pyh2ad train."),
    option("--threads", int, "N", "Threads that share the blocks.  [default: 1]"),
    option("--noise-bandwidth", float, "SHARE", "The share of the sample rate that noise fills."),
    option("--full-scale", float, "LEVEL", "The magnitude at which I or Q counts as clipped."),
    option("--keep-dc", bool, None, "A constant is a source, and not the receiver's DC."),
    option("--power-spread-db", float, "DB", "Vector sensor: how far the sources' powers differ."),
    option(
        "--view",
        _Value("+x", "-x", "+y", "-y", "+z", "-z", "all"),
        "VIEW",
        "Look only here: a side such as -z, all, MIN,MAX or AZ,AZ,EL,EL. A vector sensor only "
        "prefers it.",
    ),
)
"""Hands the command `estimator: dict`, the given keywords of `Estimator`, less `frequency`."""


def _station(heading: float | None = None, station: Any = None) -> "Station | None":
    if heading is None:
        if station is not None:
            raise click.UsageError("--station needs --heading")
        return None
    from pyh2ad.analysis.station import Station

    return Station(heading, station)


station_options = option_group(
    "station",
    _station,
    option("--heading", float, "DEGREES", "Where +x or broadside points, from true north."),
    option("--station", Numbers(float, 2), "LAT,LON", "Where the array stands, for pyh2ad locate."),
)
"""Hands the command `station: Station | None`, whose `add_to` gives results their `compass`."""
