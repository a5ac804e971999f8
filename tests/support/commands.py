"""Running the `pyh2ad` command in this process."""

import io
import json
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from pyh2ad.cli import main


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def lines(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


def pyh2ad(*arguments):
    """Text is split at spaces; paths and numbers are single arguments."""
    words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [str(a)])]
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["pyh2ad", *words]),
        redirect_stdout(out),
        redirect_stderr(err),
        warnings.catch_warnings(),
    ):
        try:
            main()
        except SystemExit as ending:
            return Run(ending.code, out.getvalue(), err.getvalue())
    raise AssertionError("the command did not exit")


def estimate(*arguments):
    """The JSON Lines of `pyh2ad estimate`."""
    return pyh2ad("estimate", *arguments, "--json").lines


def refusal(*arguments):
    """The message of a command that must exit 2 with no results."""
    run = pyh2ad(*arguments)
    assert (run.code, run.out) == (2, ""), run
    return run.err
