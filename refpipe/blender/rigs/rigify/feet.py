"""Rigify's IK feet: a control that lies flat on the ground, a heel that rolls it, and a toe."""

import numpy as np

from refpipe.blender.keying.performance import Footing
from refpipe.blender.rigs.controls import Controls, evaluated
from refpipe.blender.rigs.limbs import standing
from refpipe.blender.rigs.posable import Posable
from refpipe.blender.rigs.rigify.bone_map import BoneMap
from refpipe.body.feet import ankle_over_ball
from refpipe.core.arrays import Array
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, inverse
from refpipe.core.skeleton import Pose, Side


class RigifyFeet:
    def __init__(self, rig: Posable, names: BoneMap) -> None:
        self._rig, self._names = rig, names

    def control(self, side: Side) -> str:
        return self._names.controls[f"foot_ik.{side}"]

    def heel(self, side: Side) -> str:
        return self._names.controls[f"heel_ik.{side}"]

    def _toe(self, side: Side) -> str:
        return self._names.controls[f"toe_ik.{side}"]

    def _toe_is_on_ik(self, side: Side) -> bool:
        """Older rigs have one toe control for both modes."""
        names, switch = self._names, self._rig.armature.pose.bones[self._names.controls[f"leg_switch.{side}"]]
        on_fk = any(switch.get(name) for name in names.switches["ik_fk"])
        return self._toe(side) != names.controls[f"toe_fk.{side}"] or not on_fk

    def solve(self, side: Side, pose: Pose, footing: Footing) -> Controls:
        """On the ground the foot's control lies flat, and the heel's rolls it."""
        rig, heel, toe = self._rig, self.heel(side), self._toe(side)
        flat, ankle, roll, _ = standing(rig.rest.body, side, pose, footing)
        lying = rig.rest.parts[f"foot.{side}"]
        turn = rig.rest.turn.T @ flat @ lying.T
        settings = rig.reach(self.control(side), turn, rig.head(f"foot.{side}"), rig.local(ankle))
        settings[heel] = rig.turned(heel, about(lying @ LEFT, roll))
        if self._toe_is_on_ik(side):
            # Rigify keeps a toe flat while the heel lifts.
            carried = flat @ about(LEFT, np.minimum(roll, 0))
            settings[toe] = rig.turned(toe, lying @ inverse(carried) @ pose[f"toe.{side}"] @ lying.T)
        return settings

    def asked(self, side: Side) -> Array:
        rest, body, bones = self._rig.rest, self._rig.rest.body, evaluated(self._rig.armature).pose.bones
        foot, heel, toe = bones[self.control(side)], bones[self.heel(side)], bones[self._toe(side)]
        lying = rest.parts[f"foot.{side}"]
        foot_move, toe_move = (np.array(b.matrix @ b.bone.matrix_local.inverted()) for b in (foot, toe))
        flat, bent = (rest.turn @ move[:3, :3] @ lying for move in (foot_move, toe_move))
        heel_turn = np.array(heel.matrix_basis.to_quaternion().to_exponential_map())
        roll = np.array(self._rig.rests[heel.name][:3, :3] @ heel_turn @ lying[:, 0])
        rolled = flat @ about(LEFT, roll)

        unrolled = foot_move[:3, :3] @ self._rig.head(f"foot.{side}") + foot_move[:3, 3]
        lift = ankle_over_ball(body, flat, roll) - ankle_over_ball(body, flat, np.array(0.0))
        ankle = rest.turn @ unrolled * rest.scale + rest.origin + lift
        ball = ankle + apply(rolled, FORWARD * body.ball - UP * (body.ankle_height - body.ball_height))
        back = ankle - apply(rolled, FORWARD * body.heel + UP * body.ankle_height)
        tip = ball + apply(bent, FORWARD * body.toe - UP * body.ball_height)
        return np.array([ankle, back, ball - UP * body.ball_height, tip])
