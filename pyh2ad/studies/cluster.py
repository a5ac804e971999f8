"""A Dask cluster, and a clear word for each way in which one fails."""

import hashlib
import logging
import sys
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

import pyh2ad
from pyh2ad import _core
from pyh2ad.base.checks import require_extra
from pyh2ad.base.tables import naming

WAIT_S = 30.0
"""For a first worker, or for one to replace the last."""
_POLL_S, _REPLY_S = 0.5, 60
_CHATTY = ("distributed.client", "distributed.batched")
"""These log tracebacks of the faults that we report."""


class WorkersLost(OSError):
    """The work that was done is good, and can be resumed."""


@cache
def identity() -> str:
    """Two checkouts between releases have the same version, but not the same code."""
    root, digest = Path(pyh2ad.__file__).parent, hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
        digest.update((root / name).read_text(encoding="utf-8").encode())
    return (
        f"pyh2ad {pyh2ad.__version__} (arithmetic {_core.ARITHMETIC_REVISION}, "
        f"code {digest.hexdigest()[:8]})"
    )


def _guarded(work: bytes, wanted: str) -> Callable[[], tuple[str | None, Any]]:
    """A closure travels as code. So the scheduler needs no pyh2ad, and a worker says which it has
    before it reads any of ours, even if it joins late."""

    def pyh2ad_task() -> tuple[str | None, Any]:
        import pickle

        from distributed import get_worker

        own = "no pyh2ad"
        try:
            from pyh2ad import __version__

            own = f"pyh2ad {__version__} (older code)"
            from pyh2ad.studies.cluster import identity

            own = identity()
        except ImportError:
            pass
        if own != wanted:
            return f"the worker at {get_worker().address} has {own}", None
        function, task = pickle.loads(work)
        return None, pickle.dumps(function(task))

    return pyh2ad_task


class Cluster:
    def __init__(self, scheduler: str) -> None:
        require_extra("cluster", "a scheduler", "distributed")
        import distributed

        self._name = f"the scheduler {scheduler}"
        with naming(self._name):  # a client would hang on a malformed one
            distributed.comm.addressing.get_address_host_port(str(scheduler))
        self._dask: Any = distributed
        try:
            self._client = self._dask.Client(scheduler, timeout=10, set_as_default=False)
        except OSError as error:
            raise WorkersLost(f"cannot reach {self._name}: {error}") from error
        self._executor = self._client.get_executor(pure=False)
        self._cleanup = ExitStack()
        for logger in map(logging.getLogger, _CHATTY):
            self._cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)

    def close(self) -> None:
        with self._cleanup, suppress(OSError):
            self._client.close(timeout=2)

    def _lost(self) -> WorkersLost:
        return WorkersLost(f"lost the connection to {self._name}")

    def threads(self) -> int:
        if self._client.status != "running":
            raise self._lost()
        try:
            return int(sum(self._client.nthreads(callback_timeout=_REPLY_S).values()))
        except (OSError, CancelledError) as error:
            raise self._lost() from error

    def submit(self, function: Callable[[Any], Any], task: Any) -> Any:
        work = _guarded(cloudpickle.dumps((function, task)), identity())
        try:
            return self._executor.submit(work)
        except Exception as error:
            if self._client.status == "running":
                raise
            raise self._lost() from error

    def _wait(self, future: Future[Any]) -> None:
        alone_since = None
        while not wait([future], _POLL_S).done:
            if self.threads():
                alone_since = None
            elif alone_since is None:
                alone_since = time.monotonic()
                print(f"The cluster has no workers: waiting {WAIT_S:g} s for one.", file=sys.stderr)
            elif time.monotonic() - alone_since > WAIT_S:
                raise WorkersLost(f"{self._name} has had no workers for {WAIT_S:g} s")

    def result(self, future: Future[Any]) -> Any:
        self._wait(future)
        try:
            stranger, done = future.result()
        except self._dask.KilledWorker as error:
            raise WorkersLost(
                "one task killed every worker that ran it, by a crash or for want of memory; "
                f"the last was {error.last_worker.address}"
            ) from error
        except (CancelledError, self._dask.comm.CommClosedError) as error:
            self.threads()
            raise WorkersLost(f"a task was cancelled on {self._name}") from error
        if stranger:
            raise WorkersLost(f"{stranger}, but this is {identity()}: install the same on both")
        return cloudpickle.loads(done)
