"""What the picture as a whole does: repeated frames, cuts, and a camera that turns."""

from collections.abc import Sequence

import cv2
import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.filmed.clip import fitted
from refpipe.tracking.models.networks import Region

SMALL_PX = 720  # a picture is halved until it is no larger, to find repeats and follow the background
KEPT_POINTS = 32
EDGES_PX, KEPT_EDGES = 960, 60
SHORTEST_EDGE = 0.025  # of the picture's longer side
# A seam is this long, with gaps no wider than this, and this many times as marked as the grain around it.
SHORTEST_SEAM, SEAM_GAP_PX, SEAM_CONTRAST = 0.07, 4, 2.5
SEAM_WIDTH_PX, GRAIN_PX = 5, 21  # the widest seam, and the patch whose grain it must stand out from
FAINTEST_SEAM = 2  # levels of 255
SEAM_ANGLE_STEP = np.radians(0.5)
BESIDE_LINE_PX = 2  # marks this near a rough line belong to it
LINE_PRECISION = 0.01, 0.001  # of a fitted line: in pixels, and in radians
BODY_IN_CROP = 0.2, 0.45  # how far a body reaches from the middle of its crop: across, and along
# A background that strays less than this share of the picture's width is on a tripod.
STILL_SHARE = 0.004

LONGEST_REPEAT: Seconds = 0.26  # 4 fps; a picture that stays for longer is of someone keeping still
# Compression leaves a repeat a little different, but no patch by more levels than this share of the last
# real movement, kept within these bounds.
PATCH_PX, REPEAT_SHARE, REPEAT_LEVELS = 4, 0.2, (2, 9)
MOVING_LEVELS = 14  # only pictures that change by more say anything of the rate
NEIGHBOURS = 1.6  # sampled frames follow each other if they are under this many of the shortest step apart
# A clip is padded if over this share of its steps hide a repeat, among at least this many.
PADDED_SHARE, FEWEST_STEPS = 0.15, 4

# Corners are taken down to this share of the best one's strength, and a picture's side holds this many.
MOST_CORNERS, WEAKEST_CORNER, CORNERS_ACROSS = 70, 0.004, 22
MASKED_IN_CROP = 0.25, 0.45  # no corner is taken this near the middle of the subject's crop: across, along
FEWEST_CORNERS = 8  # twice what a homography needs
FLOW_WINDOW_PX, FLOW_LEVELS = (15, 15), 3
MATCH_LEVELS = 14  # a corner whose patch differs by more was not found
UNMOVED_PX, AGREEING_PX = 0.3, 0.8  # how far a corner may be from its old place, or from the camera's move
# At a cut under this share of the corners is found, and the picture changes by this many levels, and by this
# many times its last change.
CUT_CORNERS, CUT_LEVELS, CUT_JUMP = 0.2, 14, 2.5
# Someone whose crop is this many pictures wide changes much of the picture by moving, so a cut must do more.
FILLING_WIDTHS, CLOSE_CUT_LEVELS = 2.5, 30
# It is a pan instead if one shift, sought at this size, leaves under this share of that change.
PAN_PX, LEFT_BY_A_PAN = 160, 0.6
PAN_POINTS = np.mgrid[0.3:0.7:4j, 0.3:0.7:4j].reshape(2, -1).T  # as shares of the picture
# A new anchor is taken once the view has shifted by this share of its width, or when few corners are left:
# this many, or half, in one picture; this many in all.
FAR_SHIFT, FEW_FOUND, FEW_LEFT = 0.04, 10, 16


def small_grey(image: Array) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    while max(grey.shape) > SMALL_PX:
        grey = cv2.pyrDown(grey)
    return grey


def _seams(grey: Array) -> Array | None:
    """Return long, thin, dark lines, such as the joints of a floor. They are too faint to count as edges."""
    smoothed, widest = cv2.GaussianBlur(grey, (3, 3), 0), np.ones((SEAM_WIDTH_PX, SEAM_WIDTH_PX), np.uint8)
    darker = cv2.morphologyEx(smoothed, cv2.MORPH_BLACKHAT, widest)
    grain = cv2.blur(darker.astype(np.float32), (GRAIN_PX, GRAIN_PX))
    marked = ((darker > SEAM_CONTRAST * grain) & (darker > FAINTEST_SEAM)).astype(np.uint8)
    shortest = round(SHORTEST_SEAM * max(grey.shape))
    rough = cv2.HoughLinesP(marked, 1, SEAM_ANGLE_STEP, shortest // 2, None, shortest, SEAM_GAP_PX)
    if rough is None:
        return None
    marks = np.argwhere(marked)[:, ::-1].astype(np.float32)
    return np.array([_fitted_line(marks, ends) for ends in rough.reshape(-1, 2, 2)[:KEPT_EDGES]])


def _fitted_line(marks: Array, ends: Array) -> Array:
    """Move the ends of a rough line onto the best line through the marks beside it."""
    middle, half = ends.mean(0), (ends[1] - ends[0]) / 2
    along = half / norm(half)
    for _ in range(2):
        offsets = marks - middle
        between_ends = abs(offsets @ along) <= norm(half)
        near = marks[between_ends & (abs(offsets @ [along[1], -along[0]]) < BESIDE_LINE_PX)]
        along, middle = cv2.fitLine(near, cv2.DIST_HUBER, 0, *LINE_PRECISION).reshape(2, 2)
    return np.asarray(middle + np.outer([-1, 1], along) * norm(half))


def _straight_lines(image: Array) -> Array:
    """Return both ends of every edge and seam, in the image's pixels."""
    size = fitted((image.shape[1], image.shape[0]), EDGES_PX)
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    found = [
        lines
        for lines in (cv2.createLineSegmentDetector().detect(grey)[0], _seams(grey))
        if lines is not None
    ]
    ends: Array = np.concatenate([np.zeros((0, 2, 2)), *(np.reshape(lines, (-1, 2, 2)) for lines in found)])
    return np.asarray(ends * np.divide(image.shape[1::-1], size))


def uprights(image: Array, scale: float, subject: Region) -> Array:
    """Return the longest straight edges beside the subject, as x and y of both ends, in pixels."""
    ends = _straight_lines(image) / scale
    along = abs(ends[:, 1] - ends[:, 0])
    to_crop = np.linalg.inv(subject.to_picture(1)[:, :2])
    beside = (abs((ends.mean(1) - subject.centre) @ to_crop.T) > BODY_IN_CROP).any(1)
    long_enough = norm(along) > SHORTEST_EDGE * max(image.shape) / scale
    by_length = np.argsort(-norm(along))
    longest = by_length[(beside & long_enough)[by_length]]
    # As many of each kind are kept, since which way is up is not yet known.
    steep = along[longest, 1] > along[longest, 0]
    return np.asarray(ends[[*longest[steep][:KEPT_EDGES], *longest[~steep][:KEPT_EDGES]]].reshape(-1, 4))


class Repeats:
    """Spots frames that only repeat the one before, and measures the rate without them."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._time, self._skipped, self._movement = 0.0, 0, 0.0
        self._steps: list[tuple[Seconds, int]] = []

    def is_repeat(self, grey: Array, time: Seconds) -> bool:
        if self._last is not None:
            change = float(cv2.blur(cv2.absdiff(grey, self._last), (PATCH_PX, PATCH_PX)).max())
            unchanged = change < np.clip(REPEAT_SHARE * self._movement, *REPEAT_LEVELS)
            if unchanged and time - self._time < LONGEST_REPEAT:
                self._skipped += 1
                return True
            if min(change, self._movement) > MOVING_LEVELS:
                self._steps.append((time - self._time, self._skipped))
            self._movement = change
        self._last, self._time, self._skipped = grey, time, 0
        return False

    def fps(self, declared: float) -> float:
        """Return the rate of different pictures, if the clip was padded with repeats."""
        waits, skipped = np.array([step for step in self._steps if step[0] < LONGEST_REPEAT]).reshape(-1, 2).T
        frame_steps = waits / (skipped + 1)
        neighbours = frame_steps < NEIGHBOURS * frame_steps.min(initial=np.inf)
        padded = neighbours.sum() >= FEWEST_STEPS and (skipped[neighbours] > 0).mean() > PADDED_SHARE
        return float(1 / waits[neighbours].mean()) if padded else declared


def _pan(before: Array, after: Array) -> Array | None:
    """Return the shift, in these pictures' pixels, that turns one into the other, if there is one."""
    size = fitted((after.shape[1], after.shape[0]), PAN_PX)
    one, other = (
        cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(float) for grey in (before, after)
    )
    change = abs(other - one).mean()
    shift, _ = cv2.phaseCorrelate(one.copy(), other.copy(), cv2.createHanningWindow(size, cv2.CV_64F))
    move = np.column_stack([np.eye(2), shift])
    left = np.nanmean(abs(other - cv2.warpAffine(one, move, size, borderValue=np.nan)))
    return np.multiply(shift, after.shape[1] / size[0]) if left < LEFT_BY_A_PAN * change else None


class Background:
    """Follows corners of the background from an anchor frame, so that a still camera cannot drift."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._anchor: Array | None = None
        self._previous: Array | None = None
        self._corners: Array = np.zeros((0, 2), np.float32)
        self._now: Array = self._corners
        self._change, self._strayed, self._panned = 0.0, 0.0, False
        self.rows: list[Array] = []
        self.upheavals: list[Seconds] = []  # when it was lost at once, to a cut or a pan

    def _start_from(self, grey: Array, people: Sequence[Region]) -> None:
        mask, scale = np.full(grey.shape, 255, np.uint8), grey.shape[1] / self._width
        for person in people:
            x, y = (person.centre * scale).astype(int).tolist()
            wide, tall = (int(person.side * scale * share) for share in MASKED_IN_CROP)
            cv2.rectangle(mask, (x - wide, y - tall), (x + wide, y + tall), 0, -1)
        spacing = max(grey.shape) / CORNERS_ACROSS
        corners = cv2.goodFeaturesToTrack(grey, MOST_CORNERS, WEAKEST_CORNER, spacing, mask=mask)
        self._anchor = grey
        self._corners = self._now = np.zeros((0, 2), np.float32) if corners is None else corners[:, 0]

    def _sought(self, grey: Array, levels: int) -> tuple[Array, Array, Array]:
        """Return where the corners are now, which of them were found, and which have not moved."""
        assert self._anchor is not None
        moved, found, error = cv2.calcOpticalFlowPyrLK(
            self._anchor, grey, self._corners, self._now.copy(),
            winSize=FLOW_WINDOW_PX, maxLevel=levels, flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )  # fmt: skip
        good = (found[:, 0] == 1) & (error[:, 0] < MATCH_LEVELS)
        return moved, good, good & (norm(moved - self._corners) < UNMOVED_PX)

    def _flow(self, grey: Array) -> tuple[Array, Array]:
        """Return where the corners are now, and which of them moved as one."""
        if self._anchor is None or len(self._corners) < FEWEST_CORNERS:
            return self._now, np.zeros(len(self._now), bool)
        # On a tripod they are where they were, which a search close by shows in a quarter of the time.
        for levels in (FLOW_LEVELS,) if self._strayed > STILL_SHARE else (0, FLOW_LEVELS):
            moved, good, unmoved = self._sought(grey, levels)
            if unmoved.mean() > 0.5:
                return moved, unmoved
        if good.sum() >= FEWEST_CORNERS:
            _, agree = cv2.findHomography(self._corners[good], moved[good], cv2.RANSAC, AGREEING_PX)
            good[good] = agree[:, 0] == 1
        return moved, good

    def _advance(self, moved: Array, good: Array, width: int) -> tuple[Array, float]:
        """Keep the good corners. Return their last step, and their shift from the anchor in widths."""
        kept = np.flatnonzero(good)[:KEPT_POINTS]
        steps = np.stack([self._now[kept], moved[kept]], 1) * self._width / width
        shift = float(np.median(norm(moved - self._corners)[good])) / width
        self._strayed = max(self._strayed, shift)
        self._corners, self._now = self._corners[good], moved[good]
        return steps, shift

    def step(self, grey: Array, time: Seconds, people: Sequence[Region]) -> bool:
        """Take the next picture. Return whether it shows another scene."""
        moved, good = self._flow(grey)
        change = 0.0 if self._previous is None else cv2.norm(grey, self._previous, cv2.NORM_L1) / grey.size
        corners_lost = good.sum() < max(FEWEST_CORNERS, CUT_CORNERS * len(good))
        fills_picture = any(person.side > FILLING_WIDTHS * self._width for person in people)
        least_change = CLOSE_CUT_LEVELS if fills_picture else CUT_LEVELS
        is_lost = corners_lost and change > least_change
        may_pan = is_lost or (corners_lost and self._panned)  # the last step of one may be small
        pan = _pan(self._previous, grey) if may_pan and self._previous is not None else None
        is_upheaval = is_lost and change > CUT_JUMP * self._change
        self.upheavals += [time] if is_upheaval else []
        cut, row, shift = is_upheaval and pan is None, np.full((KEPT_POINTS, 2, 2), np.nan, np.float32), 0.0
        if pan is not None:  # too fast for the corners, so points around the middle stand in for them
            points = (PAN_POINTS * grey.shape[::-1])[:, None] + np.outer([-0.5, 0.5], pan)
            row[: len(points)], shift = points * self._width / grey.shape[1], np.inf
            self._strayed = np.inf
        elif good.sum() >= FEWEST_CORNERS and not cut:
            steps, shift = self._advance(moved, good, grey.shape[1])
            row[: len(steps)] = steps
        running_out = good.sum() < max(FEW_FOUND, len(good) / 2) or len(self._corners) < FEW_LEFT
        if cut or shift > FAR_SHIFT or running_out:
            self._start_from(grey, people)
        self._previous, self._change, self._panned = grey, change, pan is not None
        self.rows.append(row)
        return bool(cut)

    def result(self) -> Array | None:
        return np.array(self.rows) if self._strayed > STILL_SHARE else None
