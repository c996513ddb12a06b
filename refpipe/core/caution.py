"""A warning for the animator."""

from collections.abc import Sequence
from dataclasses import dataclass

from refpipe.core.arrays import Seconds


@dataclass(frozen=True)
class Caution:
    code: str
    message: str  # what was found, and what it does to the poses
    advice: str
    value: float | None = None
    start: Seconds | None = None
    end: Seconds | None = None


def listed(names: Sequence[str]) -> str:
    """Return names as a sentence gives them: "feet, head and hands"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
