"""A warning for the animator."""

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
