"""Cartoon timing: longer in the story poses and quicker between, with a wind-up, overshoot and settle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from refpipe.body.fading import during
from refpipe.body.feet import ankles_of
from refpipe.body.flight import flights
from refpipe.body.holding.solve import with_feet_at
from refpipe.body.limbs import ARMS, reaching
from refpipe.body.pushing.amounts import shortened
from refpipe.body.pushing.push import with_hands_back
from refpipe.body.strikes import STRIKES, Strike, Strikes
from refpipe.core.arrays import Array, Seconds, ease, interpolate
from refpipe.core.blocking import Blocking, Key, Role
from refpipe.core.contacts import Span
from refpipe.core.motion import Motion
from refpipe.core.rotations import from_vector, inverse, mix, to_vector
from refpipe.core.skeleton import ARM, Pose, joints, sided
from refpipe.styling.clocks import Hit, clock_of

STORY_ROLES = ("pose", "anticipation", "accent", "follow-through")
ABOVE_THE_WAIST = ["chest", "neck", "head", *sided(ARM)]
SWINGS_PAST = 0.5 * STRIKES  # a limb that comes to a pose faster than this overshoots it
# The share of a move by which it is wound up, and overshot; and the most that this is, in legs or radians.
WIND_UP, OVERSHOOT, FURTHEST = 0.12, 0.15, 0.1
FURTHEST_TURN = 0.2
SETTLES: Seconds = 0.14
TRAILS: Seconds = 0.05  # by which the head and the hands are late
HANDS_DRAG = 0.6  # of the way to the turn that they had then
ROOM = 2  # frames that an added key leaves to its neighbour


@dataclass(frozen=True)
class _Beat:
    """A pose that a limb dashes into."""

    key: Key
    strike: Strike
    hit: Hit | None  # if it is an accent
    settles: Seconds
    settling_frame: int | None  # where there is room for a key


def _changes(spans: Sequence[Span]) -> list[Seconds]:
    return [time for span in spans for time in (span.start, span.end)]


def _beats(motion: Motion, blocking: Blocking) -> Iterator[_Beat]:
    strikes, keys, timeline = Strikes(motion), blocking.keys, blocking.timeline
    for number, key in enumerate(keys[1:], 1):
        if key.role not in ("accent", "pose"):
            continue
        strike = strikes.into(key.pose_time)
        if key.role == "pose" and not (strike.speed > SWINGS_PAST and strike.has_arrived):
            continue
        # It cannot set off before the pose that it leaves, nor before its limb is free.
        left = [one.time for one in keys[:number] if one.role in STORY_ROLES or one.kind == "hold"]
        bound = (
            motion.supports if strike.limb.is_leg else [one for one in motion.contacts if one.kind != "foot"]
        )
        freed = [time for time in _changes(bound) if time < strike.fastest]
        strike = replace(strike, began=max([strike.began, keys[0].time, *left, *freed]))
        hit = Hit.of(motion, blocking, key, strike.limb, strike.began) if key.role == "accent" else None
        following = keys[number + 1].frame if keys[number + 1 :] else key.frame + 1
        frame = min(key.frame + max(round(SETTLES * timeline.fps), 1), following)
        yield _Beat(
            key,
            strike,
            hit,
            float(blocking.time_of(np.array(frame))),
            frame if frame <= following - ROOM else None,
        )


def _clocks(motion: Motion, blocking: Blocking, hits: list[Hit]) -> tuple[Array, Array]:
    """Return the clocks of the lower body, which keeps every step on time, and of the upper."""
    keys, aloft = blocking.keys, [Span(*flight) for flight in flights(motion)]
    poses = [key.time for key in keys if key.role in STORY_ROLES or key.kind == "hold"]
    steps = [key.time for key in keys if key.kind == "contact" and blocking.action != "other"]
    even = [*aloft, *(Span(posed.time, last.time) for posed, last in blocking.held_poses)]
    bearing, touches = (
        _changes(motion.supports),
        _changes([one for one in motion.contacts if one.kind != "foot"]),
    )

    def free_of(changes: list[Seconds]) -> list[Hit]:
        return [
            hit
            for hit in hits
            if not any(hit.began < time < hit.key.pose_time - motion.step for time in changes)
        ]

    lower = clock_of(motion, poses, bearing, even, free_of(bearing))
    return lower, clock_of(motion, [*poses, *steps], [*touches, *_changes(aloft)], even, free_of(touches))


def _trailing(motion: Motion, beats: Sequence[_Beat], snap: float) -> Pose:
    """Make the head and the hands late. A fist that hits, and a hand that holds, are not."""
    late, pose = motion.at(motion.times - snap * TRAILS), motion.pose
    pose = pose.with_parts({"head": late["head"], "neck": mix(pose["neck"], late["neck"], 0.5)})
    for arm in ARMS:
        busy: list[Span] = [one for one in motion.contacts if one.involves(arm.end)]
        busy += [prop for prop in motion.props if arm.side in prop.sides]
        busy += [Span(b.hit.starts, b.settles) for b in beats if b.hit and b.hit.limb == arm]
        drag = HANDS_DRAG * (1 - during(busy, motion.times))
        pose = pose.with_parts({arm.end: mix(pose[arm.end], late[arm.end], drag)})
    return pose


def _past(motion: Motion, pose: Pose, beat: _Beat, snap: float) -> Pose:
    """Carry a beat's move on past its key, and wind a hit up the other way before it."""
    times, body, arrives = motion.times, motion.body, beat.key.pose_time
    began, sets_off = beat.strike.began, beat.hit.starts if beat.hit else beat.strike.began
    way = ease((times - sets_off) / max(arrives - sets_off, motion.step))
    share = OVERSHOOT * way * (1 - ease((times - arrives) / max(beat.settles - arrives, motion.step)))
    wound = WIND_UP * bool(beat.hit) * ease((times - began) / max(sets_off - began, motion.step)) * (1 - way)
    ends = motion.at(np.array([began, arrives]))
    at, amount = joints(body, ends), snap * (share - wound)

    def further(change: Array, by: Array, most: float) -> Array:
        return shortened(most, np.outer(by, change))

    stands = 1 - during(motion.rests, times)
    pose = pose.moved(further(np.diff(ends.hips, axis=0)[0], amount * stands, FURTHEST * body.leg / 2))
    turn = to_vector(ends["chest"][1] @ inverse(ends["chest"][0]))
    pose = pose.turned(["chest", *sided(ARM[:1])], from_vector(further(turn, amount, FURTHEST_TURN)))
    for arm in ARMS:  # the one that hits keeps its aim
        own = -snap * wound if beat.hit and beat.hit.limb == arm else amount
        move = further(np.diff(at[arm.last] - at[arm.root], axis=0)[0], own, FURTHEST * body.leg)
        pose = reaching(body, pose, arm, joints(body, pose)[arm.last] + move)
    return pose


def _keys(blocking: Blocking, motion: Motion, clock: Array, beats: Sequence[_Beat]) -> list[Key]:
    """Add each beat's keys, and move each breakdown to where its pose now is, if there is room for it."""
    keys = {key.frame: key for key in blocking.keys if key.role != "breakdown"}

    def add(frame: int | None, role: Role, room: int = ROOM) -> None:
        if frame is not None and all(abs(frame - other) >= room for other in keys):
            time = float(blocking.time_of(np.array(frame)))
            keys[frame] = replace(Key.of(motion, frame, time, "extreme", time), role=role)

    for beat in beats:
        add(beat.hit.frame if beat.hit else None, "anticipation", room=1)
        add(beat.settling_frame, "follow-through", room=1)
    for key in (key for key in blocking.keys if key.role == "breakdown"):
        add(round(blocking.frame_of(float(np.interp(key.time, clock, motion.times)))), "breakdown")
    ordered: list[Key] = []
    for _, key in sorted(keys.items()):
        ordered.append(replace(key, pose_time=ordered[-1].pose_time) if key.kind == "hold" else key)
    return ordered


def snapped(motion: Motion, blocking: Blocking, snap: float) -> tuple[Motion, Blocking]:
    """Return the motion with this much snap, from 0 to 1, and its keys. Story keys keep their frames."""
    beats, times = list(_beats(motion, blocking)), motion.times
    lower, upper = (
        times + snap * (clock - times) for clock in _clocks(motion, blocking, [b.hit for b in beats if b.hit])
    )
    above, doubt = motion.at(upper), (interpolate(clock, times, motion.doubt) for clock in (lower, upper))
    legs = replace(motion, pose=motion.at(lower), doubt=np.maximum(*doubt))
    timed = replace(legs, pose=legs.pose.with_parts({part: above[part] for part in ABOVE_THE_WAIST}))
    pose = _trailing(timed, beats, snap)
    for beat in beats:
        pose = _past(motion, pose, beat, snap)
    timed = with_feet_at(replace(timed, pose=with_hands_back(legs, pose)), ankles_of(legs))
    return timed, blocking.with_keys(_keys(blocking, timed, upper, beats))
