"""Write F-curves in bulk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import bpy
import numpy as np
from bpy_extras import anim_utils

from refpipe.core.arrays import Array

# The share of the way to the next key that a handle spans, under which time runs evenly along the curve.
EVEN_HANDLE = 1 / 3


@dataclass(frozen=True)
class Handles:
    """The slopes of a key, for each frame. Where they differ, its tangents are broken."""

    arriving: Array
    leaving: Array
    lengths: tuple[float, float] = (EVEN_HANDLE, EVEN_HANDLE)

    @classmethod
    def smooth(cls, slope: Array) -> "Handles":
        return cls(slope, slope)


@dataclass(frozen=True)
class Point:
    values: Array
    kind: str = "KEYFRAME"
    handles: Handles | None = None  # None leaves them to Blender


@dataclass
class Channel:
    path: str
    group: str = ""
    interpolation: str = "CONSTANT"
    points: dict[int, Point] = field(default_factory=dict)


def bone_path(bone: str, rest: str) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(bone)}"]{rest}'


def switch_path(bone: str, switch: str) -> str:
    return bone_path(bone, f'["{bpy.utils.escape_identifier(switch)}"]')


def new_action(owner: bpy.types.ID, name: str) -> bpy.types.Action:
    action = bpy.data.actions.new(name)
    action.use_fake_user = True
    action.slots.new(owner.id_type, owner.name)
    assign(owner, action)
    return action


def assign(owner: bpy.types.ID, action: bpy.types.Action) -> None:
    animation = owner.animation_data_create()
    animation.action = action
    animation.action_slot = action.slots[0]


def curves_of(action: bpy.types.Action) -> bpy.types.ActionChannelbagFCurves:
    return anim_utils.action_ensure_channelbag_for_slot(action, action.slots[0]).fcurves


def playing_on(armature: bpy.types.Object) -> bpy.types.ActionChannelbagFCurves:
    """Return the curves of the slot that a rig plays, which in the animator's action may not be the first."""
    animation = armature.animation_data
    return anim_utils.action_ensure_channelbag_for_slot(animation.action, animation.action_slot).fcurves


@cache
def code_of(name: str, value: str) -> int:
    return int(bpy.types.Keyframe.bl_rna.properties[name].enum_items[value].value)


def _set_handles(curve: bpy.types.FCurve, frames: list[int], points: list[Point], axis: int) -> None:
    gaps = np.diff(frames).tolist() or [1]
    for key, point, before, after in zip(
        curve.keyframe_points, points, gaps[-1:] + gaps, gaps + gaps[:1], strict=False
    ):
        if not (handles := point.handles):
            continue
        (frame, value), arriving, leaving = key.co, handles.arriving[axis], handles.leaving[axis]
        back, on = before * handles.lengths[0], after * handles.lengths[1]
        key.handle_left_type = key.handle_right_type = "FREE"
        key.handle_left = frame - back, value - arriving * back
        key.handle_right = frame + on, value + leaving * on
        if arriving == leaving:
            key.handle_left_type = key.handle_right_type = "ALIGNED"


def write(action: bpy.types.Action, channels: Sequence[Channel], cyclic: bool = False) -> None:
    """Replace these channels in an action. In a cycle, one whose ends differ carries on from its end."""
    curves = curves_of(action)
    for channel in channels:
        frames = sorted(channel.points)
        points = [channel.points[frame] for frame in frames]
        values = np.array([point.values for point in points], np.float32)
        kinds = [code_of("type", point.kind) for point in points]
        for axis, column in enumerate(values.T):
            if old := curves.find(channel.path, index=axis):
                curves.remove(old)
            curve = curves.new(channel.path, index=axis, group_name=channel.group)
            keys = curve.keyframe_points
            keys.add(len(frames))
            keys.foreach_set("co", np.column_stack([frames, column]).astype(np.float32).ravel())
            keys.foreach_set("type", kinds)
            keys.foreach_set("interpolation", [code_of("interpolation", channel.interpolation)] * len(frames))
            if cyclic:
                repeat = curve.modifiers.new("CYCLES")
                repeat.mode_before = repeat.mode_after = (
                    "REPEAT_OFFSET" if abs(column[-1] - column[0]) > 1e-5 else "REPEAT"
                )
            curve.update()
            if channel.interpolation == "BEZIER" and any(point.handles for point in points):
                _set_handles(curve, frames, points, axis)


def hold_poses(action: bpy.types.Action, first: int, frames: int) -> None:
    """Show a new pose every so many frames. Stepped modifiers do it, so the keys stay few and editable."""
    for curve in curves_of(action):
        stepped = curve.modifiers.new("STEPPED")
        # Blender rounds towards the offset, so that lies before frame 0.
        stepped.frame_step, stepped.frame_offset = frames, first % frames - frames
