"""Make a gait from a stride and a manner."""

from dataclasses import replace

import numpy as np

from refpipe.body.feet import plant_feet, settle_plants
from refpipe.core.contacts import Plant
from refpipe.core.manner import Manner
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about
from refpipe.core.shipped import shipped
from refpipe.core.skeleton import ARM, OUTWARD, PARTS, SIDES, Body, Pose, Side, sided
from refpipe.cycles.lengths import even_length
from refpipe.cycles.loop import Loop, laid_phases, lay_out, load_loop
from refpipe.cycles.pace import fitted_pace

# The textbook's lengths: 24 and 16 frames at 24 fps. An idle is one slow breath.
SECONDS = {"walk": 1.0, "run": 2 / 3, "idle": 3.0}
# Given more time for a cycle, people also shorten their stride, by this power of it.
SHORTENING = 0.3
# A limp hurries the sound foot down, by this share of the cycle.
LIMP_HURRY = 0.07


def standard_loop(gait: str) -> Loop:
    return replace(load_loop(shipped(f"data/{gait}.npz")), seconds=SECONDS[gait])


def usual_frames(seconds: float, manner: Manner, fps: float, on: int = 1) -> int:
    return even_length(seconds / manner.cadence * fps, on)


def _with_beat(loop: Loop, manner: Manner) -> Loop:
    left_lifts, right_lands, right_lifts = loop.footfalls
    hurry = LIMP_HURRY * float(np.clip(manner.limp, -1.5, 1.5))
    # However it is pushed, a walk keeps its double support and a run its flight.
    limits = (0.04, 0.24) if loop.action == "walk" else (-0.3, -0.05)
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
) -> tuple[Motion, Manner, int]:
    """Return a walk or a run laid out over the ground, what is left of its manner to apply, and its
    frames.
    """
    length = frames or usual_frames(loop.seconds, manner, fps, on)
    hurried = float(np.clip(loop.seconds / manner.cadence / (length / fps), 0.4, 1.3))
    stride = loop.stride * manner.step_length * (hurried**SHORTENING if frames else 1)
    length, stride = fitted_pace(loop, stride, length, fps, speed, rig_leg, frames is None, on)
    # Arms swing with the stride.
    swing = manner.arm_swing * (stride / (loop.stride * manner.step_length)) ** 0.7
    laid = lay_out(_with_beat(loop, manner).stretched(stride), length, fps, lead, on)
    return laid, replace(manner, step_length=1, arm_swing=swing), length


def plain_idle(body: Body, frames: int, fps: float, lead: Side) -> Motion:
    """Return an idle: one breath, and the weight drifting from foot to foot. The lead foot is ahead."""
    phases = laid_phases(frames, fps)
    toward = OUTWARD[lead][0]

    def wave(delay: float) -> np.ndarray:
        return np.sin(2 * np.pi * (phases - delay))

    drift, breath = wave(0) * toward, wave(0.2)
    chest = (
        about(LEFT, 0.02 - 0.022 * breath)
        @ about(FORWARD, -0.012 * wave(0.06) * toward)
        @ about(UP, 0.015 * drift)
    )
    parts = {"pelvis": about(FORWARD, 0.03 * drift) @ about(UP, -0.04 * toward), "chest": chest}
    parts |= {"neck": about(LEFT, 0.15 - 0.01 * breath), "head": about(LEFT, -0.012 * wave(0.3))}
    ankles = np.zeros((len(phases), 2, 3))
    for column, side in enumerate(SIDES):
        out = OUTWARD[side][0]
        upper = (
            about(FORWARD, out * (0.13 + 0.015 * wave(0.3)))
            @ about(LEFT, 0.06 + 0.015 * wave(0.35))
            @ about(UP, -out * 0.25)
        )
        parts |= {
            f"clavicle.{side}": chest @ about(FORWARD, out * 0.025 * breath),
            f"upper_arm.{side}": upper,
        }
        parts |= dict.fromkeys(sided(ARM[2:], side), upper @ about(LEFT, -0.3 - 0.025 * wave(0.4)))
        parts |= dict.fromkeys(sided(("thigh", "foot", "toe"), side), about(UP, out * 0.15))
        ankles[:, column] = OUTWARD[side] * (body.hip_width / 2 + 0.02 * body.leg) + UP * body.ankle_height
        ankles[:, column] += FORWARD * body.leg * (0.04 * out * toward - 0.04)
    hips = UP * (body.ankle_height + 0.985 * body.leg) + np.outer(drift, LEFT) * 0.018 * body.leg
    pose = Pose(hips, np.tile(np.eye(3), (len(phases), len(PARTS), 1, 1))).with_parts(parts)
    times = phases * frames / fps
    draft = Motion(
        body,
        times,
        pose,
        tuple(Plant(side, times[0], times[-1], (0, 0, 0)) for side in SIDES),
        np.ones(len(times)),
    )
    return plant_feet(replace(draft, plants=settle_plants(draft, ankles)), ankles)
