"""Stretches in which the solve cannot be trusted."""

import numpy as np

from refpipe.core.arrays import Array, Seconds, runs, smooth
from refpipe.core.caution import Caution, listed
from refpipe.core.contacts import covered
from refpipe.core.motion import DOUBT_LIMIT, SOLVED_PARTS, Motion
from refpipe.core.skeleton import SIDES

# A single arm is often in doubt, and its keys say so. A stretch is unsolved if this many parts are, or any
# but an arm, each with at least this doubt and for this long.
SEVERAL, PLAINLY = 2, 0.85
SHORTEST: Seconds = 0.5
SMOOTHING: Seconds = 0.1  # so that one good frame does not break a stretch in two
WORDS = {
    "arm.L": "left arm",
    "arm.R": "right arm",
    "leg.L": "left leg",
    "leg.R": "right leg",
    "trunk": "trunk",
}


def _unsolved(motion: Motion, doubt: Array) -> Array:
    """Say in which samples the pose as a whole is a guess."""
    wrong = smooth(doubt, SMOOTHING / motion.step) > PLAINLY
    for side in SIDES:  # a hand that rests is in the right place, whatever its elbow does
        resting = covered((c for c in motion.rests if c.part == f"hand.{side}"), motion.times)
        wrong[resting, SOLVED_PARTS.index(f"arm.{side}")] = False
        if motion.framing == "upper":  # and one that has left the frame is put to rest
            wrong[motion.doubted(f"hand.{side}"), SOLVED_PARTS.index(f"arm.{side}")] = False
    not_arms = [not part.startswith("arm") for part in SOLVED_PARTS]
    return np.asarray((wrong.sum(1) >= SEVERAL) | wrong[:, not_arms].any(1))


def unsolved_stretches(motion: Motion, corrected: Motion | None = None) -> list[Caution]:
    """A stretch that was corrected is still warned of, for as long as most of it is still in doubt."""
    cautions, doubt = [], (corrected or motion).doubt[:, : len(SOLVED_PARTS)]
    for first, stop in runs(_unsolved(motion, motion.doubt[:, : len(SOLVED_PARTS)])):
        start, end = float(motion.times[first]), float(motion.times[stop - 1])
        parts = np.array(SOLVED_PARTS)[doubt[first:stop].mean(0) > DOUBT_LIMIT]
        if end - start >= SHORTEST and len(parts):
            cautions.append(
                Caution(
                    "pose-unsolved",
                    f"For {end - start:.1f} s the footage does not show where the "
                    f"{listed([WORDS[part] for part in parts])} {'is' if len(parts) == 1 else 'are'}, "
                    "so those keys are guesses.",
                    "Check them from the side. Film from an angle that keeps the limbs apart, in clothes "
                    "that show them.",
                    round(end - start, 2),
                    start,
                    end,
                )
            )
    return cautions
