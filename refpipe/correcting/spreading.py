"""Guess each bone's error at every moment from its error at a few: Gaussian-process regression.

A solve errs alike a moment later, and alike when the same pose comes again. The known errors also show how
far the camera's tilt is wrong, and how much to believe each second opinion, which differs from clip to clip.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds, dot

# How much of an error's variance has each cause. docs/accuracy.md says how they were weighed.
OF_THE_MOMENT, OF_THE_STRETCH, OF_THE_PART, OF_THE_BODY, OF_THE_BONE, OF_THE_CAMERA = (
    0.06,
    0.25,
    0.55,
    0.4,
    0.06,
    0.04,
)
# What is peculiar to one key fades over about this long, and the error of a stretch over this.
MOMENT: Seconds = 0.08
STRETCH: Seconds = 0.5
# Two poses are alike while their unit vectors are about this near: those of a part, and of the whole body.
PART_ALIKE, BODY_ALIKE = 0.6, 1.7
# How widely the belief in each second opinion may vary: the tracker's own 3D, and the landmarks.
OPINIONS = np.array([1.5, 5.0])


@dataclass(frozen=True)
class Bone:
    """One of a body's unit vectors at some times, in level axes that look along +Y."""

    times: Array  # (n,)
    vectors: Array  # (n, 3)
    part: Array  # (n, m) the vectors that make its part's pose, end to end
    body: Array  # and the whole body's
    spread: Array  # (n,) how far off it is expected to be, beside the others
    opinions: Array  # (n, OPINIONS, 3) how each would change it

    def __getitem__(self, rows: Array) -> "Bone":
        return Bone(*(values[rows] for values in vars(self).values()))


def _alike(one: Array, other: Array, within: float) -> Array:
    return np.asarray(np.exp((2 * one @ other.T - dot(one, one)[:, None] - dot(other, other)) / within**2))


def _own(one: Bone, other: Bone) -> Array:
    """Return the covariance of one bone's errors at two sets of times."""
    apart = abs(one.times[:, None] - other.times)
    passing = (
        OF_THE_MOMENT * np.exp(-apart / MOMENT)
        + OF_THE_STRETCH * np.exp(-apart / STRETCH)
        + OF_THE_PART * _alike(one.part, other.part, PART_ALIKE)
        + OF_THE_BODY * _alike(one.body, other.body, BODY_ALIKE)
    )
    return np.asarray(passing * np.outer(one.spread, other.spread) + OF_THE_BONE)


def _shared(bone: Bone) -> Array:
    """Return (3, n, causes): what the errors of every bone along each axis are in proportion to."""
    camera = np.broadcast_to(np.sqrt(OF_THE_CAMERA) * bone.vectors, (3, *bone.vectors.shape))
    return np.concatenate([camera, np.sqrt(OPINIONS) * bone.opinions.transpose(2, 0, 1)], -1)


def spread_errors(bones: Sequence[Bone], known: Sequence[Array], errors: Sequence[Array]) -> list[Array]:
    """Return each bone's (n, 3) errors.

    Each bone has some `known` rows, and `errors` there. The causes that bones share are solved for first.
    """
    seen = [bone[rows] for bone, rows in zip(bones, known, strict=True)]
    inverses = [np.linalg.pinv(_own(bone, bone), hermitian=True) for bone in seen]
    shared = list(map(_shared, seen))
    weighed = [causes.swapaxes(1, 2) @ inverse for causes, inverse in zip(shared, inverses, strict=True)]
    normal = np.eye(shared[0].shape[-1]) + sum(map(np.matmul, weighed, shared))
    amounts = np.linalg.solve(normal, sum(map(np.matmul, weighed, (error.T[..., None] for error in errors))))
    found = []
    for bone, there, inverse, causes, error in zip(bones, seen, inverses, shared, errors, strict=True):
        own = _own(bone, there) @ (inverse @ (error - (causes @ amounts)[..., 0].T))
        found.append((_shared(bone) @ amounts)[..., 0].T + own)
    return found


def unexplained(bone: Bone, known: Array) -> Array:
    """Return the share of a bone's expected error that is left, once it is known at some rows."""
    alike = _own(bone, bone[known])
    explained = dot(alike @ np.linalg.pinv(alike[known], hermitian=True), alike)
    whole = (OF_THE_MOMENT + OF_THE_STRETCH + OF_THE_PART + OF_THE_BODY) * bone.spread**2 + OF_THE_BONE
    return np.asarray(np.sqrt((1 - explained / whole).clip(0, 1)))
