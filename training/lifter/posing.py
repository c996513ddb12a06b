"""Put a performer's motion on an avatar of a random build, with its legs exactly on the performer's."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from refpipe.core.arrays import Array, across, dot, norm, unit
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, from_up, from_vector, inverse
from training.lifter.avatar import BONES, PARENT, SIDES, SPINE, Rest, across_hand, along_hand
from training.lifter.joints import Joints, blur, head_axes, middle, trunk_axes

# Standard deviations, as shares of the avatar's own: upper arm and forearm; trunk, shoulders, hips and neck.
ARM_SPREADS, TRUNK_SPREADS = (0.08, 0.05), (0.05, 0.07, 0.05, 0.1)
RIBS_WIDEN = 0.7  # the ribs widen with the shoulders, to this power
# A straight limb has no hinge of its own, so this much is borrowed from the joints around it.
KNEE_HINT, ANKLE_HINT, ELBOW_HINT = 0.25, 0.3, 0.08
LEVEL_FOOT_PULL, LEVEL_FOOT_FROM = 2, 0.4  # a foot that agrees this well with the level is drawn to it
MOST_TOE_BEND, TOE_BEND_METRES = 0.8, 0.05  # radians, in full when the ball is this low, none at twice that
# In radians: how a clavicle hangs, and how it follows its arm up and forward.
SHRUG_SPREAD, DROOP, SHRUG_GAIN, SHRUG_FROM, REACH_GAIN = 0.07, 0.05, 0.3, -0.3, 0.15
WRIST_STIFFNESS = 0.5  # the hand's markers are noisy, so it leans this much towards the forearm
FOREARM_TWIST = 1.05  # follows the thumb a little more than the elbow, so that the two never cancel


@dataclass(frozen=True)
class Posed:
    rest: Rest
    turns: dict[str, Array]  # (n, 3, 3) each bone's turn and stretch, from rest
    heads: dict[str, Array]  # (n, 3)
    joints: Joints  # the performer's, at the avatar's size

    def middle(self, bone: str) -> Array:
        return (self.heads["Left" + bone] + self.heads["Right" + bone]) / 2

    def across(self, bone: str) -> Array:
        return self.heads["Left" + bone] - self.heads["Right" + bone]

    @property
    def hips(self) -> Array:
        return self.middle("UpLeg")

    @property
    def leg(self) -> float:
        return _leg(self.heads)

    def matrices(self) -> Array:
        """Return (n, bones, 3, 4): what each bone does to a point of the avatar at rest."""
        turns, heads = (np.stack([part[bone] for bone in BONES], 1) for part in (self.turns, self.heads))
        shifts = heads - apply(turns, np.array([self.rest[bone] for bone in BONES]))
        return np.concatenate([turns, shifts[..., None]], -1)


def _leg(heads: dict[str, Array]) -> float:
    hip, knee, ankle = heads["LeftUpLeg"], heads["LeftLeg"], heads["LeftFoot"]
    return float(np.median(norm(hip - knee) + norm(knee - ankle)))


def _stretch(along: Array, by: float) -> Array:
    return np.eye(3) + (by - 1) * np.outer(unit(along), unit(along))


def _aim(along: Array, hinge: Array, rest_along: Array, rest_hinge: Array, longer: float = 1) -> Array:
    return from_up(along, hinge) @ inverse(from_up(rest_along, rest_hinge)) @ _stretch(rest_along, longer)


def _foot(sole: Array, hinge: Array) -> Array:
    level = np.cross(UP, sole)
    pull = (2 * (dot(level, hinge) - LEVEL_FOOT_FROM)).clip(0, 1)[:, None]
    left = unit(across(hinge + LEVEL_FOOT_PULL * level * pull, sole))
    return np.stack([left, -sole, np.cross(left, -sole)], -1)


def _leg_turns(rest: Rest, joints: Joints, side: str, pelvis: Array) -> dict[str, Array]:
    name = SIDES[side]
    hip, knee, ankle, tip = (joints[f"{joint}.{side}"] for joint in ("hip", "knee", "ankle", "tip"))
    thigh, shin, sole = knee - hip, ankle - knee, unit(tip - ankle)
    ankle_hinge, knee_hinge = np.cross(sole, unit(shin)), np.cross(unit(thigh), unit(shin))
    leftward = ankle_hinge + pelvis[..., 0]
    knee_hinge = knee_hinge * np.sign(dot(knee_hinge, leftward))[:, None] + KNEE_HINT * leftward
    turns = {}
    for bone, child, along in (("UpLeg", "Leg", thigh), ("Leg", "Foot", shin)):
        at_rest = rest[name + child] - rest[name + bone]
        longer = float(np.median(norm(along)) / norm(at_rest))
        turns[name + bone] = _aim(-along, knee_hinge, -at_rest, LEFT, longer)
    foot = _foot(sole, unit(ankle_hinge + ANKLE_HINT * unit(knee_hinge)))
    ball = ankle + apply(foot, rest[name + "ToeBase"] - rest[name + "Foot"])
    toe_bend = np.arcsin(-sole[:, 2]).clip(0, MOST_TOE_BEND) * (2 - ball[:, 2] / TOE_BEND_METRES).clip(0, 1)
    return turns | {name + "Foot": foot, name + "ToeBase": foot @ about(-LEFT, toe_bend)}


def _arm_turns(rest: Rest, joints: Joints, side: str, chest: Array, build: Array) -> dict[str, Array]:
    name, outward = SIDES[side], 1 if side == "L" else -1
    longer_arm, longer_forearm, shrug = np.exp(build[0]), np.exp(build[1]), build[2]
    shoulder, elbow, wrist, knuckle, thumb = (
        joints[f"{joint}.{side}"] for joint in ("shoulder", "elbow", "wrist", "knuckle", "thumb")
    )
    upper, fore, thumb = unit(elbow - shoulder), unit(wrist - elbow), unit(thumb - wrist)
    back, up = chest[..., 1], chest[..., 2]
    raised = shrug - DROOP + SHRUG_GAIN * (dot(upper, up) - SHRUG_FROM).clip(0) ** 2
    clavicle = FORWARD * raised[:, None] + UP * REACH_GAIN * dot(upper, back)[:, None]
    hinge = blur(np.cross(upper, fore) + ELBOW_HINT * np.cross(upper, up / 2 - back), 1)
    twist = FOREARM_TWIST * thumb + np.cross(unit(hinge), fore)
    fingers = unit(knuckle - wrist) + WRIST_STIFFNESS * fore
    rest_upper = rest[name + "ForeArm"] - rest[name + "Arm"]
    rest_fore = rest[name + "Hand"] - rest[name + "ForeArm"]
    return {
        name + "Shoulder": chest @ from_vector(clavicle * outward),
        name + "Arm": _aim(upper, hinge, rest_upper, -outward * UP, longer_arm),
        name + "ForeArm": _aim(fore, twist, rest_fore, FORWARD, longer_forearm),
        name + "Hand": _aim(fingers, thumb, along_hand(rest, name), across_hand(rest, name)),
    }


def _trunk_build(rng: Generator) -> dict[str, Array]:
    tall, wide, wide_hips, long_neck = np.exp(rng.normal(0, TRUNK_SPREADS))
    return {
        "Hips": _stretch(LEFT, wide_hips),
        "Neck": _stretch(UP, long_neck),
        **{bone: np.diag([wide**RIBS_WIDEN, 1, tall]) for bone in SPINE[1:]},
        **{name + "Shoulder": _stretch(LEFT, wide) for name in SIDES.values()},
    }


def pose(rest: Rest, joints: Joints, leg: float, ankle_height: float, rng: Generator) -> Posed:
    """`leg` and `ankle_height` are the performer's."""
    size, rest_ankle = _leg(rest) / leg, UP * rest["LeftFoot"][2]
    joints = {name: (points - UP * ankle_height) * size + rest_ankle for name, points in joints.items()}
    turns = dict(zip(SPINE, trunk_axes(joints), strict=True))
    pelvis, chest, head = turns["Hips"], turns["Spine2"], head_axes(joints)
    turns |= {"Head": head, "Neck": from_up(head[..., 2] + chest[..., 2], head[..., 0] + chest[..., 0])}
    over_hips = rest["Hips"] - (rest["LeftUpLeg"] + rest["RightUpLeg"]) / 2
    heads = {"Hips": middle(joints, "hip") + apply(pelvis, over_hips)}
    arm_build = rng.normal(0, (*ARM_SPREADS, SHRUG_SPREAD))
    for side, name in SIDES.items():
        turns |= _leg_turns(rest, joints, side, pelvis) | _arm_turns(rest, joints, side, chest, arm_build)
        for bone, joint in (("UpLeg", "hip"), ("Leg", "knee"), ("Foot", "ankle")):
            heads[name + bone] = joints[f"{joint}.{side}"]
    for bone, stretch in _trunk_build(rng).items():
        turns[bone] = turns[bone] @ stretch
    for bone, parent in PARENT.items():
        heads[bone] = heads[parent] + apply(turns[parent], rest[bone] - rest[parent])
    return Posed(rest, turns, heads, joints)
