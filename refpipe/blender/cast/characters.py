"""Bring a further performer's character into the scene of the first."""

from pathlib import Path

import bpy
from mathutils import Matrix

from refpipe.blender.rigs.character_file import load_rig
from refpipe.blender.rigs.kinds import mannequin
from refpipe.blender.rigs.rigify.generate import is_metarig
from refpipe.blender.scene.figure import material
from refpipe.blender.scene.mannequins import scene_with_mannequin
from refpipe.blender.scene.marks import home_scene
from refpipe.blender.scene.skins import skinned_meshes, unit_metres
from refpipe.core.caution import Caution
from refpipe.core.skeleton import Body

# The body, the left and the right of the second mannequin, the third and the fourth. Left stays the warmer.
FURTHER_TINTS = (
    ((95, 175, 120), (235, 205, 70), (40, 130, 130)),
    ((165, 120, 200), (240, 120, 170), (95, 85, 200)),
    ((110, 100, 95), (205, 65, 55), (150, 215, 235)),
)


def _moved_in(armature: bpy.types.Object, first: bpy.types.Object, made: set[bpy.types.Scene]) -> None:
    """Take a character, and what it wears, out of scenes that were `made` for it, which then go."""
    worn = {*armature.children_recursive, *skinned_meshes(armature)}
    things = {armature, *(thing for thing in worn if thing.type != "MESH" or thing.visible_get())}
    size, home = unit_metres(armature) / unit_metres(first), home_scene(first)
    for thing in things:
        if thing.parent not in things and size != 1:
            thing.matrix_world = Matrix.Scale(size, 4) @ thing.matrix_world
        home.collection.objects.link(thing)
    bpy.context.window.scene = home
    bpy.data.batch_remove(made)
    bpy.context.view_layer.update()


def is_ready(thing: bpy.types.Object) -> bool:
    """Say whether something in the scene can be keyed as it stands."""
    return bool(thing.type == "ARMATURE" and not thing.library and not is_metarig(thing))


def add_character(
    first: bpy.types.Object, path: Path, wanted: str | None
) -> tuple[bpy.types.Object, list[Caution]]:
    scenes = set(bpy.data.scenes)
    armature, _, notes = load_rig(path, wanted)
    _moved_in(armature, first, set(bpy.data.scenes) - scenes)
    return armature, notes


def add_mannequin(
    first: bpy.types.Object, body: Body, place: int, subject: int, cache: Path
) -> bpy.types.Object:
    """`place` is the performer's in the cast, which gives its colours."""
    scene = bpy.context.window.scene = bpy.data.scenes.new("Mannequin")
    scenes = set(bpy.data.scenes) - {scene}
    # Recalling one makes everything local, which must not happen to what the animator has linked.
    armature = mannequin(body) if bpy.data.libraries else scene_with_mannequin(body, cache)
    _moved_in(armature, first, set(bpy.data.scenes) - scenes)
    armature.name = f"rig {subject}"
    (skin,) = skinned_meshes(armature)
    skin.name = f"Mannequin {subject}"
    for slot, colour in enumerate(FURTHER_TINTS[place - 1]):
        skin.data.materials[slot] = material(skin.name, colour)
    return armature
