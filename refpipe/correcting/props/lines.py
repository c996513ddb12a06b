"""Search each picture for thin, straight lines that run out from the hands.

The picture round the hands is cut into a fan of strips, in each of which such a line lies nearly level. What
is thin across a strip is evidence, unless the scenery had it while the hands were elsewhere.

A racket is followed by its rim, which can be 20° off its axis.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from refpipe.core.arrays import Array, norm, smooth
from refpipe.core.filmed.clip import Clip, Reader, fitted
from refpipe.core.filmed.track import Track, body_height, pairs
from refpipe.core.skeleton import SIDES, Side

# Lengths here are in a strip's pixels, of which the performer's height has this many.
TALL = 300
NEAREST, FURTHEST = 14, 206  # from the hands
STRIPS, FAN = 16, 15  # strips in a whole turn, and angles in a strip
ANGLES = np.radians(360 / STRIPS) * (np.arange(STRIPS * FAN) - FAN // 2) / FAN
ASIDE = 14  # how far a line may pass from the hands' landmarks
HALF_STRIP, STEP = 64, 4
KEPT = slice(2, None, 3)  # of the steps along a line
LENGTHS = np.arange(NEAREST + STEP, FURTHEST + 1, STEP)[KEPT] / TALL  # in the performer's heights
THICKEST = 9  # a bat; a wrist is thicker
ALONG = 4  # half steps of blur, which takes out grass and gravel but leaves a line
CLUTTER = 31  # a line must stand out from what lies this far across it
MISALIGNED, FLICKER = 7, 1.5  # the scenery of another frame: how far off it is, and how many times fainter
FAINT, PLAIN = 4.0, 22.0  # levels of contrast: no evidence, and all that one point can give
GAP_COST = 0.22  # of each point along a line, against 1 for one that is plain
ARM_WIDTH, SHIN_WIDTH, TRUNK_WIDTH = 17, 28, 40
# How far a line on the trunk or a leg counts: it may be a belt or a seam. One on an arm does not.
CLOTHES = 0.12
# The scenery is known from this many frames. Those serve in which the hands were at least this far away.
SCENERY_FRAMES, ELSEWHERE = 20, 40
COMPARED = slice(0, 7, 3)  # of those, nearest in time first
STEADY = 8  # rows over which the performer's size is smoothed


@dataclass(frozen=True)
class Lines:
    """For each picture: the line at each of the `ANGLES` from its right towards its bottom."""

    times: Array  # (n,)
    tall: Array  # (n,) the performer's height, in widths of the picture
    # (n, ANGLES, LENGTHS) how much of it shows, less a cost for what does not, in the performer's heights
    evidence: Array


@cache
def _strips() -> Array:
    """Return (rows, columns, 2): where each pixel of the strips, one under another, is from the hands."""
    turns = np.arange(STRIPS)[:, None, None] * 2 * np.pi / STRIPS
    places = np.arange(NEAREST, FURTHEST) + 1j * np.arange(-HALF_STRIP, HALF_STRIP)[:, None]
    turned = (places * np.exp(1j * turns)).reshape(-1, FURTHEST - NEAREST)
    return np.stack([turned.real, turned.imag], -1).astype(np.float32)


@cache
def _rays() -> Array:
    """Return (steps, angles, offsets): each line's points in strips that are `STEP` times shorter."""
    columns = np.arange((FURTHEST - NEAREST) // STEP)[:, None, None]
    rise = np.tan(np.tile(ANGLES[:FAN], STRIPS))[:, None] * (NEAREST + (columns + 0.5) * STEP)
    middles = (2 * np.repeat(np.arange(STRIPS), FAN)[:, None] + 1) * HALF_STRIP
    rows = middles + np.rint(rise).astype(int) + np.arange(-ASIDE, ASIDE + 1)
    return np.asarray(rows * len(columns) + columns)


def _cut(image: Array, to_image: Array, every: int) -> Array:
    """Return the strips of a picture, with one column in `every`. Beyond it they are 0."""
    places = cv2.transform(np.ascontiguousarray(_strips()[:, every // 2 :: every]), to_image[:2])
    return cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR)


def _thin(image: Array, to_image: Array) -> Array:
    """Return how much lighter or darker each point is than both sides of it, in any one colour."""
    blurred = cv2.blur(_cut(image, to_image, STEP // 2), (ALONG, 1))
    strips, across = np.ascontiguousarray(blurred[:, ::2]), np.ones((THICKEST, 1), np.uint8)
    lighter, darker = (
        cv2.morphologyEx(strips, way, across) for way in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    return np.asarray(np.maximum.reduce(cv2.split(np.maximum(lighter, darker))), np.float32)


def _trust(points: Array, size: tuple[int, int], scale: float) -> Array:
    """Return a picture of how far each point may count, from 0 to 255, which is off the performer."""
    trust = np.full(size[::-1], 255, np.uint8)
    for limb, width, level in (
        (("ear", "shoulder", "hip", "knee"), TRUNK_WIDTH, 255 * CLOTHES),
        (("knee", "ankle"), SHIN_WIDTH, 255 * CLOTHES),
        (("shoulder", "elbow", "wrist"), ARM_WIDTH, 0),
    ):
        chains = points[pairs(*limb)].reshape(-1, 2, 2).swapaxes(0, 1).round().astype(np.int32, order="C")
        cv2.polylines(trust, list(chains), False, [level], max(round(width * scale), 1))
    return trust


@dataclass(frozen=True)
class _Frame:
    image: Array
    trust: Array
    from_scenery: Array  # (3, 3) to its pixels, from those of the track's first row


def _in_the_scenery(others: Sequence[_Frame], to_scenery: Array) -> Array:
    """Return what is thin in all of these frames: each shows the stick too, wherever it was then.

    Where the performer hides the scenery in every one, it is infinite.
    """
    found = []
    for other in others:
        to_image = other.from_scenery @ to_scenery
        thin = cv2.dilate(_thin(other.image, to_image), np.ones((MISALIGNED, 1), np.uint8))
        found.append(np.where(_cut(other.trust, to_image, STEP) < 255, np.inf, thin))
    return np.asarray(np.min(found, 0))


def _evidence(contrast: Array, trust: Array) -> Array:
    evidence = ((contrast - FAINT) / (PLAIN - FAINT)).clip(0, 1) * trust
    evidence = evidence - cv2.blur(evidence, (1, CLUTTER))
    gains = (evidence - GAP_COST * trust).ravel()[_rays()].cumsum(0)[KEPT].max(2)
    return np.asarray(gains.T * STEP / TALL, np.float16)


def _steadied(track: Track) -> Array:
    """Return (n, 3, 3): from each row's pixels to the first row's, as the camera has moved."""
    moves = np.tile(np.eye(3), (len(track.times), 1, 1))
    for row, points in enumerate(() if track.background is None else track.background[1:], 1):
        before, now = points[np.isfinite(points).all((1, 2))].swapaxes(0, 1).copy()
        found = cv2.estimateAffinePartial2D(now, before, ransacReprojThreshold=1)[0] if now[2:].size else None
        moves[row] = moves[row - 1] @ (np.eye(3) if found is None else np.vstack([found, [0, 0, 1]]))
    return moves


def _hands(track: Track, sides: Sequence[Side]) -> Array:
    """Return the point between these hands in each row. One that is hidden has less say."""
    marks = [pairs(name)[SIDES.index(side)] for name in ("wrist", "index", "pinky") for side in sides]
    weights = track.visibility[:, marks, None] + 0.05
    return np.asarray((track.points[:, marks] * weights).sum(1) / weights.sum(1))


def find_lines(
    clip: Clip,
    read: Reader,
    track: Track,
    sides: Sequence[Side],
    rows: Array,
    advance: Callable[[float], None],
) -> Lines:
    """Search these rows of a track, in all of which the performer is seen."""
    seen = np.flatnonzero(track.seen)
    tall = np.interp(np.arange(len(track.times)), seen, smooth(body_height(track.points[seen]), STEADY))
    size = fitted(clip.size, max(clip.size) * TALL / float(np.median(tall[rows])))
    shrink = np.diag([size[0] / track.size[0], size[1] / track.size[1], 1])
    hands, steadied, frames = _hands(track, sides), _steadied(track), clip.nearest(track.times)
    in_scenery = (steadied[:, :2, :2] @ hands[..., None])[..., 0] + steadied[:, :2, 2]

    def pictures(wanted: Array) -> Iterator[tuple[int, _Frame]]:
        row_of = dict(zip(frames[wanted].tolist(), wanted.tolist(), strict=True))
        for picture in read(row_of):
            row = row_of[picture.index]
            trust = _trust(track.points[row] * shrink[0, 0], size, tall[row] / TALL * shrink[0, 0])
            yield row, _Frame(picture.rgb(size), trust, shrink @ np.linalg.inv(steadied[row]))

    scenery = dict(pictures(seen[np.linspace(0, len(seen) - 1, SCENERY_FRAMES).astype(int)]))
    searched, found = [], []
    for row, frame in pictures(rows):
        scale = tall[row] / TALL
        from_hands = np.array([[scale, 0, hands[row, 0]], [0, scale, hands[row, 1]], [0, 0, 1]])
        contrast = _thin(frame.image, shrink @ from_hands)
        trust = _cut(frame.trust, shrink @ from_hands, STEP) / np.float32(255)
        elsewhere = [one for one in scenery if norm(in_scenery[one] - in_scenery[row]) > ELSEWHERE * scale]
        if others := [scenery[one] for one in sorted(elsewhere, key=lambda one: abs(one - row))[COMPARED]]:
            still = _in_the_scenery(others, steadied[row] @ from_hands)
            contrast -= FLICKER * np.nan_to_num(still, posinf=0)
            trust = np.where(np.isinf(still), np.minimum(trust, CLOTHES), trust)
        searched.append(row)
        found.append(_evidence(contrast, trust))
        advance(len(searched) / len(rows))
    evidence = np.array(found).reshape(-1, len(ANGLES), len(LENGTHS))
    return Lines(track.times[searched], tall[searched] / track.size[0], evidence)
