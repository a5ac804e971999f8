"""Where tasks run: here, on a pool of processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from pyh2ad.base.checks import whole_number
from pyh2ad.base.tables import naming

Work = TypeVar("Work")
Done = TypeVar("Done")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CLUSTER_WAIT_S = 30


def cores() -> int:
    """Those that this process may use, container limits included."""
    import loky

    return int(loky.cpu_count())


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Workers:
    """A context whose processes, or connection, start on first use and end on exit."""

    def __init__(self, workers: int | None = None, scheduler: str | None = None) -> None:
        if workers is not None and scheduler is not None:
            raise ValueError("give workers or scheduler, not both: a cluster has its own workers")
        self._count = cores() if workers is None else whole_number("workers", workers, most=4096)
        self._scheduler = scheduler
        self._executor: Executor | None = None
        self._client: Any = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _start_pool(self) -> Executor:
        import loky

        pool: Executor = loky.ProcessPoolExecutor(
            self._count, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        self._cleanup.callback(pool.shutdown, kill_workers=True)  # type: ignore[call-arg]
        return pool

    def _connect(self) -> Executor:
        try:
            import distributed
        except ImportError:
            raise ValueError(
                "a scheduler needs Dask: in pyh2ad's folder, pip install '.[cluster]'"
            ) from None
        with naming(f"the scheduler {self._scheduler}"):  # a client would hang on a malformed one
            distributed.comm.addressing.get_address_host_port(str(self._scheduler))
        connect: Any = distributed.Client
        self._client = self._cleanup.enter_context(
            connect(self._scheduler, timeout=10, set_as_default=False)
        )
        self._client.wait_for_workers(1, timeout=_CLUSTER_WAIT_S)
        executor: Executor = self._client.get_executor(pure=False)
        return executor

    def _window(self) -> int:
        threads = self._count if self._client is None else sum(self._client.nthreads().values())
        return 8 * max(threads, 1)

    def map(self, function: Callable[[Work], Done], tasks: Iterable[Work]) -> Iterator[Done]:
        """Results in the order of the tasks, of which only a few are ever in flight."""
        if self._count == 1 and self._scheduler is None:
            yield from map(function, tasks)
            return
        if self._executor is None:
            self._executor = self._start_pool() if self._scheduler is None else self._connect()
        flying: deque[Future[Done]] = deque()
        window = self._window()
        try:
            for number, task in enumerate(tasks, 1):
                flying.append(self._executor.submit(function, task))
                while len(flying) >= window:
                    yield flying.popleft().result()
                if number % window == 0:  # a cluster may grow
                    window = self._window()
            while flying:
                yield flying.popleft().result()
        except BrokenExecutor as error:
            raise OSError(f"a worker died, perhaps for want of memory: {error}") from error
