import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, Tracker, VectorSensor, simulate
from pyh2ad.vector import directions_of, great_circle
from support.accuracy import rms
from support.results import made_result

ULA = HybridArray.ula(16)


def seen(angles, snr_db=0.0, array=ULA, seed=1, **options):
    return Estimator(array, **options)(simulate(array, angles, snr_db, 100, seed))


def test_a_track_starts_coasts_and_ends():
    levels = np.array([0.0] * 5 + [-np.inf] * 2 + [0.0] + [-np.inf] * 3 + [0.0] * 3)[:, None]
    history = Tracker(ULA, coast=2).update_batch(seen(np.full((14, 1), 10.0), levels))
    states = [
        "".join(f"{track.state[:3]}{track.id or ''}" for track in tracks) for tracks in history
    ]
    assert states == [
        *["ten"] * 2, *["con1"] * 3, *["coa1"] * 2, "con1", *["coa1"] * 2, "", *["ten"] * 2, "con2"
    ]  # fmt: skip
    assert history[4][0].std < history[5][0].std < history[6][0].std
    assert (history[4][0].source, history[5][0].source) == (0, None)


def test_it_is_the_textbook_kalman_filter_while_nothing_surprises_it():
    # A noise-free block has almost no error, so the same noisy one is used throughout.
    found = seen([10.0])
    tracker = Tracker(ULA, acceleration=0.01, initial_rate=0.3)
    systematic = found.systematic_std[0] ** 2
    variance = found.std[0] ** 2 - systematic
    p = np.diag([variance, 0.3**2])
    tracker.update(found)
    for dt in (1, 1, 3, 0.5, 1):
        f = np.array([[1, dt], [0, 1]])
        p = f @ p @ f.T + 0.01**2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        p -= np.outer(p[0], p[0]) / (p[0, 0] + variance)
        (track,) = tracker.update(found, dt)
        expected = found.angles[0], np.sqrt(p[0, 0] + systematic)
        assert (track.angle, track.std) == pytest.approx(expected)


def test_filtering_beats_single_blocks_and_finds_the_rate():
    truth = -30 + 0.1 * np.arange(600)
    found = seen(truth[:, None], -5, sources=1)
    tracks = [tracks[0] for tracks in Tracker(ULA).update_batch(found)][100:]
    errors = [track.angle for track in tracks] - truth[100:]
    assert rms(errors) < 0.45 * rms(found.angles[:, 0] - truth)
    assert 0.5 < rms(errors) / rms([track.std for track in tracks]) < 1.3
    assert np.mean([track.rate for track in tracks]) == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize("snr_db", [0, 30])
def test_a_manoeuvring_source_keeps_its_track(snr_db):
    blocks = np.arange(400)
    for truth in (20 * np.sin(blocks / 30), 0.3 * np.abs(blocks - 200)):
        found = seen(truth[:, None], snr_db, sources=1)
        history = Tracker(ULA).update_batch(found)[3:]
        assert {track.id for tracks in history for track in tracks if track.id} == {1}
        errors = [tracks[0].angle for tracks in history] - truth[3:]
        assert rms(errors) < 2 * rms(found.angles[:, 0] - truth)


def test_crossing_sources_keep_their_tracks():
    path = np.linspace(-20, 20, 81)
    history = Tracker(ULA).update_batch(seen(np.column_stack([path, -path]), 10))
    first, last = ({track.id: round(track.angle) for track in history[k]} for k in (2, -1))
    assert (first, last) == ({1: -19, 2: 19}, {1: 20, 2: -20})


def test_a_stray_bearing_leaves_the_track_alone():
    angles = np.full((20, 1), 10.0)
    angles[12] = 14
    history = Tracker(ULA).update_batch(seen(angles))
    assert [track.state for track in history[12]] == ["coasting", "tentative"]
    assert [(track.id, round(track.angle)) for track in history[-1]] == [(1, 10)]


def test_an_ambiguous_block_starts_no_track_but_feeds_one_through_its_alias():
    sparse = HybridArray.ula(16, spacing=1.0)
    ambiguous = seen([40.0], array=sparse)
    assert ambiguous.status == "ambiguous"
    assert Tracker(ULA).update(ambiguous) == []
    for angle in (*ambiguous.angles, *ambiguous.aliases):
        tracker = Tracker(ULA)
        tracker.update_batch(seen(np.full((5, 1), angle)))
        (track,) = tracker.update(ambiguous)
        assert (track.state, track.angle) == ("confirmed", pytest.approx(angle, abs=0.1))


@pytest.mark.parametrize("toward", [(0, 1, 0), (0, 0, 1)], ids=["wrap", "pole"])
def test_the_vector_sensor_is_followed_round_the_sphere(toward):
    sensor = VectorSensor((30, 60))
    turn = np.radians(np.arange(-40.25, 140, 0.5))[:, None]
    truth = directions_of(np.cos(turn) * [1, 0, 0] + np.sin(turn) * toward)
    found = seen(truth[:, None], 15, sensor, sources=1)
    history = Tracker(sensor).update_batch(found)[30:]
    assert {track.id for tracks in history for track in tracks if track.id} == {1}
    tracked = np.array([tracks[0].angle for tracks in history])
    assert ((tracked[:, 0] >= 0) & (tracked[:, 0] <= 360)).all()
    assert rms(great_circle(tracked, truth[30:])) < 0.5 * rms(
        great_circle(found.angles[:, 0], truth)
    )
    assert history[0][0].rate == pytest.approx(0.5 * np.array(toward[1:]), abs=0.1)


def test_a_coasting_track_stays_in_view_and_finite():
    tracker = Tracker(ULA, coast=100)
    tracker.update_batch(seen(np.arange(40.0, 60, 2)[:, None], 20))
    silence = seen([])
    for elapsed in [1] * 40 + [0, 1e9, 1e9]:
        (track,) = tracker.update(silence, elapsed)
        assert abs(track.angle) <= 90
        assert np.isfinite([track.rate, track.std]).all()


def erring(angle, random, systematic):
    std = float(np.hypot(random, systematic))
    return made_result([angle], std, (systematic / std) ** 2)


@pytest.mark.parametrize(("random", "systematic"), [(0.3, 0.1), (0.1, 0.1), (0.001, 0.5)])
def test_a_track_does_not_average_away_the_arrays_error(random, systematic):
    rng, ratios, reported = np.random.default_rng(1), [], []
    for bias in rng.normal(0, systematic, 150):
        tracker = Tracker(ULA)
        # Each block's own estimate of the systematic error scatters by 30%.
        for noise, scatter in zip(
            rng.normal(0, random, 60), rng.gamma(11, 1 / 11, 60), strict=True
        ):
            tracks = tracker.update(erring(10 + bias + noise, random, scatter * systematic))
        assert [track.id for track in tracks] == [1]
        ratios.append((tracks[0].angle - 10) / tracks[0].std)
        reported.append(tracks[0].std)
    assert rms(ratios) == pytest.approx(1, abs=0.15)
    assert np.std(reported) < 0.1 * np.mean(reported)


def test_the_arrays_error_does_not_slow_a_track():
    path = 10 + np.sin(np.arange(100) / 10) + np.random.default_rng(2).normal(0, 0.02, 100)
    flawless, flawed = Tracker(ULA), Tracker(ULA)
    for angle in path:
        (exact,), (track,) = (
            flawless.update(erring(angle, 0.02, 0)),
            flawed.update(erring(angle, 0.02, 1)),
        )
        assert (track.angle, track.std) == pytest.approx((exact.angle, np.hypot(exact.std, 1)))


def test_the_systematic_error_lies_along_the_spheres_worse_axis():
    tracker = Tracker(VectorSensor())
    for _ in range(100):
        (track,) = tracker.update(made_result([(40.0, 60.0)], (2.0, 0.5), 1.0))
    assert track.std == pytest.approx(1)


@pytest.mark.parametrize(("jump", "tracks"), [(2, 1), (4, 2)])
def test_the_gate_allows_for_a_change_in_the_arrays_error(jump, tracks):
    tracker = Tracker(ULA)
    for _ in range(20):
        tracker.update(erring(10, 0.01, 0.6))
    assert len(tracker.update(erring(10 + jump, 0.01, 0.6))) == tracks


def test_a_constant_neither_starts_nor_feeds_a_track():
    tracker, constant = Tracker(ULA), made_result([0.1], 0.1, 0, "ambiguous", "constant")
    assert tracker.update(constant) == []
    for _ in range(3):
        tracker.update(made_result([0.0], 0.1))
    (track,) = tracker.update(constant)
    assert (track.state, track.angle) == ("coasting", 0)


def test_bad_input():
    with pytest.raises(ValueError, match="argument"):
        Tracker(ULA).update(made_result([1.0], 0.1, np.nan))
    with pytest.raises(ValueError, match="acceleration"):
        Tracker(ULA, acceleration=-1)
    with pytest.raises(ValueError, match="elapsed"):
        Tracker(ULA).update(seen([1.0]), np.nan)
    with pytest.raises(ValueError, match="kind of sensor"):
        Tracker(VectorSensor()).update(seen([1.0]))
    with pytest.raises(TypeError, match="update_batch"):
        Tracker(ULA).update(seen([[1.0]]))
    with pytest.raises(TypeError, match="Result"):
        Tracker(ULA).update([41.0])
