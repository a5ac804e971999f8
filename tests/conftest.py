import signal

import pytest

from pyh2ad import HybridArray
from support.accuracy import Gate
from support.paths import SHARED


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run accuracy tests at their whole size")
    parser.addoption("--no-skips", action="store_true", help="fail any test that skips")


def pytest_configure(config):
    config.addinivalue_line("markers", "accuracy: a Monte Carlo test that --full enlarges")
    # A shell's background job ignores Ctrl-C, and the tests that send it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _fail_skips(report, config):
    # The measured data and the shared released files lie outside the project, and may be absent.
    if (
        report.skipped
        and config.getoption("--no-skips")
        and str(SHARED) not in str(report.longrepr)
    ):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_skips((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_skips((yield), collector.config)


@pytest.fixture(scope="session")
def full(request):
    return request.config.getoption("--full")


@pytest.fixture
def gate(request, full):
    return Gate(request.node.name, full)


@pytest.fixture(scope="session")
def paper_array():
    return HybridArray((7, 11, 13), 16)


@pytest.fixture(scope="session")
def radar_file():
    path = SHARED / "data" / "ti-cascade" / "realData_demo.mat"
    if not path.exists():
        pytest.skip(f"the measured radar snapshot is not at {path}")
    return path
