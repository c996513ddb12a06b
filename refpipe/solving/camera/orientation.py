"""Is the picture on its side? People lie down too, so a body across the frame does not settle it."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm, unit
from refpipe.core.filmed.track import Track, body_height, pairs
from refpipe.solving.camera import viewpoint as camera
from refpipe.solving.observe import observations
from refpipe.solving.reading import ask

JUDGED: Seconds = 4.0  # of the clip: the part with most movement
# All evidence is in log odds. Nearly every file is the right way up, or says how to turn it.
AGAINST_TURNING = 3.0
# For each factor of e by which the lifter finds the turned body more familiar. Standing is always more
# familiar than lying, so a body that keeps still says less than one that does what only standing allows.
STILL_BODY, MOVING_BODY = 5.0, 11.0
MOVES = 0.12  # body heights by which the hips or the feet move, in a body that is plainly not still
# A scene is layered from floor to sky. This is for each factor of e by which it is layered the other way.
LAYERED, MOST_LAYERED = 3.0, 0.7
# A wrong way up also needs the camera to be rolled. Most are level to within this, and the rest count this
# much.
USUAL_ROLL, MOST_FOR_ROLL = np.radians(4.5), 3.0
# For a trunk that is held this many heights over hands and feet that are level, to within this many. Leaning
# on a wall looks the same on its side, and is much the rarer.
BRIDGE_HEIGHT, TOUCHING, BRIDGED = 0.1, 0.08, 4.0
UPRIGHT = np.cos(np.radians(14))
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


def _body_odds(track: Track, familiarity: float) -> float:
    """Return the log odds of the body's poses, if the picture is taken as upright."""
    observed = max(observations(track), key=lambda observed: len(observed.times))
    guess = ask(observed, camera.view_of(track, observed, camera.usual_focal(track.size)), trust_up=False)
    strangeness = (np.log(norm(guess.doubt)).mean() + np.log(guess.dissent.mean())) / 2
    roll = np.arcsin(unit(guess.up.mean(0))[0])
    return float(
        BRIDGED * _bridged(observed.points)
        - familiarity * strangeness
        - min((roll / USUAL_ROLL) ** 2 / 2, MOST_FOR_ROLL)
    )


def _bridged(points: Array) -> float:
    """Return the share of the time for which the trunk spans from the hands to the feet, above both."""
    points = points / np.median(body_height(points))
    hand, foot = (points[:, pairs(*names), 1].max(1) for names in (("wrist",), ("toe", "knee")))
    hips, shoulders = (points[:, pairs(name)].mean(1) for name in ("hip", "shoulder"))
    raised = np.minimum(hand, foot) - (hips + shoulders)[:, 1] / 2 > BRIDGE_HEIGHT
    lying = abs(unit(shoulders - hips)[:, 0]) > np.sqrt(0.5)
    return float(np.mean((abs(hand - foot) < TOUCHING) & raised & lying))


def find_turning(track: Track, layering: float) -> Turning:
    """Weigh each way up. `layering` is the log of how much more the scene changes down than across."""
    track = _liveliest(track)
    if not observations(track):
        return Turning(0)
    scale = np.median(body_height(track.points[track.seen]))
    points = track.points[track.seen] / scale
    hips, feet = points[:, pairs("hip")].mean(1), points[:, pairs("ankle")]
    rise = unit(points[:, pairs("shoulder")].mean(1) - feet.mean(1))
    if np.median(-rise[:, 1]) > UPRIGHT:
        return Turning(0)  # upright, as nearly every clip is
    moved = max(float(norm(np.ptp(hips, axis=0))), float(norm(np.ptp(feet, axis=0)).min()))
    familiarity = np.interp(moved, (MOVES / 2, MOVES), (STILL_BODY, MOVING_BODY))
    odds = []
    for quarters in range(4):
        odds.append(
            _body_odds(track.turned(quarters), float(familiarity))
            - LAYERED * np.clip(layering, -MOST_LAYERED, MOST_LAYERED) * (quarters % 2)
            - AGAINST_TURNING * (quarters > 0)
        )
    second, best = np.argsort(odds)[-2:].tolist()
    return Turning(best, second if odds[best] - odds[second] < CLOSE_CALL else None)
