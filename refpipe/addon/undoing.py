"""Undo takes a scene back, and not its result's folder. This keeps what each earlier step showed."""

import secrets
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import bpy

from refpipe.results.result import CORRECTIONS, Result

type Revision = tuple[int, str]  # a scene, and its mark, which Undo brings back


class Snapshot:
    """A result with its own copy of the motion, which a correction replaces in the folder."""

    def __init__(self, result: Result) -> None:
        self.files, result = (
            tempfile.TemporaryDirectory(prefix="refpipe-", ignore_cleanup_errors=True),
            result.of(0),
        )
        copy = str(shutil.copy(result.folder / result.moves[0].motion_file, self.files.name))
        cast = tuple(replace(one, move=replace(one.move, motion_file=copy)) for one in result.cast)
        self.result = replace(result, moves=(replace(result.moves[0], motion_file=copy),), cast=cast)


_superseded: dict[Revision, Snapshot] = {}
_told: dict[Revision, bytes] = {}  # the corrections that were in force
_last_written: dict[int, tuple[Path, bytes]] = {}  # of each scene


def revision_of(scene: bpy.types.Scene) -> Revision:
    return scene.session_uid, scene.refpipe.revision


def renew(scene: bpy.types.Scene) -> None:
    scene.refpipe.revision = secrets.token_hex(8)


def _corrections_in(folder: Path) -> bytes:
    return (folder / CORRECTIONS).read_bytes() if (folder / CORRECTIONS).exists() else b""


def supersede(scene: bpy.types.Scene, earlier: Snapshot) -> None:
    """Keep the result that a scene showed, now that a correction replaces it."""
    if (revision := revision_of(scene)) not in _superseded:
        _superseded[revision] = earlier
        _told[revision] = _corrections_in(earlier.result.folder)  # or if that is to come, `written` has it
    renew(scene)


def written(revision: Revision, folder: Path) -> None:
    _told[revision] = _corrections_in(folder)
    _last_written[revision[0]] = folder / CORRECTIONS, _told[revision]


def undone_to(scene: bpy.types.Scene) -> Result | None:
    """Return the result that a scene shows, if later corrections of it were undone."""
    earlier = _superseded.get(revision_of(scene))
    return earlier.result if earlier else None


def take_back(scene: bpy.types.Scene) -> None:
    """Take the corrections that were undone out of the result, unless the animator has edited its list."""
    revision = revision_of(scene)
    if revision in _told and revision[0] in _last_written:
        path, was = _last_written[revision[0]]
        if was != _told[revision] and _corrections_in(path.parent) == was:
            path.write_bytes(_told[revision])
            _last_written[revision[0]] = path, _told[revision]


def forget() -> None:
    """Opening a file ends the history of the last."""
    for earlier in _superseded.values():
        earlier.files.cleanup()
    for history in (_superseded, _told, _last_written):
        history.clear()
