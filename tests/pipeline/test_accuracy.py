"""A few evaluation clips, held near the figures of docs/accuracy.md so that they cannot slip."""

from itertools import pairwise

import bpy
import numpy as np
import pytest

from benchmarks.common import ACTION, REAL, TRUTH, tool
from refpipe.core.contacts import OtherPart, covered, of_kind
from refpipe.core.errors import FootageError
from tests.support import Solved, made, needs_shared

pytestmark = needs_shared
FEET = {"slide_cm": 0.5, "floor_cm": 0.5}
AT_MOST = {
    "walk-side": FEET
    | {
        "legs_deg": 3.5,
        "arms_deg": 4.5,
        "trunk_deg": 3.2,
        "contact_ms": 15,
        "travel_pct": 5,
        "extra_keys": 0,
    },
    "walk-three-quarter": FEET | {"legs_deg": 5, "arms_deg": 6, "contact_ms": 15, "extra_keys": 0},
    "run-side-60fps": FEET | {"legs_deg": 6.2, "arms_deg": 10.5, "contact_ms": 15, "extra_keys": 0},
    "walk-far": FEET | {"legs_deg": 4.2, "arms_deg": 5.5, "contact_ms": 15},
    "jump": FEET | {"legs_deg": 4.5, "arms_deg": 8.5, "keys_per_s": 3.5},
}


def beyond(score, limits):
    """The figures that are over their limits. One that was not measured is over it."""
    return {
        figure: score.get(figure) for figure, most in limits.items() if not score.get(figure, np.inf) <= most
    }


def test_a_figure_that_is_absent_fails():
    assert beyond({"legs_deg": float("nan")}, {"legs_deg": 5, "slide_cm": 1}).keys() == {
        "legs_deg",
        "slide_cm",
    }


def test_a_crawl_keeps_its_figures_and_its_contacts_stay_through_the_spline(tmp_path):
    data = made("block", ACTION / "crawl.mp4", "--interpolation", "spline", "--out", tmp_path / "out")
    (score,) = tool("score.py", ACTION / "crawl.truth.json", data["out"])
    assert not beyond(
        score, {"legs_deg": 11, "arms_deg": 10, "trunk_deg": 5, "support_cm": 3, "under_cm": 0.5}
    )
    assert score["wrong_doubted"] >= 0.65 * score["wrong"] and "picture-turned" not in str(data["warnings"])
    resting = [contact for contact in data["contacts"] if contact["part"].startswith(("hand", "knee"))]
    assert {contact["part"] for contact in resting} == {"hand.L", "hand.R", "knee.L", "knee.R"}
    bpy.ops.wm.open_mainfile(filepath=f"{data['out']}/blocking.blend")
    rig = bpy.data.objects[data["rig"]]
    scene = bpy.context.window.scene = rig.users_scene[0]
    for contact in resting:
        bone, path = rig.pose.bones["ORG-" + contact["part"].replace("knee", "shin")], []
        for frame in range(contact["start"], contact["end"] + 1):
            scene.frame_set(frame)
            path.append(bone.head[:])
            if contact["part"].startswith("hand"):
                assert rig.pose.bones[f"upper_arm_parent{contact['part'][-2:]}"]["IK_FK"] == 0
        assert np.linalg.norm(np.ptp(path, axis=0)) < 0.01


@pytest.mark.parametrize("mirror", [False, True])
def test_push_ups_lie_prone_on_hands_and_toes_in_an_upright_picture(mirror):
    solved = Solved(ACTION / "push-ups.mp4", mirror=mirror)
    motion, at = solved.motion, solved.motion.joints()
    assert solved.track.size == (1280, 720) and "picture-turned" not in solved.warnings
    assert (motion.pose["chest"][:, 2, 1] > 0.8).all()  # the back faces the sky
    for part in ("hand.L", "hand.R", "foot.L", "foot.R"):
        down = [one for one in motion.supports if one.part == part]
        assert covered(down, motion.times).mean() > 0.9
    assert at["wrist.L"][:, 2].max() < 0.06 and np.ptp(at["collar"][:, 2]) > 0.2
    assert min(abs(key.time - 2.1) for key in solved.blocking.keys) < 0.2


def test_both_hands_keep_their_places_on_a_barbell():
    motion = Solved(ACTION / "barbell-lift.mp4", quality="standard").motion
    at = motion.joints()
    assert (
        of_kind(motion.contacts, OtherPart)
        and np.ptp(np.linalg.norm(at["wrist.L"] - at["wrist.R"], axis=1)) < 0.05
    )


@pytest.mark.parametrize("name", AT_MOST)
def test_truth_clips_keep_their_figures(name, tmp_path):
    data = made("block", TRUTH / f"{name}.mp4", "--out", tmp_path / "out")
    (score,) = tool("score.py", TRUTH / f"{name}.truth.json", data["out"])
    assert not beyond(score, AT_MOST[name])
    assert score["extremes_pct"] >= 85 if name == "jump" else score["found_pct"] >= 97
    assert [warning["code"] for warning in data["warnings"]] == ["subject-too-small"] * (name == "walk-far")


def test_a_real_walk_has_its_five_contacts():
    contacts = [key for key in Solved(REAL / "walk-side.mp4", quality="standard").contacts if key.time > 0.3]
    assert [key.side for key in contacts] == list("LRLRL")
    assert [key.time for key in contacts] == pytest.approx([0.62, 1.25, 1.85, 2.47, 3.05], abs=0.1)


def test_a_treadmill_run_has_its_cadence_and_travels():
    solved = Solved(REAL / "run-treadmill.mp4", quality="standard")
    assert solved.blocking.action == "run" and np.ptp(solved.motion.pose.hips[:, 1]) > 20
    assert 60 / np.diff([key.time for key in solved.contacts]).mean() == pytest.approx(168.9, rel=0.01)


def test_legs_that_swap_a_stop_and_an_empty_room():
    solved = Solved(REAL / "walk-dark-trousers.mp4", quality="standard")
    going, returning = (
        [key for key in solved.contacts if low < key.time < high] for low, high in ((0, 5.25), (6.1, 99))
    )
    assert len(going) == 8 and len(returning) >= 8
    assert all(a.side != b.side for keys in (going, returning) for a, b in pairwise(keys))
    assert any(
        hold.kind == "still" and 5.1 * 24 < hold.start < hold.end < 6.3 * 24 for hold in solved.blocking.holds
    )
    assert solved.blocking.keys[0].time > 0.9 and solved.blocking.keys[-1].time < 11.4


def test_either_of_two_people_can_be_blocked():
    actions = {
        Solved(REAL / "walk-backlit-two-people.mp4", subject=subject).blocking.action for subject in (1, 2)
    }
    assert actions == {"walk", "other"}


def test_the_walker_is_not_taken_for_the_jumper_before_she_enters():
    solved = Solved(REAL / "walk-backlit-two-people.mp4", subject=2, quality="standard")
    assert solved.blocking.keys[0].time >= 1.2 and "subject-lost" in solved.warnings


def test_five_frames_a_second_is_too_few():
    assert Solved(REAL / "squat-5fps.mp4").warnings["low-frame-rate"].value == 5


def test_a_bright_doorway_is_nobody():
    with pytest.raises(FootageError, match="Nobody"):
        Solved(REAL.with_name("containers") / "rotate-and-mirror.mp4")
