"""How each foot is turned, as the lifter has it, and whether that is a foot to stand on."""

import numpy as np

from refpipe.body.feet import flat_foot, planted_heading, roll_of
from refpipe.core.arrays import Array, across, dot, ease, smooth, unit
from refpipe.core.contacts import Contact, Ground
from refpipe.core.rotations import LEFT, UP, about, from_forward
from refpipe.core.skeleton import Side
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess

# A foot is stood on while its leg stands this steeply (a sine) or its sole is this flat, unless it lies on
# its side or has rolled right over its toes.
STOOD_UNDER, NEARLY_FLAT = 0.55, np.radians(25)
ON_ITS_SIDE, OVER_ITS_TOES = np.radians([30, 72])
STOOD_BLUR = 1.5  # moments
# Kneeling, a foot rolls no further than the first of these with its toes tucked. By the second it is pointed,
# and lies at the third. The knee is then under this height, and the shin's slope under this sine.
TUCKED, HEDGED, POINTED = np.radians([88, 118, 155])
KNEE_DOWN, LYING_SHIN = 0.25, 0.5
# A planted foot's roll, in radians, is mostly noise up to about this. It would rock a foot that stands flat.
ROLL_NOISE = 0.2
HIP_LINE_SHARE = 0.3  # of the ankle's hinge, which shin and sole do not show when they are in line


def kneeling(guess: Guess, side: Side) -> Array:
    """Return, from 0 to 1, how plainly a knee is near the floor with its shin lying behind it."""
    knee_height = guess.height + guess.bone(f"thigh.{side}")[:, 2]
    slope = abs(unit(guess.bone(f"shin.{side}"))[:, 2])
    return np.asarray((1 - ease(knee_height / KNEE_DOWN - 1)) * (1 - ease(slope / LYING_SHIN - 1)))


def _hinge(sole: Array, shin: Array, hips: Array) -> Array:
    """Return the ankle's hinge: square to shin and sole, and level while the foot is."""
    hinge, level = np.cross(sole, shin) + HIP_LINE_SHARE * across(hips, sole), np.cross(UP, sole)
    return np.asarray(hinge + 2 * level * ease(2 * dot(level, unit(hinge)))[:, None])


def free_foot(guess: Guess, side: Side) -> Array:
    sole, shin = unit(guess.bone(f"foot.{side}")), unit(guess.bone(f"shin.{side}"))
    foot = from_forward(sole, _hinge(sole, shin, unit(guess.bone("hips"))))
    # Behind a knee that is down, the toes tuck or point. The lifter hedges between the two, so decide.
    roll = roll_of(foot, flat_foot(foot))
    pointing = ease((roll - TUCKED) / (HEDGED - TUCKED)) * kneeling(guess, side)
    return np.asarray(foot @ about(LEFT, pointing * (POINTED - roll).clip(0)))


def propped(guess: Guess, side: Side) -> Array:
    """Say when the hips are as high over a foot as they are in a step."""
    return np.asarray(-guess.leg(side)[:, 2] > STOOD_UNDER)


def stood_on(guess: Guess, side: Side) -> Array:
    """Say at which moments a foot, if it is down, is stood on."""
    foot = free_foot(guess, side)
    roll = roll_of(foot, flat_foot(foot))
    propping = (-unit(guess.leg(side))[:, 2] > STOOD_UNDER) & (guess.bone(f"shin.{side}")[:, 2] < 0)
    upright = (abs(foot[:, 2, 0]) < np.sin(ON_ITS_SIDE)) & (roll < OVER_ITS_TOES)
    return np.asarray(smooth(1.0 * ((propping | (abs(roll) < NEARLY_FLAT)) & upright), STOOD_BLUR) > 0.5)


def foot_rotations(times: Array, guess: Guess, plants: list[Contact[Ground]], side: Side) -> Array:
    """A planted foot keeps one heading, unless it clearly pivots."""
    foot = free_foot(guess, side)
    for plant in plants:
        if plant.side == side and (inside := plant.covers(times)).any():
            roll = roll_of(foot[inside], flat_foot(foot[inside]))
            turn = planted_heading(foot[inside], 1 / RATE)
            foot[inside] = about(UP, turn) @ about(LEFT, roll * ease(abs(roll) / ROLL_NOISE) ** 2)
    return foot
