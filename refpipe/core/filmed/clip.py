"""A clip as it should be seen: upright, with square pixels, in real time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from refpipe.core.arrays import Array, Seconds


class Ramp(NamedTuple):
    """A stretch that plays slower than life. Its times are the file's own, as a player shows them."""

    factor: float
    start: Seconds
    end: Seconds

    def __str__(self) -> str:
        return ":".join(f"{number:.10g}" for number in self)


def real_times(played: Array, ramps: Iterable[Ramp]) -> Array:
    """Return how long these times of a file's own took in life."""
    return played - sum((played.clip(start, end) - start) * (1 - 1 / factor) for factor, start, end in ramps)


@dataclass(frozen=True)
class Clip:
    path: Path
    times: Array  # of each frame: real seconds from the first
    stored_size: tuple[int, int]  # as decoded
    stream: int = 0
    stamps: Array | None = None  # each frame's timestamp in the file; None where it has none
    keyframes: Array | None = None  # indices of the frames that decoding can start from
    images: tuple[Path, ...] = ()  # for numbered images
    interlaced: bool = False
    pixel_aspect: float = 1.0
    bars: tuple[int, int] = (0, 0)  # stored pixels of black at each side, and at top and bottom
    turns: int = 0  # quarter turns clockwise that stand the picture upright
    mirrored: bool = False  # after turning
    slowmo: float = 1.0  # how many times slower than life the file plays
    ramps: tuple[Ramp, ...] = ()  # in order. A clip that has these plays the rest in real time
    missing_seconds: Seconds = 0.0  # declared by the file, but not in it
    hdr: bool = False
    hdr_peak: float = 1.0  # how many times brighter than ordinary white its highlights are

    @property
    def size(self) -> tuple[int, int]:
        """The upright picture's width and height."""
        width = round((self.stored_size[0] - 2 * self.bars[0]) * self.pixel_aspect)
        height = self.stored_size[1] - 2 * self.bars[1]
        return (height, width) if self.turns % 2 else (width, height)

    @cached_property
    def fps(self) -> float:
        """Frames in a second of real time, outside any ramp. A rare long pause does not count."""
        steps = np.diff(self.played(self.times))
        return float(1 / steps[steps <= 4 * np.median(steps)].mean())

    @property
    def duration(self) -> Seconds:
        return float(self.times[-1]) + 1 / self.fps

    def played(self, times: Array) -> Array:
        """Return real times with the ramps put back in."""
        spans = (real_times(np.array([ramp.start, ramp.end]), self.ramps) for ramp in self.ramps)
        return times + sum(
            (times.clip(start, end) - start) * (ramp.factor - 1)
            for ramp, (start, end) in zip(self.ramps, spans, strict=True)
        )

    def turned(self, quarters: int) -> "Clip":
        """Turn the picture clockwise, as it is now seen."""
        return replace(self, turns=(self.turns + (-quarters if self.mirrored else quarters)) % 4)

    def between(self, start: Seconds, end: Seconds) -> Array:
        """Return the indices of the frames from one time to another, both included."""
        return np.flatnonzero((self.times >= start - 1e-6) & (self.times <= end + 1e-6))

    def nearest(self, times: Array) -> Array:
        """Return the index of the frame nearest to each time; the earlier one, in a tie."""
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2 + 1e-6, times)


class Picture(Protocol):
    """One decoded frame. Converting it is the costly part, so that is done on request."""

    @property
    def index(self) -> int: ...

    @property
    def time(self) -> Seconds: ...

    def rgb(self, size: tuple[int, int], for_networks: bool = False) -> Array:
        """Return the upright picture at this width and height.

        `for_networks` leaves untagged HD as BT.601, the reading on which tracking was tuned and measured.
        """


# Decodes the frames with these rising indices.
type Reader = Callable[[Iterable[int]], Iterator[Picture]]


def fitted(size: tuple[int, int], longest: float) -> tuple[int, int]:
    """Shrink a size until its longer side fits, keeping both sides even, as encoders need."""
    scale = min(1.0, longest / max(size))
    return max(2, round(size[0] * scale / 2) * 2), max(2, round(size[1] * scale / 2) * 2)
