"""The meshes of the animator's set."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy
import numpy as np
from mathutils import bvhtree

from refpipe.blender.scene.marks import MARK, STAND_IN
from refpipe.blender.scene.skins import skinned_meshes
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.errors import UsageError

MOST_LISTED = 40
SOLIDS = ("MESH", "CURVE", "SURFACE", "FONT", "META")
DOWN, UP = (0, 0, -1), (0, 0, 1)
BEHIND_A_FACE = -0.5  # the cosine between a face's normal and the way from it to a point


def not_of_the_set(armature: bpy.types.Object) -> set[bpy.types.Object]:
    """Return the character, the shapes of controls, and all that refpipe has added."""
    rigs = (thing for thing in bpy.data.objects if thing.type == "ARMATURE" and thing.pose)
    shapes = {bone.custom_shape for rig in rigs for bone in rig.pose.bones}
    ours = {t for t in bpy.data.objects if MARK in t or STAND_IN in t or t.name.startswith("WGT-")}
    return {armature, *skinned_meshes(armature), *shapes, *ours}


def set_pieces(armature: bpy.types.Object) -> dict[str, bpy.types.Object]:
    """Return each object that can be stood on or touched: a mesh, or whatever holds or instances some."""
    barred = not_of_the_set(armature)

    def has_a_surface(thing: bpy.types.Object) -> bool:
        own = thing.type in SOLIDS or bool(thing.instance_collection)
        return thing not in barred and (own or any(map(has_a_surface, thing.children)))

    return {thing.name: thing for thing in bpy.data.objects if thing.users_scene and has_a_surface(thing)}


def choices(wanted: str, names: Iterable[str]) -> str:
    """List some names, the likeliest first."""
    names = list(names)
    nearest = difflib.get_close_matches(wanted, names, MOST_LISTED, 0)
    return ", ".join(f"'{name}'" for name in nearest) + " and more" * (len(names) > MOST_LISTED) or "none"


def set_piece(armature: bpy.types.Object, name: str) -> bpy.types.Object:
    if name not in (pieces := set_pieces(armature)):
        raise UsageError(
            f"The rig's file has no mesh called '{name}' to stand on or to touch.",
            f"Beside the character it has {choices(name, pieces)}.",
        )
    return pieces[name]


def triangles_of(mesh: bpy.types.Mesh) -> tuple[Array, Array]:
    points, corners = (
        np.empty((len(mesh.vertices), 3), np.float32),
        np.empty((len(mesh.loop_triangles), 3), np.int32),
    )
    mesh.vertices.foreach_get("co", points.ravel())
    mesh.loop_triangles.foreach_get("vertices", corners.ravel())
    return points, corners


def placed(points: Array, matrix: Array) -> Array:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


@contextmanager
def _evaluated(family: set[bpy.types.Object]) -> Iterator[bpy.types.Depsgraph]:
    """A proxy for collisions is often disabled, or in a collection that is. Blender would pass it over."""
    shown, graph = bpy.context.scene.collection.objects, bpy.context.evaluated_depsgraph_get()
    passed_over = family - {one.object.original for one in graph.object_instances}
    hidden = [thing for thing in passed_over if thing.hide_viewport]
    strangers = [thing for thing in passed_over if thing not in shown.values()]
    for thing in hidden:
        thing.hide_viewport = False
    for thing in strangers:
        shown.link(thing)
    try:
        yield bpy.context.evaluated_depsgraph_get()
    finally:
        for thing in strangers:
            shown.unlink(thing)
        for thing in hidden:
            thing.hide_viewport = True


def matrix_of(armature: bpy.types.Object, name: str) -> Array:
    with _evaluated({thing := set_piece(armature, name)}) as graph:
        return np.array(thing.evaluated_get(graph).matrix_world)


class Solid:
    """An object with its modifiers, children and instances, as `body.staging.scenery.Mesh` asks."""

    def __init__(self, armature: bpy.types.Object, name: str, matrix: Array) -> None:
        """`matrix` takes the object's own space to the one in which it is asked about."""
        thing, points, triangles = set_piece(armature, name), list[Array](), list[Array]()
        family = {thing, *thing.children_recursive} - not_of_the_set(armature)
        with _evaluated(family) as graph:
            from_world = matrix @ np.linalg.pinv(np.array(thing.evaluated_get(graph).matrix_world))
            for one in graph.object_instances:
                if one.object.type == "MESH" and (one.parent or one.object).original in family:
                    own, corners = triangles_of(one.object.data)
                    move = from_world @ np.array(one.matrix_world)
                    mirrored = np.linalg.det(move[:3, :3]) < 0
                    triangles.append(corners[:, :: -1 if mirrored else 1] + sum(map(len, points)))
                    points.append(placed(own, move))
        if not sum(map(len, triangles)):
            raise UsageError(f"'{name}' has no faces to stand on or to touch.", "Name another mesh.")
        whole = np.concatenate(points)
        self.name, self.top, self._low, self._high = (
            name,
            float(whole[:, 2].max()),
            whole.min(0),
            whole.max(0),
        )
        self._tree = bvhtree.BVHTree.FromPolygons(
            whole.tolist(), np.concatenate(triangles).tolist(), all_triangles=True
        )

    def _height(self, point: list[float], headroom: float) -> float:
        if headroom and point[2] < self.top:
            hit, normal, _, _ = self._tree.ray_cast(point, UP, headroom)
            if hit and normal.z > 0:
                return float(hit.z)
        hit = self._tree.ray_cast(point, DOWN)[0]
        return float(hit.z) if hit else np.nan

    def heights(self, points: Array, headroom: float) -> Array:
        heights = np.full(points.shape[:-1], np.nan)
        over = ((points >= self._low) & (points <= self._high))[..., :2].all(-1)
        heights[over] = [self._height(point, headroom) for point in points[over].tolist()]
        return heights

    def nearest(self, point: Array) -> tuple[Array, Array]:
        place, normal = (np.array(one) for one in self._tree.find_nearest(point.tolist())[:2])
        away = unit(point - place)
        is_inside = away @ normal < BEHIND_A_FACE and (point > self._low).all() and (point < self._high).all()
        return place, normal if is_inside or not norm(away) else away
