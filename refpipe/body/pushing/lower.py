"""Push the stance, the crouch and the lunge, and keep a body that is at rest over its feet."""

from itertools import combinations, pairwise

import numpy as np

from refpipe.body.flight import flights
from refpipe.body.limbs import legs_to
from refpipe.body.pushing.amounts import Amounts, shortened, within
from refpipe.body.pushing.neutral import Neutral, hips_over_the_ground
from refpipe.core.arrays import Array, Seconds, dot, ease, norm, smooth, unit
from refpipe.core.contacts import FLOOR, Span
from refpipe.core.motion import Motion
from refpipe.core.rotations import apply, facing_of
from refpipe.core.skeleton import SIDES, Joints, Pose, centre_of_gravity, joints

# In legs: the widest stance, the deepest crouch, and the furthest that a lunge is added to.
WIDEST_STANCE, DEEPEST_CROUCH, FURTHEST_LUNGE = 1.6, 0.7, 0.15
# Against 1 for a stance: how firmly a plant keeps its place on the floor, and on a step or by a remark.
STAYS, STAYS_PUT = 0.03, 100
SHUFFLE = 0.05  # legs: plants of one foot that are this near go together as firmly as a stance holds
WEIGHT_SHIFT: Seconds = 0.12  # onto both feet, or off them
AT_REST = 0.35  # legs a second: a body whose weight goes faster may be off its feet
FOOT_BEARS = 0.06  # legs around the middle of a foot
LEGS_STAY_BEHIND = 0.85  # the weight goes this share of the way that the hips do


def _plant_moves(motion: Motion, neutral: Neutral, amounts: Amounts, weight: Array) -> Array:
    """Return (plants, 3): the least moves under which each stance is as much wider as was asked."""
    plants, at, leg = motion.plants, motion.joints(), motion.body.leg
    own = np.eye(len(plants))
    is_fixed = [
        one.declared or one.target.name != FLOOR or not weight[one.covers(motion.times)].all()
        for one in plants
    ]
    rows, wanted = [*(own * np.where(is_fixed, STAYS_PUT, STAYS))], [np.zeros(3)] * len(plants)
    for (a, one), (b, other) in combinations(enumerate(plants), 2):
        both = one.overlaps(other.start, other.end) and one.covers(motion.times) & other.covers(motion.times)
        if one.side != other.side and np.any(both):
            apart = (at[one.joint] - at[other.joint])[both].mean(0) * [1, 1, 0]
            wider = amounts.of_move(unit(apart) * max(norm(apart) - neutral.stance, 0)) * amounts.stance
            rows.append(own[a] - own[b])
            wanted.append(shortened(WIDEST_STANCE * leg - norm(apart), wider))
    for side in SIDES:
        for (a, one), (b, other) in pairwise(pair for pair in enumerate(plants) if pair[1].side == side):
            step = float(norm(np.subtract(one.target.ball, other.target.ball))) / (SHUFFLE * leg)
            rows.append((own[a] - own[b]) * min(1 / max(step, 1e-6) ** 2, STAYS_PUT))
            wanted.append(np.zeros(3))
    return np.asarray(np.linalg.lstsq(np.array(rows), np.array(wanted))[0])


def foot_moves(motion: Motion, neutral: Neutral, amounts: Amounts, weight: Array) -> Array:
    """Return (n, 2, 3). A foot moves all through a plant alike, and changes over in the air."""
    moves = np.zeros((len(motion.times), len(SIDES), 3))
    if not (amounts.stance and motion.plants):
        return moves
    by_plant = _plant_moves(motion, neutral, amounts, weight)
    for column, side in enumerate(SIDES):
        own = [(one, move) for one, move in zip(motion.plants, by_plant, strict=True) if one.side == side]
        moves[:, column] = own[0][1] if own else 0
        for (lifts, was), (lands, now) in pairwise(own):
            swung = ease((motion.times - lifts.end) / max(lands.start - lifts.end, motion.step))
            moves[:, column] += np.outer(swung, now - was)
    return moves


def rises(motion: Motion, neutral: Neutral, amounts: Amounts, weight: Array) -> tuple[Array, Array]:
    """Return how far the hips go up for deeper crouches, and the whole body for higher jumps."""
    times, height = motion.times, motion.pose.hips[:, 2]
    dip, jump = (neutral.height - hips_over_the_ground(motion)).clip(0), np.zeros(len(times))
    for start, end in flights(motion):
        if (aloft := Span(start, end).covers(times)).any():
            ends = np.flatnonzero(aloft)[[0, -1]]
            dip[aloft] = np.interp(times[aloft], times[ends], dip[ends])
            jump[aloft] = (height[aloft] - np.interp(times[aloft], times[ends], height[ends])).clip(0)
    more = amounts.bounce * weight
    return -within(DEEPEST_CROUCH * motion.body.leg - dip, dip * more), jump * more


def lunges(motion: Motion, neutral: Neutral, amounts: Amounts, weight: Array) -> Array:
    """Return the moves that take the hips further out over both feet."""
    at, on_both = (
        motion.joints(),
        smooth(1.0 * (motion.planted("L") & motion.planted("R")), WEIGHT_SHIFT / motion.step),
    )
    over_feet = (at["hips"] - (at["ankle.L"] + at["ankle.R"]) / 2) * [1, 1, 0]
    out = amounts.of_move(over_feet - apply(facing_of(motion.pose["pelvis"]), neutral.lunge))
    return shortened(FURTHEST_LUNGE * motion.body.leg, out * (amounts.lunge * weight * on_both)[:, None])


def _off_the_feet(at: Joints, down: Array) -> Array:
    """Return the level way to the centre of gravity from the nearest point between the feet that are down."""
    left, right = ((at[f"heel.{side}"] + at[f"tip.{side}"]) / 2 * [1, 1, 0] for side in SIDES)
    centre, line = centre_of_gravity(at) * [1, 1, 0], right - left
    along = (dot(centre - left, line) / np.maximum(dot(line, line), 1e-9)).clip(1 - down[0], down[1])
    return np.asarray(centre - left - line * along[:, None])


def balanced(motion: Motion, pose: Pose, ankles: Array, weight: Array) -> Pose:
    """Shift a pushed pose so that, at rest, its weight is no further off its feet than the performer's."""
    body, blur, at = motion.body, WEIGHT_SHIFT / motion.step, motion.joints()
    down = np.array([smooth(1.0 * motion.planted(side), blur) for side in SIDES])
    speed = smooth(norm(np.gradient(centre_of_gravity(at), motion.times, axis=0)), blur) / body.leg
    at_rest = (1 - ease(speed / AT_REST - 1)) * down.max(0) * weight.clip(0, 1)
    allowed = np.maximum(norm(_off_the_feet(at, down)), FOOT_BEARS * body.leg)
    off = _off_the_feet(joints(body, legs_to(body, pose, ankles)), down)
    back = unit(off) * ((norm(off) - allowed).clip(0) * at_rest / LEGS_STAY_BEHIND)[:, None]
    return pose.moved(-smooth(back, blur / 2))
