"""Is the picture on its side? People lie down too, so a body across the frame does not settle it."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm, unit
from refpipe.core.track import Track, body_height, pairs
from refpipe.motion import camera
from refpipe.motion.observe import shots
from refpipe.motion.reading import ask

JUDGED: Seconds = 4.0  # of the clip: the part with most movement
# All evidence is in log odds. Nearly every file is the right way up, or says how to turn it.
AGAINST_TURNING = 3.0
# For each factor of e by which the lifter finds the turned body more familiar. Standing is always more
# familiar than lying, so a body that keeps still says less than one that does what only standing allows.
STILL_BODY, MOVING_BODY = 4.0, 14.0
MOVES = 0.12  # body heights by which the hips or the feet move, in a body that is plainly not still
# A scene is layered from floor to sky. This is for each factor of e by which it is layered the other way.
LAYERED, MOST_LAYERED = 3.0, 0.7
# For a body whose weight is this many heights beside all that is lowest in the picture, and so would fall.
TOPPLES, TOPPLING = 0.12, 8.0
TOUCHING = 0.09  # heights over the lowest landmark
CLOSE_CALL = 1.0


@dataclass(frozen=True)
class Turning:
    quarters: int  # clockwise, to stand the picture upright
    runner_up: int | None = None  # another answer that is nearly as likely


def _liveliest(track: Track) -> Track:
    rows = np.flatnonzero(track.seen)
    moved = np.cumsum(norm(np.diff(track.points[rows], axis=0, prepend=track.points[rows[:1]])).mean(1))
    stops = np.searchsorted(track.times[rows], track.times[rows] + JUDGED, "right") - 1
    first = int((moved[stops] - moved).argmax())
    return track.part(slice(rows[first], rows[stops[first]] + 1))


def _strangeness(track: Track) -> float:
    """Return the log of how unsure the lifter is, if the picture is taken as upright."""
    shot = max(shots(track), key=lambda shot: len(shot.times))
    guess = ask(shot, camera.view_of(track, shot, camera.usual_focal(track.size)), trust_up=False)
    return float(np.log(norm(guess.doubt)).mean() + np.log(guess.dissent.mean())) / 2


def _toppling(points: Array) -> float:
    """Return the share of the time for which the weight is beside everything that touches the ground."""
    weight = points[:, pairs("hip", "hip", "shoulder", "knee"), 0].mean(1)
    low = points[..., 1] > points[..., 1].max(1, keepdims=True) - TOUCHING
    left, right = np.where(low, points[..., 0], np.inf).min(1), np.where(low, points[..., 0], -np.inf).max(1)
    return float(np.mean(np.maximum(left - weight, weight - right) > TOPPLES))


def find_turning(track: Track, layering: float) -> Turning:
    """Weigh each way up. `layering` is the log of how much more the scene changes down than across."""
    track = _liveliest(track)
    if not shots(track):
        return Turning(0)
    scale = np.median(body_height(track.points[track.seen]))
    points = track.points[track.seen] / scale
    hips, feet = points[:, pairs("hip")].mean(1), points[:, pairs("ankle")]
    rise = unit(points[:, pairs("shoulder")].mean(1) - feet.mean(1))
    if np.median(-rise[:, 1]) > 0.9 and not _toppling(points) > 0.8:
        return Turning(0)  # upright and balanced, as nearly every clip is
    moved = max(float(norm(np.ptp(hips, axis=0))), float(norm(np.ptp(feet, axis=0)).min()))
    body_says = np.interp(moved, (MOVES / 2, MOVES), (STILL_BODY, MOVING_BODY))
    odds = []
    for quarters in range(4):
        turned = track.turned(quarters)
        odds.append(
            -body_says * _strangeness(turned)
            - TOPPLING * _toppling(turned.points[turned.seen] / scale)
            - LAYERED * np.clip(layering, -MOST_LAYERED, MOST_LAYERED) * (quarters % 2)
            - AGAINST_TURNING * (quarters > 0)
        )
    second, best = np.argsort(odds)[-2:].tolist()
    return Turning(best, second if odds[best] - odds[second] < CLOSE_CALL else None)
