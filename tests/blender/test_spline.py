"""Whatever the contacts and holds of a motion, it can be keyed and splined."""

from dataclasses import replace

import numpy as np
import pytest

from refpipe.blender.keying.action import key_action
from refpipe.blender.keying.curves import curves_of
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.handwork.overlay import OwnKeys
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.spline.contacts import played
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blocking.segment import segment
from refpipe.core.arrays import norm
from refpipe.core.blocking import Blocking, Key, Timeline
from refpipe.core.contacts import Contact, Ground, Spot, in_order, point
from refpipe.core.options import Options
from refpipe.core.rotations import LEFT, about
from refpipe.core.scene import Scene
from refpipe.core.skeleton import sided
from tests import rigs
from tests.skeletons import Figure
from tests.synthetic import punch, walker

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
        values = np.array([[curve.evaluate(frame) for curve in curves] for frame in frames])
        assert np.isfinite(values).all(), seed
        for hold in blocking.holds:
            at = played(rig, performance, np.arange(hold.start, hold.end + 1)).at
            moved = {joint: norm(path - path[0]).max() / rig.rest.body.leg for joint, path in at.items()}
            assert max(moved[joint] for joint in sided(("shoulder", "wrist"))) < 0.035, seed
            assert max(moved["ankle.L"], moved["ankle.R"]) < 0.004, seed


def splined(motion, **options):
    rig, blocking = rig_for(rigs.character()), segment(motion, Timeline(24))[0]
    options = Options(**{"interpolation": "spline"} | options)
    performance = Performance.of(Scene((motion,)), blocking, rig.rest, options)
    action = key_action(rig, performance, "splined")
    frames = np.arange(blocking.keys[-1].frame + 1)
    return blocking, action, played(rig, performance, frames).at


def test_a_hold_drifts_as_the_performer_did_and_a_hit_arrives_at_speed_on_broken_tangents():
    motion = punch(1.0, 0.5)
    sinking = about(LEFT, 0.06 * (motion.times - 1).clip(0, 0.5) / 0.5)
    motion = replace(motion, pose=motion.pose.turned(["upper_arm.R", "forearm.R", "hand.R"], sinking))
    blocking, action, at = splined(motion)
    hold = next(hold for hold in blocking.holds if hold.kind == "peak")
    wrist, steps = at["wrist.R"], norm(np.diff(at["wrist.R"], axis=0))
    assert -0.03 < wrist[hold.end, 2] - wrist[hold.start, 2] < -0.002
    assert steps[hold.start - 1] > 0.5 * steps.max() and steps[hold.start] < 0.01
    arm = next(one for one in curves_of(action) if 'upper_arm_fk.R"].rotation' in one.data_path)
    assert {key.co.x: key.handle_left_type for key in arm.keyframe_points}[hold.start] == "FREE"

    _, _, stepped = splined(motion, interpolation="stepped")
    assert np.array_equal(stepped["wrist.R"][hold.start], stepped["wrist.R"][hold.end])


def test_only_a_hold_that_was_left_alone_drifts_once_it_is_splined():
    motion = punch(1.0, 0.5)
    motion = replace(motion, pose=motion.pose.turned(["head"], about(LEFT, 0.1 * motion.times)))
    rig, blocking = rig_for(rigs.character()), segment(motion, Timeline(24))[0]
    stepped = Performance.of(Scene((motion,)), blocking, rig.rest, Options())
    action, (posed, alone, *_) = key_action(rig, stepped, "stepped"), blocking.holds
    untouched = Edits.of(rig, stepped).by_hand(rig, blocking)
    assert not (untouched.poses or untouched.curves or untouched.removed)

    head = 'pose.bones["head"].rotation_quaternion'
    for key in curves_of(action).find(head, index=1).keyframe_points:
        key.co.y += 0.1 * (key.co.x <= posed.end)
    edits, splining = Edits.of(rig, stepped), replace(stepped, options=Options(interpolation="spline"))
    own = OwnKeys(edits.own, complete=True, left_alone=edits.holds_left_alone)
    nod = curves_of(key_action(rig, splining, "splined", own)).find(head, index=1)
    still, drifting = (
        np.ptp([nod.evaluate(f) for f in range(one.start, one.end + 1)]) for one in (posed, alone)
    )
    assert still < 1e-4 and drifting > 0.005
