"""Key a performance as an animator would have: every control on every key, stepped or splined."""

from dataclasses import replace

import bpy
import numpy as np
from bpy_extras import anim_utils

from refpipe.blender.keying import spline
from refpipe.blender.keying.contacts import contact_ends, frames_astray
from refpipe.blender.keying.curves import (
    Channel,
    Point,
    assign,
    bone_path,
    hold_poses,
    new_action,
    switch_path,
    write,
)
from refpipe.blender.keying.inbetweens import find_nudges
from refpipe.blender.keying.performance import Nudges, Performance
from refpipe.blender.rigs.controls import Controls, Setting, one_of, rotation_path, rotation_values
from refpipe.blender.rigs.rigify.rig import Poser
from refpipe.core.arrays import Array
from refpipe.core.blocking import Key, seen_time
from refpipe.core.errors import UsageError
from refpipe.core.skeleton import SIDES

KEY_TYPES = {
    "contact": "EXTREME",
    "down": "EXTREME",
    "passing": "BREAKDOWN",
    "up": "EXTREME",
    "extreme": "EXTREME",
    "hold": "MOVING_HOLD",
}
# Poses that tell the story are extremes, those that lead in and out of them are plain, and the rest
# breakdowns.
ROLE_TYPES = {"anticipation": "KEYFRAME", "follow-through": "KEYFRAME", "breakdown": "BREAKDOWN"}
DOUBTED_TYPE = "JITTER"  # which the dope sheet draws small and green
# Each round of breakdowns halves the gaps that are left, so a few mend any.
MENDING_ROUNDS = 5


def key_type(key: Key) -> str:
    return ROLE_TYPES.get(key.role or "", KEY_TYPES[key.kind])


def _key_poses(poser: Poser, performance: Performance, nudges: Nudges) -> dict[int, Controls]:
    root, keys = poser.names.controls["root"], performance.blocking.keys
    frames, times = np.array([key.frame for key in keys]), [key.pose_time for key in keys]
    solved = poser.solve(performance.poses(np.array(times), frames, nudges))
    on_root = poser.shift(root, performance.carried(frames) - performance.removed(frames))
    # A hold repeats the controls of the first key that has its pose.
    poses = {
        key.frame: one_of(solved, times.index(key.pose_time)) | {root: Setting(np.eye(3), moved)}
        for key, moved in zip(keys, on_root, strict=True)
    }
    if performance.blocking.cycle_frames:
        poses[max(poses)] = poses[min(poses)] | {root: poses[max(poses)][root]}
    return poses


def _channels(
    poser: Poser,
    poses: dict[int, Controls],
    kinds: dict[int, str],
    interpolation: str,
    before: dict[str, Array],
) -> dict[str, Channel]:
    channels: dict[str, Channel] = {}
    for frame in sorted(poses):
        for name, setting in poses[frame].items():
            bone, values = poser.rig.pose.bones[name], {}
            if setting.location is not None:
                values["location"] = setting.location
            if setting.rotation is not None:
                values[rotation_path(bone)] = before[name] = rotation_values(
                    bone, setting.rotation, before.get(name)
                )
            for attribute, value in values.items():
                path = bone_path(name, f".{attribute}")
                channel = channels.setdefault(path, Channel(path, name, interpolation))
                channel.points[frame] = Point(value, kinds.get(frame, "BREAKDOWN"))
    return channels


def _breakdowns(
    poser: Poser, performance: Performance, frames: list[int], nudges: Nudges
) -> dict[int, Controls]:
    """Return whole poses for these frames, less any foot that is planted, which has keys of its own."""
    if not frames:
        return {}
    times = performance.blocking.time_of(np.array(frames))
    solved = poser.solve(performance.poses(times, np.array(frames), nudges))
    poses = {frame: one_of(solved, number) for number, frame in enumerate(frames)}
    for span in filter(
        None, (spline.planted_frames(performance, plant) for plant in performance.motion.plants)
    ):
        for frame in (frame for frame in frames if span.first <= frame <= span.last):
            poses[frame] = {
                n: s for n, s in poses[frame].items() if n not in poser.controls_of(f"foot.{span.side}")
            }
    return poses


def _switch_channels(poser: Poser, performance: Performance, kinds: dict[int, str]) -> dict[str, Channel]:
    """Key every switch. An arm is on IK from the key on which its hand is held to the next."""
    frames, posed = np.array(sorted(kinds)), {key.frame: key.pose_time for key in performance.blocking.keys}
    times = np.array(
        [posed.get(f, t) for f, t in zip(frames, performance.blocking.time_of(frames), strict=True)]
    )
    on_ik = {switch: performance.hand_held(side, times) for side in SIDES for switch in poser.ik_switch(side)}
    channels = {}
    for switch, value in poser.switches(performance.arms, performance.legs).items():
        values = np.where(on_ik.get(switch, False), 0, np.full(len(frames), value))
        points = {int(frame): Point(values[n, None], kinds[frame]) for n, frame in enumerate(frames)}
        channels[switch_path(*switch)] = Channel(switch_path(*switch), switch[0], points=points)
    return channels


def _mark_doubts(poser: Poser, performance: Performance, channels: dict[str, Channel]) -> None:
    for key in performance.blocking.keys:
        doubted = {name for part in key.doubts for name in poser.controls_of(part)}
        for channel in (channel for channel in channels.values() if channel.group in doubted):
            channel.points[key.frame] = replace(channel.points[key.frame], kind=DOUBTED_TYPE)


def _all_channels(
    poser: Poser, performance: Performance, nudges: Nudges, between: set[int]
) -> tuple[dict[str, Channel], list[spline.Planted]]:
    """Return the action's channels, with whole breakdowns on the frames `between` its keys."""
    kinds = dict.fromkeys(between, "BREAKDOWN") | {
        key.frame: key_type(key) for key in performance.blocking.keys
    }
    poses = _key_poses(poser, performance, nudges)
    planted = spline.add_foot_breakdowns(poser, performance, poses, nudges) if performance.spline else []
    for frame, controls in _breakdowns(poser, performance, sorted(between), nudges).items():
        poses[frame] = controls | poses.get(frame, {})
    channels = _channels(poser, poses, kinds, "BEZIER" if performance.spline else "CONSTANT", {})
    _mark_doubts(poser, performance, channels)
    channels |= _switch_channels(poser, performance, kinds)
    if performance.spline:
        channels[bone_path(poser.names.controls["root"], ".location")].interpolation = "LINEAR"
        spline.set_slopes(poser, performance, channels, planted)
    return channels, planted


def key_action(poser: Poser, performance: Performance, name: str) -> bpy.types.Action:
    """Key a new action, and make it the rig's own."""
    blocking, cyclic = performance.blocking, bool(performance.blocking.cycle_frames)
    switches, keyed = poser.switches(performance.arms, performance.legs), {key.frame for key in blocking.keys}
    action, splined = new_action(poser.rig, name), performance.spline and len(keyed) > 1

    def rewrite(nudges: Nudges, between: set[int]) -> tuple[dict[str, Channel], list[spline.Planted]]:
        poser.rig.animation_data.action = None
        poser.reset(switches)
        channels, planted = _all_channels(poser, performance, nudges, between)
        write(action, list(channels.values()), cyclic)
        assign(poser.rig, action)
        return channels, planted

    with poser.posing(switches):
        between = contact_ends(performance) - keyed if splined else set()
        channels, planted = rewrite({}, between)
        for _ in range(MENDING_ROUNDS * splined):
            if not (astray := frames_astray(poser, performance, keyed | between)):
                break
            between |= astray
            channels, planted = rewrite({}, between)
        if splined and (nudges := find_nudges(poser, performance, action, channels, planted)):
            rewrite(nudges, between)
    if performance.on > 1:
        hold_poses(action, blocking.keys[0].frame, performance.on)
    for key in blocking.keys:
        action.pose_markers.new(key.marker).frame = key.frame
    if cyclic:
        action.use_frame_range = action.use_cyclic = True
        action.frame_start, action.frame_end = blocking.keys[0].frame, blocking.keys[-1].frame
    assign(poser.rig, action)
    return action


def _insert(rig: bpy.types.Object, channel: Channel, frame: int) -> None:
    """Add one key to each of a channel's curves, interpolated as the key before it is."""
    animation, point = rig.animation_data, channel.points[frame]
    curves = anim_utils.action_ensure_channelbag_for_slot(animation.action, animation.action_slot).fcurves
    for axis, value in enumerate(point.values):
        curve = curves.find(channel.path, index=axis) or curves.new(
            channel.path, index=axis, group_name=channel.group
        )
        earlier = [key.interpolation for key in curve.keyframe_points if key.co.x <= frame]
        key = curve.keyframe_points.insert(frame, value, keyframe_type=point.kind)
        key.interpolation = earlier[-1] if earlier else channel.interpolation
        curve.update()


def key_frame(poser: Poser, performance: Performance, frame: int, only: set[str] | None = None) -> None:
    """Key the motion's pose at one frame into the rig's action: every control, or `only` these."""
    rig, blocking, root = poser.rig, performance.blocking, poser.names.controls["root"]
    animation, ends = rig.animation_data, (blocking.keys[0].frame, blocking.keys[-1].frame)
    if not (animation and animation.action and animation.action_slot):
        raise UsageError(f"'{rig.name}' has no action to key into.", "Load the result onto it first.")
    if blocking.cycle_frames and not ends[0] < frame < ends[1]:
        raise UsageError(
            f"In a cycle only frames {ends[0] + 1} to {ends[1] - 1} can be keyed.",
            "Its ends must stay alike.",
        )
    time, carried = seen_time(performance.motion, blocking.timeline, frame), performance.carried(frame)
    action, slot, switches = (
        animation.action,
        animation.action_slot,
        poser.switches(performance.arms, performance.legs),
    )
    posed = {bone.name: bone.matrix_basis.copy() for bone in rig.pose.bones}
    switched = {(bone, switch): rig.pose.bones[bone][switch] for bone, switch in switches}
    with poser.posing(switches):
        controls = one_of(poser.solve(performance.poses(np.array([time]), np.array([frame]))), 0)
    for name, basis in posed.items():
        rig.pose.bones[name].matrix_basis = basis
    for (bone, switch), value in switched.items():
        rig.pose.bones[bone][switch] = value
    animation.action, animation.action_slot = action, slot
    bpy.context.scene.frame_set(frame)
    if not blocking.cycle_frames:
        controls[root] = Setting(np.eye(3), poser.shift(root, carried - performance.removed(frame)))
    controls = {name: setting for name, setting in controls.items() if only is None or name in only}
    if not controls:
        raise UsageError(
            "None of the selected bones is a control that refpipe keys.", "Select controls in Pose mode."
        )
    # Each rotation goes the short way round from the one that the action has here.
    now = {
        name: np.array(getattr(bone, rotation_path(bone)))
        for name in controls
        for bone in [rig.pose.bones[name]]
    }
    for channel in _channels(
        poser, {frame: controls}, {}, "BEZIER" if performance.spline else "CONSTANT", now
    ).values():
        _insert(rig, channel, frame)
    if all(marker.frame != frame for marker in action.pose_markers):
        action.pose_markers.new("breakdown").frame = frame
    bpy.context.scene.frame_set(frame)
