"""Key one more pose from the reference, into an action that the animator is working on."""

import bpy
import numpy as np

from refpipe.blender.keying.action import travelled
from refpipe.blender.keying.channels import channels_of, undisturbed
from refpipe.blender.keying.curves import (
    Channel,
    playing_on,
)
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.tidy import AT_REST, STILL
from refpipe.blender.rigs.controls import one_of, rotation_path
from refpipe.blender.rigs.protocol import Rig
from refpipe.core.blocking import seen_time
from refpipe.core.errors import UsageError


def _insert(armature: bpy.types.Object, channel: Channel, frame: int) -> None:
    """Add one key to each of a channel's curves, interpolated as the key before it is."""
    animation, point = armature.animation_data, channel.points[frame]
    curves = playing_on(armature)
    for axis, value in enumerate(point.values):
        curve = curves.find(channel.path, index=axis) or curves.new(
            channel.path, index=axis, group_name=channel.group
        )
        if not len(curve.keyframe_points):  # the control was at rest, and stays so before this key
            at_rest = AT_REST.get(channel.path.rpartition(".")[2], point.values)[axis]
            curve.keyframe_points.insert(
                animation.action.frame_range[0], at_rest
            ).interpolation = channel.interpolation
        if len(curve.keyframe_points) == 1 and abs(curve.evaluate(frame) - value) < STILL:
            continue
        earlier = [key.interpolation for key in curve.keyframe_points if key.co.x <= frame]
        key = curve.keyframe_points.insert(frame, value, keyframe_type=point.kind)
        key.interpolation = earlier[-1] if earlier else channel.interpolation
        curve.update()


def key_frame(rig: Rig, performance: Performance, frame: int, only: set[str] | None = None) -> None:
    """Key the motion's pose at one frame into the rig's action: every control, or `only` these."""
    armature, blocking = rig.armature, performance.blocking
    animation, ends = armature.animation_data, (blocking.keys[0].frame, blocking.keys[-1].frame)
    if not (animation and animation.action and animation.action_slot):
        raise UsageError(f"'{armature.name}' has no action to key into.", "Load the result onto it first.")
    if blocking.cycle_frames and not ends[0] < frame < ends[1]:
        raise UsageError(
            f"In a cycle only frames {ends[0] + 1} to {ends[1] - 1} can be keyed.",
            "Its ends must stay alike.",
        )
    time = seen_time(performance.motion, blocking.timeline, frame)
    with undisturbed(armature), rig.posing(rig.switches(performance.options.arms, performance.options.legs)):
        controls = one_of(rig.solve(performance.poses(np.array([time]), np.array([frame]))), 0)
    action = animation.action
    bpy.context.scene.frame_set(frame)
    if not (blocking.cycle_frames and rig.root):  # a cycle's root keeps its straight line
        controls = travelled(rig, performance, controls, frame)
    controls = {name: setting for name, setting in controls.items() if only is None or name in only}
    if not controls:
        raise UsageError(
            "None of the selected bones is a control that refpipe keys.", "Select controls in Pose mode."
        )
    # Each rotation goes the short way round from the one that the action has here.
    now = {
        name: np.array(getattr(bone, rotation_path(bone)))
        for name in controls
        for bone in [armature.pose.bones[name]]
    }
    for channel in channels_of(
        armature, {frame: controls}, {}, "BEZIER" if performance.options.splined else "CONSTANT", now
    ).values():
        _insert(armature, channel, frame)
    if all(marker.frame != frame for marker in action.pose_markers):
        action.pose_markers.new("breakdown").frame = frame
    bpy.context.scene.frame_set(frame)
