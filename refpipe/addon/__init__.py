"""The Blender add-on. `refpipe addon` packs it with the code that keys a rig for the command."""

import bpy

from refpipe.addon import (
    afterwards,
    blocking_operators,
    cast,
    correcting_operators,
    hand_operators,
    panel,
    properties,
    review_operators,
    shot,
    splice_operators,
)

CLASSES = (
    *properties.CLASSES,
    *blocking_operators.CLASSES,
    *correcting_operators.CLASSES,
    *review_operators.CLASSES,
    *panel.CLASSES,
    *shot.CLASSES,
    *cast.CLASSES,
    *hand_operators.CLASSES,
    *splice_operators.CLASSES,
)


def register() -> None:
    for kind in CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.Scene.refpipe = bpy.props.PointerProperty(type=properties.SceneState)
    bpy.types.Scene.refpipe_splice = bpy.props.PointerProperty(type=splice_operators.Takes)
    afterwards.register()


def unregister() -> None:
    blocking_operators.stop_running()
    afterwards.unregister()
    del bpy.types.Scene.refpipe, bpy.types.Scene.refpipe_splice
    for kind in reversed(CLASSES):
        bpy.utils.unregister_class(kind)
