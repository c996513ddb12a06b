"""Move finished files into a result's folder: all or none, and over nothing but refpipe's own."""

import itertools
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.results import result as files
from refpipe.results.files import digest, is_taken, numbered
from refpipe.results.places import SUFFIX, later_versions, versions
from refpipe.results.receipt import RECEIPT, Receipt
from refpipe.results.workshop import Workshop, claim

# Whatever has one of these names is read as part of the result, even if the run did not make it.
RESERVED = (
    files.PEOPLE,
    files.FOOTAGE,
    files.SKELETON,
    files.TRACK,
    files.SOLVED,
    files.LOOP,
    files.BONE_MAP,
)
# Made on request, and perhaps linked to since, so a later run never removes them.
HANDED_OUT = ("*.glb", "*.fbx", "*.bvh", "review*.mp4", "splined*.blend")
# Where a replaced file is kept, if it is only presumed to be refpipe's.
SET_ASIDE = f"data/replaced{SUFFIX}"


def _is_handed_out(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in HANDED_OUT)


def _files(folder: Path, pattern: str) -> list[str]:
    """On a foreign drive macOS keeps a `._` file beside each, and moves it along."""
    found = (
        path for path in sorted(folder.glob(pattern)) if not (path.is_dir() or path.name.startswith("._"))
    )
    return [path.relative_to(folder).as_posix() for path in found]


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or take back those that were made."""
    for _, target in moves:
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if not is_taken(source):
                target.rename(source)
        raise


def _exchange(
    workshop: Workshop, receipt: Receipt, made: dict[str, str], removed: list[str]
) -> list[Caution]:
    """Put the workshop's files in place of the old ones. Only the receipt needs room, and it goes first."""
    folder = workshop.home
    places = itertools.chain([folder / SET_ASIDE], later_versions(folder / SET_ASIDE))
    aside = next(itertools.filterfalse(is_taken, places))
    # blocking.json leaves first and arrives last, so that a folder which has one is whole.
    leaving = sorted((n for n in (*made, *removed) if is_taken(folder / n)), key=lambda n: n != files.JSON)
    arriving = sorted(made, key=lambda name: name == files.JSON)
    doubtful = [name for name in leaving if name in receipt.presumed]
    receipt.also(made).write(folder)
    _rename_all(
        [(folder / name, (aside if name in doubtful else workshop.discard) / name) for name in leaving]
        + [(workshop.folder / name, folder / name) for name in arriving]
    )
    with suppress(OSError):  # the one that is there is true too
        receipt.after(made, removed).write(folder)
    if not doubtful:
        return []
    message = f"An older refpipe kept no record of what it wrote, so what this replaces was moved to {aside}."
    return [Caution("files-set-aside", message, "Delete that folder, unless you had changed a file in it.")]


def _has_room_for_receipt(folder: Path) -> bool:
    return Receipt("").may_write(folder, RECEIPT)


def obstacle_in(folder: Path, made: list[str], inputs: Sequence[Path] = ()) -> str | None:
    """Return the name of something that a result of these files would cost the animator, or that it reads."""
    if not folder.is_dir():
        return folder.name if is_taken(folder) else None
    receipt = Receipt.read(folder)
    if receipt is None:
        receipt, names = Receipt(""), [*made, *RESERVED, RECEIPT]
    else:
        # A copy saved beside the .blend shows the same media, so that counts as an edit too.
        copies = [name for name in _files(folder, "*.blend") if name not in receipt.others]
        ours = (name for name in receipt.files if not _is_handed_out(name))
        names = list(dict.fromkeys([*copies, *made, *RESERVED, *ours]))
    read = {path.resolve() for path in inputs}
    in_the_way = (n for n in names if not receipt.may_write(folder, n) or (folder / n).resolve() in read)
    return next(in_the_way, None)


def _install(workshop: Workshop, made: dict[str, str], source: str) -> list[Caution]:
    folder = workshop.home
    if not folder.exists():
        Receipt(source).after(made, []).write(workshop.folder)
        workshop.folder.rename(folder)
        return []
    old = Receipt.read(folder) or Receipt(source, others=_files(folder, "*.blend"))
    left_over = [name for name in old.files if name not in made]
    removed = [name for name in left_over if not _is_handed_out(name)]
    notes = _exchange(workshop, replace(old, source=source), made, removed)
    if old.source != source:
        message = f"{folder} held the unedited result of {old.source}, which this replaces."
        notes.append(Caution("result-replaced", message, "Give each its own --out."))
    if stale := sorted(name for name in left_over if (folder / name).exists()):
        message = f"These are still from an earlier run: {', '.join(stale)}."
        notes.append(Caution("exports-stale", message, "Export or render again to update them."))
    return notes


def _kept(obstacle: Path, instead: Path) -> Caution:
    reason = "has been changed, is not refpipe's, or is read by this run"
    message = f"{obstacle} {reason}, so it was left alone and this run went to {instead}."
    return Caution("edit-kept", message, "")


def destination(workshop: Workshop, inputs: Sequence[Path] = ()) -> Path:
    """Return the first version of a finished result's home that may be replaced."""
    made = _files(workshop.folder, "**/*")
    return next(
        folder for folder in versions(workshop.home, inputs) if obstacle_in(folder, made, inputs) is None
    )


def publish(
    workshop: Workshop,
    source: str,
    inputs: Sequence[Path] = (),
    prepare: Callable[[Path], object] | None = None,
) -> tuple[Path, list[Caution]]:
    """Move a finished result to its destination. `prepare` is told where that is, and may change files."""
    home, folder = workshop.home, destination(workshop, inputs)
    if prepare:
        prepare(folder)
    made = {name: digest(workshop.folder / name) for name in _files(workshop.folder, "**/*")}
    if folder != destination(workshop, inputs):  # the animator saved meanwhile
        raise RefpipeError(f"{folder} changed while its new result was being saved.", "Run again.")
    if folder == home:
        return home, [*workshop.notes, *_install(workshop, made, source)]
    obstacle = home / (obstacle_in(home, list(made), inputs) or "") if home.is_dir() else home
    with claim(folder) as nearer:  # it may be on another drive
        for path in workshop.folder.iterdir():
            shutil.move(path, nearer.folder)
        notes = _install(nearer, made, source)
    return folder, [*workshop.notes, _kept(obstacle, folder), *notes]


def _source_of(result: files.Result) -> str:
    return str(result.source.get("name") or result.source.get("brief", ""))


def hand_out(workshop: Workshop, names: list[str]) -> tuple[list[Path], list[Caution]]:
    """Add exports or a review to a result. One whose name holds somebody's work gets a version number."""
    folder, notes, made = workshop.home, list(workshop.notes), dict[str, str]()
    stored = Receipt.read(folder)
    receipt = stored or Receipt(_source_of(files.load_result(folder)))
    for name in names:
        free = next(path.name for path in numbered(folder / name) if receipt.may_write(folder, path.name))
        made[free] = digest((workshop.folder / name).replace(workshop.folder / free))
        if free != name:
            notes.append(_kept(folder / name, folder / free))
    if stored or _has_room_for_receipt(folder):
        notes += _exchange(workshop, receipt, made, [])
    else:  # nothing can be recorded, so every name is a new one
        _rename_all([(workshop.folder / name, folder / name) for name in made])
    return [folder / name for name in made], notes
