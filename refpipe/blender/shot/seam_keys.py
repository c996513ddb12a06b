"""Fit a blocking into an opening, with a key wherever its easing at a seam ends."""

from dataclasses import replace

import numpy as np

from refpipe.blender.shot.staging import Opening
from refpipe.core.arrays import Seconds
from refpipe.core.blocking import Blocking, Key

EASING: Seconds = 0.25  # with the solver's settling, it is over within half a second
MOST_EASED = 0.4  # of a take, at each end


def _moved_inside(keys: tuple[Key, ...], frames: range) -> list[Key]:
    between = [key for key in keys[1:-1] if frames[0] < key.frame < frames[-1]]
    ends = [replace(keys[0], frame=frames[0]), replace(keys[-1], frame=frames[-1])]
    return [ends[0], *between, ends[1]] if len(frames) > 1 else ends[:1]


def _with_a_key(blocking: Blocking, frame: int) -> Blocking:
    after = next(key for key in blocking.keys if key.frame >= frame)
    if after.frame == frame:
        return blocking
    time = float(blocking.time_of(np.array(frame)))
    new = Key(frame, time, "extreme", None, time, role="breakdown")
    new = replace(after, frame=frame, time=time) if after.kind == "hold" else new
    return replace(blocking, keys=tuple(sorted((*blocking.keys, new), key=lambda key: key.frame)))


def inside(blocking: Blocking, opening: Opening) -> tuple[Blocking, tuple[int, int]]:
    """Return the blocking, and the first and last frame that are wholly its own. A cycle is played once."""
    frames = opening.frames
    # An even count, so that one foot hands over to the other on a frame.
    eased = min(2 * round(EASING * blocking.timeline.fps / 2), int(MOST_EASED * len(frames)))
    own = frames[0] + eased * opening.is_preceded, frames[-1] - eased * bool(opening.end)
    blocking = replace(blocking, keys=tuple(_moved_inside(blocking.keys, frames)), cycle_frames=None)
    keys: list[Key] = []
    for key in _with_a_key(_with_a_key(blocking, own[0]), own[1]).keys:
        if key.kind == "hold" and own[0] < key.frame <= own[1]:
            key = replace(key, pose_time=keys[-1].pose_time)
        elif key.kind == "hold":  # the body is on its way there
            key = replace(key, kind="extreme", role="breakdown", pose_time=key.time)
        keys.append(key)
    return blocking.with_keys(keys), own
