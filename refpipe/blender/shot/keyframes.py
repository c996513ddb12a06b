"""Cut and join the keys of an F-curve, so that what is left of it plays as it did."""

import zlib
from collections.abc import Callable, Sequence

import bpy
import numpy as np

from refpipe.blender.keying.curves import code_of
from refpipe.core.arrays import Array

POINTS = ("handle_left", "co", "handle_right")
HANDLE_TYPES = ("handle_left_type", "handle_right_type")
KEY = np.dtype(
    [(name, np.float32, 2) for name in POINTS]
    + [(name, np.int32) for name in ("type", "interpolation", "easing", *HANDLE_TYPES)]
    + [(name, np.float32) for name in ("back", "amplitude", "period")]
)
SAME_FRAME, SAME_VALUE = 0.01, 1e-4
A_NUDGE = 1e-3  # frames, over which a slope is measured


def keys_of(curve: bpy.types.FCurve) -> Array:
    keys = np.zeros(len(curve.keyframe_points), KEY)
    for name in KEY.names or ():
        values = np.ascontiguousarray(keys[name])
        curve.keyframe_points.foreach_get(name, values.ravel())
        keys[name] = values
    return keys


def set_keys(curve: bpy.types.FCurve, keys: Array) -> None:
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(keys))
    for name in KEY.names or ():
        curve.keyframe_points.foreach_set(name, np.ascontiguousarray(keys[name]).ravel())
    curve.update()


def frames_of(keys: Array) -> Array:
    return np.asarray(keys["co"][:, 0])


def steady_key(frame: float, value: float) -> Array:
    key = np.zeros(1, KEY)
    for name, by in zip(POINTS, (-1, 0, 1), strict=True):
        key[name] = frame + by, value
    for name in HANDLE_TYPES:
        key[name] = code_of(name, "AUTO_CLAMPED")
    key["interpolation"], key["type"] = code_of("interpolation", "CONSTANT"), code_of("type", "KEYFRAME")
    return key


def digest(keys: Array) -> int:
    return zlib.crc32(keys["co"].tobytes() + keys["interpolation"].tobytes())


def frozen(keys: Array, which: Array | Sequence[int]) -> Array:
    """Keep Blender from aiming these keys' handles anew when their neighbours change."""
    curved = keys["interpolation"] == code_of("interpolation", "BEZIER")
    chosen, keys = np.zeros(len(keys), bool), keys.copy()
    chosen[which] = True
    chosen &= curved | np.r_[False, curved[:-1]]
    for name in HANDLE_TYPES:
        is_auto = np.isin(keys[name], [code_of(name, "AUTO"), code_of(name, "AUTO_CLAMPED")])
        keys[name][chosen & (keys[name] == code_of(name, "VECTOR"))] = code_of(name, "FREE")
        keys[name][chosen & is_auto] = code_of(name, "ALIGNED")
    return keys


def _unmodified(curve: bpy.types.FCurve, frame: float) -> float:
    live = [modifier for modifier in curve.modifiers if not modifier.mute]
    for modifier in live:
        modifier.mute = True
    value = float(curve.evaluate(frame))
    for modifier in live:
        modifier.mute = False
    return value


def _subdivided(before: Array, new: Array, after: Array) -> None:
    """Give a new key on a Bezier segment, and its neighbours, the handles that keep its shape."""
    line = np.array([before["co"], before["handle_right"], after["handle_left"], after["co"]], float)
    for end, handle in ((0, 1), (3, 2)):  # Blender shortens a handle that reaches past the other key
        line[handle] = line[end] + (line[handle] - line[end]) / max(
            abs(line[handle, 0] - line[end, 0]) / (line[3, 0] - line[0, 0]), 1
        )
    shares = np.linspace(0, 1, 2001)
    weights = np.column_stack([(1 - shares) ** (3 - n) * shares**n * (1, 3, 3, 1)[n] for n in range(4)])
    share = np.interp(new["co"][0], weights @ line[:, 0], shares)
    outer = line[:-1] + share * np.diff(line, axis=0)
    inner = outer[:-1] + share * np.diff(outer, axis=0)
    before["handle_right"], after["handle_left"] = outer[0], outer[2]
    new["handle_left"], new["handle_right"] = inner


def _extended(end: Array, new: Array, beyond: int) -> None:
    """Draw a straight line from a curve's end to a new key: after it if `beyond` is 1, or before if -1."""
    outwards, inwards = POINTS[1 + beyond], POINTS[1 - beyond]
    third = (new["co"] - end["co"]) / 3
    if end["interpolation"] == code_of("interpolation", "BEZIER"):
        end[outwards] = end["co"] + third
        for name in HANDLE_TYPES:
            end[name] = code_of(name, "FREE")
    new[inwards], new[outwards] = new["co"] - third, new["co"] + third


def split(curve: bpy.types.FCurve, frame: float) -> None:
    """Give a curve a key on this frame, and fix its handles. The curve's shape stays as it is."""
    keys = keys_of(curve)
    place = int(np.searchsorted(frames_of(keys), frame - SAME_FRAME))
    if place < len(keys) and frames_of(keys)[place] < frame + SAME_FRAME:
        return set_keys(curve, frozen(keys, [place]))
    keys = frozen(keys, [near for near in (place - 1, place) if 0 <= near < len(keys)])
    new = steady_key(frame, _unmodified(curve, frame))
    new["interpolation"] = keys["interpolation"][max(place - 1, 0)]
    if not 0 < place < len(keys):
        _extended(keys[min(place, len(keys) - 1)], new[0], 1 if place else -1)
    elif new["interpolation"] == code_of("interpolation", "BEZIER"):
        _subdivided(keys[place - 1], new[0], keys[place])
    return set_keys(curve, frozen(np.concatenate([keys[:place], new, keys[place:]]), [place]))


def cycling(curve: bpy.types.FCurve) -> bpy.types.FModifier | None:
    found = (one for one in curve.modifiers if one.type == "CYCLES" and not one.mute)
    return next(found, None) if len(curve.keyframe_points) > 1 else None


def _repeat(keys: Array, number: int, mode: str) -> Array:
    (first, _), (length, rise), keys = keys["co"][0], keys["co"][-1] - keys["co"][0], keys.copy()
    if mode == "MIRROR" and number % 2:
        keys = keys[::-1].copy()
        keys["handle_left"], keys["handle_right"] = keys["handle_right"].copy(), keys["handle_left"].copy()
        keys["interpolation"] = np.roll(keys["interpolation"], -1)
        for name in POINTS:
            keys[name][:, 0] = 2 * first + length - keys[name][:, 0]
    for name in POINTS:
        keys[name] += np.array([length, rise * (mode == "REPEAT_OFFSET")], np.float32) * number
    return keys


def _joined(keys: Array, more: Array, keeps_last: bool) -> Array:
    """Join two repeats on the key that they share. `keeps_last` says that the earlier is the original."""
    if abs(keys["co"][-1, 1] - more["co"][0, 1]) > SAME_VALUE:  # the curve jumps back there
        keys["interpolation"][-1] = code_of("interpolation", "CONSTANT")
        more["co"][0, 0] += 2 * SAME_FRAME
        return np.concatenate([keys, more])
    more["handle_left"][0] = keys["handle_left"][-1]
    if keeps_last:
        more["co"][0] = keys["co"][-1]
    return np.concatenate([keys[:-1], more])


def unroll(curve: bpy.types.FCurve, first: float, last: float) -> None:
    """Turn a curve that repeats into keys, over these frames and one repeat more."""
    if not (repeats := cycling(curve)):
        return
    keys = keys_of(curve)
    keys, (start, end) = frozen(keys, np.arange(len(keys))), frames_of(keys)[[0, -1]]

    def count(frames: float, mode: str, most: int) -> int:
        return 0 if mode == "NONE" else min(max(int(np.ceil(frames / (end - start))), 0), most or 2**31)

    before = count(start - first, repeats.mode_before, repeats.cycles_before)
    after = count(last - start, repeats.mode_after, repeats.cycles_after)
    whole = _repeat(keys, -before, repeats.mode_before)
    for number in range(1 - before, after + 1):
        more = _repeat(keys, number, repeats.mode_before if number < 0 else repeats.mode_after)
        whole = _joined(whole, more, keeps_last=number == 1)
    curve.modifiers.remove(repeats)
    set_keys(curve, whole)


def transform(curves: Sequence[bpy.types.FCurve], first: float, change: Callable[[Array], Array]) -> None:
    """Change the values of a vector's curves from a frame on. `change` takes a row for each frame."""
    own = [frames_of(keys_of(curve)) for curve in curves]
    frames = np.unique(np.concatenate(own).round(2))
    for curve, has in zip(curves, own, strict=True):
        for frame in np.setdiff1d(frames[frames > first], has.round(2)).tolist():
            split(curve, frame)
    keys = [keys_of(curve) for curve in curves]
    keys = [frozen(one, frames_of(one) > first - SAME_FRAME) for one in keys]
    tails = [one[np.searchsorted(frames_of(one), first - SAME_FRAME) :] for one in keys]
    values = np.column_stack([tail["co"][:, 1] for tail in tails]).astype(float)
    changed = change(values)
    for name in ("handle_left", "handle_right"):
        reach = np.stack([tail[name] - tail["co"] for tail in tails], 1).astype(float)
        slopes = np.divide(reach[..., 1], reach[..., 0], out=np.zeros_like(values), where=reach[..., 0] != 0)
        slopes = (change(values + slopes * A_NUDGE) - changed) / A_NUDGE
        for axis, tail in enumerate(tails):
            tail[name][:, 1] = changed[:, axis] + slopes[:, axis] * reach[:, axis, 0]
    for axis, (curve, whole, tail) in enumerate(zip(curves, keys, tails, strict=True)):
        tail["co"][:, 1] = changed[:, axis]
        set_keys(curve, whole)
