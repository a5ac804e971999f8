"""Where tasks run: here, on a pool of processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from typing import Any, Protocol, Self, TypeVar

from pyh2ad.base.checks import whole_number
from pyh2ad.studies.cluster import Cluster, WorkersLost

Work = TypeVar("Work")
Done = TypeVar("Done")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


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


class _Place(Protocol):
    def threads(self) -> int: ...
    def submit(self, function: Callable[[Any], Any], task: Any) -> Any: ...
    def result(self, future: Any) -> Any: ...
    def close(self) -> None: ...


class _Pool:
    def __init__(self, count: int) -> None:
        import loky

        self._count = count
        self._pool = loky.ProcessPoolExecutor(
            count, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
        )

    def threads(self) -> int:
        return self._count

    def submit(self, function: Callable[[Any], Any], task: Any) -> Any:
        return self._pool.submit(function, task)

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


class Workers:
    """A context whose processes, or connection, start on first use and end on exit."""

    def __init__(self, workers: int | None = None, scheduler: str | None = None) -> None:
        if workers is not None and scheduler is not None:
            raise ValueError("give workers or scheduler, not both: a cluster has its own workers")
        self._count = cores() if workers is None else whole_number("workers", workers, most=4096)
        self._scheduler = scheduler
        self._place: _Place | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._place is not None:
            self._place.close()

    def _start(self) -> _Place:
        return _Pool(self._count) if self._scheduler is None else Cluster(self._scheduler)

    def map(self, function: Callable[[Work], Done], tasks: Iterable[Work]) -> Iterator[Done]:
        """Results in the order of the tasks, of which only a few are ever in flight."""
        if self._count == 1 and self._scheduler is None:
            yield from map(function, tasks)
            return
        place = self._place = self._place or self._start()
        flying: deque[Any] = deque()
        window = 1
        try:
            for number, task in enumerate(tasks):
                if number % window == 0:  # a cluster may grow
                    window = 8 * max(place.threads(), 1)
                flying.append(place.submit(function, task))
                while len(flying) >= window:
                    yield place.result(flying.popleft())
            while flying:
                yield place.result(flying.popleft())
        except BrokenExecutor as error:
            raise WorkersLost(f"a worker died, perhaps for want of memory: {error}") from error
