"""Handles that give the performance back between its keys."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from refpipe.blender.keying.curves import EVEN_HANDLE, Channel, Handles
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.tidy import STILL
from refpipe.body.flight import flights
from refpipe.core.arrays import Array, dot, ease
from refpipe.core.blocking import Blocking

# A handle is drawn towards flat with this weight, against 1 for each frame that it shapes. That settles a
# handle between neighbouring keys, and keeps one from swinging wide for a small gain.
FLAT_PULL = 0.02
# The frames on either side of a broken tangent count this many times, since its speed is what is seen there.
BESIDE_A_BREAK = 36
SNAPPIEST_HANDLE = 0.75  # of the way to the next key, under --snap 1
QUATERNION = 4  # values
ALONG_A_CURVE = np.linspace(0, 1, 65)
# A key within this many frames of the end of a flight is its take-off or its landing.
AT_THE_END = 1.5


def broken_frames(blocking: Blocking) -> set[int]:
    """Return the keys at which the speed changes at once: each hit, and both ends of each hold."""
    ends = (key.frame for pair in blocking.held_poses for key in pair)
    return {*ends, *(key.frame for key in blocking.keys if key.role == "accent")}


def _lingering(blocking: Blocking) -> set[tuple[int, int]]:
    """Return the pairs of story poses with nothing between them. A hit is not eased into."""
    return {
        (one.frame, other.frame)
        for one, other in pairwise(blocking.keys)
        if one.role != "breakdown" and other.role not in (None, "breakdown", "accent")
    }


@dataclass(frozen=True)
class Fit:
    """How the handles of any curve with these keys come nearest to some values on every frame."""

    keys: Array
    frames: Array
    lengths: Array  # of the handles in each gap between keys
    before: Array  # for each frame, the key before it
    eased: Array  # and the share of the way to the next, with flat handles
    solver: Array  # (2 x keys, frames): from what is still missing, to each arriving and leaving slope

    @classmethod
    def of(cls, keys: Array, frames: Array, broken: Array, lengths: Array) -> "Fit":
        before = (np.searchsorted(keys, frames, "right") - 1).clip(0, len(keys) - 2)
        gap, length = np.diff(keys)[before], lengths[before]
        along = (frames - keys[before]) / gap
        for one in np.unique(lengths[lengths != EVEN_HANDLE]):
            s = ALONG_A_CURVE
            passed = 3 * s * (1 - s) * (one * (1 - s) + (1 - one) * s) + s**3
            along[length == one] = np.interp(along[length == one], passed, s)
        # Each slope's unknown. Both of a key's are one, unless it is broken.
        own = np.cumsum(np.column_stack([np.ones(len(keys), int), broken]).ravel()) - 1
        effect, rows = np.zeros((len(frames), own[-1] + 1)), np.arange(len(frames))
        effect[rows, own[2 * before + 1]] = 3 * length * gap * along * (1 - along) ** 2
        effect[rows, own[2 * before + 2]] = -3 * length * gap * along**2 * (1 - along)
        is_beside = np.isin(frames - 1, keys[broken]) | np.isin(frames + 1, keys[broken])
        weighed = effect.T * np.where(is_beside, BESIDE_A_BREAK, 1)
        solver = np.linalg.solve(weighed @ effect + FLAT_PULL * np.eye(own[-1] + 1), weighed)
        return cls(keys, frames, lengths, before, ease(along)[:, None], solver[own])

    def _with_flat_handles(self, values: Array) -> Array:
        return np.asarray(values[self.before] * (1 - self.eased) + values[self.before + 1] * self.eased)

    def handles(self, values: Array, wanted: Array) -> list[Handles]:
        """What the keys' `values` differ by from the `wanted` ones is eased away between them."""
        at_keys = wanted[np.searchsorted(self.frames, self.keys)]
        slopes = (self.solver @ (wanted - self._with_flat_handles(at_keys))).reshape(len(self.keys), 2, -1)
        if values.shape[1] == QUATERNION:  # which may have gone the other way round between two keys
            slopes *= np.sign(dot(values, at_keys))[:, None, None]
        # Between two keys that are alike a curve stays flat, whatever was performed there.
        repeats = ~np.diff(values, axis=0).any(1)
        slopes[np.r_[repeats, False] | np.r_[False, repeats]] = 0
        lengths = pairwise([EVEN_HANDLE, *self.lengths.tolist(), EVEN_HANDLE])
        return [Handles(slope[0], slope[1], pair) for slope, pair in zip(slopes, lengths, strict=True)]


def fit_handles(performance: Performance, pairs: Sequence[tuple[Channel, Channel]]) -> None:
    """Aim the handles of each pair's first channel at the values that its second has on every frame."""
    blocking, fits = performance.blocking, dict[tuple[int, ...], Fit]()
    broken, lingering = list(broken_frames(blocking)), _lingering(blocking)
    longer = EVEN_HANDLE + performance.options.snap * (SNAPPIEST_HANDLE - EVEN_HANDLE)
    for channel, performed in pairs:
        keys, frames = tuple(sorted(channel.points)), sorted(performed.points)
        values = np.array([channel.points[key].values for key in keys])
        if len(keys) < 2 or not np.ptp(values, axis=0).any():
            continue
        if keys not in fits:
            lengths = np.array([longer if pair in lingering else EVEN_HANDLE for pair in pairwise(keys)])
            fits[keys] = Fit.of(np.array(keys), np.array(frames), np.isin(keys, broken), lengths)
        wanted = np.array([performed.points[frame].values for frame in frames])
        for key, handles in zip(keys, fits[keys].handles(values, wanted), strict=True):
            channel.points[key] = replace(channel.points[key], handles=handles)


def fly_freely(performance: Performance, centre: Channel) -> None:
    """Give the hips a parabola through the keys of each flight."""
    blocking, frames = performance.blocking, np.array(sorted(centre.points))
    for start, end in flights(performance.motion):
        first, last = blocking.frame_of(start) - AT_THE_END, blocking.frame_of(end) + AT_THE_END
        keys = frames[(frames >= first) & (frames <= last)]
        values = np.array([centre.points[key].values for key in keys])
        if len(keys) < 3 or any((one == other).all() for one, other in pairwise(values)):
            continue
        bend, speed, _ = np.polyfit(keys - keys[0], values, 2)
        for key in keys.tolist():
            slope = speed + 2 * bend * (key - keys[0])
            centre.points[key] = replace(centre.points[key], handles=Handles.smooth(slope))


def hold_still(blocking: Blocking, channels: Iterable[Channel]) -> None:
    """Flatten the handles at both ends of a hold, in each channel that does not drift there."""
    for channel, (posed, last) in product(channels, blocking.held_poses):
        points = {
            key.frame: channel.points[key.frame] for key in (posed, last) if key.frame in channel.points
        }
        if len(points) == 2 and np.ptp([point.values for point in points.values()], axis=0).max() <= STILL:
            for frame, point in points.items():
                channel.points[frame] = replace(point, handles=Handles.smooth(np.zeros_like(point.values)))
