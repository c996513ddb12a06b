"""Check a splined action between its keys, and nudge the keys until no leg stretches and no foot scrapes."""

from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.curves import Channel, bone_path, write
from refpipe.blender.keying.performance import Nudges, Performance
from refpipe.blender.keying.spline.feet import Planted
from refpipe.blender.keying.spline.handover import beside_an_idle
from refpipe.blender.rigs.controls import evaluated
from refpipe.blender.rigs.protocol import IkFeet, Rig
from refpipe.core.arrays import Array, norm
from refpipe.core.blocking import Blocking
from refpipe.core.contacts import covered
from refpipe.core.rotations import UP
from refpipe.core.skeleton import SIDES, joints

# Lengths here are in legs.
# A swinging foot clears the ground by this much, or by STEEPNESS times its distance from a plant.
CLEARANCE, STEEPNESS = 0.016, 0.45
# A larger nudge would change the pose, and a smaller fault cannot be seen.
FURTHEST_NUDGE, CLOSE_ENOUGH = 0.06, 4e-4
# Any straighter than this, a knee snaps from one frame to the next.
SOFT_REACH = 0.996
# Plants nearer together than this say nothing of the slope between them.
SHORTEST_STEP = 0.1
# Raising a foot shortens the leg only if the foot hangs at least this far below the hip.
HANGING = 0.5
# A key that has little say at a faulty frame would have to move far to mend it, so its say counts as no less.
LEAST_SAY = 0.4
# A nudge bends the curve on either side of its key, so the frames there are checked again.
ROUNDS = 7


def _scrape(foot: Array, ends: list[Planted], leg: float, clearance: float) -> float:
    """Return how far a swinging foot must rise to clear the ground between the plants at its ends."""
    if not ends:
        return 0.0
    sole, ball = foot[1:], foot[2]
    plants = np.array([span.plant.target.ball for span in ends])
    step, rise = (plants[-1] - plants[0]) * [1, 1, 0], plants[-1, 2] - plants[0, 2]
    if any(span.plant.target.slope for span in ends) and norm(step) > SHORTEST_STEP * leg:
        ground = plants[0, 2] + (sole - plants[0]) @ step / (step @ step) * rise
    else:
        ground = plants[:, 2].min()
    from_a_plant = float(norm((ball - plants)[:, :2]).min())
    return min(clearance * leg, STEEPNESS * from_a_plant) - float((sole[:, 2] - ground).min())


def _plants_around(planted: list[Planted], frame: int) -> list[Planted]:
    """Return the plant before a frame and the one after it, where there are any."""
    earlier = [span for span in planted if span.last < frame]
    later = [span for span in planted if span.first > frame]
    return earlier[-1:] + later[:1]


def straightness(performance: Performance, stays_straight: bool) -> dict[int, Array]:
    """Return the reach that each leg may have on each frame."""
    blocking, body = performance.blocking, performance.motion.body
    frames = np.arange(blocking.keys[0].frame, blocking.keys[-1].frame + 1)
    at = joints(body, performance.motion.at(blocking.time_of(frames)))
    posed = np.column_stack([norm(at[f"hip.{side}"] - at[f"ankle.{side}"]) / body.leg for side in SIDES])
    return dict(zip(frames.tolist(), np.maximum(posed * stays_straight, SOFT_REACH), strict=True))


def faults_at(
    rig: Rig,
    feet: IkFeet,
    performance: Performance,
    frame: int,
    planted: list[Planted],
    reaches: Array,
    clearance: float = CLEARANCE,
) -> Array:
    """Return how far the hips must drop at this frame, and how far each foot must rise."""
    bpy.context.scene.frame_set(frame)
    posed, leg, faults = evaluated(rig.armature), rig.rest.body.leg, np.zeros(3)
    for column, side in enumerate(SIDES, 1):
        hip = np.array(posed.matrix_world @ posed.pose.bones[rig.joints[f"thigh.{side}"]].head)
        foot = feet.asked(side)
        height, out = hip[2] - foot[0, 2], norm((hip - foot[0])[:2])
        out_of_reach = height - np.sqrt(max((reaches[column - 1] * leg) ** 2 - out**2, 0))
        own = [span for span in planted if span.side == side]
        if any(span.covers(frame) for span in own):
            faults[0] = max(faults[0], out_of_reach)
        else:
            scrape = _scrape(foot + performance.removed(frame), _plants_around(own, frame), leg, clearance)
            faults[column] = max(out_of_reach if height > HANGING * leg else 0, scrape, 0)
    return faults


def _spread(frames: Array, free: Array, faults: dict[int, float]) -> Array:
    """Return the least that the free keys of a curve must move to mend these faults."""
    moves = np.zeros(len(frames))
    for frame, fault in faults.items():
        after = min(int(np.searchsorted(frames, frame, "right")), len(frames) - 1)
        around = slice(after - 1, after + 1)
        share = (frame - frames[after - 1]) / (frames[after] - frames[after - 1])
        say = np.array([1 - share, share]) * free[around]
        moves[around] = np.maximum(moves[around], fault * say / max(say @ say, LEAST_SAY))
    return moves


def _near_a_contact(performance: Performance, frame: int) -> bool:
    times = performance.blocking.time_of(frame + np.arange(-1, 2))
    return bool(covered(performance.motion.rests, times).any())


def free_keys(performance: Performance, frames: Array, down: list[Planted]) -> Array:
    """Say which keys may move. Not a planted foot's; nor any that would drag a resting knee or seat along."""
    return np.array(
        [not _near_a_contact(performance, f) and not any(span.covers(f) for span in down) for f in frames]
    )


def _tied_keys(blocking: Blocking) -> list[Sequence[int]]:
    """Return the frames that must move alike: those of a hold, and the ends of a cycle."""
    holds = (range(posed.frame, last.frame + 1) for posed, last in blocking.held_poses)
    ends = blocking.keys[0].frame, blocking.keys[-1].frame
    return [*holds, *[ends] * bool(blocking.cycle_frames)]


def shared_poses(performance: Performance) -> set[int]:
    """Return the frames on which one action of a set may hand over to another, and so must stay as posed."""
    keys = performance.blocking.keys
    if performance.blocking.cycle_frames:
        return {key.frame for key in keys if key.kind == "contact" or key in (keys[0], keys[-1])}
    return {keys[0].frame, keys[-1].frame, *beside_an_idle(performance)} if performance.way else set()


def _move_keys(channel: Channel, frames: Array, moves: Array) -> None:
    for frame, move in zip(frames.tolist(), moves, strict=True):
        channel.points[frame] = replace(channel.points[frame], values=channel.points[frame].values + move)


def _bent_by(moved: Array, keys: Array, frames: Array) -> Array:
    """Say which frames lie within two keys of one that has moved."""
    return np.asarray(np.convolve(moved, np.ones(4))[1:-1][np.searchsorted(keys, frames)] > 0)


def movers_of(rig: Rig, feet: IkFeet, planted: list[Planted]) -> list[tuple[str, Array, list[Planted]]]:
    """For each column of a fault: the control, the way in which it moves, and the plants that hold it."""
    own = ((feet.control(side), UP, [span for span in planted if span.side == side]) for side in SIDES)
    return [(rig.centre, -UP, []), *own]


def find_nudges(
    rig: Rig,
    feet: IkFeet,
    performance: Performance,
    action: bpy.types.Action,
    channels: dict[str, Channel],
    planted: list[Planted],
    fixed: set[int],
) -> Nudges:
    """Lower the keys of the hips and raise those of swinging feet, but none on a `fixed` frame.

    In a cycle, hips over a straight leg stay too. Return how far each key was moved.
    """
    blocking, leg = performance.blocking, rig.rest.body.leg
    movers = movers_of(rig, feet, planted)
    places = [channels[bone_path(control, ".location")] for control, _, _ in movers]
    nudges = {frame: np.zeros(3) for channel in places for frame in channel.points}
    suspects = np.arange(blocking.keys[0].frame, blocking.keys[-1].frame)
    reaches, fixed = straightness(performance, bool(blocking.cycle_frames)), fixed | shared_poses(performance)
    straight = [
        key.frame
        for key in blocking.keys
        if key.side and reaches[key.frame][SIDES.index(key.side)] > SOFT_REACH
    ]
    for _ in range(ROUNDS):
        faults = {f: faults_at(rig, feet, performance, f, planted, reaches[f]) for f in suspects.tolist()}
        changed = np.zeros(len(suspects), bool)
        for column, (channel, (control, way, down)) in enumerate(zip(places, movers, strict=True)):
            frames = np.array(sorted(channel.points))
            seen = {
                frame: fault[column] for frame, fault in faults.items() if fault[column] > CLOSE_ENOUGH * leg
            }
            stay = [*fixed, *straight * (control == rig.centre)]
            moves = _spread(frames, free_keys(performance, frames, down) & ~np.isin(frames, stay), seen)
            for tied in (np.isin(frames, tied) for tied in _tied_keys(blocking)):
                moves[tied] = moves[tied].max(initial=0)
            moves = np.minimum(moves, [FURTHEST_NUDGE * leg - nudges[frame][column] for frame in frames])
            if moves.any():
                for frame, move in zip(frames, moves, strict=True):
                    nudges[frame][column] += move
                _move_keys(channel, frames, rig.shift(control, np.outer(moves, way)))
                write(action, [channel], bool(blocking.cycle_frames))
                changed |= _bent_by(moves > 0, frames, suspects)
        if not len(suspects := suspects[changed]):
            break
    return {frame: moves for frame, moves in nudges.items() if moves.any()}
