"""An arm that goes round somebody is out of sight, and the landmarker folds it up where it could be seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, dot, norm, runs, unit
from refpipe.core.filmed.track import Track, body_height, middle, pairs

SHOULDERS, WRISTS = pairs("shoulder"), pairs("wrist")
ARMS = np.reshape(pairs("elbow", "wrist", "pinky", "index", "thumb"), (-1, 2)).T
CLEAR, GUESSED = 0.8, 0.3  # the visibility of a wrist that is seen, and the most of an arm that is filled in
# In body heights from a partner's spine: a wrist that is at their trunk, and a shoulder that can reach it.
AT_THE_TRUNK, IN_REACH = 0.1, 0.33
SHORTEST_EMBRACE: Seconds = 0.5  # an arm that is hidden for less has only passed behind them
EASING: Seconds = 0.2  # back into the landmarker's reading


def _from_spine(points: Array, partner: Track) -> Array:
    """Return the way from a partner's spine to a point in each row, in the partner's heights."""
    hips = middle(partner.points, "hip")
    spine = middle(partner.points, "shoulder") - hips
    along = (dot(points - hips, spine) / dot(spine, spine)).clip(0, 1)
    return np.asarray((points - hips - along[:, None] * spine) / body_height(partner.points)[:, None])


def _embraces(track: Track, partner: Track, side: int) -> Iterator[slice]:
    """Yield the rows from a wrist's last sighting, at a partner's trunk, for as long as they stay close."""
    to_wrist, to_shoulder = (_from_spine(track.points[:, of[side]], partner) for of in (WRISTS, SHOULDERS))
    shots = np.searchsorted(track.cuts, track.times, "right")
    for first, stop in runs(track.visibility[:, WRISTS[side]] < CLEAR):
        last_seen = first - 1
        if first and norm(to_wrist[last_seen]) < AT_THE_TRUNK:
            since = to_shoulder[last_seen:stop]
            # Somebody who comes out on the partner's other side was only passing.
            is_close = (norm(since) < IN_REACH) & (dot(since, since[0]) > 0)
            rows = int(np.cumprod(is_close & (shots[last_seen:stop] == shots[last_seen])).sum())
            if rows and track.times[last_seen + rows - 1] - track.times[last_seen] >= SHORTEST_EMBRACE:
                yield slice(last_seen, last_seen + rows)


def _with_arm(track: Track, side: int, rows: slice, flat: Array, solid: Array, share: Array) -> Track:
    """Move an arm by this share in each row, to these offsets from its shoulder: in pixels, and in 3D."""
    points, world, visibility = track.points.copy(), track.world.copy(), track.visibility.copy()
    for values, offsets in ((points, flat), (world, solid)):
        wanted = values[rows, SHOULDERS[side], None] + offsets
        values[rows, ARMS[side]] += share[:, None, None] * (wanted - values[rows, ARMS[side]])
    visibility[rows, ARMS[side]] = visibility[rows, ARMS[side]].clip(max=GUESSED)
    return replace(track, points=points, world=world, visibility=visibility)


def _embracing(track: Track, side: int, rows: slice) -> Track:
    """Keep an arm as it was last seen. The other does the same, if it is hidden all the while too."""
    times, at = track.times[rows], rows.start
    flat, solid = (one[at, ARMS[side]] - one[at, SHOULDERS[side]] for one in (track.points, track.world))
    ends = np.inf if rows.stop == len(track.times) else times[-1]
    staying = ((ends - times) / EASING).clip(0, 1)
    track = _with_arm(track, side, rows, flat, solid, staying)
    if (track.visibility[rows, WRISTS[1 - side]] >= CLEAR).any():
        return track
    across = unit(np.subtract(*track.world[at, SHOULDERS]))
    mirrored = solid - 2 * np.outer(solid @ across, across)
    return _with_arm(
        track, 1 - side, rows, flat, mirrored, staying * ((times - times[0]) / EASING).clip(0, 1)
    )


def with_arms_round(track: Track, partners: Sequence[Track]) -> Track:
    """Leave round a partner the arms that went out of sight there. They still count as hidden."""
    found = [(side, rows) for one in partners for side in (0, 1) for rows in _embraces(track, one, side)]
    for side, rows in found:
        track = _embracing(track, side, rows)
    return track
