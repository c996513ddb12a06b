"""Find what bears weight besides the feet: hands, knees, seat and back. In legs, at the lifter's rate.

To be still is not enough. A part must also be at the floor, or there must be a sign that it bears the body.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from refpipe.body.flesh import FLESH
from refpipe.core.arrays import Array, Seconds, dot, ease, norm, runs, unit
from refpipe.core.contacts import (
    FLOOR,
    Contact,
    Contacts,
    Declared,
    Spot,
    covered,
    in_order,
    joint_of,
    point,
    without,
)
from refpipe.core.filmed.track import pairs
from refpipe.core.skeleton import SIDES, Side
from refpipe.solving.contacts.figure import Figure
from refpipe.solving.fit.joints import CAMERA
from refpipe.solving.lifter.features import RATE

SHORTEST_CONTACT: Seconds = 0.16
SHORTEST_SUPPORT: Seconds = 0.4
# A still joint under this height is on the floor. The fit's error is allowed for, and a thick body.
NEAR_THE_FLOOR = {"hand": 0.19, "knee": 0.13, "hips": 0.3, "trunk": 0.28}
# The seat and the back rest with their joints between these heights, whatever the fit says.
LYING_HEIGHTS = {"hips": (FLESH["hip"], 0.2), "trunk": (FLESH["shoulder"] + 0.02, 0.17)}
FITTED_AS = {"hips": "hip", "trunk": "shoulder"}  # the pair of joints that stands for each
KNEELS = 0.2  # a knee bears weight only with its hip this far above it
ON_FINGERS = 0.13  # the wrist's greatest height, when the hand slopes down to its fingers
# In the picture a hand's knuckles hang between these distances under its wrist: flat, and pointing down.
FLAT_DROP, HANGING_DROP = 0.025, 0.06
# With the weight this far outside the feet, something else is holding the body up.
TOPPLES = {"hips": 0.17, "hand": 0.3}
WEIGHT_SHARES = {"hip": 0.5, "shoulder": 0.33, "knee": 0.17}  # a rough centre of gravity
LEVEL = 0.55  # the sine of the steepest slope of a seated thigh, or of a trunk that lies
# A hand is leant on if it stays for this long, while its shoulder moves this far, and this many times as far
# as it strays. For less long, a boxer's guard does that too.
LEANS_FOR, LEANS_ON, FAR_MORE = 0.7, 0.2, 4


def _off_balance(figure: Figure, planted: Array) -> Array:
    """Return how far the weight is from the (n, 2) planted feet, seen from above. Infinite with neither."""
    weight = sum(share * figure.joint(joint) for joint, share in WEIGHT_SHARES.items())
    left, right = (figure.joint(f"ankle.{side}") for side in SIDES)
    left, right = np.where(planted[:, :1], left, right), np.where(planted[:, 1:], right, left)
    share = dot((weight - left)[:, :2], (right - left)[:, :2]) / (norm((right - left)[:, :2]) ** 2 + 1e-9)
    nearest = left + share.clip(0, 1)[:, None] * (right - left)
    return np.where(planted.any(1), norm((weight - nearest)[:, :2]), np.inf)


def _rest(figure: Figure, part: str, name: str, span: slice, height: float | None) -> Contact[Spot]:
    """Describe a rest: on the floor with its joint at this height, or else on a support."""
    where, times = np.median(figure.joint(name)[span], 0), figure.observed.times[span]
    where[2] = where[2] if height is None else height
    return Contact(float(times[0]), float(times[-1]), part, Spot(point(where), height is not None))


def _wrist_height(figure: Figure, side: Side, span: slice) -> float:
    """Return how high a wrist is when its hand is on the floor, from how that hangs in the picture."""
    wrist, pinky, index = (
        figure.rays[span, i, 2] for i in pairs("wrist", "pinky", "index")[SIDES.index(side) :: 2]
    )
    away = norm(figure.joint(f"wrist.{side}") - figure.points[:, CAMERA])[span]
    drop = np.median((wrist - (pinky + index) / 2) * away)
    hanging = ease((drop - FLAT_DROP) / (HANGING_DROP - FLAT_DROP))
    fitted = np.median(figure.joint(f"wrist.{side}")[span, 2]).clip(FLESH["wrist"], ON_FINGERS)
    return float(FLESH["wrist"] + (fitted - FLESH["wrist"]) * hanging)


def _on_the_floor(figure: Figure, off_balance: Array) -> Iterator[Contact[Spot]]:
    def low(name: str, kind: str) -> Array:
        return np.asarray(figure.joint(name)[:, 2] < NEAR_THE_FLOOR[kind])

    for side in SIDES:
        wrist, knee = f"wrist.{side}", f"knee.{side}"
        for span in figure.rests(wrist, low(wrist, "hand"), SHORTEST_CONTACT):
            yield _rest(figure, f"hand.{side}", wrist, span, _wrist_height(figure, side, span))
        kneels = (figure.joint(f"hip.{side}") - figure.joint(knee))[:, 2] > KNEELS
        for span in figure.rests(knee, low(knee, "knee") & kneels, SHORTEST_CONTACT):
            yield _rest(figure, knee, knee, span, FLESH["knee"])
    spine, left = (
        figure.joint("shoulder") - figure.joint("hip"),
        figure.joint("hip.L") - figure.joint("hip.R"),
    )
    prone = unit(np.cross(left, spine))[:, 2] < -LEVEL
    for part, name in FITTED_AS.items():
        # Deep in a squat or a push-up the body is as low as this, and still off the floor.
        squatting = (off_balance < TOPPLES["hips"]) & (part == "hips")
        carried = squatting | (prone & (figure.joint(name)[:, 2] > LYING_HEIGHTS[part][1]))
        for span in figure.rests(name, low(name, part) & ~carried, SHORTEST_SUPPORT):
            height = np.median(figure.joint(name)[span, 2]).clip(*LYING_HEIGHTS[part])
            yield _rest(figure, part, name, span, float(height))


def _on_a_seat(figure: Figure, off_balance: Array) -> Iterator[Contact[Spot]]:
    hips = figure.joint("hip")
    thighs = np.array([unit(figure.joint(f"knee.{s}") - figure.joint(f"hip.{s}"))[:, 2] for s in SIDES])
    sitting = (abs(thighs) < LEVEL).all(0) & (unit(figure.joint("shoulder") - hips)[:, 2] > LEVEL)
    raised = hips[:, 2] >= NEAR_THE_FLOOR["hips"]
    for span in figure.rests("hip", sitting & raised, SHORTEST_SUPPORT):
        if np.median(off_balance[span]) > TOPPLES["hips"]:
            yield _rest(figure, "hips", "hip", span, None)


def _bearing_hands(figure: Figure, off_balance: Array, known: Contacts) -> Iterator[Contact[Spot]]:
    """A body that does not fall hangs or rests on something. Or it moves around a hand that stays."""
    times = figure.observed.times
    unheld = (off_balance > TOPPLES["hand"]) & ~covered(known, times)
    unheld &= figure.joint("hip")[:, 2] >= NEAR_THE_FLOOR["hips"]
    for first, stop in runs(unheld):  # for a moment, its momentum carries it
        unheld[first:stop] = stop - first > SHORTEST_SUPPORT * RATE
    for side in SIDES:
        wrist, part = f"wrist.{side}", f"hand.{side}"
        raised = figure.joint(wrist)[:, 2] >= NEAR_THE_FLOOR["hand"]
        free = ~covered([contact for contact in known if contact.part == part], times) & ~figure.falls
        for span in figure.rests(wrist, raised & free, SHORTEST_CONTACT):
            moved, strayed = (figure.travel(joint, span) for joint in (f"shoulder.{side}", wrist))
            leant_on = np.ptp(times[span]) > LEANS_FOR and moved > max(LEANS_ON, FAR_MORE * strayed)
            if leant_on or unheld[span].sum() > SHORTEST_CONTACT * RATE:
                yield _rest(figure, part, wrist, span, None)


def _as_declared(figure: Figure, found: Contacts, declared: Sequence[Declared]) -> Contacts:
    for one in declared:
        found, inside = without(found, one.part, one), np.flatnonzero(one.covers(figure.observed.times))
        kind, _, side = one.part.partition(".")
        if one.is_borne and kind in NEAR_THE_FLOOR and len(inside) > 1:
            name, span = FITTED_AS.get(kind) or joint_of(one.part), slice(inside[0], inside[-1] + 1)
            height = LYING_HEIGHTS[kind][0] if kind in LYING_HEIGHTS else FLESH[name[:-2]]
            if kind == "hand":
                height = _wrist_height(figure, SIDES[side == "R"], span)
            found = (*found, _rest(figure, one.part, name, span, height if one.on == FLOOR else None))
    return found


def find_rests(figure: Figure, planted: Array, declared: Sequence[Declared] = ()) -> Contacts:
    """`planted` is (n, 2): whether each foot is known to bear weight."""
    off_balance = _off_balance(figure, planted)
    rests = [*_on_the_floor(figure, off_balance), *_on_a_seat(figure, off_balance)]
    known = _as_declared(figure, tuple(rests), declared)
    return in_order(_as_declared(figure, (*rests, *_bearing_hands(figure, off_balance, known)), declared))
