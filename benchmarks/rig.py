"""Measure a saved rig, and its exports, as Blender evaluates them. Shares no code with the product."""

import json
from collections.abc import Iterable
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

type Points = dict[str, np.ndarray]


def open_rig(out: Path, blend: str = "blocking.blend") -> bpy.types.Object:
    bpy.ops.wm.open_mainfile(filepath=str(out / blend))
    rig = bpy.data.objects[json.loads((out / "blocking.json").read_text())["rig"]]
    bpy.context.window.scene = rig.users_scene[0]
    return rig


def timed_scene(rig: bpy.types.Object) -> bpy.types.Scene:
    """Return the scene that has the action's range. That of a user's .blend keeps its own."""
    return next((scene for scene in rig.users_scene if scene.name == "Character"), rig.users_scene[0])


def posed_points(
    rig: bpy.types.Object, frames: Iterable[float], points: dict[str, tuple[str, Vector]]
) -> Points:
    found: dict[str, list[Vector]] = {name: [] for name in points}
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
        for name, (bone, at) in points.items():
            found[name].append(
                posed.matrix_world
                @ posed.pose.bones[bone].matrix
                @ rig.data.bones[bone].matrix_local.inverted()
                @ at
            )
    return {name: np.array(rows) for name, rows in found.items()}


def heads(
    rig: bpy.types.Object, frames: Iterable[float], prefix: str | tuple[str, ...] = ("ORG-", "root")
) -> Points:
    return posed_points(
        rig,
        frames,
        {bone.name: (bone.name, bone.head_local) for bone in rig.data.bones if bone.name.startswith(prefix)},
    )


def soles(rig: bpy.types.Object, frames: Iterable[float]) -> Points:
    """Return, for each side, the ground under the heel and under the ball: (frames, 2, 3)."""
    bones, points = rig.data.bones, {}
    for side in "LR":
        heel = (bones[f"ORG-heel.02.{side}"].head_local + bones[f"ORG-heel.02.{side}"].tail_local) / 2
        ball, ankle = bones[f"ORG-toe.{side}"].head_local, bones[f"ORG-foot.{side}"].head_local
        points[f"heel{side}"] = f"ORG-foot.{side}", Vector((ankle.x, heel.y, heel.z))
        points[f"ball{side}"] = f"ORG-toe.{side}", Vector((ball.x, ball.y, heel.z))
    at = posed_points(rig, frames, points)
    return {side: np.stack([at[f"heel{side}"], at[f"ball{side}"]], 1) for side in "LR"}


def cycle_figures(out: Path) -> dict[str, float]:
    """Measure every frame of two cycles. A point of a foot is planted while within 2 mm of the ground."""
    data, rig = json.loads((out / "blocking.json").read_text()), open_rig(out)
    count, first, settings = data["cycle"]["frames"], data["keys"][0]["frame"], data["settings"]
    frames = np.arange(first, first + 2 * count + 1)
    joints, feet = heads(rig, frames), soles(rig, frames)
    slope = np.radians(settings["incline"] or 0)
    speed = float(np.linalg.norm(joints["root"][count] - joints["root"][0])) * data["fps"] / count
    ahead, up = np.array([0, -np.cos(slope), np.sin(slope)]), np.array([0, np.sin(slope), np.cos(slope)])
    heights = {side: points @ up for side, points in feet.items()}
    down = {side: height < 0.002 for side, height in heights.items()}
    if settings["in_place"]:
        speed = (
            -float(np.median(np.diff(feet["L"] @ ahead, axis=0)[down["L"][1:] & down["L"][:-1]]))
            * data["fps"]
        )
        feet = {
            side: points + np.outer(frames, ahead * speed / data["fps"])[:, None]
            for side, points in feet.items()
        }
    slide = 0.0
    for side, point in ((side, point) for side in "LR" for point in (0, 1)):
        edges = np.flatnonzero(np.diff(np.concatenate([[0], down[side][:, point], [0]])))
        for start, stop in edges.reshape(-1, 2):
            slide = max(slide, float(np.linalg.norm(np.ptp(feet[side][start:stop, point], axis=0))))
    body = np.stack([points - joints["root"] for points in joints.values()], 1)
    near = np.stack(list(heads(rig, first + count + np.array([-0.02, 0, 0.02])).values()), 1)
    return {
        "slide_cm": 100 * slide,
        "sink_cm": max(0.0, -100 * min(float(height.min()) for height in heights.values())),
        "speed_kmh": 3.6 * speed,
        "seam_mm": 1000 * float(np.linalg.norm(body[count] - body[0], axis=1).max()),
        "seam_jolt_mm": 1000 * float(np.linalg.norm(np.diff(near, 2, axis=0), axis=2).max()) / 0.02,
        "airborne_frames": int((np.minimum(*heights.values()).min(1)[:count] > 0.005).sum()),
    }


def _set_rate(fps: float) -> None:
    bpy.context.scene.render.fps = round(fps)
    bpy.context.scene.render.fps_base = round(fps) / fps


def _import(path: Path) -> bpy.types.Object:
    before = set(bpy.data.objects)
    if path.suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
    elif path.suffix == ".bvh":
        bpy.ops.import_anim.bvh(filepath=str(path), frame_start=1)
    else:
        bpy.ops.import_scene.gltf(filepath=str(path))
    return next(thing for thing in bpy.data.objects if thing.type == "ARMATURE" and thing not in before)


def import_export(path: Path, fps: float) -> bpy.types.Object:
    """Import a file into an empty scene, with its time zero on frame 0, or on frame 1 for BVH."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    _set_rate(fps)
    return _import(path)


def export_error_mm(out: Path, kind: str, fps: float | None = None) -> float:
    """Return how far any deform bone of a re-imported file is from the saved rig's."""
    data, rig = json.loads((out / "blocking.json").read_text()), open_rig(out)
    scene, fps = timed_scene(rig), fps or data["fps"]
    samples = np.arange(int((scene.frame_end - scene.frame_start) * fps / data["fps"]) + 1)
    wanted = heads(rig, scene.frame_start + samples * data["fps"] / fps, ("DEF-", "root"))
    got = heads(import_export(out / f"blocking.{kind}", fps), samples + (kind == "bvh"), "")
    return furthest_mm(got, wanted)


def furthest_mm(got: Points, wanted: Points) -> float:
    return 1000 * max(float(np.linalg.norm(got[name] - at, axis=1).max()) for name, at in wanted.items())


def _hierarchy(rig: bpy.types.Object) -> dict[str, str | None]:
    return {bone.name: bone.parent and bone.parent.name for bone in rig.data.bones}


def replayed_error_mm(original: Path, export: Path, fps: float, wanted: Points) -> float:
    """Return how far any joint is from `wanted`: in an export, and with its curves on the original file."""
    frames = range(len(next(iter(wanted.values()))))
    exported = import_export(export, fps)
    own_error, hierarchy = furthest_mm(heads(exported, frames, ""), wanted), _hierarchy(exported)
    action, slot = exported.animation_data.action, exported.animation_data.action_slot
    fresh = _import(original)
    if _hierarchy(fresh) != hierarchy:
        raise ValueError(f"{export} has other bones than {original}")
    _set_rate(fps)
    animation = fresh.animation_data_create()
    animation.action, animation.action_slot, animation.use_nla = action, slot, False
    return max(own_error, furthest_mm(heads(fresh, frames, ""), wanted))
