"""What the picture as a whole does: repeated frames, cuts, and a camera that turns."""

import cv2
import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.clip import fitted
from refpipe.tracking.networks import Region

SMALL_PX = 480
KEPT_POINTS = 32
EDGES_PX, KEPT_EDGES = 960, 60
# A background that strays less than this share of the picture's width is on a tripod.
STILL_SHARE = 0.004
LONGEST_REPEAT: Seconds = 0.26


def small_grey(image: Array) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    while max(grey.shape) > 1.5 * SMALL_PX:
        grey = cv2.pyrDown(grey)
    return grey


def uprights(image: Array, scale: float, subject: Region) -> Array:
    """Return the longest straight edges that are nearer upright than level, in the picture's pixels."""
    size = fitted((image.shape[1], image.shape[0]), EDGES_PX)
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    found = cv2.createLineSegmentDetector().detect(grey)[0]
    ends: Array = (
        np.reshape([] if found is None else found, (-1, 2, 2)) * np.divide(image.shape[1::-1], size) / scale
    )
    along, beside = abs(ends[:, 1] - ends[:, 0]), abs(ends.mean(1) - subject.centre) / subject.side
    kept = (along[:, 1] > 1.2 * along[:, 0]) & (norm(along) > 0.025 * max(image.shape) / scale)
    kept &= (beside > (0.2, 0.45)).any(1)
    return np.asarray(ends[kept][np.argsort(-norm(along[kept]))[:KEPT_EDGES]].reshape(-1, 4))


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
