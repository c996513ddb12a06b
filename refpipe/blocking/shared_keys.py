"""Key performers on the same frames, and at the same moments, for as long as they touch."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from refpipe.core.blocking import ON_A_FRAME, Blocking, Key, Timeline
from refpipe.core.contacts import Partner, of_kind
from refpipe.core.motion import Motion

APART = 2  # frames: two performers' keys that are no further apart become one


def _spells(motions: Sequence[Motion], blocking: Blocking) -> list[tuple[set[int], list[int]]]:
    """Return each run of touches that overlap and share a performer: who is in it, and the frames on which
    one starts or ends.
    """
    places, spells = {one.subject: n for n, one in enumerate(motions)}, list[tuple[set[int], list[int]]]()
    touches = [(n, touch) for n, one in enumerate(motions) for touch in of_kind(one.contacts, Partner)]
    for number, touch in sorted(touches, key=lambda pair: pair[1].start):
        first, last = blocking.timeline.frame(np.array([touch.start, touch.end]))
        if (first := int(np.ceil(first - ON_A_FRAME))) > (last := int(last + ON_A_FRAME)):
            continue
        cast, ends = {number, places[touch.target.subject]}, [first, last]
        for joined in [one for one in spells if one[0] & cast and first <= max(one[1]) + APART]:
            spells.remove(joined)
            cast, ends = cast | joined[0], ends + joined[1]
        spells.append((cast, ends))
    return spells


def _frames(ends: list[int], blockings: Sequence[Blocking]) -> list[int]:
    frames = set(ends)
    keys = (key for one in blockings for key in one.keys if min(ends) < key.frame < max(ends))
    for key in sorted(keys, key=lambda key: (key.kind == "hold", key.role == "breakdown", -key.confidence)):
        if all(abs(key.frame - frame) > APART for frame in frames):
            frames.add(key.frame)
    return sorted(frames)


def _on_frames(blocking: Blocking, motion: Motion, frames: list[int], ends: list[int]) -> Blocking:
    """Each of these frames shows its own moment, and takes the name of a key that was near it."""
    keys = {key.frame: key for key in blocking.keys if not frames[0] - 1 <= key.frame <= frames[-1] + 1}
    unused = [key for key in blocking.keys if key.frame not in keys and key.kind != "hold"]
    for frame in frames:
        time = float(blocking.timeline.time(frame))
        key = replace(
            Key.of(motion, frame, time, "extreme", time), role="pose" if frame in ends else "breakdown"
        )
        near = min(unused, key=lambda old: abs(old.frame - frame), default=None)
        if near and abs(near.frame - frame) <= min(APART, *(abs(near.frame - other) for other in frames)):
            unused.remove(near)
            is_lesser = near.role == "breakdown"
            key = replace(key, kind=near.kind, side=near.side, role=key.role if is_lesser else near.role)
        keys[frame] = key
    for before, frame in pairwise(sorted(keys)):  # a hold that began within the touch now starts at its end
        if keys[frame].kind == "hold" and before == frames[-1]:
            keys[frame] = replace(keys[frame], pose_time=keys[before].pose_time)
    return blocking.with_keys([keys[frame] for frame in sorted(keys)])


def _is_seen(motion: Motion, blocking: Blocking, frame: int) -> bool:
    return bool(abs(motion.times - blocking.timeline.time(frame)).min() <= 1 / blocking.timeline.fps)


def _to_the_ends(blocking: Blocking, motion: Motion) -> Blocking:
    """A walk is keyed from its first step, and would stand frozen before that while another moves."""
    first, last = blocking.timeline.frame(motion.times[[0, -1]])
    keys = list(blocking.keys)
    for frame in (int(np.ceil(first - ON_A_FRAME)), int(last + ON_A_FRAME)):
        if not keys[0].frame - 1 <= frame <= keys[-1].frame + 1:
            time = float(blocking.timeline.time(frame))
            key = replace(Key.of(motion, frame, time, "extreme", time), role="pose")
            keys.insert(len(keys) * (frame > keys[0].frame), key)
    return blocking.with_keys(keys)


def with_shared_keys(motions: Sequence[Motion], blockings: Sequence[Blocking]) -> list[Blocking]:
    """A stepped pose stands until its next key, so a touch holds only if both step together."""
    shared = list(map(_to_the_ends, blockings, motions))
    for cast, ends in _spells(motions, blockings[0]):
        frames = _frames(ends, [shared[number] for number in cast])
        for number in cast:
            own = [frame for frame in frames if _is_seen(motions[number], shared[number], frame)]
            shared[number] = _on_frames(shared[number], motions[number], own, ends)
    return shared


def is_touched(blocking: Blocking, subject: int, frames: Collection[int]) -> bool:
    """Say whether another performer's change to the keys between these frames is made on this one too."""
    touches = (touch for touch in blocking.contacts if touch.on.startswith(f"{subject}/"))
    return any(touch.start <= max(frames) and min(frames) <= touch.end for touch in touches)


def with_touches_on_frames(motion: Motion, timeline: Timeline) -> Motion:
    """Start and end each touch of another performer just on a frame, so that both list the same ones."""
    contacts = []
    for one in motion.contacts:
        first, last = np.ceil(timeline.frame(one.start)), np.floor(timeline.frame(one.end))
        if not isinstance(one.target, Partner):
            contacts.append(one)
        elif first <= last:
            contacts.append(replace(one, start=float(timeline.time(first)), end=float(timeline.time(last))))
    return replace(motion, contacts=tuple(contacts))
