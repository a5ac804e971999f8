"""A smooth model of a table of measured responses.

Each row has a phase and a level of its own. So the rows are scaled to one power, and then turned
to the phases at which a series fits them best. The series' order, and the ridge that steadies it
across gaps, are those that best predict each row from the others.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _core
from pyh2ad.base.checks import Complexes, Reals, unmasked
from pyh2ad.sensors.coverage import covered_view
from pyh2ad.sensors.sphere import scattered, unit_vectors
from pyh2ad.sensors.table import Table, pattern_order
from pyh2ad.sensors.views import View

_MOST_ORDER = {1: 900, 2: 50}
_LEAST_ROWS = 4
_MOST_SEARCHED_ROWS = 6000
"""The order is chosen on this many, and the series then fitted to them all."""
_RIDGES = 10.0 ** np.arange(-11.0, 1.0)
"""As shares of the largest eigenvalue of the terms' Gram matrix."""
_TURNING_RIDGE = 1e-5
"""The one with which the rows are first turned, before their noise is known."""
_LEAST_SPARE = 2.0
_TAIL = 4.5
"""The series ends this many of the taper's widths past its order, 80 dB down."""
_STEPS = 60
"""Of Lanczos's method, and of the accelerated descent that follows it."""
_PATIENCE = 4
"""The search ends after this many orders that are no better than one that fits."""
_EXACT, _FITS, _USELESS = 1e-4, 0.3, 0.7
"""Relative errors."""


def fit_table(angles: ArrayLike, responses: ArrayLike) -> Table:
    directions, rows = _checked(angles, responses)
    usable = np.asarray(np.isfinite(rows).all(axis=1) & rows.any(axis=1))
    if len(np.unique(directions[usable], axis=0)) < _LEAST_ROWS:
        raise ValueError(
            f"a table needs at least {_LEAST_ROWS} directions whose responses are free of NaN"
        )
    view = covered_view(directions, usable)
    pairs, rows = _merged(view.pairs(directions[usable]), _unit(rows[usable]))
    stride = -(-len(rows) // _MOST_SEARCHED_ROWS)
    some = scattered(len(rows)) * stride < 1
    best = _search(view, pairs[some], rows[some])
    if best.error > _USELESS:
        raise ValueError(
            f"a row of the table cannot be told from the others (the error is {best.error:.0%}): "
            "its directions are too far apart, too noisy, or not in degrees"
        )
    series = best.series if stride == 1 else _refit(view, pairs, rows, best)
    pattern = np.ascontiguousarray(
        series.T * _taper(view.angles, best.order) * np.sqrt(rows.shape[1])
    )
    return Table(pattern, view, _aperture(view, pairs[some], best.order, series), best.error)


def _checked(angles: ArrayLike, responses: ArrayLike) -> tuple[Reals, Complexes]:
    directions, rows = unmasked("angles", angles), unmasked("responses", responses)
    if directions.dtype.kind not in "iuf" or rows.dtype.kind not in "iufc":
        raise TypeError("a table's angles must be real numbers, and its responses complex ones")
    if directions.ndim == 0 or directions.shape[1:] not in ((), (2,)):
        raise ValueError(
            f"angles must be (directions,) or (directions, 2), not shape {directions.shape}"
        )
    if rows.ndim != 2 or len(rows) != len(directions) or rows.shape[1] < 2:
        raise ValueError(
            f"for {len(directions)} directions, responses must be ({len(directions)}, channels), "
            f"with a column for each of at least 2 channels, not {rows.shape}"
        )
    if not (np.abs(directions) <= ((360, 90) if directions.ndim == 2 else 360)).all():
        raise ValueError(
            "a table's angles must be free of NaN: degrees from -360 to 360, and elevations from "
            "-90 to 90"
        )
    return directions.astype(np.float64), rows.astype(np.complex128)


def _unit(rows: Complexes) -> Complexes:
    rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300))


def _merged(pairs: Reals, rows: Complexes) -> tuple[Reals, Complexes]:
    """One row for each direction, since a repeat would predict a row that is left out."""
    places = np.round(unit_vectors(pairs), 9) + 0.0
    _, first, group = np.unique(places, axis=0, return_index=True, return_inverse=True)
    sums = np.zeros((len(first), rows.shape[1]), dtype=np.complex128)
    np.add.at(
        sums, group.ravel(), _phases(_inner(rows, rows[first[group.ravel()]]))[:, None] * rows
    )
    return pairs[first], _unit(sums)


def _times(matrix: Reals, values: Complexes) -> Complexes:
    """A real matrix's product, without making it complex."""
    return np.asarray(matrix @ np.ascontiguousarray(values).view(np.float64)).view(np.complex128)


def _inner(first: Complexes, second: Complexes) -> Complexes:
    """Row by row."""
    return np.asarray(np.vecdot(first, second))


def _phases(values: Complexes) -> Complexes:
    """Each over its size, or 1 for 0."""
    sizes = np.abs(values)
    empty = sizes < 1e-300
    return np.asarray((values + empty) * (1 / (sizes + empty)))


def _taper(angles: int, order: int) -> Reals:
    """How large each term is expected to be. An array r wavelengths in radius has terms of one size
    up to the order 2π r, and beyond that they die away as Bessel functions do."""
    width = 0.7 * order ** (1 / 3)
    beyond = np.maximum(np.arange(order + int(_TAIL * width) + 1) - order, 0)
    counts = 2 * np.arange(len(beyond)) + 1 if angles == 2 else [1] + [2] * (len(beyond) - 1)
    return np.repeat(np.exp(-((beyond / width) ** 1.5)), counts)


def _terms(view: View, order: int, pairs: Reals) -> Reals:
    taper = _taper(view.angles, order)
    return _core.pattern_basis(view.angles, pattern_order(view.angles, len(taper)), pairs) * taper


class _Smoother:
    """Ridge regression on some terms."""

    def __init__(self, terms: Reals) -> None:
        # The singular values and vectors, from the smaller Gram matrix, which is far quicker.
        tall = len(terms) >= terms.shape[1]
        powers, vectors = np.linalg.eigh(terms.T @ terms if tall else terms @ terms.T)
        kept = powers > 0.1 * _RIDGES[0] * powers[-1]
        self.powers, vectors = powers[kept], vectors[:, kept]
        self.to_series = vectors / np.sqrt(self.powers) if tall else terms.T @ vectors / self.powers
        self.basis = terms @ self.to_series if tall else vectors

    def _shares(self, ridge: float) -> Reals:
        return np.asarray(self.powers / (self.powers + ridge * self.powers[-1]))

    def spare(self, rows: Complexes, ridge: float) -> float:
        """The real numbers that the series leaves unexplained, for each phase that is turned."""
        shares = np.pad(self._shares(ridge), (len(rows) - len(self.powers), 0))
        # A share that is taken from every component alike tells no row from its neighbours.
        unexplained = (shares[-1] - shares) / max(np.ptp(shares), 1e-300)
        return float(2 * rows.shape[1] * unexplained.mean())

    def steadied(self, rows: Complexes, ridge: float) -> float:
        """The least ridge from this one on at which turning the rows cannot hide their noise."""
        enough = (r for r in _RIDGES if r >= ridge and self.spare(rows, r) >= _LEAST_SPARE)
        return float(next(enough, _RIDGES[-1]))

    def _weights(self, rows: Complexes, ridge: float) -> Complexes:
        return self._shares(ridge)[:, None] * _times(self.basis.T, rows)

    def smooth(self, rows: Complexes, ridge: float) -> Complexes:
        return _times(self.basis, self._weights(rows, ridge))

    def series(self, rows: Complexes, ridge: float) -> Complexes:
        """(terms, channels)"""
        return _times(self.to_series, self._weights(rows, ridge))

    def errors(self, rows: Complexes) -> Reals:
        """For each ridge, that of each row's prediction from the others, at whatever phase and
        level suit it."""
        shares = np.array([self._shares(ridge) for ridge in _RIDGES])
        parts, squares = _times(self.basis.T, rows), []
        for share, own in zip(shares, shares @ (self.basis**2).T, strict=True):
            predicted = _times(self.basis, share[:, None] * parts) - own[:, None] * rows
            level = _inner(predicted, rows) / np.maximum(_inner(predicted, predicted).real, 1e-300)
            missed = rows - level[:, None] * predicted
            squares.append(np.vdot(missed, missed).real)
        return np.asarray(np.sqrt(np.array(squares) / len(rows) / (1 - 1 / rows.shape[1])))

    def agreement(self, rows: Complexes, turns: Complexes, ridge: float) -> Complexes:
        """The Hermitian operator A, where turnsᴴ A turns is the energy that the series explains."""
        return _inner(rows, self.smooth(turns[:, None] * rows, ridge))


def _leading_turns(smoother: _Smoother, rows: Complexes, start: Complexes) -> Complexes:
    """The phases of the agreement's leading eigenvector: unlike a chain from row to row, they are
    right across a gap."""
    krylov = np.zeros((min(_STEPS, len(rows)), len(rows)), dtype=np.complex128)
    images, vector, ridge = krylov.copy(), start, smoother.steadied(rows, _TURNING_RIDGE)
    for step in range(len(krylov)):
        for _ in range(2):
            vector = vector - (krylov[:step] @ vector.conj()).conj() @ krylov[:step]
            vector = vector / max(float(np.linalg.norm(vector)), 1e-300)
        krylov[step] = vector
        vector = images[step] = smoother.agreement(rows, vector, ridge)
    return _phases(np.linalg.eigh(krylov.conj() @ images.T)[1][:, -1] @ krylov)


def _settled(smoother: _Smoother, rows: Complexes, turns: Complexes, ridge: float) -> Complexes:
    """Fit the series and the phases in turn, with Nesterov's momentum."""
    last = turns
    for step in range(_STEPS):
        ahead = _phases(turns + step / (step + 3) * (turns - last))
        last, turns = turns, _phases(smoother.agreement(rows, ahead, ridge))
    return turns


class _Fit(NamedTuple):
    error: float
    order: int
    ridge: float
    turns: Complexes
    series: Complexes


def _fit(smoother: _Smoother, order: int, rows: Complexes, turns: Complexes, ridge: float) -> _Fit:
    ridge = smoother.steadied(rows, ridge)
    turns = _settled(smoother, rows, turns, ridge)
    # The phases are not left out with their rows, and they hide one spare number each.
    spare = smoother.spare(rows, ridge)
    hidden = (1 - 0.5 / rows.shape[1]) / (1 - 1 / spare) if spare >= _LEAST_SPARE else np.inf
    turned = turns[:, None] * rows
    error, ridge = min(zip(smoother.errors(turned).tolist(), _RIDGES.tolist(), strict=True))
    return _Fit(
        min(1.0, (error + 1e-12) * hidden**0.5), order, ridge, turns, smoother.series(turned, ridge)
    )


def _orders(view: View, rows: int) -> Iterator[int]:
    """Up to one with more degrees of freedom, within the view, than there are rows."""
    share = np.ptp(view.azimuth) / 360
    if view.angles == 2:
        share *= np.ptp(np.sin(np.radians(view.elevation))) / 2
    most = rows / (2 * share) if view.angles == 1 else np.sqrt(rows / share)
    order = 1
    while order <= min(most, _MOST_ORDER[view.angles]):
        yield order
        order = max(order + 1, round(order * 1.15))


def _search(view: View, pairs: Reals, rows: Complexes) -> _Fit:
    fits: list[_Fit] = []
    turns = _phases(rows[:, np.abs(rows).min(axis=0).argmax()]).conj()
    for order in _orders(view, len(rows)):
        smoother = _Smoother(_terms(view, order, pairs))
        best = min(fits, key=_error) if fits else None
        starts = [(_leading_turns(smoother, rows, turns), _TURNING_RIDGE)]
        starts += [(best.turns, best.ridge)] if best else []
        fits.append(min((_fit(smoother, order, rows, *start) for start in starts), key=_error))
        turns = fits[-1].turns
        if fits[-1].error < _EXACT:
            break
        if len(fits) > _PATIENCE and min(map(_error, fits[:-_PATIENCE])) <= min(
            _FITS, *map(_error, fits)
        ):
            break
    return min(fits, key=_error)


def _error(fit: _Fit) -> float:
    return fit.error


def _refit(view: View, pairs: Reals, rows: Complexes, fit: _Fit) -> Complexes:
    """To all the rows, in pieces, each turned to agree with the fit to some of them."""
    gram, moments = np.zeros((len(fit.series),) * 2), np.zeros_like(fit.series)
    for first in range(0, len(rows), _MOST_SEARCHED_ROWS):
        piece = slice(first, first + _MOST_SEARCHED_ROWS)
        terms = _terms(view, fit.order, pairs[piece])
        turns = _phases(_inner(rows[piece], _times(terms, fit.series)))
        gram += terms.T @ terms
        moments += _times(terms.T, turns[:, None] * rows[piece])
    gram += fit.ridge * np.linalg.eigvalsh(gram)[-1] * np.eye(len(gram))
    return np.asarray(np.linalg.solve(gram, moments), dtype=np.complex128)


def _aperture(view: View, pairs: Reals, order: int, series: Complexes) -> tuple[float, float]:
    """A filled aperture of width w turns its response by 2π w / √12 for each radian."""
    step = 1e-3  # degrees

    def responses(shift: tuple[float, float]) -> Complexes:
        return _unit(_times(_terms(view, order, pairs + shift), series))

    here, widths = responses((0, 0)), []
    for shift, level in (((step, 0.0), np.cos(np.radians(pairs[:, 1]))), ((0.0, step), 1.0)):
        there = responses(shift)
        turned = np.linalg.norm(there - _inner(here, there)[:, None] * here, axis=1)
        rate = turned / np.radians(step) / np.maximum(level, 0.1)
        widths.append(float(np.quantile(rate, 0.95) * np.sqrt(12) / (2 * np.pi)))
    return widths[0], widths[1]
