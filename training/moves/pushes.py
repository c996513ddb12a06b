"""A mean of many performers is fainter than any of them, so each shape is pushed until it reads."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, interpolate
from refpipe.cycles.moves.shape import Shape

# A body that has stopped sinks by this many legs, and its pelvis, chest and head go on by these radians,
# for each leg a second that it had.
SETTLE_DIP, SETTLE_BOW = 0.012, np.array([0.012, 0.025, 0.025])
LEANS_ON: Seconds = 0.1  # after its foot has lifted, a start is at its furthest forward


@dataclass(frozen=True)
class Push:
    """Multiples of what was measured."""

    bow: float
    sink: float
    arms_back: float = 1.5
    arms_forward: float = 1.5
    arms_out: float = 1.0
    roll: float = 1.0
    lift: float = 1.0


PUSHES = {
    "idle-to-walk": Push(2.6, 2),
    "walk-to-idle": Push(2, 1, lift=0.8),
    "walk-to-run": Push(1.7, 2),
    "run-to-walk": Push(2, 2),
    "run-to-idle": Push(1.6, 3, arms_forward=2.2),
    "turn-left": Push(0.8, 1, arms_back=1, roll=1.6, lift=2),
    "jump": Push(1.5, 1.4, arms_back=1.7, arms_forward=4.5, arms_out=0.5, roll=1.5),
}


def _moved(shape: Shape, curve: Array, peak: Seconds, to: Seconds, until: Seconds) -> Array:
    """Bring one moment of a curve to another time, and leave it alone from `until`."""
    source = np.interp(shape.times, [0, to, until, shape.seconds + 1], [0, peak, until, shape.seconds + 1])
    return interpolate(source, shape.times, curve)


def _anticipated(name: str, shape: Shape) -> Shape:
    """People overlap the parts of a wind-up. One key can show them only if they come together."""
    first, times = shape.steps[0], shape.times
    if name == "jump":
        before = times < first.lifts
        back, lowest = (times[curve[before].argmin()] for curve in (shape.arms[:, 0], shape.rise))
        return replace(shape, arms=_moved(shape, shape.arms, back, lowest, first.lifts))
    if name == "idle-to-walk":
        leans = times[shape.bow[:, 1].argmax()]
        return replace(shape, bow=_moved(shape, shape.bow, leans, first.lifts + LEANS_ON, shape.seconds))
    return shape


def pushed(name: str, shape: Shape) -> Shape:
    shape, push = _anticipated(name, shape), PUSHES[name]
    rise, bow = shape.rise * np.where(shape.rise < 0, push.sink, 1), shape.bow * push.bow
    arms = shape.arms * [1, push.arms_out, 1]
    arms[:, 0] *= np.where(arms[:, 0] < 0, push.arms_back, push.arms_forward)
    if not shape.speeds[1]:
        landed = shape.steps[-1].lands
        settles = np.sin(np.pi * ((shape.times - landed) / (shape.seconds - landed)).clip(0)) ** 2
        rise = rise - settles * SETTLE_DIP * shape.speeds[0]
        bow = bow + np.outer(settles, SETTLE_BOW * shape.speeds[0]) - bow.clip(None, 0) * settles[:, None]
    return replace(
        shape, rise=rise, bow=bow, arms=arms, roll=shape.roll * push.roll, lift=shape.lift * push.lift
    )
