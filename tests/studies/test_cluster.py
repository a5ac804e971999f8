"""Each way in which a Dask cluster fails, on real ones that these tests start on this machine."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import pyh2ad
from pyh2ad.base.tables import write_toml
from pyh2ad.studies import cluster
from support.sweeps import ULA, numbers, sweep

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")

RULE = """
import os, signal, time
from pathlib import Path
import numpy as np, pyh2ad

def rule(x, array, sources):
    order = Path({order!r})
    assert x.dtype.name in {{"complex64", "complex128", "a set must not stop it resuming"}}
    if np.abs(x).mean() > 5 and order.exists():  # at the last SNR
        time.sleep(0.3)  # for the earlier results to leave
        victim, *later = order.read_text().split()
        order.write_text(" ".join(later)) if later else order.unlink()
        os.kill(int(victim) or os.getpid(), signal.SIGKILL)
    return pyh2ad.estimate(x, array, "root-music", sources)
"""


class Bench:
    """A scheduler and its workers, each a process of its own, and a study that can kill one."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        (folder / "rule.py").write_text(RULE.format(order=str(folder / "order")))
        self.keys = {
            "method": {"method": f"{folder / 'rule.py'}:rule", "batch": True},
            "snr_db": [0, 5, 20],
            "trials": 50,
        }

    def _start(self, program, *words):
        settings = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--no-dashboard"]
        local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        self.processes.append(
            subprocess.Popen(
                [*command, *local, *words],
                cwd=self.folder,
                env=os.environ | settings,
                stderr=subprocess.DEVNULL,
            )
        )
        return self.processes[-1]

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    @contextmanager
    def client(self):
        with distributed.Client(self.address, set_as_default=False) as client:
            yield client

    def workers(self):
        return [process for process in self.processes[1:] if process.poll() is None]

    def keep_workers(self, count):
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", self.folder]
        for extra in self.workers()[count:]:
            extra.kill()
            extra.wait()
        for _ in range(count - len(self.workers())):
            self._start("worker", self.address, *options)
        with self.client() as client:
            while len(client.nthreads()) != count:
                assert len(self.workers()) == count
                time.sleep(0.05)

    def order_killed(self, process=None, times=1):
        """By default a worker that meets the last SNR, which has one task."""
        (self.folder / "order").write_text(f"{process.pid if process else 0} " * times)

    def sweep(self, **more):
        return sweep(workers=None, scheduler=self.address, **self.keys | more)

    def assert_resumes(self, checkpoint):
        assert json.loads(checkpoint.read_text())["tasks"] > 0
        assert numbers(sweep(checkpoint=checkpoint, **self.keys)) == numbers(sweep(**self.keys))


@pytest.fixture(scope="module")
def scheduled(tmp_path_factory):
    """The last test kills its scheduler."""
    made = Bench(tmp_path_factory.mktemp("cluster"))
    try:
        made.start_scheduler()
        yield made
    finally:
        for process in made.processes:
            process.kill()
            process.wait()


@pytest.fixture
def bench(scheduled):
    yield scheduled
    (scheduled.folder / "order").unlink(missing_ok=True)


def test_a_worker_with_another_version_is_refused(bench):
    def set_version(version):
        from pyh2ad.studies.cluster import identity

        pyh2ad.__version__ = version
        identity.cache_clear()

    bench.keep_workers(2)
    with bench.client() as client:
        client.run(set_version, "0.0.9")
        with pytest.raises(OSError, match=r"worker at tcp://127.* has pyh2ad 0\.0\.9 .* but this"):
            bench.sweep()
        client.run(set_version, pyh2ad.__version__)


def test_the_numbers_are_the_same_though_a_worker_is_lost(bench):
    bench.keep_workers(2)
    bench.order_killed()
    clustered = bench.sweep()
    assert len(bench.workers()) == 1
    assert numbers(clustered) == numbers(sweep(**bench.keys))


def test_losing_the_last_worker(bench, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "WAIT_S", 0.4)
    bench.keep_workers(1)
    bench.order_killed()
    with pytest.raises(OSError, match=r"has had no workers for 0\.4 s"):
        bench.sweep(checkpoint=tmp_path / "resume")
    assert "no workers: waiting" in capsys.readouterr().err
    bench.assert_resumes(tmp_path / "resume")


def test_a_task_that_kills_its_workers(bench, tmp_path):
    bench.keep_workers(2)
    bench.order_killed(times=2)
    with pytest.raises(OSError, match="one task killed every worker that ran it"):
        bench.sweep(checkpoint=tmp_path / "resume")
    bench.assert_resumes(tmp_path / "resume")


def test_losing_the_scheduler(bench, tmp_path):
    bench.keep_workers(1)
    bench.order_killed(bench.scheduler)
    write_toml(study := tmp_path / "study.toml", bench.keys | {"array": ULA, "snapshots": 20})
    command = [sys.executable, "-m", "pyh2ad", "sweep", study, "--scheduler", bench.address]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 2
    assert "Traceback" not in ended.stderr
    assert f"Error: lost the connection to the scheduler {bench.address}" in ended.stderr
    assert "the same command resumes" in ended.stderr
    bench.assert_resumes(tmp_path / "study.csv.resume")
