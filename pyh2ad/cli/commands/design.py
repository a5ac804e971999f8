"""pyh2ad design."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyh2ad.cli.options import (
    OUTPUT,
    ArrayOptions,
    array_options,
    force_option,
    option,
    option_group,
)
from pyh2ad.cli.output import Output
from pyh2ad.cli.studies import json_option, print_json, print_table

if TYPE_CHECKING:
    from pyh2ad.sensors.sensor import Sensor
    from pyh2ad.studies.design import ArrayAnalysis
    from pyh2ad.studies.survey import Survey

_budget_options = option_group(
    "budget",
    dict,
    option("--antennas", int, "N", "Find the best array of at most this many antennas,"),
    option("--channels", int, "N", "on this many channels,"),
    option("--groups", int, "Q", "in this many groups.  [default: try 1 to 4]"),
)
_condition_options = option_group(
    "given",
    dict,
    option("--snr-db", float, "DB", "For the bound, and for ranking arrays.  [default: 0]"),
    option("--snapshots", int, "T", "The block length.  [default: 200]"),
    option(
        "--view", float, "DEGREES", "A flat array's source lies this near broadside.  [default: 60]"
    ),
    option("--method", str, "NAME", "The estimator that will run.  [default: likelihood]"),
    option("--seed", int, "N", "For the trials.  [default: 0]"),
)


def _ambiguity(analysis: "ArrayAnalysis") -> str:
    if not analysis.unambiguous:
        return f"no: directions {analysis.alias_period:.4g} apart in sin θ look the same"
    if analysis.phase_period < 2 - 1e-9 and analysis.array.schedule is None:
        return (
            "yes to the likelihood, through the subarrays' gains; not to Root-MUSIC, whose phases "
            f"repeat every {analysis.phase_period:.4g} in sin θ"
        )
    return "yes"


def _degrees(direction: Any) -> str:
    import numpy as np

    return "/".join(f"{part:z.4g}°" for part in np.round(np.atleast_1d(direction), 1))


def _describe_line(analysis: "ArrayAnalysis") -> None:
    click.echo(f"Unambiguous: {_ambiguity(analysis)}")
    for size, blind in zip(analysis.array.subarray_sizes, analysis.blind_angles, strict=True):
        listed = ", ".join(f"{angle:.2f}" for angle in blind) or "none"
        click.echo(f"Blind angles (°), subarrays of {size}: {listed}")
    conditions = analysis.conditions
    click.echo(f"Within ±{conditions.view:g}°, at {conditions.snapshots} snapshots:")


def _describe_survey(survey: "Survey") -> None:
    answer, first = "yes", survey.aliased.argmax()
    if not survey.unambiguous:
        answer = (
            f"no: {survey.aliased.mean():.0%} of directions have an alias, as "
            f"{_degrees(survey.angles[first])} has at {_degrees(survey.aliases[first])}"
        )
    click.echo(f"Unambiguous: {answer}")
    blind = f"{survey.blind_share:.1%} of them" if survey.blind_share else "none"
    click.echo(f"Blind directions: {blind}; the least gain is {survey.least_gain_db:z.1f} dB")
    click.echo(f"{survey.coverage.capitalize()}, with {survey.conditions.snapshots} snapshots:")


def _report_limits(analysis: "ArrayAnalysis | Survey") -> None:
    import numpy as np

    def spread(values: Any, form: str) -> str:
        best, median, most = map(form.format, np.sort(values)[[0, len(values) // 2, -1]])
        worst = _degrees(analysis.angles[values.argmax()])
        return f"best {best}, median {median}, worst {most} at {worst}"

    conditions = analysis.conditions
    click.echo(f"  bound at {conditions.snr_db:g} dB: {spread(analysis.bound, '{:.3g}°')}")
    click.echo(f"  threshold of {conditions.method}: {spread(analysis.threshold_db, '{:.1f} dB')}")


def _as_row(analysis: "ArrayAnalysis | Survey") -> dict[str, Any]:
    from pyh2ad.array_files import array_to_dict

    return {
        "array": array_to_dict(analysis.array),
        **asdict(analysis.conditions),
        "unambiguous": analysis.unambiguous,
        "usable_bandwidth": analysis.array.far_field and analysis.array.usable_bandwidth,
        "far_field": analysis.array.far_field,
        **{k: v for k, v in vars(analysis).items() if k not in ("array", "conditions")},
    }


def _budget_keys(array: ArrayOptions, budget: dict[str, int]) -> dict[str, Any]:
    """The array options that every candidate shares."""
    from pyh2ad.array_files import array_from_dict, array_to_dict

    if array.given or array.calibration is not None:
        raise click.UsageError("give an array or a budget of --antennas and --channels, not both")
    if not {"antennas", "channels"} <= budget.keys():
        raise click.UsageError("a budget needs both --antennas and --channels")
    sample = array_to_dict(array_from_dict(array.keys | {"ula": 2}, array.frequency))
    keys = {key: value for key, value in array.keys.items() if key != "spacing_m"}
    return keys | {"spacing": sample["spacing"]}


def _scheduled(array: ArrayOptions, looks: int) -> "Sensor":
    from pyh2ad.array_files import PHASE_KEYS
    from pyh2ad.sensors.codes import search_codes

    if array.keys.keys() & PHASE_KEYS:
        raise click.UsageError("--looks searches for the codes, so give none")
    keys = dict(array.keys)
    bits = keys.pop("code_bits", 7)
    bare = replace(array, keys=keys).resolve()
    return bare.replace(phases_rad=search_codes(bare, looks, bits))


def _report_extent(array: "Sensor", frequency: float | None) -> None:
    from pyh2ad.sensors.sensor import SPEED_OF_LIGHT

    if (far := array.far_field) is None:
        return
    band, start = f"{100 * array.usable_bandwidth:.3g}% of the frequency", f"{far:,.6g} wavelengths"
    if frequency is not None:
        band += f", or {array.usable_bandwidth * frequency / 1e6:.4g} MHz"
        start += f", or {far * SPEED_OF_LIGHT / frequency:,.4g} m"
    click.echo(f"Usable bandwidth: {band}; a wider band is split")
    click.echo(f"Far field: from {start}")


@click.command("design")
@array_options
@_budget_options
@_condition_options
@click.option("--looks", type=int, metavar="N", help="Search for a schedule of this many codes.")
@click.option("--trials", default=100, show_default=True, help="For each step of a threshold.")
@click.option("--out", type=OUTPUT, metavar="FILE", help="Write the array as an array file.")
@click.option("--plot", type=OUTPUT, metavar="FILE", help="Draw gains, bound and threshold.")
@json_option
@force_option
def command(
    array: ArrayOptions,
    budget: dict[str, int],
    given: dict[str, Any],
    looks: int | None,
    trials: int,
    out: Path | None,
    plot: Path | None,
    as_json: bool,
    force: bool,
) -> None:
    """Judge an array, or find the best line array for a budget.

    It gives the blind angles, the aliases, and the bound and threshold SNR over angle.
    """
    from pyh2ad.array_files import save_array
    from pyh2ad.base.checks import whole_number
    from pyh2ad.studies.design import Conditions, analyse, best_arrays
    from pyh2ad.studies.survey import Survey

    conditions, trials = Conditions(**given), whole_number("trials", trials)
    Output("toml", out, plot, force).claim()
    chosen: Any
    candidates = []
    if budget and looks is not None:
        raise click.UsageError("--looks needs an array, and not a budget")
    if budget:
        keys = _budget_keys(array, budget)
        ranked = best_arrays(
            budget["antennas"],
            budget["channels"],
            conditions,
            budget.get("groups"),
            keys,
            trials=20 * trials,
            progress=True,
        )
        chosen, candidates = ranked[0][0], [{"antennas": a.antennas} | row for a, row in ranked]
    else:
        chosen = array.resolve() if looks is None else _scheduled(array, looks)
    analysis = analyse(chosen, conditions, trials, progress=True)
    if out is not None:
        save_array(chosen, out, force)
    if plot is not None:
        from pyh2ad import plots
        from pyh2ad.studies.design_figure import design_figure
        from pyh2ad.studies.survey_figure import survey_figure

        drawn = survey_figure(analysis) if isinstance(analysis, Survey) else design_figure(analysis)
        plots.save(drawn, plot, force)
    if as_json:
        print_json(_as_row(analysis) | {"candidates": candidates})
        return
    if candidates:
        print_table(candidates, ("array", "antennas", "p99", "median", "rmse", "gross"))
        click.echo()
    click.echo(f"Array: {analysis.array}")
    _report_extent(analysis.array, array.frequency)
    if isinstance(analysis, Survey):
        _describe_survey(analysis)
    else:
        _describe_line(analysis)
    _report_limits(analysis)
