"""Is the picture on its side? People lie down too, so a body across the frame does not settle it."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Seconds, norm, unit
from refpipe.core.filmed.track import Track, pairs
from refpipe.solving.camera import viewpoint as camera
from refpipe.solving.observe import observations
from refpipe.solving.reading import ask

JUDGED: Seconds = 4.0  # of the clip: the part with most movement
# All evidence is in log odds. Nearly every file is the right way up, or says how to turn it.
AGAINST_TURNING = 3.0
FAMILIAR = 8.0  # for each factor of e by which the lifter finds the turned body more familiar
# A wrong way up also needs the camera to be rolled. Most are level to within this, and the rest count this
# much.
USUAL_ROLL, MOST_FOR_ROLL = np.radians(4.5), 3.0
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


def _body_odds(track: Track) -> float:
    """Return the log odds of the body's poses, if the picture is taken as upright."""
    observed = max(observations(track), key=lambda observed: len(observed.times))
    guess = ask(observed, camera.view_of(track, observed, camera.focal_of(track.size)), trust_up=False)
    strangeness = (np.log(norm(guess.doubt)).mean() + np.log(guess.dissent.mean())) / 2
    roll = np.arcsin(unit(guess.up.mean(0))[0])
    return float(-FAMILIAR * strangeness - min((roll / USUAL_ROLL) ** 2 / 2, MOST_FOR_ROLL))


def find_turning(track: Track) -> Turning:
    """Weigh each way up."""
    track = _liveliest(track)
    if not observations(track):
        return Turning(0)
    points = track.points[track.seen]
    rise = unit(points[:, pairs("shoulder")].mean(1) - points[:, pairs("ankle")].mean(1))
    if np.median(-rise[:, 1]) > UPRIGHT:
        return Turning(0)  # upright, as nearly every clip is
    odds = [_body_odds(track.turned(quarters)) - AGAINST_TURNING * (quarters > 0) for quarters in range(4)]
    second, best = np.argsort(odds)[-2:].tolist()
    return Turning(best, second if odds[best] - odds[second] < CLOSE_CALL else None)
