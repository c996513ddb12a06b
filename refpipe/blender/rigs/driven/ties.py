"""Tie a plain skeleton to its control rig.

Each bone that refpipe would key copies the rotation of a hidden twin, which has its axes and rides on the
control rig. As in the skeleton's own animation, only the hips and whatever no parent carries are also moved.
"""

import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.rigs.controls import TIE
from refpipe.blender.rigs.driven.building import place
from refpipe.blender.rigs.driven.layout import Span, finger_bones, placement, spine_name
from refpipe.blender.rigs.editing import editing
from refpipe.blender.rigs.plain.humanoid import DIGITS, TWISTING, Humanoid
from refpipe.blender.rigs.plain.landmarks import placed_from
from refpipe.blender.rigs.plain.rig import PlainRig
from refpipe.blender.rigs.plain.tree import ARM, LEG, Bone, is_under, start
from refpipe.blender.rigs.plain.twists import UPPER, limb_axis, twists_of
from refpipe.core.arrays import Array
from refpipe.core.skeleton import SIDES

TWIN = "MCH-twin-"  # begins the name of every bone that is added here
LENGTH = 0.05  # of each, in legs


def _carriers(humanoid: Humanoid) -> dict[Bone, str]:
    """Return the bone of the control rig that turns as each of the skeleton's does."""
    found = {bone: f"ORG-{spine_name(n)}" for n, bone in enumerate((humanoid.hips, *humanoid.spine))}
    found |= dict.fromkeys(humanoid.neck, "neck") | ({humanoid.root: "root"} if humanoid.root else {})
    for part, bone in humanoid.joints.items():
        found[bone] = f"ORG-{part.replace('clavicle', 'shoulder')}"
    for digit, side in ((digit, side) for digit in DIGITS for side in SIDES):
        found |= {bone: name for name, bone in finger_bones(humanoid, digit, side).items()}
    return found


def _moved(skeleton: PlainRig) -> dict[Bone, Bone]:
    """Return each bone whose place is set too, with the bone at whose start it then is."""
    humanoid, joints = skeleton.humanoid, skeleton.humanoid.joints
    ends = ((joints[f"{limb[2]}.{s}"], joints[f"{limb[1]}.{s}"]) for limb in (LEG, ARM) for s in SIDES)
    loose = [humanoid.root, humanoid.hips, *(end for end, lower in ends if not is_under(end, lower))]
    return {bone: bone for bone in loose if bone} | {
        one: joints[end] for one, end in skeleton.markers.items()
    }


def _constrain(
    bone: bpy.types.PoseBone, kind: str, rig: bpy.types.Object, target: str
) -> bpy.types.Constraint:
    tie = bone.constraints.new(kind)
    tie.name, tie.target, tie.subtarget = TIE, rig, target
    return tie


class _Twins:
    """Adds the hidden bones, in Edit mode, and remembers the constraints that they are to get."""

    def __init__(self, skeleton: PlainRig, bones: bpy.types.ArmatureEditBones) -> None:
        self._skeleton, self._bones, rest = skeleton, bones, skeleton.rest
        self._inward, self._length = np.linalg.inv(placement(rest)), LENGTH * rest.body.leg
        self.rolls: list[
            tuple[str, str, str, float]
        ] = []  # a bone takes a share of one's roll against another
        self.blends: list[tuple[str, str, float]] = []  # a bone turns a share of the way to another

    def _add(self, at: Bone, along: Array, hinge: Array, parent: str) -> str:
        """Add a bone at the start of one of the skeleton's, with axes that are given in its space."""
        placed, turn = self._inward @ placed_from(self._skeleton.armature, at), self._skeleton.rest.standing.T
        head, bone = placed[:3, :3] @ start(at) + placed[:3, 3], self._bones.new(TWIN + at.name)
        place(bone, Span(head, head + turn @ along * self._length, turn @ hinge))
        bone.parent, bone.use_deform = self._bones[parent], False
        bone.id_data.collections_all["MCH"].assign(bone)
        return str(bone.name)

    def twin(self, bone: Bone, at: Bone, parent: str) -> str:
        axes = np.array(bone.matrix_local)[:3, :3]
        return self._add(at, axes[:, 1], axes[:, 0], parent)

    def _along(self, at: Bone, axis: Array, parent: str) -> str:
        return self._add(at, axis, np.eye(3)[abs(axis).argmin()], parent)

    def twisting(self, part: str, carriers: dict[Bone, str]) -> dict[Bone, str]:
        """Return a carrier for each bone that shares the roll of a limb's bone."""
        humanoid, (kind, _, side), found = self._skeleton.humanoid, part.partition("."), {}
        if not (twists := twists_of(humanoid, part)):
            return {}
        limb, axis = humanoid.joints[part], limb_axis(humanoid, part)
        above = next(bone for bone in limb.parent_recursive if bone in carriers)
        ends = (limb, above) if kind in UPPER else (humanoid.joints[f"{TWISTING[kind]}.{side}"], limb)
        rolling, against = (self._along(limb, axis, carriers[end]) for end in ends)
        for twist in twists:
            found[twist.bone] = self._along(twist.bone, twist.axis, carriers[limb])
            self.rolls.append((found[twist.bone], rolling, against, twist.share))
        return found

    def for_all(self, moved: dict[Bone, Bone]) -> dict[Bone, str]:
        humanoid = self._skeleton.humanoid
        straight = _carriers(humanoid)
        carriers = straight | {one: straight[moved[one]] for one in self._skeleton.markers}
        for part in humanoid.twists:
            carriers |= self.twisting(part, straight)
        twins = {bone: self.twin(bone, moved.get(bone, bone), parent) for bone, parent in carriers.items()}
        for number, bone in enumerate(humanoid.neck[1:], 1):
            self.blends.append((twins[bone], self.twin(bone, bone, "head"), number / len(humanoid.neck)))
        return twins


def _share_roll(rig: bpy.types.Object, name: str, rolling: str, against: str, share: float) -> None:
    tie = _constrain(rig.pose.bones[name], "TRANSFORM", rig, rolling)
    tie.owner_space, tie.target_space, tie.space_object = "LOCAL", "CUSTOM", rig
    tie.space_subtarget, tie.from_rotation_mode = against, "SWING_TWIST_Y"
    tie.map_from = tie.map_to = "ROTATION"
    tie.from_min_y_rot, tie.from_max_y_rot = -np.pi, np.pi
    tie.to_min_y_rot, tie.to_max_y_rot = -np.pi * share, np.pi * share


def tie(skeleton: PlainRig, rig: bpy.types.Object) -> None:
    """Make the skeleton follow the control rig, in place of any that it followed before."""
    moved, bones = _moved(skeleton), skeleton.armature.pose.bones
    with editing(rig) as edited:
        for old in [bone for bone in edited if bone.name.startswith(TWIN)]:
            edited.remove(old)
        added = _Twins(skeleton, edited)
        twins = added.for_all(moved)
    for roll in added.rolls:
        _share_roll(rig, *roll)
    for name, target, share in added.blends:
        _constrain(rig.pose.bones[name], "COPY_ROTATION", rig, target).influence = share
    for bone in bones:
        for old in [one for one in bone.constraints if one.name.startswith(TIE)]:
            bone.constraints.remove(old)
    for bone, twin in twins.items():
        for kind in ["COPY_ROTATION"] + ["COPY_LOCATION"] * (bone in moved):
            _constrain(bones[bone.name], kind, rig, twin)


def stand_on(skeleton: PlainRig, rig: bpy.types.Object) -> None:
    """Put a control rig where its skeleton stands. It is the child, so the character still moves as one."""
    rig.parent, rig.matrix_parent_inverse = skeleton.armature, skeleton.armature.matrix_world.inverted()
    rig.matrix_basis = Matrix(placement(skeleton.rest).tolist())
