"""The note that a clip which failed gets beside it. One that somebody has written in is left alone."""

import hashlib
import itertools
from contextlib import suppress
from pathlib import Path

from refpipe.batch.isolation import Outcome
from refpipe.results.files import is_plain_file, is_taken, numbered, replacing

AGAIN_IF_CHANGED = "It is tried again when the clip or its settings change, or when this note is deleted."
AGAIN = "It will be tried again."
SEAL = "\nchecksum "


def _first_name(clip: Path) -> Path:
    return clip.with_name(f"{clip.name}.refpipe-error.txt")


def _notes(clip: Path) -> dict[Path, str]:
    """Return what the files that are named as this clip's notes say."""
    found = {}
    for path in itertools.takewhile(is_taken, numbered(_first_name(clip))):
        with suppress(OSError):
            if is_plain_file(path):
                found[path] = path.read_text("utf-8", "replace")
    return found


def _sealed(text: str) -> str:
    return f"{text}{SEAL}{hashlib.sha256(text.encode()).hexdigest()[:12]}\n"


def _own_notes(clip: Path) -> list[Path]:
    return [path for path, text in _notes(clip).items() if text == _sealed(text.rpartition(SEAL)[0])]


def write_note(outcome: Outcome, signature: str | None) -> Path | None:
    """Explain a failure. With the job's signature, the note also keeps that job from being tried again."""
    again = f"{AGAIN_IF_CHANGED}\n\njob {signature}" if signature else AGAIN
    text = f"refpipe could not block {outcome.clip.name}.\n\n{outcome.cause}\n{outcome.remedy}\n\n{again}\n"
    as_read_back = "\n".join(text.encode(errors="replace").decode().splitlines()) + "\n"
    own = _own_notes(outcome.clip)
    path = next(path for path in numbered(_first_name(outcome.clip)) if path in own or not is_taken(path))
    try:
        with replacing(path) as partial:
            partial.write_text(_sealed(as_read_back), "utf-8")
    except OSError:  # on a full or read-only disk there is no room for a note either, and the log has it
        return None
    return path


def note_on(clip: Path, signature: str) -> Path | None:
    """Return the note which says that this very job has failed before."""
    notes = _notes(clip).items()
    return next((path for path, text in notes if f"job {signature}" in text), None)


def remove_notes(clip: Path) -> None:
    for path in _own_notes(clip):
        with suppress(OSError):
            path.unlink()
