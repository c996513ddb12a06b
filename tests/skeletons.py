"""Plain skeletons as engines have them, built bone by bone, with a box of skin on each."""

import json
import struct
from dataclasses import dataclass, field

import bpy
import numpy as np
from mathutils import Matrix, Vector

PARTS = (
    "hips",
    "spine",
    "neck",
    "head",
    "clavicle",
    "upper_arm",
    "forearm",
    "hand",
    "thigh",
    "shin",
    "foot",
    "toe",
)
# {s} is L or R, {l} is l or r, and {side} is Left or Right.
NAMES = {
    "mixamo": "Hips Spine Neck Head {side}Shoulder {side}Arm {side}ForeArm {side}Hand {side}UpLeg {side}Leg "
    "{side}Foot {side}ToeBase",
    "unreal": "pelvis spine_ neck_01 head clavicle_{l} upperarm_{l} lowerarm_{l} hand_{l} thigh_{l} calf_{l} "
    "foot_{l} ball_{l}",
    "unity": "Hips Spine Neck Head {side}Shoulder {side}UpperArm {side}LowerArm {side}Hand {side}UpperLeg "
    "{side}LowerLeg {side}Foot {side}Toes",
}
DIGITS = {"thumb": -0.05, "index": -0.03, "middle": -0.01, "ring": 0.01, "pinky": 0.03}
CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
BOX = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


@dataclass
class Figure:
    names: str | None = "mixamo"  # None numbers the bones
    prefix: str = ""
    root: bool = False
    spine: int = 3
    droop: float = 0.0  # of the arms, in degrees
    arm: float = 0.27
    leg: float = 0.42
    toes: bool = True
    fingers: bool = True
    twists: bool = False
    loose_feet: bool = False  # which hang from the root, as IK targets
    skin: bool = True
    space: Matrix = field(default_factory=Matrix)  # from metres, Z up and facing -Y, to the armature's own
    placed: Matrix | None = None  # the object; by default it undoes `space`

    def _layout(self):
        """Yield each bone's part, its parent's, and where it starts."""
        hip = 0.08 + 2 * self.leg
        if self.root:
            yield "root", None, (0, 0, 0)
        yield "hips", "root" if self.root else None, (0, 0, hip + 0.06)
        chest = "hips"
        for number in range(self.spine):
            yield f"spine{number}", chest, (0, 0, hip + 0.14 + 0.3 * number / self.spine)
            chest = f"spine{number}"
        yield "neck", chest, (0, 0, hip + 0.55)
        yield "head", "neck", (0, -0.01, hip + 0.64)
        yield "head_end", "head", (0, -0.01, hip + 0.84)
        for s, out in (("L", 1), ("R", -1)):
            way = np.array([out * np.cos(np.radians(self.droop)), 0, -np.sin(np.radians(self.droop))])
            shoulder = np.array([out * 0.18, 0, hip + 0.5])
            wrist = shoulder + way * 1.9 * self.arm
            yield f"clavicle.{s}", chest, (out * 0.04, 0, hip + 0.48)
            yield f"upper_arm.{s}", f"clavicle.{s}", shoulder
            yield f"forearm.{s}", f"upper_arm.{s}", shoulder + way * self.arm
            yield f"hand.{s}", f"forearm.{s}", wrist
            if self.twists:
                yield f"upper_arm_twist.{s}", f"upper_arm.{s}", shoulder + way * 0.3 * self.arm
                yield f"forearm_twist.{s}", f"forearm.{s}", wrist - way * 0.3 * self.arm
            for digit, back in DIGITS.items() if self.fingers else ():
                for joint in range(4):
                    along = (0.03 if digit == "thumb" else 0.09) + 0.03 * joint
                    parent = f"{digit}{joint - 1}.{s}" if joint else f"hand.{s}"
                    yield f"{digit}{joint}.{s}", parent, wrist + way * along + (0, back, 0)
            yield f"thigh.{s}", "hips", (out * 0.09, 0, hip)
            yield f"shin.{s}", f"thigh.{s}", (out * 0.09, -0.005, 0.08 + self.leg)
            yield f"foot.{s}", "root" if self.loose_feet else f"shin.{s}", (out * 0.09, 0, 0.08)
            if self.toes:
                yield f"toe.{s}", f"foot.{s}", (out * 0.09, -0.13, 0.02)

    def _name(self, part, number):
        if self.names is None:
            return f"joint{number}"
        kind, _, s = part.partition(".")
        stem = kind.rstrip("0123456789")
        patterns = dict(zip(PARTS, NAMES[self.names].split(), strict=True))
        pattern = patterns.get(stem, stem + "_{l}" * bool(s)) + kind.removeprefix(stem)
        return self.prefix + pattern.format(s=s, l=s.lower(), side="Left" if s == "L" else "Right")

    def build(self):
        """Start an empty file with this figure in it. `bones` then names the bone of each part."""
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        thing = bpy.data.objects.new("Hero", bpy.data.armatures.new("Hero"))
        bpy.context.scene.collection.objects.link(thing)
        bpy.context.view_layer.objects.active = thing
        layout, rng = list(self._layout()), np.random.default_rng(0)
        self.bones = {part: self._name(part, number) for number, (part, _, _) in enumerate(layout)}
        bpy.ops.object.mode_set(mode="EDIT")
        for part, parent, head in layout:
            bone = thing.data.edit_bones.new(self.bones[part])
            # Importers point bones anywhere.
            bone.head, bone.tail = (
                self.space @ Vector(head),
                self.space @ Vector(head + rng.normal(0, 0.05, 3)),
            )
            bone.roll, bone.parent = rng.uniform(-3, 3), parent and thing.data.edit_bones[self.bones[parent]]
        bpy.ops.object.mode_set(mode="OBJECT")
        if self.skin:
            self._add_skin(
                thing, [(part, head) for part, _, head in layout if part not in ("root", "head_end")]
            )
        thing.matrix_world = self.space.inverted() if self.placed is None else self.placed
        bpy.context.view_layer.update()
        return thing

    def _add_skin(self, thing, heads):
        points, faces = [], []
        for part, head in heads:
            foot = part.startswith("foot")
            box = CORNERS * (0.04, 0.125, 0.04) + (0, -0.065, -0.04) if foot else CORNERS * 0.015
            faces += (np.array(BOX) + len(points)).tolist()
            points += [self.space @ Vector(corner) for corner in box + head]
        body = bpy.data.objects.new("Body", bpy.data.meshes.new("Body"))
        body.data.from_pydata(points, [], faces)
        for number, (part, _) in enumerate(heads):
            body.vertex_groups.new(name=self.bones[part]).add(range(8 * number, 8 * number + 8), 1, "REPLACE")
        bpy.context.scene.collection.objects.link(body)
        body.parent, body.modifiers.new("Armature", "ARMATURE").object = thing, thing


def written(path):
    """Export the open file as a user's tools would."""
    if path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False)
    else:
        bpy.ops.export_scene.gltf(filepath=str(path.with_suffix(".glb")))
        path.with_suffix(".glb").rename(path)
    return path


def gltf_document(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def rewrite_gltf(path, document):
    data, text = path.read_bytes(), json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = (
        struct.pack("<I4s", len(text), b"JSON") + text + data[20 + struct.unpack_from("<I", data, 12)[0] :]
    )
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
