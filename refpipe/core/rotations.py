"""Rotations as 3x3 matrices, over any leading axes."""

import numpy as np

from refpipe.core.arrays import Array, across, dot, norm, unit

X, Y, Z = np.eye(3)
# A figure at rest faces -Y with its left at +X, as Rigify's does.
LEFT, FORWARD, UP = X, -Y, Z
_CROSSING = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)


def apply(rotation: Array, vectors: Array) -> Array:
    return np.asarray((rotation @ np.asarray(vectors)[..., None])[..., 0])


def inverse(rotation: Array) -> Array:
    return rotation.swapaxes(-1, -2)


def crossing(vector: Array) -> Array:
    """Return the matrix that crosses this vector with another."""
    return np.asarray((vector @ _CROSSING).reshape(*vector.shape[:-1], 3, 3))


def from_vector(vector: Array) -> Array:
    """Turn about a vector by its length in radians."""
    angle = norm(vector)[..., None, None]
    cross = crossing(unit(vector))
    return np.asarray(np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross)


def about(axis: Array, radians: Array | float) -> Array:
    return from_vector(axis * np.asarray(radians)[..., None])


def to_quaternion(rotation: Array) -> Array:
    """Return w, x, y, z, with w never negative."""
    trace = np.trace(rotation, axis1=-2, axis2=-1)
    skew = rotation - inverse(rotation)
    products = np.empty((*rotation.shape[:-2], 4, 4))
    products[..., 0, 0] = 1 + trace
    products[..., 0, 1:] = products[..., 1:, 0] = skew[..., [2, 0, 1], [1, 2, 0]]
    products[..., 1:, 1:] = rotation + inverse(rotation) + np.multiply.outer(1 - trace, np.eye(3))
    best = np.diagonal(products, axis1=-2, axis2=-1).argmax(-1)
    quaternion = unit(np.take_along_axis(products, best[..., None, None], -2)[..., 0, :])
    return np.where(quaternion[..., :1] < 0, -quaternion, quaternion)


def continuous(quaternions: Array) -> Array:
    """Flip signs along a run of quaternions, so that each is the short way from the one before."""
    flips = np.where(dot(quaternions[1:], quaternions[:-1]) < 0, -1, 1)
    return quaternions * np.cumprod(np.concatenate([[1], flips]))[:, None]


def to_vector(rotation: Array) -> Array:
    quaternion = to_quaternion(rotation)
    angle = 2 * np.arctan2(norm(quaternion[..., 1:]), quaternion[..., 0])
    return np.asarray(unit(quaternion[..., 1:]) * angle[..., None])


def between(start: Array, end: Array) -> Array:
    """Return the shortest turn from one direction to another."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    axis = np.cross(start, end)
    angle = np.arctan2(norm(axis), dot(start, end))
    any_axis = np.cross(start, np.eye(3)[abs(start).argmin(-1)])
    return about(unit(np.where(norm(axis)[..., None] < 1e-9, any_axis, axis)), angle)


def mix(start: Array, end: Array, share: Array | float) -> Array:
    """Go this share of the way from one rotation to another; beyond 1, go past it."""
    return np.asarray(from_vector(to_vector(end @ inverse(start)) * np.asarray(share)[..., None]) @ start)


def from_up(up: Array, left: Array) -> Array:
    """Return the rotation that points UP exactly along `up`, and LEFT as near `left` as it can."""
    up = unit(up)
    left = unit(across(left, up))
    return np.stack(np.broadcast_arrays(left, np.cross(up, left), up), -1)


def from_forward(forward: Array, left: Array) -> Array:
    """Return the rotation that points FORWARD exactly along `forward`."""
    return from_up(np.cross(forward, left), across(left, unit(forward)))


def nearest(matrices: Array) -> Array:
    """Make rotations again of matrices that were averaged or interpolated."""
    return from_up(matrices[..., 2], matrices[..., 0])


def heading(rotation: Array) -> Array:
    """Return the turn about the vertical, read from the side axis so that pitch cannot flip it."""
    return np.asarray(np.arctan2(rotation[..., 1, 0], rotation[..., 0, 0]))


def facing_of(turn: Array) -> Array:
    """Return a rotation's turn about the vertical, without its tilt."""
    return about(UP, heading(turn))


def wrapped(radians: Array) -> Array:
    return np.asarray((radians + np.pi) % (2 * np.pi) - np.pi)
