"""What a spline pass needs beyond its keys, for feet that don't skate and knees that don't pop."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from refpipe.blender.keying.curves import Channel, Handles, Point, bone_path
from refpipe.blender.keying.performance import Nudges, Performance
from refpipe.blender.keying.spline.slopes import broken_frames
from refpipe.blender.rigs.controls import Controls, one_of, rotation_path
from refpipe.blender.rigs.protocol import IkFeet, Rig
from refpipe.core.arrays import Array, Seconds
from refpipe.core.contacts import Contact, Ground
from refpipe.core.skeleton import SIDES, Side, bend_angle

# A foot is keyed this soon after it lifts, and this long before it lands.
CLEAR_OF_THE_GROUND: Seconds = 0.045
# How many times its mean rate a foot rocks at, from each kind of key. At three it would overshoot.
ROCKS = {"contact": 2.8, "up": 1.0}
STRAIGHT_KNEE = np.radians(15)


@dataclass(frozen=True)
class Planted:
    """The frames, ends included, for which a foot's control lies still on the ground."""

    plant: Contact[Ground]
    first: int
    last: int

    @property
    def side(self) -> Side:
        return self.plant.side

    def covers(self, frame: int) -> bool:
        return self.first <= frame <= self.last


def planted_frames(performance: Performance, plant: Contact[Ground]) -> Planted | None:
    keys = performance.blocking.keys
    first, last = (
        round(performance.blocking.frame_of(plant.start)),
        round(performance.blocking.frame_of(plant.end)),
    )
    at_the_ends = (key for key in keys if key.frame in (first, last))
    inside = {
        key.frame: performance.motion.plant_at(plant.side, key.pose_time) is plant for key in at_the_ends
    }
    first, last = first + (not inside.get(first, True)), last - (not inside.get(last, True))
    first, last = max(first, keys[0].frame), min(last, keys[-1].frame)
    return Planted(plant, first, last) if first <= last else None


def _over_rough_ground(performance: Performance, side: Side, planted: list[Planted]) -> dict[int, float]:
    """Return the moment of each frame on which a foot swings over rough ground."""
    blocking = performance.blocking
    spans = (blocking.frames_within(span.start, span.end) for own, span in performance.rough if own == side)
    frames = (frame for first, last in filter(None, spans) for frame in range(first, last + 1))
    free = (frame for frame in frames if not any(span.covers(frame) for span in planted))
    return {frame: float(blocking.time_of(np.array(frame))) for frame in free}


def add_foot_breakdowns(
    feet: IkFeet, performance: Performance, poses: dict[int, Controls], nudges: Nudges
) -> list[Planted]:
    """Key each foot where it lands and lifts: on the ground, and just clear of it."""
    keyed, spans, timeline = set(poses), [], performance.blocking.timeline
    soonest = max(1, round(CLEAR_OF_THE_GROUND * timeline.fps * timeline.retime))
    for side in SIDES:
        found = (
            planted_frames(performance, plant) for plant in performance.motion.plants if plant.side == side
        )
        own, times = [span for span in found if span], dict[int, float]()
        for span in own:
            ends = span.plant.start, span.plant.end
            times |= {
                f: np.interp(f, [performance.blocking.frame_of(t) for t in ends], ends)
                for f in (span.first, span.last)
            }
        for before, span in pairwise(own):
            # The foot's controls change roles as it leaves and lands. Done slowly, that dips the toe.
            soon = min(soonest, (span.first - before.last) // 2)
            resting = [c for c in performance.motion.rests if before.plant.end < c.start < span.plant.start]
            for frame in (before.last + soon, span.first - soon) * (soon > 0 and not resting):
                times[frame] = np.interp(
                    frame, (before.last, span.first), (before.plant.end, span.plant.start)
                )
        if own and (frame := own[-1].last + soonest) < max(keyed) and not performance.motion.rests:
            times[frame] = own[-1].plant.end + soonest / timeline.fps / timeline.retime
        times = _over_rough_ground(performance, side, own) | times
        if frames := [frame for frame in times if frame not in keyed]:
            posed = performance.poses(np.array([times[frame] for frame in frames]), np.array(frames), nudges)
            foot = feet.solve(side, posed.pose, posed.footings[side])
            for number, frame in enumerate(frames):
                poses.setdefault(frame, {}).update(one_of(foot, number))
        spans += own
    return spans


def _velocity(performance: Performance, frame: int) -> Array:
    return np.asarray(performance.carried(frame + 0.5) - performance.carried(frame - 0.5))


def _swing_slopes(
    feet: IkFeet, performance: Performance, channel: Channel, side: Side, planted: list[Planted]
) -> None:
    """Give a swinging foot its real speed. Blender's own handles would be thrown by the change of roles."""
    timeline, keys = performance.blocking.timeline, performance.blocking.keys
    held = {key.pose_time for key in keys if key.kind == "hold"}
    times = {frame: float(performance.blocking.time_of(np.array(frame))) for frame in channel.points} | {
        key.frame: key.pose_time for key in keys
    }
    down = {frame for span in planted if span.side == side for frame in range(span.first, span.last + 1)}
    for touch in performance.motion.rests:
        if touch.part in (f"foot.{side}", f"knee.{side}"):
            first, last = performance.blocking.frames_within(touch.start, touch.end) or (0, -1)
            down.update(range(first, last + 1))
    frames = np.array([frame for frame, time in times.items() if time not in held and frame not in down])
    if not len(frames):
        return
    places = []
    for by in (-1, -0.5, 0, 0.5, 1):
        when = np.array([times[frame] for frame in frames]) + by / timeline.fps / timeline.retime
        posed = performance.poses(when, frames + by)
        places.append(
            feet.solve(side, posed.pose, replace(posed.footings[side], down=np.zeros(len(frames), bool)))[
                channel.group
            ].location
        )
    broken = broken_frames(performance.blocking)
    for frame, (earlier, before, now, after, later) in zip(
        frames.tolist(), np.array(places).swapaxes(0, 1), strict=True
    ):
        handles = Handles(now - earlier, later - now) if frame in broken else Handles.smooth(after - before)
        channel.points[frame] = replace(channel.points[frame], handles=handles)


def _planted_slopes(
    rig: Rig, feet: IkFeet, performance: Performance, channels: dict[str, Channel], span: Planted
) -> None:
    """Make a planted foot move exactly with the ground."""
    control = feet.control(span.side)
    points = channels[bone_path(control, ".location")].points
    for frame in [frame for frame in points if span.covers(frame)]:
        slope = rig.shift(control, -_velocity(performance, frame))
        points[frame] = replace(points[frame], handles=Handles.smooth(slope))
    # A foot that pivots on its ball moves its control as it turns it, so the two must ease alike.
    points = channels[bone_path(control, f".{rotation_path(rig.armature.pose.bones[control])}")].points
    for frame in [frame for frame in points if span.covers(frame)]:
        points[frame] = replace(points[frame], handles=Handles.smooth(0 * points[frame].values))
    # The heel is still rising as the toe leaves. Eased to a stop, it would make the knee hitch.
    heel = rig.armature.pose.bones[feet.heel(span.side)]
    points = channels[bone_path(heel.name, f".{rotation_path(heel)}")].points
    before = max((frame for frame in points if span.first <= frame < span.last), default=None)
    # A foot that leaves during a hold has no key there, and stays as it is held.
    if before is not None and span.last in points and span.last < performance.blocking.keys[-1].frame:
        rate = (points[span.last].values - points[before].values) / (span.last - before)
        points[span.last] = replace(points[span.last], handles=Handles.smooth(rate))
    if performance.blocking.cycle_frames and performance.blocking.action == "walk":
        _rocking_slopes(performance, points, span)


def _rocking_slopes(performance: Performance, points: dict[int, Point], span: Planted) -> None:
    """In a walk's cycle a straight leg needs its foot to rock at once, or its knee would snap.

    The toes are already falling as the heel lands, and from `up` the heel rises evenly.
    """
    blocking = performance.blocking
    pose = performance.motion.at(np.array([key.pose_time for key in blocking.keys]))
    knees = zip(blocking.keys, bend_angle(pose[f"thigh.{span.side}"], pose[f"shin.{span.side}"]), strict=True)
    kinds = {key.frame: key.kind for key, knee in knees if key.side == span.side and knee < STRAIGHT_KNEE}
    for frame, later in pairwise(sorted(frame for frame in points if span.covers(frame))):
        if steeper := ROCKS.get(kinds.get(frame, "")):
            rate = steeper * (points[later].values - points[frame].values) / (later - frame)
            own, cycle = (frame, later) if kinds[frame] == "up" else (frame,), blocking.cycle_frames or 0
            for alike in {one + lap for one in own for lap in (-cycle, 0, cycle)} & points.keys():
                points[alike] = replace(points[alike], handles=Handles.smooth(rate))


def set_foot_slopes(
    rig: Rig, performance: Performance, channels: dict[str, Channel], planted: list[Planted]
) -> None:
    """Give the feet their real speeds at their keys."""
    if feet := rig.feet:
        for side in SIDES:
            _swing_slopes(
                feet, performance, channels[bone_path(feet.control(side), ".location")], side, planted
            )
        for span in planted:
            _planted_slopes(rig, feet, performance, channels, span)
