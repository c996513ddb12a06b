"""See a keyed take through the animator's own camera."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.performance import Performance
from refpipe.blender.scene.marks import MARK
from refpipe.blender.scene.meshes import GAMMA
from refpipe.blender.scene.movers import prop_meshes
from refpipe.blender.scene.reference import TO_BLENDER
from refpipe.blender.scene.skins import skins_hidden
from refpipe.blender.shot.scenery import not_of_the_set, triangles_of
from refpipe.body.readability import unreadable_keys
from refpipe.core.arrays import Array
from refpipe.core.blocking import Blocking
from refpipe.core.rotations import nearest
from refpipe.core.scene import Camera
from refpipe.results.answers import SetPiece, ShotView

AFAR = 100.0  # an orthographic camera is drawn as one that stands this many widths of its view further back
PLAIN_GREY = 0.45  # linear


def shot_camera(scene: bpy.types.Scene) -> bpy.types.Object | None:
    camera = scene.camera
    return camera if camera and camera.type == "CAMERA" and MARK not in camera else None


def _size(scene: bpy.types.Scene) -> tuple[int, int]:
    render = scene.render
    return round(render.resolution_x * render.pixel_aspect_x), round(
        render.resolution_y * render.pixel_aspect_y
    )


def _lens(camera: bpy.types.Object, size: tuple[int, int]) -> tuple[Array, Array, float, Array, float]:
    """Return a camera's place, axes, focal length, the window that its shift leaves, and its near clip."""
    graph = bpy.context.evaluated_depsgraph_get()
    camera = camera.evaluated_get(graph)
    projection, placed = (
        np.array(camera.calc_matrix_camera(graph, x=size[0], y=size[1])),
        np.array(camera.matrix_world),
    )
    axes, focal, shift, back = (
        nearest(placed[:3, :3]) @ TO_BLENDER,
        projection[0, 0] / 2,
        projection[:2, 2],
        0.0,
    )
    if camera.data.type == "ORTHO":
        focal, shift, back = AFAR, -projection[:2, 3], AFAR / focal
    corner = shift * [1, -1] * size / 2
    return (
        placed[:3, 3] - axes[:, 2] * back,
        axes,
        focal,
        np.r_[corner, corner + size],
        back + camera.data.clip_start,
    )


def _set_now(armature: bpy.types.Object) -> list[tuple[SetPiece, bpy.types.Object | None]]:
    """Return each mesh that renders, with the object to follow. An instance stays where it is now."""
    barred, found = not_of_the_set(armature) | set(prop_meshes(armature)), []
    for one in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = (one.parent or one.object).original
        if one.object.type == "MESH" and owner not in barred and not owner.hide_render:
            material = one.object.active_material
            colour = (
                np.array(material.diffuse_color[:3] if material else [PLAIN_GREY] * 3) ** (1 / GAMMA) * 255
            )
            piece = SetPiece(
                *triangles_of(one.object.data), colour.clip(0, 255), np.array([one.matrix_world])
            )
            found.append((piece, None if one.is_instance else owner))
    return found


def view_of(
    armature: bpy.types.Object, performance: Performance, blocking: Blocking, with_the_set: bool = True
) -> ShotView | None:
    """Return what the scene's own camera sees at each key, following any cuts that markers make."""
    scene = bpy.context.scene
    if not (camera := shot_camera(scene)):
        return None
    was, size, frames = scene.frame_current, _size(scene), np.array([key.frame for key in blocking.keys])
    lenses, names, places = [], [], []
    with skins_hidden(armature):
        scene.frame_set(int(frames[0]))
        pieces = _set_now(armature) if with_the_set else []
        for frame in frames.tolist():
            scene.frame_set(frame)
            lenses.append(_lens(now := shot_camera(scene) or camera, size))
            names.append(now.name)
            places.append([np.array(thing.matrix_world) if thing else one.placed[0] for one, thing in pieces])
    scene.frame_set(was)
    scene.camera = camera
    position, axes, focal, windows, near = map(np.array, zip(*lenses, strict=True))
    times = np.array([key.pose_time for key in blocking.keys])
    seen_from = Camera(times, position + performance.removed(frames), axes, focal)
    return ShotView(
        tuple(names),
        Camera(frames, position, axes, focal),
        size,
        windows,
        near,
        tuple(replace(piece, placed=np.array(own)) for (piece, _), *own in zip(pieces, *places, strict=True)),
        unreadable_keys(performance.motion, seen_from, blocking),
    )


def judge_silhouettes_from(scene: bpy.types.Scene, review: bpy.types.Scene) -> None:
    """Give the review's silhouette the scene's own camera, with its cuts and the shape of its picture."""
    if not (camera := shot_camera(scene)):
        return
    shown = review.sequence_editor.strips["Silhouette"].strips["Rig in black"].scene
    cuts = [marker for marker in scene.timeline_markers if marker.camera]
    for thing in {camera, *(marker.camera for marker in cuts)}:
        shown.collection.objects.link(thing)
    for marker in cuts:
        shown.timeline_markers.new(marker.name, frame=marker.frame).camera = marker.camera
    shown.camera, size, render = camera, np.array(_size(scene)), shown.render
    fitting = size * (np.array([render.resolution_x, render.resolution_y]) / size).min()
    render.resolution_x, render.resolution_y = fitting.round().astype(int).tolist()
