"""What a spline pass needs beyond its keys, for feet that don't skate and knees that don't pop."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.blender.curves import Channel, bone_path
from refpipe.blender.performance import Nudge, Performance
from refpipe.blender.poser import Controls, Poser, rotation_path
from refpipe.core.arrays import Array, Seconds
from refpipe.core.motion import Plant
from refpipe.core.rotations import UP
from refpipe.core.skeleton import SIDES, Side

CLEAR_OF_THE_GROUND: Seconds = 0.045


@dataclass(frozen=True)
class Planted:
    """The frames, ends included, for which a foot's control lies still on the ground."""

    plant: Plant
    first: int
    last: int

    @property
    def side(self) -> Side:
        return self.plant.side


def planted_frames(performance: Performance, plant: Plant) -> Planted | None:
    keys = performance.blocking.keys
    first, last = round(performance.frame_of(plant.start)), round(performance.frame_of(plant.end))
    inside = {key.frame: performance.motion.plant_at(plant.side, key.pose_time) is plant for key in keys}
    first, last = first + (not inside.get(first, True)), last - (not inside.get(last, True))
    first, last = max(first, keys[0].frame), min(last, keys[-1].frame)
    return Planted(plant, first, last) if first <= last else None


def add_foot_breakdowns(
    poser: Poser, performance: Performance, poses: dict[int, Controls], nudges: dict[int, Nudge]
) -> list[Planted]:
    """Key each foot where it lands and lifts: on the ground, and just clear of it."""
    keyed, spans, timeline = set(poses), [], performance.blocking.timeline

    def key_foot(side: Side, frame: int, time: Seconds) -> None:
        if frame not in keyed:
            pose, plants = performance.pose(time, performance.carried(frame), nudges.get(frame))
            poses.setdefault(frame, {}).update(poser.foot(side, pose, plants[side]))

    for side in SIDES:
        before: Planted | None = None
        for plant in performance.motion.plants:
            if plant.side != side or not (span := planted_frames(performance, plant)):
                continue
            for frame in (span.first, span.last):
                offset = (frame - performance.frame_of(plant.start)) / max(
                    performance.frame_of(plant.end) - performance.frame_of(plant.start), 1e-6
                )
                key_foot(side, frame, plant.start + float(np.clip(offset, 0, 1)) * (plant.end - plant.start))
            if before and (swing := span.first - before.last) > 1:
                # The foot's controls change roles as it leaves and lands. Done slowly, that dips the toe.
                soon = min(max(1, round(CLEAR_OF_THE_GROUND * timeline.fps * timeline.retime)), swing // 2)
                for frame in (before.last + soon, span.first - soon):
                    key_foot(
                        side,
                        frame,
                        float(np.interp(frame, (before.last, span.first), (before.plant.end, plant.start))),
                    )
            spans.append(span)
            before = span
    return spans


def _velocity(performance: Performance, frame: int) -> Array:
    return np.asarray(performance.carried(frame + 0.5) - performance.carried(frame - 0.5))


def _swing_slopes(
    poser: Poser, performance: Performance, channel: Channel, side: Side, planted: list[Planted]
) -> None:
    """Give a swinging foot its real speed. Blender's own handles would be thrown by the change of roles."""
    timeline, keys, half = performance.blocking.timeline, performance.blocking.keys, 0.5
    times = {key.frame: key.pose_time for key in keys}
    held = {key.pose_time for key in keys if key.kind == "hold"}
    for frame, point in channel.points.items():
        if times.get(frame) in held or any(s.side == side and s.first <= frame <= s.last for s in planted):
            continue
        late = times.get(frame, timeline.time(frame)) - timeline.time(frame)
        before, after = (
            poser.foot(
                side, performance.pose(float(timeline.time(at) + late), performance.carried(at))[0], None
            )[channel.group].location
            for at in (frame - half, frame + half)
        )
        assert before is not None and after is not None
        channel.points[frame] = replace(point, slope=(after - before) / (2 * half))


def set_slopes(
    poser: Poser, performance: Performance, channels: dict[str, Channel], planted: list[Planted]
) -> None:
    """Make a planted foot move exactly with the ground, and the torso travel as it really did."""
    control, blocking = poser.names.controls, performance.blocking
    for side in SIDES:
        _swing_slopes(
            poser, performance, channels[bone_path(control[f"foot_ik.{side}"], ".location")], side, planted
        )
    for span in planted:
        name = control[f"foot_ik.{span.side}"]
        points = channels[bone_path(name, ".location")].points
        for frame in [frame for frame in points if span.first <= frame <= span.last]:
            points[frame] = replace(points[frame], slope=poser.shift(name, -_velocity(performance, frame)))
        # The heel is still rising as the toe leaves. Eased to a stop, it would make the knee hitch.
        heel = poser.bones[f"heel_ik.{span.side}"]
        points = channels[bone_path(heel.name, f".{rotation_path(heel)}")].points
        before = max((frame for frame in points if span.first <= frame < span.last), default=None)
        if before is not None and span.last < blocking.keys[-1].frame:
            rate = (points[span.last].values - points[before].values) / (span.last - before)
            points[span.last] = replace(points[span.last], slope=rate)
    points, half = (
        channels[bone_path(control["torso"], ".location")].points,
        float(0.5 / blocking.timeline.fps / blocking.timeline.retime),
    )
    held = {key.pose_time for key in blocking.keys if key.kind == "hold"}
    first, last = performance.motion.times[[0, -1]]
    for key in blocking.keys:
        if key.pose_time not in held and not blocking.cycle_frames:
            times = np.clip([key.pose_time - half, key.pose_time + half], first, last)
            moved = (
                np.diff(performance.motion.at(times).hips, axis=0)[0] * 2 * half / max(np.ptp(times), 1e-6)
            )
            slope = poser.shift(control["torso"], moved - _velocity(performance, key.frame))
            level = abs(poser.shift(control["torso"], UP)) * poser.rest.scale < 0.5
            points[key.frame] = replace(points[key.frame], slope=np.where(level, slope, np.nan))
