"""Small steps on files, none of which follows a link or touches a name that is taken."""

import hashlib
import itertools
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Hexadecimal digits. Receipts and signatures that users have stored are this long.
DIGEST_LENGTH = 24
# How the name of every lock, workshop and half-written file starts.
HIDDEN = ".refpipe-"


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
