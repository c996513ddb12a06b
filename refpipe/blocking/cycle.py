"""The keys of a cycle: every step has all four, on frames of their own."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from refpipe.blocking.events import Event, Pause
from refpipe.blocking.segment import FULL_STEP_DETAIL, find_events, holds_of, on_frames
from refpipe.core.arrays import Seconds
from refpipe.core.blocking import Action, Blocking, Key, KeyKind, Timeline
from refpipe.core.motion import Motion

# The lengths of cycle that people really take, which are those whose steps can be told from a
# stumble or a stop. A cartoon's scramble or creep is worked on at the nearest of them.
HUMAN_SECONDS: dict[Action, tuple[Seconds, Seconds]] = {"walk": (0.6, 2.0), "run": (0.45, 1.2)}
FULL_STEP: tuple[KeyKind, ...] = ("contact", "down", "passing", "up")
BARE_STEP: tuple[KeyKind, ...] = ("contact", "passing")
# In poses. A key half way between two held poses takes the earlier, or `up` would look like `contact`.
HELD_EARLY = 0.01
IDLE_KEYS = 4
SAME_MOMENT: Seconds = 1e-6


def to_human_tempo(seconds: Seconds, action: Action) -> float:
    """Return how many times as long a cycle must be made for a person to take it."""
    return float(np.clip(seconds, *HUMAN_SECONDS.get(action, (seconds, seconds)))) / seconds


def _completed(events: list[Event], kinds: tuple[KeyKind, ...]) -> list[Event]:
    """Give each step all these keys. One with no moment of its own goes half way between its neighbours.

    That happens where a run is pushed so far that the knees have passed before the foot lands.
    """
    contacts, completed = [event for event in events if event.kind == "contact"], []
    for start, end in pairwise(contacts):
        inside = [event for event in events if start.time <= event.time < end.time]
        places = [kinds.index(event.kind) for event in inside if event.kind in kinds]
        known = [event.time for event in inside if event.kind in kinds]
        times = np.interp(range(len(kinds)), [*places, len(kinds)], [*known, end.time])
        completed += [Event(time, kind, start.side) for kind, time in zip(kinds, times.tolist(), strict=True)]
    return completed + contacts[-1:]


def _events(
    motion: Motion, seconds: Seconds, action: Action, detail: float, even: bool
) -> tuple[list[Event], list[Pause]]:
    """Return what happens in the cycle that starts at time zero, with the event that starts the next."""
    if action == "other":
        return [
            Event(time, "extreme", role="pose") for time in np.linspace(0, seconds, IDLE_KEYS + 1).tolist()
        ], []
    factor = to_human_tempo(seconds, action)
    found, paused, _ = find_events(motion.retimed(factor), action, detail, even)
    events = (replace(event, time=event.time / factor) for event in found)
    pauses = (replace(pause, start=pause.start / factor, end=pause.end / factor) for pause in paused)
    inside = [event for event in events if -SAME_MOMENT < event.time < seconds + SAME_MOMENT]
    return (
        _completed(inside, FULL_STEP if detail >= FULL_STEP_DETAIL else BARE_STEP),
        [pause for pause in pauses if -SAME_MOMENT < pause.start < seconds - SAME_MOMENT],
    )


def _placed(events: list[Event], poses: Timeline, early: float) -> list[int]:
    """Return the number of the pose that shows each event. Contacts keep theirs, and the rest fit between."""
    anchors = [number for number, event in enumerate(events) if event.kind in ("contact", "extreme")]
    numbers = []
    for start, end in pairwise(anchors):
        low, high = (poses.nearest_frame(events[anchor].time) for anchor in (start, end))
        wanted = poses.frame(np.array([event.time for event in events[start + 1 : end]])) - early
        order = np.arange(len(wanted))
        numbers += [low, *on_frames(wanted).clip(low + 1 + order, high - len(wanted) + order).tolist()]
    return numbers


def cycle_keys(
    motion: Motion, timeline: Timeline, frames: int, action: Action, detail: float, even: bool, on: int = 1
) -> Blocking:
    """Key the cycle that starts at time zero. Its keys hold the poses of their own frames.

    Where each pose is held for `on` frames, every key is on a frame that starts a pose.
    """
    events, pauses = _events(motion, frames / timeline.fps, action, detail, even)
    return _keyed(motion, timeline, frames, action, events, pauses, on)


def footfall_keys(motion: Motion, timeline: Timeline, frames: int, detail: float, on: int = 1) -> Blocking:
    """Key a walk backwards or to the side, whose feet need not pass. Each step's keys are evenly spaced."""
    seconds, plants = frames / timeline.fps, sorted(motion.plants, key=lambda plant: plant.start)
    steps = [(a, b) for a, b in pairwise(plants) if -SAME_MOMENT < b.start < seconds + SAME_MOMENT]
    contacts = [Event(plant.start, "contact", plant.side) for _, plant in steps]
    pauses = [Pause(plant.start, before.end, "double-support") for before, plant in steps[:-1]]
    events = _completed(contacts, FULL_STEP if detail >= FULL_STEP_DETAIL else BARE_STEP)
    return _keyed(motion, timeline, frames, "walk", events, pauses, on)


def _keyed(
    motion: Motion,
    timeline: Timeline,
    frames: int,
    action: Action,
    events: list[Event],
    pauses: list[Pause],
    on: int,
) -> Blocking:
    first, seconds, keys = int(timeline.first_frame), frames / timeline.fps, []
    numbers = _placed(events, Timeline(timeline.fps / on, 0), HELD_EARLY if on > 1 else 0)
    for number, event in zip(numbers, events[:-1], strict=True):
        frame = first + number * on
        time = float(timeline.time(frame))
        keys.append(
            Key(frame, time, event.kind, event.side, time, role=event.role, doubts=motion.doubts_at(time))
        )
    keys.append(replace(keys[0], frame=first + frames, time=seconds, pose_time=seconds))
    return Blocking(timeline, action, tuple(keys), holds_of(pauses, [], timeline), frames)
