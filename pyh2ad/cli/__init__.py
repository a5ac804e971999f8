"""The `pyh2ad` command. Each module in `commands` is one subcommand, and defines `command`."""

import pkgutil
from importlib import import_module

import click

from pyh2ad import __version__
from pyh2ad.cli import commands
from pyh2ad.cli.errors import run


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pyh2ad")
def group() -> None:
    """Find where radio signals come from."""


def main() -> None:
    run(group)
