"""Push one key of an action, on top of whatever the animator has done to it."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.channels import channels_of, undisturbed
from refpipe.blender.keying.curves import Channel, playing_on
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.tidy import STILL
from refpipe.blender.rigs.controls import Controls, Setting, one_of, rotation_path
from refpipe.blender.rigs.protocol import Rig
from refpipe.body.pushing.amounts import Amounts
from refpipe.body.pushing.neutral import Neutral
from refpipe.body.pushing.push import pushed
from refpipe.core.arrays import Seconds
from refpipe.core.blocking import Blocking, Key
from refpipe.core.errors import UsageError

AROUND: Seconds = 0.9  # of the motion, on either side, says all that a pose's push depends on


def key_shown(blocking: Blocking, frame: int) -> Key:
    """Return the key whose pose a frame shows. That of a cycle's last is its first."""
    keys = blocking.keys[:-1] if blocking.cycle_frames else blocking.keys
    if blocking.cycle_frames and frame >= blocking.keys[-1].frame:
        return keys[0]
    return next((key for key in reversed(keys) if key.frame <= frame and key.kind != "hold"), keys[0])


def _frames_of(blocking: Blocking, key: Key) -> list[int]:
    """Return the frames on which a key's pose is keyed."""
    repeats = [frame for frame, posed in blocking.repeats.items() if posed == key.frame]
    closes = [blocking.keys[-1].frame] * bool(blocking.cycle_frames and key == blocking.keys[0])
    return [key.frame, *repeats, *closes]


def _changed(bone: bpy.types.PoseBone, was: Setting, now: Setting) -> Setting:
    """Return a control as it stands, changed as from one setting to the other."""
    own = np.array(bone.matrix_basis.to_quaternion().to_matrix())
    return Setting(
        None if now.rotation is None or was.rotation is None else now.rotation @ was.rotation.T @ own,
        None
        if now.location is None or was.location is None
        else np.array(bone.location) + now.location - was.location,
    )


def _rekey(armature: bpy.types.Object, channel: Channel, frame: int, beside: list[int]) -> None:
    """Move a channel's keys on one frame. A curve with none `beside` it is given them, so that those stay."""
    curves, standing = playing_on(armature), armature.path_resolve(channel.path)
    for axis, value in enumerate(channel.points[frame].values):
        if abs(change := value - standing[axis]) < STILL:
            continue
        curve = curves.find(channel.path, index=axis) or curves.new(
            channel.path, index=axis, group_name=channel.group
        )
        missing = {frame, *beside} - {round(key.co.x) for key in curve.keyframe_points}
        before = {
            one: curve.evaluate(one) if len(curve.keyframe_points) else standing[axis] for one in missing
        }
        for one, kept in before.items():
            curve.keyframe_points.insert(one, kept).interpolation = channel.interpolation
        key = next(key for key in curve.keyframe_points if round(key.co.x) == frame)
        for point in (key.co, key.handle_left, key.handle_right):
            point.y += change
        curve.update()


class Pusher:
    """It measures the performer once, so that a slider can be dragged."""

    def __init__(self, performance: Performance) -> None:
        neutral = Neutral.of(performance.motion)
        self._performance = performance
        self._neutral = neutral if performance.blocking.action == "other" else neutral.upright()

    def _controls(self, rig: Rig, key: Key, factor: float) -> Controls:
        """The stance stays as it is, since the keys on either side stand on the same feet."""
        performance, more = self._performance, factor - 1
        span = np.searchsorted(performance.motion.times, key.pose_time + np.array([-AROUND, AROUND]))
        amounts = Amounts(lean=more, twist=more, bounce=more, lunge=more, arms=more)
        motion = pushed(
            performance.motion.part(slice(*span)), performance.blocking.keys, self._neutral, amounts
        )
        further = replace(performance, scene=performance.scene.with_lead(motion), banks={})
        return one_of(rig.solve(further.poses(np.array([key.pose_time]), np.array([key.frame]))), 0)

    def push(self, rig: Rig, key: Key, factors: tuple[float, float], only: set[str] | None = None) -> None:
        """Take a key from the first of these factors to the second: every control, or `only` these."""
        armature, options, scene = rig.armature, self._performance.options, bpy.context.scene
        blocking, current = self._performance.blocking, scene.frame_current
        keyed = {round(point.co.x) for curve in playing_on(armature) for point in curve.keyframe_points}
        if key.frame not in keyed:
            raise UsageError(
                f"Frame {key.frame} has lost its key.", "Push a key that is still on its marker."
            )
        with undisturbed(armature), rig.posing(rig.switches(options.arms, options.legs)):
            was, now = (self._controls(rig, key, factor) for factor in factors)
        frames, every = _frames_of(blocking, key), [one.frame for one in blocking.keys]
        bones = [
            bone for bone in armature.pose.bones if bone.name in now and (only is None or bone.name in only)
        ]
        for frame in frames:
            scene.frame_set(frame)
            controls = {bone.name: _changed(bone, was[bone.name], now[bone.name]) for bone in bones}
            standing = {bone.name: np.array(getattr(bone, rotation_path(bone))) for bone in bones}
            beside = every[max(every.index(frame) - 1, 0) : every.index(frame) + 2]
            interpolation = "BEZIER" if options.splined else "CONSTANT"
            for channel in channels_of(armature, {frame: controls}, {}, interpolation, standing).values():
                _rekey(armature, channel, frame, [one for one in beside if one in keyed])
        scene.frame_set(current)
