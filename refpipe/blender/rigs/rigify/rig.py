"""A generated Rigify rig. Poses become the values of its controls: FK and IK alike, so that they match."""

from itertools import pairwise

import bpy
import numpy as np

from refpipe.blender.keying.performance import Poses
from refpipe.blender.rigs.controls import Controls, Switch, Switches, drivers_on
from refpipe.blender.rigs.limbs import curls, standing
from refpipe.blender.rigs.posable import ON_THE_CHEST, Posable, chest_aim
from refpipe.blender.rigs.protocol import IkFeet, Rig, Tree
from refpipe.blender.rigs.rest import Rest, Stance, measure
from refpipe.blender.rigs.rigify import deform
from refpipe.blender.rigs.rigify.bone_map import BoneMap
from refpipe.blender.rigs.rigify.feet import RigifyFeet
from refpipe.blender.rigs.rigify.spine import Spine, Turns
from refpipe.blender.rigs.scripts import some
from refpipe.body.hands import FINGERS
from refpipe.core.arrays import Array, unit
from refpipe.core.caution import Caution
from refpipe.core.rotations import apply, inverse, mix
from refpipe.core.skeleton import PARTS, SIDES, Joints, Side, bend_limb, joints

# The sine of the least bend at rest from which Rigify reads the hinge of a knee or an elbow.
LEAST_BEND = 2e-3
POLE_DISTANCE = 0.6  # of the limb's length
# Each FK control, the part that it hangs from, and the part that it turns.
LINKS = [("neck", "chest", "neck"), ("head", "torso", "head")] + [
    (f"{part}_fk.{side}", parent if parent == "pelvis" else f"{parent}.{side}", f"{part}.{side}")
    for side in SIDES
    for chain in (("clavicle", "upper_arm", "forearm", "hand"), ("pelvis", "thigh", "shin", "foot", "toe"))
    for parent, part in pairwise(chain)
]
# The roles, of controls and of chains, that pose each part of the body.
PART_ROLES = {
    "arm": ("shoulder", "upper_arm_fk", "forearm_fk", "hand_fk", "hand_ik", "elbow_pole"),
    "hand": ("hand_fk", "thumb", *FINGERS),
    "leg": ("thigh_fk", "shin_fk", "foot_fk", "toe_fk", "foot_ik", "heel_ik", "toe_ik", "knee_pole"),
    "foot": ("foot_ik", "heel_ik", "toe_ik"),
    "trunk": ("torso", "hips", "chest", "lower_spine", "upper_spine"),
    "head": ("neck", "head"),
    "hips": ("torso", "hips"),
    "chest": ("chest",),
}
TRAVELLING = ("torso", "hand_ik", "foot_ik", "elbow_pole", "knee_pole")
MECHANISM = ("ORG-", "MCH-", "DEF-", "VIS")
STIFFENED = Caution(
    "ik-stretch-off",
    "IK Stretch was set to 0 on the rig's IK chains, so that knees and elbows land where they were keyed.",
    "To have it back, set Bone > Inverse Kinematics > IK Stretch to 0.1 on those bones.",
)


def _landmarks(armature: bpy.types.Object, names: BoneMap) -> Joints:
    """Return the points that `measure` needs. Rigify's bones end where their parts do."""
    bones = {joint: armature.data.bones[name] for joint, name in names.joints.items()}
    at = {joint: np.array(bone.head_local) for joint, bone in bones.items()}
    at["crown"] = np.array(bones["head"].tail_local)
    for side in SIDES:
        at[f"knuckles.{side}"] = np.array(bones[f"hand.{side}"].tail_local)
        at[f"tip.{side}"] = np.array(bones[f"toe.{side}"].tail_local)
        at[f"heel.{side}"] = (at[f"heel.{side}"] + np.array(bones[f"heel.{side}"].tail_local)) / 2
        for finger in (f"index.{side}", f"pinky.{side}"):
            if chain := names.chains[finger]:
                at[finger] = np.array(armature.data.bones[chain[0]].head_local)
    return at


class RigifyRig(Posable):
    exported_as_it_is = object_is_root = False
    centre_share = 0.5

    def __init__(self, armature: bpy.types.Object, names: BoneMap, rest: Rest | None = None) -> None:
        shoulders = {f"clavicle.{side}": names.controls[f"shoulder.{side}"] for side in SIDES}
        chest = armature.data.bones[shoulders["clavicle.L"]].parent.name
        bones = names.joints | shoulders | {"chest": chest}
        stance = Stance(np.array(armature.matrix_world), np.eye(3))
        rest = rest or measure(armature, _landmarks(armature, names), stance, LEAST_BEND)
        super().__init__(armature, bones, rest)
        self.names = names
        self.bones = {role: armature.pose.bones[name] for role, name in names.controls.items()}
        self._spine, self._feet = Spine(self, names), RigifyFeet(self, names)
        self.root: str | None = names.controls["root"]
        self.centre = names.controls["torso"]
        self.feet: IkFeet | None = self._feet

    @property
    def character(self) -> Rig:
        return self

    def prepare(self) -> list[Caution]:
        """Stop the IK solver from stretching limbs."""
        soft = [bone for bone in self.armature.pose.bones if bone.ik_stretch > 0 and bone.is_in_ik_chain]
        for bone in soft:
            bone.ik_stretch = 0
        return [STIFFENED] if soft else []

    def held_elsewhere(self) -> list[str]:
        """Name the controls that are driven, or tied to something outside the rig, as Rigify's never are."""
        bones = self.armature.pose.bones
        return [
            f"'{name}'"
            for name in sorted(self.keyed())
            if drivers_on(bones[name])
            or any(c.enabled and getattr(c, "target", None) != self.armature for c in bones[name].constraints)
        ]

    def remedy(self, bone: str) -> str:
        return (
            "Switch off the constraint or driver that was added to "
            f"{some(self.held_elsewhere() or [repr(bone)])}, or to a bone that carries it, and save."
        )

    def switches(self, arms: str, legs: str) -> Switches:
        wanted = {"torso": {"torso_parent": 1, "neck_follow": 1.0, "head_follow": 0.0}}
        for limb, mode in (("arm", arms), ("leg", legs)):
            limb_values = {
                "ik_fk": float(mode == "fk"),
                "stretch": 0.0,
                "pole": 1,
                "ik_parent": 1,
                "pole_parent": 1,
                "pole_follow": 0.0,
                "fk_follow": 0.0,
            }
            wanted |= {f"{limb}_switch.{side}": limb_values for side in SIDES}
        return {
            (self.bones[role].name, name): value
            for role, values in wanted.items()
            for switch, value in values.items()
            for name in self.names.switches[switch]
            if name in self.bones[role]
        }

    def switches_of(self, part: str) -> set[Switch]:
        kind, _, side = part.partition(".")
        every, torso = self.switches("fk", "fk"), self.bones["torso"].name
        if kind in ("arm", "leg"):
            return {(bone, name) for bone, name in every if bone == self.bones[f"{kind}_switch.{side}"].name}
        roles = {"hips": ("torso_parent",), "head": ("neck_follow", "head_follow")}.get(kind, ())
        return {(torso, name) for role in roles for name in self.names.switches[role]} & every.keys()

    def ik_switch(self, side: Side) -> list[Switch]:
        bone = self.bones[f"arm_switch.{side}"]
        return [(bone.name, name) for name in self.names.switches["ik_fk"] if name in bone]

    def reset(self, switches: Switches) -> None:
        for bone in self.armature.pose.bones:
            if not bone.name.startswith(MECHANISM):
                bone.matrix_basis = np.eye(4).tolist()
        for (name, switch), value in switches.items():
            bone = self.armature.pose.bones[name]
            bone[switch] = type(bone[switch])(value)
        self.armature.update_tag()

    def keyed(self) -> set[str]:
        fingers = (chain for role, chain in self.names.chains.items() if not role.endswith("spine"))
        return {*self.names.controls.values(), *(name for chain in fingers for name in chain)}

    def travelling(self) -> set[str]:
        return {name for role, name in self.names.controls.items() if role.startswith(TRAVELLING)}

    def controls_of(self, part: str) -> set[str]:
        kind, dot, side = part.partition(".")
        named = self.names.chains | {role: [name] for role, name in self.names.controls.items()}
        return {name for role in PART_ROLES[kind] for name in named[role + dot + side]}

    def deform_tree(self) -> Tree:
        return deform.deform_tree(self.armature, self.names.controls)

    def carrier(self, bone: str) -> str:
        own = self.armature.data.bones[bone]
        return (
            deform.deforming([own, *own.parent_recursive], self.deform_tree()) or self.names.controls["root"]
        )

    def _pole(self, role: str, start: Array, end: Array, upper: Array, length: float) -> Controls:
        """Put a pole out from the middle joint, square to its hinge: behind it, if `length` is negative."""
        out = unit(np.cross(end - start, upper[..., 0] @ self.rest.turn)) * length / self.rest.scale
        name = self.names.controls[role]
        return self.reach(name, None, self.rests[name][:3, 3], (start + end) / 2 + out * POLE_DISTANCE)

    def _aimed(self, turns: Turns, trunk: Array) -> Turns:
        """Spines bend in different places, so aim the chest until the shoulders are over the right spot."""
        found = self._spine.roots(turns)
        aim = chest_aim((found[:, 2:] - found[:, :2]).mean(1), apply(self.stoop(turns["chest"]), trunk))
        turns = turns | {part: aim @ turns[part] for part in ON_THE_CHEST}
        return turns | {"torso": mix(turns["pelvis"], turns["chest"], 0.5)}

    def _leg(self, side: Side, poses: Poses, hip: Array) -> tuple[Turns, Controls]:
        """Return the FK leg's turns, and the IK controls. Both reach one ankle from the rig's own hip."""
        rest, body, thigh = self.rest, self.rest.body, poses.pose[f"thigh.{side}"]
        ankle = self.local(standing(body, side, poses.pose, poses.footings[side])[3])
        bent = bend_limb((ankle - hip) * rest.scale, body.thigh, body.shin, thigh[..., 0] @ rest.turn, 1)
        parts = (f"thigh.{side}", f"shin.{side}")
        turns = {part: turn @ rest.parts[part].T for part, turn in zip(parts, bent, strict=True)}
        foot = self._feet.solve(side, poses.pose, poses.footings[side])
        return turns, foot | self._pole(f"knee_pole.{side}", hip, ankle, thigh, body.leg)

    def _arm(self, side: Side, poses: Poses, free: Turns, shoulder: Array) -> tuple[Turns, Controls]:
        """Return the FK arm's turns, and the IK controls. A hand that rests is brought to its spot."""
        rest, body, upper = self.rest, self.rest.body, poses.pose[f"upper_arm.{side}"]
        span = (self.local(joints(body, poses.pose)[f"wrist.{side}"]) - shoulder) * rest.scale
        bent = bend_limb(span, body.upper_arm, body.forearm, upper[..., 0] @ rest.turn, -1)
        parts, held = (f"upper_arm.{side}", f"forearm.{side}"), poses.held[side][:, None, None]
        turns = {
            part: np.where(held, turn @ rest.parts[part].T, free[part])
            for part, turn in zip(parts, bent, strict=True)
        }
        at_rest = [self.head(part) for part in (*parts, f"hand.{side}")]
        elbow = shoulder + apply(turns[parts[0]], at_rest[1] - at_rest[0])
        wrist = elbow + apply(turns[parts[1]], at_rest[2] - at_rest[1])
        hand = self.reach(self.names.controls[f"hand_ik.{side}"], free[f"hand.{side}"], at_rest[2], wrist)
        pole = self._pole(f"elbow_pole.{side}", shoulder, wrist, upper, -body.upper_arm - body.forearm)
        chains = {digit: self.names.chains[f"{digit}.{side}"] for digit in ("thumb", *FINGERS)}
        along = {name: self.rests[name][:3, 1] for chain in chains.values() for name in chain}
        curled = curls(side, rest.parts[f"hand.{side}"], chains, along, poses.fingers[side])
        return turns, hand | pole | {name: self.turned(name, turn) for name, turn in curled.items()}

    def _chains(self, turns: Turns) -> Controls:
        control = self.names.controls
        return {
            control[role]: self.turned(control[role], inverse(turns[parent]) @ turns[part])
            for role, parent, part in LINKS
        }

    def solve(self, poses: Poses) -> Controls:
        pose, rest = poses.pose, self.rest
        at = joints(rest.body, pose)
        turns = {part: rest.turn.T @ pose[part] @ rest.parts[part].T for part in PARTS}
        turns = self._aimed(turns, (at["collar"] - at["hips"]) @ rest.turn)
        found = self._spine.roots(turns)
        shift = self.local(at["hips"]) - found[:, :2].mean(1)
        trunk = self._spine.controls(turns) | {self.centre: self.turned(self.centre, turns["torso"], shift)}
        reaching: Controls = {}
        for column, side in enumerate(SIDES):
            arm_turns, arm = self._arm(side, poses, turns, found[:, 2 + column] + shift)
            leg_turns, leg = self._leg(side, poses, found[:, column] + shift)
            turns |= arm_turns | leg_turns
            reaching |= arm | leg
        return trunk | self._chains(turns) | reaching
