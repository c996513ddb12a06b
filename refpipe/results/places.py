"""Where a result goes, and where its later versions do."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from refpipe.results.receipt import owner_of
from refpipe.results.result import JSON

SUFFIX = ".refpipe"
# What the versions are named after, where they go inside the folder that was given.
INNER_NAME = f"blocking{SUFFIX}"


def home_for(clip: Path, under: Path) -> Path:
    """Return a clip's folder: by its stem, or by its whole name where another clip owns that stem."""
    by_stem, by_name = under / f"{clip.stem}{SUFFIX}", under / f"{clip.name}{SUFFIX}"
    if by_name.exists():
        return by_name
    return by_stem if owner_of(by_stem) in (None, clip.name) else by_name


def later_versions(folder: Path) -> Iterator[Path]:
    """Yield DIR.v2, DIR.v3 and so on, without end."""
    return (folder.parent / f"{folder.name}.v{number}" for number in itertools.count(2))


def first_version(folder: Path) -> Path:
    return folder.with_name(re.sub(r"\.v\d+$", "", folder.name))


def _keeps_versions_inside(home: Path, inputs: Sequence[Path]) -> bool:
    """Nobody looks for a result beside their project or their drive, and it may not be writable there."""
    if not home.is_dir():
        return False
    if os.path.ismount(home) or not os.access(home.parent, os.W_OK):
        return True
    in_use = [Path.cwd(), *(path for path in inputs if path.name != JSON)]  # a take is no project
    return SUFFIX not in home.name and any(path.resolve().is_relative_to(home.resolve()) for path in in_use)


def versions(home: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """Yield the folders that a run may go to, in order and without end."""
    yield home
    yield from later_versions(home / INNER_NAME if _keeps_versions_inside(home, inputs) else home)


def existing_versions(home: Path) -> list[Path]:
    """Return a folder and its later versions, in order. The user may have deleted some between."""

    def later(folder: Path) -> list[Path]:
        found = (
            one for one in folder.parent.glob(f"{glob.escape(folder.name)}.v*") if one.suffix[2:].isdecimal()
        )
        return sorted((one for one in found if one.stem == folder.name), key=lambda one: int(one.suffix[2:]))

    return [home, *later(home), *later(home / INNER_NAME)]


def way_to(path: Path, folder: Path) -> str:
    """Return the way to a file from a folder, which still holds when the project has moved."""
    return (Path(os.path.relpath(path, folder)) if folder.anchor == path.anchor else path).as_posix()


def relocated(recorded: str, folder: Path, way: str | None = None) -> Path:
    """Return where a file that a result was made from is now, in a project that was moved or copied.

    A result that holds no `way` to it has only its old path. The nearest file whose path ends like that is
    taken if the old one has gone, or if the old place has this result too, and so is the original of a copy.
    """
    if way is not None:
        near = Path(os.path.normpath(folder / way))
        return near if near.exists() else Path(recorded)
    parts = PureWindowsPath(recorded).parts[1:]  # which reads either kind of slash
    for above in (folder, *folder.parents):
        for start in range(len(parts)):
            if (near := above.joinpath(*parts[start:])).is_file() and (
                not Path(recorded).exists()
                or (Path(recorded).parents[len(parts) - start - 1] / folder.relative_to(above)).is_dir()
            ):
                return near
    return Path(recorded)
