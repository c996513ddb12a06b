"""Mend a spline between its keys, and move none of them.

A skeleton has the same key poses with controls as without. So where a leg would stretch or a foot go through
the floor, the hips or that foot get a breakdown of their own, in place of a nudge to the keys around it.
"""

import bpy
import numpy as np

from refpipe.blender.keying.curves import Channel, Handles, Point, bone_path, curves_of, write
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.spline.feet import Planted
from refpipe.blender.keying.spline.inbetweens import (
    FURTHEST_NUDGE,
    faults_at,
    free_keys,
    movers_of,
    shared_poses,
    straightness,
)
from refpipe.blender.rigs.protocol import IkFeet, Rig
from refpipe.core.arrays import Array

# In legs, for the hips and for each foot. A smaller fault is not worth a key that the animator must mind.
BEARABLE = 1e-3, 3e-3, 3e-3
ROUNDS = 3
MOMENT = 0.05  # frames, over which a slope is measured


def _breakdown(action: bpy.types.Action, channel: Channel, frame: int, move: Array) -> Point:
    """Return a key that lies off a curve by a move, and has its slope."""
    curves = [curves_of(action).find(channel.path, index=axis) for axis in range(3)]
    before, now, after = (
        np.array([one.evaluate(frame + by) for one in curves]) for by in (-MOMENT, 0, MOMENT)
    )
    return Point(now + move, "BREAKDOWN", Handles.smooth((after - before) / (2 * MOMENT)))


def add_breakdowns(
    rig: Rig,
    feet: IkFeet,
    performance: Performance,
    action: bpy.types.Action,
    channels: dict[str, Channel],
    planted: list[Planted],
    fixed: set[int],
) -> None:
    """Key the worst frame between each two keys that has a fault, unless it is `fixed`."""
    blocking, leg, reaches = performance.blocking, rig.rest.body.leg, straightness(performance, True)
    fixed = fixed | shared_poses(performance) | {key.frame for key in blocking.keys}
    frames = np.array([frame for frame in reaches if frame not in fixed and not blocking.is_held(frame)], int)
    gaps = np.searchsorted(sorted(fixed), frames)
    for _ in range(ROUNDS):
        faults = np.reshape(
            [faults_at(rig, feet, performance, f, planted, reaches[f], 0.0) for f in frames.tolist()], (-1, 3)
        )
        mended = set()
        for column, (control, way, down) in enumerate(movers_of(rig, feet, planted)):
            channel = channels[bone_path(control, ".location")]
            own = faults[:, column] * free_keys(performance, frames, down)
            # Where there is a breakdown already, mending it costs the animator nothing.
            bearable = np.where(np.isin(frames, list(channel.points)), min(BEARABLE), BEARABLE[column])
            faulty = set(gaps[own > bearable * leg].tolist())
            for worst in (np.argmax(own * (gaps == gap)) for gap in faulty):
                move = rig.shift(control, way * min(own[worst], FURTHEST_NUDGE * leg / ROUNDS))
                channel.points[int(frames[worst])] = _breakdown(action, channel, int(frames[worst]), move)
            if faulty:
                write(action, [channel], bool(blocking.cycle_frames))
            mended |= faulty
        # A new key bends its own stretch of the curve, and through Blender's handles those beside it.
        again = np.isin(gaps, [gap + by for gap in mended for by in (-1, 0, 1)])
        frames, gaps = frames[again], gaps[again]
