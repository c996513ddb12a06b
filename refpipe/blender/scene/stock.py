"""The stock props: a stick, a box and a ball, each at the size that its hands need."""

from collections.abc import Sequence

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.scene.figure import material
from refpipe.blender.scene.things import BUTT
from refpipe.body.props import STICK_RADIUS, spacing, stature
from refpipe.core.arrays import Array
from refpipe.core.motion import Motion
from refpipe.core.props import Prop
from refpipe.core.skeleton import Body

COLOUR = (235, 170, 40)
SMALL_BOX, SMALL_BALL = 1.1, 0.85  # across, in hands: what one hand closes on
BOX = np.array([1, 0.7, 0.6])  # between two hands, in its own widths
DEEPEST_BOX = 0.35  # legs: any more would not fit between the hands and the belly
OFF_THE_FLOOR = 0.4  # legs: a box that is taken or left with the hands this low stands on the floor


def _box(prop: Prop, motion: Motion, floor: float) -> Array:
    """Return a box's size."""
    body = motion.body
    if not prop.holders[1:]:
        return np.full(3, SMALL_BOX * body.hand)
    size, at = BOX * spacing(prop, body), motion.joints()
    size[1:] = np.minimum(size[1:], DEEPEST_BOX * body.leg)
    lowest = ((at["grip.L"] + at["grip.R"])[prop.covers(motion.times), 2] / 2).min(initial=np.inf) - floor
    if lowest < OFF_THE_FLOOR * body.leg:
        size[2] = max(2 * lowest, body.hand)
    return size


def _add_stick(shape: bmesh.types.BMesh, prop: Prop, body: Body) -> None:
    """It runs up its own Z, from the first hand's grip; or, if it is a bar, both ways from its middle."""
    reach, half, radius = prop.reach * stature(body), spacing(prop, body) / 2, STICK_RADIUS * body.hand
    tip = max(reach, half + 2 * body.hand)
    low, high = (-tip, tip) if prop.apart else (-BUTT * body.hand, half + tip)
    middle = Matrix.Translation((0, 0, (low + high) / 2))
    bmesh.ops.create_cone(
        shape, cap_ends=True, segments=12, radius1=radius, radius2=radius, depth=high - low, matrix=middle
    )


def stock_mesh(props: Sequence[Prop], motion: Motion, floor: float) -> bpy.types.Mesh:
    """Return the one shape that is held in each of these spans."""
    body, shape = motion.body, bmesh.new()
    prop = max(props, key=lambda prop: (prop.apart, prop.reach))
    if prop.form == "stick":
        _add_stick(shape, prop, body)
    elif prop.form == "box":
        bmesh.ops.create_cube(shape, size=1, matrix=Matrix.Diagonal((*_box(prop, motion, floor), 1)))
    else:
        across = max(spacing(prop, body), SMALL_BALL * body.hand)
        bmesh.ops.create_uvsphere(shape, u_segments=20, v_segments=12, radius=across / 2)
    mesh = bpy.data.meshes.new(prop.form.capitalize())
    shape.to_mesh(mesh)
    shape.free()
    if prop.form == "ball":
        mesh.shade_smooth()
    mesh.materials.append(material("Prop", COLOUR))
    return mesh
