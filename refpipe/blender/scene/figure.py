"""Build a plain skinned figure out of rings, such as the stand-in for a rig that has no mesh."""

from collections.abc import Sequence

import bpy
import numpy as np

from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.marks import STAND_IN
from refpipe.core.arrays import Array
from refpipe.core.rotations import LEFT
from refpipe.results.palette import TINTS

# In legs: a shorter bone gets no tube, and one this near the middle of the body is the trunk's.
SHORTEST_SHOWN, MIDLINE = 0.03, 0.01
# A tube's radius as a share of its bone's length, and the most that it may be, in legs.
TRUNK_TUBE, LIMB_TUBE = (0.6, 0.1), (0.22, 0.055)

# A ring's centre, its two half axes, and the share of it that each deform bone carries.
type Ring = tuple[Array, Array, Array, dict[str, float]]


class Skin:
    def __init__(self) -> None:
        self.points: list[Array] = []
        self.weights: list[dict[str, float]] = []
        self.faces: list[list[int]] = []
        self.tints: list[int] = []

    def loft(self, rings: Sequence[Ring], tint: str, corners: int = 10) -> None:
        first, angles = len(self.points), np.arange(corners) * 2 * np.pi / corners
        for centre, a, b, weights in rings:
            self.points += [centre + a * np.cos(angle) + b * np.sin(angle) for angle in angles]
            self.weights += [weights] * corners
        loops = np.arange(first, len(self.points)).reshape(-1, corners)
        if np.cross(rings[0][1], rings[0][2]) @ (rings[1][0] - rings[0][0]) < 0:
            loops = loops[:, ::-1]
        turned = np.roll(loops, -1, 1)
        quads = np.stack([loops[:-1], turned[:-1], turned[1:], loops[1:]], -1).reshape(-1, 4)
        faces = [*quads.tolist(), loops[0, ::-1].tolist(), loops[-1].tolist()]
        self.faces += faces
        self.tints += [list(TINTS).index(tint)] * len(faces)


def home_collection(armature: bpy.types.Object) -> bpy.types.Collection:
    """Return where to put something that belongs with the rig. An override's collection takes nothing."""
    return next(
        (c for c in armature.users_collection if not (c.library or c.override_library)),
        bpy.context.scene.collection,
    )


def material(name: str, colour: Sequence[int]) -> bpy.types.Material:
    made = bpy.data.materials.new(name)
    made.diffuse_color = [*((channel / 255) ** 2.2 for channel in colour), 1]
    made.roughness = 0.7
    if shader := made.node_tree and made.node_tree.nodes.get("Principled BSDF"):
        shader.inputs["Base Color"].default_value = made.diffuse_color
    return made


def add_stand_in(rig: Rig) -> None:
    """Give any rig a tube along each deform bone."""
    skin, leg, left = Skin(), rig.rest.body.leg / rig.rest.scale, rig.rest.standing @ LEFT
    # A plain skeleton also has bones that only mark the top of the head, or the end of a toe.
    shown = rig.keyed() if rig.exported_as_it_is else set(rig.deform_tree())
    for bone in (bone for bone in rig.armature.data.bones if bone.name in shown):
        if not bone.use_deform or bone.name == rig.root or bone.length <= SHORTEST_SHOWN * leg:
            continue
        axes, ends = np.array(bone.matrix_local)[:3, :3], np.array([bone.head_local, bone.tail_local])
        aside = ends.mean(0) @ left / leg
        tint = "body" if abs(aside) < MIDLINE else "L" if aside > 0 else "R"
        stoutness, widest = TRUNK_TUBE if tint == "body" else LIMB_TUBE
        radius = min(stoutness * bone.length, widest * leg)
        skin.loft(
            [(end, axes[:, 0] * radius, axes[:, 2] * radius, {bone.name: 1.0}) for end in ends], tint, 8
        )
    add_skin(rig.armature, skin, "Stand-in")[STAND_IN] = True


def add_skin(armature: bpy.types.Object, skin: Skin, title: str) -> bpy.types.Object:
    mesh = bpy.data.meshes.new(title)
    mesh.from_pydata(np.array(skin.points).tolist(), [], skin.faces)
    for name, colour in TINTS.items():
        mesh.materials.append(material(f"Mannequin.{name}", colour))
    mesh.polygons.foreach_set("material_index", skin.tints)
    mesh.shade_smooth()
    figure = bpy.data.objects.new(title, mesh)
    home_collection(armature).objects.link(figure)
    for point, weights in enumerate(skin.weights):
        for bone, weight in weights.items():
            if weight > 0:
                (figure.vertex_groups.get(bone) or figure.vertex_groups.new(name=bone)).add(
                    [point], weight, "REPLACE"
                )
    figure.parent = armature
    figure.modifiers.new("Armature", "ARMATURE").object = armature
    return figure
