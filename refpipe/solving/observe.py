"""Put a track on an even clock: legs unswapped, short gaps bridged, long ones left out."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, interpolate, norm, runs, smooth
from refpipe.core.filmed.track import LEGS, MIRRORED, SHORTEST_STRETCH, Track, body_height, pairs
from refpipe.solving.lifter.features import RATE

# The landmarks that the fit reads, left then right of each, followed by the middle of the ears.
READS = ("hip", "knee", "ankle", "heel", "toe", "shoulder", "elbow", "wrist")
# What it costs to overrule MediaPipe's left and right for one frame, in heights of jolt.
OVERRULE = 0.012
# Hips that move by this many heights, and this many more a second, are somebody else's.
LEAP, FASTEST = 0.3, 6
# In ticks: a tick this far past the last frame still counts; frames this close together are averaged, with
# this blur; a tick is seen if a frame is this near.
LAST_TICK, DENSE, DENSE_BLUR, NEAR = 0.3, 0.7, 0.55, 0.65
# Hips this near the edge, in heights, have legs beyond it, which count as this share of the body.
HIPS_AT_EDGE, UNSEEN_LEGS = 0.16, 0.2
CUT_COST = 3  # with a third of the body out of the picture, none of the pose is trusted


@dataclass(frozen=True)
class Observation:
    """One camera's view of the subject from one cut to the next, at the lifter's rate."""

    times: Array  # (n,)
    points: Array  # (n, 33, 2) from the centre of the picture, in widths of it
    visibility: Array
    world: Array
    seen: Array  # (n,) 1 where a frame was near, 0 in a bridged gap
    in_frame: Array  # (n,) falls from 1 as the body is cut off by the edge of the picture
    stretches: list[slice]
    outside: Array  # (n, 33) landmarks that are out of the picture

    def read(self, values: Array) -> Array:
        """Pick the landmarks that the prior reads."""
        return np.concatenate([values[:, pairs(*READS)], values[:, pairs("ear")].mean(1, keepdims=True)], 1)


def _swapped(values: Array, where: Array) -> Array:
    values = values.copy()
    values[np.ix_(where, LEGS)] = values[np.ix_(where, MIRRORED[LEGS])]
    return values


def leg_swaps(times: Array, points: Array) -> Array:
    """Find the frames whose legs are swapped, as the labelling under which they move most smoothly."""
    if len(times) < 3:
        return np.zeros(len(times), bool)
    legs = points[:, LEGS].reshape(len(times), 4, 2, 2)
    gap = (legs[:, :, 0] - legs[:, :, 1]) / np.median(body_height(points))
    steps, sign = np.diff(times), np.array([1, -1])
    share = (steps[:-1] / (steps[:-1] + steps[1:]))[:, None, None]
    # jolt[frame, a, b, c]: how far a frame is from the line between its neighbours, under each labelling.
    before, now, after = gap[:-2] * (1 - share), gap[1:-1], gap[2:] * share
    off = (
        before[:, None, None, None] * sign[:, None, None, None, None]
        - now[:, None, None, None] * sign[:, None, None, None]
        + after[:, None, None, None] * sign[:, None, None]
    )
    trust = np.minimum(2 / RATE / (steps[:-1] + steps[1:]), 1) ** 2
    jolt = norm(off).mean(-1) * trust[:, None, None, None]
    overrule = np.array([0, OVERRULE])
    cost, choices = overrule[:, None] + overrule, []
    for table in jolt:
        total = cost[:, :, None] + table + overrule
        choices.append(total.argmin(0))
        cost = total.min(0)
    path = list(np.unravel_index(cost.argmin(), cost.shape))[::-1]
    for choice in reversed(choices):
        path.append(choice[path[-1], path[-2]])
    return np.array(path[::-1], bool)


def _stretch_rows(track: Track) -> list[Array]:
    """Split the rows in which the subject was seen at long gaps, cuts and leaps."""
    rows = np.flatnonzero(track.seen)
    times, points = track.times[rows], track.points[rows]
    steps, hips = np.diff(times), points[:, pairs("hip")].mean(1)
    leap = norm(np.diff(hips, axis=0)) / body_height(points[1:]) > LEAP + FASTEST * steps
    uncut = np.diff(np.searchsorted(track.cuts, times, "right")) == 0
    joined = (steps <= track.longest_bridge) & uncut & ~leap
    return [rows[a : b + 1] for a, b in runs(joined) if times[b] - times[a] >= SHORTEST_STRETCH]


def _on_clock(track: Track, rows: Array) -> tuple[Array, ...]:
    times = track.times[rows]
    swaps = leg_swaps(times, track.points[rows])
    clock = times[0] + np.arange(int((times[-1] - times[0]) * RATE + LAST_TICK) + 1) / RATE
    columns = []
    for values in (track.points, track.visibility, track.world):
        values = _swapped(values[rows].astype(float), swaps)
        if np.median(np.diff(times)) < DENSE / RATE:  # average in the frames between ticks
            values = smooth(values, DENSE_BLUR)
        columns.append(interpolate(clock, times, values))
    after = np.searchsorted(times, clock).clip(1, len(times) - 1)
    seen = np.minimum(abs(times[after] - clock), abs(clock - times[after - 1])) < NEAR / RATE
    columns[0] = (columns[0] - np.array(track.size) / 2) / track.size[0]
    return clock, *columns, seen.astype(float)


def observations(track: Track) -> list[Observation]:
    by_cut: dict[int, list[tuple[Array, ...]]] = {}
    for rows in _stretch_rows(track):
        number = int(np.searchsorted(track.cuts, track.times[rows[0]], "right"))
        by_cut.setdefault(number, []).append(_on_clock(track, rows))
    found = []
    for parts in by_cut.values():
        stops = np.cumsum([len(part[0]) for part in parts]).tolist()
        stretches = [slice(a, b) for a, b in zip([0, *stops], stops, strict=False)]
        times, points, visibility, world, seen = (
            np.concatenate(column) for column in zip(*parts, strict=True)
        )
        room = (np.array(track.size) / 2 / track.size[0] - abs(points)).min(-1) / body_height(points)[:, None]
        # A limb that is out of the picture is guessed to be just inside it.
        cut = (room[:, pairs(*READS)] < 0).mean(1) + (
            room[:, pairs("hip")].mean(1) < HIPS_AT_EDGE
        ) * UNSEEN_LEGS
        found.append(
            Observation(
                times,
                points,
                visibility,
                world,
                seen,
                (1 - CUT_COST * smooth(cut, 1)).clip(0, 1),
                stretches,
                room < 0,
            )
        )
    return found
