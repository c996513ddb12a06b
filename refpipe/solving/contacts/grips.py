"""Find where both hands are on one thing. In legs, at the lifter's rate."""

from collections.abc import Iterator

import numpy as np

from refpipe.core.arrays import Array, Seconds, across, ease, norm, smooth
from refpipe.core.contacts import Contact, Contacts, OtherPart, covered
from refpipe.core.filmed.track import pairs
from refpipe.core.rotations import apply, from_up, inverse
from refpipe.core.skeleton import SIDES
from refpipe.solving.contacts.figure import Figure
from refpipe.solving.lifter.features import RATE

# Hands are a pair if they move this far against the chest, for this long, while the line between them keeps
# its place in the picture to within this much. Wrists this close together are on one handle, however it
# turns.
GRIP_TRAVEL, GRIP_SLACK, ONE_HANDLE = 0.25, 0.09, 0.2
SHORTEST_GRIP: Seconds = 1.2
# Hands that are hidden may seem this many times as far apart. They are seen from this visibility on.
HIDDEN_SLACK, SEEN = 3, 0.6


def _longest_runs(values: Array, slack: Array, shortest: int) -> Iterator[slice]:
    """Yield the spans in which vectors settle, and then stay within `slack` of where they did."""
    first = 0
    while first + shortest <= len(values):
        stop = first + shortest
        middle = values[first:stop].mean(0)
        if norm(values[first:stop] - middle).max() > GRIP_SLACK / 2:
            first += 2
            continue
        strays = np.flatnonzero(norm(values[first:] - middle) > slack[first:])
        stop = first + int(strays[0]) if len(strays) else len(values)
        yield slice(first, stop)
        first = stop


def find_grips(figure: Figure, contacts: Contacts) -> list[Contact[OtherPart]]:
    """Find where both hands are on one thing. Two arms that merely hang, or lie still, are not."""
    left, right = (figure.joint(f"wrist.{side}") for side in SIDES)
    across_chest = figure.joint("shoulder.L") - figure.joint("shoulder.R")
    chest = from_up(figure.joint("shoulder") - figure.joint("hip"), across_chest)
    from_chest = apply(inverse(chest), (left + right) / 2 - figure.joint("shoulder"))
    apart, grips = norm(left - right), []
    line = across(left - right, figure.sight) * (apart > ONE_HANDLE)[:, None]
    # Once they have taken hold, a hand that is hidden must stray much further to have let go.
    seen = ease(smooth(figure.observed.visibility[:, pairs("wrist")].min(1), 3) / SEEN)
    slack = GRIP_SLACK * (HIDDEN_SLACK - (HIDDEN_SLACK - 1) * seen)
    resting = covered([contact for contact in contacts if contact.kind == "hand"], figure.observed.times)
    for stretch in figure.observed.stretches:
        for run in _longest_runs(smooth(line[stretch], 2), slack[stretch], round(SHORTEST_GRIP * RATE)):
            span = slice(stretch.start + run.start, stretch.start + run.stop)
            travelled = norm(np.ptp(from_chest[span], axis=0)) > GRIP_TRAVEL
            if (travelled or apart[span].max() < ONE_HANDLE) and not resting[span].any():
                times = figure.observed.times[span]
                other = OtherPart("hand.R", float(np.median(apart[span])))
                grips.append(Contact(float(times[0]), float(times[-1]), "hand.L", other))
    return grips
