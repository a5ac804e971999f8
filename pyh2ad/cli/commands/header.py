from pathlib import Path

import click

from pyh2ad.cli.options import OUTPUT, ArrayOptions, array_options, force_option


@click.command()
@click.argument("output", type=OUTPUT)
@click.option("--name", default="array", show_default=True, help="What its C names start with.")
@click.option("--shifter-bits", type=int, help="From 1 to 8.  [default: 4, with subarrays]")
@array_options
@force_option
def command(
    output: Path, name: str, shifter_bits: int | None, array: ArrayOptions, force: bool
) -> None:
    """Write an array, its codes and its calibration as a C header for a board's firmware.

    Unless the options give a code, the codes are those that live searches with.
    """
    from pyh2ad.base.files import claim_outputs, write_text
    from pyh2ad.board.header import c_header

    sensor = array.resolve()
    claim_outputs([output], force)
    write_text(output, c_header(sensor, name, shifter_bits, array.frequency), force)
    click.echo(f"Wrote {output}: {sensor}", err=True)
