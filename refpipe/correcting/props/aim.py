"""Which way a stick points. The picture gives its line; its depth is what best suits the wrists and the body.

On a handle, dynamic programming finds the cheapest path over a globe of directions. A bar goes through both
hands, and the picture only trims it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from refpipe.body.props import stature
from refpipe.core.arrays import Array, Seconds, across, dot, ease, interpolate, norm, smooth, unit
from refpipe.core.motion import DOUBTED_PARTS, Motion
from refpipe.core.rotations import FORWARD, UP, about, apply, between, inverse, wrapped
from refpipe.core.scene import Camera
from refpipe.core.skeleton import Joints, Pose, Side, joints
from refpipe.correcting.props.lines import ANGLES, LENGTHS, Lines

DIRECTIONS = 500  # on the globe, about 9° apart
NEAR_ANGLES = 5  # of the picture's ANGLES, either way, that one of those stands for
TRIM, TRIM_BLUR = 10, 0.7  # how many of them a stick may be turned to meet a line; and over how many pictures
ANGLE_STEP = 2 * np.pi / len(ANGLES)
UNFILMED_RATE = 20.0  # moments a second, where there are no pictures
# Evidence, in the performer's heights: what clutter gives, from how much a line is seen, and a plain line.
CLUTTER, SHOWS, PLAIN = 0.02, 0.045, 0.13
SHOWS_FOR = 5  # pictures, of which most must show it
END_ON = 0.2  # of its length: a stick that shows less has no direction in the picture
# A stick is long enough to hold this share of the evidence, in this share of the pictures: the clearest.
WHOLE, CLEAREST = 0.92, 0.3
SIDE_ON = 0.7  # the quantile of those lengths at which it is not foreshortened
USUAL_HANDLE, USUAL_BAR = 0.5, 0.5  # in statures, from the hands to the tip, where none is seen
# Costs are for each second, against this gain from a plain line.
LINE_GAIN = 150.0
MISSING_END = 0.35  # the share of that gain which asks that the line run as far as the stick would
# A handle lies across the palm, this far round from the thumb to the fingers. A hand that was not read from
# close up is taken to lie as its forearm does, and says less.
DIAGONAL, GUESSED_HAND, READ_HAND = np.radians(35), 12.0, 40.0
# A stick stands this far off the forearm, give or take this much, and each radian beyond costs this.
EASY_WRIST, WRIST_RANGE, STRAIN = np.radians(65), np.radians(42), 160.0
THROUGH_SOMETHING = 60.0  # the floor, the trunk or the head
# Radians by which a stick turns in the arms in a second: at rest, and for each metre that the hands travel.
WANDER, SWING = 2.5, 3.0
STEADY: Seconds = 0.05
BAR_STEADY: Seconds = 0.12


@dataclass(frozen=True)
class Aim:
    """A stick at each of some times."""

    along: Array  # (n, 3)
    seen: Array  # (n,) whether the picture shows it
    reach: float  # from the hands to its tip, in statures


def _globe() -> Array:
    heights, turns = np.linspace(-1, 1, DIRECTIONS), np.arange(DIRECTIONS) * np.pi * (3 - np.sqrt(5))
    return np.column_stack([np.sqrt(1 - heights**2) * f(turns) for f in (np.cos, np.sin)] + [heights])


def _between_hands(at: Joints, sides: Sequence[Side]) -> Array:
    return np.asarray(np.mean([at[f"grip.{side}"] for side in sides], 0))


def forearm_line(pose: Pose, sides: Sequence[Side]) -> Array:
    return unit(-np.sum([pose[f"forearm.{side}"][..., 2] for side in sides], 0))


class _Picture:
    """What the pictures say of a stick that runs from the hands. Its `length` is in metres."""

    def __init__(self, lines: Lines, camera: Camera, hands: Array, usual: float) -> None:
        camera = camera.at(lines.times)
        self._axes, self._sight = inverse(camera.rotation), camera.sight(lines.times, hands)
        self._hands, self._zoom = apply(self._axes, hands - camera.position), camera.focal / lines.tall
        self._evidence = lines.evidence.astype(np.float32)
        self._at_best = np.maximum.accumulate(self._evidence, 2)
        best = self._at_best.max(1)
        clear = np.flatnonzero(best[:, -1] >= max(np.quantile(best[:, -1], 1 - CLEAREST), SHOWS))
        ends = LENGTHS[(best[clear] >= WHOLE * best[clear, -1:]).argmax(1)]
        lengths = ends * self._hands[clear, 2] / self._zoom[clear]
        self.length = float(np.quantile(lengths, SIDE_ON)) if len(clear) >= SHOWS_FOR else usual

    def _shown(self, rows: Array | int, along: Array) -> tuple[Array, Array, Array]:
        """Return how sticks lie in the picture: the angle, the nearest of LENGTHS, and the share shown."""
        hands, local = self._hands[rows], apply(self._axes[rows], along)
        flat = local[..., :2] - hands[..., :2] / hands[..., 2:] * local[..., 2:]
        # Perspective is left out of the length: the lens is seldom known well enough to tell depth by it.
        share = norm(across(along, self._sight[rows]))
        steps = np.interp(
            share * self.length * self._zoom[rows] / hands[..., 2], LENGTHS, np.arange(len(LENGTHS))
        )
        return np.arctan2(flat[..., 1], flat[..., 0]), np.rint(steps).astype(int), share

    @staticmethod
    def _column(angles: Array) -> Array:
        return np.asarray(np.rint((angles - ANGLES[0]) / ANGLE_STEP).astype(int) % len(ANGLES))

    def gains(self, row: int, directions: Array) -> Array:
        """Return how well one picture shows a stick in each direction: 1 for a plain line."""
        angles, steps, share = self._shown(row, directions)
        evidence = (1 - MISSING_END) * self._at_best[row] + MISSING_END * self._evidence[row]
        near = maximum_filter1d(evidence, 2 * NEAR_ANGLES - 1, 0, mode="wrap")
        found = near[self._column(angles), steps] * (share > END_ON)
        return np.asarray(np.sqrt(1 + 3 * (found - CLUTTER).clip(0) / PLAIN) - 1)

    def trimmed(self, along: Array, both_ways: bool) -> tuple[Array, Array]:
        """Turn each direction onto the best line that is near it. Also say which have one."""
        rows = np.arange(len(along))
        angles, steps, share = self._shown(rows, along)
        columns = self._column(angles[:, None] + np.arange(-TRIM, TRIM + 1) * ANGLE_STEP)
        ends = (columns, (columns + len(ANGLES) // 2) % len(ANGLES))[: 1 + both_ways]
        steps = (steps[:, None] + 1).clip(max=len(LENGTHS) - 1)
        evidence = np.mean([self._at_best[rows[:, None], end, steps] for end in ends], 0)
        best = evidence.argmax(1)
        shows = (evidence[rows, best] > SHOWS * np.sqrt(share)) & (share > END_ON)
        seen = median_filter(shows.astype(int), SHOWS_FOR, mode="mirror") > 0
        turn = wrapped(ANGLES[columns[rows, best]] - angles) * (shows & seen)
        return apply(about(self._sight, smooth(turn, TRIM_BLUR)), along), seen


def _in_the_way(motion: Motion, at: Joints, hands: Array, length: float, row: int, globe: Array) -> Array:
    """Say, from 0 to 1, how far a stick in each direction is in the floor, the trunk or the head."""
    points = hands[row] + np.linspace(0.2, 1, 5)[:, None, None] * length * globe
    low, spine = at["hips"][row], at["skull"][row] - at["hips"][row]
    nearest = low + (dot(points - low, spine) / (spine @ spine)).clip(0, 1)[..., None] * spine
    inside = 1 - ease(norm(points - nearest).min(0) / (motion.body.trunk_depth / 2) - 0.5)
    return np.asarray(inside + ease((motion.floor - points[-1, :, 2]) / (0.25 * length)))


def _cheapest_way(motion: Motion, sides: Sequence[Side], times: Array, picture: _Picture | None) -> Array:
    pose, globe = motion.at(times), _globe()
    at, length = (
        joints(motion.body, pose),
        (picture.length if picture else USUAL_HANDLE * stature(motion.body)),
    )
    hands, forearms = _between_hands(at, sides), forearm_line(pose, sides)
    in_the_hand = FORWARD * np.cos(DIAGONAL) - UP * np.sin(DIAGONAL)
    gripped = np.mean(
        [
            apply(pose[f"hand.{side}"], in_the_hand) * READ_HAND
            if motion.shapes_of(side)
            else apply(pose[f"forearm.{side}"], in_the_hand) * GUESSED_HAND
            for side in sides
        ],
        0,
    )
    seconds, total, came_from = float(np.median(np.diff(times))), np.zeros(DIRECTIONS), []
    swings, travel = between(forearms[:-1], forearms[1:]), norm(np.diff(hands, axis=0))
    for row in range(len(times)):
        if row:
            free = WANDER * (times[row] - times[row - 1]) + SWING * travel[row - 1]
            turned = np.float32(2) * (
                1 - globe.astype(np.float32) @ (globe @ swings[row - 1].T).T.astype(np.float32)
            )
            ways = total + np.sqrt(1 + turned.clip(0) / np.float32(free**2))
            came_from.append(ways.argmin(1).astype(np.int16))
            total = ways.min(1)
        strain = (abs(np.arccos((globe @ forearms[row]).clip(-1, 1)) - EASY_WRIST) - WRIST_RANGE).clip(0)
        cost = STRAIN * strain - globe @ gripped[row]
        cost += THROUGH_SOMETHING * _in_the_way(motion, at, hands, length, row, globe)
        total = total + seconds * (cost - (LINE_GAIN * picture.gains(row, globe) if picture else 0))
    path = [int(total.argmin())]
    for step in came_from[::-1]:
        path.append(int(step[path[-1]]))
    return unit(smooth(globe[path[::-1]], STEADY / seconds))


def line_of_the_hands(motion: Motion, sides: Sequence[Side], times: Array) -> Array:
    """Return the way from one hand to the other. While either arm is doubted, it goes with the chest."""
    at, chest, (first, second) = motion.joints(), motion.pose["chest"], sides
    doubt = motion.doubt[:, [DOUBTED_PARTS.index(f"arm.{side}") for side in (first, second)]].max(1)
    weights = (1.1 - doubt) * (
        (motion.times >= times[0] - motion.step) & (motion.times <= times[-1] + motion.step)
    )
    local = apply(inverse(chest), at[f"wrist.{second}"] - at[f"wrist.{first}"])
    return unit(
        interpolate(times, motion.times, apply(chest, smooth(local, BAR_STEADY / motion.step, weights)))
    )


def aimed(
    motion: Motion, sides: Sequence[Side], is_a_bar: bool, times: Array, filmed: tuple[Camera, Lines] | None
) -> Aim:
    """Aim a stick at these times. A bar points from the first of the `sides` to the second."""
    picture, usual = None, (USUAL_BAR if is_a_bar else USUAL_HANDLE) * stature(motion.body)
    moments = np.linspace(times[0], times[-1], 2 + int(np.ptp(times) * UNFILMED_RATE))
    if filmed and len(filmed[1].times) > 1:
        camera, lines = filmed
        hands = _between_hands(joints(motion.body, motion.at(lines.times)), sides)
        picture, moments = _Picture(lines, camera, hands, usual), lines.times
    along = (
        line_of_the_hands(motion, sides, moments)
        if is_a_bar
        else _cheapest_way(motion, sides, moments, picture)
    )
    along, seen = picture.trimmed(along, is_a_bar) if picture else (along, np.zeros(len(along), bool))
    length = picture.length if picture and seen.mean() > CLEAREST else usual
    return Aim(
        unit(interpolate(times, moments, along)),
        np.interp(times, moments, seen) >= 0.5,
        length / stature(motion.body),
    )
