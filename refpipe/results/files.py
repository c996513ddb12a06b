"""Small steps on files, none of which follows a link or touches a name that is taken."""

import errno
import hashlib
import itertools
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Hexadecimal digits. Receipts and signatures that users have stored are this long.
DIGEST_LENGTH = 24
# How the name of every lock, workshop and half-written file starts.
HIDDEN = ".refpipe-"
# Seconds between tries at a file that is held. A virus scanner or a thumbnailer lets go within their sum.
WAITS = (0.05, 0.1, 0.2, 0.4, 0.75, 1.0, 1.0, 1.5)


class Held(OSError):
    """A file stays out of reach. Windows will not move one that is open, nor a folder that holds one."""

    @property
    def path(self) -> Path:
        """The file at fault. Of the two in a move, refpipe's half-written one is not."""
        named = [Path(name) for name in (self.filename, self.filename2) if name]
        return next((path for path in named if not path.name.startswith(HIDDEN)), Path())


def patiently[*A, T](step: Callable[[*A], T], *arguments: *A) -> T:
    """Take a step on files, waiting out another program's brief hold on one."""
    waits = iter(WAITS)
    while True:
        try:
            return step(*arguments)
        except OSError as error:
            if not (isinstance(error, PermissionError) or error.errno == errno.EBUSY):
                raise
            if (wait := next(waits, None)) is None:
                raise Held(error.errno, error.strerror, error.filename, None, error.filename2) from error
            time.sleep(wait)


def digest(*paths: Path) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:DIGEST_LENGTH]


def is_taken(path: Path) -> bool:
    """A link takes a name, even one that leads nowhere."""
    return os.path.lexists(path)


def is_plain_file(path: Path) -> bool:
    """refpipe writes nothing else, so a link or a folder in a file's place is somebody's doing."""
    return path.is_file() and not path.is_symlink()


def numbered(path: Path) -> Iterator[Path]:
    """Yield review.mp4, review.v2.mp4, review.v3.mp4 and so on, without end."""
    yield path
    yield from (path.with_suffix(f".v{number}{path.suffix}") for number in itertools.count(2))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, which takes the place of `path` once it is whole."""
    partial = path.with_name(f"{HIDDEN}{secrets.token_hex(8)}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
