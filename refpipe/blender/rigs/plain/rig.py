"""A plain skeleton as a `Rig`. Its own bones are its controls, and all of them are FK."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.keying.curves import switch_path
from refpipe.blender.keying.performance import Poses
from refpipe.blender.rigs.controls import TIE, Controls, Switch, Switches, drivers_on, own_constraints
from refpipe.blender.rigs.plain.helpers import ik_markers, stands_for_the_root
from refpipe.blender.rigs.plain.humanoid import Humanoid, jointed
from refpipe.blender.rigs.plain.landmarks import measure_humanoid, size_of
from refpipe.blender.rigs.plain.matching import map_to_fill_in
from refpipe.blender.rigs.plain.notes import in_centimetres, left_behind, matched, unconstrained
from refpipe.blender.rigs.plain.posing import Posing
from refpipe.blender.rigs.plain.tree import ARM, LEG, Bone, is_under, lineage
from refpipe.blender.rigs.posable import Posable
from refpipe.blender.rigs.protocol import IkFeet, Tree
from refpipe.blender.scene.skins import unit_metres, weighted_bones
from refpipe.core.arrays import Array
from refpipe.core.caution import Caution, listed
from refpipe.core.errors import RigError
from refpipe.core.rotations import apply, inverse
from refpipe.core.skeleton import SIDES, Side

PART_JOINTS = {"arm": ("clavicle", *ARM), "hand": ("hand",), "leg": (*LEG, "toe"), "foot": ("foot", "toe")}


def _part_bones(humanoid: Humanoid) -> dict[str, str]:
    """Return a bone for every part of a `Pose`. A part that the skeleton lacks goes with its neighbour."""
    chest = [humanoid.hips, *humanoid.spine][-1]
    bones = {"pelvis": humanoid.hips, "chest": chest, "neck": [*humanoid.neck, humanoid.joints["head"]][0]}
    for side in SIDES:
        bones |= {f"clavicle.{side}": chest, f"toe.{side}": humanoid.joints[f"foot.{side}"]}
    return {part: bone.name for part, bone in (bones | humanoid.joints).items()}


def _without_driven_twists(armature: bpy.types.Object, humanoid: Humanoid) -> Humanoid:
    """A twist bone that has a constraint turns itself."""
    posed = armature.pose.bones
    twists = {
        part: {bone: share for bone, share in bones.items() if not own_constraints(posed[bone.name])}
        for part, bones in humanoid.twists.items()
    }
    return replace(humanoid, twists=twists)


class PlainRig(Posable):
    exported_as_it_is = True
    centre_share = 0.0

    def __init__(self, armature: bpy.types.Object, humanoid: Humanoid, source: Path | None) -> None:
        super().__init__(armature, _part_bones(humanoid), measure_humanoid(armature, humanoid))
        self.humanoid = _without_driven_twists(armature, humanoid)
        self._source, self.markers = source, ik_markers(armature, humanoid.joints)
        self.root: str | None = humanoid.root.name if humanoid.root else None
        self.object_is_root = not humanoid.root and stands_for_the_root(armature)
        self.centre: str = humanoid.hips.name
        self.feet: IkFeet | None = None

    @property
    def character(self) -> "PlainRig":
        return self

    def is_tied(self) -> bool:
        """Say whether every bone that would be keyed follows a control rig."""
        bones = self.armature.pose.bones
        ties = [
            [c for c in bones[name].constraints if c.name.startswith(TIE)] for name in self.joints.values()
        ]
        return all(own and all(c.enabled and c.target and c.influence == 1 for c in own) for own in ties)

    def _mute_constraints(self) -> list[Caution]:
        """Constraints and drivers on the keyed bones, or on those that carry them, would overrule keys."""
        bones = self.armature.pose.bones
        posed = {above.name for name in self.keyed() for above in lineage(bones[name].bone)}
        live = [(name, c) for name in sorted(posed) for c in own_constraints(bones[name]) if c.enabled]
        for _, constraint in live:
            constraint.enabled = False
        driven = [(name, curve) for name in sorted(posed) for curve in drivers_on(bones[name])]
        for _, curve in driven:
            curve.mute = True
        names = list(dict.fromkeys(name for name, _ in live + driven))
        return [unconstrained(names)] if names else []

    def _ik_switches(self) -> list[str]:
        """Return the properties, of a control rig, that are holding some of its joints on IK."""
        animation, bones = self.armature.animation_data_create(), self.armature.pose.bones
        keyed = tuple(f"{bones[name].path_from_id()}.constraints" for name in self.joints.values())
        drivers = (curve.driver for curve in animation.drivers if curve.data_path.startswith(keyed))
        read = {one.targets[0].data_path for driver in drivers for one in driver.variables}
        return [
            f"'{name}' of the bone '{bone.name}'"
            for bone in bones
            for name, value in bone.items()
            if switch_path(bone.name, name) in read and "ik" in name.lower() and value
        ]

    def remedy(self, bone: str) -> str:
        if switches := self._ik_switches():
            return f"Its IK still pulls on the skin. Switch {listed(switches)} to FK, and save."
        return (
            f"Switch off the constraint or driver that moves '{bone}', and save. Or, if the skin follows "
            f"other bones, name those {map_to_fill_in(self.armature, self.humanoid.joints, self._source)}"
        )

    def refuse_tied_hips(self) -> None:
        if self.humanoid.hips.use_connect:
            raise RigError(
                f"'{self.centre}' is connected to its parent, so the hips cannot move.",
                "In Edit mode, select it and choose Armature > Parent > Clear > Disconnect Bone.",
            )

    def prepare(self) -> list[Caution]:
        self.refuse_tied_hips()
        notes = [matched(self.armature.name, self.humanoid), *self._mute_constraints()]
        if self.rest.metres != unit_metres(self.armature):
            notes.append(in_centimetres(self.armature.name, self.rest.body.leg))
        stray = self._left_behind()
        return notes + [left_behind(stray, self.centre)] * bool(stray)

    def _left_behind(self) -> list[str]:
        """Return the bones that move some skin, and that nothing carries along with the body."""
        moved, bones = self.travelling(), self.armature.data.bones
        still = {bone.name for bone in bones if moved.isdisjoint(above.name for above in lineage(bone))}
        return sorted(
            weighted_bones(self.armature, still - {bone.name for bone in lineage(self.humanoid.hips)})
        )

    def switches(self, arms: str, legs: str) -> Switches:
        return {}

    def switches_of(self, part: str) -> set[Switch]:
        return set()

    def ik_switch(self, side: Side) -> list[Switch]:
        return []

    def reset(self, switches: Switches) -> None:
        sized = {bone.name for bone in lineage(self.humanoid.hips)}
        for bone in self.armature.pose.bones:
            bone.matrix_basis = Matrix.Diagonal((*bone.scale, 1)) if bone.name in sized else Matrix()

    def _own_units(self, bone: Bone) -> float:
        """Return how much the scales from a bone down to the hips enlarge the figure but not its moves."""
        line = lineage(self.humanoid.hips)
        scaling = [above for above in line if not is_under(bone, above)]
        return float(np.prod([size_of(self.armature, above) for above in scaling]))

    def shift(self, control: str, world: Array) -> Array:
        return super().shift(control, world) * self._own_units(self.armature.data.bones[control])

    def posing_of(self, poses: Poses) -> Posing:
        return Posing(self, self.humanoid, self.markers, poses)

    def solve(self, poses: Poses) -> Controls:
        posing, controls = self.posing_of(poses), {}
        for bone, turn in posing.turns.items():
            move = None
            if bone in posing.places:
                moved = posing.places[bone] - posing.carried(bone)
                move = apply(inverse(posing.turn(bone.parent)), moved) * self._own_units(bone)
            controls[bone.name] = self.turned(bone.name, inverse(posing.inherited(bone)) @ turn, move)
        return controls

    def keyed(self) -> set[str]:
        parts = ["trunk", "head", *(f"{part}.{side}" for part in ("arm", "hand", "leg") for side in SIDES)]
        return {name for part in parts for name in self.controls_of(part)} | (
            {self.root} if self.root else set()
        )

    def travelling(self) -> set[str]:
        ends = (self.humanoid.joints[f"{end}.{side}"] for end in ("hand", "foot") for side in SIDES)
        placed = {self.humanoid.hips, *ends, *self.markers}
        return {bone.name for bone in placed if placed.isdisjoint(bone.parent_recursive)}

    def controls_of(self, part: str) -> set[str]:
        humanoid, (kind, _, side) = self.humanoid, part.partition(".")
        trunk = {"hips": [humanoid.hips], "chest": humanoid.spine, "trunk": [humanoid.hips, *humanoid.spine]}
        if kind in trunk:
            return {bone.name for bone in trunk[kind]}
        if kind == "head":
            return {bone.name for bone in (*humanoid.neck, humanoid.joints["head"])}
        own = [f"{joint}.{side}" for joint in PART_JOINTS[kind] if f"{joint}.{side}" in humanoid.joints]
        bones = [humanoid.joints[joint] for joint in own]
        bones += [bone for joint in own for bone in humanoid.twists.get(joint, ())]
        bones += [marker for marker, end in self.markers.items() if end in own]
        if kind == "hand":
            digits = humanoid.digits["L" if side == "L" else "R"]
            bones += [bone for chain in digits.values() for bone in jointed(chain)]
        return {bone.name for bone in bones}

    def deform_tree(self) -> Tree:
        """Return every bone, the root's tree first."""
        top = lineage(self.humanoid.hips)[0]
        bones = sorted(self.armature.data.bones, key=lambda bone: lineage(bone)[0] != top)
        return {bone.name: bone.parent.name if bone.parent else None for bone in bones}

    def carrier(self, bone: str) -> str:
        return bone
