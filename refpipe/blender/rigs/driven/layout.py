"""Where the bones of a control rig go, for it to bend exactly where a plain skeleton does.

Rigify wants its figure upright, facing -Y and standing on the origin, so the control rig has a space of its
own, in the units of the world.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from refpipe.blender.rigs.limbs import curl_axis
from refpipe.blender.rigs.plain.humanoid import Humanoid, jointed
from refpipe.blender.rigs.plain.rig import PlainRig
from refpipe.blender.rigs.plain.tree import ARM, LEG, Bone, start
from refpipe.blender.rigs.rest import Rest
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.rotations import FORWARD, LEFT, UP
from refpipe.core.skeleton import OUTWARD, SIDES, Side

# Lengths here are in legs.
# Blender deletes a bone of no length, so joints that coincide are parted by this much.
SHORTEST = 1e-3
SHORTEST_TOE, HEEL_WIDTH, FINGERTIP = 0.05, 0.08, 0.03
FEWEST_SPINE_BONES = 3  # that Rigify takes, with the hips


@dataclass(frozen=True)
class Span:
    head: Array
    tail: Array
    hinge: Array  # its X axis. A limb or a finger bends forwards about it


type Layout = dict[str, Span]  # by the names of Rigify's Human metarig, but for `neck` and `head`


def placement(rest: Rest) -> Array:
    """Return the matrix from a control rig's space to the world, for a skeleton that stands so."""
    return np.block([[rest.turn @ rest.standing, rest.ground[:, None]], [np.eye(4)[3:]]])


def spine_name(number: int, stem: str = "spine") -> str:
    return f"{stem}.{number:03}" if number else stem


def finger_bones(humanoid: Humanoid, digit: str, side: Side) -> dict[str, Bone]:
    """Return the bones of a digit that bend, by Rigify's names for them."""
    stem = digit if digit == "thumb" else f"f_{digit}"
    return {f"{stem}.{n:02}.{side}": bone for n, bone in enumerate(jointed(humanoid.digits[side][digit]), 1)}


class _Fitting:
    def __init__(self, skeleton: PlainRig) -> None:
        self._humanoid, rest = skeleton.humanoid, skeleton.rest
        self._body, self._inward = rest.body, np.linalg.inv(placement(rest)) @ rest.matrix
        self._parts = {part: rest.standing.T @ turn for part, turn in rest.parts.items()}

    def _at(self, bone: Bone) -> Array:
        return np.asarray(self._inward[:3, :3] @ start(bone) + self._inward[:3, 3])

    def _joint(self, part: str) -> Array:
        return self._at(self._humanoid.joints[part])

    def _chain(self, names: Sequence[str], points: Sequence[Array], hinges: Sequence[Array]) -> Layout:
        apart, least = [points[0]], SHORTEST * self._body.leg
        for point in points[1:]:
            apart.append(point if norm(point - apart[-1]) >= least else apart[-1] + UP * least)
        return {
            name: Span(*ends, hinge) for name, ends, hinge in zip(names, pairwise(apart), hinges, strict=True)
        }

    def trunk(self) -> Layout:
        humanoid, head = self._humanoid, self._joint("head")
        neck = self._at(humanoid.neck[0]) if humanoid.neck else head - UP * 2 * SHORTEST * self._body.leg
        points = [self._at(bone) for bone in (humanoid.hips, *humanoid.spine)]
        spare = max(FEWEST_SPINE_BONES - len(points), 0)
        points += [*np.linspace(points[-1], neck, spare + 2)[1:], head, head + UP * self._body.head]
        names = [*map(spine_name, range(len(points) - 3)), "neck", "head"]
        return self._chain(names, points, [LEFT] * len(names))

    def leg(self, side: Side) -> Layout:
        """The foot rolls where refpipe's poses roll it, whether or not the skeleton has a toe there."""
        parts, body, foot = [f"{part}.{side}" for part in LEG], self._body, self._parts[f"foot.{side}"]
        points = list(map(self._joint, parts))
        ball = points[2] + foot @ (FORWARD * body.ball - UP * (body.ankle_height - body.ball_height))
        tip = ball + foot @ FORWARD * max(body.toe, SHORTEST_TOE * body.leg)
        heel = points[2] - foot @ (FORWARD * body.heel + UP * body.ankle_height)
        across = foot @ OUTWARD[side] * HEEL_WIDTH * body.leg / 2
        hinges = [*(self._parts[part] @ LEFT for part in parts), -foot @ LEFT]
        return self._chain([*parts, f"toe.{side}"], [*points, ball, tip], hinges) | {
            f"heel.02.{side}": Span(heel - across, heel + across, UP)
        }

    def arm(self, side: Side) -> Layout:
        parts = [f"{part}.{side}" for part in ARM]
        points, hinges = list(map(self._joint, parts)), [self._parts[part] @ -LEFT for part in parts]
        knuckles = points[2] - self._parts[parts[2]] @ UP * self._body.hand
        clavicle = self._humanoid.joints.get(f"clavicle.{side}")
        collar = self._at(clavicle) if clavicle else points[0] - OUTWARD[side] * self._body.shoulder_width / 4
        shoulder = self._chain([f"shoulder.{side}"], [collar, points[0]], [np.cross(OUTWARD[side], UP)])
        return shoulder | self._chain(parts, [*points, knuckles], hinges)

    def fingers(self, side: Side) -> Layout:
        spans: Layout = {}
        for digit, chain in self._humanoid.digits[side].items():
            if names := list(finger_bones(self._humanoid, digit, side)):
                points = [self._joint(f"hand.{side}"), *map(self._at, chain)]
                points.append(points[-1] + unit(points[-1] - points[-2]) * FINGERTIP * self._body.leg)
                points = points[1 : len(names) + 2]
                ways = unit(np.diff(points, axis=0))
                hinges = [curl_axis(side, self._parts[f"hand.{side}"], digit, way) for way in ways]
                spans |= self._chain(names, points, hinges)
        return spans


def layout_of(skeleton: PlainRig) -> Layout:
    fitting = _Fitting(skeleton)
    spans = fitting.trunk()
    for side in SIDES:
        spans |= fitting.leg(side) | fitting.arm(side) | fitting.fingers(side)
    return spans
