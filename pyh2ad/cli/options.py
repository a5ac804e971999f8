"""Options that several commands share. It imports no NumPy, to keep --help quick."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyh2ad.base.ledger import note_input

if TYPE_CHECKING:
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
        spacing in metres if there is no --frequency."""
        from pyh2ad.array_files import HOW_TO_GIVE, array_from_dict, array_to_dict, overridden
        from pyh2ad.base.tables import naming

        table = self.stated()
        if not self.given:
            if default is None:
                raise ValueError(f"no array is given: {HOW_TO_GIVE}")
            table = overridden(array_to_dict(default), table)
        with naming(self.file or "the array"):
            return array_from_dict(table, frequency if self.frequency is None else self.frequency)


def _array(
    array: Path | None = None,
    vector_sensor: bool = False,
    calibration: Path | None = None,
    frequency: float | None = None,
    **keys: Any,
) -> ArrayOptions:
    kinds = [array, vector_sensor, "ula" in keys, keys.keys() & {"subarray_sizes", "subarrays"}]
    if sum(map(bool, kinds)) > 1:
        raise click.UsageError(
            "give only one of --array, --ula, --subarray-sizes and --vector-sensor"
        )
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
    option("--vector-sensor", bool, None, "A six-channel vector sensor."),
    option("--spacing", float, "D", "Antenna spacing in wavelengths.  [default: 0.5]"),
    option("--spacing-m", float, "METRES", "Antenna spacing in metres."),
    option("--frequency", float, "HZ", "The receiver's centre frequency."),
    option("--coherent/--no-coherent", bool, None, "The groups share a phase reference."),
    option("--code", click.Choice(["zero", "wide"]), None, "The shifters' phase code."),
    option("--steer", float, "DEGREES", "The shifters point at this angle."),
    option("--code-bits", int, "N", "Shifter bits for --code wide and --steer.  [default: 4]"),
    option("--polarization", Numbers(float, 2), "GAMMA,ETA", "Vector sensor: known polarization."),
    option("--physical-h", bool, None, "Vector sensor: H channels have the physical sign."),
    option("--calibration", INPUT, "FILE", "Channel gains from pyh2ad calibrate."),
)
"""Hands the command `array: ArrayOptions`."""


def _estimator(view: Sequence[float] | None = None, **options: Any) -> dict[str, Any]:
    return options if view is None else options | {"view": (view[:2], view[2:])}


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
    option("--view", Numbers(float, 4), "AZ,AZ,EL,EL", "Vector sensor: the view to prefer."),
)
"""Hands the command `estimator: dict`, the given keywords of `Estimator`, less `frequency`."""
