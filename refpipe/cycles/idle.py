"""An idle: one breath, with the weight on one leg."""

from dataclasses import dataclass

import numpy as np

from refpipe.body.holding.solve import with_feet_at
from refpipe.core.arrays import Array, norm
from refpipe.core.contacts import Contact, Ground
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about
from refpipe.core.skeleton import ARM, OTHER, OUTWARD, PARTS, SIDES, Body, Pose, Side, joints, sided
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
# Radians, towards the leg that bears the weight. That hip is high, and the shoulder above it low.
PELVIS_BOW, PELVIS_TILT, PELVIS_TURN = 0.03, _Sway(0.085, 0.015), 0.06
CHEST_BOW, CHEST_TILT, CHEST_TURN = _Sway(0.05, -0.022, BREATH), _Sway(-0.04, -0.01, 0.06), _Sway(0, 0.015)
NECK_BOW, HEAD_NOD, SHRUG = _Sway(0.17, -0.01, BREATH), _Sway(0, -0.012, 0.3), _Sway(0, 0.025, BREATH)
ARM_ROLL = -0.25
# Legs. The hips stay this far towards the foot that bears them, whose knee is just unlocked.
HIP_DRIFT, STANDING_REACH = _Sway(0.055, 0.014), 0.996


@dataclass(frozen=True)
class _Side:
    """An arm's angles and a foot's turn in radians, and that foot's place in legs."""

    arm_out: _Sway
    arm_back: _Sway
    elbow: _Sway
    toe_out: float
    foot_out: float
    foot_ahead: float


# The arm over the high hip bends to clear it. The other hangs, over a foot that rests ahead and turned out.
BEARING = _Side(_Sway(0.2, 0.015, 0.3), _Sway(0.17, 0.015, 0.35), _Sway(-0.48, -0.03, 0.4), 0.1, 0.01, -0.055)
RESTING = _Side(_Sway(0.1, 0.012, 0.4), _Sway(-0.03, 0.02, 0.45), _Sway(-0.2, -0.02, 0.5), 0.3, 0.05, 0.04)


def _trunk(phases: Array, toward: float) -> dict[str, Array]:
    return {
        "pelvis": about(FORWARD, PELVIS_TILT.at(phases) * toward)
        @ about(UP, PELVIS_TURN * toward)
        @ about(LEFT, PELVIS_BOW),
        "chest": about(LEFT, CHEST_BOW.at(phases))
        @ about(FORWARD, CHEST_TILT.at(phases) * toward)
        @ about(UP, CHEST_TURN.at(phases) * toward),
        "neck": about(LEFT, NECK_BOW.at(phases)),
        "head": about(LEFT, HEAD_NOD.at(phases)),
    }


def _limbs(phases: Array, chest: Array, side: Side, own: _Side) -> dict[str, Array]:
    out = OUTWARD[side][0]
    upper = (
        about(FORWARD, out * own.arm_out.at(phases))
        @ about(LEFT, own.arm_back.at(phases))
        @ about(UP, out * ARM_ROLL)
    )
    return (
        {f"clavicle.{side}": chest @ about(FORWARD, out * SHRUG.at(phases)), f"upper_arm.{side}": upper}
        | dict.fromkeys(sided(ARM[2:], side), upper @ about(LEFT, own.elbow.at(phases)))
        | dict.fromkeys(sided(("thigh", "foot", "toe"), side), about(UP, out * own.toe_out))
    )


def _ankle(body: Body, side: Side, own: _Side) -> Array:
    beside = body.hip_width / 2 + own.foot_out * body.leg
    return np.asarray(OUTWARD[side] * beside + FORWARD * own.foot_ahead * body.leg + UP * body.ankle_height)


def plain_idle(body: Body, frames: int, fps: float, lead: Side) -> Motion:
    """Return an idle with its weight on the lead foot, so that the other is free to take the first step."""
    phases, toward = laid_phases(frames, fps), OUTWARD[lead][0]
    parts, sides = _trunk(phases, toward), {lead: BEARING, OTHER[lead]: RESTING}
    for side in SIDES:
        parts |= _limbs(phases, parts["chest"], side, sides[side])
    hips = np.outer(HIP_DRIFT.at(phases) * toward * body.leg, LEFT)
    pose = Pose(hips, np.tile(np.eye(3), (len(phases), len(PARTS), 1, 1))).with_parts(parts)
    span = _ankle(body, lead, BEARING) - joints(body, pose)[f"hip.{lead}"]
    height = span[:, 2] + np.sqrt((STANDING_REACH * body.leg) ** 2 - norm(span[:, :2]) ** 2)
    ankles = np.tile([_ankle(body, side, sides[side]) for side in SIDES], (len(phases), 1, 1))
    times = phases * frames / fps
    plants = tuple(Contact(float(times[0]), float(times[-1]), foot, Ground()) for foot in sided(("foot",)))
    return with_feet_at(Motion.of(body, times, pose.moved(np.outer(height, UP)), plants), ankles)
