"""Array helpers that every stage uses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Seconds = float


def norm(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def dot(a: Array, b: Array) -> Array:
    return (a * b).sum(-1)


def across(vectors: Array, axis: Array) -> Array:
    """Return the part of each vector that is square to a unit axis."""
    return vectors - axis * dot(vectors, axis)[..., None]


def runs(flags: Array) -> list[tuple[int, int]]:
    """Return each stretch of true values as (first, one past the last)."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], np.asarray(flags, int), [0]])))
    return [(int(a), int(b)) for a, b in zip(edges[::2], edges[1::2], strict=True)]


def peaks(curve: Array, least: float) -> Iterator[tuple[int, float]]:
    """Yield the peaks that stand at least this far above the ground on both sides, and how far that is."""
    for peak in np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:])) + 1:
        drops = []
        for side in (curve[peak::-1], curve[peak:]):
            higher = np.flatnonzero(side > curve[peak])
            drops.append(curve[peak] - side[: higher[0] if len(higher) else None].min())
        if min(drops) >= least:
            yield int(peak), float(min(drops))


def interpolate(at: Array | float, times: Array, values: Array) -> Array:
    """Sample values linearly along their first axis, holding the ends."""
    place = np.interp(at, times, np.arange(len(times)))
    before = np.floor(place).astype(int)
    after = np.minimum(before + 1, len(times) - 1)
    share = np.reshape(place - before, np.shape(place) + (1,) * (values.ndim - 1))
    return values[before] * (1 - share) + values[after] * share


def smooth(values: Array, sigma: float, weights: Array | None = None) -> Array:
    """Blur along the first axis with a centred Gaussian of `sigma` samples, so nothing is late."""
    count, reach = len(values), max(1, int(3 * sigma + 0.5))
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-6)) ** 2)
    weights = np.ones(count) if weights is None else weights + 1e-9

    def blur(column: Array) -> Array:
        return np.convolve(column, kernel)[reach : reach + count]

    columns = [blur(column * weights) for column in values.reshape(count, -1).T]
    return (np.column_stack(columns) / blur(weights)[:, None]).reshape(values.shape)


def ease(share: Array | float) -> Array:
    """Rise from 0 to 1 with no corner at either end."""
    clipped = np.clip(share, 0, 1)
    return np.asarray(clipped * clipped * (3 - 2 * clipped))
