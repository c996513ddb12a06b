"""Keys and holds on the project's frames."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.motion import Motion
from refpipe.core.skeleton import Side
from refpipe.errors import UsageError

type Action = Literal["walk", "run", "other"]
type KeyKind = Literal["contact", "down", "passing", "up", "extreme", "hold"]
type HoldKind = Literal["double-support", "peak", "still"]

# Below this confidence a key is marked for the animator to check.
DOUBTFUL = 0.4


def exact_rate(fps: float) -> Fraction:
    """Read 23.976 and its kin as the fractions that they stand for, so that nothing drifts."""
    whole = round(fps * 1.001)
    if whole and abs(fps - whole / 1.001) < 0.005 < abs(fps - whole):
        return Fraction(whole * 1000, 1001)
    return Fraction(fps).limit_denominator(1000)


@dataclass(frozen=True)
class Timeline:
    """Converts between the motion's seconds and the project's frames."""

    fps: float
    first_frame: float = 1  # the frame that shows time zero
    retime: float = 1.0  # 2 plays the action twice as long

    def frame(self, time: Array | Seconds) -> Array:
        return np.asarray(np.asarray(time) * self.retime * self.fps + self.first_frame)

    def time(self, frame: Array | float) -> Array:
        return np.asarray((np.asarray(frame) - self.first_frame) / self.fps / self.retime)

    def nearest_frame(self, time: Seconds) -> int:
        return int(np.floor(self.frame(time) + 0.5))


def seen_time(motion: Motion, timeline: Timeline, frame: int) -> Seconds:
    """Return the moment that a frame shows, if there is a pose to key there."""
    time = float(timeline.time(frame))
    if abs(motion.times - time).min() > 0.6 / timeline.fps / timeline.retime + motion.step:
        first, last = (timeline.nearest_frame(float(t)) for t in motion.times[[0, -1]])
        raise UsageError(
            f"A key cannot be added on frame {frame}: nobody was seen there.",
            f"The action runs from frame {first} to {last}. Frames in a settings file count too.",
        )
    return time


@dataclass(frozen=True)
class Key:
    frame: int
    time: Seconds
    kind: KeyKind
    side: Side | None
    pose_time: Seconds  # the moment whose pose it holds: its own, but for a `hold`
    confidence: float = 1.0

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.side}" if self.side else self.kind

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL

    @property
    def marker(self) -> str:
        return self.name + "?" * self.doubtful


@dataclass(frozen=True)
class Hold:
    """A span of frames, with both ends inside it."""

    start: int
    end: int
    kind: HoldKind


@dataclass(frozen=True)
class Blocking:
    timeline: Timeline
    action: Action
    keys: tuple[Key, ...]
    holds: tuple[Hold, ...]
    cycle_frames: int | None = None
