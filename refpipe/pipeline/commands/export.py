"""`refpipe export`: bake saved .blend files."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError, explained
from refpipe.core.shell import command
from refpipe.pipeline.jobs.several import refuse_several
from refpipe.results.exports import Baking
from refpipe.results.files import (
    DIGEST_LENGTH,
    digest,
    is_plain_file,
    is_taken,
    numbered,
    patiently,
    replacing,
)
from refpipe.results.publish import hand_out
from refpipe.results.result import BLEND, Result
from refpipe.results.workshop import claim
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.cache import cache_for
from refpipe.settings.model import Format

FORMATS = get_args(Format.__value__)
STEM = Path(BLEND).stem  # of every file that Blender writes


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    notes: list[Caution]


def formats_for(file: Path | None, asked: tuple[str, ...]) -> tuple[str, ...]:
    """Return what --format asks for, or else what the name of --out does."""
    named = file.suffix.lower().removeprefix(".") if file else ""
    if file and file.is_dir():
        raise UsageError(f"--out {file} is a folder.", f"Name a file, such as {file / 'character.glb'}.")
    if named and named not in FORMATS and not asked:
        raise UsageError(
            f"--out {file} is no kind of file that refpipe exports.", "End its name in .glb, .fbx or .bvh."
        )
    if named in FORMATS and asked and named not in asked:
        raise UsageError(
            f"--out {file} disagrees with --format {','.join(asked)}.",
            "Leave --format out: the name says it.",
        )
    return asked or (named or "glb",)


def _into_its_folder(result: Result, baking: Baking, blender: BlenderProcess) -> Exported:
    with claim(result.folder) as workshop:
        names, baking_notes = blender.ask(lambda session: session.export(result, workshop.folder, baking))
        # They are named after the file that they come from, so a spline pass does not replace a blocking.
        renamed = [result.blend.stem + name.removeprefix(STEM) for name in names]
        for name, new in zip(names, renamed, strict=True):
            patiently((workshop.folder / name).replace, workshop.folder / new)
        files, notes = hand_out(workshop, renamed)
    return Exported(files, [*baking_notes, *notes])


def _record_of(path: Path) -> Path:
    """Return where the digest of what was last exported to a path is kept. A game's folders stay clean."""
    return cache_for("exports") / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:DIGEST_LENGTH]


def _is_free(path: Path) -> bool:
    """Say whether a name is not taken, or only by an export that nobody has changed."""
    with suppress(OSError):
        return not is_taken(path) or (is_plain_file(path) and _record_of(path).read_text() == digest(path))
    return False


def _deliver(built: Path, wanted: Path) -> tuple[Path, list[Caution]]:
    path = next(filter(_is_free, numbered(wanted)))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            shutil.copyfile(built, partial)
    except OSError as error:
        raise explained(error, f"{path} cannot be written") from error
    with suppress(OSError):  # without its record, the file counts as the user's
        _record_of(path).parent.mkdir(parents=True, exist_ok=True)
        _record_of(path).write_text(digest(built))
    message = f"{wanted} has been changed, or is not refpipe's, so it was left alone and this went to {path}."
    return path, [Caution("edit-kept", message, "Delete it to use its name.")] * (path != wanted)


def _into_a_file(results: Sequence[Result], file: Path, baking: Baking, blender: BlenderProcess) -> Exported:
    stem = file.stem if file.suffix.lower().removeprefix(".") in FORMATS else file.name
    with tempfile.TemporaryDirectory() as scratch:
        if results[1:]:
            names, notes = blender.ask(
                lambda session: session.export_together(results, Path(scratch), baking)
            )
        else:
            names, notes = blender.ask(lambda session: session.export(results[0], Path(scratch), baking))
        wanted = (file.with_name(stem + name.removeprefix(STEM)) for name in names)
        as_typed = [file if path.name.casefold() == file.name.casefold() else path for path in wanted]
        delivered = [_deliver(Path(scratch, name), path) for name, path in zip(names, as_typed, strict=True)]
    return Exported([path for path, _ in delivered], [*notes, *(n for _, kept in delivered for n in kept)])


def export_results(
    given: Sequence[Result], file: Path | None, baking: Baking, blender: BlenderProcess
) -> Exported:
    """Write one result into its own folder, or any number as a `file`."""
    results = list({result.blend.resolve(): result for result in given}.values())
    if not results:
        raise UsageError("There is no result to export.", "Give a folder that refpipe wrote.")
    if results[1:] and not file:
        raise UsageError(
            "Several results go into one file, which needs a name.",
            f"Add {command('--out', 'character.glb')}, or export each by itself.",
        )
    for result in results if results[1:] or baking.in_place else ():
        refuse_several(result, "an export of several results" if results[1:] else "--in-place")
    if file:
        return _into_a_file(results, file, baking, blender)
    return _into_its_folder(results[0], baking, blender)
