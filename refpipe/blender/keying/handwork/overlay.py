"""Lay the animator's own keys over refpipe's. Theirs stand exactly, and the breakdowns between
follow them.
"""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from refpipe.blender.keying.channels import Channels, channels_of, is_switch, stepped_at
from refpipe.blender.keying.curves import Channel, Point
from refpipe.blender.keying.tidy import AT_REST
from refpipe.blender.rigs.controls import Setting
from refpipe.core.arrays import Array, interpolate
from refpipe.results.handwork import HandPose

SAME = 2e-4  # in a curve's own units: under a tenth of a millimetre, or a fortieth of a degree


@dataclass(frozen=True)
class OwnKeys:
    channels: Channels
    # Whether these are all of the action's keys, so that one that they lack has been deleted.
    complete: bool
    # Of those, both ends of each hold that is as refpipe keyed it, and may therefore drift.
    left_alone: frozenset[int] = frozenset()

    @property
    def frames(self) -> set[int]:
        return {frame for channel in self.channels.values() for frame in channel.points}

    @property
    def posed(self) -> set[int]:
        return self.frames - self.left_alone


def _alike(path: str, values: Array, ours: Array) -> Array:
    """A quaternion and its negative are one rotation. Take the one that our curve is near."""
    return -values if path.endswith("quaternion") and values @ ours < 0 else values


def _changes(ours: Channel, own: Channel, keys: set[int], whose: OwnKeys) -> dict[int, Array]:
    """Return how far the animator has moved the curve, at each frame where that is known."""
    frames = sorted(ours.points)
    values = np.array([ours.points[frame].values for frame in frames])
    changes = {} if whose.complete else dict.fromkeys(keys, np.zeros(values.shape[1]))
    for frame, point in own.points.items():
        was = np.array([np.interp(frame, frames, column) for column in values.T])
        changes[frame] = (_alike(ours.path, point.values, was) - was) * (frame not in whose.left_alone)
        ours.points.setdefault(frame, Point(was, point.kind))
    return changes


def _overlay(ours: Channel, own: Channel, keys: set[int], whose: OwnKeys, planted: list[range]) -> None:
    changes = _changes(ours, own, keys, whose)
    known = np.array(sorted(changes))
    amounts = np.array([changes[frame] for frame in known])
    changed = abs(amounts).max(1) > SAME
    for frame in (keys & ours.points.keys()) - changes.keys():
        del ours.points[frame]
    frames = np.array(list(ours.points))
    moves, places = interpolate(frames, known, amounts), np.searchsorted(known, frames)
    # Beside a changed key the filmed speed means nothing, so Blender's own handle takes over.
    beside = np.pad(changed, (1, 2))
    disturbed = beside[places] | beside[places + 1] | (beside[places + 2] & np.isin(frames, known))
    # A planted foot goes with the keys of its own plant, and not with the swings on either side.
    for plant in reversed(planted):
        here, among = np.isin(frames, plant), np.isin(known, plant)
        among |= not among.any()
        moves[here], disturbed[here] = interpolate(frames[here], known[among], amounts[among]), False
    for row in np.flatnonzero(moves.any(1) | disturbed | np.isin(frames, list(own.points))):
        point = ours.points[frame := int(frames[row])]
        kind = own.points.get(frame, point).kind
        ours.points[frame] = Point(point.values + moves[row], kind, None if disturbed[row] else point.handles)


def _alone(own: Channel, keys: set[int], complete: bool, interpolation: str) -> Channel:
    """Return a channel that only the animator keys. Where they did not, it is at rest."""
    rest = AT_REST.get(own.path.rpartition(".")[2])
    others = {} if complete or rest is None else dict.fromkeys(keys, Point(np.array(rest, float)))
    return replace(own, interpolation=interpolation, points=others | own.points)


def overlay(
    channels: Channels, own: OwnKeys, keys: set[int], planted: dict[str, list[range]], interpolation: str
) -> None:
    """`keys` are the frames of whole poses, and `planted` those for which each foot's controls lie still."""
    for path, theirs in own.channels.items():
        ours, frames = channels.get(path), sorted(theirs.points)
        if ours is None or (own.complete and len(frames) == 1):
            channels[path] = _alone(
                theirs, keys, own.complete, "CONSTANT" if is_switch(path) else interpolation
            )
        elif not is_switch(path):
            _overlay(ours, theirs, keys, own, planted.get(ours.group, []))
        elif not np.array_equal(stepped_at(ours, frames), stepped_at(theirs, frames)):
            ours.points = theirs.points if own.complete else ours.points | theirs.points


def kept_keys(armature: bpy.types.Object, poses: dict[int, HandPose]) -> OwnKeys:
    """Return poses from another file as keys for this rig, less any bone that it lacks."""
    controls = {
        frame: {
            name: Setting(pose.rotations.get(name), pose.locations.get(name))
            for name in (*pose.rotations, *pose.locations)
            if name in armature.pose.bones
        }
        for frame, pose in poses.items()
    }
    channels = channels_of(armature, controls, dict.fromkeys(poses, "KEYFRAME"), "", {})
    for frame, pose in poses.items():
        for path, (bone, value) in pose.switches.items():
            channels.setdefault(path, Channel(path, bone)).points[frame] = Point(value)
    return OwnKeys(channels, complete=False)
