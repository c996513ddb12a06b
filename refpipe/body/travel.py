"""Travel over the ground, apart from the motion on top of it."""

import numpy as np

from refpipe.core.arrays import Array, interpolate, smooth
from refpipe.core.blocking import Blocking
from refpipe.core.motion import Motion
from refpipe.core.rotations import LEFT, UP, about, from_forward
from refpipe.core.scene import Camera

# Slower changes of place than this, in seconds, are travel; quicker ones are sway.
SWAY = 0.45
# A camera for a motion that has none: how far round from the front and how tipped; its height and its
# distance in legs; and its lens, in widths of the picture, which is long enough not to distort a stride.
AROUND, TIPPED = np.radians([72, -4])
HEIGHT, DISTANCE, FOCAL = 1.05, 7, 1.55


def cycle_span(blocking: Blocking) -> tuple[float, float]:
    return blocking.keys[0].time, blocking.keys[-1].time


def steadied(path: Array, samples: float) -> Array:
    """Smooth a path. Reflected through its ends, it keeps them, and a steady walk stays a straight line."""
    padded = np.pad(path, ((len(path) - 1,) * 2, (0, 0)), "reflect", reflect_type="odd")
    return smooth(padded, samples)[len(path) - 1 : 2 * len(path) - 1]


def travel(motion: Motion, blocking: Blocking, when: Array) -> Array:
    """Return how far the body has been carried by each time: evenly in a cycle, smoothly in a shot."""
    if blocking.cycle_frames:
        start, end = cycle_span(blocking)
        stride = motion.at(end).hips - motion.at(start).hips
        return np.multiply.outer((when - start) / (end - start), stride)
    hips = motion.pose.hips * [1, 1, 0]
    path = np.concatenate([steadied(hips[stretch], SWAY / motion.step) for stretch in motion.stretches])
    return interpolate(when, motion.times, path - path[0])


def showcase_camera(motion: Motion, blocking: Blocking) -> Camera:
    """Return a camera for a motion that has none: from the side and a little ahead, keeping pace."""
    start = cycle_span(blocking)[0]
    around = about(UP, AROUND)
    look = around @ about(LEFT, TIPPED) @ np.array([0.0, 1, 0])
    axes = from_forward(-look, around @ LEFT) @ np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
    ground = min((plant.target.ball[2] for plant in motion.plants if plant.end > start), default=0.0)
    centre = motion.at(start).hips * [1, 1, 0] + UP * (ground + HEIGHT * motion.body.leg)
    position = centre - look * DISTANCE * motion.body.leg + travel(motion, blocking, motion.times)
    return Camera(motion.times, position, np.tile(axes, (len(position), 1, 1)), np.full(len(position), FOCAL))
