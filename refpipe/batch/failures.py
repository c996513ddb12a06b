"""The note that a clip which failed gets beside it."""

from contextlib import suppress
from pathlib import Path

from refpipe.batch.isolation import Outcome
from refpipe.folders import replacing


def note_for(clip: Path) -> Path:
    return clip.with_name(f"{clip.name}.refpipe-error.txt")


def write_note(outcome: Outcome, signature: str | None) -> None:
    """Explain a failure. With the job's signature, the note also keeps that job from being tried again."""
    again = (
        "It is tried again when the clip or its settings change, or when this note is deleted.\n\njob "
        f"{signature}"
        if signature
        else "It will be tried again."
    )
    text = f"refpipe could not block {outcome.clip.name}.\n\n{outcome.cause}\n{outcome.remedy}\n\n{again}\n"
    # On a full or read-only disk there is no room for a note either, and the log has the failure.
    with suppress(OSError), replacing(note_for(outcome.clip)) as partial:
        partial.write_text(text, "utf-8", "replace")


def failed_before(clip: Path, signature: str) -> bool:
    try:
        return f"job {signature}" in note_for(clip).read_text("utf-8", "replace")
    except OSError:
        return False


def remove_note(clip: Path) -> None:
    with suppress(OSError):
        note_for(clip).unlink()
