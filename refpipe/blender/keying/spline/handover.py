"""What a move that is played once needs beyond its keys: a root that changes speed and turns, and feet that
stay on the ground while it does."""

from dataclasses import replace

import numpy as np

from refpipe.blender.keying.channels import Channels, channels_of
from refpipe.blender.keying.curves import Handles
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.spline.feet import Planted
from refpipe.blender.rigs.controls import Controls, Setting, one_of
from refpipe.blender.rigs.protocol import Rig
from refpipe.core.rotations import apply, nearest

MOMENT = 0.05  # frames, over which a slope is measured


def root_at(rig: Rig, root: str, performance: Performance, frame: float) -> Setting:
    travel = performance.carried(frame) - performance.removed(frame)
    if not performance.way:
        return Setting(np.eye(3), rig.shift(root, travel))
    turn, at_rest = (
        performance.turned(frame),
        rig.rest.matrix @ np.array(rig.armature.data.bones[root].matrix_local),
    )
    axes, off = nearest(at_rest[:3, :3]), at_rest[:3, 3] - performance.way.origin
    return Setting(axes.T @ turn @ axes, rig.shift(root, travel + apply(turn, off) - off))


def beside_an_idle(performance: Performance) -> list[int]:
    """Return the frames on which the trunk needs a breakdown, to leave or meet an idle at its slow speed."""
    handover, keys, on = performance.blocking.handover, performance.blocking.keys, performance.options.on
    if not (handover and performance.options.splined):
        return []
    ends = {keys[0].frame + on: handover.leaves, keys[-1].frame - on: handover.enters}
    return [frame for frame, loop in ends.items() if loop == "idle"]


def _aim(rig: Rig, channels: Channels, frame: int, before: Controls, after: Controls) -> None:
    """Give some controls the slopes that take them from one setting to another in a MOMENT."""
    for path, two in channels_of(rig.armature, {0: before, 1: after}, {}, "", {}).items():
        if point := channels[path].points.get(frame):
            first, second = (one.values for one in two.points.values())
            is_flipped = path.endswith("quaternion") and first @ point.values < 0
            slope = (second - first) / MOMENT * (-1 if is_flipped else 1)
            channels[path].points[frame] = replace(point, handles=Handles.smooth(slope))


def follow_the_way(rig: Rig, performance: Performance, channels: Channels, planted: list[Planted]) -> None:
    """Give the root its true slopes, and a planted foot, which hangs from it, the opposite ones."""
    around = np.array([-MOMENT, MOMENT]) / 2
    if root := rig.root:
        for key in performance.blocking.keys:
            before, after = ({root: root_at(rig, root, performance, at)} for at in key.frame + around)
            _aim(rig, channels, key.frame, before, after)
    if not (feet := rig.feet):
        return
    for span in planted:
        control = feet.control(span.side)
        frames = np.arange(span.first, span.last + 1)
        times = performance.blocking.time_of(frames).clip(span.plant.start, span.plant.end)
        posed = performance.poses(times.repeat(2), (frames[:, None] + around).ravel())
        solved = {control: feet.solve(span.side, posed.pose, posed.footings[span.side])[control]}
        for number, frame in enumerate(frames.tolist()):
            _aim(rig, channels, frame, one_of(solved, 2 * number), one_of(solved, 2 * number + 1))
