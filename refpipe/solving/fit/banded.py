"""Least squares over points that move through time, solved as one banded system."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solveh_banded

from refpipe.core.arrays import Array

# A point, how many frames later, and the number that it is multiplied by.
type Term = tuple[int, int, float]


class Problem:
    def __init__(self, frames: int, points: int) -> None:
        self._width = 3 * points
        # _band[frame, row in the frame, distance below the diagonal]
        self._band = np.zeros((frames, self._width, 2 * self._width + 12))
        self._band[..., 0] = 1e-6
        self._right = np.zeros((frames, points, 3))

    def add(self, terms: Sequence[Term], target: Array | float, stiffness: Array) -> None:
        """Ask that a sum of points equal `target` at every frame that has the later frames it needs.

        `stiffness` is one over the variance: (n,), (n, 3) for each axis, or (n, 3, 3).
        """
        count = len(self._right) - max(lag for _, lag, _ in terms)
        if stiffness.ndim < 3:
            stiffness = np.reshape(stiffness, (len(stiffness), 1, -1)) * np.eye(3)
        stiffness = stiffness[:count]
        pull = (stiffness @ (np.zeros((count, 3)) + target)[..., None])[..., 0]
        axes = [(i, j) for i in range(3) for j in range(3) if stiffness[:, i, j].any()]
        for point, lag, factor in terms:
            self._right[lag : lag + count, point] += factor * pull
            for other, other_lag, other_factor in terms:
                offset = (other_lag - lag) * self._width + 3 * (other - point)
                for i, j in axes:
                    if offset + j >= i:
                        column = self._band[lag : lag + count, 3 * point + i, offset + j - i]
                        column += factor * other_factor * stiffness[:, i, j]

    def solve(self) -> Array:
        band = self._band.reshape(-1, self._band.shape[-1]).T
        solved = solveh_banded(band, self._right.ravel(), lower=True, overwrite_ab=True, check_finite=False)
        return np.asarray(solved.reshape(self._right.shape))
