"""When a second view starts, from the motion that both views show."""

import numpy as np
import scipy  # which loads its slow `signal` only once that is used: most takes have one view

from refpipe.core.arrays import Array, Seconds, smooth
from refpipe.solving.fit.joints import CAMERA, HIPS, total
from refpipe.solving.lifter.features import RATE

# What is slower than this is posture, which two takes of one performer share. The rest is this take's own.
POSTURE: Seconds = 0.6
SHORTEST_OVERLAP: Seconds = 0.8
# A walk lines up at every stride, so this many offsets are tried in earnest.
CANDIDATES = 3
# A likeness is taken to be no better than this, so that a brief, perfect one cannot beat a long, good one.
BEST_LIKENESS = 0.97


def movement(points: Array) -> Array:
    """Return each joint's quick motion about the hips."""
    about_hips = points[:, :CAMERA] - total(points, HIPS)[:, None]
    return about_hips - smooth(about_hips, POSTURE * RATE)


def _on_ticks(times: Array, points: Array) -> tuple[Array, Array]:
    """Return the movement at every tick from the first on, and whether the subject was seen at each."""
    ticks = np.round((times - times[0]) * RATE).astype(int)
    moving, seen = np.zeros((ticks[-1] + 1, CAMERA, 3)), np.zeros(ticks[-1] + 1)
    moving[ticks], seen[ticks] = movement(points), 1
    return moving, seen


def _summed(first: Array, second: Array) -> Array:
    """Return, for each lag, the sum over all joints and moments of the products of two signals."""
    return np.asarray(sum(scipy.signal.correlate(a, b) for a, b in zip(first.T, second.T, strict=True)))


def likely_offsets(times: Array, points: Array, other_times: Array, other_points: Array) -> list[Seconds]:
    """Return the offsets at which two fits move most alike, whichever way their cameras face."""
    (own, own_seen), (other, other_seen) = _on_ticks(times, points), _on_ticks(other_times, other_points)
    # As complex numbers, the best turn about the vertical leaves the size of the sum.
    level = abs(_summed(own[..., 0] + 1j * own[..., 1], other[..., 0] + 1j * other[..., 1]))
    agreement = level + _summed(own[..., 2], other[..., 2])
    energy = scipy.signal.correlate((own**2).sum((1, 2)), other_seen) + scipy.signal.correlate(
        own_seen, (other**2).sum((1, 2))
    )
    likeness = (2 * agreement / np.maximum(energy, 1e-9)).clip(0, BEST_LIKENESS)
    overlap = scipy.signal.correlate(own_seen, other_seen).clip(0) / RATE
    evidence = np.arctanh(likeness) * np.sqrt(overlap) * (overlap >= SHORTEST_OVERLAP)
    peaks = scipy.signal.find_peaks(evidence)[0]
    best = peaks[np.argsort(-evidence[peaks])[:CANDIDATES]]
    lags = scipy.signal.correlation_lags(len(own), len(other))[best]
    return [float(times[0] - other_times[0] + lag / RATE) for lag in lags]
