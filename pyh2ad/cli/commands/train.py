"""pyh2ad train"""

from pathlib import Path
from typing import Any

import click

from pyh2ad.cli.options import OUTPUT, ArrayOptions, array_options, force_option
from pyh2ad.cli.studies import print_json, print_table

_METHODS = click.Choice(["mbdnn", "mbdnn-paper", "dnn", "dnn-paper"])


@click.command("train", context_settings={"show_default": True})
@click.argument("out", type=OUTPUT)
@click.option("--method", type=_METHODS, help="[default: mbdnn, or dnn for a vector sensor]")
@array_options
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the data and the weights.")
@click.option("--effort", default=1.0, help="Scales the number of training steps.")
@click.option("--threads", default=1, help="PyTorch's threads.")
@click.option("--trials", default=2000, help="Fresh scenes for each figure of the evaluation.")
@click.option(
    "--checkpoints",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep them in this folder.  [default: OUT.checkpoints, removed at the end]",
)
@click.option("--manifest", type=OUTPUT, help="Add the model's entry to this JSON file.")
@click.option("--examples", type=int, metavar="N", help="Write N examples to OUT (.npz) instead.")
@click.option("--sources", type=int, help="With --examples: a vector sensor's scenes have so many.")
@click.option("--json", "as_json", is_flag=True, help="Print the model's entry as one JSON object.")
@force_option
def command(
    out: Path,
    method: str | None,
    array: ArrayOptions,
    manifest: Path | None,
    examples: int | None,
    sources: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train a network for an array, and write it to OUT as 8-bit ONNX.

    After an interruption, the same command resumes. Use the model with --model OUT.
    """
    from pyh2ad import training
    from pyh2ad.base.files import claim_outputs
    from pyh2ad.base.progress import progress_bar
    from pyh2ad.networks.catalog import read_manifest

    sensor = array.resolve()
    if not sensor.networks:
        raise ValueError("networks are for --ula, hybrid arrays and the vector sensor only")
    method = method or sensor.networks[0]
    click.echo(f"Array: {sensor}", err=True)
    claim_outputs([out], settings["force"])
    if examples is not None:
        drawn = training.draw_examples(sensor, method, examples, settings["seed"], sources)
        training.save_examples(drawn, out, settings["force"])
        click.echo(f"Wrote {examples:,} examples for {method} to {out}", err=True)
        return
    if sources is not None:
        raise click.UsageError("--sources goes with --examples: a model serves every count")
    claim_outputs([manifest], force=True, update=True)
    if manifest is not None and manifest.exists():
        read_manifest(manifest)
    with progress_bar(method, 1) as bar:

        def report(name: str, done: int, planned: int, loss: float) -> None:
            bar.update(name, done, planned, f"validation loss {loss:.4g}")

        entry = training.train(sensor, method, out, report=report, **settings)
    if manifest is not None:
        training.add_to_manifest(manifest, out.name, entry)
    click.echo(f"Wrote {out}. The quantized file, on fresh scenes:", err=True)
    if as_json:
        print_json(entry)
    else:
        print_table(entry["accuracy"], list(entry["accuracy"][0]))
