"""Where a clip was edited: cuts, jump cuts, dissolves and fades.

The picture names the moments. Where it changes only around the subject, the pose must jump there too.

So an edit that leaves the pose as it was, such as a whole stride out of a treadmill walk, passes for none.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from refpipe.core.arrays import Array, Seconds, norm, runs
from refpipe.core.filmed.clip import Clip, Picture, fitted
from refpipe.core.filmed.track import NOSE, SHORTEST_STRETCH, Track, body_height, pairs
from refpipe.tracking.people.search import is_at_a_side
from refpipe.tracking.scenery import Repeats, small_grey

LOST = 1.5  # a step this many times the longest usual one has lost a picture
GLANCE_PX = 200  # a picture is halved until it is no larger
GRAIN_LEVELS, LEAST_CHANGE = 6, 0.003  # of 255: what one pixel changes by anyway, and what their mean does
SUDDEN = 1.5  # movement changes one picture by less than this many times what it does the ones either side
RECURRING, ALIKE = 0.35, 0.6  # seconds, and the share of its change

# A fade leaves under this share of the contrast that there is before and after it. It is spoilt under this.
FADED, FADING = 0.25, 0.5

DETAIL_PX = 3, 3  # only what is this fine counts as detail: light and shade change anyway
HALF_LENGTHS = 3, 5, 8, 12, 16  # of the dissolves that are sought, in pictures. A part of one is one too
LONGEST_BLEND: Seconds = 1.5
DEEPEST_DIP = 1.35  # no mix loses more; somebody who leaves the picture does
PANNING = 0.5  # picture widths a second. A faster camera smears detail away, as a dissolve does

BODY = [NOSE, *pairs("shoulder", "elbow", "wrist", "hip", "knee", "ankle")]
# A pose has jumped if it is further from where it was heading than this many heights, and this share of its
# way. A dropped frame or two stays under that.
JITTER, OF_ITS_WAY = 0.02, 0.6
# Where the picture changes over this many times as much as usual, less of a jump will do: down to this.
STARTLING, LEAST_JUMP = 3, 0.4
# Between frames this many seconds apart any quick move is a jump, so only the plainest edits are sought.
SPARSE, SPARSE_PERCENTILE = 0.09, 90


class Edit(NamedTuple):
    """The pictures from `start` until `end` belong to neither shot. A plain cut has none."""

    start: Seconds
    end: Seconds

    @property
    def time(self) -> Seconds:
        return (self.start + self.end) / 2


class Blend(NamedTuple):
    """How a run of pictures is like a mix of its two ends."""

    dip: float  # of the detail in it, as a share of what mixing those ends would lose
    fit: float  # how well that follows the parabola of a mix, up to 1
    likeness: float  # of its middle to the mix: 1 for stills, and about 0.5 where the subject moves
    change: float  # between its ends, as a share of their detail


# The less sure a dissolve is from the picture, the further the tracker must hop between its two ghosts.
FAINTEST_BLEND = Blend(0.8, 0.9, 0.38, 0.04)
JUMP_BY_BLEND = {Blend(0.85, 0.95, 0.7, 0.3): 0.0, Blend(0.85, 0.93, 0.42, 0.15): 1.0, FAINTEST_BLEND: 2.0}


class Glances:
    """A few numbers for each picture of a clip."""

    def __init__(self) -> None:
        self._times: list[Seconds] = []
        self._changes: list[float] = []
        self._contrasts: list[float] = []
        self._products: list[Array] = []  # of its detail with its own, and with that of each one before
        self._details: deque[Array] = deque(maxlen=2 * max(HALF_LENGTHS) + 1)
        self._last: Array | None = None

    def add(self, grey: Array, time: Seconds) -> None:
        while max(grey.shape) > GLANCE_PX:
            grey = cv2.pyrDown(grey)
        moved = cv2.absdiff(grey, grey if self._last is None else self._last)
        levels = grey.astype(np.float32)
        self._details.appendleft(detail := (levels - cv2.blur(levels, DETAIL_PX)).ravel())
        self._products.append(np.zeros(2 * max(HALF_LENGTHS) + 1))
        self._products[-1][: len(self._details)] = [detail @ earlier for earlier in self._details]
        self._changes.append(cv2.mean(cv2.subtract(moved, np.full_like(moved, GRAIN_LEVELS)))[0])
        self._contrasts.append(cv2.meanStdDev(grey)[1].item())
        self._times.append(time)
        self._last = grey

    def sudden(self) -> dict[Seconds, float]:
        """Return how many times more a picture changes than those either side, for each that stands out.

        Flicker and dropped frames do so again and again, so one with its like close by does not count.
        """
        times, changes = np.array(self._times), np.array(self._changes)
        ratios = changes / (np.maximum(np.r_[0, changes[:-1]], np.r_[changes[1:], 0]) + LEAST_CHANGE)
        rows = np.flatnonzero(ratios > SUDDEN)
        return {
            self._times[row]: float(ratios[row])
            for row in rows
            if (changes[rows[abs(times[rows] - times[row]) < RECURRING]] > ALIKE * changes[row]).sum() == 1
        }

    def fades(self) -> Iterator[Edit]:
        contrast = np.array(self._contrasts)
        usual = np.minimum(np.maximum.accumulate(contrast), np.maximum.accumulate(contrast[::-1])[::-1])
        for first, stop in runs(contrast < FADING * usual):
            if (contrast < FADED * usual)[first:stop].any():
                yield Edit(self._times[first], self._times[stop])

    def _blends(self, half: int) -> Array:
        """Return a `Blend` for each run of pictures that has this many either side of its middle."""
        products, length = np.array(self._products), 2 * half
        detail = sliding_window_view(products[:, 0], length + 1)
        first, middle, last = detail[:, [0, half, length]].T
        ends, halves = products[length:, length], products[half:-half, half] + products[length:, half]
        apart, share = first + last - 2 * ends + 1, np.linspace(0, 1, length + 1)
        lost, parabola = np.outer(first, 1 - share) + np.outer(last, share) - detail, share * (1 - share)
        depth = lost @ parabola / (parabola @ parabola)
        fit = depth**2 * (parabola @ parabola) / ((lost**2).sum(1) + 1)
        unmixed = middle - halves + (first + last + 2 * ends) / 4
        return np.column_stack([depth / apart, fit, 1 - unmixed / apart, apart / (first + last + 1)])

    def blends(self, least: Blend) -> list[Edit]:
        """Return the runs of pictures that are at least this like a dissolve, the greatest change first.

        One that has lost a picture is left out: the pictures after a damaged one are smeared, as in a blend.
        """
        found, steps = [], np.diff(self._times)
        for half in (half for half in HALF_LENGTHS if 2 * half < len(self._times)):
            blends = self._blends(half)
            for first in np.flatnonzero((blends > least).all(1) & (blends[:, 0] < DEEPEST_DIP)):
                run = Edit(self._times[first], self._times[first + 2 * half])
                is_whole = steps[first : first + 2 * half].max() < LOST * np.percentile(
                    steps, SPARSE_PERCENTILE
                )
                if is_whole and run.end - run.start < LONGEST_BLEND:
                    found.append((blends[first, 0] * blends[first, -1], run))
        return [run for _, run in sorted(found, reverse=True)]


def _jump(track: Track, time: Seconds) -> float:
    """Return how far the pose jumps at a picture, as a multiple of what movement and jitter explain.

    The picture either side is passed over, since it may have been bridged. To appear or vanish is to jump,
    unless it is at a side of the picture.
    """
    row, seen = np.searchsorted(track.times, time), np.flatnonzero(track.seen)
    near = seen[abs(track.times[seen] - time) < 2 * track.longest_bridge]
    before, after = near[near < row - 1][-3:], near[near > row][:3]
    if min(len(before), len(after)) < 2:
        is_there = track.seen[max(row - 1, 0) : row + 1]
        if any(is_at_a_side(pose, track.size) for pose in track.points[max(row - 1, 0) : row + 1][is_there]):
            return 0.0
        return np.inf if is_there.any() and not is_there.all() and not (len(before) and len(after)) else 0.0
    rows = [before[0], before[-1], after[0], after[-1]]
    shown = track.visibility[rows][:, BODY].min(0) + 0.01
    moves, waits = np.diff(track.points[rows][:, BODY], axis=0), np.diff(track.times[rows])
    ways = moves[::2] / waits[::2, None, None] * waits[1]
    off, way = (
        np.average(pixels, weights=shown) for pixels in (norm(moves[1] - ways.mean(0)), norm(ways).max(0))
    )
    return float(off / (JITTER * body_height(track.points[rows]).mean() + OF_ITS_WAY * way))


def _shared_jump(tracks: Sequence[Track], time: Seconds) -> float:
    """Return the least jump of those who are there. An edit moves everybody; being hidden, only one."""
    row = np.searchsorted(tracks[0].times, time)
    there = [track for track in tracks if track.seen[max(row - 1, 0) : row + 1].any()]
    return min(_jump(track, time) for track in there or tracks)


def _is_panning(track: Track, run: Edit) -> bool:
    if track.background is None:
        return False
    rows = track.background[(track.times > run.start) & (track.times <= run.end), 0]
    return bool(np.nansum(norm(rows[:, 1] - rows[:, 0])) > PANNING * track.size[0] * (run.end - run.start))


def _dissolves(glances: Glances, tracks: Sequence[Track]) -> Iterator[Edit]:
    times = tracks[0].times
    for blend, least_jump in JUMP_BY_BLEND.items():
        for run in glances.blends(blend):
            jumps = (_shared_jump(tracks, time) for time in times[(times > run.start) & (times < run.end)])
            if not _is_panning(tracks[0], run) and any(least_jump <= jump < np.inf for jump in jumps):
                quarter = (run.end - run.start) / 4  # at each end, one shot still shows clearly
                yield Edit(run.start + quarter, run.end - quarter)


def _is_apart(edit: Edit, others: list[Edit]) -> bool:
    return all(max(edit.start - other.end, other.start - edit.end) > SHORTEST_STRETCH for other in others)


def find_edits(
    glances: Glances, tracks: Sequence[Track], upheavals: Sequence[Seconds], looked: Array
) -> list[Edit]:
    """`upheavals` are the times at which the whole background changed, and `looked` those of the frames."""
    is_dense = np.percentile(np.diff(looked), SPARSE_PERCENTILE) < SPARSE
    cuts = [
        Edit(time, time)
        for time, ratio in glances.sudden().items()
        if time in upheavals
        or (is_dense and _shared_jump(tracks, time) > np.clip(STARTLING / ratio, LEAST_JUMP, 1))
    ]
    edits = list(glances.fades())
    edits += [cut for cut in cuts if _is_apart(cut, edits)]
    for dissolve in _dissolves(glances, tracks) if is_dense else ():
        edits += [dissolve] if _is_apart(dissolve, edits) else []
    return sorted(edits)


def shots_between(clip: Clip, indices: Array, edits: Sequence[Edit]) -> list[Array]:
    """Share these frames out among the shots."""
    times = clip.times[indices]
    starts, ends = [-np.inf, *(edit.end for edit in edits)], [*(edit.start for edit in edits), np.inf]
    return [indices[(times >= start) & (times < end)] for start, end in zip(starts, ends, strict=True)]


def looks_edited(pictures: Iterable[Picture], size: tuple[int, int]) -> bool:
    """Say, from the pictures alone, whether there may be an edit."""
    glances, repeats = Glances(), Repeats()
    for picture in pictures:
        grey = small_grey(picture.rgb(fitted(size, 2 * GLANCE_PX)))
        if not repeats.is_repeat(grey, picture.time):
            glances.add(grey, picture.time)
    return bool(glances.sudden() or list(glances.fades()) or glances.blends(FAINTEST_BLEND))
