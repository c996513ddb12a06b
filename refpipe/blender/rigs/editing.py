"""Change an armature's bones, whether or not it is the active object, or shown."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy


def leave_modes() -> None:
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


@contextmanager
def editing(armature: bpy.types.Object) -> Iterator[bpy.types.ArmatureEditBones]:
    """Edit mode wants the armature in view, and takes any other that is selected along."""
    leave_modes()
    layer, top = bpy.context.view_layer, bpy.context.scene.collection.objects
    is_borrowed, was_off = armature.name not in top, armature.hide_viewport
    if is_borrowed:  # its own collection may be hidden or excluded
        top.link(armature)
    layer.update()
    active, was_hidden = layer.objects.active, armature.hide_get()
    others = [thing for thing in layer.objects.selected if thing != armature]
    for thing in others:
        thing.select_set(False)
    armature.hide_viewport, layer.objects.active = False, armature
    armature.hide_set(False)
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        yield armature.data.edit_bones
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        armature.hide_set(was_hidden)
        armature.hide_viewport, layer.objects.active = was_off, active
        for thing in others:
            thing.select_set(True)
        if is_borrowed:
            top.unlink(armature)
        layer.update()
