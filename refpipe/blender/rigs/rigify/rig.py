"""Turn poses into the values of a Rigify rig's controls: FK and IK alike, so that they match."""

from itertools import pairwise

import bpy
import numpy as np

from refpipe.blender.keying.performance import Footing, Poses
from refpipe.blender.rigs.controls import ControlRig, Controls
from refpipe.blender.rigs.rest import Rest
from refpipe.blender.rigs.rigify.bone_map import BoneMap
from refpipe.blender.rigs.rigify.spine import Spine, Turns
from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.body.hands import FINGERS, THUMB, THUMB_ACROSS, joints_of
from refpipe.core.arrays import Array, across, unit
from refpipe.core.rotations import (
    FORWARD,
    LEFT,
    UP,
    about,
    apply,
    between,
    from_vector,
    inverse,
    mix,
    to_vector,
)
from refpipe.core.skeleton import OUTWARD, PARTS, SIDES, Pose, Side, bend_limb, joints

# A rig that leans further than this at rest is meant to, and keeps the rest of its lean.
UPRIGHT = np.radians(3)
POLE_DISTANCE = 0.6  # of the limb's length
# Each FK control, the part that it hangs from, and the part that it turns.
LINKS = [("neck", "chest", "neck"), ("head", "torso", "head")] + [
    (f"{part}_fk.{side}", parent if parent == "pelvis" else f"{parent}.{side}", f"{part}.{side}")
    for side in SIDES
    for chain in (("clavicle", "upper_arm", "forearm", "hand"), ("pelvis", "thigh", "shin", "foot", "toe"))
    for parent, part in pairwise(chain)
]


class Poser(ControlRig):
    """Every method takes many poses at once."""

    def __init__(self, rig: bpy.types.Object, names: BoneMap, rest: Rest) -> None:
        super().__init__(rig, names, rest)
        self._spine = Spine(self)

    def _curl(self, side: Side, shape: Array) -> Controls:
        """Bend each finger joint to the shape's angle, whatever curl the rig has at rest."""
        hand, settings = self.rest.parts[f"hand.{side}"], {}
        palm = hand @ -OUTWARD[side]
        for finger in FINGERS:
            before, axis = hand @ -UP, np.cross(hand @ -UP, palm)
            for name, bend in zip(
                self.names.chains[f"{finger}.{side}"], shape[:, joints_of(finger)].T, strict=False
            ):
                along = self.rests[name][:3, 1]
                curled = np.arctan2(np.cross(before, along) @ axis, across(before, axis) @ along)
                settings[name], before = self.turned(name, about(axis, bend - curled)), along
        for joint, (name, bend) in enumerate(
            zip(self.names.chains[f"thumb.{side}"], shape[:, THUMB].T, strict=False)
        ):
            axis = unit(np.cross(self.rests[name][:3, 1], hand @ -FORWARD + 0.3 * palm))
            over = about(unit(np.cross(hand @ FORWARD, palm)), shape[:, THUMB_ACROSS] * (joint == 0))
            settings[name] = self.turned(name, over @ about(axis, bend))
        return settings

    def _reach(self, role: str, turn: Array | None, joint: Array, to: Array) -> Controls:
        """Move a control that hangs from the root, so that a joint which it carries comes to a place."""
        name = self.names.controls[role]
        head = self.rests[name][:3, 3]
        return {
            name: self.turned(
                name, turn, to - head - apply(np.eye(3) if turn is None else turn, joint - head)
            )
        }

    def _pole(self, role: str, start: Array, end: Array, upper: Array, length: float) -> Controls:
        """Put a pole out from the middle joint, square to its hinge: behind it, if `length` is negative."""
        out = unit(np.cross(end - start, upper[..., 0] @ self.rest.turn)) * length / self.rest.scale
        head = self.rests[self.names.controls[role]][:3, 3]
        return self._reach(role, None, head, (start + end) / 2 + out * POLE_DISTANCE)

    def _standing(self, side: Side, pose: Pose, footing: Footing) -> tuple[Array, Array, Array, Array]:
        """Return the foot control's rotation and ankle, the heel's roll, and the ankle once it has rolled."""
        body, foot, down = self.rest.body, pose[f"foot.{side}"], footing.down
        flat, free = flat_foot(foot, footing.slope), joints(body, pose)[f"ankle.{side}"]
        roll = roll_of(foot, flat) * down
        lying, rolled = (
            np.where(down[:, None], footing.ball + ankle_over_ball(body, flat, by), free)
            for by in (0 * roll, roll)
        )
        return np.where(down[:, None, None], flat, foot), lying, roll, rolled

    def foot(self, side: Side, pose: Pose, footing: Footing) -> Controls:
        """Return one IK foot. On the ground it lies flat and the heel control rolls it."""
        flat, ankle, roll, _ = self._standing(side, pose, footing)
        rest, control, switch = (
            self.rest.parts[f"foot.{side}"],
            self.names.controls,
            self.bones[f"leg_switch.{side}"],
        )
        settings = self._reach(
            f"foot_ik.{side}", self.rest.turn.T @ flat @ rest.T, self.head(f"foot.{side}"), self.local(ankle)
        )
        heel, toe = control[f"heel_ik.{side}"], control[f"toe_ik.{side}"]
        settings[heel] = self.turned(heel, about(rest @ LEFT, roll))
        # Older rigs have one toe control for both modes. On IK, Rigify keeps a toe flat while the heel lifts.
        if toe != control[f"toe_fk.{side}"] or not any(
            switch.get(name) for name in self.names.switches["ik_fk"]
        ):
            carried = flat @ about(LEFT, np.minimum(roll, 0))
            settings[toe] = self.turned(toe, rest @ inverse(carried) @ pose[f"toe.{side}"] @ rest.T)
        return settings

    def _aimed(self, turns: Turns, trunk: Array) -> Turns:
        """Spines bend in different places, so aim the chest until the shoulders are over the right spot."""
        found, lean = self._spine.roots(turns), self.rest.lean
        stoop = about(turns["chest"][..., 0], lean - np.clip(lean, -UPRIGHT, UPRIGHT))
        aim = from_vector(
            1.5 * to_vector(between((found[:, 2:] - found[:, :2]).mean(1), apply(stoop, trunk)))
        )
        turns = turns | {part: aim @ turns[part] for part in ("chest", "clavicle.L", "clavicle.R")}
        return turns | {"torso": mix(turns["pelvis"], turns["chest"], 0.5)}

    def solve(self, poses: Poses) -> Controls:
        """Return every control for poses in the world, with the root at rest. Call it while `posing`."""
        pose, footings = poses.pose, poses.footings
        rest, body, control, at = self.rest, self.rest.body, self.names.controls, joints(self.rest.body, pose)
        turns = {part: rest.turn.T @ pose[part] @ rest.parts[part].T for part in PARTS}
        turns = self._aimed(turns, (at["collar"] - at["hips"]) @ rest.turn)
        found = self._spine.roots(turns)
        shift = self.local(at["hips"]) - found[:, :2].mean(1)
        settings = self._spine.controls(turns) | {
            control["torso"]: self.turned(control["torso"], turns["torso"], shift)
        }
        reaching: Controls = {}
        for column, s in enumerate(SIDES):
            # The rig's hip joints are a little off the pose's, and FK legs must reach the same ankles as IK.
            hip, ankle = found[:, column] + shift, self.local(self._standing(s, pose, footings[s])[3])
            leg = bend_limb(
                (ankle - hip) * rest.scale, body.thigh, body.shin, pose[f"thigh.{s}"][..., 0] @ rest.turn, 1
            )
            turns |= {
                part: turn @ rest.parts[part].T
                for part, turn in zip((f"thigh.{s}", f"shin.{s}"), leg, strict=True)
            }
            shoulder, arm = (
                found[:, 2 + column] + shift,
                [self.head(f"{joint}.{s}") for joint in ("upper_arm", "forearm", "hand")],
            )
            # A hand that rests must be on its spot, wherever this rig's shoulder has come to.
            span = (self.local(at[f"wrist.{s}"]) - shoulder) * rest.scale
            bent = bend_limb(
                span, body.upper_arm, body.forearm, pose[f"upper_arm.{s}"][..., 0] @ rest.turn, -1
            )
            for part, turn in zip((f"upper_arm.{s}", f"forearm.{s}"), bent, strict=True):
                turns[part] = np.where(poses.held[s][:, None, None], turn @ rest.parts[part].T, turns[part])
            wrist = (
                shoulder
                + apply(turns[f"upper_arm.{s}"], arm[1] - arm[0])
                + apply(turns[f"forearm.{s}"], arm[2] - arm[1])
            )
            reaching |= self._reach(f"hand_ik.{s}", turns[f"hand.{s}"], arm[2], wrist)
            reaching |= self._pole(
                f"elbow_pole.{s}", shoulder, wrist, pose[f"upper_arm.{s}"], -body.upper_arm - body.forearm
            )
            reaching |= self._curl(s, poses.fingers[s])
            reaching |= self.foot(s, pose, footings[s])
            reaching |= self._pole(f"knee_pole.{s}", hip, ankle, pose[f"thigh.{s}"], body.leg)
        settings |= {
            control[role]: self.turned(control[role], inverse(turns[parent]) @ turns[part])
            for role, parent, part in LINKS
        }
        return settings | reaching
