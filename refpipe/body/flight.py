"""When the body is in the air, and how it comes down."""

from dataclasses import replace

import numpy as np

from refpipe.body.feet import flat_foot, roll_of
from refpipe.core.arrays import Seconds, ease, runs
from refpipe.core.contacts import covered
from refpipe.core.motion import Motion
from refpipe.core.rotations import about

# Any briefer is a stumble or a run's stride. Any longer, and the body hangs from something or rides it.
SHORTEST_FLIGHT, LONGEST_FLIGHT = 0.2, 1.5
LEAST_RISE = 0.03  # legs, over the line from take-off to landing
# A jump lands on the balls of the feet, with the heels this far up. The lifter has them flat.
POINTED = np.radians(25)
# The feet reach down for this long before they land, and the heels sink for this long after.
REACHING, SINKING = 0.15, 0.1
TOGETHER: Seconds = 0.12  # a foot that lands this soon after the other lands from the same jump


def flights(motion: Motion) -> list[tuple[Seconds, Seconds]]:
    """Return the take-off and the landing of each jump."""
    spans, found = (*motion.plants, *motion.contacts), []
    for stretch in motion.stretches:
        times, height = motion.times[stretch], motion.pose.hips[stretch, 2]
        for first, stop in runs(~covered(spans, times)):
            if first == 0 or stop == len(times):
                continue
            start = max(span.end for span in spans if span.end < times[first])
            end = min(span.start for span in spans if span.start > times[stop - 1])
            arc = height[first:stop] - np.linspace(height[first], height[stop - 1], stop - first)
            if SHORTEST_FLIGHT <= end - start <= LONGEST_FLIGHT and arc.max() > LEAST_RISE * motion.body.leg:
                found.append((start, end))
    return found


def landing_on_toes(motion: Motion) -> Motion:
    """Point both feet for the landing of a jump. One foot alone may be a runner's, which lands on
    its heel.
    """
    pose = motion.pose
    for _, end in flights(motion):
        landings = [plant for plant in motion.plants if end <= plant.start <= end + TOGETHER]
        for plant in landings if len(landings) == 2 else ():
            since = motion.times - plant.start
            share = ease(1 + since / REACHING) * ease(1 - since / SINKING)
            foot = pose[f"foot.{plant.side}"]
            flat = flat_foot(foot, plant.slope)
            missing = (POINTED - roll_of(foot, flat)).clip(0)
            pose = pose.turned([f"foot.{plant.side}"], about(flat[..., 0], missing * share))
    return replace(motion, pose=pose)
