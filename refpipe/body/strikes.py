"""A limb's dash into a pose: a hit, a kick, the beat of a gesture."""

from dataclasses import dataclass

import numpy as np

from refpipe.body.limbs import LIMBS, Limb
from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.motion import Motion
from refpipe.core.skeleton import LEG_METRES

# A limb that goes faster than this against the hips strikes: metres a second, for legs of LEG_METRES.
STRIKES = 1.0
# It is at its fastest this soon before it arrives, and set off at most this long before that.
ARRIVES_WITHIN: Seconds = 0.35
LONGEST_RUN_UP: Seconds = 0.5
# Shares of its top speed: under the first it has not yet set off, and under the second it has arrived.
SET_OFF, ARRIVED = 0.2, 0.55
RECOIL_COUNTS = 0.5  # the arm that is drawn in as the other goes out is not the one that hits


@dataclass(frozen=True)
class Strike:
    limb: Limb
    began: Seconds
    fastest: Seconds
    speed: float  # then
    has_arrived: bool


class Strikes:
    """How fast each hand and each free foot goes, all through a motion."""

    def __init__(self, motion: Motion) -> None:
        at, self._times = motion.joints(), motion.times
        self._reach = {limb: norm(at[limb.last] - at[limb.root]) for limb in LIMBS}
        self._speeds: dict[Limb, Array] = {}
        for limb in LIMBS:
            path = (at[limb.last] - at["hips"]) * LEG_METRES / motion.body.leg
            is_free = ~motion.planted(limb.side) if limb.is_leg else True
            self._speeds[limb] = norm(np.gradient(path, motion.times, axis=0)) * is_free

    def _sample(self, time: Seconds) -> int:
        return int(abs(self._times - time).argmin())

    def of(self, limb: Limb, time: Seconds) -> Strike:
        """Return how a limb came to its pose at this moment."""
        speeds, now, first = self._speeds[limb], self._sample(time), self._sample(time - ARRIVES_WITHIN)
        top = first + int(speeds[first : now + 1].argmax())
        earliest = self._sample(self._times[top] - LONGEST_RUN_UP)
        slow = np.flatnonzero(speeds[earliest:top] < SET_OFF * speeds[top])
        began = earliest + (slow[-1] if len(slow) else int(speeds[earliest : top + 1].argmin()))
        return Strike(
            limb,
            float(self._times[began]),
            float(self._times[top]),
            float(speeds[top]),
            bool(speeds[now] < ARRIVED * speeds[top]),
        )

    def into(self, time: Seconds) -> Strike:
        """Return the dash of the limb that makes this moment's pose."""

        def force(strike: Strike) -> float:
            reach = self._reach[strike.limb]
            goes_out = reach[self._sample(time)] >= reach[self._sample(strike.began)]
            return strike.speed * (1 if goes_out else RECOIL_COUNTS)

        return max((self.of(limb, time) for limb in LIMBS), key=force)
