"""The motion of a splice, without Blender."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import refpipe
from refpipe.blocking.amend import Amendments, amended
from refpipe.blocking.cycle import cycle_keys
from refpipe.body.hands import fingers_at, shapes
from refpipe.body.reproportion import reproportioned
from refpipe.core.arrays import norm
from refpipe.core.blocking import Timeline
from refpipe.core.contacts import Contact, Spot, point
from refpipe.core.manner import Manner
from refpipe.core.motion import joined
from refpipe.core.props import Holder, Prop
from refpipe.core.rotations import UP, about, heading, inverse, to_vector, wrapped
from refpipe.core.scene import Scene
from refpipe.core.skeleton import Body, joints
from refpipe.cycles.generate import standard_loop
from refpipe.pipeline.cycle.gaits import standing, stepping
from refpipe.splicing.ends import under_ball
from refpipe.splicing.join import spliced
from refpipe.splicing.takes import Take, unrolled

FPS = Timeline(24)
SHORT_AND_WIDE = Body(hip_width=0.24, thigh=0.4, shin=0.45, shoulder_width=0.42)


@cache
def _loop(gait, fps=24, lead="L", body=Body()):  # noqa: B008 - it is frozen
    if gait == "idle":
        motion, frames = standing(body, Manner(), 2 * fps, fps, lead), 2 * fps
    else:
        motion, frames = stepping(standard_loop(gait), Manner(), None, fps, lead, None, None)
    blocking = cycle_keys(motion, Timeline(fps), frames, "other" if gait == "idle" else gait, 1, False)
    return Scene((motion,)), blocking


def loop(gait, first, last, **how):
    return Take(*_loop(gait, **how), first, last)


@pytest.fixture(scope="module")
def filmed(sample):
    result = refpipe.load_result(sample)
    return lambda first, last: Take(result.scene(), result.blocking, first, last)


def as_keyed(motion):
    return reproportioned(motion, motion.body)


def slide(motion):
    worst = 0
    for plant in motion.plants:
        path = under_ball(motion, plant.side)[plant.covers(motion.times)]
        worst = max(worst, norm(path - path[:1]).max(initial=0))
    return worst


def degrees_off_its_take(made, piece):
    """Compare the keys that are over half a second from a seam, whichever way the stretch was turned."""
    first, last = (
        piece.start + 13 * (piece is not made.pieces[0]),
        piece.end - 13 * (piece is not made.pieces[-1]),
    )
    own = {key.frame: key for key in made.blocking.keys}
    pairs = [
        (own[frame + piece.delay].pose_time, key.pose_time)
        for frame, key in piece.stretch.keys.items()
        if first <= frame + piece.delay <= last
    ]
    ours, theirs = (
        as_keyed(scene.lead).at(times)
        for scene, times in zip((made.scene, piece.stretch.take.scene), np.array(pairs).T, strict=True)
    )
    turn = about(UP, heading(ours["head"][0] @ theirs["head"][0].T))
    return np.degrees(norm(to_vector(ours.rotations @ inverse(turn @ theirs.rotations)))).max()


@settings(max_examples=14, phases=[Phase.generate])
@given(*[st.sampled_from(["walk", "run", "idle"])] * 2, st.integers(20, 44), st.integers(1, 24))
def test_any_two_gaits_join_on_planted_feet_and_without_a_jump(one, other, end, start):
    made = spliced([loop(one, 1, end), loop(other, start, start + 40)], FPS)
    (before, after), motion = made.pieces, as_keyed(made.scene.lead)
    assert abs(before.in_take(before.end) - end) <= 5 and abs(after.in_take(after.start) - start) <= 5
    assert slide(motion) < 0.005 and after.haste <= 1.5
    assert min(at[:, 2].min() for at in motion.joints().values()) > -0.005
    assert all(a.frame < b.frame for a, b in pairwise(made.blocking.keys))
    assert np.allclose(np.diff(motion.times), motion.step)


def test_poses_away_from_a_seam_are_their_takes_own(filmed):
    made = spliced([filmed(1, 45), loop("idle", 10, 70), filmed(20, 90)], FPS)
    assert max(degrees_off_its_take(made, piece) for piece in made.pieces) < 1


def test_a_take_that_was_cut_in_two_is_whole_again(filmed):
    made, whole = spliced([filmed(1, 40), filmed(41, 80)], FPS), filmed(1, 80)
    assert made.pieces[1].end == 80 and made.pieces[1].start - made.pieces[0].end == 2
    times = np.array([key.pose_time for key in whole.blocking.keys if key.frame <= 80])
    frames = np.array([key.frame for key in whole.blocking.keys if key.frame <= 80])
    assert norm(made.scene.lead.at(FPS.time(frames)).hips - whole.scene.lead.at(times).hips).max() < 0.03


def test_a_stretch_goes_on_from_where_the_last_ended_whichever_way_it_was_filmed(filmed):
    turned = replace(take := filmed(20, 80), scene=take.scene.placed(2.0, np.array([5.0, -3, 0])))
    made = spliced([filmed(1, 50), turned], FPS)
    first, second = (
        np.diff(made.scene.lead.at(FPS.time(p.frames[[0, -1]])).hips, axis=0)[0] for p in made.pieces
    )
    assert abs(wrapped(np.arctan2(*first[:2]) - np.arctan2(*second[:2]))) < np.radians(6)
    # Its camera went with it.
    frame = made.pieces[1].start + 20
    seen = [
        scene.camera.at(np.array([time])).project(0, scene.lead.at(time).hips, (854, 480))[:2]
        for scene, time in (
            (made.scene, FPS.time(frame)),
            (turned.scene, FPS.time(made.pieces[1].in_take(frame))),
        )
    ]
    assert norm(seen[0] - seen[1]) < 6


def test_another_stance_is_reached_by_a_step_and_the_same_one_by_none():
    same = spliced([loop("idle", 1, 30), loop("idle", 5, 40)], FPS)
    assert not same.pieces[1].steps and len(same.scene.lead.plants) == 2
    other = spliced([loop("idle", 1, 30), loop("idle", 5, 40, lead="R", body=SHORT_AND_WIDE)], FPS)
    motion = as_keyed(other.scene.lead)
    assert other.pieces[1].steps and slide(motion) < 0.005
    assert (motion.planted("L") | motion.planted("R")).all()
    assert under_ball(motion, other.pieces[1].steps[0])[:, 2].max() > 0.02


def test_a_loop_repeats_as_far_as_it_is_asked_and_at_another_rate_lasts_as_long():
    take = loop("walk", 1, 301, fps=30)
    made, cycle = spliced([take], FPS), take.blocking.cycle_frames
    assert made.pieces[0].end == 241 and not made.blocking.cycle_frames
    assert sum(key.kind == "contact" for key in made.blocking.keys) == 2 * 300 // cycle + 1
    stride = np.diff(take.scene.lead.at(np.array([0, cycle / 30])).hips, axis=0)[0]
    assert np.allclose(
        np.diff(made.scene.lead.pose.hips[[0, -1]], axis=0)[0], stride * 300 / cycle, atol=0.02
    )
    assert slide(made.scene.lead) < 0.005


def test_a_cut_inside_a_hold_starts_from_the_pose_that_is_held(filmed):
    take = filmed(1, 45)
    take = replace(take, blocking=amended(take.blocking, take.scene.lead, Amendments(hold=[(30, 60)])))
    made = spliced([take, loop("idle", 1, 30)], FPS)
    end = made.pieces[0].end
    assert (30, end) in [(hold.start, hold.end) for hold in made.blocking.holds]
    assert norm(np.diff(made.scene.lead.at(FPS.time(np.array([30, end]))).hips, axis=0))[0] < 0.01


def test_a_seat_that_both_takes_have_stays_where_it_is():
    def seated(take):
        motion = (take := unrolled(take)).scene.lead
        seat = Contact(-1.0, 99.0, "hips", Spot(point(motion.pose.hips[0]), on_floor=False))
        return replace(
            take, scene=take.scene.with_lead(as_keyed(replace(motion, contacts=(*motion.contacts, seat))))
        )

    made = spliced([seated(loop("idle", 1, 30)), seated(loop("idle", 5, 40, lead="R"))], FPS)
    assert (
        len(made.scene.lead.rests) == 1 and np.ptp(as_keyed(made.scene.lead).pose.hips, axis=0).max() < 0.005
    )


def test_props_and_hands_go_with_their_stretches(filmed):
    def holding(take, start, end):
        stick = Prop(start, end, "stick", "stick", (Holder("R", (0.0, 0.0, 0.0)),), reach=0.5)
        return replace(take, scene=take.scene.with_lead(replace(take.scene.lead, props=(stick,))))

    takes = [
        holding(filmed(1, 40), 0.5, 9),
        holding(filmed(30, 70), 0, 9),
        replace(loop("idle", 1, 30), hands="fist"),
    ]
    made = spliced(takes, FPS)
    motion, (prop,) = made.scene.lead, made.scene.lead.props
    assert abs(FPS.frame(prop.start) - 13) < 1 and round(float(FPS.frame(prop.end))) == made.pieces[1].end
    first, last = fingers_at(motion, "L", motion.times[[0, -1]], "relaxed")
    assert np.allclose(first, shapes()["relaxed"]) and np.allclose(last, shapes()["fist"])


def test_no_cut_falls_where_nobody_was_seen(filmed):
    take = filmed(1, 45)
    motion = take.scene.lead
    gapped = joined([motion.part(slice(90)), motion.part(slice(150, None))])
    keys = tuple(key for key in take.blocking.keys if not motion.times[89] < key.time < motion.times[150])
    take = replace(take, scene=take.scene.with_lead(gapped), blocking=replace(take.blocking, keys=keys))
    made = spliced([take, loop("idle", 1, 30)], FPS)
    assert made.pieces[0].end <= FPS.frame(motion.times[89]) and made.pieces[1].haste <= 1.5
    assert np.isfinite(joints(gapped.body, made.scene.lead.pose)["crown"]).all()
