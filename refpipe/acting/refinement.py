"""Correct the body's solve by a few close readings, which are noisy, and now and then wild."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from refpipe.core.arrays import Array, Seconds, dot, norm, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import Z, between
from refpipe.core.scene import Camera

ROUNDS = 4  # of finding the wild readings, and fitting without them
WILD = 2.0  # times a reading's usual error: one that far from the fit counts for half


@dataclass(frozen=True)
class Errors:
    """In radians."""

    reading: float  # of one close reading
    solve: float  # of the body's solve
    lasts: Seconds  # how long the solve stays wrong in the same way


def correction(times: Array, read_at: Array, offsets: Array, trust: Array, errors: Errors) -> Array:
    """Return the likeliest (n, k) error of the solve, from the (m, k) `offsets` of some readings from it.

    The error is taken to wander about zero, so it is carried between readings and fades away from them.
    """
    kept = np.exp(-np.diff(times) / errors.lasts)
    link = 1 / (errors.solve**2 * (1 - kept**2))
    prior = np.r_[1 / errors.solve**2, link] + np.r_[kept**2 * link, 0]
    samples = np.rint(np.interp(read_at, times, np.arange(len(times)))).astype(int)
    weights = trust / errors.reading**2
    for _ in range(ROUNDS):
        pulls = np.zeros((len(times), offsets.shape[1]))
        np.add.at(pulls, samples, weights[:, None] * offsets)
        diagonal = prior + np.bincount(samples, weights, len(times))
        fitted = solveh_banded([np.r_[0, -kept * link], diagonal], pulls)
        weights = trust / (errors.reading**2 + (norm(offsets - fitted[samples]) / WILD) ** 2)
    return np.asarray(fitted)


def crop_axes(camera: Camera, times: Array, pixels: Array, size: tuple[int, int]) -> Array:
    """Return the rotations to the world from crops at these pixels, which a model takes as seen head on."""
    camera = camera.at(times)
    rays = np.column_stack([(pixels - np.array(size) / 2) / size[0], camera.focal])
    return np.asarray(camera.rotation @ between(Z, rays))


def depth_of(motion: Motion, camera: Camera, part: Array) -> tuple[Array, Array]:
    """Return the angle by which a limb's part points at the lens, and the axis that turns it further."""
    along, sight = part[..., 2], camera.sight(motion.times, motion.joints()["collar"])
    return np.arcsin(dot(along, sight).clip(-1, 1)), unit(np.cross(along, sight))


def solved_near(motion: Motion, times: Array) -> Array:
    """Say which of these times the motion covers."""
    after = np.searchsorted(motion.times, times).clip(1, len(motion.times) - 1)
    gaps = np.minimum(abs(motion.times[after] - times), abs(motion.times[after - 1] - times))
    return np.asarray(gaps <= motion.step)
