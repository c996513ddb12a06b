"""A plain skinned figure whose silhouette reads. Its left is warm and its right is cool."""

from collections.abc import Sequence

import bpy
import numpy as np

from refpipe.core.arrays import Array, unit
from refpipe.core.rotations import FORWARD, LEFT, UP
from refpipe.core.skeleton import SIDES, Body, Side
from refpipe.results.palette import TINTS

# A ring's centre, its two half axes, and the share of it that each deform bone carries.
type Ring = tuple[Array, Array, Array, dict[str, float]]


class _Skin:
    def __init__(self, rig: bpy.types.Object) -> None:
        self.bones = rig.data.bones
        self.points: list[Array] = []
        self.weights: list[dict[str, float]] = []
        self.faces: list[list[int]] = []
        self.tints: list[int] = []

    def at(self, bone: str, share: float = 0.0) -> Array:
        return np.array(self.bones[f"ORG-{bone}"].head_local) + share * self.along(bone)

    def along(self, bone: str) -> Array:
        return np.array(self.bones[f"ORG-{bone}"].tail_local - self.bones[f"ORG-{bone}"].head_local)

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

    def limb(
        self, bone: str, radii: Sequence[float], tint: str, flat: float = 1.0, corners: int = 10
    ) -> None:
        """Add a rounded, tapered tube along a bone."""
        along, length = unit(self.along(bone)), float(np.linalg.norm(self.along(bone)))
        a = unit(np.cross(along, FORWARD))
        b, halves = np.cross(along, a), f"DEF-{bone}.001" in self.bones
        body = list(zip(np.linspace(0, 1, len(radii)), radii, strict=True))
        caps = [(-0.9, 0.4), (-0.55, 0.82)] if corners > 6 else [(-0.7, 0.55)]
        start = [(d * radii[0] * flat / length, r * radii[0]) for d, r in caps]
        end = [(1 - d * radii[-1] * flat / length, r * radii[-1]) for d, r in caps[::-1]]
        rings = []
        for share, radius in start + body + end:
            far = float(np.clip(2 * share - 0.5, 0, 1)) * halves
            rings.append(
                (
                    self.at(bone, share),
                    a * radius * flat,
                    b * radius,
                    {f"DEF-{bone}": 1 - far, f"DEF-{bone}.001": far},
                )
            )
        self.loft(rings, tint, corners)


def _trunk(skin: _Skin, body: Body) -> None:
    hips, trunk = skin.at("spine"), body.belly + body.ribs
    hip, chest = body.hip_width / 2 + 0.062, body.shoulder_width / 2 - 0.02
    # Height as a share of the trunk, half width, half depth, shift forwards, and the spine bone there.
    sections = [
        (-0.17, 0.45 * hip, 0.05, -0.01, 0),
        (-0.07, 0.92 * hip, 0.098, -0.018, 0),
        (0.08, hip, 0.105, -0.012, 0),
        (0.24, 0.86 * hip, 0.09, 0.004, 0.7),
        (0.44, 0.74 * chest, 0.088, 0.012, 1.5),
        (0.64, 0.86 * chest, 0.104, 0.016, 2.3),
        (0.84, 0.96 * chest, 0.104, 0.012, 3),
        (1.0, chest, 0.072, 0, 3),
        (1.09, 0.42 * chest, 0.05, -0.005, 3),
    ]
    names = ["DEF-spine", "DEF-spine.001", "DEF-spine.002", "DEF-spine.003", ""]
    rings = [
        (
            hips + UP * height * trunk + FORWARD * ahead,
            LEFT * wide,
            FORWARD * deep,
            {names[int(bone)]: 1 - bone % 1, names[int(bone) + 1]: bone % 1},
        )
        for height, wide, deep, ahead, bone in sections
    ]
    skin.loft(rings, "body", 14)
    neck = [
        (skin.at(bone, share), LEFT * 0.042, FORWARD * 0.045, {f"DEF-{bone}": 1.0})
        for bone, share in (("spine.004", -0.4), ("spine.005", 0.3), ("spine.006", 0.2))
    ]
    skin.loft(neck, "body")
    skull, head = skin.at("spine.006"), {"DEF-spine.006": 1.0}
    skull_rings = [
        (-0.3, 0.02, 0.02, 0.06),
        (-0.15, 0.05, 0.058, 0.04),
        (0.15, 0.068, 0.088, 0.018),
        (0.5, 0.075, 0.098, 0.008),
        (0.8, 0.06, 0.08, 0.004),
        (0.97, 0.028, 0.04, 0.002),
    ]
    skin.loft(
        [
            (skull + UP * h * body.head + FORWARD * f, LEFT * w, FORWARD * d, head)
            for h, w, d, f in skull_rings
        ],
        "body",
        12,
    )
    nose = skull + UP * 0.25 * body.head + FORWARD * 0.09
    skin.loft(
        [
            (nose, LEFT * 0.022, UP * 0.036, head),
            (nose + FORWARD * 0.042 - UP * 0.016, LEFT * 0.005, UP * 0.006, head),
        ],
        "body",
        4,
    )


def _side(skin: _Skin, body: Body, side: Side) -> None:
    skin.limb(f"upper_arm.{side}", (0.048, 0.045, 0.04, 0.034), side)
    skin.limb(f"forearm.{side}", (0.035, 0.037, 0.028, 0.023), side)
    skin.limb(f"hand.{side}", (0.026, 0.041, 0.042), side, flat=0.42, corners=8)
    for finger in ("thumb", "f_index", "f_middle", "f_ring", "f_pinky"):
        for joint in ("01", "02", "03"):
            skin.limb(f"{finger}.{joint}.{side}", (0.0105, 0.009), side, corners=5)
    skin.limb(f"thigh.{side}", (0.076, 0.075, 0.062, 0.05), side)
    skin.limb(f"shin.{side}", (0.049, 0.053, 0.038, 0.031), side)
    ground, foot, toe = skin.at(f"foot.{side}") * [1, 1, 0], f"DEF-foot.{side}", f"DEF-toe.{side}"
    sections = [
        (-body.heel - 0.008, 0.02, 0.02, 0),
        (-body.heel + 0.01, 0.032, 0.036, 0),
        (0.01, 0.037, 0.048, 0),
        (0.6 * body.ball, 0.042, 0.03, 0),
        (body.ball, 0.045, 0.02, 0.5),
        (body.ball + 0.75 * body.toe, 0.038, 0.015, 1),
        (body.ball + body.toe, 0.02, 0.009, 1),
    ]
    skin.loft(
        [
            (ground + FORWARD * ahead + UP * tall, LEFT * wide, UP * tall, {foot: 1 - bend, toe: bend})
            for ahead, wide, tall, bend in sections
        ],
        side,
        8,
    )


def home_collection(rig: bpy.types.Object) -> bpy.types.Collection:
    """Return where to put something that belongs with the rig. An override's collection takes nothing."""
    return next(
        (c for c in rig.users_collection if not (c.library or c.override_library)),
        bpy.context.scene.collection,
    )


def material(name: str, colour: Sequence[int]) -> bpy.types.Material:
    made = bpy.data.materials.new(name)
    made.diffuse_color = [*((channel / 255) ** 2.2 for channel in colour), 1]
    made.roughness = 0.7
    if shader := made.node_tree and made.node_tree.nodes.get("Principled BSDF"):
        shader.inputs["Base Color"].default_value = made.diffuse_color
    return made


def add_mannequin(rig: bpy.types.Object, body: Body) -> bpy.types.Object:
    skin = _Skin(rig)
    _trunk(skin, body)
    for side in SIDES:
        _side(skin, body, side)
    return _add_skin(rig, skin, "Mannequin")


def add_stand_in(rig: bpy.types.Object, leg: float) -> bpy.types.Object:
    """Give any rig a tube along each deform bone. `leg` is in the armature's own units."""
    skin = _Skin(rig)
    for bone in (bone for bone in rig.data.bones if bone.use_deform and bone.length > 0.03 * leg):
        axes, head, tail = (
            np.array(bone.matrix_local)[:3, :3],
            np.array(bone.head_local),
            np.array(bone.tail_local),
        )
        middle = (head + tail)[0] / 2 / leg
        radius = (
            min(0.6 * bone.length, 0.1 * leg) if abs(middle) < 0.01 else 0.22 * min(bone.length, 0.25 * leg)
        )
        rings = [(end, axes[:, 0] * radius, axes[:, 2] * radius, {bone.name: 1.0}) for end in (head, tail)]
        skin.loft(rings, "body" if abs(middle) < 0.01 else "L" if middle > 0 else "R", 8)
    return _add_skin(rig, skin, "Stand-in")


def _add_skin(rig: bpy.types.Object, skin: _Skin, title: str) -> bpy.types.Object:
    mesh = bpy.data.meshes.new(title)
    mesh.from_pydata(np.array(skin.points).tolist(), [], skin.faces)
    for name, colour in TINTS.items():
        mesh.materials.append(material(f"Mannequin.{name}", colour))
    mesh.polygons.foreach_set("material_index", skin.tints)
    mesh.shade_smooth()
    figure = bpy.data.objects.new(title, mesh)
    home_collection(rig).objects.link(figure)
    for point, weights in enumerate(skin.weights):
        for bone, weight in weights.items():
            if weight > 0:
                (figure.vertex_groups.get(bone) or figure.vertex_groups.new(name=bone)).add(
                    [point], weight, "REPLACE"
                )
    figure.parent = rig
    figure.modifiers.new("Armature", "ARMATURE").object = rig
    return figure
