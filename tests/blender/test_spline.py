"""Whatever the contacts and holds of a motion, it can be keyed and splined."""

from dataclasses import replace

import numpy as np
import pytest

from refpipe.blender.keying.action import key_action
from refpipe.blender.keying.curves import curves_of
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.kinds import rig_for
from refpipe.core.blocking import Blocking, Key, Timeline
from refpipe.core.contacts import Contact, Ground, Spot, in_order, point
from refpipe.core.options import Options
from refpipe.core.scene import Scene
from tests import rigs
from tests.skeletons import Figure
from tests.synthetic import walker

SECONDS = 1.0


def random_spans(rng, start, most):
    """Spans in order, from none to several, down to an instant long and an instant apart."""
    return np.sort(rng.uniform(start, start + SECONDS, 2 * rng.integers(most + 1))).reshape(-1, 2).tolist()


def random_take(motion, rng):
    start, at = float(motion.times[0]), motion.joints()

    def place(joint, time):
        return at[joint][np.searchsorted(motion.times, time)]

    plants = [
        Contact(first, last, f"foot.{side}", Ground(point(place(f"ball.{side}", first) * [1, 1, 0])))
        for side in "LR"
        for first, last in random_spans(rng, start, 5)
    ]
    contacts = [
        Contact(first, last, part, Spot(point(place(joint, first)), on_floor=False))
        for part, joint in (("hand.L", "wrist.L"), ("knee.R", "knee.R"))
        if rng.random() < 0.3
        for first, last in random_spans(rng, start, 2)
    ]
    timeline, keys = Timeline(float(rng.choice([8, 12, 24, 30]))), []
    frames = range(timeline.nearest_frame(start) + 1, timeline.nearest_frame(start + SECONDS))
    for frame in np.sort(rng.choice(frames, rng.integers(1, 7), replace=False)).tolist():
        time = float(timeline.time(frame))
        if keys and keys[-1].kind != "hold" and rng.random() < 0.5:
            keys.append(Key(frame, time, "hold", None, keys[-1].pose_time))
        else:
            time += rng.uniform(-0.4, 0.4) / timeline.fps
            keys.append(Key(frame, time, "extreme", None, time, role="pose"))
    blocking = Blocking(timeline, "other", (), ()).with_keys(keys)
    return replace(motion, contacts=in_order([*plants, *contacts])), blocking


@pytest.mark.parametrize(
    ("build", "seeds"), [(rigs.character, 24), (Figure(fingers=False).build, 8)], ids=["rigify", "plain"]
)
def test_random_contact_spans_are_keyed_and_splined(build, seeds):
    rig, walk = rig_for(build()), walker()
    for seed in range(seeds):
        motion, blocking = random_take(walk, np.random.default_rng(seed))
        performance = Performance.of(Scene((motion,)), blocking, rig.rest, Options(interpolation="spline"))
        curves = curves_of(key_action(rig, performance, f"seed {seed}"))
        frames = range(blocking.keys[0].frame, blocking.keys[-1].frame + 1)
        played = np.array([[curve.evaluate(frame) for curve in curves] for frame in frames])
        assert np.isfinite(played).all(), seed
        for hold in blocking.holds:
            held = played[hold.start - frames.start : hold.end - frames.start + 1]
            assert np.ptp(held, axis=0).max() < 1e-4, seed
