"""The objects in the animator's file that a hand can hold, and how any object lies in the hands."""

import bpy
import numpy as np

from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.marks import MARK, STAND_IN
from refpipe.blender.scene.movers import PROP, meshes_of
from refpipe.body.props import spacing, turn_of
from refpipe.core.arrays import Array, norm
from refpipe.core.props import OWN, Form, Prop, Thing
from refpipe.core.rotations import X, apply
from refpipe.core.skeleton import OUTWARD, Body

# An object is held like a stick if it is this many times as long as it is wide. So is a flat one, such as a
# racket or an axe, that is the first of these times its width and the second times its thickness.
SLENDER, FLAT = 3.5, (2.0, 8.0)
# In its own lengths: an origin this near the middle was never moved, and one this far outside is no grip.
UNMOVED, OUTSIDE = 0.05, 0.1
BUTT = 0.9  # hands: what sticks out behind the palm


def _is_loose(thing: bpy.types.Object) -> bool:
    """Say whether an object is the animator's, can take a constraint, and is no skin that bones bend."""
    is_ours = any(mark in thing for mark in (MARK, STAND_IN, PROP)) or thing.name.startswith("WGT-")
    is_skin = any(modifier.type == "ARMATURE" for modifier in thing.modifiers)
    return thing.type in ("MESH", "EMPTY") and not (is_ours or is_skin or thing.library)


def holdable(armature: bpy.types.Object) -> dict[str, bpy.types.Object]:
    """Return each loose mesh, and each empty that has some, by the name that `--prop` takes."""
    barred, holder = {bone.custom_shape for bone in armature.pose.bones}, armature
    while holder := holder.parent:
        barred.add(holder)
    loose = (thing for thing in bpy.data.objects if thing.users_scene and _is_loose(thing))
    return {
        OWN + thing.name: thing
        for thing in loose
        if thing not in barred and (thing.type == "MESH" or meshes_of(thing))
    }


def _in_own_axes(thing: bpy.types.Object, points: Array) -> Array:
    place, turn, _ = thing.matrix_world.decompose()
    return np.asarray((points - np.array(place)) @ np.array(turn.to_matrix()))


def _placed(mesh: bpy.types.Object, points: Array) -> Array:
    matrix = np.array(mesh.matrix_world)
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def bounds_of(thing: bpy.types.Object) -> Array:
    """Return an object's lowest and highest corner, along its own axes but in the world's units."""
    corners = np.concatenate([_placed(mesh, np.array(mesh.bound_box)) for mesh in meshes_of(thing)])
    own = _in_own_axes(thing, corners)
    return np.array([own.min(0), own.max(0)])


def _form(size: Array) -> Form:
    thickness, width, length = np.sort(size)
    is_flat = length >= FLAT[0] * width and length >= FLAT[1] * thickness
    return "stick" if is_flat or length >= SLENDER * width else "box"


def things_beside(rig: Rig) -> tuple[Thing, ...]:
    sizes = {name: np.ptp(bounds_of(thing), axis=0) for name, thing in holdable(rig.armature).items()}
    return tuple(
        Thing(name, _form(size), float(size[0] / rig.rest.body.shoulder_width))
        for name, size in sizes.items()
    )


def _way_to_the_head(thing: bpy.types.Object, axis: int, middle: Array) -> float:
    """Return the way along an axis to an object's thicker end. The other is its handle."""
    vertices = (
        _placed(mesh, np.array([one.co for one in mesh.data.vertices]).reshape(-1, 3))
        for mesh in meshes_of(thing)
    )
    points = _in_own_axes(thing, np.concatenate(list(vertices))) - middle
    out, along = norm(np.delete(points, axis, 1)), points[:, axis]
    behind, ahead = out[along < 0].max(initial=0), out[along > 0].max(initial=0)
    return -1.0 if behind > ahead * (1 + UNMOVED) else 1.0


def _as_a_stick(thing: bpy.types.Object, prop: Prop, body: Body) -> tuple[Array, Array]:
    low, high = bounds_of(thing)
    middle, (_, wide, long) = (low + high) / 2, np.argsort(high - low, kind="stable")
    length = (high - low)[long]
    is_inside = (low < OUTSIDE * length).all() and (high > -OUTSIDE * length).all()
    has_a_grip = is_inside and abs(middle[long]) > UNMOVED * length
    along = np.eye(3)[long] * (np.sign(middle[long]) if has_a_grip else _way_to_the_head(thing, long, middle))
    turn = np.array([along, np.cross(np.eye(3)[wide], along), np.eye(3)[wide]])
    if prop.apart:
        return turn, -turn @ middle
    grip = np.zeros(3) if has_a_grip else middle - along * max(length / 2 - BUTT * body.hand, 0)
    return turn, -turn @ grip - X * spacing(prop, body) / 2


def lie_of(thing: bpy.types.Object, prop: Prop, body: Body) -> tuple[Array, Array]:
    """Return an object's rotation and its origin's place, in the axes of the prop that it is."""
    if prop.form == "stick":
        return _as_a_stick(thing, prop, body)
    (low, high), (holder, *others) = bounds_of(thing), prop.holders
    palm = apply(turn_of(holder), -OUTWARD[holder.side])
    against_the_palm = np.zeros(3) if others else palm * (abs(palm) @ (high - low)) / 2
    return np.eye(3), against_the_palm - (low + high) / 2
