"""Warps of time that linger in the story poses, hurry between them, and leave each of them on its frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refpipe.body.limbs import Limb
from refpipe.core.arrays import Array, Seconds, interpolate, norm
from refpipe.core.blocking import Blocking, Key
from refpipe.core.contacts import Span
from refpipe.core.motion import Motion

LINGERS = 0.8  # the share of its speed that a clock loses at a story pose, in each of two passes
# A hit's last frame covers at least this many times the most that any of its frames did, if it can.
HIT_GAIN = 2.2
FEWEST_FRAMES = 2  # of a hit, so that one picture shows its way


@dataclass(frozen=True)
class Hit:
    """A limb's strike into an accent, which is to start later and go faster."""

    key: Key
    limb: Limb
    began: Seconds  # as it was performed
    starts: Seconds  # and as it is to be
    frame: int  # of that

    @classmethod
    def of(cls, motion: Motion, blocking: Blocking, key: Key, limb: Limb, began: Seconds) -> "Hit | None":
        frames = np.arange(np.ceil(blocking.frame_of(began)), key.frame + 1)
        if len(frames) <= FEWEST_FRAMES:
            return None
        path = interpolate(blocking.time_of(frames), motion.times, motion.joints()[limb.last])
        steps = norm(np.diff(path, axis=0))
        # It gathers speed evenly, so that the last of n frames covers (2n - 1) / n² of the way.
        counts = np.arange(FEWEST_FRAMES, len(frames))
        count = counts[steps.sum() * (2 * counts - 1) / counts**2 >= HIT_GAIN * steps.max()].max(
            initial=FEWEST_FRAMES
        )
        return cls(key, limb, began, float(blocking.time_of(frames[-1 - count])), int(frames[-1 - count]))

    def clock(self, motion: Motion, times: Array) -> Array:
        """Return the moment of the performance that each of these times in the hit shows."""
        performed = np.linspace(self.began, self.key.pose_time, 64)
        path = interpolate(performed, motion.times, motion.joints()[self.limb.last])
        gone = np.cumsum(np.r_[0, norm(np.diff(path, axis=0)) + 1e-9])
        share = ((times - self.starts) / (self.key.pose_time - self.starts)) ** 2
        return np.interp(share * gone[-1], gone, performed)


def _lingering(times: Array, knots: dict[Seconds, bool], even: Sequence[Span]) -> Array:
    """Return a clock that passes through each knot, slowly if that one lingers, but evenly through spans."""
    fixed = np.array(sorted(knots))
    slow = LINGERS * np.array([knots[time] for time in fixed.tolist()])
    is_warped = np.array(
        [not any(span.start < middle < span.end for span in even) for middle in (fixed[1:] + fixed[:-1]) / 2]
    )
    gap = (np.searchsorted(fixed, times, "right") - 1).clip(0, len(fixed) - 2)
    length = np.diff(fixed)[gap]
    share = (times - fixed[gap]) / length
    for _ in range(2):
        share = share + is_warped[gap] * share * (1 - share) * (
            slow[gap + 1] * share - slow[gap] * (1 - share)
        )
    return np.asarray(fixed[gap] + share * length)


def clock_of(
    motion: Motion,
    poses: Sequence[Seconds],
    pins: Sequence[Seconds],
    even: Sequence[Span],
    hits: Sequence[Hit],
) -> Array:
    """Return the moment that each sample shows under full snap.

    It lingers in `poses`, passes `pins` on time and at its own speed, and leaves the `even` spans alone.
    """
    times = motion.times
    ends = [float(times[end]) for stretch in motion.stretches for end in (stretch.start, stretch.stop - 1)]
    knots = dict.fromkeys([*pins, *ends], False) | dict.fromkeys(poses, True)
    knots = {
        time: lingers
        for time, lingers in knots.items()
        if not any(h.began < time < h.key.pose_time for h in hits)
    }
    # What leads up to a hit takes the time that the hit saves.
    leads = [(max(time for time in knots if time <= hit.began), hit) for hit in hits]
    clock = _lingering(times, knots, even)
    for before, hit in leads:
        waiting, striking = (
            Span(before, hit.starts).covers(times),
            Span(hit.starts, hit.key.pose_time).covers(times),
        )
        clock[waiting] = np.interp(times[waiting], (before, hit.starts), (before, hit.began))
        clock[striking] = hit.clock(motion, times[striking])
    return clock
