"""Turn poses into channels, and read an action back as channels."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import bpy
import numpy as np

from refpipe.blender.keying.curves import Channel, Point, bone_path, playing_on
from refpipe.blender.rigs.controls import Controls, rotation_path, rotation_values
from refpipe.blender.shot.staging import Staging
from refpipe.core.arrays import Array

type Channels = dict[str, Channel]  # by path


def channels_of(
    armature: bpy.types.Object,
    poses: dict[int, Controls],
    kinds: dict[int, str],
    interpolation: str,
    before: dict[str, Array],
) -> Channels:
    """Key these poses. Each control turns the short way round from its rotation `before`."""
    channels: Channels = {}
    bones = dict(armature.pose.bones)

    @cache
    def points_of(name: str, attribute: str) -> dict[int, Point]:
        path = bone_path(name, f".{attribute}")
        channels[path] = Channel(path, name, interpolation)
        return channels[path].points

    for frame in sorted(poses):
        kind = kinds.get(frame, "BREAKDOWN")
        for name, setting in poses[frame].items():
            if setting.location is not None:
                points_of(name, "location")[frame] = Point(setting.location, kind)
            if setting.rotation is not None:
                before[name] = rotation_values(bones[name], setting.rotation, before.get(name))
                points_of(name, rotation_path(bones[name]))[frame] = Point(before[name], kind)
    return channels


def is_switch(path: str) -> bool:
    return path.endswith('"]')


@cache
def _kind_names() -> dict[int, str]:
    return {item.value: item.identifier for item in bpy.types.Keyframe.bl_rna.properties["type"].enum_items}


def _keys_of(curve: bpy.types.FCurve) -> tuple[dict[int, float], dict[int, int]]:
    """Return a curve's values and the codes of its keys' kinds, by their nearest frames."""
    keys = curve.keyframe_points
    places, kinds = np.empty((len(keys), 2), np.float32), [0] * len(keys)
    keys.foreach_get("co", places.ravel())
    keys.foreach_get("type", kinds)
    frames = places[:, 0].round().astype(int).tolist()
    return dict(zip(frames, places[:, 1].tolist(), strict=True)), dict(zip(frames, kinds, strict=True))


def read_channels(armature: bpy.types.Object) -> Channels:
    """Return the keys of a rig's take, each on its nearest frame. An axis with no curve stays as it is.

    What the action has of the shot around the take is left out.
    """
    staging = Staging.on(armature)
    by_path: dict[str, list[bpy.types.FCurve]] = {}
    for curve in playing_on(armature):
        if curve.is_valid and not curve.mute and len(curve.keyframe_points):
            by_path.setdefault(curve.data_path, []).append(curve)
    channels = {}
    for path, curves in by_path.items():
        try:
            value = armature.path_resolve(path)
            # A switch that is a menu gives the name of its item, and its curve has the number.
            now = np.array(0 if is_switch(path) and isinstance(value, str) else value, float, ndmin=1)
        except ValueError:  # its bone is gone, or it is no number
            continue
        keys = [_keys_of(curve) for curve in curves]
        kinds = {frame: kind for _, own in keys for frame, kind in own.items()}
        if not (frames := [frame for frame in kinds if not staging or staging.has_key(path, frame)]):
            continue
        values = np.tile(now, (len(frames), 1))
        for curve, (own, _) in zip(curves, keys, strict=True):
            values[:, curve.array_index] = [own[at] if at in own else curve.evaluate(at) for at in frames]
        points = {
            frame: Point(row, _kind_names()[kinds[frame]]) for frame, row in zip(frames, values, strict=True)
        }
        channels[path] = Channel(path, curves[0].group.name if curves[0].group else "", points=points)
    return channels


def stepped_at(channel: Channel, frames: list[int]) -> Array:
    """Return a channel's values at these frames, with each key held until the next."""
    keys = sorted(channel.points)
    held = (np.searchsorted(keys, frames, "right") - 1).clip(0)
    return np.array([channel.points[keys[number]].values for number in held])


@contextmanager
def undisturbed(armature: bpy.types.Object) -> Iterator[None]:
    """Afterwards, give a rig back its action, and its pose and switches where those are not keyed."""
    animation, bones = armature.animation_data, armature.pose.bones
    action, slot = animation.action, animation.action_slot
    posed = {bone.name: bone.matrix_basis.copy() for bone in bones}
    switched = [
        (bone, name, value)
        for bone in bones
        for name, value in bone.items()
        if isinstance(value, int | float)
    ]
    try:
        yield
    finally:
        for name, basis in posed.items():
            bones[name].matrix_basis = basis
        for bone, name, value in switched:
            bone[name] = value
        animation.action = action
        if action:
            animation.action_slot = slot
