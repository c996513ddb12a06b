"""Hold the touches between performers, and keep their bodies out of each other."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from refpipe.body.flesh import flesh_of
from refpipe.body.hands import WRIST_BEND
from refpipe.body.holding.solve import held
from refpipe.body.holding.step import Step
from refpipe.body.holding.terms import FLESH_SLACK, Term
from refpipe.body.limbs import LIMB_OF, Limb, with_reach
from refpipe.body.surfaces import HEAD_RADIUS
from refpipe.body.together.beside import Beside
from refpipe.body.together.goals import Bond, Goal, beyond_reach, goals_of, sides_of, slid
from refpipe.body.together.places import PRESS, Wish, overlap, parting, shifted
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, norm, smooth, unit
from refpipe.core.contacts import Partner, in_order, joint_of, of_kind
from refpipe.core.motion import Motion
from refpipe.core.rotations import between, from_vector, inverse, nearest, to_vector
from refpipe.core.skeleton import SIDES, Pose, sided

REACHES_OUT: Seconds = 0.3  # over which a hand goes from its own path to a touch, and back
REACH_SLACK = 2e-3  # legs. The feet and the floor come first
FURTHEST_LEAN = np.radians(12)  # of a neck, before the bodies make room and again after
NECK_BLUR: Seconds = 0.08
SWAY_SLACK = 0.01
# Making room: the metres by which a second of it may be missed, how many legs a second a body may drift for
# it, and how many metres it may stray.
ROOM_SLACK, ROOM_DRIFT, ROOM_STRAY = 0.005, 0.15, 0.1
ROOM_ROUNDS = 4  # each move changes what overlaps, and which way is out
# The points of each limb that are kept out of the other performers, each as thick as one of the joints.
ARM_POINTS = {"elbow": "elbow", "forearm": "wrist", "wrist": "wrist"}
LEG_POINTS = {"knee": "knee", "ankle": "ankle"}
ARMS_AVOID, LEGS_AVOID = ("trunk", "hips", "head"), ("trunk", "hips", *sided(("leg", "shin")))


def _eased(times: Array, when: Array, values: Array) -> Array:
    """Spread values that are known at some samples over all, fading away from those."""
    known = times[when]
    after = np.searchsorted(known, times).clip(0, len(known) - 1)
    away = np.minimum(abs(known[after] - times), abs(known[(after - 1).clip(0)] - times))
    return np.asarray(interpolate(times, known, values) * (1 - ease(away / REACHES_OUT))[:, None])


def _overbent(pose: Pose, arm: Limb) -> Array:
    bend = np.arccos(dot(pose[arm.end][..., 2], pose[arm.lower][..., 2]).clip(-1, 1))
    return np.asarray((bend - WRIST_BEND).clip(0))


def _reached(motion: Motion, goals: Sequence[Goal]) -> Motion:
    """Take each hand to its goals, as far as the arm alone can."""
    pose, at, times = motion.pose, motion.joints(), motion.times
    for part in sided(("hand",)):
        if not (own := [goal for goal in goals if goal.part == part and goal.turns is not None]):
            continue
        arm = LIMB_OF[part]
        when, first = np.unique(np.concatenate([goal.when for goal in own]), return_index=True)
        points = np.concatenate([goal.points for goal in own])[first]
        turns = nearest(np.concatenate([goal.turns for goal in own if goal.turns is not None])[first])
        was = at[arm.last] - at[arm.root]
        span = was + _eased(times, when, points - at[arm.last][when])
        turning = _eased(times, when, to_vector(turns @ inverse(pose[part][when])))
        pose = with_reach(motion.body, pose, arm, norm(span), between(was, span))
        pose = pose.turned([part], from_vector(turning))
        # It is better that a hand lies a little off what it touches than that its wrist is broken.
        over = _overbent(pose, arm) - _overbent(motion.pose, arm)
        back = unit(np.cross(pose[part][..., 2], pose[arm.lower][..., 2])) * over.clip(0)[:, None]
        pose = pose.turned([part], from_vector(back))
    return replace(motion, pose=pose)


def _go_to(goal: Goal, step: Step) -> None:
    """A limb goes by itself. Its body bends only to what is out of reach below or beside it."""
    joint, at = joint_of(goal.part), {name: path[goal.when] for name, path in step.at.items()}
    if not (limb := LIMB_OF.get(goal.part)):
        step.wish(goal.when, step.rows(joint, goal.when), goal.points - at[joint], REACH_SLACK)
        return
    short = beyond_reach(step.motion.body, at, goal.part, goal.points)
    step.wish(
        goal.when, step.rows(joint, goal.when, alone=True), goal.points - short - at[joint], REACH_SLACK
    )
    step.restrain_tip(limb, goal.when, 0)
    short[:, 2] = short[:, 2].clip(max=0)
    if (is_far := norm(short) > 0).any():
        when, short = goal.when[is_far], short[is_far]
        step.wish_along(when, step.rows(limb.root, when), unit(short), norm(short), REACH_SLACK)


def _clear_of(other: Beside, step: Step) -> None:
    """An arm gives way by itself. A leg may stand, so its body sways with it, and a planted foot stays."""
    for points, parts in ((ARM_POINTS, ARMS_AVOID), (LEG_POINTS, LEGS_AVOID)):
        for (name, like), side, part in product(points.items(), SIDES, parts):
            joint, is_arm = f"{name}.{side}", points is ARM_POINTS
            way, is_inside = other.to_skin(part, step.at[joint], PRESS * flesh_of(step.motion.body, like))
            is_free = ~step.motion.planted(side) if name == "ankle" else True
            if len(when := np.flatnonzero(is_inside & other.present & is_free)):
                rows, slack = step.rows(joint, when, alone=is_arm), FLESH_SLACK if is_arm else SWAY_SLACK
                step.wish_along(when, rows, unit(way[when]), norm(way[when]), slack)


def _heads_apart(motions: Sequence[Motion]) -> list[Motion]:
    """Lean each neck from a head that is in its way, as far as a neck does."""
    leant = []
    for motion in motions:
        at, push = motion.joints(), np.zeros_like(motion.pose.hips)
        for other in (Beside.of(one, motion.times) for one in motions if one is not motion):
            way, is_inside = other.to_skin("head", at["skull"], HEAD_RADIUS * motion.body.head)
            push += way * (is_inside & other.present)[:, None] / 2
        neck = at["skull"] - at["collar"]
        lean = smooth(to_vector(between(neck, neck + push)), NECK_BLUR / motion.step)
        lean /= np.maximum(norm(lean) / FURTHEST_LEAN, 1)[:, None]
        leant.append(replace(motion, pose=motion.pose.turned(["neck", "head"], from_vector(lean))))
    return leant


def _give_way(other: Motion, step: Step) -> None:
    """Two who stand still can make no room by their steps, so they sway apart."""
    away, short = overlap(step.motion, other)
    if len(when := np.flatnonzero(short > 0)):
        step.wish_along(when, step.rows("waist", when), away[when], short[when], SWAY_SLACK)


def _nearing(motions: Sequence[Motion], bond: Bond) -> Wish:
    """Wish two performers near enough for a touch."""
    own, theirs = sides_of(motions, bond)
    goal, *others = goals_of(motions, bond)
    short = beyond_reach(own.body, own.at, goal.part, goal.points)
    if goal.part not in LIMB_OF:
        short = goal.points - own.at[joint_of(goal.part)]
    times = motions[bond.one].times[bond.when]
    for other in others:
        points = interpolate(times, motions[bond.other].times[other.when], other.points)
        short = short - beyond_reach(theirs.body, theirs.at, other.part, points)
    # Coming nearer does little for what is out of reach above or below.
    level = norm(unit(short)[:, :2])
    return Wish(bond.one, bond.other, times[level > 0], (short * level[:, None])[level > 0], 2 * ROOM_SLACK)


def _goals(motions: Sequence[Motion], bonds: Sequence[Bond], performer: int) -> list[Goal]:
    own = (bond for bond in bonds if performer in (bond.one, bond.other))
    return [goal for bond in own for goal in goals_of(motions, bond) if goal.performer == performer]


def _all_reached(motions: Sequence[Motion], bonds: Sequence[Bond]) -> list[Motion]:
    return [_reached(motion, _goals(motions, bonds, number)) for number, motion in enumerate(motions)]


def exact(motions: Sequence[Motion], bonds: Sequence[Bond]) -> tuple[list[Motion], list[Bond]]:
    """Hold each touch with the arms alone. That is done twice, since a hand may be on an arm that moves."""
    settled = [slid(motions, bond) for bond in bonds]
    return _all_reached(_all_reached(motions, settled), settled), settled


def with_bonds(motions: Sequence[Motion], bonds: Sequence[Bond], settled: Sequence[Bond]) -> list[Motion]:
    """Give the motions their touches as those have settled."""
    now = {was.contact: bond.contact for was, bond in zip(bonds, settled, strict=True)}
    return [replace(one, contacts=tuple(now.get(touch, touch) for touch in one.contacts)) for one in motions]


def alone(motion: Motion) -> Motion:
    return replace(motion, contacts=tuple(c for c in motion.contacts if not isinstance(c.target, Partner)))


def touching(cast: Sequence[Motion], bonds: Sequence[Bond]) -> tuple[list[Motion], list[Bond]]:
    """Make room between the bodies, bend each to its touches, and make those exact with the arms.

    Return the motions, and the bonds as they have settled.
    """
    motions = _heads_apart(list(map(alone, cast)))
    for _ in range(ROOM_ROUNDS):
        wishes = [*parting(motions, ROOM_SLACK), *(_nearing(motions, bond) for bond in bonds)]
        motions = shifted(motions, wishes, ROOM_DRIFT, ROOM_STRAY)
    settled = [slid(motions, bond) for bond in bonds]
    motions = _all_reached(motions, settled)
    # Only an arm can be made exact afterwards, so any other touch needs the solver to go round again.
    for _ in range(1 if all(bond.contact.kind == "hand" for bond in bonds) else 2):
        for number, motion in enumerate(motions):
            terms: list[Term] = [partial(_go_to, goal) for goal in _goals(motions, settled, number)]
            terms += [
                partial(_clear_of, Beside.of(one, motion.times)) for one in motions if one is not motion
            ]
            crowding = (one for one in motions if one is not motion and overlap(motion, one)[1].any())
            terms += [partial(_give_way, one) for one in crowding]
            motions[number] = held(motion, terms)
    motions, settled = exact(_heads_apart(motions), settled)
    motions = [
        replace(motion, contacts=in_order([*motion.contacts, *of_kind(was.contacts, Partner)]))
        for motion, was in zip(motions, cast, strict=True)
    ]
    return with_bonds(motions, bonds, settled), settled
