"""Find what bears weight besides the feet: hands, knees, seat and back. In legs, at the lifter's rate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refpipe.body.floor import FLESH
from refpipe.core.arrays import Array, Seconds, across, dot, ease, norm, runs, smooth, unit
from refpipe.core.contacts import Contact, Grip, covered, point
from refpipe.core.filmed.track import pairs
from refpipe.core.rotations import UP, apply, from_up, inverse
from refpipe.core.skeleton import SIDES, Side
from refpipe.solving.fit.joints import CAMERA, JOINTS
from refpipe.solving.lifter.features import RATE
from refpipe.solving.observe import Observation

# Depth is the least sure, so a move along the line of sight counts for this share of one across it.
DEPTH_COUNTS = 0.35
# A part is at rest while it is slower than this, in legs a second, and stays this near its place.
STILL, WANDER = 0.45, 0.07
STILL_OFF_THE_FEET = 0.7  # with neither foot down something else must be, and the fit has less to go on
SHORTEST_CONTACT: Seconds = 0.16
SHORTEST_SUPPORT: Seconds = 0.4
# A still joint under this height is on the floor. The fit's error is allowed for, and a thick body.
NEAR_THE_FLOOR = {"hand": 0.19, "knee": 0.13, "hips": 0.3, "trunk": 0.28}
# The seat and the back rest with their joints between these heights, whatever the fit says.
LYING_HEIGHTS = {"hips": (FLESH["hip"], 0.2), "trunk": (FLESH["shoulder"] + 0.02, 0.17)}
KNEELS = 0.2  # a knee bears weight only with its hip this far above it
ON_FINGERS = 0.13  # the wrist's greatest height, when the hand slopes down to its fingers
# In the picture a hand's knuckles hang between these distances under its wrist: flat, and pointing down.
FLAT_DROP, HANGING_DROP = 0.025, 0.06
# With the weight this far outside the feet, something else is holding the body up.
TOPPLES = {"hips": 0.17, "hand": 0.3}
SEATED_THIGH = 0.6  # the sine of the steepest slope of a seated thigh
# A still hand is on something if its shoulder moves this far meanwhile.
LEANS_ON = 0.2
# Hands are a pair if they move this far against the chest, for this long, while the line between them keeps
# its place in the picture to within this much. Wrists this close together are on one handle, however it
# turns.
GRIP_TRAVEL, GRIP_SLACK, ONE_HANDLE = 0.25, 0.09, 0.2
SHORTEST_GRIP: Seconds = 1.2
WEIGHT_SHARES = {"hip": 0.5, "shoulder": 0.33, "knee": 0.17}  # a rough centre of gravity
PROPS = (
    ("wrist", "shoulder", 0.15),
    ("knee", "hip", 0.35),
)  # a joint bears weight this many legs under another
KNEELING = 0.05  # a knee is no more than this many legs over its ankle
FACING_DOWN, SITTING_UP = -0.5, 0.5  # sines
FAR_MORE, MOSTLY = (
    4,
    0.8,
)  # times that the body must move, against a hand that it leans on; a share of the time
# Hands that are hidden may seem this many times as far apart. They are seen from this visibility on.
HIDDEN_SLACK, SEEN = 3, 0.6


@dataclass(frozen=True)
class Figure:
    """A shot's fitted joints, with the floor at Z = 0."""

    observed: Observation
    points: Array  # (n, joints + 1, 3), the camera last
    rays: Array  # (n, 33, 3)
    planted: Array  # (n, 2)

    def joint(self, name: str) -> Array:
        """Return a joint, or the middle of a pair that is named without its side."""
        sides = [name] if "." in name else [f"{name}.{side}" for side in SIDES]
        return np.asarray(self.points[:, [JOINTS.index(side) for side in sides]].mean(1))

    @cached_property
    def sight(self) -> Array:
        return unit(self.joint("hip") - self.points[:, CAMERA])

    def noticed(self, moves: Array, moments: slice = slice(None)) -> Array:
        """Return the lengths of moves, as far as they can be believed."""
        sight = self.sight[moments]
        return norm(moves - (1 - DEPTH_COUNTS) * sight * dot(moves, sight)[:, None])

    def still(self, name: str) -> Array:
        path = self.joint(name)
        speeds = [np.gradient(smooth(path[s], 1), axis=0) * RATE for s in self.observed.stretches]
        return np.asarray(
            self.noticed(np.concatenate(speeds)) < np.where(self.planted.any(1), STILL, STILL_OFF_THE_FEET)
        )

    @cached_property
    def off_balance(self) -> Array:
        """How far the weight is from the planted feet, seen from above. Infinite if neither is planted."""
        weight = sum(share * self.joint(joint) for joint, share in WEIGHT_SHARES.items())
        left, right = (self.joint(f"ankle.{side}") for side in SIDES)
        left, right = np.where(self.planted[:, :1], left, right), np.where(self.planted[:, 1:], right, left)
        share = dot((weight - left)[:, :2], (right - left)[:, :2]) / (norm((right - left)[:, :2]) ** 2 + 1e-9)
        nearest = left + share.clip(0, 1)[:, None] * (right - left)
        return np.where(self.planted.any(1), norm((weight - nearest)[:, :2]), np.inf)

    def rests(self, name: str, when: Array, shortest: Seconds) -> Iterator[slice]:
        """Yield the spans, within `when`, in which a joint stays in one place."""
        path, resting = self.joint(name), when & self.still(name)
        for stretch in self.observed.stretches:
            for first, stop in runs(resting[stretch]):
                yield from self._settled(path, stretch.start + first, stretch.start + stop, shortest)

    def _settled(self, path: Array, first: int, stop: int, shortest: Seconds) -> Iterator[slice]:
        """Split a slow drift into the places where it lingers."""
        if stop - first <= shortest * RATE:
            return
        span = slice(first, stop)
        near = self.noticed(path[span] - np.median(path[span], 0), span) < WANDER
        a, b = max(runs(near), key=lambda run: run[1] - run[0], default=(0, 0))
        if b - a > shortest * RATE:
            pause = round(SHORTEST_CONTACT * RATE)  # the time that it takes to get to the next place
            yield from self._settled(path, first, first + a - pause, shortest)
            yield slice(first + a, first + b)
            yield from self._settled(path, first + b + pause, stop, shortest)

    def contact(self, part: str, name: str, span: slice, height: float | None) -> Contact:
        """Describe a rest: on the floor with its joint at this height, or else on a support."""
        where, times = np.median(self.joint(name)[span], 0), self.observed.times[span]
        where[2] = where[2] if height is None else height
        return Contact(
            part, float(times[0]), float(times[-1]), point(where), "support" if height is None else "floor"
        )

    def wrist_height(self, side: Side, span: slice | Array) -> float:
        """Return how high a wrist is when its hand is on the floor, from how that hangs in the picture."""
        wrist, pinky, index = (
            self.rays[span, i, 2] for i in pairs("wrist", "pinky", "index")[SIDES.index(side) :: 2]
        )
        away = norm(self.joint(f"wrist.{side}") - self.points[:, CAMERA])[span]
        drop = np.median((wrist - (pinky + index) / 2) * away)
        hanging = ease((drop - FLAT_DROP) / (HANGING_DROP - FLAT_DROP))
        fitted = np.median(self.joint(f"wrist.{side}")[span, 2]).clip(FLESH["wrist"], ON_FINGERS)
        return float(FLESH["wrist"] + (fitted - FLESH["wrist"]) * hanging)


def likely_bearings(figure: Figure) -> list[Array]:
    """Return the ground under the hands, and under the knees, wherever the feet alone cannot hold the body.

    This asks nothing about height over the floor, so it can be used before the vertical is known.
    """
    groups, falling = [], figure.off_balance > TOPPLES["hand"]
    for joint, above, drop in PROPS:
        grounds = [np.zeros((0, 3))]
        for side in SIDES:
            at = figure.joint(f"{joint}.{side}")
            below = (figure.joint(f"{above}.{side}") - at)[:, 2] > drop
            if joint == "knee":  # a knee bears weight only with its shin lying behind it
                below &= (at - figure.joint(f"ankle.{side}"))[:, 2] < KNEELING
            for span in figure.rests(f"{joint}.{side}", below & falling, SHORTEST_CONTACT):
                height = figure.wrist_height(side, span) if joint == "wrist" else FLESH[joint]
                grounds.append((at - figure.points[:, CAMERA])[span] - UP * height)
        groups.append(np.concatenate(grounds))
    return groups


def _on_the_floor(figure: Figure) -> Iterator[Contact]:
    def low(name: str, kind: str) -> Array:
        return np.asarray(figure.joint(name)[:, 2] < NEAR_THE_FLOOR[kind])

    for side in SIDES:
        wrist, knee = f"wrist.{side}", f"knee.{side}"
        for span in figure.rests(wrist, low(wrist, "hand"), SHORTEST_CONTACT):
            yield figure.contact(f"hand.{side}", wrist, span, figure.wrist_height(side, span))
        kneels = (figure.joint(f"hip.{side}") - figure.joint(knee))[:, 2] > KNEELS
        for span in figure.rests(knee, low(knee, "knee") & kneels, SHORTEST_CONTACT):
            yield figure.contact(knee, knee, span, FLESH["knee"])
    spine, left = (
        figure.joint("shoulder") - figure.joint("hip"),
        figure.joint("hip.L") - figure.joint("hip.R"),
    )
    prone = unit(np.cross(left, spine))[:, 2] < FACING_DOWN
    for part, name in (("hips", "hip"), ("trunk", "shoulder")):
        # Deep in a squat or a push-up the body is as low as this, and still off the floor.
        squatting = (figure.off_balance < TOPPLES["hips"]) & (part == "hips")
        carried = squatting | (prone & (figure.joint(name)[:, 2] > LYING_HEIGHTS[part][1]))
        for span in figure.rests(name, low(name, part) & ~carried, SHORTEST_SUPPORT):
            height = np.median(figure.joint(name)[span, 2]).clip(*LYING_HEIGHTS[part])
            yield figure.contact(part, name, span, float(height))


def _on_a_seat(figure: Figure) -> Iterator[Contact]:
    hips = figure.joint("hip")
    thighs = np.array([unit(figure.joint(f"knee.{s}") - figure.joint(f"hip.{s}"))[:, 2] for s in SIDES])
    sitting = (abs(thighs) < SEATED_THIGH).all(0) & (unit(figure.joint("shoulder") - hips)[:, 2] > SITTING_UP)
    raised = hips[:, 2] >= NEAR_THE_FLOOR["hips"]
    for span in figure.rests("hip", sitting & raised, SHORTEST_SUPPORT):
        if np.median(figure.off_balance[span]) > TOPPLES["hips"]:
            yield figure.contact("hips", "hip", span, None)


def _leaning_hands(figure: Figure, known: list[Contact]) -> Iterator[Contact]:
    """A hand is on a table, a wall or a bar if it stays while the body moves, or nothing else holds."""
    unheld = (figure.off_balance > TOPPLES["hand"]) & ~covered(known, figure.observed.times)
    for side in SIDES:
        wrist, part = f"wrist.{side}", f"hand.{side}"
        raised = figure.joint(wrist)[:, 2] >= NEAR_THE_FLOOR["hand"]
        free = ~covered([contact for contact in known if contact.part == part], figure.observed.times)
        for span in figure.rests(wrist, raised & free, SHORTEST_SUPPORT):
            shoulder = figure.joint(f"shoulder.{side}")[span]
            moved, strayed = (
                figure.noticed(p - p[0], span).max() for p in (shoulder, figure.joint(wrist)[span])
            )
            if moved > max(LEANS_ON, FAR_MORE * strayed) or unheld[span].mean() > MOSTLY:
                yield figure.contact(part, wrist, span, None)


def find_contacts(figure: Figure) -> list[Contact]:
    contacts = [*_on_the_floor(figure), *_on_a_seat(figure)]
    return sorted([*contacts, *_leaning_hands(figure, contacts)], key=lambda contact: contact.start)


def _longest_runs(values: Array, slack: Array, shortest: int) -> Iterator[slice]:
    """Yield the spans in which vectors settle, and then stay within `slack` of where they did."""
    first = 0
    while first + shortest <= len(values):
        stop = first + shortest
        middle = values[first:stop].mean(0)
        if norm(values[first:stop] - middle).max() > GRIP_SLACK / 2:
            first += 2
            continue
        strays = np.flatnonzero(norm(values[first:] - middle) > slack[first:])
        stop = first + int(strays[0]) if len(strays) else len(values)
        yield slice(first, stop)
        first = stop


def find_grips(figure: Figure, contacts: list[Contact]) -> list[Grip]:
    """Find where both hands are on one thing. Two arms that merely hang, or lie still, are not."""
    left, right = (figure.joint(f"wrist.{side}") for side in SIDES)
    across_chest = figure.joint("shoulder.L") - figure.joint("shoulder.R")
    chest = from_up(figure.joint("shoulder") - figure.joint("hip"), across_chest)
    from_chest = apply(inverse(chest), (left + right) / 2 - figure.joint("shoulder"))
    apart, grips = norm(left - right), []
    line = across(left - right, figure.sight) * (apart > ONE_HANDLE)[:, None]
    # Once they have taken hold, a hand that is hidden must stray much further to have let go.
    seen = ease(smooth(figure.observed.visibility[:, pairs("wrist")].min(1), 3) / SEEN)
    slack = GRIP_SLACK * (HIDDEN_SLACK - (HIDDEN_SLACK - 1) * seen)
    resting = covered([contact for contact in contacts if contact.kind == "hand"], figure.observed.times)
    for stretch in figure.observed.stretches:
        for run in _longest_runs(smooth(line[stretch], 2), slack[stretch], round(SHORTEST_GRIP * RATE)):
            span = slice(stretch.start + run.start, stretch.start + run.stop)
            travelled = norm(np.ptp(from_chest[span], axis=0)) > GRIP_TRAVEL
            if (travelled or apart[span].max() < ONE_HANDLE) and not resting[span].any():
                times = figure.observed.times[span]
                grips.append(Grip(float(times[0]), float(times[-1]), float(np.median(apart[span]))))
    return grips
