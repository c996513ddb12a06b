"""A performer's joints through a stretch of motion capture. Metres, Z up."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from refpipe.core.arrays import Array, unit
from refpipe.core.rotations import LEFT, about, from_up
from training.mocap import JOINTS

type Joints = dict[str, Array]  # (frames, 3) for each of JOINTS

BODY = JOINTS[: JOINTS.index("face")]  # without the points that only orient the head and the hands
PELVIS_PITCH = 0.33  # radians, since CMU's hip joints are ahead of its root


def named(points: Array) -> Joints:
    return dict(zip(JOINTS, points.swapaxes(0, 1), strict=True))


def blur(values: Array, frames: float) -> Array:
    """Blur along the first axis. Unlike refpipe's `smooth`, this holds the ends."""
    return gaussian_filter1d(values, frames, axis=0, mode="nearest")


def middle(joints: Joints, name: str) -> Array:
    return (joints[f"{name}.L"] + joints[f"{name}.R"]) / 2


def lowest(joints: Joints, names: Iterable[str] = BODY) -> Array:
    """Return the height of the lowest of these joints, in each frame."""
    return np.min([joints[name][:, 2] for name in names], 0)


def trunk_axes(joints: Joints) -> tuple[Array, Array, Array, Array]:
    """Return the rotations of the pelvis, the belly, the ribs and the chest."""
    hips = unit(joints["hip.L"] - joints["hip.R"])
    shoulders = unit(joints["shoulder.L"] - joints["shoulder.R"])
    return (
        from_up(joints["pelvis"] - middle(joints, "hip"), hips) @ about(LEFT, PELVIS_PITCH),
        from_up(joints["spine"] - joints["pelvis"], 2 * hips + shoulders),
        from_up(joints["chest"] - joints["spine"], hips + shoulders),
        from_up(joints["neck"] - joints["chest"], shoulders),
    )


def chest_axes(joints: Joints) -> Array:
    return trunk_axes(joints)[-1]


def head_axes(joints: Joints) -> Array:
    up = joints["crown"] - joints["head"]
    return from_up(up, np.cross(up, joints["face"] - joints["head"]))
