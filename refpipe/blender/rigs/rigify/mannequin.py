"""A plain skinned figure whose silhouette reads. Its left is warm and its right is cool."""

from collections.abc import Sequence

import bpy
import numpy as np

from refpipe.blender.scene.figure import Skin, add_skin
from refpipe.core.arrays import Array, unit
from refpipe.core.rotations import FORWARD, LEFT, UP
from refpipe.core.skeleton import SIDES, Body, Side


class _Figure(Skin):
    """A skin that is laid along Rigify's bones, by their names in the metarig."""

    def __init__(self, rig: bpy.types.Object) -> None:
        super().__init__()
        self.bones = rig.data.bones

    def at(self, bone: str, share: float = 0.0) -> Array:
        return np.array(self.bones[f"ORG-{bone}"].head_local) + share * self.along(bone)

    def along(self, bone: str) -> Array:
        return np.array(self.bones[f"ORG-{bone}"].tail_local - self.bones[f"ORG-{bone}"].head_local)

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


def _trunk(skin: _Figure, body: Body) -> None:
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


def _side(skin: _Figure, body: Body, side: Side) -> None:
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


def add_mannequin(rig: bpy.types.Object, body: Body) -> bpy.types.Object:
    skin = _Figure(rig)
    _trunk(skin, body)
    for side in SIDES:
        _side(skin, body, side)
    return add_skin(rig, skin, "Mannequin")
