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
UNFILMED_RATE = 20.0  # moments a second, where there are no pictures
# Evidence, in the performer's heights: what clutter gives, from how much a line is seen, and a plain line.
CLUTTER, SHOWS, PLAIN = 0.02, 0.045, 0.13
SHOWS_FOR = 5  # pictures, of which most must show it
END_ON = 0.2  # of its length: a stick that shows less has no direction in the picture
# A stick is long enough to hold this share of the evidence, in this share of the pictures: the clearest.
WHOLE, CLEAREST = 0.92, 0.3
USUAL_HANDLE, USUAL_BAR = 0.42, 0.4  # in heights, from the hands to the tip, where none is seen
# Costs are for each second, against this gain from a plain line.
LINE_GAIN = 150.0
MISSING_END = 0.35  # the share of that gain which asks that the line run as far as the stick would
# A handle lies across the palm, this far round from the thumb to the fingers. A hand that was only guessed
# from the body's landmarks says less of it than one that was read from close up.
DIAGONAL, GUESSED_HAND, READ_HAND = np.radians(35), 12.0, 40.0
# A stick stands this far off the forearm, give or take this much, and each radian beyond costs this.
EASY_WRIST, WRIST_RANGE, STRAIN = np.radians(65), np.radians(42), 160.0
THROUGH_SOMETHING = 60.0  # the floor, the trunk or the head
# Radians by which a stick turns in the arms in a second: at rest, and for each metre that the hands travel.
WANDER, SWING = 2.5, 3.0
STEADY: Seconds = 0.05
BAR_STEADY: Seconds = 0.12
BAR_TRIM = np.radians(14)


@dataclass(frozen=True)
class Aim:
    """A stick at each of some times."""

    along: Array  # (n, 3)
    seen: Array  # (n,) whether the picture shows it
    reach: float  # from the hands to its tip, in statures


def _tall(motion: Motion) -> float:
    return stature(motion.body) + motion.body.neck + motion.body.head


def _globe() -> Array:
    heights, turns = np.linspace(-1, 1, DIRECTIONS), np.arange(DIRECTIONS) * np.pi * (3 - np.sqrt(5))
    return np.column_stack([np.sqrt(1 - heights**2) * f(turns) for f in (np.cos, np.sin)] + [heights])


def _between_hands(at: Joints, sides: Sequence[Side]) -> Array:
    return np.asarray(np.mean([at[f"grip.{side}"] for side in sides], 0))


def forearm_line(pose: Pose, sides: Sequence[Side]) -> Array:
    return unit(-np.sum([pose[f"forearm.{side}"][..., 2] for side in sides], 0))


class _Picture:
    """What the pictures say of a stick that runs from the hands."""

    def __init__(self, lines: Lines, camera: Camera, hands: Array, usual: float) -> None:
        self.times, self._evidence = lines.times, lines.evidence.astype(np.float32)
        self._axes, self._sight = camera.at(lines.times).rotation, camera.sight(lines.times, hands)
        self._at_best = np.maximum.accumulate(self._evidence, 2)
        best = self._at_best.max(1)
        clearest = best[best[:, -1] >= np.quantile(best[:, -1], 1 - CLEAREST)].mean(0)
        self.length = (
            float(LENGTHS[np.argmax(clearest >= WHOLE * clearest[-1])]) if clearest[-1] > SHOWS else usual
        )

    def _shown(self, rows: Array | int, along: Array) -> tuple[Array, Array]:
        """Return the angle of some directions in the picture, and the share of their length that shows."""
        local, sight = (apply(inverse(self._axes[rows]), one) for one in (along, self._sight[rows]))
        flat = local[..., :2] - sight[..., :2] / sight[..., 2:] * local[..., 2:]
        return np.arctan2(flat[..., 1], flat[..., 0]), norm(across(along, self._sight[rows]))

    @staticmethod
    def _column(angles: Array) -> Array:
        return np.asarray(np.rint((angles - ANGLES[0]) / (2 * np.pi) * len(ANGLES)).astype(int) % len(ANGLES))

    def _steps(self, share: Array) -> Array:
        return np.rint(np.interp(share * self.length, LENGTHS, np.arange(len(LENGTHS)))).astype(int)

    def gains(self, row: int, directions: Array) -> Array:
        """Return how well one picture shows a stick in each direction, from 0 to about 1."""
        angles, share = self._shown(row, directions)
        evidence = (1 - MISSING_END) * self._at_best[row] + MISSING_END * self._evidence[row]
        near = maximum_filter1d(evidence, 2 * NEAR_ANGLES - 1, 0, mode="wrap")
        found = near[self._column(angles), self._steps(share)] * (share > END_ON)
        return np.asarray(np.sqrt(1 + 3 * (found - CLUTTER).clip(0) / PLAIN) - 1)

    def trimmed(self, along: Array, within: float, both_ways: bool = False) -> tuple[Array, Array]:
        """Turn each direction onto the best line that is near it. Also say which have one."""
        rows, step = np.arange(len(along)), 2 * np.pi / len(ANGLES)
        angles, share = self._shown(rows, along)
        columns = self._column(
            angles[:, None] + np.arange(-round(within / step), round(within / step) + 1) * step
        )
        ends = (columns, (columns + len(ANGLES) // 2) % len(ANGLES))[: 1 + both_ways]
        steps = (self._steps(share)[:, None] + 1).clip(max=len(LENGTHS) - 1)
        evidence = np.mean([self._at_best[rows[:, None], end, steps] for end in ends], 0)
        best = evidence.argmax(1)
        shows = (evidence[rows, best] > SHOWS * np.sqrt(share)) & (share > END_ON)
        seen = median_filter(shows.astype(int), SHOWS_FOR, mode="mirror") > 0
        turn = wrapped(ANGLES[columns[rows, best]] - angles) * (shows & seen)
        return apply(about(self._sight, smooth(turn, 0.7)), along), seen


def _in_the_way(motion: Motion, at: Joints, hands: Array, length: float, row: int, globe: Array) -> Array:
    """Say, from 0 to 1, how far a stick in each direction is in the floor, the trunk or the head."""
    points = hands[row] + np.linspace(0.2, 1, 5)[:, None, None] * length * globe
    low, spine = at["hips"][row], at["skull"][row] - at["hips"][row]
    nearest = low + (dot(points - low, spine) / (spine @ spine)).clip(0, 1)[..., None] * spine
    inside = 1 - ease(norm(points - nearest).min(0) / (motion.body.trunk_depth / 2) - 0.5)
    return np.asarray(inside + ease((motion.floor - points[-1, :, 2]) / (0.25 * length)))


def _cheapest_way(motion: Motion, sides: Sequence[Side], times: Array, picture: _Picture | None) -> Array:
    pose, globe = motion.at(times), _globe()
    at, length = joints(motion.body, pose), (picture.length if picture else USUAL_HANDLE) * _tall(motion)
    hands, forearms = _between_hands(at, sides), forearm_line(pose, sides)
    in_the_hand = FORWARD * np.cos(DIAGONAL) - UP * np.sin(DIAGONAL)
    gripped = np.mean(
        [
            apply(pose[f"hand.{side}"], in_the_hand) * (READ_HAND if motion.shapes_of(side) else GUESSED_HAND)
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
    picture, usual = None, USUAL_BAR if is_a_bar else USUAL_HANDLE
    moments = np.linspace(times[0], times[-1], 2 + int(np.ptp(times) * UNFILMED_RATE))
    if filmed and len(filmed[1].times) > 1:
        camera, lines = filmed
        hands = _between_hands(joints(motion.body, motion.at(lines.times)), sides)
        picture, moments = _Picture(lines, camera, hands, usual), lines.times
    if is_a_bar:
        along, within = line_of_the_hands(motion, sides, moments), BAR_TRIM
    else:
        along, within = (
            _cheapest_way(motion, sides, moments, picture),
            2 * NEAR_ANGLES * (ANGLES[1] - ANGLES[0]),
        )
    along, seen = picture.trimmed(along, within, is_a_bar) if picture else (along, np.zeros(len(along), bool))
    length = picture.length if picture and seen.mean() > CLEAREST else usual
    return Aim(
        unit(interpolate(times, moments, along)),
        np.interp(times, moments, seen) >= 0.5,
        length * _tall(motion) / stature(motion.body),
    )
