"""Each antenna's gain ahead of a combiner, as a least-squares problem with learnt variances.

A look hears v = gains * (wiring @ antennas), where `wiring` holds the combiner, the shifters and
the source's own phases. The unknowns are the logarithms of those gains, and for each recording the
logarithm of its source's power, and its noise. The residuals are

    across   the part of v that lies across the measured signal vector, whatever the source did;
    power    the look's power, less that of a steady source;
    priors   on the antennas' levels and phases, and loose ones on the rest.

Each residual's variance is that of its noise, plus shares of four unknown ones: the model's own
error, the source's fading, and the spread of the antennas' levels and of their phases. MacKay's
iteration sets those four to what makes the measurements likeliest.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pyh2ad.base.checks import Complexes, Reals

ERROR, FADING, LEVELS, PHASES = range(4)
FIRST_VARIANCES = np.array([0.02, 0.05, 0.1, 0.5]) ** 2
_LEAST_VARIANCES = np.array([1e-3, 1e-3, 1e-2, 1e-2]) ** 2
_LOOSE = 25.0
"""The variance of a logarithm that is left to the data."""
_STEPS, _ROUNDS, _SETTLED = 40, 12, 0.01


class Heard(NamedTuple):
    """What some channels with one phase reference heard in one look."""

    wiring: Complexes
    """(channels, antennas)"""
    channels: slice
    recording: int
    signal: Complexes
    noise: float
    """Of one channel, on the scale of `signal`, which is the recording's."""
    snapshots: float


class Fit(NamedTuple):
    unknowns: Reals
    variances: Reals
    covariance: Reals
    """Of the unknowns."""
    surprise: float
    """Minus the logarithm of the evidence."""


class AntennaModel:
    """The unknowns are the real parts of the channels' and the antennas' logarithms, then their
    imaginary parts, then each recording's log power, and then its noise."""

    def __init__(self, looks: Sequence[Heard], channels: int) -> None:
        self._looks, self.channels = looks, channels
        self.antennas = looks[0].wiring.shape[1]
        self._gains = channels + self.antennas
        self._of = np.array([look.recording for look in looks])
        self._recordings = int(self._of.max()) + 1
        self._across = [np.linalg.svd(look.signal[None].conj())[2][1:] for look in looks]
        signal = np.array([np.vdot(look.signal, look.signal).real for look in looks]) + 1e-12
        noise, snapshots = np.array([(look.noise, look.snapshots) for look in looks]).T
        self._power, widths = signal, np.array([len(look.signal) for look in looks])
        self.equations = int(np.sum(2 * widths - 1))
        self._usual = self._means(signal)
        shares = self._usual[self._of] / signal / widths
        # One channel cannot tell its noise from its signal.
        floors = np.full(self._recordings, 1e-12)
        if (widths == 1).all():
            floors = self._usual**2
        blocks = [
            # Both parts of a complex residual have half of its variance.
            np.tile(
                np.repeat(
                    _variances(noise / signal * (1 + noise / signal) / snapshots, ERROR, shares)
                    / 2,
                    widths - 1,
                    axis=0,
                ),
                (2, 1),
            ),
            _variances((signal + widths * noise) ** 2 / snapshots, ERROR, 2 * shares * signal**2)
            + _variances(0 * signal, FADING, signal**2),
            _variances(np.full(channels, _LOOSE)),
            _variances(np.full(self.antennas, 1e-12), LEVELS, 1.0),
            _variances(np.full(channels, _LOOSE)),
            _variances(np.full(self.antennas, 1e-12), PHASES, 1.0),
            _variances(np.full(self._recordings, _LOOSE)),
            _variances(floors),
        ]
        self._variances = np.vstack(blocks)

    def _means(self, values: Reals) -> Reals:
        return np.asarray(np.bincount(self._of, values) / np.bincount(self._of))

    def logarithms(self, unknowns: Reals) -> Complexes:
        """Of the channels' gains, and then the antennas'."""
        return unknowns[: self._gains] + 1j * unknowns[self._gains : 2 * self._gains]

    def start(self, gains: Complexes, antennas: Complexes) -> Reals:
        logs = np.log(np.concatenate([gains, antennas]))
        heard = [gains[look.channels] * (look.wiring @ antennas) for look in self._looks]
        powers = self._usual / (self._means(np.array([np.vdot(v, v).real for v in heard])) + 1e-12)
        return np.concatenate([logs.real, logs.imag, np.log(powers), 0 * powers])

    def guesses(self) -> list[Complexes]:
        """Of the channels' and the antennas' gains. Were the channels' part of the antennas', the
        `across` residuals would be linear in those. Sound antennas are one subspace of that."""
        pairs = list(zip(self._looks, self._across, strict=True))
        rows = np.vstack(
            [across @ look.wiring * np.linalg.norm(look.signal) for look, across in pairs]
        )
        ones, form = np.ones(self._gains, np.complex128), rows.conj().T @ rows
        fed = np.zeros((self.channels, self.antennas))
        for look in self._looks:
            fed[look.channels] = look.wiring != 0
        sound, free = (np.linalg.eigh(each)[1][:, 0] for each in (fed @ form @ fed.T, form))
        shared = fed @ free
        if not rows.size or (fed.sum(axis=0) != 1).any():
            return [ones]
        logs = (
            np.angle(sound),
            np.zeros(self.antennas),
            np.angle(shared),
            np.angle(free * (shared.conj() @ fed)),
        )
        return [np.exp(1j * np.concatenate(logs[:2])), np.exp(1j * np.concatenate(logs[2:]))]

    def _residuals(self, unknowns: Reals) -> tuple[Reals, Reals]:
        """And their derivatives."""
        channels, count, size = self.channels, self._gains, len(unknowns)
        factors = np.exp(self.logarithms(unknowns))
        log_powers, noises = unknowns[2 * count :].reshape(2, -1)
        missed, turning = [], []
        excess, rising = np.empty(len(self._looks)), np.zeros((len(self._looks), size))
        for index, (look, across) in enumerate(zip(self._looks, self._across, strict=True)):
            slopes = np.zeros((len(look.signal), count), np.complex128)
            slopes[:, channels:] = factors[look.channels, None] * look.wiring * factors[channels:]
            v = slopes.sum(axis=1)
            slopes[:, look.channels] = np.diag(v)
            energy, along = np.vdot(v, v).real + 1e-30, v.conj() @ slopes
            missed.append(across @ v / np.sqrt(energy))
            turning.append(across @ (slopes - np.outer(v, along / energy)) / np.sqrt(energy))
            power = np.exp(log_powers[look.recording])
            excess[index] = power * energy + noises[look.recording] - self._power[index]
            rising[index, : 2 * count] = 2 * power * np.concatenate([along.real, -along.imag])
            rising[index, 2 * count + look.recording :: self._recordings] = power * energy, 1
        misses, turns = np.concatenate(missed), np.vstack(turning)
        turned = np.block([[turns.real, -turns.imag], [turns.imag, turns.real]])
        return (
            np.concatenate([misses.real, misses.imag, excess, unknowns]),
            np.vstack([np.pad(turned, ((0, 0), (0, size - 2 * count))), rising, np.eye(size)]),
        )

    def _wrapped(self, unknowns: Reals) -> Reals:
        phases = slice(self._gains, 2 * self._gains)
        unknowns[phases] = (unknowns[phases] + np.pi) % (2 * np.pi) - np.pi
        return np.clip(unknowns, -40, 40)

    def descend(self, unknowns: Reals, variances: Reals) -> tuple[Reals, float]:
        """The nearest minimum of the weighted squares, and its value, by Levenberg's method."""
        weights = 1 / (self._variances @ np.append(1.0, variances))
        residuals, slopes = self._residuals(unknowns)
        cost, damping = weights @ residuals**2, 1e-6
        for _ in range(_STEPS):
            curvature, pull = (slopes.T * weights) @ slopes, slopes.T @ (weights * residuals)
            gains = curvature.diagonal()[: 2 * self._gains].mean()
            while damping < 1e4:
                step = np.linalg.solve(curvature + damping * gains * np.eye(len(pull)), pull)
                trial = self._wrapped(unknowns - step)
                found = self._residuals(trial)
                if (lower := weights @ found[0] ** 2) <= cost:
                    break
                damping *= 10
            else:
                break
            settled = cost - lower < _SETTLED and damping < 1e-5
            unknowns, (residuals, slopes), cost, damping = trial, found, lower, damping / 10
            if settled:
                break
        return unknowns, float(cost)

    def fit(self, unknowns: Reals, variances: Reals) -> Fit:
        """From a start. A variance of 0 stays so."""
        for done in range(_ROUNDS + 1):
            unknowns, cost = self.descend(unknowns, variances)
            residuals, slopes = self._residuals(unknowns)
            total = self._variances @ np.append(1.0, variances)
            slopes /= np.sqrt(total)[:, None]
            curvature = slopes.T @ slopes
            covariance = np.asarray(np.linalg.inv(curvature))
            shares = self._variances[:, 1:] * variances / total[:, None]
            free = 1 - np.sum((slopes @ covariance) * slopes, axis=1)
            # Half a residual that agrees holds a variance of which the data say nothing.
            ratios = (residuals**2 / total @ shares + 0.5) / (free @ shares + 0.5)
            learnt = np.clip(variances * ratios, _LEAST_VARIANCES, 4.0) * (variances > 0)
            if done == _ROUNDS or np.allclose(learnt, variances, rtol=0.1, atol=0):
                break
            variances = learnt
        surprise = (cost + np.log(total).sum() + np.linalg.slogdet(curvature).logabsdet) / 2
        return Fit(unknowns, variances, covariance, float(surprise))

    def _weighted(self, fit: Fit, shares: Reals) -> Iterator[tuple[slice, Reals]]:
        """Each run of channels with one phase reference, and its antennas' shares of power."""
        levels = np.exp(2 * fit.unknowns[self.channels : self._gains])
        for part in {look.channels.start: look.channels for look in self._looks}.values():
            powers = shares[part] * levels
            yield part, powers / powers.sum(axis=1, keepdims=True)

    def doubts(self, fit: Fit, shares: Reals) -> Reals:
        """Each channel's variance, as a share of its power under a random code, for antennas that
        have these (channels, antennas) `shares` in it. What all have in common is no error."""
        count, channels = self._gains, self.channels
        both = fit.covariance[:count, :count] + fit.covariance[count : 2 * count, count : 2 * count]
        variances = np.zeros(channels)
        for part, weights in self._weighted(fit, shares):
            common = np.zeros(count)
            common[part], common[channels:] = 1 / len(weights), weights.mean(axis=0)
            own = both.diagonal() - 2 * both @ common
            pairs = own[part, None] + own[channels:] + 2 * both[part, channels:]
            variances[part] = np.sum(weights * pairs, axis=1) + common @ both @ common
        return np.maximum(variances, 0)

    def differences(self, fit: Fit, rival: Fit, shares: Reals) -> Reals:
        """Between two fits, as `doubts` measures them."""
        logs, squares = self.logarithms(rival.unknowns - fit.unknowns), np.zeros(self.channels)
        for part, weights in self._weighted(fit, shares):
            ratios = np.exp(logs[part, None] + logs[self.channels :])
            ratios /= np.sum(weights * ratios) / len(weights)
            squares[part] = np.sum(weights * np.abs(ratios - 1) ** 2, axis=1)
        return squares


def _variances(known: Reals, kind: int | None = None, shares: Reals | float = 0.0) -> Reals:
    """A row for each residual: its known variance, and then its shares of the unknown ones."""
    rows = np.zeros((len(known), 1 + len(FIRST_VARIANCES)))
    rows[:, 0] = known
    if kind is not None:
        rows[:, 1 + kind] = shares
    return rows
