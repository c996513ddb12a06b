"""Check a splined action between its keys, and nudge the keys until no leg stretches and no foot scrapes."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.curves import Channel, bone_path, write
from refpipe.blender.keying.performance import Nudges, Performance
from refpipe.blender.keying.spline import Planted
from refpipe.blender.rigs.rigify.rig import Poser
from refpipe.body.feet import ankle_over_ball
from refpipe.core.arrays import Array, norm
from refpipe.core.contacts import covered
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply
from refpipe.core.skeleton import SIDES, Side

# In legs: a swinging foot clears the ground by this much, or by STEEPNESS times its distance from a plant.
CLEARANCE, STEEPNESS = 0.016, 0.45
FURTHEST_NUDGE, CLOSE_ENOUGH = 0.06, 4e-4
# Any straighter than this, a knee snaps from one frame to the next.
SOFT_REACH = 0.996
ROUNDS = 7


def _leg(poser: Poser, bones: bpy.types.bpy_prop_collection, side: Side) -> tuple[Array, Array]:
    """Return the hip, and the ankle, heel, ball and tip where the controls ask for them, in the world."""
    rest, body = poser.rest, poser.rest.body
    foot, heel, toe = (
        bones[poser.names.controls[f"{role}.{side}"]] for role in ("foot_ik", "heel_ik", "toe_ik")
    )
    lying, move = rest.parts[f"foot.{side}"], foot.matrix @ foot.bone.matrix_local.inverted()
    flat = rest.turn @ np.array(move.to_3x3()) @ lying
    roll = (
        np.array(heel.matrix_basis.to_quaternion().to_exponential_map())
        @ np.array(heel.bone.matrix_local.to_3x3()).T
        @ lying[:, 0]
    )
    placed = np.array(
        [
            bones[poser.names.joints[f"thigh.{side}"]].head,
            move @ poser.rig.data.bones[poser.names.joints[f"foot.{side}"]].head_local,
        ]
    )
    hip, ankle = placed * rest.scale @ rest.turn.T + rest.origin
    ankle += ankle_over_ball(body, flat, np.array(roll)) - ankle_over_ball(body, flat, np.array(0.0))
    rolled, bent = (
        flat @ about(LEFT, roll),
        rest.turn @ np.array((toe.matrix @ toe.bone.matrix_local.inverted()).to_3x3()) @ lying,
    )
    ball = ankle + apply(rolled, FORWARD * body.ball - UP * (body.ankle_height - body.ball_height))
    soles = [
        ankle - apply(rolled, FORWARD * body.heel + UP * body.ankle_height),
        ball - UP * body.ball_height,
        ball + apply(bent, FORWARD * body.toe - UP * body.ball_height),
    ]
    return hip, np.array([ankle, *soles])


def _scrape(foot: Array, ends: list[Planted], leg: float) -> float:
    """Return how far a swinging foot must rise to clear the ground between the plants at its ends."""
    if not ends:
        return 0.0
    balls = np.array([span.plant.ball for span in ends])
    way = (balls[-1] - balls[0]) * [1, 1, 0]
    if any(span.plant.slope for span in ends) and norm(way) > 0.1 * leg:
        ground = balls[0, 2] + (foot[1:] - balls[0]) @ way / (way @ way) * (balls[-1, 2] - balls[0, 2])
    else:
        ground = balls[:, 2].min()
    away = float(norm((foot[2] - balls)[:, :2]).min())
    return min(CLEARANCE * leg, STEEPNESS * away) - float((foot[1:, 2] - ground).min())


def _faults(poser: Poser, performance: Performance, frame: int, planted: list[Planted]) -> Array:
    """Return how far the hips must drop at this frame, and how far each foot must rise."""
    bpy.context.scene.frame_set(frame)
    bones, leg = (
        poser.rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones,
        poser.rest.body.leg,
    )
    faults = np.zeros(3)
    for column, side in enumerate(SIDES, 1):
        hip, foot = _leg(poser, bones, side)
        span = hip - foot[0]
        short = span[2] - np.sqrt(max((SOFT_REACH * leg) ** 2 - span[:2] @ span[:2], 0))
        own = [one for one in planted if one.side == side]
        if any(one.first <= frame <= one.last for one in own):
            faults[0] = max(faults[0], short)
        else:
            ends = [one for one in own if one.last < frame][-1:] + [one for one in own if one.first > frame][
                :1
            ]
            faults[column] = max(
                short * (span[2] > 0.5 * leg), _scrape(foot + performance.removed(frame), ends, leg), 0
            )
    return faults


def _spread(frames: Array, free: Array, faults: dict[int, float]) -> Array:
    """Return the least that the free keys of a curve must move to mend these faults."""
    moves = np.zeros(len(frames))
    for frame, fault in faults.items():
        after = min(int(np.searchsorted(frames, frame, "right")), len(frames) - 1)
        share = (frame - frames[after - 1]) / (frames[after] - frames[after - 1])
        shares = np.array([1 - share, share]) * free[after - 1 : after + 1]
        if shares.any():
            moves[after - 1 : after + 1] = np.maximum(
                moves[after - 1 : after + 1], fault * shares / max(shares @ shares, 0.4)
            )
    return moves


def _near_a_contact(performance: Performance, frame: int) -> bool:
    times = performance.blocking.time_of(frame + np.arange(-1, 2))
    return bool(covered(performance.motion.contacts, times).any())


def find_nudges(
    poser: Poser,
    performance: Performance,
    action: bpy.types.Action,
    channels: dict[str, Channel],
    planted: list[Planted],
) -> Nudges:
    """Lower the torso's keys and raise those of swinging feet. Return how far each was moved."""
    blocking, leg = performance.blocking, poser.rest.body.leg
    names = [poser.names.controls[role] for role in ("torso", "foot_ik.L", "foot_ik.R")]
    nudges = {frame: np.zeros(3) for name in names for frame in channels[bone_path(name, ".location")].points}
    tied = [
        (a.frame, b.frame) for a, b in zip(blocking.keys, blocking.keys[1:], strict=False) if b.kind == "hold"
    ]
    tied += [(blocking.keys[0].frame, blocking.keys[-1].frame)] * bool(blocking.cycle_frames)
    suspects = np.arange(blocking.keys[0].frame, blocking.keys[-1].frame)
    # A nudge would drag a resting knee or seat along, and breakdowns keep such frames true already.
    pinned = {frame for frame in nudges if _near_a_contact(performance, frame)}
    for _ in range(ROUNDS):
        faults = {frame: _faults(poser, performance, frame, planted) for frame in suspects.tolist()}
        touched = np.zeros(len(suspects), bool)
        for column, name in enumerate(names):
            channel = channels[bone_path(name, ".location")]
            frames = np.array(sorted(channel.points))
            down = [span for span in planted if column and span.side == SIDES[column - 1]]
            free = np.array(
                [
                    frame not in pinned and not any(span.first <= frame <= span.last for span in down)
                    for frame in frames
                ]
            )
            moves = _spread(
                frames,
                free,
                {
                    frame: fault[column]
                    for frame, fault in faults.items()
                    if fault[column] > CLOSE_ENOUGH * leg
                },
            )
            for pair in tied:
                moves[np.searchsorted(frames, pair)] = moves[np.searchsorted(frames, pair)].max()
            moves = np.minimum(moves, [FURTHEST_NUDGE * leg - nudges[frame][column] for frame in frames])
            for frame, move in zip(frames.tolist(), moves, strict=True):
                point = channel.points[frame]
                channel.points[frame] = replace(
                    point, values=point.values + poser.shift(name, UP * move * (1 if column else -1))
                )
                nudges[frame][column] += move
            if moves.any():
                write(action, [channel], bool(blocking.cycle_frames))
                touched |= np.convolve(moves > 0, [1, 1, 1, 1])[1:-1][np.searchsorted(frames, suspects)] > 0
        if not len(suspects := suspects[touched]):
            break
    return {frame: moves for frame, moves in nudges.items() if moves.any()}
