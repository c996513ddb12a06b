"""Limbs that the picture does not show: an arm behind the body, and both legs read as one."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, ease, interpolate, norm, runs, smooth, unit
from refpipe.core.filmed.track import body_height, pairs
from refpipe.core.rotations import apply, from_up, inverse
from refpipe.core.skeleton import SIDES
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.lifter.network import BONES
from refpipe.solving.observe import Observation

HIDDEN = 0.3  # the visibility under which a joint is not seen
# Between these doubts, in radians, the lifter's guess at a hidden arm gives way to where it was last seen.
# Below them it knows better: the far arm of a walk swings against the near one.
KNOWS, GUESSES = 0.15, 0.3
# In body heights: knees and ankles this close lie on one leg, which is suspect once it has swung this far.
ONE_LEG, SWINGS = 0.035, 0.22
# A two-footed jump swings both legs as one too, but it lifts the hips by this many heights.
JUMPS = 0.1
SHORTEST_MERGE: Seconds = 0.7


def bridge_hidden_arms(guess: Guess, visibility: Array) -> Guess:
    """Carry a hidden arm along with the chest, from where it was last seen to where it reappears."""
    bones, moments = guess.bones.copy(), np.arange(len(visibility))
    chest = from_up(smooth(guess.bone("trunk"), 2), smooth(guess.bone("shoulders"), 2))
    for bone, joint in (("upper_arm", "elbow"), ("forearm", "wrist")):
        for side, landmark in zip(SIDES, pairs(joint), strict=True):
            number, seen = list(BONES).index(f"{bone}.{side}"), visibility[:, landmark] >= HIDDEN
            if not seen.any():
                continue
            on_chest = apply(inverse(chest), bones[:, number])
            carried = apply(chest, unit(interpolate(moments, moments[seen], on_chest[seen])))
            share = ease((smooth(norm(guess.doubt[:, number]), 3) - KNOWS) / (GUESSES - KNOWS))
            bones[:, number] += (carried * norm(on_chest)[:, None] - bones[:, number]) * share[:, None]
    return replace(guess, bones=bones)


def legs_merged(observed: Observation) -> Array:
    """Say when MediaPipe has put both legs on one, as it does under a long coat.

    Seen from the side, two standing legs really do line up. Two that swing together on the ground do not.
    """
    points = observed.points / np.median(body_height(observed.points))
    left, right = (points[:, pairs("knee", "ankle")[side::2]] for side in (0, 1))
    hips, ankles = (points[:, pairs(joint)].mean(1) for joint in ("hip", "ankle"))
    together, merged = smooth(norm(left - right).mean(1), 1.5) < ONE_LEG, np.zeros(len(points), bool)
    for first, stop in runs(together):
        under = (ankles - hips)[first:stop]
        upright = (under[:, 1] > abs(under[:, 0])).all()
        swung = np.ptp(under[:, 0]) > SWINGS and np.ptp(hips[first:stop, 1]) < JUMPS
        merged[first:stop] = upright and swung and stop - first > SHORTEST_MERGE * RATE
    return merged
