"""Each key as a pose asset."""

import bpy
import numpy as np

from refpipe.blender.keying.curves import Channel, Point, bone_path, curves_of, write
from refpipe.blender.rigs.controls import location_axes
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.shot.ownership import posed_paths
from refpipe.core.arrays import Array, across
from refpipe.core.blocking import Key
from refpipe.core.rotations import UP


def add_pose_asset(rig: Rig, source: bpy.types.Action, key: Key, preview: Array) -> None:
    """Mark one key's pose. It is moved back over the origin, so that it applies anywhere."""
    values: dict[str, list[float]] = {}
    groups = {}
    posed = posed_paths(rig, ())
    for curve in (curve for curve in curves_of(source) if curve.data_path in posed):
        values.setdefault(curve.data_path, []).append(curve.evaluate(key.frame))
        groups[curve.data_path] = curve.group.name if curve.group else ""
    bones = rig.armature.data.bones
    for name in rig.travelling():  # one that has no curve is at rest
        values.setdefault(bone_path(name, ".location"), [0.0] * 3)
        groups[bone_path(name, ".location")] = name
    places = {bone_path(name, ".location"): location_axes(bones[name]) for name in rig.travelling()}
    ground = across(
        np.mean([axes @ values[path] for path, axes in places.items()], 0), rig.rest.standing @ UP
    )
    for path, axes in places.items():
        values[path] = list(values[path] - axes.T @ ground)
    action = bpy.data.actions.new(f"{source.name} {key.frame:03} {key.title}")
    action.slots.new("OBJECT", rig.armature.name)
    write(
        action,
        [Channel(path, groups[path], points={1: Point(np.array(row))}) for path, row in values.items()],
    )
    action.asset_mark()
    action.asset_data.tags.new(key.kind)
    picture = action.preview_ensure()
    picture.image_size = preview.shape[1], preview.shape[0]
    picture.image_pixels_float = (preview[::-1] / 255).ravel().tolist()
