"""What the animator has done to a blocking: which of its keys they changed, moved, added and deleted."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import bpy
import numpy as np

from refpipe.blender.keying.action import key_action
from refpipe.blender.keying.channels import Channels, is_switch, read_channels, stepped_at, undisturbed
from refpipe.blender.keying.curves import bone_path, playing_on
from refpipe.blender.keying.handwork.hand_curves import read_curve
from refpipe.blender.keying.handwork.overlay import SAME
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.controls import rotation_path
from refpipe.blender.rigs.protocol import Rig
from refpipe.core.arrays import Array, norm
from refpipe.core.blocking import Blocking, Key
from refpipe.core.errors import RefpipeError
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.results.handwork import HandEdits, HandPose

# A frame holds a whole pose if this share of the channels that move have a key on it.
WHOLE = 0.5
# Costs of pairing a key with one of refpipe's, beside the share of its channels that differ. Left unpaired,
# the two cost a little more than a key that was wholly reposed, and less than one that was moved as well.
MOVED, UNPAIRED = 0.5, 0.55
ROTATIONS = ("rotation_quaternion", "rotation_euler", "rotation_axis_angle")
LATER = 1e-4  # seconds a frame: a key beyond the footage holds its nearest pose, and still comes after it


def _pairs(frames: list[int], keys: tuple[Key, ...], unlike: Array) -> dict[int, Key]:
    """Pair the animator's frames with refpipe's keys, in order, at the least cost."""
    paired = unlike + MOVED * (np.array(frames)[:, None] != [key.frame for key in keys])
    cost = UNPAIRED * np.add.outer(np.arange(len(frames) + 1), np.arange(len(keys) + 1))
    for row, column in product(range(len(frames)), range(len(keys))):
        skipping = min(cost[row, column + 1], cost[row + 1, column]) + UNPAIRED
        cost[row + 1, column + 1] = min(cost[row, column] + paired[row, column], skipping)
    pairs, row, column = {}, len(frames), len(keys)
    while row and column:
        if cost[row, column] == cost[row - 1, column - 1] + paired[row - 1, column - 1]:
            row, column = row - 1, column - 1
            pairs[frames[row]] = keys[column]
        elif cost[row - 1, column] <= cost[row, column - 1]:
            row -= 1
        else:
            column -= 1
    return pairs


def _forgive_rounding(rig: Rig, own: Channels, written: Channels) -> None:
    """A rig in centimetres shows the rounding of a key's time as a hundred times the move."""
    for name in rig.travelling():
        path, unit = bone_path(name, ".location"), norm(rig.shift(name, UP)) / rig.rest.metres
        for frame, point in own[path].points.items() if path in own and path in written else ():
            was = written[path].points.get(frame)
            if was and abs(point.values - was.values).max() <= SAME * unit:
                written[path].points[frame] = point


@dataclass(frozen=True)
class Edits:
    own: Channels  # the action as it is now
    written: Channels  # and as refpipe keyed it
    frames: list[int]  # of its whole poses
    pairs: dict[int, Key]  # which of refpipe's keys each of those is

    @classmethod
    def of(cls, rig: Rig, performance: Performance) -> "Edits":
        """Compare the rig's action with a fresh keying of its performance. The rig is left as it was."""
        animation = rig.armature.animation_data
        own = read_channels(rig.armature) if animation and animation.action and animation.action_slot else {}
        moving = [
            channel for channel in own.values() if len(channel.points) > 1 and channel.group in rig.keyed()
        ]
        if not moving:
            raise RefpipeError(
                f"'{rig.armature.name}' has no action with two keys.", "Assign its blocking, and save."
            )
        counts = Counter(frame for channel in moving for frame in channel.points)
        frames = sorted(frame for frame, count in counts.items() if count >= WHOLE * max(counts.values()))
        with undisturbed(rig.armature):
            fresh = key_action(rig, performance, "Written")
            written = read_channels(rig.armature)
        bpy.data.actions.remove(fresh)
        _forgive_rounding(rig, own, written)
        keys = performance.blocking.keys
        keyed = [key.frame for key in keys]
        compared = [
            (stepped_at(channel, frames), stepped_at(written[channel.path], keyed))
            for channel in moving
            if channel.path in written
        ]
        if frames == keyed:  # then any other pairing leaves two unpaired, and usually costs more than this
            changed = sum((abs(now - was).max(-1) > SAME).sum() for now, was in compared)
            if changed / len(moving) < 2 * UNPAIRED:
                return cls(own, written, frames, dict(zip(frames, keys, strict=True)))
        unlike = np.zeros((len(frames), len(keys)))
        for now, was in compared:
            unlike += (abs(now[:, None] - was).max(-1) > SAME) / len(moving)
        return cls(own, written, frames, _pairs(frames, keys, unlike))

    def _repeats(self, frame: int, before: int) -> bool:
        return all(
            np.ptp(stepped_at(channel, [before, frame]), axis=0).max() <= SAME
            for channel in self.own.values()
        )

    def _is_as_written(self, frame: int, key: Key) -> bool:
        return all(
            path in self.written
            and abs(stepped_at(channel, [frame]) - stepped_at(self.written[path], [key.frame])).max() <= SAME
            for path, channel in self.own.items()
            if self._is_posed(path)
        )

    @cached_property
    def holds_left_alone(self) -> frozenset[int]:
        """Both ends of each of refpipe's holds whose poses have not been changed."""
        ends = (
            pair
            for pair in pairwise(self.frames)
            if set(pair) <= self.pairs.keys()
            and self.pairs[pair[1]].kind == "hold"
            and self.pairs[pair[0]].pose_time == self.pairs[pair[1]].pose_time
        )
        return frozenset(
            frame
            for pair in ends
            if all(self._is_as_written(f, self.pairs[f]) for f in pair)
            for frame in pair
        )

    def blocking(self, original: Blocking, motion: Motion) -> Blocking:
        """Return the blocking that the action now is. An added key shows a moment between its neighbours'."""
        anchors = sorted(self.pairs) or [key.frame for key in original.keys]
        times = (
            [self.pairs[frame].time for frame in anchors]
            if self.pairs
            else [key.time for key in original.keys]
        )
        keys: list[Key] = []
        for frame in self.frames:
            time = float(np.interp(frame, anchors, times)) + LATER * (
                frame - np.clip(frame, anchors[0], anchors[-1])
            )
            key = replace(self.pairs.get(frame) or Key.of(motion, frame, time, "extreme", time), frame=frame)
            is_held = key.kind == "hold" and keys and {frame, keys[-1].frame} <= self.holds_left_alone
            if is_held or (keys and self._repeats(frame, keys[-1].frame)):
                key = replace(key, kind="hold", side=None, role=None, pose_time=keys[-1].pose_time)
            elif key.kind == "hold" or frame not in self.pairs:
                key = replace(key, kind="extreme", role="pose", pose_time=key.time)
            keys.append(key)
        return original.with_keys(keys).touching(motion)

    def _is_posed(self, path: str) -> bool:
        """Say whether refpipe keys this too, if perhaps as another kind of rotation."""
        owner, _, attribute = path.rpartition(".")
        kinds = ROTATIONS if attribute in ROTATIONS else ()
        return path in self.written or any(f"{owner}.{kind}" in self.written for kind in kinds)

    def _changed_frames(self, posed: Channels) -> set[int]:
        changed = {frame for frame in self.frames if frame in self.pairs and self.pairs[frame].frame != frame}
        for path, channel in posed.items():
            written = self.written.get(path)
            for frame, point in channel.points.items():
                was = written and written.points.get(frame)
                if not was or abs(point.values - was.values).max() > SAME:
                    changed.add(frame)
        return changed

    def by_hand(self, rig: Rig, original: Blocking) -> HandEdits:
        """Return the poses that differ from refpipe's, the keys that have gone, and all other curves."""
        scene, armature, poses = bpy.context.scene, rig.armature, {}
        now, bones = scene.frame_current, armature.pose.bones
        posed = {path: channel for path, channel in self.own.items() if self._is_posed(path)}
        turned = [bone for bone in bones if bone_path(bone.name, f".{rotation_path(bone)}") in posed]
        moved = [bone for bone in bones if bone_path(bone.name, ".location") in posed]
        for frame in sorted(self._changed_frames(posed)):
            scene.frame_set(frame)
            poses[frame] = HandPose(
                {bone.name: np.array(bone.matrix_basis.to_quaternion().to_matrix()) for bone in turned},
                {bone.name: np.array(bone.location) for bone in moved},
                {
                    path: (one.group, stepped_at(one, [frame])[0])
                    for path, one in posed.items()
                    if is_switch(path)
                },
            )
        scene.frame_set(now)
        curves = playing_on(armature)
        return HandEdits(
            poses,
            tuple(key.frame for key in original.keys if key.frame not in self.frames),
            [
                read_curve(armature, c)
                for c in curves
                if len(c.keyframe_points) and not self._is_posed(c.data_path)
            ],
        )
