"""The mannequin, from the cache if it is there. Generating one is the slowest step of a correction."""

from pathlib import Path

import bpy

from refpipe.blender.rigs.kinds import mannequin
from refpipe.blender.rigs.rigify.generate import is_generated, is_metarig
from refpipe.blender.scene.shelf import Shelf
from refpipe.core.skeleton import Body


def _recalled(path: Path) -> bpy.types.Object:
    """Put a stored scene in place of the window's empty one, and return its rig."""
    empty, name = bpy.context.window.scene, bpy.context.window.scene.name
    # Whatever is appended remembers the file that it came from. Linked and made local, it does not.
    with bpy.data.libraries.load(str(path), link=True) as (stored, wanted):
        wanted.scenes = stored.scenes
    bpy.ops.object.make_local(type="ALL")
    (scene,) = wanted.scenes
    bpy.context.window.scene = scene
    bpy.data.batch_remove([empty, *bpy.data.libraries])
    scene.name = name
    for metarig in filter(is_metarig, scene.objects):  # a scene that is read so forgets what it hid
        metarig.hide_set(True)
    return next(thing for thing in scene.objects if is_generated(thing))


def scene_with_mannequin(body: Body, folder: Path) -> bpy.types.Object:
    """Give the window's empty scene a mannequin, and return its rig. The cache changes only how soon."""
    shelf = Shelf(folder, "mannequin", [float(size) for size in vars(body).values()])
    if armature := shelf.recall(_recalled):
        return armature
    armature = mannequin(body)
    shelf.keep(bpy.context.window.scene)
    return armature
