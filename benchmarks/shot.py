"""A take in the animator's shot: its soles on their ground, and its seams in their action.

usage: python -m benchmarks.shot [FOLDER_TO_KEEP_THE_RESULTS_IN]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import bvhtree

from benchmarks.common import ROOT, SHARED, print_table, refpipe
from benchmarks.rig import heads, open_rig
from refpipe import load_result
from refpipe.addon.loading import placed
from refpipe.blender.apply import Keyed, key_rig
from refpipe.blender.keying.soles import inspect_rig
from refpipe.blender.rigs.character_file import load_rig
from refpipe.blender.scene.skins import skinned_meshes
from refpipe.core.arrays import unit
from refpipe.results.result import Result

CHARACTERS = ("rigify", "mixamo.fbx")
RISE, TREAD = 0.17, 0.28
WIDTH, FAR = 3.0, 12.0
SEAM_SECONDS = 0.5
LIMBS = ("thigh", "shin", "foot"), ("upper_arm", "forearm", "hand")


def mesh(name: str, points: list, faces: list) -> bpy.types.Object:
    thing = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    thing.data.from_pydata(points, [], faces)
    bpy.context.scene.collection.objects.link(thing)
    return thing


def box(name: str, low: tuple, high: tuple) -> bpy.types.Object:
    corners = [(x, y, z) for x in (low[0], high[0]) for y in (low[1], high[1]) for z in (low[2], high[2])]
    return mesh(
        name, corners, [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    )


def _swept(profile: list[tuple[float, float]]) -> bpy.types.Object:
    """Return ground of this (distance ahead, height) profile. Ahead is -Y."""
    points = [(x, -ahead, height) for ahead, height in profile for x in (-WIDTH, WIDTH)]
    return mesh("Ground", points, [(n, n + 2, n + 3, n + 1) for n in range(0, len(points) - 2, 2)])


def ramp(degrees: float = 12, start: float = 0.6) -> bpy.types.Object:
    return _swept([(-FAR, 0), (start, 0), (FAR, (FAR - start) * np.tan(np.radians(degrees)))])


def stairs(rise: float = RISE, tread: float = TREAD, start: float = 0.9, count: int = 14) -> bpy.types.Object:
    steps = [(start + n * tread, (n + up) * rise) for n in range(count) for up in (0, 1)]
    return _swept([(-FAR, 0), *steps, (FAR, count * rise)])


def rolling() -> bpy.types.Object:
    across, ahead = np.meshgrid(np.arange(-2, 2, 0.05), np.arange(-2, 8, 0.05))
    heights = 0.12 * np.sin(ahead * 1.6) + 0.08 * np.sin(across * 1.9 + ahead * 0.7)
    number = np.arange(heights.size).reshape(heights.shape)
    faces = np.stack([number[:-1, :-1], number[1:, :-1], number[1:, 1:], number[:-1, 1:]], -1)
    return mesh(
        "Ground", np.dstack([across, -ahead, heights]).reshape(-1, 3).tolist(), faces.reshape(-1, 4).tolist()
    )


GROUNDS = {"12° ramp": ramp, "rolling": rolling, "stairs up": stairs, "stairs down": lambda: stairs(-RISE)}


def asked(result: Result, frame_start: int = 1, **options: object) -> Result:
    result = placed(result, result.blocking.timeline.fps, frame_start)
    return replace(result, options=replace(result.options, **options))


def skin_at(armature: bpy.types.Object, frame: int) -> np.ndarray:
    bpy.context.scene.frame_set(frame)
    graph, found = bpy.context.evaluated_depsgraph_get(), []
    for thing in (one.evaluated_get(graph) for one in skinned_meshes(armature)):
        points = np.empty((len(thing.data.vertices), 3), np.float32)
        thing.data.vertices.foreach_get("co", points.ravel())
        found.append(points @ np.array(thing.matrix_world)[:3, :3].T + np.array(thing.matrix_world)[:3, 3])
    return np.concatenate(found)


def over(thing: bpy.types.Object, points: np.ndarray) -> np.ndarray:
    """Return how far each point is over an object that has no transform; NaN beside it."""
    tree = bvhtree.BVHTree.FromObject(thing, bpy.context.evaluated_depsgraph_get())
    hits = (tree.ray_cast((x, y, 100), (0, 0, -1))[0] for x, y, _ in points.reshape(-1, 3).tolist())
    return points[..., 2] - np.reshape([hit.z if hit else np.nan for hit in hits], points.shape[:-1])


def soles_cm(keyed: Keyed, ground: bpy.types.Object) -> tuple[float, float]:
    """Return how far the skin of a planted foot is from the ground at the most, and how deep any goes in."""
    armature, performance = keyed.rig.armature, keyed.performance
    armature.data.pose_position = "REST"
    rest = skin_at(armature, 1)
    armature.data.pose_position = "POSE"
    is_foot = rest[:, 2] < rest[:, 2].min() + keyed.rig.rest.body.ankle_height
    keys = [key.frame for key in performance.blocking.keys]
    frames = list(range(keys[0], keys[-1] + 1)) if performance.options.splined else keys
    heights = over(ground, np.array([skin_at(armature, frame)[is_foot] for frame in frames]))
    lowest = {
        "foot.L": heights[:, rest[is_foot, 0] > 0].min(1),
        "foot.R": heights[:, rest[is_foot, 0] < 0].min(1),
    }
    planted = [
        abs(lowest[touch.part][number])
        for touch in performance.blocking.touching(performance.motion).contacts
        for number, frame in enumerate(frames)
        if touch.part in lowest and touch.start <= frame <= touch.end
    ]
    return 100 * float(max(planted)), 100 * max(-float(heights.min()), 0)


def joints_at(keyed: Keyed, frames: range) -> np.ndarray:
    names = tuple(dict.fromkeys(keyed.rig.joints.values()))
    found = heads(keyed.rig.armature, frames, names)
    return np.stack([found[name] for name in names], 1)


def seam_step(keyed: Keyed, frame: int) -> float:
    """Return the largest step of a joint from this frame to the next, over its largest in the half second
    either side.
    """
    reach = round(SEAM_SECONDS * keyed.performance.blocking.timeline.fps)
    steps = np.linalg.norm(
        np.diff(joints_at(keyed, range(frame - reach, frame + reach + 2)), axis=0), axis=-1
    )
    return float((steps[reach] / np.delete(steps, reach, 0).max(0)).max())


def off_its_take_deg(keyed: Keyed, result: Result) -> float:
    """Return the most that a limb differs from the same take keyed alone, away from the seams.

    The rig is left with that action.
    """
    reach = round(SEAM_SECONDS * result.blocking.timeline.fps) + 1
    frames = range(result.keys[0].frame + reach, result.keys[-1].frame - reach + 1)
    chains = [[keyed.rig.joints[f"{part}.{side}"] for part in limb] for limb in LIMBS for side in "LR"]

    def limbs() -> np.ndarray:
        at = heads(keyed.rig.armature, frames, tuple(name for chain in chains for name in chain))
        return unit(
            np.diff([[at[name] for name in chain] for chain in chains], axis=1).reshape(-1, 3).astype(float)
        )

    inside, keyed.rig.armature.animation_data.use_nla = limbs(), False
    key_rig(keyed.rig.armature, replace(result, options=replace(result.options, into=None)))
    left, _, right = np.linalg.svd(inside.T @ (alone := limbs()))
    return float(np.degrees(np.linalg.norm(inside @ left @ right - alone, axis=1).max()))


def _character(name: str, walk: Path) -> bpy.types.Object:
    if name == "rigify":
        return open_rig(walk)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return load_rig(SHARED / "characters" / name, None)[0]


def main(folder: Path) -> None:
    refpipe("block", ROOT / "data/walk-side.mp4", "--rig", "rigify", "--out", walk := folder / "walk")
    on_ground(walk)
    in_an_action(walk)


def on_ground(walk: Path) -> None:
    result, rows = load_result(walk), []
    for name in CHARACTERS:
        for title, build in {"level": lambda: ramp(0), **GROUNDS}.items():
            armature, ground = _character(name, walk), build()
            keyed = key_rig(armature, asked(result, ground=ground.name, interpolation="spline"))
            rows.append([name, title, *soles_cm(keyed, ground), " ".join(one.code for one in keyed.warnings)])
    print_table(["Character", "Ground", "planted_cm", "under_cm", "Warnings"], rows)


def in_an_action(walk: Path) -> None:
    result, rows = load_result(walk), []
    for name in CHARACTERS:
        armature, inside = _character(name, walk), asked(result, 40, into="", interpolation="spline")
        first, last = inside.keys[0].frame, inside.keys[-1].frame
        key_rig(armature, asked(result, interpolation="spline"))
        key_rig(armature, asked(result, 80, into="", interpolation="spline"))
        keyed = key_rig(armature, inside)
        step = max(seam_step(keyed, first), seam_step(keyed, last - 1))
        slide = inspect_rig(keyed.rig, keyed.performance)["slide_cm"]
        rows.append([name, slide, step, off_its_take_deg(keyed, inside)])
    print_table(["Character", "slide_cm", "step", "off_its_take_deg"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
