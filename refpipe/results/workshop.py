"""The hidden folder that a result is built in, and the lock that gives it to one run at a time."""

import errno
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError, explained
from refpipe.results.files import HIDDEN, patiently
from refpipe.results.result import JSON

# How drives of various kinds say that they have no locks.
NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL}
# There a marker file stands in. Its run renews it, so it lapses this long after that run was killed.
LEASE_SECONDS = 30.0
LEASED = Caution(
    "no-file-locks",
    "The drive has no file locks, so a marker file kept other runs out of this result.",
    "If the drive is synced, do not run two machines on one clip.",
)


class Busy(RefpipeError):
    """Another run is writing this result."""


@dataclass(frozen=True)
class Workshop:
    """Both folders are on the drive of `home`, and are deleted afterwards."""

    home: Path
    folder: Path  # empty, to build in
    discard: Path  # for the files that are replaced, until it is certain that they can go
    notes: tuple[Caution, ...]

    def with_copy_of(self, built: Path) -> "Workshop":
        copy = shutil.copytree(built, self.folder.with_name("copy"), copy_function=shutil.copyfile)
        return replace(self, folder=copy)


def _place(home: Path) -> Path:
    """Work inside a folder that exists: its parent may be read-only, or on another drive."""
    return home if home.is_dir() and os.access(home, os.W_OK) else home.parent


def _prefix(home: Path) -> str:
    """Return a start for hidden names that is short whatever the result is called, and is nobody else's."""
    name = b"" if _place(home) == home else os.fsencode(home.name.casefold())
    return f"{HIDDEN}{hashlib.sha256(name).hexdigest()[:12]}"


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _lock(held: ExitStack, stem: Path, wait: bool) -> tuple[Caution, ...]:
    path = Path(f"{stem}.lock")
    try:
        held.enter_context(FileLock(path, -1 if wait else 0, fallback_to_soft=False))
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        _remove(path)
        timeout = -1 if wait else 2 * LEASE_SECONDS  # a marker is only seen to lapse by waiting
        held.enter_context(SoftFileLease(f"{stem}.lease", timeout=timeout, lease_duration=LEASE_SECONDS))
        return (LEASED,)
    held.callback(_remove, path)
    return ()


@contextmanager
def _locked(home: Path, wait: bool) -> Iterator[tuple[Path, tuple[Caution, ...]]]:
    """Hold a result's lock, and give the start of the hidden names that belong to it."""
    while True:
        stem = _place(home) / _prefix(home)
        with ExitStack() as held:
            notes = _lock(held, stem, wait)
            if stem.parent == _place(home):  # else the run before ours made the folder, and the lock moved in
                yield stem, notes
                return


def _failure(error: OSError, home: Path) -> RefpipeError:
    """Blame the result's folder, unless the error names a file that has nothing to do with it."""
    path = Path(error.filename) if isinstance(error.filename, str | Path) else home
    if path.is_relative_to(home) or path in home.parents or HIDDEN in str(path):
        return explained(error, f"Nothing can be written to {home}")
    return explained(error, f"{path} cannot be used")


def _workshops(home: Path) -> list[Path]:
    return list(_place(home).glob(f"{_prefix(home)}-*.partial"))


def _clear(scratch: Path, home: Path) -> None:
    """Delete a workshop. If it was left midway through an exchange, the earlier result goes back first."""
    old = scratch / "old"
    if (old / JSON).exists() and not (home / JSON).exists():
        for path in sorted(filter(Path.is_file, old.rglob("*")), key=lambda path: path == old / JSON):
            patiently(path.replace, home / path.relative_to(old))
    shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def claim(home: Path, wait: bool = True) -> Iterator[Workshop]:
    """Keep other runs out of a result's folder, and give a workshop for it."""
    created: list[Path] = []
    try:
        created = [folder for folder in home.parents if not folder.exists()]
        home.parent.mkdir(parents=True, exist_ok=True)
        with _locked(home, wait) as (stem, notes):
            for abandoned in _workshops(home):  # by a run that was killed
                _clear(abandoned, home)
            scratch = Path(f"{stem}-{secrets.token_hex(4)}.partial")
            try:
                (scratch / "new").mkdir(parents=True)
                yield Workshop(home, scratch / "new", scratch / "old", notes)
            finally:
                _clear(scratch, home)
    except Timeout as error:
        raise Busy(f"Another refpipe is writing {home}.") from error
    except OSError as error:
        raise _failure(error, home) from error
    finally:
        for folder in created:
            with suppress(OSError):
                folder.rmdir()


def tidy(home: Path) -> None:
    """Clear up after a run that was killed, unless another is at work there."""
    with suppress(RefpipeError, OSError):
        if _workshops(home):
            with claim(home, wait=False):
                pass
