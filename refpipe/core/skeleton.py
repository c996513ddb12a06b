"""A body of fixed bone lengths, and where its joints are in a pose.

With every rotation at identity the body stands straight, faces -Y, hangs its arms with the palms
towards the thighs, and has its feet flat.
"""

from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np

from refpipe.core.arrays import Array, across, dot, norm, unit
from refpipe.core.rotations import FORWARD, LEFT, UP, from_up

type Side = Literal["L", "R"]
type Joints = dict[str, Array]

SIDES: tuple[Side, Side] = ("L", "R")
OTHER: dict[Side, Side] = {"L": "R", "R": "L"}
OUTWARD: dict[Side, Array] = {"L": LEFT, "R": -LEFT}
ARM = ("clavicle", "upper_arm", "forearm", "hand")
LEG = ("thigh", "shin", "foot", "toe")
PARTS = ("pelvis", "chest", "neck", "head", *(f"{part}.{side}" for part in ARM + LEG for side in SIDES))
# One camera cannot see size, so every performer is given legs (hip to ankle) this long.
LEG_METRES = 0.85

# Each part's share of the body's mass, and where its centre lies between two joints (Dempster).
_MASSES = {
    ("hips", "waist"): (0.281, 0.4),
    ("waist", "collar"): (0.216, 0.5),
    ("head", "crown"): (0.081, 0.35),
    ("shoulder.", "elbow."): (0.028, 0.44),
    ("elbow.", "wrist."): (0.016, 0.43),
    ("wrist.", "grip."): (0.006, 0.9),
    ("hip.", "knee."): (0.1, 0.43),
    ("knee.", "ankle."): (0.0465, 0.43),
    ("ankle.", "ball."): (0.0145, 0.5),
}


@dataclass(frozen=True)
class Body:
    """Lengths in metres."""

    hip_width: float = 0.18
    thigh: float = 0.42
    shin: float = 0.43
    ankle_height: float = 0.08
    heel: float = 0.055  # behind the ankle
    ball: float = 0.13  # ahead of the ankle
    ball_height: float = 0.015
    toe: float = 0.065  # ahead of the ball
    belly: float = 0.22  # hips to waist
    ribs: float = 0.28  # waist to the height of the shoulders
    shoulder_width: float = 0.36
    neck: float = 0.14
    head: float = 0.18
    upper_arm: float = 0.29
    forearm: float = 0.25
    hand: float = 0.085  # wrist to knuckles
    trunk_width: float = 0.27
    trunk_depth: float = 0.19

    @property
    def leg(self) -> float:
        return self.thigh + self.shin

    def scaled(self, by: float) -> "Body":
        return replace(self, **{f.name: getattr(self, f.name) * by for f in fields(self)})


@dataclass(frozen=True)
class Pose:
    """One pose or many: the middle of the hip joints, and each part's rotation in the world."""

    hips: Array  # (..., 3)
    rotations: Array  # (..., parts, 3, 3)

    def __getitem__(self, part: str) -> Array:
        return self.rotations[..., PARTS.index(part), :, :]

    def with_parts(self, parts: dict[str, Array]) -> "Pose":
        rotations = self.rotations.copy()
        for part, rotation in parts.items():
            rotations[..., PARTS.index(part), :, :] = rotation
        return Pose(self.hips, rotations)

    def turned(self, parts: list[str], by: Array) -> "Pose":
        return self.with_parts({part: by @ self[part] for part in parts})

    def moved(self, by: Array) -> "Pose":
        return Pose(self.hips + by, self.rotations)

    def mirrored(self) -> "Pose":
        """Swap left and right, across the plane X = 0."""
        other = [i ^ 1 if "." in part else i for i, part in enumerate(PARTS)]
        flip = np.array([-1, 1, 1])
        return Pose(self.hips * flip, self.rotations[..., other, :, :] * np.outer(flip, flip))


def sided(parts: tuple[str, ...], *sides: Side) -> list[str]:
    return [f"{part}.{side}" for part in parts for side in sides or SIDES]


def joints(body: Body, pose: Pose) -> Joints:
    at = {"hips": pose.hips}

    def reach(joint: str, start: str, part: str, offset: Array) -> None:
        at[joint] = at[start] + pose[part] @ offset

    reach("waist", "hips", "pelvis", UP * body.belly)
    reach("collar", "waist", "chest", UP * body.ribs)
    reach("head", "collar", "neck", UP * body.neck)
    reach("crown", "head", "head", UP * body.head)
    at["skull"] = (at["head"] + at["crown"]) / 2
    for s in SIDES:
        reach(f"shoulder.{s}", "collar", f"clavicle.{s}", OUTWARD[s] * body.shoulder_width / 2)
        reach(f"elbow.{s}", f"shoulder.{s}", f"upper_arm.{s}", -UP * body.upper_arm)
        reach(f"wrist.{s}", f"elbow.{s}", f"forearm.{s}", -UP * body.forearm)
        reach(f"grip.{s}", f"wrist.{s}", f"hand.{s}", -UP * body.hand)
        at[f"forearm.{s}"] = (at[f"elbow.{s}"] + at[f"wrist.{s}"]) / 2
        at[f"fingers.{s}"] = 2 * at[f"grip.{s}"] - at[f"wrist.{s}"]  # they are as long as the palm
        reach(f"hip.{s}", "hips", "pelvis", OUTWARD[s] * body.hip_width / 2)
        reach(f"knee.{s}", f"hip.{s}", f"thigh.{s}", -UP * body.thigh)
        reach(f"ankle.{s}", f"knee.{s}", f"shin.{s}", -UP * body.shin)
        reach(f"heel.{s}", f"ankle.{s}", f"foot.{s}", -FORWARD * body.heel - UP * body.ankle_height)
        reach(
            f"ball.{s}",
            f"ankle.{s}",
            f"foot.{s}",
            FORWARD * body.ball - UP * (body.ankle_height - body.ball_height),
        )
        reach(f"tip.{s}", f"ball.{s}", f"toe.{s}", FORWARD * body.toe - UP * body.ball_height)
    return at


def centre_of_gravity(at: Joints) -> Array:
    total = np.zeros_like(at["hips"])
    for (start, end), (mass, share) in _MASSES.items():
        for side in SIDES if start.endswith(".") else ("",):
            total = total + mass * (at[start + side] * (1 - share) + at[end + side] * share)
    return total


def bend_limb(span: Array, upper: float, lower: float, hinge: Array, sign: int) -> tuple[Array, Array]:
    """Return the rotations of a two-bone limb that covers `span`, as far as it can without stretching.

    `hinge` is the joint's axis, towards the body's left. `sign` is 1 for a knee, -1 for an elbow.
    """
    reach = np.clip(norm(span), abs(upper - lower) + 1e-4, upper + lower - 1e-6)[..., None]
    line = unit(span)
    hinge = unit(across(hinge, line))
    along = (reach**2 + upper**2 - lower**2) / (2 * reach)
    joint = line * along + np.cross(line, hinge) * sign * np.sqrt(np.maximum(upper**2 - along**2, 0))
    return from_up(-joint, hinge), from_up(joint - line * reach, hinge)


def bend_angle(upper: Array, lower: Array) -> Array:
    """Return how far the joint between two parts is bent, in radians."""
    return np.asarray(np.arccos(dot(upper[..., 2], lower[..., 2]).clip(-1, 1)))
