"""Each channel's noise and gain, and from them a calibration."""

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.words import channel_list
from pyh2ad.calibration.fit import Measurement, fit_channels
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome
from pyh2ad.hil.rig import Rig, complex_samples, decibels, upper_median
from pyh2ad.sensors.gains import Calibration

_NOISE_SNAPSHOTS = 192
_REGRESSORS = 16
_DEAF_DB = -20.0
_GAIN_STEP_DB = 6.0
_MOST_CLIPPED = 0.001


def _usual(levels_db: Reals) -> float:
    """The median of the channels that are alive, even if only one of two is."""
    return float(np.median(levels_db[levels_db > upper_median(levels_db) + _DEAF_DB]))


def _own_noise(z: Complexes) -> Reals:
    """The power in each channel that the others do not explain, so an emitter may stay on.

    With one source that is 1 / inv(R)[c, c] = noise[c] / (1 - snr[c] / (1 + sum(snr))).
    """
    channels, snapshots = z.shape
    scatter = z @ z.conj().T + 1e-3 * np.eye(channels)  # a dead channel's row is zeros
    power = scatter.diagonal().real / (snapshots - 1)
    noise = unexplained = 1 / np.linalg.inv(scatter).diagonal().real / (snapshots - channels)
    for _ in range(3):
        snr = np.maximum(power / noise - 1, 0)
        noise = unexplained * (1 - snr / (1 + snr.sum()))
    return np.asarray(noise)


def _background(rig: Rig) -> tuple[Reals, Complexes]:
    """Each channel's noise power and DC offset."""
    silent = rig.silence()
    count = min(_NOISE_SNAPSHOTS, rig.info.max_snapshots)
    blocks = [rig.board.capture(count).samples for _ in range(-(-_NOISE_SNAPSHOTS // count))]
    z = complex_samples(np.concatenate(np.array(blocks), axis=1))
    mean = z.mean(axis=1)
    runs = np.array_split(z - mean[:, None], -(-len(z) // _REGRESSORS))
    # With an emitter on, the mean may be its own, at 0 Hz.
    return np.concatenate([_own_noise(run) for run in runs]), mean * silent


def _gains(rig: Rig, signal: Complexes, expected: Complexes) -> Complexes:
    """From the stimulus's own covariance. The median is 0 dB, and each aperture's phase 0."""
    stimulus = Measurement("the stimulus", signal, rig.snapshots, expected)
    gains = np.zeros(len(signal), complex)
    for run in rig.info.apertures:
        fit = fit_channels([stimulus], run)
        gains[run] = fit.amplitudes * fit.gains
        gains[run] *= np.exp(-1j * np.angle(gains[run].sum()))
    return np.asarray(gains / 10 ** (_usual(decibels(np.abs(gains) ** 2)) / 20))


def _gain_steps(rig: Rig, before: Reals, offset: Complexes) -> Reals:
    """How far, in dB, each channel's level misses a step of the gain."""
    start = rig.board.gain_db
    if rig.info.gain_range_db is None:
        return np.zeros(len(before))
    step = rig.board.set_gain(max(start - _GAIN_STEP_DB, rig.info.gain_range_db[0])) - start
    after = rig.powers() - np.abs(offset) ** 2
    rig.board.set_gain(start)
    return decibels(after) - decibels(before) - step


def _finding(rig: Rig, channel: int, noise_db: float, gain_db: float, step_db: float) -> str | None:
    limits = rig.tolerances
    if channel in rig.deaf:
        quiet = noise_db < -limits.noise_db
        return "is dead: it has neither signal nor noise" if quiet else "has noise but no signal"
    if abs(gain_db) > limits.gain_db:
        return f"has a gain {gain_db:+.1f} dB from the median"
    if abs(noise_db) > limits.noise_db:
        return f"has noise {noise_db:+.1f} dB from the median"
    if abs(step_db) > limits.gain_db:
        return f"misses a step of the gain by {step_db:+.1f} dB"
    return None


def _unheard(rig: Rig, noise_db: Reals) -> list[Finding]:
    """An emitter that only one channel hears cannot be told from that channel's noise."""
    weak = np.flatnonzero(noise_db < noise_db.max() - 2 * rig.tolerances.noise_db).tolist()
    if len(weak) == 1:
        rig.unfit = "only one channel is left to hear the stimulus"
        return [Finding(f"channel {weak[0]} is dead, or has noise but no signal", (weak[0],))]
    rig.unfit = "most channels do not see the stimulus"
    return [Finding(f"{rig.unfit}: is it on, and where the bench says?")]


def check(rig: Rig) -> Outcome:
    rig.stimulate()
    noise, offset = _background(rig)
    rig.offset, noise_db = offset, decibels(noise) - _usual(decibels(noise))
    rig.stimulate()
    block = rig.board.covariance(snapshots=rig.snapshots)
    assert block.covariance is not None
    if block.clipped > _MOST_CLIPPED:
        rig.unfit = f"the stimulus clips {block.clipped:.1%} of the samples: lower it"
        raise CannotRun(rig.unfit)
    total = block.covariance / block.snapshots - np.outer(offset, offset.conj())
    signal = total - np.diag(noise)
    snr_db = float(decibels(upper_median(signal.diagonal().real / np.maximum(noise, 1))))
    if snr_db < 0:
        return Outcome("", _unheard(rig, noise_db))

    expected = rig.response(block.array)
    # A channel that the stimulus should lift less than 0 dB over its noise cannot be judged.
    lit = decibels(np.abs(expected) ** 2 / np.median(np.abs(expected) ** 2)) + snr_db >= 0
    gains = _gains(rig, signal, expected)
    rig.gains = gains if lit.all() else None
    gain_db = np.where(lit, decibels(np.abs(gains) ** 2), 0)
    step_db = _gain_steps(rig, total.diagonal().real, offset)
    rig.deaf = set(np.flatnonzero(gain_db < _DEAF_DB).tolist())
    findings = [
        Finding(f"channel {channel} {text}", (channel,))
        for channel, levels in enumerate(zip(noise_db, gain_db, step_db, strict=True))
        if (text := _finding(rig, channel, *levels))
    ]
    if not findings and lit.all():
        rig.calibration = Calibration(gains, rig.info.frequency)
    floor_dbfs = _usual(decibels(noise)) - float(decibels(rig.info.full_scale**2))
    live = gain_db >= _DEAF_DB
    unlit = channel_list(np.flatnonzero(~lit))
    return Outcome(
        f"noise {floor_dbfs:.0f} dBFS ±{np.abs(noise_db[live]).max():.1f} dB, "
        f"gain ±{np.abs(gain_db[live]).max():.1f} dB, stimulus {snr_db:.0f} dB over the noise",
        findings,
        {
            "noise_dbfs": floor_dbfs,
            "receiver_gain_db": block.gain_db,
            "noise_db": noise_db.tolist(),
            "gain_db": gain_db.tolist(),
            "phase_deg": np.angle(gains, deg=True).tolist(),
        },
        untested=None if lit.all() else f"the emitter barely reaches {unlit}: raise it, or move it",
    )
