from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pyh2ad.cli.options import INPUT, OUTPUT, force_option
from pyh2ad.cli.output import Output, form_of, say

if TYPE_CHECKING:
    from pyh2ad.analysis.locating.fix import Fix

_HEADINGS = (
    *("  latitude", "  longitude", "semi-major (m)", "semi-minor (m)", "axis (°)"),
    *("stations", "bearings", "frequency (Hz)"),
)
_FORMS = ("z.6f", "z.6f", ",.1f", ",.1f", ".0f", "d", "d", ",.0f")


def _table(fixes: Sequence["Fix"]) -> Iterator[str]:
    headings = _HEADINGS if fixes[0].frequency is not None else _HEADINGS[:-1]
    yield "  ".join([*headings, "status"])
    for fix in fixes:
        for place in (fix, *fix.rivals):
            values = place.latitude, place.longitude, *place.ellipse, place.stations, place.bearings
            columns = zip((*values, place.frequency), _FORMS, headings, strict=False)
            cells = (format(value, form).rjust(len(name)) for value, form, name in columns)
            yield "  ".join([*cells, fix.status if place is fix else "rival"])


def _text(fixes: Sequence["Fix"], form: str) -> str:
    import orjson

    from pyh2ad.analysis.locating.features import geojson, record

    if form == "table":
        return "".join(f"{line}\n" for line in _table(fixes))
    objects = [geojson(fixes)] if form == "geojson" else map(record, fixes)
    return "".join(f"{orjson.dumps(each).decode()}\n" for each in objects)


def _notes(fix: "Fix", stated: float) -> Iterator[str]:
    if fix.ignored_bearings:
        whole = f", and all from {fix.ignored_stations} of the stations" * bool(
            fix.ignored_stations
        )
        total = fix.bearings + fix.ignored_bearings
        yield f"{fix.ignored_bearings:,} of {total:,} bearings point elsewhere{whole}"
    if fix.heading_std > stated:
        yield f"the stations disagree, as headings {fix.heading_std:.2g}° off would"
    if fix.rivals:
        yield "another place fits about as well: take a bearing from a further one"


def _fixes(results: Sequence[Path], frequency: float | None, heading_std: float) -> list["Fix"]:
    from pyh2ad.analysis.locating.fix import fix_of
    from pyh2ad.analysis.locating.sightings import by_channel, read_sightings

    channels = by_channel(read_sightings(results), frequency)
    fixes = []
    for middle, sightings in channels.items():
        where = "Note" if len(channels) == 1 else f"At {middle:,.0f} Hz"
        try:
            fixes.append(fix_of(middle, sightings, heading_std))
        except ValueError as error:
            if len(channels) == 1:
                raise
            say(f"{where}: {error}")
            continue
        for note in _notes(fixes[-1], heading_std):
            say(f"{where}: {note}")
    if not fixes:
        raise ValueError("no transmitter has bearings that cross")
    if not all(fix.heading_std for fix in fixes):
        say("The 95% ellipse takes the headings as exact: give their error with --heading-std.")
    return fixes


@click.command()
@click.argument("results", nargs=-1, required=True, type=INPUT)
@click.option("--frequency", type=float, metavar="HZ", help="Only a scan's transmitter here.")
@click.option(
    "--heading-std",
    type=click.FloatRange(0, 30),
    default=0.0,
    metavar="DEGREES",
    help="The standard error of each station's heading.  [default: what their disagreement shows]",
)
@click.option("--json", "as_json", is_flag=True, help="JSON Lines: one object a fix.")
@click.option(
    "--geojson", is_flag=True, help="GeoJSON: the fixes, ellipses, bearings and stations."
)
@click.option("-o", "--output", type=OUTPUT, help="Write the results here, and not to stdout.")
@click.option("--plot", type=OUTPUT, help="Draw the bearings and the ellipse.")
@force_option
def command(
    results: tuple[Path, ...],
    frequency: float | None,
    heading_std: float,
    as_json: bool,
    geojson: bool,
    output: Path | None,
    plot: Path | None,
    force: bool,
) -> None:
    """Put a transmitter on the map, from bearings taken at two places or more.

    RESULTS are JSON Lines from estimate or scan, with --heading and --station. Scans give a fix
    for each frequency.
    """
    from pyh2ad.base.files import write_text

    form = form_of(output, json=as_json, geojson=geojson)
    Output(form, output, plot, force).claim()
    fixes = _fixes(results, frequency, heading_std)
    if output is None:
        print(_text(fixes, form), end="")
    else:
        write_text(output, _text(fixes, form), force)
    if plot is not None:
        from pyh2ad.plots import save
        from pyh2ad.plots.fixes import fix_map

        save(fix_map(fixes), plot, force)
