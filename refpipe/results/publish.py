"""Move finished files into a result's folder: all or none, and over nothing but refpipe's own."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.results import result as files
from refpipe.results.files import Held, digest, is_taken, numbered, patiently
from refpipe.results.places import versions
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
                patiently(target.rename, source)
        raise


def _exchange(workshop: Workshop, receipt: Receipt, made: dict[str, str], removed: list[str]) -> None:
    """Put the workshop's files in place of the old ones. Only the receipt needs room, and it goes first.

    A file that would be replaced by its like stays, since the animator's Blender may have it open.
    """
    folder, before = workshop.home, Receipt.read(workshop.home)
    now = Receipt("", {name: [made[name]] for name in made})
    changed = [name for name in made if name == files.JSON or not now.owns(folder, name)]
    # blocking.json leaves first and arrives last, so that a folder which has one is whole.
    leaving = sorted((n for n in (*changed, *removed) if is_taken(folder / n)), key=lambda n: n != files.JSON)
    arriving = sorted(changed, key=lambda name: name == files.JSON)
    moves = [(folder / name, workshop.discard / name) for name in leaving]
    moves += [(workshop.folder / name, folder / name) for name in arriving]
    patiently(receipt.also(made).write, folder)
    try:
        patiently(_rename_all, moves)  # so the earlier result is whole during each wait
    except Held:
        if before:
            with suppress(OSError):  # the one that is there is true too
                before.write(folder)
        raise
    with suppress(OSError):
        patiently(receipt.after(made, removed).write, folder)


def _holds_corrections(folder: Path) -> bool:
    with suppress(RefpipeError):
        return bool(files.load_result(folder).source.gathered)
    return False


def _obstacle_in(
    folder: Path, made: list[str], inputs: Sequence[Path], carried_on: Collection[str]
) -> Path | None:
    """Return something that a result of these files would cost the animator, or that it reads."""
    if not folder.is_dir():
        return folder if is_taken(folder) else None
    receipt = Receipt.read(folder)
    if receipt is None:
        receipt, names = Receipt(""), [*made, *RESERVED, RECEIPT]
    else:
        # A copy saved beside the .blend shows the same media, so that counts as an edit too.
        copies = [name for name in _files(folder, "*.blend") if name not in receipt.others]
        ours = (name for name in receipt.files if not _is_handed_out(name))
        names = list(dict.fromkeys([*copies, *made, *RESERVED, *ours]))
    if carried_on or _holds_corrections(folder):  # they are the animator's, though refpipe wrote them down
        receipt = replace(receipt, files=receipt.files | {files.CORRECTIONS: list(carried_on)})
    read = {path.resolve() for path in inputs}
    in_the_way = (n for n in names if not receipt.may_write(folder, n) or (folder / n).resolve() in read)
    return next((folder / name for name in in_the_way), None)


def _install(workshop: Workshop, source: str) -> list[Caution]:
    folder, notes = workshop.home, []
    made = {name: patiently(digest, workshop.folder / name) for name in _files(workshop.folder, "**/*")}
    if not folder.exists():
        patiently(Receipt(source).after(made, []).write, workshop.folder)
        patiently(workshop.folder.rename, folder)
        return []
    old = Receipt.read(folder) or Receipt(source, others=_files(folder, "*.blend"))
    left_over = [name for name in old.files if name not in made]
    removed = [name for name in left_over if not _is_handed_out(name)]
    _exchange(workshop, replace(old, source=source), made, removed)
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


def _in_use(held: Path, instead: Path) -> Caution:
    message = f"{held} is open in another program, or read-only, so this run went to {instead}."
    return Caution("result-in-use", message, "")


def _install_at_home(workshop: Workshop, source: str) -> list[Caution]:
    try:
        return _install(workshop, source)
    except Held as held:
        if not held.path.is_relative_to(workshop.folder):
            raise
    return _install(workshop.with_copy_of(workshop.folder), source)  # a scanner will not let go of our own


def _install_at(folder: Path, workshop: Workshop, source: str) -> list[Caution] | Held:
    """Return the notes on a result that is now in place, or else what kept it out of that folder."""
    with ExitStack() as claims:
        try:
            if folder == workshop.home:
                return _install_at_home(workshop, source)
            nearer = claims.enter_context(claim(folder))  # it may be on another drive
            return _install(nearer.with_copy_of(workshop.folder), source)
        except Held as held:
            if not folder.exists():  # then the next folder would do no better
                raise
            return held


def publish(
    workshop: Workshop,
    source: str,
    inputs: Sequence[Path] = (),
    prepare: Callable[[Path], object] = lambda _: None,
    carried_on: Collection[str] = (),
) -> tuple[Path, list[Caution]]:
    """Move a finished result to the first version of its home that can be replaced, and return that.

    `prepare` is told of each folder that is tried, and may change files. `carried_on` are the digests of
    the files of corrections that this run has read, which therefore cost nothing to replace.
    """
    names, passed_over = _files(workshop.folder, "**/*"), list[tuple[Callable[..., Caution], Path]]()
    for folder in versions(workshop.home, inputs):
        if not (obstacle := _obstacle_in(folder, names, inputs, carried_on)):
            prepare(folder)
            obstacle = _obstacle_in(folder, names, inputs, carried_on)  # the animator may have saved since
        if obstacle:
            passed_over.append((_kept, obstacle))
        elif isinstance(notes := _install_at(folder, workshop, source), Held):
            passed_over.append((_in_use, notes.path))
        else:
            return folder, [*workshop.notes, *(why(path, folder) for why, path in passed_over[:1]), *notes]
    raise AssertionError("versions are without end")


def _source_of(result: files.Result) -> str:
    return result.source.name or result.source.brief


def _hand_out(workshop: Workshop, name: str) -> tuple[Path, list[Caution]]:
    folder, built, held = workshop.home, workshop.folder / name, False
    stored = Receipt.read(folder)
    receipt = stored or Receipt(_source_of(files.load_result(folder)))
    made = patiently(digest, built)
    for path in (path for path in numbered(folder / name) if receipt.may_write(folder, path.name)):
        built = patiently(built.replace, built.with_name(path.name))
        with suppress(Held):
            if stored or Receipt("").may_write(folder, RECEIPT):
                _exchange(workshop, receipt, {path.name: made}, [])
                break
        if not is_taken(path):  # nothing can be recorded, so it counts as the user's
            patiently(built.rename, path)
            break
        held = True
    return path, [(_in_use if held else _kept)(folder / name, path)] * (path.name != name)


def hand_out(workshop: Workshop, names: list[str]) -> tuple[list[Path], list[Caution]]:
    """Add exports or a review to a result. One whose name is somebody's, or held, gets a version number."""
    handed = [_hand_out(workshop, name) for name in names]
    return [path for path, _ in handed], [*workshop.notes, *(note for _, notes in handed for note in notes)]
