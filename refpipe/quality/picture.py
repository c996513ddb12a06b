"""Blur, darkness, grain and softness around the subject."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.filmed.framing import Framing
from refpipe.core.filmed.track import Track, body_height
from refpipe.quality.limits import limits
from refpipe.quality.speeds import judged_limbs, limb_speeds

EDGE_WIDTHS, CONTRAST_AND_NOISE = slice(0, 4), slice(4, 6)  # the columns of `Track.clarity`
SHARPEST_PX = 3.4  # no edge of compressed footage measures narrower
# A limb is fast above this percentile of the clip's speeds and this many heights a second; slow below this.
FAST_PERCENTILE, FAST_SPEED, SLOW_PERCENTILE = 75, 1.2, 35
FEWEST_FAST = 8  # measures of a fast limb, without which nothing is said of blur
SMEARED_PERCENTILE = 75  # of edge widths: an edge that lies along the motion stays sharp
# Someone under this many times the least height is soft for being small, and has a warning for that.
LARGE = 1.5


@dataclass(frozen=True)
class Clarity:
    softness: float  # the width of a slow limb's edge, as a share of the body's height
    blur: float  # how much wider a fast one's is
    contrast: float  # of 255 levels
    noise: float
    height: float  # of the subject, in pixels
    fast_rows: Array


def _measure(track: Track, clarity: Array, judged: Array) -> Clarity:
    """`clarity` is that of the seen rows, and `judged` says which of their limbs were measured, and count."""
    widths, speeds = clarity[:, EDGE_WIDTHS], limb_speeds(track)
    contrast, noise = np.nanmedian(clarity[:, CONTRAST_AND_NOISE], 0)
    fast = judged & (speeds > max(FAST_SPEED, np.percentile(speeds[judged], FAST_PERCENTILE)))
    slow = judged & (speeds <= np.percentile(speeds[judged], SLOW_PERCENTILE))
    height = float(np.median(body_height(track.points[track.seen])))
    sharp = softness = float(np.median(widths[slow]))
    # Blur can smear the slow limbs too, but where they are soft beyond that, the lens is at fault.
    if softness < limits().softness:
        sharp = min(softness, max(limits().sharp, SHARPEST_PX / height))
    blur = 0.0
    if fast.sum() >= FEWEST_FAST:
        blur = (
            max(float(np.percentile(some, SMEARED_PERCENTILE)) for some in (widths[fast], widths[judged]))
            - sharp
        )
    return Clarity(softness, blur, contrast, noise, height, np.flatnonzero(track.seen)[fast.any(1)])


def _worst_fault(clarity: Clarity) -> tuple[str, float, str] | None:
    """Return what is wrong with the picture, its measure, and the remedy."""
    limit = limits()
    if clarity.contrast < limit.contrast:
        return (
            f"dark or flat ({clarity.contrast:.0f} of 255 levels around the subject)",
            clarity.contrast,
            "Add light, and wear clothes that stand out from the background.",
        )
    if (share := clarity.noise / clarity.contrast) > limit.noise_share:
        return f"grainy (noise is {share:.0%} of its contrast)", 100 * share, "Add light."
    if clarity.height > LARGE * limit.smallest_px and clarity.softness > limit.softness:
        return (
            f"soft (edges are {clarity.softness:.1%} of the body's height wide)",
            100 * clarity.softness,
            "Wipe the lens, tap to focus, and copy the original file.",
        )
    return None


def judge_picture(track: Track, framing: Framing) -> Iterator[Caution]:
    if track.clarity is None:
        return
    judged = np.isfinite(track.clarity[track.seen, :1]) & judged_limbs(track, framing)
    if not judged.any():
        return
    clarity = _measure(track, track.clarity[track.seen], judged)
    if clarity.blur > limits().blur:
        yield Caution(
            "motion-blur",
            f"Fast hands and feet are smeared by {clarity.blur:.1%} of the body's height, so extremes may be "
            "soft or a frame off.",
            "Add light or film at 60 fps, so that the phone uses a shorter shutter.",
            round(100 * clarity.blur, 1),
            *track.span(clarity.fast_rows),
        )
    if fault := _worst_fault(clarity):
        words, value, advice = fault
        message = f"The picture is {words}, so joints may wander and legs may swap."
        yield Caution("low-quality-image", message, advice, round(float(value), 1), *track.span(track.seen))
