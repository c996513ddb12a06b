"""Hands that meet for a moment, as they do in talk. The solve finds only a long grip."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Seconds, across, dot, norm, runs, unit
from refpipe.core.contacts import Grip, covered
from refpipe.core.motion import Motion

# In metres between the knuckles: across the view, and along it, where the solve is less sure.
TOUCHING, SAME_DEPTH = 0.1, 0.18
SHORTEST_CLASP: Seconds = 0.35  # hands that pass each other are quicker
CLOSEST_WRISTS = 0.07  # metres


def with_clasps(motion: Motion) -> Motion:
    """Hold hands together while they are seen to touch, with their wrists as far apart as they look."""
    assert motion.camera is not None
    at = motion.joints()
    sight = unit(at["grip.L"] - motion.camera.position)
    knuckles, wrists = at["grip.L"] - at["grip.R"], at["wrist.L"] - at["wrist.R"]
    touching = (norm(across(knuckles, sight)) < TOUCHING) & (abs(dot(knuckles, sight)) < SAME_DEPTH)
    in_view = ~(motion.doubted("hand.L") & motion.doubted("hand.R"))
    grips = list(motion.grips)
    for first, stop in runs(touching & in_view & ~covered(motion.grips, motion.times)):
        start, end = float(motion.times[first]), float(motion.times[stop - 1])
        if end - start >= SHORTEST_CLASP:
            apart = float(np.median(norm(across(wrists, sight))[first:stop]))
            grips.append(Grip(start, end, max(apart, CLOSEST_WRISTS)))
    return replace(motion, grips=tuple(sorted(grips, key=lambda grip: grip.start)))
