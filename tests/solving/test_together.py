"""Several performers in one space, from bodies that are posed here, so that the truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from refpipe.blocking.shared_keys import with_shared_keys, with_touches_on_frames
from refpipe.body.together.beside import Beside
from refpipe.body.together.goals import bonds_of, gap_of
from refpipe.body.together.places import overlap
from refpipe.body.together.recast import recast
from refpipe.core.arrays import dot, norm
from refpipe.core.blocking import Blocking, Key, Timeline
from refpipe.core.contacts import Contact, Ground, Meeting, Partner, Span, of_kind
from refpipe.core.motion import Motion
from refpipe.core.rotations import LEFT, about
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import PARTS, SIDES, Body, Pose, sided
from refpipe.solving.camera.viewpoint import LEVEL
from refpipe.solving.together.finding import find_meetings
from refpipe.solving.together.meeting import together
from refpipe.solving.together.world import in_one_world

TIMES = np.arange(91) / 60
CAMERA = Camera(TIMES, np.tile([0, -4, 1.3], (91, 1)), np.tile(LEVEL, (91, 1, 1)), np.full(91, 0.78))
SMALL = replace(Body().scaled(0.7), thigh=0.2, shin=0.2, head=0.3)


def standing(x, y=0.0, size=1.0, reach=0.0):
    """Someone who faces the middle of the picture, with their right forearm raised by `reach`."""
    body = Body()
    pose = Pose(np.tile([0, 0, 0.92], (91, 1)), np.tile(np.eye(3), (91, len(PARTS), 1, 1)))
    pose = pose.turned(sided(("thigh",)), about(LEFT, -0.15)).turned(sided(("shin",)), about(LEFT, 0.15))
    pose = pose.turned(["upper_arm.R"], about(LEFT, -reach / 4)).turned(
        ["forearm.R", "hand.R"], about(LEFT, -reach)
    )
    plants = tuple(Contact(0.0, 1.5, f"foot.{side}", Ground()) for side in SIDES)
    return Motion.of(body, TIMES, pose, plants).placed(-np.sign(x) * np.pi / 2, np.array([x, y, 0]), size)


def solved_alone(*truth):
    """As the solve leaves each: with the usual legs, and in a world of their own."""
    return [
        Scene((replace(one, subject=n),), (CAMERA,)).placed(n, np.array([n, -n, 0]), 0.85 / one.body.leg)
        for n, one in enumerate(truth, 1)
    ]


def touches(motion):
    return [(one.part, one.target.name) for one in of_kind(motion.contacts, Partner)]


def apart(scene):
    return norm((scene.performers[0].pose.hips - scene.performers[1].pose.hips)[:, :2])


HANDSHAKE = standing(-0.44, 0.18, reach=1.5), standing(0.42, -0.17, 0.95, reach=1.65)


@pytest.fixture(scope="module")
def shaking():
    return together(solved_alone(*HANDSHAKE))[0]


@pytest.mark.parametrize("size", [0.6, 1.15])
def test_each_keeps_their_own_size_and_place(size):
    scene, warnings = together(solved_alone(standing(-0.8), standing(0.7, 1.0, size)))
    assert scene.performers[1].body.leg / scene.lead.body.leg == pytest.approx(size, rel=0.03)
    assert apart(scene) == pytest.approx(np.hypot(1.5, 1.0), abs=0.08)
    assert not warnings
    assert not any(map(touches, scene.performers))


def test_a_handshake_is_found_on_both(shaking):
    assert list(map(touches, shaking.performers)) == [[("hand.R", "2/hand.R")], [("hand.R", "1/hand.R")]]
    assert gap_of(shaking.performers, next(bonds_of(shaking.performers))) < 0.002


def test_hands_that_meet_only_in_the_picture_or_are_said_to_be_free_do_not_touch():
    behind = standing(0.42, 1.2, reach=1.5)
    assert not touches(together(solved_alone(HANDSHAKE[0], behind))[0].lead)
    assert not touches(together(solved_alone(*HANDSHAKE), free={(2, "hand.R"): [Span(0, 2)]})[0].lead)


def reaching(when, *where, **how):
    """Someone whose forearm is raised only at these samples."""
    up, down = standing(*where, **how), standing(*where)
    rotations = np.where(when[:, None, None, None], up.pose.rotations, down.pose.rotations)
    return replace(up, pose=Pose(up.pose.hips, rotations))


def clasps(*truth):
    return [(one.start, one.end) for one in find_meetings(in_one_world(solved_alone(*truth)), [], {})]


@pytest.mark.parametrize(("behind", "seconds", "count"), [(0, 0.5, 1), (0.3, 0.5, 0), (0.3, 1.5, 1)])
def test_hands_that_seem_apart_in_depth_must_stay_together_for_longer(behind, seconds, count):
    assert len(clasps(HANDSHAKE[0], reaching(seconds >= TIMES, 0.42, behind - 0.17, reach=1.6))) == count


def test_a_clasp_goes_on_while_an_arm_is_hidden():
    is_away = abs(TIMES - 0.75) < 0.25
    other = reaching(~is_away, 0.42, -0.17, reach=1.6)
    assert len(clasps(HANDSHAKE[0], other)) == 2
    assert clasps(HANDSHAKE[0], other.doubting("arm.R", is_away)) == [(0, 1.5)]


def test_an_arm_that_a_found_touch_takes_far_is_doubted():
    is_away = abs(TIMES - 0.75) < 0.1
    scene = together(solved_alone(HANDSHAKE[0], reaching(~is_away, 0.42, -0.17, reach=1.6)))[0]
    assert scene.performers[1].doubted("arm.R")[[0, 45]].tolist() == [False, True]


def test_no_wrist_is_bent_backwards_to_meet_a_hand_that_has_passed_it():
    said = Meeting(0, 1.5, 1, "hand.R", 2, "hand.R", declared=True)
    truth = standing(-0.25, 0.18, reach=1.5), standing(0.25, -0.17, reach=1.65)
    for one in together(solved_alone(*truth), [said])[0].performers:
        assert dot(one.pose["hand.R"][..., 2], one.pose["forearm.R"][..., 2]).min() > np.cos(np.radians(71))


def test_a_handshake_holds_on_characters_of_other_sizes(shaking):
    scene, warnings = recast(shaking, [Body().scaled(1.1), SMALL])
    assert not warnings
    assert gap_of(scene.performers, next(bonds_of(scene.performers))) < 0.005
    for one in scene.performers:
        assert abs(one.joints()["ball.L"][:, 2] - one.body.ball_height).max() < 0.005


def test_a_declared_hand_rests_on_a_shoulder_or_warns_that_it_cannot():
    said = Meeting(0.5, 1.0, 1, "hand.R", 2, "shoulder.L", declared=True)
    scene, warnings = together(solved_alone(standing(-0.3, reach=1.5), standing(0.3)), [said])
    wrist, other = scene.lead.joints()["wrist.R"], Beside.of(scene.performers[1], TIMES)
    assert not warnings
    assert norm(other.to_skin("shoulder.L", wrist, 0.034)[0])[30:61].max() < 0.005
    assert "touch-not-held" in [one.code for one in recast(scene, [SMALL, Body().scaled(2)])[1]]


@pytest.mark.parametrize(("hidden", "reach", "aside"), [(True, 1.8, 0.0), (False, 2.8, 0.15)])
def test_arms_that_an_embrace_hides_or_has_no_room_for_go_round_the_other(hidden, reach, aside):
    truth = standing(-0.16, aside, reach=reach), standing(0.16, reach=reach)
    truth = (one.doubting("arm.R", np.full(len(TIMES), hidden)) for one in truth)
    one, other = together(solved_alone(*truth))[0].performers
    assert ("hand.R", "2/trunk") in touches(one)
    assert one.doubted("arm.R").all()
    assert Beside.of(other, TIMES).offset("trunk", one.joints()["wrist.R"])[:, 1].min() > 0.5


def test_bodies_do_not_pass_through_each_other():
    truth = standing(-0.04), standing(0.04)
    assert overlap(*truth)[1].min() > 0.05
    assert overlap(*together(solved_alone(*truth))[0].performers)[1].max() < 0.01


def test_both_are_keyed_on_the_same_frames_while_they_touch(shaking):
    timeline, motions, blockings = Timeline(24), [], []
    for one, frames in zip(shaking.performers, ([1, 5, 18, 33], [1, 19, 23, 30]), strict=True):
        brief = [c.within(0.4, 1.05) if isinstance(c.target, Partner) else c for c in one.contacts]
        motions.append(with_touches_on_frames(replace(one, contacts=tuple(brief)), timeline))
        keys = (Key.of(one, f, (f - 0.7) / 24, "extreme", (f - 0.7) / 24) for f in frames)
        blockings.append(Blocking(timeline, "other", tuple(keys), ()))
    first, second = with_shared_keys(motions, blockings)
    shared = [[(k.frame, k.pose_time) for k in one.keys if 11 <= k.frame <= 26] for one in (first, second)]
    assert shared[0] == shared[1]
    assert (shared[0][0][0], shared[0][-1][0]) == (11, 26)
    assert {5, 33} <= {key.frame for key in first.keys} - {key.frame for key in second.keys}


def test_two_couples_do_not_take_each_others_keys(shaking):
    def renumbered(one):
        touch, *_ = of_kind(one.contacts, Partner)
        touch = replace(touch, target=replace(touch.target, subject=touch.target.subject + 2))
        return replace(one, subject=one.subject + 2, contacts=(touch,))

    motions = [*shaking.performers, *map(renumbered, shaking.performers)]
    keys = (
        Key.of(one, f, (f - 1) / 24, "extreme", (f - 1) / 24)
        for one, f in zip(motions, (9, 15, 21, 27), strict=True)
    )
    shared = with_shared_keys(motions, [Blocking(Timeline(24), "other", (key,), ()) for key in keys])
    assert [[key.frame for key in one.keys[1:-1]] for one in shared] == [[9, 15], [9, 15], [21, 27], [21, 27]]
