"""The curves that only the animator keys, such as the object's place or a control's scale. They go whole.

Their keys and handles are carried, and their modifiers are not.
"""

from collections.abc import Sequence
from contextlib import suppress

import bpy
import numpy as np

from refpipe.blender.keying.curves import curves_of
from refpipe.results.handwork import HandCurve

POINTS = ("co", "handle_left", "handle_right")
STYLES = ("type", "interpolation", "easing", "handle_left_type", "handle_right_type")


def _turned(armature: bpy.types.Object, path: str) -> bpy.types.Object | bpy.types.PoseBone | None:
    """Return what a curve turns. It plays only while that has the same kind of rotation."""
    owner, _, attribute = path.rpartition(".")
    with suppress(ValueError):  # a bone that this rig lacks
        if attribute.startswith("rotation_"):
            return armature.path_resolve(owner) if owner else armature
    return None


def read_curve(armature: bpy.types.Object, curve: bpy.types.FCurve) -> HandCurve:
    keys, turned = curve.keyframe_points, _turned(armature, curve.data_path)
    return HandCurve(
        curve.data_path,
        curve.array_index,
        curve.group.name if curve.group else "",
        np.array([[getattr(key, name) for name in POINTS] for key in keys]),
        [{name: getattr(key, name) for name in STYLES} for key in keys],
        {"mute": curve.mute, "extrapolation": curve.extrapolation},
        turned and turned.rotation_mode,
    )


def put_curves(armature: bpy.types.Object, kept: Sequence[HandCurve]) -> None:
    """Add curves to the rig's action."""
    curves = curves_of(armature.animation_data.action)
    for one in kept:
        if old := curves.find(one.path, index=one.axis):
            curves.remove(old)
        curve = curves.new(one.path, index=one.axis, group_name=one.group)
        curve.keyframe_points.add(len(one.points))
        for key, points, style in zip(curve.keyframe_points, one.points, one.styles, strict=True):
            for name, value in (*style.items(), *zip(POINTS, points, strict=True)):
                setattr(key, name, value)
        for name, setting in one.settings.items():
            setattr(curve, name, setting)
        curve.update()
        if turned := _turned(armature, one.path):
            turned.rotation_mode = one.rotation_mode
