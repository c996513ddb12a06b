"""Key a performance as an animator would have: every control on every key, stepped or splined."""

import bpy
import numpy as np
from bpy_extras import anim_utils

from refpipe.blender import spline
from refpipe.blender.controls import Controls, Setting, one_of, rotation_path, rotation_values
from refpipe.blender.curves import (
    Channel,
    Point,
    assign,
    bone_path,
    hold_poses,
    new_action,
    switch_path,
    write,
)
from refpipe.blender.inbetweens import find_nudges
from refpipe.blender.performance import Nudges, Performance
from refpipe.blender.poser import Poser
from refpipe.core.arrays import Array
from refpipe.core.blocking import seen_time
from refpipe.errors import UsageError

KEY_TYPES = {
    "contact": "EXTREME",
    "down": "EXTREME",
    "passing": "BREAKDOWN",
    "up": "EXTREME",
    "extreme": "EXTREME",
    "hold": "MOVING_HOLD",
}


def _key_poses(poser: Poser, performance: Performance, nudges: Nudges) -> dict[int, Controls]:
    root, keys = poser.names.controls["root"], performance.blocking.keys
    frames, times = np.array([key.frame for key in keys]), [key.pose_time for key in keys]
    solved = poser.solve(*performance.poses(np.array(times), frames, nudges))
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


def _all_channels(
    poser: Poser, performance: Performance, nudges: Nudges
) -> tuple[dict[str, Channel], list[spline.Planted]]:
    kinds = {key.frame: KEY_TYPES[key.kind] for key in performance.blocking.keys}
    poses = _key_poses(poser, performance, nudges)
    planted = spline.add_foot_breakdowns(poser, performance, poses, nudges) if performance.spline else []
    channels = _channels(poser, poses, kinds, "BEZIER" if performance.spline else "CONSTANT", {})
    for (bone, switch), value in poser.switches(performance.arms, performance.legs).items():
        points = {frame: Point(np.array([value]), kind) for frame, kind in kinds.items()}
        channels[switch_path(bone, switch)] = Channel(switch_path(bone, switch), bone, points=points)
    if performance.spline:
        channels[bone_path(poser.names.controls["root"], ".location")].interpolation = "LINEAR"
        spline.set_slopes(poser, performance, channels, planted)
    return channels, planted


def key_action(poser: Poser, performance: Performance, name: str) -> bpy.types.Action:
    """Key a new action, and make it the rig's own."""
    blocking, cyclic = performance.blocking, bool(performance.blocking.cycle_frames)
    switches = poser.switches(performance.arms, performance.legs)
    with poser.posing(switches):
        channels, planted = _all_channels(poser, performance, {})
        action = new_action(poser.rig, name)
        write(action, list(channels.values()), cyclic)
        nudges = (
            find_nudges(poser, performance, action, channels, planted)
            if performance.spline and len(blocking.keys) > 1
            else {}
        )
    if nudges:
        with poser.posing(switches):
            write(action, list(_all_channels(poser, performance, nudges)[0].values()), cyclic)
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
        controls = one_of(poser.solve(*performance.poses(np.array([time]), np.array([frame]))), 0)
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
