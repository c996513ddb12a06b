"""The posed character as plain arrays, for pictures that are drawn without Blender."""

from collections.abc import Iterable
from pathlib import Path

import bpy
import numpy as np

from refpipe.blender.scene.reference import SENSOR_MM, TO_BLENDER
from refpipe.blender.scene.skins import skinned_meshes
from refpipe.core.arrays import Array
from refpipe.core.motion import Camera
from refpipe.results.figures import Figures, save_figures
from refpipe.results.palette import TINTS


def _points(thing: bpy.types.Object) -> Array:
    points = np.empty((len(thing.data.vertices), 3), np.float32)
    thing.data.vertices.foreach_get("co", points.ravel())
    placed = np.array(thing.matrix_world, np.float32)
    return np.asarray(points @ placed[:3, :3].T + placed[:3, 3])


def _faces(thing: bpy.types.Object) -> tuple[Array, Array]:
    faces = thing.data.loop_triangles
    corners, slots = np.empty((len(faces), 3), np.int32), np.empty(len(faces), np.int32)
    faces.foreach_get("vertices", corners.ravel())
    faces.foreach_get("material_index", slots)
    colours = [
        np.array(m.diffuse_color[:3]) ** (1 / 2.2) * 255 if m else TINTS["body"] for m in thing.data.materials
    ]
    return corners, np.array(colours or [TINTS["body"]]).clip(0, 255).astype(np.uint8).take(
        slots, 0, mode="clip"
    )


def write_figures(path: Path, rig: bpy.types.Object, camera: bpy.types.Object, frames: Iterable[int]) -> None:
    """Save the character's skin and the camera at these frames."""
    scene, meshes = bpy.context.scene, [mesh for mesh in skinned_meshes(rig) if not mesh.hide_render]
    # These change how many points a mesh has, or make very many.
    costly = [
        m
        for mesh in meshes
        if not mesh.library
        for m in mesh.modifiers
        if m.type in ("SUBSURF", "MULTIRES") and m.show_viewport
    ]
    for modifier in costly:
        modifier.show_viewport = False
    was, poses, eyes, lenses = scene.frame_current, list[Array](), [], []
    triangles, colours = [np.zeros((0, 3), np.int32)], [np.zeros((0, 3), np.uint8)]
    for frame in frames:
        scene.frame_set(frame)
        graph = bpy.context.evaluated_depsgraph_get()
        posed = [mesh.evaluated_get(graph) for mesh in meshes]
        points = [_points(thing) for thing in posed]
        if not poses:
            for thing, before in zip(posed, np.cumsum([0, *map(len, points)]), strict=False):
                corners, tints = _faces(thing)
                triangles.append(corners + before)
                colours.append(tints)
        whole = np.concatenate([np.zeros((0, 3), np.float32), *points])
        poses.append(whole if not poses or whole.shape == poses[0].shape else poses[-1])
        eyes.append(np.array(camera.evaluated_get(graph).matrix_world))
        lenses.append(camera.evaluated_get(graph).data.lens / SENSOR_MM)
    scene.frame_set(was)
    for modifier in costly:
        modifier.show_viewport = True
    seen_from = Camera(np.array(eyes)[:, :3, 3], np.array(eyes)[:, :3, :3] @ TO_BLENDER, np.array(lenses))
    save_figures(
        path, Figures(np.array(poses), np.concatenate(triangles), np.concatenate(colours), seen_from)
    )
