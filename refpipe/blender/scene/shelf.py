"""Keep the last few generated rigs in the cache."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import bpy

from refpipe.results.files import DIGEST_LENGTH, digest, replacing

KEPT = 30  # of each kind, of about 300 kB each
A_DIGEST = "[0-9a-f]" * DIGEST_LENGTH  # as a glob, which keeps the pruning off anybody else's files


class Shelf:
    """The place of one rig, which this code and this Blender make of some `measures`."""

    def __init__(self, folder: Path, kind: str, measures: Sequence[object]) -> None:
        code = digest(*sorted(Path(__file__).parents[2].rglob("*.py")))
        made_from = repr((code, bpy.app.version, measures))
        self._folder, self._kind = folder, kind
        self._stem = f"{kind}-{hashlib.sha256(made_from.encode()).hexdigest()[:DIGEST_LENGTH]}"

    def _named_for_contents(self, file: Path) -> Path:
        """A damaged file can crash Blender, so the name says what a whole one holds."""
        return file.with_name(f"{self._stem}-{digest(file)}.blend")

    def recall(self, read: Callable[[Path], bpy.types.Object]) -> bpy.types.Object | None:
        with suppress(OSError):  # another run has just cleared it out
            for file in self._folder.glob(f"{self._stem}-*.blend"):
                if file == self._named_for_contents(file):
                    return read(file)
        return None

    def keep(self, made: bpy.types.ID) -> None:
        with suppress(OSError):  # a cache that is read-only, or full
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(written := self._folder / f"{self._stem}.blend") as partial:
                bpy.data.libraries.write(str(partial), {made}, compress=True)
            written.replace(self._named_for_contents(written))
            ours = self._folder.glob(f"{self._kind}-{A_DIGEST}*.blend")
            for old in sorted(ours, key=lambda file: file.stat().st_mtime)[:-KEPT]:
                old.unlink()
