"""When the body is in the air."""

import numpy as np

from refpipe.core.arrays import Seconds
from refpipe.core.motion import Motion
from refpipe.core.skeleton import LEG_METRES

GRAVITY = 9.81  # metres a second squared
# A flight is this long. Anything briefer is a stumble of the solve, and anything longer is no flight.
FLIGHT_SECONDS = 0.15, 1.5
FALLS = 0.35  # of gravity, at the least


def _falls(motion: Motion, start: Seconds, end: Seconds) -> bool:
    """A body that rolls over the floor, or over its hands, has no contact either, but it does not fall."""
    first, middle, last = motion.at(np.linspace(start, end, 3)).hips[:, 2] * LEG_METRES / motion.body.leg
    return bool(middle - (first + last) / 2 > FALLS * GRAVITY * (end - start) ** 2 / 8)


def flights(motion: Motion) -> list[tuple[Seconds, Seconds]]:
    """Return the take-off and the landing of each span in which nothing bears the body's weight."""
    found, touched = [], -np.inf
    for start, end in sorted((one.start, one.end) for one in motion.supports):
        if FLIGHT_SECONDS[0] < start - touched < FLIGHT_SECONDS[1] and _falls(motion, touched, start):
            found.append((touched, start))
        touched = max(touched, end)
    return [(start, end) for start, end in found if motion.times[0] < start and end < motion.times[-1]]
