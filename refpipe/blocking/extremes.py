"""Any action that is not a gait: its keys, and where it holds."""

from itertools import pairwise

import numpy as np

from refpipe.blocking.events import Event, Pause
from refpipe.blocking.holds import OUTLINE, find_holds, noticed, without_moves
from refpipe.blocking.moments import LOOSE, WORTH, Moment, find_moments
from refpipe.blocking.roles import with_roles
from refpipe.blocking.salient import CLOSEST, salient
from refpipe.body.flight import flights
from refpipe.core.arrays import Array, Seconds, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera
from refpipe.core.skeleton import LEG_METRES

JITTER: Seconds = 0.012
# In a stop between steps that is shorter than this the arms are still settling, and it is a hold all the
# same.
LONGEST_STOP: Seconds = 1.5
# A hold that starts or ends this near an end of the action runs to it.
EDGE: Seconds = 0.18


def _thrown(motion: Motion, hips: Array) -> Array:
    """Return the arc of the hips over each flight. A spline pass gives that by itself, so it needs no key."""
    arc = np.zeros_like(hips)
    for start, end in flights(motion):
        aloft = (motion.times >= start) & (motion.times <= end)
        arc[aloft] = hips[aloft] - np.linspace(hips[aloft][0], hips[aloft][-1], aloft.sum())
    return arc


def find_extremes(
    motion: Motion, camera: Camera | None, detail: float, keep_first: bool, keep_last: bool
) -> tuple[list[Event], list[Pause]]:
    """Find the keys and holds of one stretch. More `detail` makes a key cheaper, and so gives more."""
    times, end = motion.times, len(motion.times) - 1
    at = {
        name: smooth(points * LEG_METRES / motion.body.leg, JITTER / motion.step)
        for name, points in motion.joints().items()
    }
    outline = np.stack([at[name] for name in OUTLINE], 1)
    moments = find_moments(motion, at, detail)
    settling = not (keep_first and keep_last) and np.ptp(times) < LONGEST_STOP
    sight = unit(camera.sight(times, motion.pose.hips).mean(0)) if camera else np.zeros(3)
    pauses = find_holds(motion, at, outline, moments, sight, settling)
    holds = without_moves(pauses, motion, at, sight, settling)
    # A pause that turns out to be a slow move still starts and ends in a pose.
    ends = (float(times[end]) for pause in pauses if pause not in holds for end in (pause.first, pause.last))
    moments += [Moment(time, LOOSE, WORTH["turn"], "turn", "pause") for time in ends]
    held = {hold.last: hold.first for hold in holds}

    outline = outline - _thrown(motion, at["hips"])[:, None]
    fixed, chosen = sorted({*held, *held.values()}), list[int]()
    for first, last in pairwise(sorted({0, end, *fixed})):
        if held.get(last) != first and times[last] - times[first] > 2 * CLOSEST:
            span = slice(first, last + 1)
            chosen += [
                first + k
                for k in salient(times[span], noticed(outline[span], sight), moments, detail, motion.framing)
            ]
    for sample, wanted in ((0, keep_first), (end, keep_last)):
        if wanted and all(abs(times[sample] - times[other]) >= EDGE for other in fixed):
            chosen.append(sample)

    events = [
        Event(float(times[sample]), "hold", repeats=float(times[held[sample]]))
        if sample in held
        else Event(float(times[sample]), "extreme")
        for sample in sorted({*fixed, *chosen})
    ]
    spans = [Pause(float(times[hold.first]), float(times[hold.last]), hold.kind) for hold in holds]
    return with_roles(events, motion, at, moments), spans
