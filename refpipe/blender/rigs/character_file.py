"""Bring the animator's character into the file that is being built. Their own file is only read."""

from pathlib import Path

import bpy

from refpipe.blender.rigs.importing import IMPORTED, KINDS_OF_FILE, damaged, import_character, starts_as
from refpipe.blender.rigs.rigify.generate import generate_skinned, is_generated, is_metarig
from refpipe.blender.rigs.scripts import disarm
from refpipe.blender.rigs.textures import pictures_from_outside
from refpipe.blender.scene.marks import home_scene, remove_marked, to_key
from refpipe.blender.scene.skins import skinned_meshes
from refpipe.core.caution import Caution
from refpipe.core.errors import RigError
from refpipe.core.shell import command

# How a .blend starts: plain, or compressed with Zstandard or with gzip.
BLEND_MARKS = b"BLENDER", b"\x28\xb5\x2f\xfd", b"\x1f\x8b"


def _append(path: Path) -> None:
    try:
        with bpy.data.libraries.load(str(path), link=False) as (theirs, ours):
            ours.scenes, ours.actions = list(theirs.scenes), list(theirs.actions)
    except OSError as error:
        if starts_as(path, *BLEND_MARKS):
            raise damaged(path, "it is cut short or corrupt, or a much later Blender saved it") from error
        raise RigError(
            f"{path} is not a Blender file that can be read.", f"--rig takes {KINDS_OF_FILE}."
        ) from error
    for action in ours.actions:
        action.use_fake_user = True
    remove_marked()


def _choose(path: Path, wanted: str | None, before: set[bpy.types.Object]) -> bpy.types.Object:
    armatures = sorted(
        {t for scene in bpy.data.scenes for t in scene.objects if t.type == "ARMATURE"} - before,
        key=lambda t: (not is_generated(t), t.name),
    )
    if not armatures:
        raise RigError(
            f"{path} has no armature, so there is no skeleton to pose.",
            "Rig the character first, as with Blender's Rigify or Mixamo's auto-rigger, and give that file.",
        )
    if wanted is not None:
        found = [thing for thing in armatures if thing.name == wanted]
        # Blender numbers one whose name another character has taken.
        found = found or [
            t for t in armatures if t.name[:-4] == wanted and bpy.data.objects.get(wanted) in before
        ]
    else:
        found = (
            [t for t in armatures if is_generated(t)]
            or [t for t in armatures if is_metarig(t)]
            or [t for t in armatures if skinned_meshes(t)]
            or armatures
        )
    if len(found) != 1:
        problem = "has several rigs" if found else f"has no armature called '{wanted}'"
        names = [thing.name for thing in found or armatures]
        raise RigError(
            f"{path} {problem}: it holds {', '.join(names)}.",
            f"Name one, as in {command('--rig', f'{path}:{names[0]}')}",
        )
    return found[0]


def load_rig(path: Path, wanted: str | None) -> tuple[bpy.types.Object, bpy.types.Scene, list[Caution]]:
    """Bring in the file's scenes and actions, and return the rig to key, with its scene."""
    before, pictures = set(bpy.data.objects), set(bpy.data.images)
    if path.suffix.lower() in IMPORTED:
        import_character(path)
    else:
        _append(path)
    notes, rig = disarm(), to_key(_choose(path, wanted, before))
    notes += pictures_from_outside(set(bpy.data.images) - pictures, path)
    scene = home_scene(rig)
    bpy.context.window.scene = scene
    if rig.library:
        raise RigError(
            f"'{rig.name}' is linked, so it cannot be keyed.",
            "Make a library override of it (Object > Library Override > Make) and save.",
        )
    if is_metarig(rig):
        metarig, rig = rig, generate_skinned(rig, scene)
        notes.append(
            Caution(
                "rig-generated", f"'{metarig.name}' is a metarig, so '{rig.name}' was generated from it.", ""
            )
        )
        notes += disarm()  # Rigify writes a script for the rig's panel
    bpy.context.view_layer.update()
    return rig, scene, notes
