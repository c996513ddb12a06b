"""Make a gait from a stride and a manner."""

from dataclasses import replace

import numpy as np

from refpipe.core.manner import Manner
from refpipe.core.motion import Motion
from refpipe.core.shipped import shipped
from refpipe.core.skeleton import Side
from refpipe.cycles.lengths import even_length
from refpipe.cycles.loop import Loop, lay_out
from refpipe.cycles.pace import fitted_pace
from refpipe.results.storage import load

# The textbook's lengths: 24 and 16 frames at 24 fps. An idle is one slow breath.
SECONDS = {"walk": 1.0, "run": 2 / 3, "idle": 3.0}
# Given more time for a cycle, people also shorten their stride, by this power of it.
SHORTENING = 0.3
# A limp hurries the sound foot down, by this share of the cycle.
LIMP_HURRY = 0.07
WORST_LIMP = 1.5  # beyond this the beat stays, or the sound foot would have no swing left
# The share of a cycle for which both feet are down, each step. Below zero, neither is.
OVERLAPS = {"walk": (0.04, 0.24), "run": (-0.3, -0.05)}
HURRY_RANGE = (0.4, 1.3)  # of the usual tempo; outside it the stride changes no further
SIDE_SURGE = 0.5  # a step to the side is a push and a wait, so it cannot be as even as one ahead
SWING_POWER = 0.7  # arms swing with this power of the stride


def standard_loop(gait: str) -> Loop:
    """Any walk is as long as the one that goes ahead."""
    if gait == "strafe-right":
        return standard_loop("strafe-left").mirrored()
    loop = replace(load(shipped(f"data/{gait}.npz"), Loop), seconds=SECONDS.get(gait, SECONDS["walk"]))
    return loop.steadied(SIDE_SURGE) if gait == "strafe-left" else loop.steadied()


def usual_frames(seconds: float, manner: Manner, fps: float, on: int = 1) -> int:
    return even_length(seconds / manner.cadence * fps, on)


def _with_beat(loop: Loop, manner: Manner) -> Loop:
    left_lifts, right_lands, right_lifts = loop.footfalls
    hurry = LIMP_HURRY * float(np.clip(manner.limp, -WORST_LIMP, WORST_LIMP))
    # However it is pushed, a walk keeps its double support and a run its flight.
    limits = OVERLAPS[loop.action]
    left_overlap, right_overlap = np.clip(
        np.array([left_lifts - right_lands, right_lifts - 1]) + manner.stance, *limits
    ).tolist()
    return loop.timed((right_lands - hurry + left_overlap, right_lands - hurry, 1 + right_overlap))


def plain_steps(
    loop: Loop,
    manner: Manner,
    frames: int | None,
    fps: float,
    lead: Side,
    speed: float | None,
    rig_leg: float | None,
    on: int = 1,
    gait: str | None = None,
) -> tuple[Motion, Manner, int]:
    """Return a walk or a run laid out over the ground, what is left of its manner to apply, and its
    frames.
    """
    length = frames or usual_frames(loop.seconds, manner, fps, on)
    hurried = float(np.clip(loop.seconds / manner.cadence / (length / fps), *HURRY_RANGE))
    stride = loop.stride * manner.step_length * (hurried**SHORTENING if frames else 1)
    length, stride = fitted_pace(loop, stride, length, fps, speed, rig_leg, frames is None, on, gait)
    swing = manner.arm_swing * (stride / (loop.stride * manner.step_length)) ** SWING_POWER
    laid = lay_out(_with_beat(loop, manner).stretched(stride), length, fps, lead, on)
    return laid, replace(manner, step_length=1, arm_swing=swing), length
