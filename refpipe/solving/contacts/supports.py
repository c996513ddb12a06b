"""Find what bears weight besides the feet: hands, knees, seat and back. In legs, at the lifter's rate.

To be still is not enough. A part must also be at the floor, or there must be a sign that it bears the body.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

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
# Two rests of a part this near are on one hold, or on one seat. A landmark slips for up to this long.
SAME_HOLD, SAME_SEAT = 0.15, 0.3
LONGEST_SLIP: Seconds = 0.6
ON_THE_HANDS = 0.5  # the lowest part of a body that it bears is on the floor, up to this height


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
    """A seat keeps its height, for as long as it is sat on and whenever it is sat on again."""
    hips = figure.joint("hip")
    thighs = np.array([unit(figure.joint(f"knee.{s}") - figure.joint(f"hip.{s}"))[:, 2] for s in SIDES])
    sitting = (abs(thighs) < LEVEL).all(0) & (hips[:, 2] >= NEAR_THE_FLOOR["hips"])
    upright = unit(figure.joint("shoulder") - hips)[:, 2] > LEVEL
    spans = figure.rests("hip", sitting & upright, SHORTEST_SUPPORT)
    borne = (span for span in spans if np.median(off_balance[span]) > TOPPLES["hips"])
    seats: list[Contact[Spot]] = []
    for span in _joined(figure, "hip", borne, sitting, np.inf):
        place = np.median(hips[span], 0)
        same = (
            one.target.point
            for one in seats
            if figure.noticed(place - one.target.point, span).max() < SAME_SEAT
        )
        seat = _rest(figure, "hips", "hip", span, None)
        seats.append(
            replace(seat, target=Spot((*seat.target.point[:2], next(same, place)[2]), on_floor=False))
        )
    yield from seats


def _joined(
    figure: Figure, name: str, spans: Iterable[slice], needed: Array, longest: Seconds
) -> list[slice]:
    """A part does not leave its support for a while, though it is `needed`, to come back where it was."""
    joined: list[slice] = []
    for span in sorted(spans, key=lambda span: span.start):
        last, path = joined[-1] if joined else span, figure.joint(name)
        moved = figure.noticed(np.median(path[span], 0) - np.median(path[last], 0), span).max()
        is_brief = span.start - last.stop < longest * RATE and needed[last.stop : span.start].all()
        if joined and (span.start <= last.stop or (moved < SAME_HOLD and is_brief)):
            joined[-1] = slice(last.start, max(last.stop, span.stop))
        else:
            joined.append(span)
    return joined


def _bearing_hands(figure: Figure, off_balance: Array, known: Contacts) -> Iterator[Contact[Spot]]:
    """A body that does not fall hangs or rests on something. Or it moves around a hand that stays."""
    times = figure.observed.times
    unheld = (off_balance > TOPPLES["hand"]) & ~covered(known, times)
    unheld &= figure.joint("hip")[:, 2] >= NEAR_THE_FLOOR["hips"]
    for first, stop in runs(unheld):  # for a moment, its momentum carries it
        unheld[first:stop] = stop - first > SHORTEST_SUPPORT * RATE
    # With no foot down the body's depth is at its least sure, so only the picture says whether a hand stays.
    footless, pictured = unheld & np.isinf(off_balance), figure.with_wrists_as_pictured()
    lowest = figure.points[:, :CAMERA, 2].min(1)
    for side in SIDES:
        wrist, part = f"wrist.{side}", f"hand.{side}"
        height = figure.joint(wrist)[:, 2]
        free = ~covered([contact for contact in known if contact.part == part], times) & ~figure.falls
        spans = list(pictured.rests(wrist, footless & free, SHORTEST_CONTACT))
        for span in figure.rests(wrist, (height >= NEAR_THE_FLOOR["hand"]) & free, SHORTEST_CONTACT):
            moved, strayed = (figure.travel(joint, span) for joint in (f"shoulder.{side}", wrist))
            leant_on = np.ptp(times[span]) > LEANS_FOR and moved > max(LEANS_ON, FAR_MORE * strayed)
            spans += [span] * bool(leant_on or unheld[span].sum() > SHORTEST_CONTACT * RATE)
        for span in _joined(pictured, wrist, spans, unheld, LONGEST_SLIP):
            is_under = np.median((figure.joint("hip")[:, 2] - height)[span]) > NEAR_THE_FLOOR["hips"]
            is_lowest = is_under and np.median((height - lowest)[span]) < NEAR_THE_FLOOR["hand"]
            on_floor = is_lowest and np.median(height[span]) < ON_THE_HANDS
            yield _rest(figure, part, wrist, span, FLESH["wrist"] if on_floor else None)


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
