"""How a motion carries its weight: the curves that an animator reads, and their sizes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from refpipe.body.load import Load, loaded_centre
from refpipe.body.travel import travel
from refpipe.core.arrays import Array, dot, norm, smooth, unit
from refpipe.core.blocking import Blocking
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, UP, about, apply, heading, wrapped
from refpipe.core.skeleton import SIDES, Joints

# Turns slower than this, in seconds, are a change of course and not a swing.
COURSE = 0.45
PAUSE = 1.7  # a step that takes this many times the usual is a stop, and has no part in the pace


def course(motion: Motion) -> Array:
    """Return which way the body faces at each sample, without its swing from step to step."""
    turned = np.unwrap(heading(motion.pose["pelvis"] + motion.pose["chest"]))
    return about(UP, smooth(turned, COURSE / motion.step))


def twist_of(motion: Motion) -> Array:
    return wrapped(heading(motion.pose["chest"]) - heading(motion.pose["pelvis"]))


@dataclass(frozen=True)
class Carry:
    """Curves over the motion's samples. Sideways is positive to the body's left."""

    times: Array
    centre: Array  # (n, 3) of gravity, with any load
    feet_sideways: Array  # (n, 2) each planted foot from the centre of gravity; NaN while it swings
    feet_ahead: Array  # (n, 2)
    hip_height: Array
    twist_deg: Array
    hip_drop_deg: Array
    head_deg: Array  # how far the face strays from its steady direction
    arm_swing_deg: Array  # (n, 2)
    leg_swing_deg: Array  # (n, 2)
    hand_height: Array  # (n, 2)


def _swing(at: Joints, start: str, end: str, ahead: Array) -> Array:
    limbs = np.stack([at[f"{end}.{side}"] - at[f"{start}.{side}"] for side in SIDES], 1)
    return np.asarray(np.degrees(np.arctan2(dot(limbs, ahead[:, None]), -limbs[..., 2])))


def carry_of(motion: Motion, blocking: Blocking, load: Load | None) -> Carry:
    """Measure a motion from its first key to its last."""
    at, facing = motion.joints(), course(motion)
    centre, ahead = loaded_centre(motion.body, motion.pose, load), apply(facing, FORWARD)
    feet = np.stack([(at[f"heel.{side}"] + at[f"tip.{side}"]) / 2 - centre for side in SIDES], 1)
    feet[~np.column_stack([motion.planted(side) for side in SIDES])] = np.nan
    face = apply(motion.pose["head"], FORWARD)
    climbed = travel(motion, blocking, motion.times)[:, 2]
    curves = (
        motion.times,
        centre,
        dot(feet, facing[:, None, :, 0]),
        dot(feet, ahead[:, None]),
        at["hips"][:, 2] - climbed,
        np.degrees(twist_of(motion)),
        np.degrees(np.arcsin(motion.pose["pelvis"][:, 2, 0].clip(-1, 1))),
        np.degrees(np.arccos(dot(face, unit(smooth(face, COURSE / motion.step))).clip(-1, 1))),
        _swing(at, "shoulder", "wrist", ahead),
        _swing(at, "hip", "ankle", ahead),
        np.column_stack([at[f"wrist.{side}"][:, 2] - climbed for side in SIDES]),
    )
    first, last = blocking.keys[0].time - motion.step, blocking.keys[-1].time + motion.step
    return Carry(*(curve[(motion.times >= first) & (motion.times <= last)] for curve in curves))


def pace_of(motion: Motion, blocking: Blocking) -> dict[str, float]:
    """Return cadence, stride and speed as the action plays, if it has a whole step."""
    contacts = [key for key in blocking.keys if key.kind == "contact"]
    steps = np.array([(a.time, b.time) for a, b in pairwise(contacts) if a.side != b.side]).reshape(-1, 2)
    seconds = steps[:, 1] - steps[:, 0]
    steps = steps[seconds < PAUSE * np.median(seconds)] if len(steps) else steps
    if not len(steps):
        return {}
    hips = motion.at(steps).hips
    moves = hips[:, 1] - hips[:, 0]
    metres = float(norm(moves.sum(0))) if blocking.cycle_frames else float(norm(moves).sum())
    total = float(np.diff(steps).sum()) * blocking.timeline.retime
    return {
        "cadence_spm": round(60 * len(steps) / total, 1),
        "stride_m": round(2 * metres / len(steps), 3),
        "speed_mps": round(metres / total, 3),
        "speed_kmh": round(3.6 * metres / total, 2),
    }


def sizes_of(carry: Carry) -> dict[str, float]:
    """Return the range of each curve."""
    sizes = {
        "bounce_cm": 100 * np.ptp(carry.hip_height),
        "twist_deg": np.ptp(carry.twist_deg),
        "hip_drop_deg": np.ptp(carry.hip_drop_deg),
        "head_wobble_deg": carry.head_deg.mean(),
    }
    for column, side in enumerate(SIDES):
        sizes[f"arm_swing_{side}_deg"] = np.ptp(carry.arm_swing_deg[:, column])
        sizes[f"hand_rise_{side}_cm"] = 100 * np.ptp(carry.hand_height[:, column])
    return {name: round(float(size), 1) for name, size in sizes.items()}
