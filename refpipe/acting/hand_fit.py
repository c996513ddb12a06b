"""Fit a jointed hand to each reading.

The model's landmarks sit well in the picture, but its depths do not: its 3D answer curls a flat hand into a
claw. A hand with fixed bones cannot do that, since a finger that looks as long as it is must be straight.
"""

from dataclasses import dataclass

import numpy as np

from refpipe.body.hands import FAN, FINGER_JOINTS, FINGERS, PHALANGES, SPREAD
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.filmed.closeups import INDEX_KNUCKLE, KNUCKLES, PINKY_KNUCKLE, WRIST
from refpipe.core.rotations import FORWARD, UP, from_up, from_vector
from refpipe.core.skeleton import OUTWARD, Side

# A usual hand as the model marks it, in lengths of the palm: how far along each knuckle is, how far towards
# the thumb, and how long its finger is.
ALONG, THUMBWARD, FINGER_LENGTHS = np.array(
    [[0.98, 1, 0.94, 0.83], [0.24, 0, -0.22, -0.43], [0.88, 0.96, 0.9, 0.72]]
)
MARKS = [WRIST, *(knuckle + joint for knuckle in KNUCKLES for joint in range(4))]
LAST_JOINT = 0.6  # of the bend of the middle joint, whose tendon it shares
# The unknowns: a turn of the hand, the log of its size, its fingers' fan, and two bends for each finger.
TURN, SIZE, FANNED, AT_KNUCKLES, AT_MIDDLES = slice(0, 3), 3, 4, slice(5, 9), slice(9, 13)
LEAST, MOST = np.radians([[-8, *[-15] * 4, *[0] * 4], [28, *[95] * 4, *[105] * 4]])
# Usual errors, in palms: of a landmark in the picture, of its depth, and of the model's own 3D.
IN_PICTURE, IN_DEPTH, IN_3D = 0.07, 0.2, 0.8
SIZE_ERROR = 0.1  # of a hand's size in the picture, as its distance from the lens gives it
# A real palm cups, and this one cannot, so it turns only so far from what the model's own answers say.
TURN_ERROR = np.radians(4.5)
NEIGHBOURS_DIFFER, JOINTS_DIFFER = np.radians([50, 45])  # two fingers' bends; and those of one finger
FIRST_BENDS = np.radians([15, 70])  # an open hand and a closed one can look alike
SIZED_BY = 10  # readings
ROUNDS, DAMPING, NUDGE = 7, 8.0, 1e-4


@dataclass(frozen=True)
class Fitted:
    turns: Array  # (n, 3, 3) of the hand, in the picture's axes
    knuckles: Array  # (n, 4) the bend of each finger there
    middles: Array  # and at its middle joint
    fan: Array
    sizes: Array  # pixels from the wrist to the middle knuckle, if that were side on

    @property
    def angles(self) -> Array:
        """(n, 17), as in `body.hands`, with the thumb left at zero."""
        return angles_of(self.knuckles, self.middles, self.fan)


def angles_of(knuckles: Array, middles: Array, fan: Array) -> Array:
    angles = np.zeros((*fan.shape, SPREAD + 1))
    angles[..., FINGER_JOINTS] = np.stack([knuckles, middles, LAST_JOINT * middles], -1).reshape(
        *fan.shape, -1
    )
    angles[..., SPREAD] = fan
    return angles


def marks_of(angles: Array, side: Side) -> Array:
    """Return (..., MARKS, 3): a shape's landmarks, in palms, about their middle and in the hand's axes."""
    headings = angles[..., FINGER_JOINTS].reshape(*angles.shape[:-1], len(FINGERS), 3).cumsum(-1)
    fan = angles[..., SPREAD, None, None] * np.array(list(FAN.values()))[:, None]
    ahead, inward = (turn(headings) * FINGER_LENGTHS[:, None] * PHALANGES for turn in (np.cos, np.sin))
    bones = np.stack([ahead * np.cos(fan), ahead * np.sin(fan), inward], -1)
    knuckles = np.broadcast_to(
        np.column_stack([ALONG, THUMBWARD, 0 * ALONG])[:, None], bones[..., :1, :].shape
    )
    fingers = np.concatenate([knuckles, bones], -2).cumsum(-2).reshape(*angles.shape[:-1], -1, 3)
    marks = np.concatenate([0 * fingers[..., :1, :], fingers], -2) @ [-UP, FORWARD, -OUTWARD[side]]
    return np.asarray(marks - marks.mean(-2, keepdims=True))


def centred(points: Array) -> Array:
    return np.asarray(points[:, MARKS] - points[:, MARKS].mean(1, keepdims=True), float)


def _palm_turns(points: Array, world: Array) -> Array:
    """Return a first guess at the hand's rotation, from both of the model's answers: they err differently."""

    def lines(marks: Array) -> Array:
        along = marks[:, [INDEX_KNUCKLE, PINKY_KNUCKLE]].mean(1) - marks[:, WRIST]
        return unit(np.array([along, marks[:, INDEX_KNUCKLE] - marks[:, PINKY_KNUCKLE]], float))

    along, thumbward = unit(lines(points) + 2 * lines(world))
    return from_up(-along, np.cross(thumbward, along))


class _Problem:
    def __init__(self, points: Array, world: Array, side: Side, sizes: Array) -> None:
        self.side, self.sizes, self.first_turns = side, sizes, _palm_turns(points, world)
        self.seen = centred(points) / sizes[:, None, None]
        self.in_3d = centred(world) / np.median(norm(world[:, KNUCKLES[1]] - world[:, WRIST]))

    def turns(self, unknowns: Array) -> Array:
        return np.asarray(from_vector(unknowns[..., TURN]) @ self.first_turns)

    def misfits(self, unknowns: Array) -> Array:
        knuckles, middles = unknowns[..., AT_KNUCKLES], unknowns[..., AT_MIDDLES]
        marks = marks_of(angles_of(knuckles, middles, unknowns[..., FANNED]), self.side)
        marks = marks @ self.turns(unknowns).swapaxes(-1, -2)
        pictured = marks * np.exp(unknowns[..., SIZE, None, None]) - self.seen
        off = (
            pictured / [IN_PICTURE, IN_PICTURE, IN_DEPTH],
            (marks - self.in_3d) / IN_3D,
            np.diff([knuckles, middles]).transpose(*range(1, knuckles.ndim), 0, -1) / NEIGHBOURS_DIFFER,
            (knuckles - middles)[..., None] / JOINTS_DIFFER,
            unknowns[..., SIZE, None, None] / SIZE_ERROR,
            unknowns[..., TURN, None] / TURN_ERROR,
        )
        return np.concatenate([one.reshape(*unknowns.shape[:-1], -1) for one in off], -1)

    def solved(self, bend: float) -> tuple[Array, Array]:
        """Return the nearest fit to fingers that start this bent, and its cost."""
        unknowns = np.zeros((len(self.sizes), AT_MIDDLES.stop))
        unknowns[:, AT_KNUCKLES.start :], own = bend, np.eye(AT_MIDDLES.stop)
        for _ in range(ROUNDS):
            misfits = self.misfits(unknowns)
            slopes = ((self.misfits(unknowns + NUDGE * own[:, None]) - misfits) / NUDGE).swapaxes(0, 1)
            normal = slopes @ slopes.swapaxes(1, 2) + DAMPING * own
            unknowns = unknowns - np.linalg.solve(normal, slopes @ misfits[..., None])[..., 0]
            unknowns[:, FANNED:] = unknowns[:, FANNED:].clip(LEAST, MOST)
        return unknowns, (self.misfits(unknowns) ** 2).sum(1)

    def best(self) -> Array:
        tries, costs = zip(*(self.solved(bend) for bend in FIRST_BENDS), strict=True)
        return np.asarray(np.array(tries)[np.argmin(costs, 0), np.arange(len(self.sizes))])


def fitted_hands(points: Array, world: Array, side: Side, nearness: Array) -> Fitted:
    """Fit one hand's readings. Its size in the picture goes with its `nearness` to the lens."""
    spreads = norm(centred(points)[..., :2]).mean(1) / norm(centred(world)[..., :2]).mean(1)
    palm = np.median(norm(world[:, KNUCKLES[1]] - world[:, WRIST]))
    sizes = nearness * np.median(spreads * palm / nearness)
    # A few readings say how large the hand is, and then all are fitted at that size.
    few = slice(None, None, max(len(points) // SIZED_BY, 1))
    sizes = sizes * np.exp(np.median(_Problem(points[few], world[few], side, sizes[few]).best()[:, SIZE]))
    best = (problem := _Problem(points, world, side, sizes)).best()
    found = sizes * np.exp(best[:, SIZE])
    return Fitted(problem.turns(best), best[:, AT_KNUCKLES], best[:, AT_MIDDLES], best[:, FANNED], found)
