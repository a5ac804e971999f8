"""The retry timer, on a clock of the test's own."""

import pytest

from pyh2ad.board import timing
from pyh2ad.board.link import DEFAULT_BAUD, DEFAULT_TIMEOUT_S


def wait(monkeypatch, baud, request_bytes, *, garbage=0, hello=False):
    """With no reply, the times of the retries and of giving up. `garbage` comes each 10 ms."""
    now, retries = 0.0, []
    monkeypatch.setattr(timing, "monotonic", lambda: now)
    timer = timing.RetryTimer(baud, DEFAULT_TIMEOUT_S)
    timer.start(request_bytes, prompt=not hello)
    while not timer.expired():
        now += 0.01
        timer.arrived(garbage)
        retries += [now] * timer.retry(damage=garbage > 0)
        assert now < 1000
    return retries, now


def test_silence_is_retried_ever_more_slowly(monkeypatch):
    retries, end = wait(monkeypatch, DEFAULT_BAUD, 13)
    assert [*retries, end] == pytest.approx([0.25, 0.75, 1.75, 2.5], abs=0.05)


@pytest.mark.parametrize("baud", [9600, DEFAULT_BAUD, 3_000_000])
def test_a_hello_that_draws_endless_garbage_ends_within_five_seconds(monkeypatch, baud):
    assert wait(monkeypatch, baud, 13, garbage=baud // 1000, hello=True)[1] < 4.5


def test_a_slow_line_gets_its_time(monkeypatch):
    retries, end = wait(monkeypatch, 1200, 1200)
    assert retries == pytest.approx([10.25, 20.75], abs=0.05)
    assert end == pytest.approx(22.5, abs=0.05)


def test_retries_on_damage_are_bounded(monkeypatch):
    retries, end = wait(monkeypatch, DEFAULT_BAUD, 13, garbage=100)
    assert 16 <= len(retries) <= 20
    assert end < 5
