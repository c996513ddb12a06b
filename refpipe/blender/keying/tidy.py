"""Leave an action with only the curves that an animator would have keyed."""

import bpy
import numpy as np

from refpipe.blender.keying.curves import curves_of

STILL = 1e-5  # in a curve's own units: what rounding leaves
AT_REST = {"rotation_quaternion": (1, 0, 0, 0), "rotation_euler": (0, 0, 0), "location": (0, 0, 0)}


def _values(curve: bpy.types.FCurve) -> np.ndarray:
    points = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get("co", points)
    return points[1::2]


def _never_leaves_rest(curves: list[bpy.types.FCurve]) -> bool:
    rest = AT_REST.get(curves[0].data_path.rpartition(".")[2])
    return rest is not None and all(abs(_values(c) - rest[c.array_index]).max() < STILL for c in curves)


def _by_path(action: bpy.types.Action) -> dict[str, list[bpy.types.FCurve]]:
    found: dict[str, list[bpy.types.FCurve]] = {}
    for curve in curves_of(action):
        found.setdefault(curve.data_path, []).append(curve)
    return found


def drop_idle_curves(actions: list[bpy.types.Action], keep_at_rest: bool) -> None:
    """Remove the curves of a control that stays at rest in all these actions. One that is set once gets one
    key.

    With `keep_at_rest`, such a control gets one key too: without it, another action would show through.
    """
    paths = [_by_path(action) for action in actions]
    moved = {path for own in paths for path, curves in own.items() if not _never_leaves_rest(curves)}
    for action, own in zip(actions, paths, strict=True):
        for path, curves in own.items():
            if path not in moved and not keep_at_rest:
                for curve in curves:
                    curves_of(action).remove(curve)
            elif all(np.ptp(_values(curve)) < STILL for curve in curves):
                for keys in (curve.keyframe_points for curve in curves):
                    for key in reversed(keys[1:]):
                        keys.remove(key, fast=True)
