"""What a spline pass needs beyond its keys, for feet that don't skate and knees that don't pop."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from refpipe.blender.curves import Channel, bone_path, write
from refpipe.blender.performance import Performance
from refpipe.blender.poser import Controls, Poser
from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.feet import LONGEST_REACH, ankle_over_ball
from refpipe.core.motion import Plant
from refpipe.core.rotations import UP
from refpipe.core.skeleton import SIDES, Side


@dataclass(frozen=True)
class Planted:
    """The frames, ends included, for which a foot's control lies still on the ground."""

    side: Side
    first: int
    last: int


def planted_frames(performance: Performance, plant: Plant) -> Planted | None:
    keys = performance.blocking.keys
    first, last = round(performance.frame_of(plant.start)), round(performance.frame_of(plant.end))
    inside = {key.frame: performance.motion.plant_at(plant.side, key.pose_time) is plant for key in keys}
    first, last = first + (not inside.get(first, True)), last - (not inside.get(last, True))
    first, last = max(first, keys[0].frame), min(last, keys[-1].frame)
    return Planted(plant.side, first, last) if first <= last else None


def add_foot_breakdowns(poser: Poser, performance: Performance, poses: dict[int, Controls]) -> list[Planted]:
    """Key each foot where it lands and lifts, and once in any swing that has no key of its own."""
    keyed, spans = set(poses), []

    def key_foot(side: Side, frame: int, time: Seconds) -> None:
        if frame not in keyed:
            pose, plants = performance.pose(time, performance.carried(frame))
            poses.setdefault(frame, {}).update(poser.foot(side, pose, plants[side]))

    for side in SIDES:
        before: tuple[Plant, Planted] | None = None
        for plant in performance.motion.plants:
            if plant.side != side or not (span := planted_frames(performance, plant)):
                continue
            for frame in (span.first, span.last):
                offset = (frame - performance.frame_of(plant.start)) / max(performance.frame_of(plant.end) - performance.frame_of(plant.start), 1e-6)
                key_foot(side, frame, plant.start + float(np.clip(offset, 0, 1)) * (plant.end - plant.start))
            if before and span.first - before[1].last > 1 and not keyed.intersection(range(before[1].last + 1, span.first)):
                key_foot(side, (before[1].last + span.first) // 2, (before[0].end + plant.start) / 2)
            spans.append(span)
            before = plant, span
    return spans


def _velocity(performance: Performance, frame: int) -> Array:
    return np.asarray(performance.carried(frame + 0.5) - performance.carried(frame - 0.5))


def set_slopes(poser: Poser, performance: Performance, channels: dict[str, Channel], planted: list[Planted]) -> None:
    """Make a planted foot move exactly with the ground, and the torso travel as it really did."""
    control, blocking = poser.names.controls, performance.blocking
    for span in planted:
        name = control[f"foot_ik.{span.side}"]
        points = channels[bone_path(name, ".location")].points
        for frame in [frame for frame in points if span.first <= frame <= span.last]:
            points[frame] = replace(points[frame], slope=poser.shift(name, -_velocity(performance, frame)))
    points, half = channels[bone_path(control["torso"], ".location")].points, float(0.5 / blocking.timeline.fps / blocking.timeline.retime)
    held = {key.pose_time for key in blocking.keys if key.kind == "hold"}
    first, last = performance.motion.times[[0, -1]]
    for key in blocking.keys:
        if key.pose_time not in held and not blocking.cycle_frames:
            times = np.clip([key.pose_time - half, key.pose_time + half], first, last)
            moved = np.diff(performance.motion.at(times).hips, axis=0)[0] * 2 * half / max(np.ptp(times), 1e-6)
            slope = poser.shift(control["torso"], moved - _velocity(performance, key.frame))
            level = abs(poser.shift(control["torso"], UP)) * poser.rest.scale < 0.5
            points[key.frame] = replace(points[key.frame], slope=np.where(level, slope, np.nan))


def _overreach(poser: Poser, performance: Performance, frame: int, sides: list[Side]) -> float:
    """Return how far the hips must drop, at this frame, for every planted foot to be in reach."""
    bpy.context.scene.frame_set(frame)
    rest, worst = poser.rest, 0.0
    bones = poser.rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
    for side in sides:
        foot, heel = (bones[poser.names.controls[f"{role}.{side}"]] for role in ("foot_ik", "heel_ik"))
        lying, ankle = rest.parts[f"foot.{side}"], poser.rig.data.bones[poser.names.joints[f"foot.{side}"]].head_local
        move = foot.matrix @ foot.bone.matrix_local.inverted()
        flat = np.array(move.to_3x3()) @ lying
        axis = np.array(heel.bone.matrix_local.to_3x3()).T @ lying[:, 0]
        roll = np.array(heel.matrix_basis.to_quaternion().to_exponential_map()) @ axis
        rolled = ankle_over_ball(rest.body, flat, np.array(roll)) - ankle_over_ball(rest.body, flat, np.array(0.0))
        span = (poser.posed(f"thigh.{side}")[0] - np.array(move @ ankle)) * rest.scale - rolled
        level = float(norm(span[:2]))
        worst = max(worst, span[2] - np.sqrt(max((1 + LONGEST_REACH) ** 2 / 4 * rest.body.leg**2 - level**2, 0)))
    return min(worst, 0.1 * rest.body.leg)


def keep_in_reach(poser: Poser, performance: Performance, action: bpy.types.Action, channels: dict[str, Channel], planted: list[Planted]) -> None:
    """Lower the keys around any in-between at which a leg would have to stretch."""
    torso = poser.names.controls["torso"]
    channel = channels[bone_path(torso, ".location")]
    keys, cyclic = np.array(sorted(channel.points)), bool(performance.blocking.cycle_frames)
    sides = {frame: [s.side for s in planted if s.first <= frame <= s.last] for frame in range(keys[0], keys[-1])}
    suspects = [frame for frame, down in sides.items() if down and frame not in channel.points]
    for _ in range(6):
        drops = np.zeros(len(keys))
        for frame in suspects:
            after = int(np.searchsorted(keys, frame))
            share = (frame - keys[after - 1]) / (keys[after] - keys[after - 1])
            shares = np.array([1 - share, share])
            needed = _overreach(poser, performance, frame, sides[frame]) * shares / (shares @ shares)
            drops[after - 1 : after + 1] = np.maximum(drops[after - 1 : after + 1], needed)
        if drops.max(initial=0) < 3e-4 * poser.rest.body.leg:
            return
        if cyclic:
            drops[[0, -1]] = drops[[0, -1]].max()
        for number, key in enumerate(performance.blocking.keys):
            if key.kind == "hold":
                drops[number - 1 : number + 1] = drops[number - 1 : number + 1].max()
        for frame, drop in zip(keys.tolist(), drops, strict=True):
            point = channel.points[frame]
            channel.points[frame] = replace(point, values=point.values + poser.shift(torso, -UP * drop))
        write(action, [channel], cyclic)
        near = np.convolve(drops > 0, [1, 1, 1, 1])[1:-1] > 0
        suspects = [frame for frame in suspects if near[np.searchsorted(keys, frame)]]
