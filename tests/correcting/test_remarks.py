"""What the animator says of a solved walk."""

from dataclasses import replace

import numpy as np
import pytest

from refpipe.body.reproportion import reproportioned
from refpipe.core.arrays import dot, ease, norm, unit
from refpipe.core.blocking import Timeline
from refpipe.core.contacts import Declared
from refpipe.core.errors import UsageError
from refpipe.core.filmed.view import View
from refpipe.core.rotations import LEFT, about
from refpipe.core.skeleton import Body
from refpipe.correcting.flips import flipped, reassured
from refpipe.correcting.pins import pinned
from refpipe.correcting.touches import gap_of, touching
from refpipe.pipeline.remarks.on_motion import OnMotion
from refpipe.pipeline.remarks.on_solve import HOLDS_WITHIN, OnSolve
from refpipe.pipeline.remarks.told import Told
from refpipe.quality.doubt import unsolved_stretches
from refpipe.solving.solve import solve, solve_views
from tests.support import degrees_apart
from tests.synthetic import filmed, walker

ARM = ["upper_arm.L", "forearm.L", "hand.L"]


@pytest.fixture(scope="module")
def track():
    motion = walker()
    return filmed(motion.times, motion.joints(), 20, seconds=3)[0]


@pytest.fixture(scope="module")
def walk(track):
    return solve(track)


def codes(stage):
    return [warning.code for warning in stage.warnings]


def test_a_flipped_limb_goes_the_other_way_and_looks_the_same(walk):
    motion = walk.lead
    at, eye = motion.joints(), walk.camera.position
    depth = dot(at["wrist.L"] - at["shoulder.L"], unit(at["shoulder.L"] - eye))
    now = int(abs(depth).argmax())
    after = flipped(motion, walk.camera, "arm.L", motion.times[now])[0].joints()
    assert dot(after["wrist.L"] - at["shoulder.L"], unit(at["shoulder.L"] - eye))[now] * depth[now] < 0
    for joint in ("elbow.L", "wrist.L"):
        assert degrees_apart(after[joint] - eye, at[joint] - eye)[now] < 0.3
    assert (after["wrist.R"] == at["wrist.R"]).all()


def test_a_pin_leaves_the_far_end_of_the_shot_exactly_as_it_was(walk):
    motion, off, _ = pinned(walk.lead, "hand.L", 0.2, 0.4)
    moved = norm(motion.joints()["wrist.L"] - walk.lead.joints()["wrist.L"])
    assert off < HOLDS_WITHIN and moved.max() > 0.01 and not moved[motion.times > 2.4].any()


@pytest.mark.parametrize("doubted", [False, True])
def test_a_flip_takes_the_whole_of_one_reach_and_no_more(walk, doubted):
    times = walk.lead.times
    reach = ease((times - 0.5) / 0.3) * ease((2.4 - times) / 0.3)
    pose = walk.lead.pose.with_parts(dict.fromkeys(ARM, about(LEFT, -1.2 * reach)))
    motion = replace(walk.lead, pose=pose).doubting("arm.L", np.full(len(times), doubted))
    start, end = flipped(motion, walk.camera, "arm.L", 1.0)[1]
    assert 0.45 < start < 0.8 and 2.1 < end < 2.45


def test_a_flip_vouches_for_its_own_frame_and_leaves_the_warning(walk):
    stretch = abs(walk.lead.times - 1.3) < 0.45
    doubted = walk.lead.doubting("arm.L", stretch).doubting("arm.R", stretch)
    after = reassured(doubted, "arm.L", 1.3)
    assert after.doubts_at(1.3) == ("arm.R",) and "arm.L" in after.doubts_at(1.55)
    assert [warning.code for warning in unsolved_stretches(doubted, after)] == ["pose-unsolved"]


@pytest.mark.parametrize(
    ("part", "joint"), [("foot.L", "ankle.L"), ("hand.R", "wrist.R"), ("knee.R", "knee.R")]
)
def test_a_pinned_part_stays_where_it_is(walk, part, joint):
    motion = pinned(walk.lead, part, 1.05, 1.15)[0]
    assert norm(np.ptp(motion.joints()[joint][abs(motion.times - 1.1) <= 0.05], axis=0)) < 0.005


@pytest.mark.parametrize("on", ["hand.L", "head", "trunk", "hips", "leg.R", "arm.L"])
def test_a_hand_stays_on_another_part_of_any_body(walk, on):
    said, rng = Declared(0.8, 1.8, "hand.R", on), np.random.default_rng(len(on))
    body = Body(**{name: size * rng.uniform(0.8, 1.2) for name, size in vars(Body()).items()})
    motion = touching(walk.lead, walk.camera, [said])
    assert [one.target.name for one in motion.contacts if one.declared] == [on]
    assert max(gap_of(motion, said), gap_of(reproportioned(motion, body), said)) < HOLDS_WITHIN


def test_what_is_declared_overrules_what_was_found(track, walk):
    plant = next(one for one in walk.lead.plants if one.start > 0.8)
    air = Declared(plant.start - 0.05, plant.end + 0.05, plant.part, "air")
    rail = Declared(0.2, 0.5, "hand.L", "@Rail")
    scene = solve_views([View(track)], declared=[air, rail]).scene
    motion = touching(scene.lead, scene.camera, [air, rail])
    assert not [one for one in motion.contacts if one.part == air.part and one.overlaps(air.start, air.end)]
    assert [(one.part, one.target.name) for one in motion.rests if one.declared] == [("hand.L", "@Rail")]
    assert norm(np.ptp(motion.joints()["wrist.L"][rail.covers(motion.times)], axis=0)) < 0.002


def test_a_hand_that_goes_from_one_object_to_the_next_has_a_place_on_each(walk):
    said = [Declared(0.35, 0.82, "hand.R", "@A"), Declared(0.8, 1.27, "hand.R", "@B")]
    first, second = touching(walk.lead, walk.camera, said).rests
    assert first.end < second.start and norm(np.subtract(first.target.point, second.target.point)) > 0.1


def test_a_longer_lens_puts_the_camera_further_off(track):
    wide, long = (solve_views([View(track, lens=lens)]).scene for lens in (24, 48))
    assert long.camera.focal[0] == pytest.approx(48 / 36 * max(track.size) / track.size[0])
    away = [norm(scene.lead.pose.hips - scene.camera.position).mean() for scene in (wide, long)]
    assert away[1] / away[0] == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("foot.L:floor", "foot.L:air:20:30"),
        ("hand.L:floor:10:30", "hand.L:support:20:40"),
        ("hand.L:hand.R:10:30", "hand.R:air:20:40"),
        ("hand.L:head:20:30", "hand.L:hips:20:30"),
    ],
)
def test_two_touches_that_cannot_both_hold_are_refused_by_name(track, walk, first, second):
    stage = OnSolve(walk, Timeline(24), track)
    stage.touch(Told.read("touch", first))
    with pytest.raises(UsageError, match=f"--touch {first} and --touch {second} cannot both hold"):
        stage.touch(Told.read("touch", second))


def test_touches_that_follow_each_other_do_not_clash_but_a_pin_in_the_air_does(track, walk):
    stage = OnSolve(walk, Timeline(24), track)
    for said in ("hand.L:support:10:20", "hand.L:air:21:30", "hand.R:hand.L:10:20"):
        stage.touch(Told.read("touch", said))
    with pytest.raises(UsageError, match=r"hand\.L:air:21:30 and --pin hand\.L:25:28"):
        OnMotion(walk, Timeline(24), track, stage.touches).pin(Told.read("pin", "hand.L:25:28"))


def test_a_remark_that_the_picture_or_the_body_denies_is_warned_of(track, walk):
    stage = OnSolve(walk, Timeline(24), track)
    stage.touch(Told.read("touch", "hand.R:head:20:40"))
    stage.posture(Told.read("posture", "seated"))
    stage.held(walk)
    assert codes(stage) == ["correction-fits-worse", "posture-unused"]
    stage = OnSolve(walk, Timeline(24), track)
    stage.touch(Told.read("touch", "hand.R:foot.L:20:40"))
    stage.held(walk)
    assert "touch-not-held" in codes(stage)
