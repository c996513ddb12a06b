"""Choose the keys of a motion, and put them on the project's frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.blocking.events import Event, Pause
from refpipe.blocking.extremes import find_extremes
from refpipe.blocking.gait import Gait, find_gaits
from refpipe.core.arrays import Array, Seconds
from refpipe.core.blocking import Action, Blocking, Hold, Key, Timeline
from refpipe.core.caution import Caution
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera

# A stretch shorter than this, before or after a walk, is only the end of a step.
SHORTEST_ACTION: Seconds = 0.45
BESIDE: Seconds = 0.1
# A key may sit this many frames from its time. If it cannot, a lesser key gives way.
FURTHEST_FRAMES = 1.45
GIVES_WAY_FIRST = ("down", "up", "passing", "hold", "extreme", "contact")
# Below this detail a step keeps only its contact and passing.
FULL_STEP_DETAIL = 0.75


def find_events(
    motion: Motion, action: Action | None, detail: float, even: bool, camera: Camera | None = None
) -> tuple[list[Event], list[Pause], list[Gait]]:
    gaits = [] if action == "other" else find_gaits(motion, action, even)
    events = [
        e for gait in gaits for e in gait.events if detail >= FULL_STEP_DETAIL or e.kind not in ("down", "up")
    ]
    pauses = [pause for gait in gaits for pause in gait.pauses]
    first, last = float(motion.times[0]), float(motion.times[-1])
    edges = [first, *(edge for gait in gaits for edge in (gait.start, gait.end)), last]
    taken = [event.time for event in events]

    def merged(time: Seconds) -> Seconds:
        """An extreme right beside a step's key is that key."""
        return min(
            (step for step in taken if abs(step - time) < BESIDE),
            key=lambda step: abs(step - time),
            default=time,
        )

    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if end - start >= SHORTEST_ACTION or not gaits:
            part = motion.part(slice(*np.searchsorted(motion.times, (start, end + 1e-6))))
            found, holds = find_extremes(part, camera, detail, start == first, end == last)
            events += [
                replace(event, repeats=None if event.repeats is None else merged(event.repeats))
                for event in found
                if merged(event.time) == event.time or event.kind == "hold"
            ]
            pauses += [replace(hold, start=merged(hold.start)) for hold in holds]
    return events, pauses, gaits


def on_frames(places: Array) -> Array:
    """Return whole frames, rising and all different, that are as near these places as can be."""
    steps = np.arange(len(places))
    # Less one frame for each key before it, the frames need only not fall: pool those that do.
    pools: list[list[float]] = []
    for place in (places - steps).tolist():
        pools.append([place])
        while len(pools) > 1 and np.mean(pools[-2]) > np.mean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    return np.array([np.floor(np.mean(pool) + 0.5 + 1e-6) for pool in pools for _ in pool], int) + steps


def _keys(events: list[Event], motion: Motion, timeline: Timeline) -> tuple[list[Key], int]:
    events, dropped = sorted(events, key=lambda event: event.time), 0
    lowest = timeline.nearest_frame(float(motion.times[0]))
    while True:
        places = timeline.frame(np.array([event.time for event in events]))
        frames = np.maximum(on_frames(places), lowest + np.arange(len(events)))
        off = abs(frames - places)
        if not len(off) or off.max() <= FURTHEST_FRAMES:
            break
        worst = int(off.argmax())
        crowd = range(max(worst - 3, 0), min(worst + 4, len(events)))
        del events[min(crowd, key=lambda i: GIVES_WAY_FIRST.index(events[i].kind))]
        dropped += 1
    keys = []
    for frame, event in zip(frames, events, strict=True):
        posed = event.time if event.repeats is None else event.repeats
        key = Key.of(motion, int(frame), event.time, event.kind, posed)
        keys.append(replace(key, side=event.side, role=event.role))
    return keys, dropped


def holds_of(pauses: list[Pause], keys: Sequence[Key], timeline: Timeline) -> tuple[Hold, ...]:
    frames = {key.time: key.frame for key in keys}
    holds = []
    for pause in sorted(pauses, key=lambda pause: pause.start):
        start, end = (frames.get(time, timeline.nearest_frame(time)) for time in (pause.start, pause.end))
        if end > start and (pause.kind == "double-support" or pause.end in frames):
            holds.append(Hold(start, end, pause.kind))
    return tuple(holds)


def segment(
    motion: Motion,
    timeline: Timeline,
    action: Action | None = None,
    detail: float = 1.0,
    even: bool = False,
    camera: Camera | None = None,
) -> tuple[Blocking, list[Caution]]:
    """Block a motion. `action` overrides the guess, and `even` spaces a step's keys evenly.

    What moves only in the depth of the `camera` that filmed it counts for less.
    """
    events: list[Event] = []
    pauses: list[Pause] = []
    seconds: dict[Action, float] = {"other": 0.0, "walk": 0.0, "run": 0.0}
    for stretch in motion.stretches:
        part = motion.part(stretch)
        found, held, gaits = find_events(part, action, detail, even, camera)
        events, pauses = events + found, pauses + held
        seconds["other"] += float(np.ptp(part.times)) - sum(gait.end - gait.start for gait in gaits)
        for gait in gaits:
            seconds[gait.action] += gait.end - gait.start
    keys, dropped = _keys(events, motion, timeline)
    cautions = []
    if dropped:
        cautions.append(
            Caution(
                "keys-crowded",
                f"{dropped} keys did not fit between their neighbours at {timeline.fps:g} fps, and were "
                "left out.",
                "Use a higher --fps, or slow the action with --retime.",
                dropped,
            )
        )
    if action in ("walk", "run") and not seconds[action]:
        cautions.append(
            Caution(
                "no-steps",
                f"No steps were found, so this {action} was keyed by its extremes.",
                "Film at least two steps, with the feet in view.",
            )
        )
        action = "other"
    mostly = action or max(seconds, key=lambda name: seconds[name])
    return Blocking(timeline, mostly, tuple(keys), holds_of(pauses, keys, timeline)), cautions


def rescheduled(blocking: Blocking, fps: float, old_frame: int, new_frame: int) -> Blocking:
    """Put the same keys on the frames of another rate, with what was on `old_frame` on `new_frame`."""
    old, frames = blocking.timeline, blocking.cycle_frames
    stretch = fps / old.fps
    if frames:  # a cycle must close on a whole frame
        stretch = max(round(frames * stretch), len(blocking.keys) - 1) / frames
    timeline = Timeline(
        fps, new_frame + (old.first_frame - old_frame) * stretch, old.retime * stretch * old.fps / fps
    )
    places = new_frame + (np.array([key.frame for key in blocking.keys]) - old_frame) * stretch
    if stretch != 1 and not frames:
        places = timeline.frame(np.array([key.time for key in blocking.keys]))
    steps = np.arange(len(places))
    moved = np.maximum(on_frames(places), new_frame + steps)
    if frames:
        moved = np.minimum(moved, round(places[-1]) - steps[::-1])
    keys = [replace(key, frame=int(frame)) for key, frame in zip(blocking.keys, moved, strict=True)]
    if frames:
        keys = [
            replace(key, time=time, pose_time=time)
            for key in keys
            for time in [float(timeline.time(key.frame))]
        ]
    now = {was.frame: key.frame for was, key in zip(blocking.keys, keys, strict=True)}

    def carried(frame: int) -> int:
        return now.get(frame, timeline.nearest_frame(float(old.time(frame))))

    holds = (replace(hold, start=carried(hold.start), end=carried(hold.end)) for hold in blocking.holds)
    contacts = (
        replace(touch, start=carried(touch.start), end=carried(touch.end)) for touch in blocking.contacts
    )
    return Blocking(
        timeline,
        blocking.action,
        tuple(keys),
        tuple(holds),
        frames and round(frames * stretch),
        tuple(contacts),
    )
