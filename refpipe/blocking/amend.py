"""The animator's own say in which frames are keyed, and for how long a pose is held."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from refpipe.core.blocking import Blocking, Key, seen_time
from refpipe.core.errors import UsageError
from refpipe.core.motion import Motion

# A key is the one that a time means if it is this many seconds from it. Rounding to frames moves it less.
SAME_KEY = 0.05
VERY_KEY = 0.001  # seconds: times are written no more finely

type Keys = dict[int, Key]


@dataclass(frozen=True)
class Amendments:
    """In frames, and applied in this order."""

    drop: Sequence[int] = ()
    add: Sequence[int] = ()
    move: Sequence[tuple[int, int]] = ()
    hold: Sequence[tuple[int, int]] = ()

    @property
    def frames(self) -> list[int]:
        return [*self.drop, *self.add, *(frame for pair in (*self.move, *self.hold) for frame in pair)]


def _existing(keys: Keys, frame: int, verb: str) -> Key:
    if frame not in keys:
        nearest = min(keys, key=lambda other: abs(other - frame), default=frame)
        raise UsageError(
            f"There is no key to {verb} on frame {frame}.",
            f"The nearest is on frame {nearest}. The keys are on {', '.join(map(str, sorted(keys)))}.",
        )
    return keys[frame]


def _neighbours(keys: Keys, frame: int) -> tuple[Key | None, Key | None]:
    before = max((other for other in keys if other < frame), default=None)
    after = min((other for other in keys if other > frame), default=None)
    return None if before is None else keys[before], None if after is None else keys[after]


def _drop(keys: Keys, frame: int) -> None:
    """Drop a key. If its pose was held, the hold starts a frame later."""
    key, (_, after) = _existing(keys, frame, "drop"), _neighbours(keys, frame)
    del keys[frame]
    if key.kind != "hold" and after and after.kind == "hold":
        heir = min(frame + 1, after.frame)
        keys[heir] = replace(key, frame=heir, kind="extreme", side=None, role=key.role or "pose")


def _add(keys: Keys, frame: int, blocking: Blocking, motion: Motion) -> None:
    """Key a frame. One inside a hold splits it: the old pose is held up to it, and its own from there."""
    time, (before, after) = seen_time(motion, blocking.timeline, frame), _neighbours(keys, frame)
    if frame in keys and keys[frame].kind != "hold":
        return
    hold = keys.get(frame) or (after if after and after.kind == "hold" else None)
    keys[frame] = replace(Key.of(motion, frame, time, "extreme", time), role="pose")
    if hold and before and before.frame < frame - 1:
        keys[frame - 1] = replace(hold, frame=frame - 1, time=float(blocking.timeline.time(frame - 1)))
    if hold and hold.frame > frame:
        keys[hold.frame] = Key.of(motion, hold.frame, hold.time, "hold", time)


def _move(keys: Keys, frame: int, to: int) -> None:
    """Move a key with its pose."""
    _existing(keys, frame, "move")
    before, after = _neighbours(keys, frame)
    low, high = before.frame + 1 if before else 0, after.frame - 1 if after else max(to, frame)
    if not low <= to <= high:
        raise UsageError(
            f"The key on frame {frame} cannot go to frame {to}: it would meet or pass its neighbour.",
            f"It can go from frame {low} to {high}. Move or drop the neighbour first.",
        )
    keys[to] = replace(keys.pop(frame), frame=to)


def _hold(keys: Keys, start: int, end: int, blocking: Blocking, motion: Motion) -> None:
    """Keep the pose of one frame until another. The keys between give way."""
    time = seen_time(motion, blocking.timeline, end)
    if start not in keys:
        _add(keys, start, blocking, motion)
    _, after = _neighbours(keys, end)
    if after and after.kind == "hold":  # the rest of that hold keeps its own pose
        posed = max((key for key in keys.values() if key.frame <= end), key=lambda key: key.frame)
        if posed.pose_time != keys[start].pose_time:
            keys[end + 1] = replace(
                posed,
                frame=end + 1,
                time=float(blocking.timeline.time(end + 1)),
                kind="extreme",
                side=None,
                role="pose",
            )
    for frame in range(start + 1, end + 1):
        keys.pop(frame, None)
    keys[end] = Key.of(motion, end, time, "hold", keys[start].pose_time)


def frame_of(blocking: Blocking, moment: int | float) -> int:
    """Return the frame of a moment: itself, or for seconds, that of their key if they have one."""
    if isinstance(moment, int):
        return moment
    nearest, frame = (
        min(blocking.keys, key=lambda key: abs(key.time - moment)),
        blocking.timeline.nearest_frame(moment),
    )
    # A key that sits on the moment's frame, perhaps having been moved there, gives way only to its very own.
    within = VERY_KEY if any(key.frame == frame for key in blocking.keys) else SAME_KEY
    return nearest.frame if abs(nearest.time - moment) <= within else frame


def time_on(blocking: Blocking, frame: int) -> float:
    """Return the moment of a frame: for a key that was not moved there, its own, which holds at any rate."""
    timeline = blocking.timeline
    own = (key.time for key in blocking.keys if key.frame == frame == timeline.nearest_frame(key.time))
    return next(own, float(timeline.time(frame)))


def amended(blocking: Blocking, motion: Motion, asked: Amendments) -> Blocking:
    keys, ends = {key.frame: key for key in blocking.keys}, (blocking.keys[0].frame, blocking.keys[-1].frame)
    if not asked.frames:
        return blocking.touching(motion)
    if blocking.cycle_frames and any(not ends[0] < frame < ends[1] for frame in asked.frames):
        raise UsageError(
            f"Only keys between the ends of a cycle can be changed: frames {ends[0] + 1} to {ends[1] - 1}."
        )
    for frame in sorted(set(asked.drop)):
        _drop(keys, frame)
    for frame in sorted(set(asked.add)):
        _add(keys, frame, blocking, motion)
    for frame, to in asked.move:
        _move(keys, frame, to)
    for start, end in asked.hold:
        _hold(keys, start, end, blocking, motion)
    if not keys:
        raise UsageError("That would drop every key.", "Keep at least one.")
    return blocking.with_keys([keys[frame] for frame in sorted(keys)]).touching(motion)


def with_poses_on(
    blocking: Blocking, motion: Motion, posed: Collection[int], removed: Collection[int]
) -> Blocking:
    """Give each frame that was posed by hand a key, which nobody need doubt, and drop those that were
    removed.
    """
    keyed = {key.frame for key in blocking.keys}
    changes = [Amendments(add=[frame]) for frame in sorted(set(posed) - keyed)]
    changes += [Amendments(drop=[frame]) for frame in sorted(keyed & set(removed) - set(posed), reverse=True)]
    for change in changes:
        with suppress(UsageError):  # a pose beyond the footage is still keyed, though it is not listed
            blocking = amended(blocking, motion, change)
    keys = (replace(key, doubts=(), confidence=1.0) if key.frame in posed else key for key in blocking.keys)
    return replace(blocking, keys=tuple(keys))
