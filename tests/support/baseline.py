"""The NumPy Root-MUSIC and MUSIC that speed ratios are measured against."""

import numpy as np


def root_music(x, sources):
    """The sources' phase steps between the channels of x, in radians."""
    n = len(x)
    signal = np.linalg.eigh((x @ x.conj().T).astype(complex))[1][:, n - sources :]
    # The polynomial has the sums along the diagonals of I - Us Usᴴ. Read with rows that are one
    # entry shorter, each row of a padded matrix moves one place on, and its diagonals are columns.
    padded = np.zeros((n, 2 * n), complex)
    padded[:, n - 1 :: -1] = signal @ signal.conj().T
    coefficients = -padded.ravel()[:-n].reshape(n, -1).sum(axis=0)
    coefficients[n - 1] += n
    companion = np.eye(2 * n - 2, k=-1, dtype=complex)
    companion[0] = coefficients[1:] / -coefficients[0]
    roots = np.linalg.eigvals(companion)
    inside = roots[np.abs(roots).argsort()[: n - 1]]
    return np.angle(inside[-sources:])


def numpy_baseline(array, sources=1):
    """One call of the baseline for each of the array's groups, as a function of a block."""
    groups = array.group_slices
    return lambda block: [root_music(block[rows], sources) for rows in groups]


def grid_music(steering, sources=1):
    """MUSIC over precomputed (channels, points) responses, as a function of a block that gives the
    best point. It projects on the noise's eigenvectors, as the textbook does."""
    responses = np.ascontiguousarray(steering / np.linalg.norm(steering, axis=0))

    def best_point(x):
        vectors = np.linalg.eigh((x @ x.conj().T).astype(complex))[1][:, :-sources]
        left = vectors.conj().T @ responses
        return (left.real**2 + left.imag**2).sum(axis=0).argmin()

    return best_point
