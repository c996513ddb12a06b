"""A control rig as a `Rig`. It is posed as its skeleton would have been, so the two give the same result."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.performance import Poses
from refpipe.blender.rigs.controls import Controls
from refpipe.blender.rigs.driven.layout import finger_bones, spine_name
from refpipe.blender.rigs.plain.humanoid import DIGITS
from refpipe.blender.rigs.plain.posing import Posing
from refpipe.blender.rigs.plain.rig import PlainRig
from refpipe.blender.rigs.plain.tree import Bone
from refpipe.blender.rigs.rest import Rest
from refpipe.blender.rigs.rigify.bone_map import BoneMap, load_table
from refpipe.blender.rigs.rigify.rig import RigifyRig
from refpipe.blender.rigs.rigify.spine import Turns
from refpipe.core.arrays import Array, norm
from refpipe.core.caution import Caution
from refpipe.core.rotations import apply, inverse, mix
from refpipe.core.skeleton import PARTS, SIDES, Side


def _rest(armature: bpy.types.Object, own: Rest) -> Rest:
    """Return a skeleton's measures in the space of its control rig."""
    placed = np.array(armature.matrix_world)
    scales = norm(placed[:3, :3].T)
    return replace(
        own,
        parts={part: own.standing.T @ turn for part, turn in own.parts.items()},
        ground=placed[:3, 3],
        origin=placed[:3, 3],
        scale=float(scales.mean()),
        turn=placed[:3, :3] / scales,
    )


class ControlRig(RigifyRig):
    def __init__(self, armature: bpy.types.Object, skeleton: PlainRig) -> None:
        table, self._skeleton = load_table(), skeleton
        upper = [spine_name(number + 1, "spine_fk") for number in range(len(skeleton.humanoid.spine))]
        table["chains"] |= {"lower_spine": ["spine_fk"], "upper_spine": upper}
        super().__init__(armature, BoneMap(armature, table), _rest(armature, skeleton.rest))

    @property
    def character(self) -> PlainRig:
        return self._skeleton

    def prepare(self) -> list[Caution]:
        super().prepare()  # the rig is refpipe's own, so there is no change to tell of
        return self._skeleton.prepare()

    def remedy(self, bone: str) -> str:
        if not self._skeleton.is_tied():
            return (
                f"Some bones of '{self._skeleton.armature.name}' no longer follow it. Switch their "
                f"constraints back on, or delete '{self.armature.name}' and add controls again."
            )
        return super().remedy(bone) if self.held_elsewhere() else self._skeleton.remedy(bone)

    def _turn(self, turn: Array) -> Array:
        """Bring a bone's turn from rest out of the skeleton's space into this one."""
        own = self._skeleton.rest
        return np.asarray(self.rest.turn.T @ own.turn @ turn @ own.standing)

    def _place(self, posing: Posing, bone: Bone) -> Array:
        own = self._skeleton.rest
        return self.local(apply(own.turn, posing.place(bone)) * own.scale + own.origin)

    def _turns(self, posing: Posing) -> Turns:
        bones, joints = self._skeleton.armature.data.bones, self._skeleton.joints
        turns = {part: posing.turn(bones[joints[part]]) for part in PARTS} | posing.unrolled
        if not self._skeleton.humanoid.neck:
            turns["neck"] = turns["chest"]
        turns = {part: self._turn(turn) for part, turn in turns.items()}
        return turns | {"torso": mix(turns["pelvis"], turns["chest"], self.centre_share)}

    def _trunk(self, posing: Posing, turns: Turns) -> Controls:
        """The hips turn about the base of the spine, which the torso carries."""
        waist = self.rests[self.names.controls["hips"]][:3, 3]
        hips = self._place(posing, self._skeleton.humanoid.hips)
        to = hips + apply(turns["pelvis"], waist - self.head("pelvis"))
        return self._spine.controls(turns) | self.reach(self.centre, turns["torso"], waist, to)

    def _reaching(self, side: Side, poses: Poses, posing: Posing, turns: Turns) -> Controls:
        def at(joint: str) -> Array:
            return self._place(posing, self._skeleton.humanoid.joints[f"{joint}.{side}"])

        def facing(part: str) -> Array:
            return np.asarray(self.rest.turn @ turns[f"{part}.{side}"] @ self.rest.parts[f"{part}.{side}"])

        body, hand = self.rest.body, f"hand.{side}"
        arm = body.upper_arm + body.forearm
        return (
            self.reach(self.names.controls[f"hand_ik.{side}"], turns[hand], self.head(hand), at("hand"))
            | self._pole(f"elbow_pole.{side}", at("upper_arm"), at("hand"), facing("upper_arm"), -arm)
            | self._pole(f"knee_pole.{side}", at("thigh"), at("foot"), facing("thigh"), body.leg)
            | self._feet.solve(side, poses.pose, poses.footings[side])
        )

    def _fingers(self, side: Side, posing: Posing, turns: Turns) -> Controls:
        controls = {}
        for digit in DIGITS:
            before = turns[f"hand.{side}"]
            for name, bone in finger_bones(self._skeleton.humanoid, digit, side).items():
                turn = self._turn(posing.turn(bone))
                controls[name], before = self.turned(name, inverse(before) @ turn), turn
        return controls

    def solve(self, poses: Poses) -> Controls:
        posing = self._skeleton.posing_of(poses)
        turns = self._turns(posing)
        controls = self._trunk(posing, turns) | self._chains(turns)
        for side in SIDES:
            controls |= self._fingers(side, posing, turns) | self._reaching(side, poses, posing, turns)
        return controls
