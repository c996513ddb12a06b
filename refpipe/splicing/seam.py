"""Join the next stretch on: try the cheapest plans until one moves no faster than the takes beside it."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.motion import Motion
from refpipe.core.skeleton import Side, sided
from refpipe.splicing.bridge import bridged, cut
from refpipe.splicing.ends import BESIDE, UPPER, Ends, fastest
from refpipe.splicing.plans import CALM_MPS, QUICKER, STEPPING_MPS, TOO_FAST, Plan, plans

LEG_JOINTS = ("knee", "ankle", "ball")
TRIES = 10


@dataclass(frozen=True)
class Seam:
    plan: Plan
    motion: Motion  # both stretches, and what was made up between them
    haste: float  # how many times as fast as beside the seam its quickest joint goes

    @property
    def delay(self) -> int:
        """The frames by which the later stretch was moved."""
        return self.plan.end + self.plan.frames - self.plan.start

    @property
    def steps(self) -> tuple[Side, ...]:
        """The feet that both leave the ground and land in it, in turn."""
        return tuple(swing.side for swing in self.plan.swings if swing.is_step)

    @property
    def cost(self) -> float:
        return self.plan.cost + TOO_FAST * max(self.haste / QUICKER - 1, 0)


def _haste(motion: Motion, plan: Plan, fps: float) -> float:
    names, beside = (*UPPER, *sided(LEG_JOINTS)), np.arange(max(1, round(BESIDE * fps)) + 1)
    stepping = [name for swing in plan.swings for name in sided(LEG_JOINTS, swing.side)]
    usual = [
        np.where(np.isin(names, stepping), STEPPING_MPS, CALM_MPS),
        fastest(motion, names, plan.end - beside, fps),
        fastest(motion, names, plan.end + plan.frames + beside, fps),
    ]
    return float(
        (fastest(motion, names, plan.end + np.arange(plan.frames + 1), fps) / np.max(usual, 0)).max()
    )


def _tried(before: Motion, after: Motion, plan: Plan, fps: float) -> Seam:
    later = cut(after, start=plan.start / fps).placed(plan.turn, plan.offset)
    later = later.retimed(delay=(plan.end + plan.frames - plan.start) / fps)
    motion = bridged(cut(before, end=plan.end / fps), later, plan.swings)
    return Seam(plan, motion, _haste(motion, plan, fps))


def seamed(before: Motion, ends: Array, after: Motion, starts: Array, fps: float) -> Seam:
    """Cut each motion on one of its frames, of which the first was asked for."""
    choices = Ends.of(before, ends, fps, at_the_end=True), Ends.of(after, starts, fps, at_the_end=False)
    first, *others = plans(*choices, fps, before.body.leg)[:TRIES]
    best = _tried(before, after, first, fps)
    for plan in others:
        if plan.cost < best.cost:
            best = min(best, _tried(before, after, plan, fps), key=lambda seam: seam.cost)
    return best
