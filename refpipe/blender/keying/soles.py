"""Measure the keyed rig as Blender evaluates it."""

import bpy
import numpy as np

from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.spline.feet import planted_frames
from refpipe.blender.rigs.controls import evaluated
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.skins import skins_hidden
from refpipe.core.arrays import Array, norm
from refpipe.core.options import travels
from refpipe.core.rotations import FORWARD, UP
from refpipe.core.skeleton import LEG_METRES, SIDES


def soles_now(rig: Rig) -> Array:
    """Return the heel and the ball of each foot, in the world: (side, point, 3)."""
    posed, rest = evaluated(rig.armature), rig.rest
    heel = -FORWARD * rest.body.heel - UP * rest.body.ankle_height
    ball = FORWARD * rest.body.ball - UP * (rest.body.ankle_height - rest.body.ball_height)
    offsets, points = np.array([heel, ball]), []
    for side in SIDES:
        foot = posed.pose.bones[rig.joints[f"foot.{side}"]]
        move = np.array(posed.matrix_world @ foot.matrix @ foot.bone.matrix_local.inverted())
        from_ankle = offsets @ rest.parts[f"foot.{side}"].T / rest.scale
        points.append((np.array(foot.bone.head_local) + from_ankle) @ move[:3, :3].T + move[:3, 3])
    return np.array(points)


def _soles_at(rig: Rig, frames: list[int], known: dict[int, Array]) -> dict[int, Array]:
    soles = dict(known)
    if unknown := [frame for frame in frames if frame not in known]:
        with skins_hidden(rig.armature):
            for frame in unknown:
                bpy.context.scene.frame_set(frame)
                soles[frame] = soles_now(rig)
    return soles


def inspect_rig(
    rig: Rig, performance: Performance, known: dict[int, Array] | None = None
) -> dict[str, float]:
    """Return how far a planted foot moves and in which plant, and for a cycle how far its two ends differ.

    A frame is slow to evaluate, so the soles that are `known` at some frames are not read again.
    """
    if not travels(performance.options.parts):
        return {}  # the feet are another action's
    keys, scale = [key.frame for key in performance.blocking.keys], LEG_METRES / rig.rest.body.leg
    frames = (
        list(range(keys[0], keys[-1] + 1, performance.options.on)) if performance.options.splined else keys
    )
    shown = _soles_at(rig, frames, known or {})
    soles = {frame: shown[frame] + performance.removed(frame) for frame in frames}
    slides = np.zeros(max(len(performance.motion.plants), 1))
    for number, plant in enumerate(performance.motion.plants):
        if span := planted_frames(performance, plant):
            down = np.array([frame for frame in frames if span.covers(frame)], int)
            # Only a foot on IK is kept down to the nearest frame. Any other leaves as its plant ends.
            down = down if rig.feet else down[plant.covers(performance.moments(down))]
            track = np.array([soles[frame][SIDES.index(plant.side)] for frame in down.tolist()])
            if len(track) > 1:  # the foot rolls, so whichever point stays is the planted one
                slides[number] = norm(np.diff(track, axis=0)).min(1).max()
    figures = {"slide_cm": round(100 * float(slides.max()) * scale, 2)}
    if slides.any():
        figures["worst_plant"] = int(slides.argmax())
    if performance.blocking.cycle_frames:
        seam = soles[keys[-1]] - performance.carried(keys[-1]) - soles[keys[0]] + performance.carried(keys[0])
        figures["seam_mm"] = round(1000 * float(norm(seam).max()) * scale, 2)
    return figures
