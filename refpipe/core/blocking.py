"""Keys and holds on the project's frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.contacts import INSTANT
from refpipe.core.errors import UsageError
from refpipe.core.motion import DOUBT_LIMIT, Motion
from refpipe.core.moves import Handover
from refpipe.core.skeleton import Side

type Action = Literal["walk", "run", "other"]
type KeyKind = Literal["contact", "down", "passing", "up", "extreme", "hold"]
type Role = Literal[
    "pose", "anticipation", "take-off", "apex", "landing", "accent", "follow-through", "breakdown"
]
type HoldKind = Literal["double-support", "peak", "still"]

# Below this confidence a key is marked for the animator to check.
DOUBTFUL = 0.4
WORST_FEW = 3
NTSC, NTSC_TYPED = (
    1.001,
    0.005,
)  # such a rate is this many times slower than a whole one, and is typed this closely
NEAR_A_FRAME, ON_A_FRAME = 0.6, 0.01  # frames


def exact_rate(fps: float) -> Fraction:
    """Read 23.976 and its kin as the fractions that they stand for, so that nothing drifts."""
    whole = round(fps * NTSC)
    if whole and abs(fps - whole / NTSC) < NTSC_TYPED < abs(fps - whole):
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
    if abs(motion.times - time).min() > NEAR_A_FRAME / timeline.fps / timeline.retime + motion.step:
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
    role: Role | None = None  # of an `extreme`
    doubts: tuple[str, ...] = ()  # the parts to check

    @classmethod
    def of(cls, motion: Motion, frame: int, time: Seconds, kind: KeyKind, pose_time: Seconds) -> "Key":
        """Return a key that is as sure as the motion is at its pose."""
        confidence = float(np.interp(pose_time, motion.times, motion.confidence))
        return cls(frame, time, kind, None, pose_time, confidence, doubts=motion.doubts_at(pose_time))

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.side}" if self.side else self.kind

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL or bool(self.doubts)

    @property
    def title(self) -> str:
        """What an animator calls it."""
        return self.role or self.name

    @property
    def marker(self) -> str:
        return " ".join([self.title + "?" * self.doubtful, *self.doubts])


@dataclass(frozen=True)
class Hold:
    """A span of frames, with both ends inside it."""

    start: int
    end: int
    kind: HoldKind


@dataclass(frozen=True)
class Touch:
    """A contact on the project's frames, with both ends inside it."""

    part: str
    start: int
    end: int
    on: str  # "floor", "support", or another part


@dataclass(frozen=True)
class DoubtedStretch:
    """A stretch in which a part may be wrong, with both ends inside it."""

    part: str
    start: int
    end: int
    level: float  # from 0 to 1
    reason: str

    def __str__(self) -> str:
        frames = f"frame {self.start}" if self.start == self.end else f"frames {self.start}-{self.end}"
        return f"{self.part}, {frames}: {self.reason}"


@dataclass(frozen=True)
class Blocking:
    timeline: Timeline
    action: Action
    keys: tuple[Key, ...]
    holds: tuple[Hold, ...]
    cycle_frames: int | None = None
    contacts: tuple[Touch, ...] = ()
    checks: tuple[DoubtedStretch, ...] = ()  # worst first
    handover: Handover | None = None  # of a move that is played once, between two loops

    @property
    def worst_checks(self) -> tuple[DoubtedStretch, ...]:
        """The few to look at first."""
        return tuple(check for check in self.checks[:WORST_FEW] if check.level >= DOUBT_LIMIT)

    def _clock(self) -> tuple[Array, Array]:
        """Return each key's moment, and how many frames later than that it is keyed."""
        times = np.array([key.time if key.kind == "hold" else key.pose_time for key in self.keys])
        return times, [key.frame for key in self.keys] - self.timeline.frame(times)

    def frame_of(self, time: Seconds) -> float:
        """Return the frame at which the keyed action reaches a moment of the motion."""
        return float(self.timeline.frame(time) + np.interp(time, *self._clock()))

    def time_of(self, frames: Array) -> Array:
        """Return the moment of the motion that the keyed action has reached at each frame."""
        return self.timeline.time(
            frames - np.interp(frames, [key.frame for key in self.keys], self._clock()[1])
        )

    def with_keys(self, keys: Sequence[Key]) -> "Blocking":
        """Take other keys. Each `hold` among them ends a hold, and a double support inside one is gone."""
        peaks = [hold for hold in self.holds if hold.kind == "peak"]
        held = [
            Hold(
                start.frame,
                end.frame,
                "peak" if any(p.start < end.frame <= p.end for p in peaks) else "still",
            )
            for start, end in pairwise(keys)
            if end.kind == "hold"
        ]
        supports = [
            hold
            for hold in self.holds
            if hold.kind == "double-support"
            and not any(h.start < hold.end and hold.start < h.end for h in held)
        ]
        return replace(
            self, keys=tuple(keys), holds=tuple(sorted((*held, *supports), key=lambda hold: hold.start))
        )

    @property
    def held_poses(self) -> list[tuple[Key, Key]]:
        """Each key whose pose is held, with the last key that repeats it."""
        spans: list[tuple[Key, Key]] = []
        for before, key in pairwise(self.keys):
            if key.kind == "hold":
                spans.append((spans.pop()[0] if spans and before.kind == "hold" else before, key))
        return spans

    @property
    def repeats(self) -> dict[int, int]:
        """The frame of each `hold` key, and that of the key whose pose it has."""
        return {
            key.frame: posed.frame
            for posed, last in self.held_poses
            for key in self.keys
            if posed.frame < key.frame <= last.frame
        }

    def is_held(self, frame: int) -> bool:
        """Say whether a frame lies between a pose and the key that repeats it."""
        return any(hold.start < frame < hold.end for hold in self.holds if hold.kind != "double-support")

    def frames_within(self, start: Seconds, end: Seconds) -> tuple[int, int] | None:
        """Return the first and last frame whose poses all come from between two moments, if any do."""
        first = max(int(np.ceil(self.frame_of(start) - ON_A_FRAME)), self.keys[0].frame)
        last = min(int(self.frame_of(end) + ON_A_FRAME), self.keys[-1].frame)
        for key in self.keys:
            if key.kind == "hold" and key.pose_time < start - INSTANT and key.frame >= first:
                first = key.frame + 1
            elif key.kind == "hold" and key.pose_time <= end + INSTANT and key.time > end:
                last = key.frame
        return (first, last) if first <= last else None

    def touching(self, motion: Motion) -> "Blocking":
        """List a motion's contacts on these frames."""
        touches = [
            Touch(contact.part, *frames, contact.target.name)
            for contact in motion.contacts
            if self.keys and (frames := self.frames_within(contact.start, contact.end))
        ]
        return replace(self, contacts=tuple(sorted(touches, key=lambda touch: (touch.start, touch.part))))
