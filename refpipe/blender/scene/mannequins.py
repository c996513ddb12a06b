"""Keep the last few mannequins in the cache. Generating one is the slowest step of a correction."""

import hashlib
from contextlib import suppress
from pathlib import Path

import bpy

import refpipe
from refpipe.blender.rigs.kinds import mannequin
from refpipe.blender.rigs.rigify.generate import is_generated
from refpipe.core.skeleton import Body
from refpipe.results.files import DIGEST_LENGTH, digest, replacing

KEPT = 30  # of about 300 kB each
PREFIX = "mannequin-"
A_DIGEST = "[0-9a-f]" * DIGEST_LENGTH  # as a glob, which keeps the pruning off anybody else's files


def _stem_for(body: Body) -> str:
    code = digest(*sorted(Path(refpipe.__file__).parent.rglob("*.py")))
    made_from = repr((code, bpy.app.version, [float(size) for size in vars(body).values()]))
    return f"{PREFIX}{hashlib.sha256(made_from.encode()).hexdigest()[:DIGEST_LENGTH]}"


def _named_for_contents(stem: str, file: Path) -> Path:
    """A damaged file can crash Blender, so the name says what a whole one holds."""
    return file.with_name(f"{stem}-{digest(file)}.blend")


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
    return next(thing for thing in scene.objects if is_generated(thing))


def _keep(stem: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(written := folder / f"{stem}.blend") as partial:
        bpy.data.libraries.write(str(partial), {bpy.context.window.scene}, compress=True)
    written.replace(_named_for_contents(stem, written))
    ours = folder.glob(f"{PREFIX}{A_DIGEST}*.blend")
    for old in sorted(ours, key=lambda file: file.stat().st_mtime)[:-KEPT]:
        old.unlink()


def scene_with_mannequin(body: Body, folder: Path) -> bpy.types.Object:
    """Give the window's empty scene a mannequin, and return its rig. The cache changes only how soon."""
    stem = _stem_for(body)
    with suppress(OSError):  # another run has just cleared it out
        for file in folder.glob(f"{stem}-*.blend"):
            if file == _named_for_contents(stem, file):
                return _recalled(file)
    armature = mannequin(body)
    with suppress(OSError):  # a cache that is read-only, or full
        _keep(stem, folder)
    return armature
