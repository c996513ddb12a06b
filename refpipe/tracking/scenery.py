"""What the picture as a whole does: repeated frames, cuts, and a camera that turns."""

import cv2
import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.clip import fitted
from refpipe.tracking.networks import Region

SMALL_PX = 480
KEPT_POINTS = 32
EDGES_PX, KEPT_EDGES = 960, 60
SHORTEST_EDGE = 0.025  # of the picture's longer side
# A seam is this long, with gaps no wider than this, and this many times as marked as the grain around it.
SHORTEST_SEAM, SEAM_GAP_PX, SEAM_CONTRAST = 0.07, 4, 2.5
LAYERS = 48
BODY_IN_CROP = 0.2, 0.45  # how far a body reaches from the middle of its crop: across, and along
# A background that strays less than this share of the picture's width is on a tripod.
STILL_SHARE = 0.004
LONGEST_REPEAT: Seconds = 0.26


def small_grey(image: Array) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    while max(grey.shape) > 1.5 * SMALL_PX:
        grey = cv2.pyrDown(grey)
    return grey


def _seams(grey: Array) -> Array | None:
    """Return long, thin, dark lines, such as the joints of a floor. They are too faint to count as edges."""
    darker = cv2.morphologyEx(
        cv2.GaussianBlur(grey, (3, 3), 0), cv2.MORPH_BLACKHAT, np.ones((5, 5), np.uint8)
    )
    around = cv2.blur(darker.astype(np.float32), (21, 21))
    marked = ((darker > SEAM_CONTRAST * around) & (darker > 2)).astype(np.uint8)
    shortest = round(SHORTEST_SEAM * max(grey.shape))
    rough = cv2.HoughLinesP(marked, 1, np.radians(0.5), shortest // 2, None, shortest, SEAM_GAP_PX)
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
        near = marks[(abs(offsets @ along) <= norm(half)) & (abs(offsets @ [along[1], -along[0]]) < 2)]
        along, middle = cv2.fitLine(near, cv2.DIST_HUBER, 0, 0.01, 0.001).reshape(2, 2)
    return np.asarray(middle + np.outer([-1, 1], along) * norm(half))


def uprights(image: Array, scale: float, subject: Region) -> Array:
    """Return the longest straight edges beside the subject, as x and y of both ends, in pixels."""
    size = fitted((image.shape[1], image.shape[0]), EDGES_PX)
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    found = [
        lines
        for lines in (cv2.createLineSegmentDetector().detect(grey)[0], _seams(grey))
        if lines is not None
    ]
    ends: Array = np.concatenate([np.zeros((0, 2, 2)), *(np.reshape(lines, (-1, 2, 2)) for lines in found)])
    ends = ends * np.divide(image.shape[1::-1], size) / scale
    along = abs(ends[:, 1] - ends[:, 0])
    to_crop = np.linalg.inv(subject.to_picture(1)[:, :2])
    beside = (abs((ends.mean(1) - subject.centre) @ to_crop.T) > BODY_IN_CROP).any(1)
    longest = np.argsort(-norm(along))
    longest = longest[(beside & (norm(along) > SHORTEST_EDGE * max(image.shape) / scale))[longest]]
    # As many of each kind are kept, since which way is up is not yet known.
    steep = along[longest, 1] > along[longest, 0]
    return np.asarray(ends[[*longest[steep][:KEPT_EDGES], *longest[~steep][:KEPT_EDGES]]].reshape(-1, 4))


def layering(image: Array) -> float:
    """Return the log of how much more a picture changes from top to bottom than from side to side."""
    small = cv2.resize(image, (LAYERS, LAYERS), interpolation=cv2.INTER_AREA)
    colours = cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    down, along = (abs(colours - np.median(colours, axis, keepdims=True)).mean() + 0.5 for axis in (0, 1))
    return float(np.log(down / along))


class Repeats:
    """Spots frames that only repeat the one before, and measures the rate without them."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._time, self._skipped, self._movement = 0.0, 0, 0.0
        self._steps: list[tuple[Seconds, int]] = []

    def is_repeat(self, grey: Array, time: Seconds) -> bool:
        if self._last is not None:
            # Compression leaves a repeat a little different, but nowhere by much.
            change = float(cv2.blur(cv2.absdiff(grey, self._last), (4, 4)).max())
            if change < max(2, min(0.2 * self._movement, 9)) and time - self._time < LONGEST_REPEAT:
                self._skipped += 1
                return True
            if change > 14 and self._movement > 14:
                self._steps.append((time - self._time, self._skipped))
            self._movement = change
        self._last, self._time, self._skipped = grey, time, 0
        return False

    def fps(self, declared: float) -> float:
        steps = np.array([step for step in self._steps if step[0] < LONGEST_REPEAT]).reshape(-1, 2)
        if len(steps):  # only sampled frames that follow each other say anything of repeats
            steps = steps[steps[:, 0] / (steps[:, 1] + 1) < 1.6 * np.min(steps[:, 0] / (steps[:, 1] + 1))]
        padded = len(steps) > 3 and (steps[:, 1] > 0).mean() > 0.15
        return float(1 / steps[:, 0].mean()) if padded else declared


class Background:
    """Follows corners of the background from an anchor frame, so that a still camera cannot drift."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._anchor: Array | None = None
        self._previous: Array | None = None
        self._corners: Array = np.zeros((0, 2), np.float32)
        self._now: Array = self._corners
        self._change, self._strayed = 0.0, 0.0
        self.rows: list[Array] = []
        self.cuts: list[Seconds] = []

    def _start_from(self, grey: Array, subject: Region | None) -> None:
        mask, scale = np.full(grey.shape, 255, np.uint8), grey.shape[1] / self._width
        if subject is not None:
            x, y = (subject.centre * scale).astype(int).tolist()
            wide, tall = int(subject.side * scale * 0.25), int(subject.side * scale * 0.45)
            cv2.rectangle(mask, (x - wide, y - tall), (x + wide, y + tall), 0, -1)
        corners = cv2.goodFeaturesToTrack(grey, 70, 0.004, max(grey.shape) / 22, mask=mask)
        self._anchor = grey
        self._corners = self._now = np.zeros((0, 2), np.float32) if corners is None else corners[:, 0]

    def _flow(self, grey: Array) -> tuple[Array, Array]:
        """Return where the corners are now, and which of them moved as one."""
        if self._anchor is None or len(self._corners) < 8:
            return self._now, np.zeros(len(self._now), bool)
        moved, found, error = cv2.calcOpticalFlowPyrLK(
            self._anchor, grey, self._corners, self._now.copy(),
            winSize=(15, 15), maxLevel=3, flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )  # fmt: skip
        good = (found[:, 0] == 1) & (error[:, 0] < 14)
        unmoved = good & (norm(moved - self._corners) < 0.3)
        if unmoved.mean() > 0.5:
            return moved, unmoved
        if good.sum() >= 8:
            _, agree = cv2.findHomography(self._corners[good], moved[good], cv2.RANSAC, 0.8)
            good[good] = agree[:, 0] == 1
        return moved, good

    def step(self, grey: Array, time: Seconds, subject: Region | None) -> bool:
        """Take the next picture. Return whether it starts a new shot."""
        moved, good = self._flow(grey)
        change = 0.0 if self._previous is None else float(cv2.absdiff(grey, self._previous).mean())
        cut = good.sum() < max(8, 0.2 * len(good)) and change > max(14, 2.5 * self._change)
        row = np.full((KEPT_POINTS, 2, 2), np.nan, np.float32)
        shift = 0.0
        if good.sum() >= 8 and not cut:
            kept = np.flatnonzero(good)[:KEPT_POINTS]
            row[: len(kept)] = np.stack([self._now[kept], moved[kept]], 1) * self._width / grey.shape[1]
            shift = float(np.median(norm(moved - self._corners)[good])) / grey.shape[1]
            self._strayed = max(self._strayed, shift)
            self._corners, self._now = self._corners[good], moved[good]
        if cut:
            self.cuts.append(time)
        if cut or shift > 0.04 or good.sum() < max(10, 0.5 * len(good)) or len(self._corners) < 16:
            self._start_from(grey, subject)
        self._previous, self._change = grey, change
        self.rows.append(row)
        return bool(cut)

    def result(self) -> Array | None:
        return np.array(self.rows) if self._strayed > STILL_SHARE else None
