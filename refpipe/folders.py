"""Where a result goes, and how it gets there without harming anything or showing half done."""

import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from refpipe.core import result as files
from refpipe.core.caution import Caution
from refpipe.errors import RefpipeError

SUFFIX = ".refpipe"
# Says which clip a folder is for, and which .blend files refpipe itself wrote there.
RECEIPT = "data/receipt.json"
OWN_FILES = (
    files.BLEND,
    files.SHEET,
    files.REPORT,
    files.PEOPLE,
    files.FOOTAGE,
    files.SKELETON,
    files.ARCS,
    files.TRACK,
    files.SOLVED,
    files.MOTION,
    files.LOOP,
    files.CUTS,
)
OF_TAKES = "data/motion-*.npz"
# Made on request, and perhaps changed or linked to since, so a later run never removes them.
HANDED_OUT = ("blocking*.glb", "blocking*.fbx", "blocking*.bvh", files.REVIEW)


class Busy(RefpipeError):
    """Another run is writing this result."""


def digest(*paths: Path) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:24]


@dataclass(frozen=True)
class Receipt:
    source: str
    blends: list[str]
    others: list[str] = field(default_factory=list)  # .blend files that were there before refpipe was

    @classmethod
    def read(cls, folder: Path) -> "Receipt | None":
        try:
            return cls(**json.loads((folder / RECEIPT).read_text("utf-8")))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, folder: Path) -> None:
        (folder / RECEIPT).parent.mkdir(exist_ok=True)
        with replacing(folder / RECEIPT) as partial:
            partial.write_text(json.dumps(vars(self)), "utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, which takes the place of `path` once it is whole."""
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def versions(home: Path) -> Iterator[Path]:
    """Yield DIR, DIR.v2, DIR.v3 and so on, without end."""
    yield home
    yield from (home.with_name(f"{home.name}.v{number}") for number in itertools.count(2))


def existing_versions(home: Path) -> list[Path]:
    return [home, *itertools.takewhile(Path.exists, itertools.islice(versions(home), 1, None))]


def home_for(clip: Path, under: Path) -> Path:
    """Return a clip's folder: by its stem, or by its whole name where another clip owns that stem."""
    by_stem, by_name = under / f"{clip.stem}{SUFFIX}", under / f"{clip.name}{SUFFIX}"
    if by_name.exists():
        return by_name
    owner = Receipt.read(by_stem)
    return by_stem if owner is None or owner.source == clip.name else by_name


def is_replaceable(folder: Path) -> bool:
    """Say whether writing here would cost the animator nothing."""
    if not folder.is_dir():
        return not folder.exists()
    receipt = Receipt.read(folder)
    if receipt is None:
        return not any((folder / name).exists() for name in (files.JSON, *OWN_FILES))
    # A copy saved beside it shows the same media, so that counts as an edit too.
    return all(
        digest(blend) in receipt.blends if blend.name == files.BLEND else blend.name in receipt.others
        for blend in folder.glob("*.blend")
    )


@contextmanager
def claim(home: Path, wait: bool = True) -> Iterator[Path]:
    """Lock a result's name, and give an empty hidden folder beside it to build the result in."""
    lock, workshop = (home.with_name(f".{home.name}.{ending}") for ending in ("lock", "partial"))
    created = [folder for folder in home.parents if not folder.exists()]
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, timeout=-1 if wait else 0):
            shutil.rmtree(workshop, ignore_errors=True)  # left by a run that was killed
            workshop.mkdir()
            try:
                yield workshop
            finally:
                shutil.rmtree(workshop, ignore_errors=True)
                with suppress(OSError):
                    lock.unlink()
    except Timeout as error:
        raise Busy(f"Another refpipe is writing {home}.") from error
    except OSError as error:
        raise RefpipeError(
            f"The result cannot be written to {home}: {error.strerror or error}.",
            "Free some space, or choose another folder with --out.",
        ) from error
    finally:
        for folder in created:
            with suppress(OSError):
                folder.rmdir()


def publish(workshop: Path, home: Path, source: str) -> tuple[Path, list[Caution]]:
    """Move a finished result into the first version of `home` that may be replaced, and return that."""
    folder = next(folder for folder in versions(home) if is_replaceable(folder))
    made = sorted(path.relative_to(workshop).as_posix() for path in workshop.rglob("*") if path.is_file())
    receipt = Receipt(source, [digest(workshop / files.BLEND)])
    message = (
        f"{home} holds work that refpipe did not write, so it was left alone and this run went to "
        f"{folder.name}."
    )
    notes = [Caution("edit-kept", message, "")] * (folder != home)
    if not folder.exists():
        receipt.write(workshop)
        workshop.rename(folder)
        return folder, notes
    # blocking.json goes first and comes back last, so that a folder which has one is whole.
    old = Receipt.read(folder) or Receipt(source, [], [blend.name for blend in folder.glob("*.blend")])
    receipt = replace(receipt, others=old.others)
    replace(receipt, blends=[*old.blends, *receipt.blends]).write(folder)
    (folder / files.JSON).unlink(missing_ok=True)
    of_takes = [path.relative_to(folder).as_posix() for path in folder.glob(OF_TAKES)]
    for name in {*OWN_FILES, *of_takes}.difference(made):
        (folder / name).unlink(missing_ok=True)
    for name in sorted(made, key=lambda name: name == files.JSON):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.move(workshop / name, folder / name)
    receipt.write(folder)
    if old.source != source:
        notes.append(
            Caution(
                "result-replaced",
                f"{folder} held the unedited result of {old.source}, which this replaces.",
                "Give each its own --out.",
            )
        )
    if stale := sorted(
        {path.name for pattern in HANDED_OUT for path in folder.glob(pattern)}.difference(made)
    ):
        notes.append(
            Caution(
                "exports-stale",
                f"These are still from an earlier run: {', '.join(stale)}.",
                "Export or render again to update them.",
            )
        )
    return folder, notes
