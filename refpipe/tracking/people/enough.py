"""Refuse footage that holds too little to block. `check` and `block` both pass through here."""

import numpy as np

from refpipe.core.arrays import Array, Seconds, runs
from refpipe.core.errors import FootageError, UsageError
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.track import SHORTEST_STRETCH, Track

# A longer wait between two frames is a pause in the recording.
PAUSE: Seconds = 1.0
# The review has a picture for every frame of a pause, so they cost as much time as action does.
MOST_PAUSED: Seconds = 60.0


def _check_pauses(clip: Clip, start: Seconds, end: Seconds) -> None:
    moments = clip.times.clip(start, end)
    waits = np.diff(moments)
    paused, longest = waits[waits > PAUSE].sum(), int(waits.argmax())
    if paused > MOST_PAUSED:
        stops, resumes = clip.times[longest : longest + 2]
        raise FootageError(
            f"{clip.path} has {paused:.0f} s of gaps in its timestamps; the limit is {MOST_PAUSED:.0f} s. "
            f"The longest runs from {stops:.2f} to {resumes:.2f} s.",
            f"Block one side of it, with --end {stops:.2f} or --start {resumes:.2f}, or export the clip at a "
            "constant rate.",
        )


def check_span(clip: Clip, start: Seconds, end: Seconds) -> None:
    """Refuse a part of a clip that is too short, or is mostly a gap, from its timestamps alone."""
    if clip.times[-1] < SHORTEST_STRETCH:
        raise FootageError(
            f"{clip.path} has only {len(clip.times)} frames, which span {clip.times[-1]:.2f} s; blocking "
            f"needs {SHORTEST_STRETCH} s.",
            "Film a longer take.",
        )
    times = clip.times[clip.between(start, end)]
    if len(times) < 2 or np.ptp(times) < SHORTEST_STRETCH:
        raise UsageError(
            f"There is less than {SHORTEST_STRETCH} s of footage between --start and --end.",
            "Widen them. Times are seconds of real time.",
        )
    _check_pauses(clip, start, end)


def _frames_in_view(clip: Clip, looked_at: Array, track: Track) -> Array:
    """Return the frames that show the subject. One that was not looked at goes by the nearest that was."""
    rows = np.searchsorted(track.times, clip.times[looked_at], "right") - 1  # a repeat has no row of its own
    frames = np.arange(looked_at[0], looked_at[-1] + 1)
    return frames[np.interp(frames, looked_at, track.seen[rows]) >= 0.5]


def _longest_in_view(times: Array, track: Track) -> Seconds:
    same_shot = np.diff(np.searchsorted(track.cuts, times, "right")) == 0
    joined = same_shot & (np.diff(times) <= track.longest_bridge)
    return max((float(times[last] - times[first]) for first, last in runs(joined)), default=0.0)


def is_seen_enough(clip: Clip, looked_at: Array, track: Track) -> bool:
    in_view = _longest_in_view(clip.times[_frames_in_view(clip, looked_at, track)], track)
    return bool(in_view >= SHORTEST_STRETCH and track.seen.sum() > 1)


def check_seen(clip: Clip, looked_at: Array, track: Track) -> None:
    """Refuse a subject who is only ever glimpsed."""
    if not is_seen_enough(clip, looked_at, track):
        raise FootageError(
            f"The subject of {clip.path} is never in view for {SHORTEST_STRETCH} s on end.",
            "Film them for longer, whole in the frame and with nothing in front of them.",
        )
