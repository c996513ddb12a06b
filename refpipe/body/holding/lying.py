"""How a hand or a foot is turned while it is held: flat, rolling, palm down, or just still."""

from dataclasses import replace
from typing import Any

import numpy as np

from refpipe.body.feet import flat_foot, planted_heading, roll_of, toe_bend
from refpipe.body.flesh import FLESH
from refpipe.body.holding.held_part import samples_of
from refpipe.body.limbs import LIMB_OF
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, ease, interpolate, unit
from refpipe.core.contacts import Contact, Ground, Spot
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, from_up, from_vector, inverse, to_vector
from refpipe.core.skeleton import OUTWARD, SIDES, Body, Side

STEEPEST_HEEL_STRIKE, STEEPEST_ROLL = np.radians([46, 75])
APPROACH: Seconds = 0.2  # over which a part turns to the way that it will lie, and back
TOE_RELAXES: Seconds = 0.1


def palm_down(body: Body, hand: Array, side: Side, wrist_height: float) -> Array:
    """Return the hand, nearest to this one, whose palm lies on the floor.

    A wrist that is higher than the palm is thick rests on its fingers, so the hand slopes down to them.
    """
    fingers, thumb = apply(hand, -UP), apply(hand, FORWARD)
    outward = OUTWARD[side][0]
    ahead = unit((fingers + outward * np.cross(UP, thumb)) * [1, 1, 0])
    raised = max(wrist_height - FLESH["wrist"] * body.leg, 0.0)
    slope = np.arcsin(min(raised / (2 * body.hand), 1.0))  # the fingers are as long as the palm
    along = ahead * np.cos(slope) - UP * np.sin(slope)
    return from_up(-along, outward * (UP + ahead * np.tan(slope)))


def _lying(motion: Motion, contact: Contact[Any], turns: Array) -> Array:
    target, still = contact.target, turns[0] if contact.declared else rotations.nearest(turns.mean(0))
    if isinstance(target, Ground):
        roll = roll_of(turns, flat_foot(turns, target.slope)).clip(-STEEPEST_HEEL_STRIKE, STEEPEST_ROLL)
        aim = rotations.heading(turns) if target.aimed else planted_heading(turns, motion.step)
        return np.asarray(about(UP, aim) @ about(LEFT, roll - target.slope))
    if isinstance(target, Spot) and target.on_floor and contact.kind == "hand":
        return palm_down(motion.body, still, contact.side, target.point[2] - motion.floor)
    return still


def _since(times: Array, held: Array) -> Array:
    """Return how long ago each sample was last held."""
    return np.asarray(times - np.maximum.accumulate(np.where(held, times, -np.inf)))


def laid_down(motion: Motion) -> Motion:
    """Turn each held hand and foot to the way that it lies, easing in and out."""
    pose, times = motion.pose, motion.times
    for part in LIMB_OF:
        wanted, held = pose[part].copy(), np.zeros(len(times), bool)
        for contact in (one for one in motion.supports if one.part == part):
            if len(turns := pose[part][when := samples_of(motion, contact)]):
                wanted[when], held[when] = _lying(motion, contact, turns), True
        if held.any():
            away = np.minimum(_since(times, held), _since(-times[::-1], held[::-1])[::-1])
            change = interpolate(times, times[held], to_vector(wanted @ inverse(pose[part]))[held])
            pose = pose.turned([part], from_vector(change * (1 - ease(away / APPROACH))[:, None]))
    return replace(motion, pose=pose)


def with_toes(motion: Motion) -> Motion:
    """Bend the toes of each foot that is down, and let them relax once it has left."""
    toes, times = {}, motion.times
    for side in SIDES:
        foot, slope, down = motion.pose[f"foot.{side}"], np.zeros(len(times)), np.zeros(len(times), bool)
        for plant in (plant for plant in motion.plants if plant.side == side):
            slope[when := samples_of(motion, plant)] = plant.target.slope
            down[when] = True
        for rest in (one for one in motion.rests if one.part == f"foot.{side}" and one.target.on_floor):
            down[samples_of(motion, rest)] = True
        since = _since(times, down)
        bend = np.interp(times - since, times, toe_bend(roll_of(foot, flat_foot(foot, slope))))
        toes[f"toe.{side}"] = foot @ about(LEFT, -bend * (1 - ease(since / TOE_RELAXES)))
    return replace(motion, pose=motion.pose.with_parts(toes))
