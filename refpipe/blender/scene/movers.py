"""Find a rig's props in a file.

Each prop has a mover, which lies where it is keyed or else copies a grip: an empty on a hand's bone. A stock
shape is its own mover. An object of the animator's only follows one, so nothing of its own is overwritten.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from refpipe.blender.scene.marks import skeleton_of

# On movers and grips. They stay when a review is taken out, since another take may go into the same action.
PROP = "refpipe_prop"
# Properties of a mover: its rig, the animator's object that follows it, and the first and last frames held.
HELD_BY, MOVES, FRAMES = "refpipe_held_by", "refpipe_moves", "refpipe_frames"
FOLLOWS = "refpipe prop"  # begins the names of the constraints by which it does


def movers_of(armature: bpy.types.Object) -> list[bpy.types.Object]:
    skeleton = skeleton_of(armature)
    return [thing for thing in bpy.data.objects if thing.get(HELD_BY) == skeleton]


def moved_by(mover: bpy.types.Object) -> bpy.types.Object:
    return mover.get(MOVES) or mover


def meshes_of(thing: bpy.types.Object) -> list[bpy.types.Object]:
    """Return an object's meshes: itself, and the parts that hang from it."""
    return [part for part in (thing, *thing.children_recursive) if part.type == "MESH"]


def prop_meshes(armature: bpy.types.Object) -> list[bpy.types.Object]:
    return [mesh for mover in movers_of(armature) for mesh in meshes_of(moved_by(mover))]


def ties_of(thing: bpy.types.Object) -> list[bpy.types.Constraint]:
    return [tie for tie in thing.constraints if tie.name.startswith(FOLLOWS)]


@contextmanager
def props_put_back(armature: bpy.types.Object) -> Iterator[None]:
    """Let the animator's objects be where they had them. A sword on the belt is measured with the skin."""
    ties = [tie for mover in movers_of(armature) for tie in ties_of(moved_by(mover)) if tie.enabled]

    def switch(on: bool) -> None:
        for tie in ties:
            tie.enabled = on
        if ties:
            bpy.context.view_layer.update()

    switch(False)
    try:
        yield
    finally:
        switch(True)
