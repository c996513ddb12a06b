"""Prove that a rig takes a pose. A constraint, a driver or a wrong bone can leave the skin somewhere else."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

import bpy
import numpy as np

from refpipe.blender.keying.channels import undisturbed
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.controls import evaluated, one_of
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.skins import weighted_bones
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.errors import RigError
from refpipe.core.rotations import nearest, to_vector
from refpipe.core.skeleton import SIDES, Pose, joints

MOST_POSES = 8
# A `Pose` is symmetrical and a rig may not be, which explains a few hundredths of a leg.
# Beyond this many legs, or this many degrees, it shows another pose.
FURTHEST, MOST_TURN = 0.1, 30.0
# In legs: a bone that moves skin belongs to the joint that it starts this near, and is as near as another.
AT_THE_JOINT, AS_NEAR = 0.05, 0.005
# The joint of a `Pose` at which each part starts. An arm keeps only its directions, and has its own lengths.
LEG_STARTS = {"thigh": "hip", "shin": "knee", "foot": "ankle"}
ARM_STARTS = {"upper_arm": "shoulder", "forearm": "elbow", "hand": "wrist"}
# No later joint shows how these are turned.
ENDS = ("head", "hand.L", "hand.R", "foot.L", "foot.R")

type Miss = tuple[float, str, str]  # as a share of what is allowed; the bone; and in words


def _skin_bones(rig: Rig) -> dict[str, list[str]]:
    """Return, for each joint that has any, the bones that move the skin there."""
    bones = rig.armature.data.bones
    deforming = [bone.name for bone in bones if bone.use_deform]
    weighted, found = weighted_bones(rig.armature, set(deforming)), {}
    for part in ("head", *(f"{part}.{side}" for part in LEG_STARTS | ARM_STARTS for side in SIDES)):
        joint, leg = bones[rig.joints[part]].head_local, rig.rest.body.leg / rig.rest.scale
        away = {name: (bones[name].head_local - joint).length / leg for name in deforming}
        near = [name for name in deforming if away[name] < AT_THE_JOINT]
        if near := [name for name in near if name in weighted] or near:
            found[part] = [name for name in near if away[name] < min(away[n] for n in near) + AS_NEAR]
    return found


def _misses(rig: Rig, pose: Pose, skin_bones: dict[str, list[str]]) -> Iterator[Miss]:
    posed, rest = evaluated(rig.armature), rig.rest
    wanted, shown = joints(rest.body, pose), rig.read_pose()

    def at(bone: str) -> Array:
        return np.array(posed.matrix_world @ posed.pose.bones[bone].head)

    def turn(name: str) -> Array:
        bone = posed.pose.bones[name]
        return nearest(np.array((bone.matrix @ bone.bone.matrix_local.inverted()).to_3x3()))

    def moved(bone: str, place: Array) -> Miss:
        distance = float(norm(at(bone) - place))
        return distance / rest.body.leg / FURTHEST, bone, f"{100 * distance * rest.metres:.0f} cm"

    def turned(bone: str, difference: Array) -> Miss:
        degrees = float(np.degrees(norm(to_vector(difference))))
        return degrees / MOST_TURN, bone, f"turned {degrees:.0f}°"

    for side in SIDES:
        for part, joint in LEG_STARTS.items():
            yield moved(rig.joints[f"{part}.{side}"], wanted[f"{joint}.{side}"])
        place = at(rig.joints[f"upper_arm.{side}"])
        for upper, lower in pairwise(ARM_STARTS):
            start, end = (rig.armature.data.bones[rig.joints[f"{part}.{side}"]] for part in (upper, lower))
            way = unit(wanted[f"{ARM_STARTS[lower]}.{side}"] - wanted[f"{ARM_STARTS[upper]}.{side}"])
            place = place + way * (end.head_local - start.head_local).length * rest.scale
            yield moved(end.name, place)
    for part in ENDS:
        yield turned(rig.joints[part], shown[part] @ pose[part].T)
    for part, bones in skin_bones.items():
        yield min(moved(bone, at(rig.joints[part])) for bone in bones)
        if part in ENDS:
            yield min(turned(bone, turn(bone) @ turn(rig.joints[part]).T) for bone in bones)


def prove(rig: Rig, performance: Performance) -> None:
    """Put the rig in some of the key poses, and refuse it unless its joints and its skin go there."""
    keys = performance.blocking.keys[:: len(performance.blocking.keys) // MOST_POSES + 1]
    poses = performance.poses(
        np.array([key.pose_time for key in keys]), np.array([key.frame for key in keys])
    )
    # What a hand or a foot rests on moves it from where the pose has it, by as much as the rig needs.
    free = np.zeros(len(keys), bool)
    footings = {side: replace(footing, down=free) for side, footing in poses.footings.items()}
    poses = replace(poses, held=dict.fromkeys(SIDES, free), footings=footings)
    skin_bones, misses = _skin_bones(rig.character), list[Miss]()
    switches = rig.switches(performance.options.arms, performance.options.legs)
    with undisturbed(rig.armature), rig.posing(switches):
        solved = rig.solve(poses)
        for number in range(len(keys)):
            rig.posed(one_of(solved, number), ())
            pose = Pose(poses.pose.hips[number], poses.pose.rotations[number])
            misses += _misses(rig.character, pose, skin_bones)
    share, bone, how_far = max(misses)
    if share > 1:
        raise RigError(
            f"'{rig.character.armature.name}' does not take the poses: its bone '{bone}' ends up {how_far} "
            "from where they put it.",
            rig.remedy(bone),
        )


@contextmanager
def restored_if_refused(armature: bpy.types.Object) -> Iterator[None]:
    """In the add-on the rig is the animator's own, so a refusal takes back what `prepare` changed."""
    bones = armature.pose.bones
    settings = [(bone, "ik_stretch") for bone in bones]
    settings += [(constraint, "enabled") for bone in bones for constraint in bone.constraints]
    settings += [(curve, "mute") for curve in armature.animation_data_create().drivers]
    before = [getattr(owner, name) for owner, name in settings]
    try:
        yield
    except RigError:
        for (owner, name), value in zip(settings, before, strict=True):
            setattr(owner, name, value)
        raise
