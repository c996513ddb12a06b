"""Choose the few poses that rebuild a motion best and show its moments, by dynamic programming.

The idea of rebuilding from a chosen few is that of Salient Poses (Roberts and others, 2019).
"""

from collections.abc import Sequence

import numpy as np

from refpipe.blocking.moments import Moment
from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.filmed.framing import Framing

CLOSEST: Seconds = 0.075  # keys any nearer than this read as one pose
FURTHEST: Seconds = 3.0
# A key is worth having where, without it, the body would stray this far from the straight way between its
# neighbours: in metres, for legs of LEG_METRES, over half a second.
STRAY = 0.2
# However busy an action is, more keys a second than this are no longer a blocking pass.
# Acting from the waist up moves all the time, and reads better from fewer.
BUSIEST = {"full": 4.4, "upper": 2.8}
DEARER = 1.25
PROBES = np.linspace(0, 1, 9)[1:-1]


def _strays(outline: Array, firsts: Array, last: int, step: Seconds) -> Array:
    """Return the cost, in keys, of going straight from each of these samples to a later one."""
    probes = np.rint(firsts[:, None] + PROBES * (last - firsts[:, None])).astype(int)
    shares = ((probes - firsts[:, None]) / (last - firsts[:, None]))[..., None, None]
    straight = outline[firsts, None] * (1 - shares) + outline[last] * shares
    # The eye goes to the part that is furthest off.
    off = norm(outline[probes] - straight).max(-1)
    return np.asarray((off**2).mean(1) / STRAY**2 * np.sqrt((last - firsts) * step / 0.5))


def _rewards(moments: Sequence[Moment], times: Array, firsts: Array, last: int) -> Array:
    """Return what the moments between two keys are worth, each as far as the nearer key shows it."""
    total = np.zeros(len(firsts))
    for moment in moments:
        if times[firsts[0]] < moment.time <= times[last]:
            shown = np.maximum(moment.shown(times[firsts]), moment.shown(times[last]))
            total += moment.worth * shown * (times[firsts] < moment.time)
    return total


def _cheapest(times: Array, outline: Array, moments: Sequence[Moment], key_cost: float) -> list[int]:
    step, count = float(times[1] - times[0]), len(times)
    nearest, furthest = round(CLOSEST / step), round(FURTHEST / step)
    moments = sorted(moments, key=lambda moment: moment.time)
    order = [moment.time for moment in moments]
    costs, before = np.full(count, np.inf), np.zeros(count, int)
    costs[0] = 0
    for last in range(nearest, count):
        firsts = np.arange(max(last - furthest, 0), last - nearest + 1)
        near = moments[slice(*np.searchsorted(order, times[[firsts[0], last]], "right"))]
        total = costs[firsts] + _strays(outline, firsts, last, step) - _rewards(near, times, firsts, last)
        costs[last], before[last] = total.min() + key_cost, firsts[total.argmin()]
    chosen, sample = [], before[-1]
    while sample > 0:
        chosen.append(int(sample))
        sample = before[sample]
    return chosen[::-1]


def salient(
    times: Array, outline: Array, moments: Sequence[Moment], detail: float, framing: Framing = "full"
) -> list[int]:
    """Return the best samples to key between the first and the last, which are keys already.

    More `detail` makes a key cheaper, and so gives more. In a busy action keys are made dearer until they
    fit.
    """
    rate = BUSIEST[framing] * detail
    key_cost, most = 1 / detail, max(rate * np.ptp(times), rate + 1)
    while len(chosen := _cheapest(times, outline, moments, key_cost)) > most:
        key_cost *= DEARER
    return chosen
