"""Pack avatars, and the skies that come with Blender, into one small file for the renderer.

usage: python -m training.lifter.wardrobe GLB_FOLDER wardrobe.npz
"""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from refpipe.core.arrays import Array, unit
from refpipe.core.rotations import UP, about
from training.lifter.avatar import BONES, POINTS, Rest, across_hand, along_hand
from training.lifter.glb import Glb
from training.lifter.scenery import TEXTURE_PX

type Wardrobe = dict[str, list[Array]]  # each part of every avatar, and the skies

UV_STEPS, NORMAL_STEPS, WEIGHT_STEPS = 4095, 60, 255  # these are stored as small whole numbers
JPEG_QUALITY = 85
# A wig has a texture of its own. It is pointed at one corner of the body's, which is painted dark brown.
WIG_UV, WIG_CORNER, WIG_COLOUR = 0.003, (0, 0, 4, 4), (45, 32, 24)
CURLS = (0.33, 0.66, 1)  # shares of a fist
FINGER_FIST, THUMB_FIST = (1.35, 1.6, 1.0), (0.5, 0.6, 0.7)  # radians at each joint
THUMB_SLANT = 0.3  # of its hinge, from the line of the hand
SKY_MEDIAN, GAMMA = 0.3, 0.4545


def _jpeg(image: Image.Image) -> Array:
    out = io.BytesIO()
    image.save(out, "JPEG", quality=JPEG_QUALITY)
    return np.frombuffer(out.getvalue(), np.uint8)


def _curled(glb: Glb, rest: Rest, node: int, curl: float) -> Array:
    """Return what curling the fingers does to the points that a node carries."""
    name, matrix = glb.names[node], np.eye(4)
    if "Hand" not in name:
        return matrix
    if name[-1] in "123":
        side, inward = ("Left", -1) if "Left" in name else ("Right", 1)
        across, along = unit(across_hand(rest, side)), unit(along_hand(rest, side))
        hinge, fist = (
            (unit(across * THUMB_SLANT - along), THUMB_FIST) if "Thumb" in name else (across, FINGER_FIST)
        )
        matrix[:3, :3] = about(hinge * inward, curl * fist[int(name[-1]) - 1])
        matrix[:3, 3] = rest[name] - matrix[:3, :3] @ rest[name]
    return _curled(glb, rest, glb.parents[node], curl) @ matrix


def _carrier(glb: Glb, node: int) -> int:
    """Return the bone that carries a node: a finger is carried by its hand."""
    if glb.names[node] in BONES:
        return BONES.index(glb.names[node])
    return _carrier(glb, glb.parents[node]) if node in glb.parents else 0


def _texture(glb: Glb) -> Array:
    image = Image.open(io.BytesIO(glb.colour_image())).convert("RGB")
    image = image.resize((TEXTURE_PX, TEXTURE_PX), Image.Resampling.LANCZOS)
    image.paste(WIG_COLOUR, WIG_CORNER)
    return _jpeg(image)


def pack_avatar(path: Path) -> dict[str, Array]:
    glb = Glb(path)
    mesh, nodes = glb.mesh(), range(len(glb.names))
    floor = UP * mesh.points[:, 2].min()
    points, rest = mesh.points - floor, dict(zip(glb.names, glb.places[:, :3, 3] - floor, strict=True))
    curls, homogeneous = [], np.column_stack([points, np.ones(len(points))])
    for curl in CURLS:
        changes = np.array([_curled(glb, rest, node, curl) - np.eye(4) for node in nodes])[:, :3]
        curls.append(np.einsum("vk,vkij,vj->vi", mesh.weights, changes[mesh.nodes], homogeneous))
    return {
        "points": points.astype("f2"),
        "curls": np.round(curls, 3).astype("f2"),
        "normals": np.round(mesh.normals * NORMAL_STEPS).astype("i1"),
        "uv": np.round(np.where(mesh.wig[:, None], WIG_UV, mesh.uv) % 1 * UV_STEPS).astype("u2"),
        "bones": np.array([_carrier(glb, node) for node in nodes], "u1")[mesh.nodes],
        "weights": np.round(mesh.weights * WEIGHT_STEPS).astype("u1"),
        "faces": mesh.faces.astype("u2"),
        "rest": np.array([rest[name] for name in POINTS], "f4"),
        "texture": _texture(glb),
    }


def skies() -> Iterator[Array]:
    """Blender's studio lights are panoramas from Poly Haven. Bring each to one exposure."""
    import bpy

    for path in sorted(Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world")).glob("*.exr")):
        image = bpy.data.images.load(str(path))
        width, height = image.size
        light = np.array(image.pixels[:], "f4").reshape(height, width, 4)[::-1, :, :3].clip(0)
        light *= SKY_MEDIAN / np.median(light)
        yield _jpeg(Image.fromarray(((light / (1 + light)) ** GAMMA * 255).astype("u1")))


def load(path: Path) -> Wardrobe:
    wardrobe: Wardrobe = {}
    with np.load(path) as stored:
        for key in stored.files:
            wardrobe.setdefault(key.split(".")[0], []).append(stored[key])
    return wardrobe


def rests(wardrobe: Wardrobe) -> list[Rest]:
    return [dict(zip(POINTS, rest.astype(float), strict=True)) for rest in wardrobe["rest"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("avatars", type=Path, help="the folder that unpack.mjs filled")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    if not (paths := sorted(args.avatars.glob("*.glb"))):
        parser.error(f"{args.avatars} holds no .glb file. Fill it with training/lifter/unpack.mjs.")
    packed = {
        f"{part}.{i}": value for i, path in enumerate(paths) for part, value in pack_avatar(path).items()
    }
    packed |= {f"sky.{i}": sky for i, sky in enumerate(skies())}
    np.savez_compressed(args.out, allow_pickle=False, **packed)


if __name__ == "__main__":
    main()
