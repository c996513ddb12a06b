"""What each factor of --exaggerate does to an action, and to the posture of a gait."""

from collections.abc import Sequence

import numpy as np

from refpipe.body.pushing.amounts import Amounts
from refpipe.body.pushing.neutral import Neutral
from refpipe.body.pushing.push import pushed
from refpipe.core.arrays import unit
from refpipe.core.blocking import Key
from refpipe.core.manner import Manner
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera


def pushed_action(
    motion: Motion, keys: Sequence[Key], dials: Manner, overall: float, stance: float, camera: Camera | None
) -> Motion:
    sight = camera.sight(motion.times, motion.pose.hips).mean(0) if camera else np.zeros(3)
    amounts = Amounts(
        lean=overall - 1,
        twist=dials.twist - 1,
        bounce=dials.bounce - 1,
        lunge=overall - 1,
        stance=stance - 1,
        arms=dials.arm_swing - 1,
        sight=unit(sight * [1, 1, 0]),
    )
    return pushed(motion, keys, Neutral.of(motion), amounts)


def leaning_further(gait: Motion, overall: float) -> Motion:
    """A gait's dials push all that swings with its steps. This pushes the lean that it keeps."""
    return pushed(gait, (), Neutral.of(gait).upright(), Amounts(lean=overall - 1))
