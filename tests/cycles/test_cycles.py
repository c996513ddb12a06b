"""Cycles from words and from footage, measured on the evaluated rig."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.posture import posture_figures
from benchmarks.rig import cycle_figures, heads, open_rig, soles
from refpipe.blocking.segment import segment
from refpipe.body.carry import twist_of
from refpipe.body.load import Load, loaded_centre
from refpipe.core.blocking import Timeline
from refpipe.core.errors import FootageError, UsageError
from refpipe.core.manner import Manner
from refpipe.cycles.generate import standard_loop
from refpipe.cycles.strides import strides_to_loop
from refpipe.pipeline.cycle.gaits import stepping
from refpipe.pipeline.styled_keys import filmed_cycle
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from refpipe.styling.restyle import overlapped, restyled
from refpipe.styling.weight import loaded, shows_load
from tests.support import SHARED, needs_shared, run, stored
from tests.synthetic import walker


def assert_clean(folder):
    figures = cycle_figures(folder)
    assert figures["slide_cm"] <= 0.5 and figures["sink_cm"] <= 0.5 and figures["seam_mm"] <= 1, figures
    assert figures["seam_jolt_mm"] < 15, figures
    return figures


def test_the_default_walk_is_the_textbook_one(walk):
    data = stored(walk)
    assert (data["cycle"], data["warnings"]) == ({"frames": 24}, [])
    assert [(key["frame"], key["kind"]) for key in data["keys"]] == list(
        zip(range(1, 26, 3), ["contact", "down", "passing", "up"] * 3, strict=False)
    )
    assert assert_clean(walk)["airborne_frames"] == 0
    posture = posture_figures(walk)
    assert posture["contact_knee_deg"] <= 8 and posture["up_knee_deg"] <= 8 and posture["walk_back_deg"] <= 3
    rig = open_rig(walk)
    at = heads(rig, range(1, 26))
    hips, local = (
        (at["ORG-thigh.L"] + at["ORG-thigh.R"])[:12, 2],
        {name: points - at["root"] for name, points in at.items()},
    )
    assert (hips.argmin() + 1, hips.argmax() + 1) == (4, 10)
    for bone in ("hand", "foot", "shin"):
        assert np.allclose(
            local[f"ORG-{bone}.L"][:12] * [-1, 1, 1], local[f"ORG-{bone}.R"][12:24], atol=0.002
        )
    assert np.corrcoef(local["ORG-hand.L"][:, 1], local["ORG-foot.L"][:, 1])[0, 1] < -0.8
    assert (
        np.allclose(np.diff(at["root"], axis=0), [0, at["root"][-1, 1] / 24, 0], atol=1e-5)
        and at["root"][-1, 1] < -1
    )
    heel, ball = soles(rig, [1, 7, 13])["L"][..., 2].T
    assert ball[0] > heel[0] + 0.02 and abs(ball[1] - heel[1]) < 0.002 and heel[2] > ball[2] + 0.02
    assert len(rig.animation_data.nla_tracks) == 1


def test_a_run_leaves_the_ground_and_comes_out_the_same_every_time():
    first, second = (refpipe.cycle("run", out=name) for name in ("a", "b"))
    assert first.blocking.cycle_frames == 16 and assert_clean(first.folder)["airborne_frames"] >= 2
    assert np.array_equal(first.motion().pose.rotations, second.motion().pose.rotations)


def test_feet_in_place_match_the_speed():
    result = refpipe.cycle("walk in place, no root motion, feet matched to 4.5 km/h")
    assert assert_clean(result.folder)["speed_kmh"] == pytest.approx(4.5, rel=0.01)
    assert np.ptp(heads(open_rig(result.folder), range(1, 49))["root"], axis=0).max() == 0


def test_a_load_up_a_slope():
    result = refpipe.cycle(
        "tired walk carrying a 10 kg toolbox in the right hand up a slight incline", overlap=True
    )
    assert_clean(result.folder)
    at = heads(open_rig(result.folder), [9])
    assert (
        np.linalg.norm(np.array(bpy.data.objects["Load"].matrix_world.translation) - at["ORG-hand.R"][0])
        < 0.3
    )
    assert at["root"][0, 2] > 0.01 and "Centre of gravity" in bpy.data.objects


@pytest.mark.parametrize(
    ("brief", "remedy"), [("walk at 30 km/h", "make it a run"), ("60-frame walk at 7 km/h", "frames")]
)
def test_an_impossible_speed_is_refused_with_the_nearest_that_works(brief, remedy, tmp_path):
    done = run("cycle", brief)
    assert done.returncode == 2 and remedy in done.stderr and not list(tmp_path.iterdir())


def test_a_set_agrees_in_phase():
    result = refpipe.cycle("brisk walk", set=True, export="glb,bvh")
    assert [take.name for take in result.moves] == ["walk", "run", "idle"]
    for take in result.moves[:2]:
        contacts = [key for key in take.blocking.keys if key.kind == "contact"]
        assert [(key.side, (key.frame - 1) / take.blocking.cycle_frames) for key in contacts] == [
            ("L", 0),
            ("R", 0.5),
            ("L", 1),
        ]
    assert {path.name for path in result.folder.glob("*.bvh")} == {
        "blocking.bvh",
        "blocking.run.bvh",
        "blocking.idle.bvh",
    }


def test_a_loop_from_footage_and_the_same_walk_heavier(clip):
    loop = refpipe.block(clip, cycle=True, lead="L", speed="4.5km/h")
    assert (loop.keys[0].name, loop.keys[0].frame, loop.blocking.cycle_frames) == ("contact.L", 1, 28)
    assert assert_clean(loop.folder)["speed_kmh"] == pytest.approx(4.5, rel=0.01)
    heavier = refpipe.cycle("the same walk, heavier", like=loop.folder)
    assert heavier.motion().body == loop.motion().body and not heavier.warnings
    assert heavier.measurements["bounce_cm"] > 1.2 * loop.measurements["bounce_cm"]
    assert_clean(heavier.folder)


@pytest.mark.parametrize(
    ("flags", "hidden_share", "doubts"),
    [
        ({}, 1, ("arm.R",)),
        ({"stride": 1, "lead": "R"}, 1, ("arm.R",)),
        ({"symmetric": True}, 1, ("arm.L", "arm.R")),
        (
            {"style": "textbook", "exaggerate": 1.3, "overlap": True, "incline": 5, "load": "10kg:left"},
            1,
            ("arm.R",),
        ),
        ({}, 0.2, ()),
    ],
)
def test_a_loop_doubts_a_limb_that_was_mostly_in_doubt(flags, hidden_share, doubts):
    walk = walker()
    walk = walk.doubting("arm.R", np.linspace(0, 1, len(walk.times)) <= hidden_share)
    shaped = filmed_cycle(walk, resolve(Settings, None, {"cycle": True} | flags), 24, None)
    assert {key.doubts for key in shaped.blocking.keys} == {doubts}


@needs_shared
def test_a_hidden_arm_stays_in_doubt_in_the_cycles_that_are_made_from_it(tmp_path):
    loop = refpipe.block(SHARED / "footage/real/run-treadmill.mp4", end=4, cycle=True, out=tmp_path / "loop")
    heavier = refpipe.cycle("heavier", like=loop.folder, detail=0.5, add_key=[3], out=tmp_path / "heavier")
    assert 3 in [key.frame for key in heavier.keys if key.kind == "extreme"]
    assert all("arm.R" in key.doubts for key in (*loop.keys, *heavier.keys))


def test_a_symmetric_textbook_loop_of_a_given_length(clip):
    loop = refpipe.block(clip, cycle=24, symmetric=True, style="textbook", stride=2)
    assert [key.frame for key in loop.keys] == list(range(1, 26, 3))
    assert_clean(loop.folder)
    with pytest.raises(UsageError, match="whole strides"):
        refpipe.block(clip, cycle=True, stride=9)


def drift_of_planted_feet(motion):
    at = motion.joints()
    moves = (
        np.min(
            [
                np.linalg.norm(
                    np.diff(at[f"{point}.{plant.side}"][plant.covers(motion.times)], axis=0), axis=1
                )
                for point in ("heel", "ball")
            ],
            0,
        )
        for plant in motion.plants[1:-1]
    )
    return max(move.sum() for move in moves)


def test_exaggeration_reaches_a_cartoons_twist_with_planted_feet():
    pushed = restyled(walker(), Manner(twist=30, bounce=3, arm_swing=2.5, step_length=1.2))
    assert np.degrees(abs(twist_of(pushed)).max()) == pytest.approx(90, abs=6)
    assert drift_of_planted_feet(pushed) < 0.005


@pytest.mark.parametrize("grip", ["left", "right", "both", "back"])
def test_the_body_leans_until_its_load_is_over_its_feet(grip):
    plain, load = walker(), Load(15, grip)
    carried, usual = loaded(plain, load), loaded_centre(plain.body, plain.pose, None)
    off = [
        np.linalg.norm((loaded_centre(m.body, m.pose, load) - usual)[:, :2].mean(0)) for m in (plain, carried)
    ]
    assert off[1] < 0.003 and off[0] > 0.005 and drift_of_planted_feet(carried) < 0.005
    assert not shows_load(plain, load) and (grip == "back" or shows_load(carried, load))


def test_overlap_makes_the_arms_trail_and_leaves_the_legs():
    plain = walker()
    trailing = overlapped(plain, 0.25, (60, 30, 10))
    swings = [motion.pose["upper_arm.L"][200:-200, 1, 2] for motion in (plain, trailing)]
    lag = np.argmax([swings[0][:-20] @ swings[1][by : by - 20] for by in range(20)]) * plain.step
    assert lag == pytest.approx(0.1, abs=0.025) and np.array_equal(
        plain.pose["shin.L"], trailing.pose["shin.L"]
    )


@pytest.mark.parametrize("frames", [9, 13, 25, 61])
@pytest.mark.parametrize("gait", ["walk", "run"])
def test_any_length_keeps_its_gait_and_its_feet(gait, frames):
    motion = stepping(standard_loop(gait), Manner(), frames, 1.5 * frames, "R", None, None)[0]
    assert segment(motion, Timeline(240))[0].action == gait and drift_of_planted_feet(motion) < 0.005


@pytest.mark.parametrize(
    ("chosen", "words"), [((0,), "only one was found"), ((0, 2, 3), "take turns"), ((0, 1, 4), "too uneven")]
)
def test_a_clip_with_no_stride_says_what_is_lacking(chosen, words):
    walk = walker()
    blocking = segment(walk, Timeline(24))[0]
    contacts = [key for key in blocking.keys if key.kind == "contact"]
    keys = [contacts[n] if n < 4 else replace(contacts[0], time=contacts[1].time + 0.1) for n in chosen]
    with pytest.raises(FootageError, match=words):
        strides_to_loop(walk, replace(blocking, keys=tuple(keys)), None, None)
