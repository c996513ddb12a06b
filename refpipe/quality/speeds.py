"""How fast the limbs cross the picture, and the frame rate that they need."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, interpolate, norm
from refpipe.core.filmed.framing import SHOWN, Framing
from refpipe.core.filmed.track import MIRRORED, Track, body_height, middle, pairs
from refpipe.quality.limits import limits
from refpipe.quality.slow_motion import step_seconds

EXTREMITIES, HANDS = pairs("wrist", "ankle"), slice(0, 2)
SPEED_SPAN: Seconds = 0.1  # speed is taken over this long, so that jitter is not speed
SWAPPED_SHARE = 0.5  # left and right have swapped if crossing them leaves under this share of the movement
# The percentiles of speed that count as a clip's quickest: for any limb, and for a hand, whose blow is brief.
QUICK_LIMB, QUICK_HAND = 95, 98


def limb_speeds(track: Track) -> Array:
    """Return how fast each wrist and ankle crosses the picture at each seen row, in heights a second."""
    times, points = track.times[track.seen], track.points[track.seen]
    before = interpolate(times - SPEED_SPAN / 2, times, points[:, EXTREMITIES])
    kept, swapped = (
        norm(interpolate(times + SPEED_SPAN / 2, times, points[:, order]) - before)
        for order in (EXTREMITIES, MIRRORED[EXTREMITIES])
    )
    moved = np.where((swapped.sum(1) < SWAPPED_SHARE * kept.sum(1))[:, None], swapped, kept)
    return np.asarray(moved / SPEED_SPAN / np.median(body_height(points)))


def judged_limbs(track: Track, framing: Framing) -> Array:
    """Say which wrists and ankles count at each seen row. From the waist up, only wrists in view."""
    if framing == "full":
        return np.ones((track.seen.sum(), len(EXTREMITIES)), bool)
    return np.asarray(
        (track.visibility[track.seen][:, EXTREMITIES] > SHOWN) & np.isin(EXTREMITIES, pairs("wrist"))
    )


def needed_fps(track: Track, framing: Framing) -> float:
    """In a gait, limbs swing as they always do, and gaps can be filled. A punch is brief, and cannot be."""
    limit = limits()
    if framing == "full" and (step := step_seconds(track)):
        return float(np.clip(limit.frames_a_step / step.taken, limit.needed_fps[0], limit.needed_fps[-1]))
    from_shoulders = replace(track, points=track.points - middle(track.points, "shoulder")[:, None])
    judged = judged_limbs(track, framing)
    hand_speed = np.percentile((limb_speeds(from_shoulders) * judged)[:, HANDS].max(1), QUICK_HAND)
    limb_speed = np.percentile((limb_speeds(track) * judged).max(1), QUICK_LIMB)
    return float(
        np.interp(max(limb_speed, limit.hand_weight * hand_speed), limit.limb_speed, limit.needed_fps)
    )
