"""The mean stride backwards, and to the left. Like any loop it travels along -Y, with its body turned."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from refpipe.body.feet import ankles_of
from refpipe.core.skeleton import LEG_METRES
from refpipe.cycles.loop import Loop, mean_of, symmetric
from refpipe.cycles.strides import stride_between
from training import corpus, mocap
from training.fit_gaits import Posture, finished, motion_of
from training.moves.finding import Example

FROM_EACH = 6  # strides of one performer
# Each loop's posture, and the turn of its body from the way that it goes.
LOOPS = {
    "walk-back": (Posture(5, 0.995, 2.0, 3, 0.62, 0.02), np.pi),
    "strafe-left": (Posture(4, 0.985, 1.3, 0, 0.64, 0.03), -np.pi / 2),
}


def _stride(example: Example) -> Loop | None:
    joints = {joint: example.take[joint] * LEG_METRES for joint in mocap.JOINTS}
    motion = motion_of(corpus.take_of(example.take.name, joints))
    start, middle, end = (
        min((plant.start for plant in motion.plants if plant.side == side), key=lambda at: abs(at - time))
        for side, time in zip("LRL", (example.start, example.swings[0].lands, example.end), strict=True)
    )
    stride = (
        stride_between(motion, ankles_of(motion), "L", start, middle, end) if start < middle < end else None
    )
    return stride.loop if stride and stride.loop.action == "walk" else None


def mean_loop(name: str, examples: Sequence[Example]) -> Loop:
    by_performer = defaultdict(list)
    for example in examples:
        by_performer[example.take.performer].append(example)
    strides = (_stride(example) for own in by_performer.values() for example in own[:FROM_EACH])
    loop = mean_of(list(filter(None, strides)))
    return finished(symmetric(loop) if name == "walk-back" else loop, *LOOPS[name])
