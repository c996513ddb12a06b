"""The posed character as plain arrays, for pictures that are drawn without Blender."""

from collections.abc import Callable, Sequence

import bpy
import numpy as np

from refpipe.blender.scene.reference import SENSOR_MM, TO_BLENDER
from refpipe.blender.scene.skins import seen_meshes
from refpipe.core.arrays import Array
from refpipe.core.scene import Camera
from refpipe.results.answers import Figures
from refpipe.results.palette import TINTS

GAMMA = 2.2  # from a material's linear colour to a picture's
LARGEST_TEXTURE = 512  # pixels a side, which is plenty for one colour a triangle


def _points(thing: bpy.types.Object) -> Array:
    points = np.empty((len(thing.data.vertices), 3), np.float32)
    thing.data.vertices.foreach_get("co", points.ravel())
    placed = np.array(thing.matrix_world, np.float32)
    return np.asarray(points @ placed[:3, :3].T + placed[:3, 3])


def _base_picture(material: bpy.types.Material | None) -> bpy.types.Image | None:
    """Return the picture that colours a material: the first of its textures that is not data."""
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    pictures = (node.image for node in nodes if node.type == "TEX_IMAGE" and node.image)
    return next(
        (image for image in pictures if not image.colorspace_settings.is_data and all(image.size)), None
    )


def _texels(image: bpy.types.Image, places: Array) -> Array:
    """Return a picture's colours, from 0 to 255, at these UV coordinates."""
    small = image.copy()
    small.scale(*(min(side, LARGEST_TEXTURE) for side in image.size))
    width, height = small.size
    pixels = np.empty((height, width, small.channels), np.float32)
    small.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(small)
    columns, rows = np.floor(places * (width, height)).astype(int).T
    return np.asarray(pixels[rows % height, columns % width, :3] * 255)


def _uv_centres(mesh: bpy.types.Mesh) -> Array:
    loops, uv = np.empty((len(mesh.loop_triangles), 3), np.int32), np.empty((len(mesh.loops), 2), np.float32)
    mesh.loop_triangles.foreach_get("loops", loops.ravel())
    mesh.uv_layers.active.uv.foreach_get("vector", uv.ravel())
    return np.asarray(np.nan_to_num(uv[loops].mean(1)))


def _faces(thing: bpy.types.Object) -> tuple[Array, Array]:
    """Return each triangle's corners, and its colour: its texture's at its middle, or its material's."""
    mesh, faces = thing.data, thing.data.loop_triangles
    corners, slots = np.empty((len(faces), 3), np.int32), np.empty(len(faces), np.int32)
    faces.foreach_get("vertices", corners.ravel())
    faces.foreach_get("material_index", slots)
    colours = np.full((len(faces), 3), TINTS["body"], float)
    for slot, material in enumerate(mesh.materials):
        own = slots.clip(max=len(mesh.materials) - 1) == slot
        if mesh.uv_layers.active and (picture := _base_picture(material and material.original)):
            colours[own] = _texels(picture, _uv_centres(mesh)[own])
        elif material:
            colours[own] = np.array(material.diffuse_color[:3]) ** (1 / GAMMA) * 255
    return corners, colours.clip(0, 255).astype(np.uint8)


def read_figures(
    rig: bpy.types.Object,
    camera: bpy.types.Object,
    frames: Sequence[int],
    on_frame: Callable[[int], None] = lambda _: None,
    beside: Sequence[bpy.types.Object] = (),
) -> Figures:
    """Return the skins of a rig and any `beside` it, and the camera, at frames that `on_frame` reads too."""
    scene, meshes = bpy.context.scene, [mesh for one in (rig, *beside) for mesh in seen_meshes(one)]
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
    was, poses, eyes, lenses = scene.frame_current, np.zeros((0, 0, 3), np.float32), [], []
    triangles, colours = [np.zeros((0, 3), np.int32)], [np.zeros((0, 3), np.uint8)]
    for number, frame in enumerate(frames):
        scene.frame_set(frame)
        on_frame(frame)
        graph = bpy.context.evaluated_depsgraph_get()
        posed = [mesh.evaluated_get(graph) for mesh in meshes]
        points = [_points(thing) for thing in posed]
        if not number:
            poses = np.empty((len(frames), sum(map(len, points)), 3), np.float32)
            for thing, before in zip(posed, np.cumsum([0, *map(len, points)]), strict=False):
                corners, tints = _faces(thing)
                triangles.append(corners + before)
                colours.append(tints)
        whole = np.concatenate([np.zeros((0, 3), np.float32), *points])
        poses[number] = whole if whole.shape == poses.shape[1:] else poses[number - 1]
        eyes.append(np.array(camera.evaluated_get(graph).matrix_world))
        lenses.append(camera.evaluated_get(graph).data.lens / SENSOR_MM)
    scene.frame_set(was)
    for modifier in costly:
        modifier.show_viewport = True
    seen_from = Camera(
        np.array(frames), np.array(eyes)[:, :3, 3], np.array(eyes)[:, :3, :3] @ TO_BLENDER, np.array(lenses)
    )
    return Figures(poses, np.concatenate(triangles), np.concatenate(colours), seen_from)
