"""How likely each limb is to be wrong. docs/accuracy.md says how these signs were weighed."""

import numpy as np
from scipy.special import expit

from refpipe.core.arrays import Array, Seconds, dot, norm, runs, smooth, unit
from refpipe.core.filmed.track import body_height, pairs
from refpipe.core.motion import DOUBT_LIMIT, SOLVED_PARTS, trust_left
from refpipe.core.skeleton import SIDES, Joints
from refpipe.solving.fit.joints import JOINTS, Evidence
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.network import BONES
from refpipe.solving.observe import Observation

LIMBS = {
    "arm": (("upper_arm", "forearm"), ("shoulder", "elbow", "wrist")),
    "leg": (("thigh", "shin"), ("hip", "knee", "ankle")),
}
# What each sign adds to the log odds that a limb is wrong, for each radian, leg or whole share of it.
WEIGHTS = {
    "doubt across": 9.0,  # the lifter's own, across the view
    "doubt along": 10.0,  # and in depth
    "dissent": 13.0,  # between the lifter's readings
    "hedging": 4.0,  # a bone that it draws short is the mean of two answers
    "overruled": 8.0,  # by the picture and the contacts
    "misfit": 17.0,  # with the landmarks
    "depths differ": 0.6,  # between MediaPipe's own 3D and the solve
    "hidden": 0.3,
}
# At this sum a limb is doubted. It is set so that under a tenth of right limbs are, in action clips.
DOUBTED_FROM = 6.5
# The trunk's signs are smaller, and are not calibrated: it is doubted only where the whole body is lost.
TRUNK_DOUBT = np.radians(14)
SIGN_BLUR = 3  # moments
# The lifter's mean doubt in the limbs at which a pose is fully trusted, and not at all.
SURE, UNSURE = np.radians([4, 16])
# In body heights: knees and ankles this close lie on one leg, which is suspect once it has swung this far.
ONE_LEG, SWINGS = 0.035, 0.22
JUMPS = 0.1  # a two-footed jump swings both legs as one too, but it lifts the hips by this many heights
SHORTEST_MERGE: Seconds = 0.7
GAP_COSTS = 0.6  # the confidence that is lost in a gap of the track, which is enough to mark a key


def _legs_merged(observed: Observation) -> Array:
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


def _limb_odds(evidence: Evidence, misfit: Array, solved: Joints, depth: Array, part: str) -> Array:
    (stems, joints), side = LIMBS[part[:-2]], part[-1]
    guess, landmarks = evidence.guess, pairs(*joints)[SIDES.index(side) :: 2]
    names = [f"{stem}.{side}" for stem in stems]
    bones = [list(BONES).index(name) for name in names]
    final = unit(np.diff(np.stack([solved[f"{joint}.{side}"] for joint in joints], 1), axis=1))
    mediapipe, sight = unit(np.diff(depth[:, landmarks], axis=1)), unit(evidence.rays.mean(1))[:, None]
    signs = {
        "doubt across": guess.doubt[:, bones, 0],
        "doubt along": guess.doubt[:, bones, 1],
        "dissent": guess.dissent[:, bones],
        "hedging": (1 - norm(guess.bones[:, bones]) / [evidence.lengths[name] for name in names]).clip(0),
        "overruled": norm(final - unit(guess.bones[:, bones])),
        "misfit": misfit[:, [JOINTS.index(f"{joint}.{side}") for joint in joints[1:]]],
        "depths differ": abs(dot(final - mediapipe, sight)),
        "hidden": 1 - evidence.observed.visibility[:, landmarks[1:]],
    }
    total = np.sum([WEIGHTS[name] * sign.max(1) for name, sign in signs.items()], 0)
    return np.asarray(expit(smooth(total, SIGN_BLUR) - DOUBTED_FROM))


def part_doubts(evidence: Evidence, misfit: Array, solved: Joints, depth: Array) -> Array:
    """Return (n, SOLVED_PARTS). `misfit` is each joint's distance from its landmark's ray."""
    observed, doubts = evidence.observed, {}
    for part in (f"{limb}.{side}" for limb in LIMBS for side in SIDES):
        end = pairs(LIMBS[part[:-2]][1][-1])[SIDES.index(part[-1])]
        unseen = observed.outside[:, end] | (_legs_merged(observed) & part.startswith("leg"))
        doubts[part] = np.maximum(_limb_odds(evidence, misfit, solved, depth, part), smooth(1.0 * unseen, 1))
    trunk = list(BONES).index("trunk")
    unsure = smooth(norm(evidence.guess.doubt[:, trunk]) + evidence.guess.dissent[:, trunk] / 2, SIGN_BLUR)
    doubts["trunk"] = (DOUBT_LIMIT * (unsure / TRUNK_DOUBT) ** 2).clip(0, 1)
    return np.column_stack([doubts[part] for part in SOLVED_PARTS])


def confidence(evidence: Evidence, doubts: Array) -> Array:
    """Return how far each whole pose can be trusted. It is no surer than its least sure part."""
    limbs = [
        list(BONES).index(f"{stem}.{side}") for stems, _ in LIMBS.values() for stem in stems for side in SIDES
    ]
    overall = ((UNSURE - norm(evidence.guess.doubt[:, limbs]).mean(1)) / (UNSURE - SURE)).clip(0, 1)
    bridged = GAP_COSTS * (1 - smooth(evidence.observed.seen, 1))
    return np.asarray(np.minimum(overall * (1 - bridged) * evidence.observed.in_frame, trust_left(doubts)))
