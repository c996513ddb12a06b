"""An idle: one breath, and the weight drifting from foot to foot."""

from dataclasses import dataclass

import numpy as np

from refpipe.body.holding.solve import with_feet_at
from refpipe.core.arrays import Array
from refpipe.core.contacts import Contact, Ground
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about
from refpipe.core.skeleton import ARM, OUTWARD, PARTS, SIDES, Body, Pose, Side, sided
from refpipe.cycles.loop import laid_phases


@dataclass(frozen=True)
class _Sway:
    """A value that swings once a cycle. A part further from the hips moves later, which reads as weight."""

    rest: float
    swing: float = 0.0
    delay: float = 0.0  # as a share of the cycle

    def at(self, phases: Array) -> Array:
        return np.asarray(self.rest + self.swing * np.sin(2 * np.pi * (phases - self.delay)))


BREATH = 0.2  # its delay behind the weight
# Radians.
PELVIS_TILT, PELVIS_TURN = _Sway(0, 0.03), -0.04
CHEST_BOW, CHEST_TILT, CHEST_TURN = _Sway(0.02, -0.022, BREATH), _Sway(0, -0.012, 0.06), _Sway(0, 0.015)
NECK_BOW, HEAD_NOD, SHRUG = _Sway(0.15, -0.01, BREATH), _Sway(0, -0.012, 0.3), _Sway(0, 0.025, BREATH)
ARM_OUT, ARM_BACK, ARM_ROLL = _Sway(0.13, 0.015, 0.3), _Sway(0.06, 0.015, 0.35), -0.25
ELBOW, TOE_OUT = _Sway(-0.3, -0.025, 0.4), 0.15
# Legs. The knees are just unlocked.
HIP_HEIGHT, HIP_DRIFT = 0.985, _Sway(0, 0.018)
FOOT_OUT, FEET_BACK, LEAD_AHEAD = 0.02, 0.04, 0.04


def _trunk(phases: Array, toward: float) -> dict[str, Array]:
    return {
        "pelvis": about(FORWARD, PELVIS_TILT.at(phases) * toward) @ about(UP, PELVIS_TURN * toward),
        "chest": about(LEFT, CHEST_BOW.at(phases))
        @ about(FORWARD, CHEST_TILT.at(phases) * toward)
        @ about(UP, CHEST_TURN.at(phases) * toward),
        "neck": about(LEFT, NECK_BOW.at(phases)),
        "head": about(LEFT, HEAD_NOD.at(phases)),
    }


def _limbs(phases: Array, chest: Array, side: Side) -> dict[str, Array]:
    out = OUTWARD[side][0]
    upper = (
        about(FORWARD, out * ARM_OUT.at(phases))
        @ about(LEFT, ARM_BACK.at(phases))
        @ about(UP, out * ARM_ROLL)
    )
    return (
        {f"clavicle.{side}": chest @ about(FORWARD, out * SHRUG.at(phases)), f"upper_arm.{side}": upper}
        | dict.fromkeys(sided(ARM[2:], side), upper @ about(LEFT, ELBOW.at(phases)))
        | dict.fromkeys(sided(("thigh", "foot", "toe"), side), about(UP, out * TOE_OUT))
    )


def _ankle(body: Body, side: Side, lead: Side) -> Array:
    ahead = (LEAD_AHEAD if side == lead else -LEAD_AHEAD) - FEET_BACK
    beside = body.hip_width / 2 + FOOT_OUT * body.leg
    return np.asarray(OUTWARD[side] * beside + FORWARD * ahead * body.leg + UP * body.ankle_height)


def plain_idle(body: Body, frames: int, fps: float, lead: Side) -> Motion:
    """Return an idle with the lead foot ahead."""
    phases, toward = laid_phases(frames, fps), OUTWARD[lead][0]
    parts = _trunk(phases, toward)
    for side in SIDES:
        parts |= _limbs(phases, parts["chest"], side)
    drift = np.outer(HIP_DRIFT.at(phases) * toward, LEFT)
    hips = UP * body.ankle_height + (UP * HIP_HEIGHT + drift) * body.leg
    pose = Pose(hips, np.tile(np.eye(3), (len(phases), len(PARTS), 1, 1))).with_parts(parts)
    ankles = np.tile([_ankle(body, side, lead) for side in SIDES], (len(phases), 1, 1))
    times = phases * frames / fps
    plants = tuple(Contact(float(times[0]), float(times[-1]), foot, Ground()) for foot in sided(("foot",)))
    return with_feet_at(Motion.of(body, times, pose, plants), ankles)
