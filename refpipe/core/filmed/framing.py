"""How much of the body a shot is of."""

from typing import Literal

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.filmed.track import Track, body_height, middle, pairs

type Framing = Literal["full", "upper"]

SHOWN = 0.5  # the visibility from which a joint is in view: neither beyond the frame nor behind a desk
MOST_WITH_FEET = 0.15  # of an upper-body shot may show a foot
# In body heights. Someone whose shoulders go further across the picture than this, or whose knees swing
# further under the hips, is walking: their feet have been cut off, and are missed.
STAYS_WITHIN, KNEES_SWING = 0.6, 0.15
APPROACH = 1.8  # nor do they come to be this many times as large
USUAL_RANGE = 5, 95  # percentiles, which leave out a slip of the track
# The height that the body needs, in pixels, for a hand to be 65 px long and a face 60 px wide. Below that the
# hand and face models read them no better than the body's own landmarks do.
CLOSE_VIEW_PX = 600


def has_close_view(track: Track) -> Array:
    """Say in which rows the hands and the face are large enough to read."""
    return np.asarray(body_height(track.points) >= CLOSE_VIEW_PX)


def shown(track: Track, joint: str) -> Array:
    """Say, for each row in which the subject was seen, whether either of these joints is in view."""
    return np.asarray(track.visibility[track.seen][:, pairs(joint)].max(1) > SHOWN)


def _reach(path: Array) -> float:
    low, high = np.percentile(path, USUAL_RANGE, axis=0)
    return float(np.max(high - low))


def _walks(track: Track) -> bool:
    points = track.points[track.seen]
    heights = body_height(points)
    across = middle(points, "shoulder")[:, 0] / np.median(heights)
    if _reach(across) > STAYS_WITHIN or _reach(np.log(heights)) > np.log(APPROACH):
        return True
    knees = points[:, pairs("knee")] - middle(points, "hip")[:, None]
    return bool(shown(track, "knee").mean() > 0.5 and _reach(knees[..., 0] / heights[:, None]) > KNEES_SWING)


def framing_of(track: Track, asked: Framing | Literal["auto"] = "auto") -> Framing:
    """A shot is of the upper body if its subject stays in one place, with their feet out of sight."""
    if asked != "auto":
        return asked
    return "upper" if shown(track, "ankle").mean() <= MOST_WITH_FEET and not _walks(track) else "full"
