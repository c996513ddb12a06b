"""A performer and an avatar that are simple enough to know the answers for."""

import io
import json
import struct

import numpy as np
from PIL import Image

from refpipe.core.rotations import FORWARD, LEFT, about, apply
from training.lifter.avatar import PARENT
from training.mocap import JOINTS

RATE, ANKLE_HEIGHT, LEG = 60, 0.08, 0.86
STANDING = {
    "pelvis": (0, 0.03, 1.03), "spine": (0, 0.02, 1.14), "chest": (0, 0.02, 1.27), "neck": (0, 0, 1.48),
    "head": (0, 0, 1.6), "crown": (0, 0, 1.75), "face": (0, -0.15, 1.6), "hip.L": (0.09, 0, 0.94),
    "knee.L": (0.09, -0.02, 0.52), "ankle.L": (0.09, 0, 0.08), "ball.L": (0.09, -0.13, 0.03),
    "tip.L": (0.09, -0.2, 0.03), "shoulder.L": (0.18, 0, 1.45), "elbow.L": (0.22, 0.02, 1.17),
    "wrist.L": (0.24, -0.06, 0.93), "knuckle.L": (0.24, -0.08, 0.85), "thumb.L": (0.24, -0.14, 0.95),
}  # fmt: skip
STANDING |= {name[:-1] + "R": (-x, y, z) for name, (x, y, z) in STANDING.items() if name.endswith(".L")}
T_POSE = {
    "Hips": (0, 0.03, 1.01), "Spine": (0, 0.03, 1.06), "Spine1": (0, 0.03, 1.15), "Spine2": (0, 0.05, 1.26),
    "Neck": (0, -0.02, 1.52), "Head": (0, -0.06, 1.62), "LeftUpLeg": (0.08, -0.05, 0.97),
    "LeftLeg": (0.09, -0.05, 0.54), "LeftFoot": (0.08, -0.03, 0.1), "LeftToeBase": (0.08, -0.18, 0.04),
    "LeftShoulder": (0.03, 0, 1.49), "LeftArm": (0.18, 0.01, 1.47), "LeftForeArm": (0.44, 0.01, 1.48),
    "LeftHand": (0.68, -0.01, 1.48), "LeftHandMiddle1": (0.77, -0.03, 1.5),
    "LeftHandIndex1": (0.77, -0.05, 1.49), "LeftHandPinky1": (0.77, 0.02, 1.49),
}  # fmt: skip
T_POSE |= {"Right" + name[4:]: (-x, y, z) for name, (x, y, z) in T_POSE.items() if name.startswith("Left")}
REST = {name: np.array(point, float) for name, point in T_POSE.items()}
BLOB_METRES = 0.04


def standing(seconds):
    return np.tile([STANDING[joint] for joint in JOINTS], (int(seconds * RATE), 1, 1)).astype(float)


def swing(points, names, pivot, radians):
    rows, centre = [JOINTS.index(name) for name in names], points[:, JOINTS.index(pivot), None]
    points[:, rows] = centre + apply(about(LEFT, radians)[..., None, :, :], points[:, rows] - centre)
    return points


def leg(side):
    return [f"{joint}.{side}" for joint in ("knee", "ankle", "ball", "tip")]


def walking(seconds):
    """A stride a second, at 1.2 metres a second."""
    points = standing(seconds)
    times = np.arange(len(points)) / RATE
    for side, sign in (("L", 1), ("R", -1)):
        swing(points, leg(side), f"hip.{side}", sign * 0.3 * np.sin(2 * np.pi * times))
    return points + FORWARD * 1.2 * times[:, None, None]


def _parent(name):
    side = "Left" if "Left" in name else "Right"
    legs = {side + "UpLeg": "Hips", side + "Leg": side + "UpLeg", side + "Foot": side + "Leg"}
    return side + "Hand" if name[-1] == "1" and "Hand" in name else (PARENT | legs).get(name)


def write_avatar(path, **more_tables):
    """Write a GLB with a small octahedron on each bone."""
    names, y_up = list(REST), np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    heads, corners = np.array(list(REST.values())) @ y_up.T, np.concatenate([np.eye(3), -np.eye(3)])
    faces = np.array([(x, y, z) for x in (0, 3) for y in (1, 4) for z in (2, 5)])
    bone, binds = np.arange(len(names)).repeat(6), np.tile(np.eye(4), (len(names), 1, 1))
    binds[:, 3, :3] = -heads
    binary, views, accessors = bytearray(), [], []

    def view(data):
        views.append({"byteOffset": len(binary), "byteLength": len(data)})
        binary.extend(data)
        return len(views) - 1

    def accessor(values, shape, kind="f4"):
        table = {"bufferView": view(np.asarray(values, kind).tobytes()), "count": len(values), "type": shape}
        accessors.append(table | {"componentType": {"f4": 5126, "u2": 5123}[kind]})
        return len(accessors) - 1

    normals = np.tile(corners, (len(names), 1))
    attributes = {
        "POSITION": accessor(heads[bone] + normals * BLOB_METRES, "VEC3"),
        "NORMAL": accessor(normals, "VEC3"),
        "TEXCOORD_0": accessor(np.full((len(bone), 2), 0.5), "VEC2"),
        "JOINTS_0": accessor(np.outer(bone, [1, 0, 0, 0]), "VEC4", "u2"),
        "WEIGHTS_0": accessor(np.tile([1, 0, 0, 0], (len(bone), 1)), "VEC4"),
    }
    indices = accessor((faces + 6 * np.arange(len(names))[:, None, None]).ravel(), "SCALAR", "u2")
    nodes = [
        {
            "name": name,
            "translation": (y_up @ (REST[name] - REST.get(_parent(name), 0))).tolist(),
            "children": [number for number, child in enumerate(names) if _parent(child) == name],
        }
        for name in names
    ]
    Image.new("RGB", (8, 8), (200, 150, 120)).save(image := io.BytesIO(), "PNG")
    tables = {
        "nodes": [*nodes, {"name": "body", "mesh": 0, "skin": 0}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": indices}]}],
        "skins": [{"joints": list(range(len(names))), "inverseBindMatrices": accessor(binds, "MAT4")}],
        "images": [{"name": "Color", "bufferView": view(image.getvalue())}],
    }
    text = json.dumps(tables | {"bufferViews": views, "accessors": accessors} | more_tables).encode()
    chunks = (
        struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN") + binary
    )
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    return path
