"""Turn a pose into the values of a Rigify rig's controls: FK and IK alike, so that they match."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Euler, Quaternion

from refpipe.blender.bone_map import BoneMap
from refpipe.blender.measure import Rest, skinned_meshes
from refpipe.core.arrays import Array, across, unit
from refpipe.core.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.core.motion import Plant
from refpipe.core.resources import shipped
from refpipe.core.rotations import (
    FORWARD,
    LEFT,
    UP,
    about,
    apply,
    between,
    from_vector,
    mix,
    to_quaternion,
    to_vector,
)
from refpipe.core.skeleton import OUTWARD, PARTS, SIDES, Pose, Side, bend_limb, joints

FINGERS = ("index", "middle", "ring", "pinky")
# A rig that leans further than this at rest is meant to, and keeps the rest of its lean.
UPRIGHT = np.radians(3)
POLE_DISTANCE = 0.6  # of the limb's length


@dataclass(frozen=True)
class Setting:
    """One control's rotation, and its location if that is keyed too, both in its own rest space."""

    rotation: Array | None
    location: Array | None = None


type Controls = dict[str, Setting]


def rotation_path(bone: bpy.types.PoseBone) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
        bone.rotation_mode, "rotation_euler"
    )


def location_axes(bone: bpy.types.Bone) -> Array:
    """Return the axes along which a bone's location moves it. Rigify's IK controls use their parents'."""
    frame = bone if bone.use_local_location else bone.parent
    return np.array(frame.matrix_local.to_3x3()) if frame else np.eye(3)


def rotation_values(bone: bpy.types.PoseBone, rotation: Array, before: Array | None = None) -> Array:
    """Return a rotation in the bone's own mode, the short way round from the values before."""
    quaternion = to_quaternion(rotation)
    if bone.rotation_mode == "QUATERNION":
        return -quaternion if before is not None and quaternion @ before < 0 else quaternion
    if bone.rotation_mode == "AXIS_ANGLE":
        axis, angle = Quaternion(quaternion).to_axis_angle()
        return np.array([angle, *axis])
    near = Euler((0, 0, 0) if before is None else before, bone.rotation_mode)
    return np.array(Quaternion(quaternion).to_euler(bone.rotation_mode, near))


class Poser:
    def __init__(self, rig: bpy.types.Object, names: BoneMap, rest: Rest, hands: str) -> None:
        self.rig, self.names, self.rest = rig, names, rest
        self.bones = {role: rig.pose.bones[name] for role, name in names.controls.items()}
        self._rests = {bone.name: np.array(bone.matrix_local) for bone in rig.data.bones}
        preset = tomllib.loads(shipped("configs/hands.toml").read_text("utf-8"))[hands]
        self._fingers = self._curl("L", preset) | self._curl("R", preset)

    def switches(self, arms: str, legs: str) -> dict[tuple[str, str], float]:
        """Return the value of each switch, by bone and property, that the poses are worked out for."""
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

    def stiffen(self) -> bool:
        """Stop the IK solver from stretching limbs. Return whether that changed the rig."""
        soft = [bone for bone in self.rig.pose.bones if bone.ik_stretch > 0 and bone.is_in_ik_chain]
        for bone in soft:
            bone.ik_stretch = 0
        return bool(soft)

    @contextmanager
    def posing(self, switches: dict[tuple[str, str], float]) -> Iterator[None]:
        """Put the rig at rest with these switches, and its meshes out of the way, for speed."""
        animation = self.rig.animation_data_create()
        animation.action, used_nla, animation.use_nla = None, animation.use_nla, False
        self.rig.data.pose_position = "POSE"
        shown = [mesh for mesh in skinned_meshes(self.rig) if not (mesh.hide_viewport or mesh.library)]
        for mesh in shown:
            mesh.hide_viewport = True
        for bone in self.rig.pose.bones:
            if not bone.name.startswith(("ORG-", "MCH-", "DEF-", "VIS")):
                bone.matrix_basis = np.eye(4).tolist()
        for (name, switch), value in switches.items():
            bone = self.rig.pose.bones[name]
            bone[switch] = type(bone[switch])(value)
        self.rig.update_tag()
        try:
            yield
        finally:
            animation.use_nla = used_nla
            for mesh in shown:
                mesh.hide_viewport = False

    def _curl(self, side: Side, preset: dict[str, list[float]]) -> Controls:
        """Bend each finger joint to the preset's angle, whatever curl the rig has at rest."""
        hand, settings = self.rest.parts[f"hand.{side}"], {}
        palm = hand @ -OUTWARD[side]
        for finger in FINGERS:
            before, axis = hand @ -UP, np.cross(hand @ -UP, palm)
            for name, degrees in zip(self.names.chains[f"{finger}.{side}"], preset[finger], strict=False):
                along = self._rests[name][:3, 1]
                curled = np.arctan2(np.cross(before, along) @ axis, across(before, axis) @ along)
                settings[name], before = self._turned(name, about(axis, np.radians(degrees) - curled)), along
        for joint, (name, degrees) in enumerate(
            zip(self.names.chains[f"thumb.{side}"], preset["thumb"], strict=False)
        ):
            axis = unit(np.cross(self._rests[name][:3, 1], hand @ -FORWARD + 0.3 * palm))
            over = about(
                unit(np.cross(hand @ FORWARD, palm)), np.radians(preset["thumb_across"]) * (joint == 0)
            )
            settings[name] = self._turned(name, over @ about(axis, np.radians(degrees)))
        return settings

    def _turned(self, name: str, turn: Array | None, move: Array | None = None) -> Setting:
        """Express a turn and a move, given along the armature's axes, along the bone's own."""
        axes = self._rests[name][:3, :3]
        location = None if move is None else location_axes(self.rig.data.bones[name]).T @ move
        return Setting(None if turn is None else axes.T @ turn @ axes, location)

    def _local(self, points: Array) -> Array:
        """Bring world points into the armature's space."""
        return np.asarray((points - self.rest.origin) @ self.rest.turn / self.rest.scale)

    def set(self, controls: Controls) -> None:
        for name, setting in controls.items():
            bone = self.rig.pose.bones[name]
            if setting.rotation is not None:
                setattr(bone, rotation_path(bone), rotation_values(bone, setting.rotation))
            if setting.location is not None:
                bone.location = setting.location

    def posed(self, *roles: str) -> Array:
        """Return where the heads of these joints now are, in the armature's space."""
        bones = self.rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
        return np.array([bones[self.names.joints[role]].head for role in roles])

    def _spine(self, pelvis: Array, chest: Array) -> Controls:
        """Stand the torso half way between pelvis and chest, and turn each from there."""
        control, torso = self.names.controls, mix(pelvis, chest, 0.5)
        settings = {control["torso"]: self._turned(control["torso"], torso, np.zeros(3))}
        for role, chain, turn in (
            ("hips", "lower_spine", torso.T @ pelvis),
            ("chest", "upper_spine", torso.T @ chest),
        ):
            links = self.names.chains[chain]
            # The pelvis goes on `hips`; the chest goes on the FK spine, where the rig has one.
            share = 1 / len(links) if links and role == "chest" else 0.0
            settings[control[role]] = self._turned(control[role], np.eye(3) if share else turn)
            settings |= {name: self._turned(name, from_vector(to_vector(turn) * share)) for name in links}
        return settings

    def _chains(self, turns: dict[str, Array]) -> Controls:
        settings = {}
        links = [("neck", "chest", "neck"), ("head", "torso", "head")]
        for s in SIDES:
            links += [
                (f"shoulder.{s}", "chest", f"clavicle.{s}"),
                (f"upper_arm_fk.{s}", f"clavicle.{s}", f"upper_arm.{s}"),
                (f"forearm_fk.{s}", f"upper_arm.{s}", f"forearm.{s}"),
                (f"hand_fk.{s}", f"forearm.{s}", f"hand.{s}"),
                (f"thigh_fk.{s}", "pelvis", f"thigh.{s}"),
                (f"shin_fk.{s}", f"thigh.{s}", f"shin.{s}"),
                (f"foot_fk.{s}", f"shin.{s}", f"foot.{s}"),
                (f"toe_fk.{s}", f"foot.{s}", f"toe.{s}"),
            ]
        for role, parent, part in links:
            name = self.names.controls[role]
            settings[name] = self._turned(name, turns[parent].T @ turns[part])
        return settings

    def _reach(self, role: str, turn: Array | None, joint: Array, to: Array) -> Controls:
        """Move a control that hangs from the root, so that a joint which it carries comes to a place."""
        name = self.names.controls[role]
        head = self._rests[name][:3, 3]
        return {
            name: self._turned(name, turn, to - head - (np.eye(3) if turn is None else turn) @ (joint - head))
        }

    def _pole(self, role: str, start: Array, end: Array, upper: Array, sign: int) -> Controls:
        """Put a pole out from the middle joint, square to its hinge."""
        line = end - start
        out = unit(np.cross(line, self.rest.turn.T @ upper @ LEFT)) * sign
        length = (
            self.rest.body.leg if sign > 0 else self.rest.body.upper_arm + self.rest.body.forearm
        ) / self.rest.scale
        head = self._rests[self.names.controls[role]][:3, 3]
        return self._reach(role, None, head, start + line / 2 + out * length * POLE_DISTANCE)

    def foot(self, side: Side, pose: Pose, plant: Plant | None) -> Controls:
        """Return one IK foot. On the ground it lies flat and the heel control rolls it."""
        body, foot = self.rest.body, pose[f"foot.{side}"]
        ankle, flat, roll = joints(body, pose)[f"ankle.{side}"], foot, np.array(0.0)
        if plant is not None:
            flat = flat_foot(foot, plant.slope)
            roll = roll_of(foot, flat)
            ankle = np.array(plant.ball) + ankle_over_ball(body, flat, np.array(0.0))
        rest, control = self.rest.parts[f"foot.{side}"], self.names.controls
        turn, rest_ankle = (
            self.rest.turn.T @ flat @ rest.T,
            self._rests[self.names.joints[f"foot.{side}"]][:3, 3],
        )
        settings = self._reach(f"foot_ik.{side}", turn, rest_ankle, self._local(ankle))
        heel, toe = control[f"heel_ik.{side}"], control[f"toe_ik.{side}"]
        settings[heel] = self._turned(heel, about(rest @ LEFT, roll))
        switch = self.bones[f"leg_switch.{side}"]
        # Older rigs have one toe control for both modes. On IK, Rigify keeps a toe flat while the heel lifts.
        if toe != control[f"toe_fk.{side}"] or not any(
            switch.get(name) for name in self.names.switches["ik_fk"]
        ):
            carried = flat @ about(LEFT, np.minimum(roll, 0))
            settings[toe] = self._turned(toe, rest @ carried.T @ pose[f"toe.{side}"] @ rest.T)
        return settings

    def _body(self, turns: dict[str, Array]) -> Controls:
        turns["torso"] = mix(turns["pelvis"], turns["chest"], 0.5)
        return self._spine(turns["pelvis"], turns["chest"]) | self._chains(turns)

    def solve(self, pose: Pose, plants: dict[Side, Plant | None]) -> Controls:
        """Return every control for a pose in the world, with the root at rest. Call it while `posing`."""
        rest, at = self.rest, joints(self.rest.body, pose)
        turns = {part: rest.turn.T @ pose[part] @ rest.parts[part].T for part in PARTS}
        roots = ("thigh.L", "thigh.R", "upper_arm.L", "upper_arm.R")
        self.set(self._body(turns))
        hips, collar = self.posed(*roots).reshape(2, 2, 3).mean(1)
        # Spines bend in different places, so aim the chest until the shoulders are over the right spot.
        trunk = rest.turn.T @ ((at["shoulder.L"] + at["shoulder.R"]) / 2 - at["hips"])
        stoop = about(turns["chest"] @ LEFT, rest.lean - np.clip(rest.lean, -UPRIGHT, UPRIGHT))
        aim = from_vector(1.5 * to_vector(between(collar - hips, stoop @ trunk)))
        turns |= {part: aim @ turns[part] for part in ("chest", "clavicle.L", "clavicle.R")}
        settings = self._body(turns)
        self.set(settings)
        found = self.posed(*roots)
        shift, torso = self._local(at["hips"]) - found[:2].mean(0), self.names.controls["torso"]
        settings[torso] = self._turned(torso, turns["torso"], shift)
        # The rig's hip joints are a little off the pose's, and FK legs must reach the same ankles as IK.
        for s, hip in zip(SIDES, found[:2] + shift, strict=True):
            ankle = at[f"ankle.{s}"]
            if plant := plants[s]:
                flat = flat_foot(pose[f"foot.{s}"], plant.slope)
                ankle = plant.ball + ankle_over_ball(rest.body, flat, roll_of(pose[f"foot.{s}"], flat))
            span = (self._local(ankle) - hip) * rest.scale
            leg = bend_limb(span, rest.body.thigh, rest.body.shin, rest.turn.T @ pose[f"thigh.{s}"] @ LEFT, 1)
            turns |= {
                part: turn @ rest.parts[part].T
                for part, turn in zip((f"thigh.{s}", f"shin.{s}"), leg, strict=True)
            }
        settings |= self._chains(turns)
        for s, shoulder in zip(SIDES, found[2:] + shift, strict=True):
            points = [
                self._rests[self.names.joints[f"{joint}.{s}"]][:3, 3]
                for joint in ("upper_arm", "forearm", "hand")
            ]
            wrist = (
                shoulder
                + apply(turns[f"upper_arm.{s}"], points[1] - points[0])
                + apply(turns[f"forearm.{s}"], points[2] - points[1])
            )
            settings |= self._reach(f"hand_ik.{s}", turns[f"hand.{s}"], points[2], wrist)
            settings |= self._pole(f"elbow_pole.{s}", shoulder, wrist, pose[f"upper_arm.{s}"], -1)
            settings |= self.foot(s, pose, plants[s])
            settings |= self._pole(
                f"knee_pole.{s}",
                self._local(at[f"hip.{s}"]),
                self._local(at[f"ankle.{s}"]),
                pose[f"thigh.{s}"],
                1,
            )
        return settings | self._fingers

    def shift(self, name: str, world: Array) -> Array:
        """Return a move in the world as a change to the location of a control that hangs from the root."""
        return np.asarray(
            location_axes(self.rig.data.bones[name]).T @ self.rest.turn.T @ world / self.rest.scale
        )
