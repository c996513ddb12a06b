"""What the solver holds. Each term looks at the pose as it now is, and wishes for what is missing.

A found contact says how high a part is, and that it stays. Where it stays is wherever the body now has it,
so that contacts which do not fit together, such as a knee and its foot, come to agree.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from refpipe.body.feet import ankle_over_ball, flat_foot, flatness, roll_of
from refpipe.body.flesh import FLESH, ankle_clearance, flesh_of, ways_out
from refpipe.body.holding.held_part import HeldPart, samples_of
from refpipe.body.holding.lying import STEEPEST_ROLL
from refpipe.body.holding.step import Step
from refpipe.body.limbs import LIMB_OF, LONGEST_REACH, Limb
from refpipe.body.surfaces import surface_of
from refpipe.core.arrays import Array, across, dot, ease, norm, unit
from refpipe.core.contacts import (
    Anchor,
    Ground,
    OtherPart,
    Partner,
    Spot,
    Target,
    covered,
    joint_of,
    limb_of,
    point,
)
from refpipe.core.rotations import FORWARD, UP, apply
from refpipe.core.skeleton import SIDES, Side, sided

type Term = Callable[[Step], None]

# In legs: how far each kind of wish gives way to the others.
FLOOR_SLACK, FLESH_SLACK = 1e-3, 4e-3
TURNING_SLACK = 0.05
EASY_REACH, LEANS = 0.97, 0.06  # of an arm; and the legs by which a shoulder may follow it in one round
# A heel that has risen by this many radians is free to rise or sink, so that the knee can keep its bend.
RISING = 0.25
NEARLY_FLAT = 0.02  # radians by which the toes may be up in a foot whose heel can still lift
TRAILING = 0.08  # legs behind the hip, from which a flat heel may lift to stay in reach


def _stand(step: Step, feet: HeldPart[Ground]) -> list[Ground]:
    """Keep a foot's heel on the ground while its toes are up, and else its ball."""
    body, part, side, when = step.motion.body, feet.first.part, feet.first.side, feet.when
    foot, ankle = step.motion.pose[part][when], step.at[feet.first.joint][when]
    flat = flat_foot(foot, feet.each(lambda ground: ground.slope))
    roll = roll_of(foot, flat)
    under = ankle - ankle_over_ball(body, flat, roll)
    ball = feet.usual(under, flatness(roll))
    ball[:, 2] = feet.each(lambda ground: ground.ball[2])
    on_heel = roll < -NEARLY_FLAT
    rows = np.where(on_heel[:, None, None], step.rows(f"heel.{side}", when), step.rows(f"ball.{side}", when))
    step.wish(when, rows, ball - under, feet.slack)

    to_hip = step.at[f"hip.{side}"][when] - (ankle + ball - under)
    trails = dot(to_hip, apply(flat, FORWARD)) > TRAILING * body.leg
    freedom = np.maximum(ease(roll / RISING), trails & (norm(to_hip) > LONGEST_REACH * body.leg))
    step.restrain_tip(LIMB_OF[part], when, freedom * ~on_heel * (roll < STEEPEST_ROLL))
    return [
        replace(c.target, ball=point(at)) for c, at in zip(feet.contacts, feet.at_starts(ball), strict=True)
    ]


def _rest(step: Step, rests: HeldPart[Spot]) -> list[Spot]:
    """Keep a joint in one place."""
    motion, part, joint, when = step.motion, rests.first.part, rests.first.joint, rests.when
    place, height = rests.usual(step.at[joint][when]), rests.each(lambda spot: spot.point[2])
    if rests.first.kind == "foot":
        height = motion.floor + ankle_clearance(motion.body, motion.pose[part][when])
    level = np.unique(height, return_inverse=True)[1]  # supports that are at one height stay so
    place[:, 2] = (np.bincount(level, place[:, 2]) / np.bincount(level))[level]
    place[:, 2] = np.where(rests.each(lambda spot: spot.on_floor), height, place[:, 2])
    step.wish(when, step.rows(joint, when), place - step.at[joint][when], rests.slack)
    if part in LIMB_OF:
        step.restrain_tip(LIMB_OF[part], when, 0)
    return [
        replace(c.target, point=point(at))
        for c, at in zip(rests.contacts, rests.at_starts(place), strict=True)
    ]


def _keep_apart(step: Step, pairs: HeldPart[OtherPart]) -> list[OtherPart]:
    """Keep two joints at one distance, whichever way the line between them turns."""
    own, other, when = pairs.first.joint, joint_of(pairs.first.target.part), pairs.when
    line, rows = (step.at[own] - step.at[other])[when], step.rows(own, when) - step.rows(other, when)
    step.wish_along(when, rows, unit(line), pairs.each(lambda part: part.apart) - norm(line), pairs.slack)
    # That is only true while the line keeps its direction, so it may not turn far in one round.
    sideways = across(rows.swapaxes(1, 2), unit(line)[:, None]).swapaxes(1, 2)
    step.wish(when, sideways, np.zeros_like(line), TURNING_SLACK)
    return [contact.target for contact in pairs.contacts]


def _lean_towards(step: Step, arm: Limb, when: Array, place: Array) -> None:
    """Bring a shoulder a little nearer to a place that its arm does not reach."""
    span, body = place - step.at[arm.root][when], step.motion.body
    beyond = np.minimum(norm(span) - EASY_REACH * sum(arm.lengths(body)), LEANS * body.leg)
    if (is_far := beyond > 0).any():
        step.wish_along(
            when[is_far], step.rows(arm.root, when[is_far]), unit(span[is_far]), beyond[is_far], FLESH_SLACK
        )


def _ride(step: Step, riders: HeldPart[Anchor]) -> list[Anchor]:
    """Keep a joint at its place on another part. One on its skin that is out of reach slides nearer."""
    motion, joint, when = step.motion, riders.first.joint, riders.when
    surface, offsets = surface_of(motion.body, riders.first.target.part), np.zeros_like(motion.pose.hips)
    offsets[when] = riders.each(lambda anchor: anchor.offset)
    if step.give.is_late and riders.first.target.on_skin:
        missed = (surface.offset(step.at, motion.pose, step.at[joint]) - offsets)[when]
        worst = riders.worst(norm(missed * surface.sizes))
        offsets[when] += missed[worst]
        if not step.give.is_last:  # after that it would rather stay off the skin than slip
            offsets[when] = surface.resting(offsets[when], flesh_of(motion.body, joint))
    # Only arms and the joint's own limb give way: a trunk that went after a hand would carry the place off.
    alone, other = riders.first.target.on_skin, riders.first.target.part
    rows = step.rows(joint, when, alone)
    if limb_of(other).startswith("arm") or not rows.any():
        along = abs(surface.from_core(offsets[when], 0)[0][:, 2, None, None])
        rows -= (
            step.rows(surface.joint, when, alone) * (1 - along) + step.rows(surface.end, when, alone) * along
        )
    place = surface.place(step.at, motion.pose, offsets)[when]
    step.wish(when, rows, place - step.at[joint][when], riders.slack)
    if riders.first.kind == "hand" and limb_of(other).startswith("leg") and not step.give.is_late:
        _lean_towards(step, LIMB_OF[riders.first.part], when, place)
    return [
        replace(c.target, offset=point(at))
        for c, at in zip(riders.contacts, riders.at_starts(offsets[when]), strict=True)
    ]


def _stay_with(step: Step, parts: HeldPart[Partner]) -> list[Partner]:
    """The other performer is not in this solve, so the joint keeps the path on which it meets them."""
    when = parts.when
    step.wish(when, step.rows(parts.first.joint, when), np.zeros((len(when), 3)), FLOOR_SLACK)
    return [contact.target for contact in parts.contacts]


# The term for each kind of target. It returns the targets as they have now settled.
HOLDS: dict[type[Target], Callable[[Step, HeldPart[Any]], Sequence[Target]]] = {
    Ground: _stand,
    Spot: _rest,
    OtherPart: _keep_apart,
    Anchor: _ride,
    Partner: _stay_with,
}


def _under_a_swing(step: Step, side: Side) -> Array:
    """Return the ground that a free foot must clear: the lower of the two places that it goes between."""
    motion = step.motion
    plants = [plant for plant in motion.plants if plant.side == side]
    level = [-np.inf if plant.target.slope else plant.target.ball[2] for plant in plants]
    heights = np.array(level or [motion.floor])
    coming = np.searchsorted([plant.start for plant in plants], motion.times)
    ground = np.minimum(heights[(coming - 1).clip(0)], heights[coming.clip(0, len(heights) - 1)])
    for down in (one for one in motion.supports if one.part == f"foot.{side}"):
        ground[samples_of(motion, down)] = -np.inf
    return ground


def _sole_sunk(step: Step, side: Side) -> Array:
    heel, ball, tip = (step.at[f"{joint}.{side}"][:, 2] for joint in ("heel", "ball", "tip"))
    return np.asarray(
        _under_a_swing(step, side) - np.min([heel, ball - step.motion.body.ball_height, tip], 0)
    )


def feet_on_their_paths(step: Step) -> None:
    """Lift a foot straight out of the floor. Otherwise a leg swings on to clear it, and so stays straight."""
    for side in SIDES:
        if len(when := np.flatnonzero(_sole_sunk(step, side) > 0)):
            rows = step.rows(f"ankle.{side}", when, alone=True)
            step.wish(when, rows[:, :2], np.zeros((len(when), 2)), FLOOR_SLACK)


def above_the_floor(step: Step) -> None:
    body, heights = step.motion.body, {joint: path[:, 2] for joint, path in step.at.items()}
    for joint, height in heights.items():
        if (kind := joint.partition(".")[0]) in FLESH and kind != "ankle":
            sunk = step.motion.floor + FLESH[kind] * body.leg - height
            if len(when := np.flatnonzero(sunk > 0)):
                step.wish_along(when, step.rows(joint, when), UP, sunk[when], FLOOR_SLACK)
    for side in SIDES:  # a free foot keeps its turn, and its own leg lifts it
        sunk = _sole_sunk(step, side)
        if len(when := np.flatnonzero(sunk > 0)):
            rows = step.rows(f"ankle.{side}", when, alone=True)
            step.wish_along(when, rows, UP, sunk[when], FLOOR_SLACK)


def outside_the_trunk(step: Step) -> None:
    motion = step.motion
    for side in SIDES:
        declared = (
            one
            for one in motion.contacts
            if one.declared and any(map(one.involves, sided(("hand", "arm"), side)))
        )
        is_free = ~(covered(declared, motion.times) & step.give.is_last)
        for joint, way in ways_out(motion.body, motion.pose, step.at, side).items():
            if len(when := np.flatnonzero(norm(way) * is_free)):
                rows = step.rows(joint, when, alone=True)
                step.wish_along(when, rows, unit(way[when]), norm(way[when]), FLESH_SLACK)
