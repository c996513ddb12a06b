"""The keys of a move. Its footfalls are known, so nothing has to be found."""

from collections.abc import Iterator

from refpipe.core.arrays import Seconds
from refpipe.core.blocking import Blocking, Key, KeyKind, Role, Timeline
from refpipe.core.contacts import INSTANT
from refpipe.core.motion import Motion
from refpipe.core.skeleton import OTHER, Side
from refpipe.cycles.moves.ends import End
from refpipe.cycles.moves.timing import Timing
from refpipe.cycles.moves.weight import jump_of

SETTLES = 0.45  # the share of the time after its last step at which a stop is lowest

type Moment = tuple[Seconds, KeyKind, Side | None, Role | None]


def _named(time: Seconds, role: Role) -> Moment:
    return time, "extreme", None, role


def _moments(timing: Timing, ends: tuple[End, End]) -> Iterator[Moment]:
    """Yield the moments that matter most first, since two may fall on one pose."""
    steps = [step for step in timing.steps if step.lands < timing.seconds + INSTANT]
    first, last = steps[0], steps[-1]
    yield (0.0, "contact", OTHER[first.side], None) if ends[0].is_gait else _named(0.0, "pose")
    yield (timing.seconds, "contact", last.side, None) if ends[1].is_gait else _named(timing.seconds, "pose")
    if jump := jump_of(timing):
        crouches, leaves, lands, sinks = jump
        yield from (
            _named(leaves, "take-off"),
            _named(lands, "landing"),
            _named((leaves + lands) / 2, "apex"),
        )
        yield from (_named(crouches, "anticipation"), _named(sinks, "follow-through"))
        return
    yield from ((step.lands, "contact", step.side, None) for step in steps)
    if not ends[0].is_gait:
        yield _named(first.lifts, "anticipation")
    if not ends[1].is_gait:
        yield _named(last.lands + SETTLES * (timing.seconds - last.lands), "follow-through")
    travels = ends[0].is_gait or ends[1].is_gait
    starts = [0.0 if ends[0].is_gait else first.lifts, *(step.lands for step in steps)]
    for start, step in zip(starts, steps, strict=False):
        middle = ((start if travels else step.lifts) + step.lands) / 2
        yield (middle, "passing", OTHER[step.side], None) if travels else _named(middle, "breakdown")
    # Beside a gait, a move has the key that the gait would have there.
    if ends[0].is_gait:
        yield first.lands / 4, "down", OTHER[first.side], None
    if ends[1].is_gait:
        yield last.lands - (last.lands - starts[-2]) / 4, "up", OTHER[last.side], None


def move_keys(motion: Motion, timing: Timing, ends: tuple[End, End], timeline: Timeline, on: int) -> Blocking:
    keys: dict[int, Key] = {}
    for moment, kind, side, role in _moments(timing, ends):
        frame = int(timeline.first_frame) + on * round(moment * timeline.fps / on)
        time = float(timeline.time(frame))
        keys.setdefault(frame, Key(frame, time, kind, side, time, role=role, doubts=motion.doubts_at(time)))
    return Blocking(timeline, "other", tuple(keys[frame] for frame in sorted(keys)), ()).touching(motion)
