"""Turn poses into the rotations of a plain skeleton's own bones."""

import numpy as np

from refpipe.blender.keying.performance import Poses
from refpipe.blender.rigs.limbs import curls, standing
from refpipe.blender.rigs.plain.humanoid import Humanoid, jointed
from refpipe.blender.rigs.plain.tree import ARM, LEG, Bone, is_under, start
from refpipe.blender.rigs.plain.twists import limb_axis, twists_of
from refpipe.blender.rigs.posable import Posable, chest_aim
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.rotations import LEFT, about, apply, inverse, mix, to_quaternion
from refpipe.core.skeleton import PARTS, SIDES, Side, bend_limb, joints

# A spine that bends low overshoots the first aim of its chest, and a second mends that.
AIMS = 2


def roll_about(turn: Array, axis: Array) -> Array:
    """Return the radians of a turn that are about an axis, and not a swing of it."""
    quaternion = to_quaternion(turn)
    return np.asarray(2 * np.arctan2(quaternion[..., 1:] @ axis, quaternion[..., 0]))


class Posing:
    """Many poses of one skeleton, built from the hips outwards, in the armature's space."""

    def __init__(self, rig: Posable, humanoid: Humanoid, markers: dict[Bone, str], poses: Poses) -> None:
        self._rig, self._humanoid, self._poses, self._rest = rig, humanoid, poses, rig.rest
        self._at = joints(rig.rest.body, poses.pose)
        self._parts = {part: self._turn_of(part, poses.pose[part]) for part in PARTS}
        # Each posed bone's turn from rest. Any other bone goes with its parent.
        self.turns: dict[Bone, Array] = {}
        # Where bones start that no parent carries there: the hips, and a foot that hangs from the root.
        self.places: dict[Bone, Array] = {}
        # The turn of each part of a limb, before it takes any share of its neighbour's roll.
        self.unrolled: dict[str, Array] = {}
        self._trunk()
        for side in SIDES:
            self._leg(side)
            self._arm(side)
            self._fingers(side)
        for marker, end in markers.items():
            self.turns[marker], self.places[marker] = (
                self.turns[humanoid.joints[end]],
                self.place(humanoid.joints[end]),
            )

    def turn(self, bone: Bone | None) -> Array:
        if bone is None:
            return np.eye(3)
        return self.turns[bone] if bone in self.turns else self.inherited(bone)

    def inherited(self, bone: Bone) -> Array:
        """Return the turn that a bone has if it is not keyed."""
        return self.turn(bone.parent if bone.use_inherit_rotation else None)

    def carried(self, bone: Bone) -> Array:
        """Return where a bone's parent brings its start."""
        if bone.parent is None:
            return start(bone)
        return self.place(bone.parent) + apply(self.turn(bone.parent), start(bone) - start(bone.parent))

    def place(self, bone: Bone) -> Array:
        return self.places[bone] if bone in self.places else self.carried(bone)

    def _turn_of(self, part: str, rotation: Array) -> Array:
        return np.asarray(self._rest.turn.T @ rotation @ self._rest.parts[part].T)

    def _middle(self, joint: str) -> Array:
        return np.asarray(sum(self.place(self._humanoid.joints[f"{joint}.{side}"]) for side in SIDES) / 2)

    def _bend_spine(self, aim: Array) -> None:
        """Share the turn from pelvis to chest evenly among the bones of the spine."""
        humanoid, pelvis, chest = self._humanoid, self._parts["pelvis"], aim @ self._parts["chest"]
        self.turns[humanoid.hips] = pelvis
        for number, bone in enumerate(humanoid.spine, 1):
            self.turns[bone] = mix(pelvis, chest, number / len(humanoid.spine))
        for part in (f"clavicle.{side}" for side in SIDES):
            if part in humanoid.joints:
                self.turns[humanoid.joints[part]] = aim @ self._parts[part]

    def _trunk(self) -> None:
        humanoid, rest, aim = self._humanoid, self._rest, np.eye(3)
        stoop = self._rig.stoop(self._parts["chest"] @ rest.standing)
        wanted = apply(stoop, (self._at["collar"] - self._at["hips"]) @ rest.turn)
        self._bend_spine(aim)
        for _ in range(AIMS if humanoid.spine else 0):
            aim = chest_aim(self._middle("upper_arm") - self._middle("thigh"), wanted) @ aim
            self._bend_spine(aim)
        shift = self._rig.local(self._at["hips"]) - self._middle("thigh")
        self.places[humanoid.hips] = start(humanoid.hips) + shift
        for number, bone in enumerate(humanoid.neck):
            self.turns[bone] = mix(self._parts["neck"], self._parts["head"], number / len(humanoid.neck))
        self.turns[humanoid.joints["head"]] = self._parts["head"]

    def _reach(self, parts: list[str], end: Array, sign: int) -> list[Array]:
        """Return the turns of a limb's two bones that bring its end to a point of the world."""
        bones = [self._humanoid.joints[part] for part in parts]
        upper, lower = norm(np.diff([start(bone) for bone in bones], axis=0)) * self._rest.scale
        span = (self._rig.local(end) - self.place(bones[0])) @ self._rest.turn.T * self._rest.scale
        bent = bend_limb(span, upper, lower, self._poses.pose[parts[0]][..., 0], sign)
        return [self._turn_of(part, rotation) for part, rotation in zip(parts, bent, strict=False)]

    def _set_limb(self, parts: list[str], turns: list[Array]) -> None:
        upper, lower, end = (self._humanoid.joints[part] for part in parts)
        self.turns |= dict(zip((upper, lower, end), turns, strict=True))
        if not is_under(end, lower):
            self.places[end] = self.place(lower) + apply(self.turns[lower], start(end) - start(lower))
        self.unrolled |= dict(zip(parts, turns, strict=True))
        self._share_roll(parts[0], inverse(self.inherited(upper)) @ turns[0])
        self._share_roll(parts[1], inverse(turns[1]) @ turns[2])

    def _share_roll(self, part: str, turn: Array) -> None:
        roll = roll_about(turn, limb_axis(self._humanoid, part))
        for twist in twists_of(self._humanoid, part):
            self.turns[twist.bone] = self.unrolled[part] @ about(twist.axis, roll * twist.share)

    def _leg(self, side: Side) -> None:
        parts, bones = [f"{part}.{side}" for part in LEG], self._humanoid.joints
        flat, _, roll, ankle = standing(self._rest.body, side, self._poses.pose, self._poses.footings[side])
        self._set_limb(
            parts, [*self._reach(parts, ankle, 1), self._turn_of(parts[2], flat @ about(LEFT, roll))]
        )
        if toe := bones.get(f"toe.{side}"):
            self.turns[toe] = self._parts[f"toe.{side}"]

    def _arm(self, side: Side) -> None:
        """An arm keeps the pose's directions, unless its hand must be on a spot."""
        parts = [f"{part}.{side}" for part in ARM]
        reaching, held = (
            self._reach(parts, self._at[f"wrist.{side}"], -1),
            self._poses.held[side][:, None, None],
        )
        turns = [np.where(held, turn, self._parts[part]) for part, turn in zip(parts, reaching, strict=False)]
        self._set_limb(parts, [*turns, self._parts[parts[2]]])

    def _fingers(self, side: Side) -> None:
        digits, hand = self._humanoid.digits[side], self._humanoid.joints[f"hand.{side}"]
        along: dict[str, Array] = {}
        for chain in digits.values():
            # A last bone, with no other to point at, carries on from the one before.
            ways = unit(np.diff([start(bone) for bone in (hand, *chain)], axis=0))
            along |= {bone.name: ways[min(number + 1, len(chain) - 1)] for number, bone in enumerate(chain)}
        names = {digit: [bone.name for bone in jointed(chain)] for digit, chain in digits.items()}
        curled = curls(side, self._rest.parts[f"hand.{side}"], names, along, self._poses.fingers[side])
        for bone in (bone for chain in digits.values() for bone in jointed(chain)):
            self.turns[bone] = self.turn(bone.parent) @ curled[bone.name]
