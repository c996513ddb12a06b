"""A cubic spline through evenly spaced samples. Loading scipy's own would add a twentieth to a first run."""

import numpy as np
from scipy.linalg import solve_banded

from refpipe.core.arrays import Array


def _bends(values: Array) -> Array:
    """Return the second derivatives. At each end two pieces are one cubic, so no bend is made up there."""
    second = np.diff(values, 2, axis=0)
    if len(second) < 2:
        return np.broadcast_to(second.sum(0), values.shape)
    bands = np.tile([[1.0], [4.0], [1.0]], len(second))
    bands[1, [0, -1]], bands[0, 1], bands[2, -2] = 6, 0, 0
    inner = solve_banded((1, 1), bands, 6 * second)
    return np.vstack([2 * inner[0] - inner[1], inner, 2 * inner[-1] - inner[-2]])


def splined(at: Array, times: Array, values: Array) -> Array:
    """Sample values along their first axis."""
    flat = values.reshape(len(times), -1)
    place, bends = np.interp(at, times, np.arange(len(times))), _bends(flat)
    first = place.astype(int).clip(max=len(times) - 2)
    gone = (place - first)[:, None]
    ends = (
        flat[end] * share + bends[end] * (share**3 - share) / 6
        for end, share in ((first, 1 - gone), (first + 1, gone))
    )
    return np.reshape(sum(ends), (len(at), *values.shape[1:]))
