"""Every warning and note in the manual has a test that fires it. Those with no other home are here."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import bpy
import cv2
import numpy as np

import refpipe
from benchmarks.common import ROOT
from refpipe import addon
from refpipe.addon.loading import load
from refpipe.blocking.segment import segment
from refpipe.body.carry import carry_of, pace_of
from refpipe.core.blocking import Timeline
from refpipe.core.caution import listed
from refpipe.core.manner import Manner
from refpipe.core.rotations import FORWARD
from refpipe.core.scene import Scene
from refpipe.core.skeleton import PARTS
from refpipe.cycles.generate import standard_loop
from refpipe.pipeline.cycle.gaits import standing
from refpipe.pipeline.shot.capture import Capture, open_clip
from refpipe.pipeline.shot.clip_notes import clip_notes
from refpipe.pipeline.styled_keys import filmed_cycle, shaped_shot
from refpipe.quality.footage import judge_footage
from refpipe.quality.motion import run_checks
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from refpipe.solving.solve import solve
from tests import rigs
from tests.clips import sample_frames, write
from tests.fired import codes_in_manual, expected_by_tests
from tests.synthetic import filmed, walker


def test_every_code_in_the_manual_is_expected_by_a_test():
    """tests/fired.py then sees to it that the product gives each to those tests."""
    assert len(codes_in_manual()) > 35
    unfired = sorted(codes_in_manual() - expected_by_tests(ROOT).keys())
    assert not unfired, f"write tests that assert that these are given: {unfired}"


PRETENCES = """
from refpipe.core.caution import Caution
from refpipe.pipeline.jobs.brief_job import understand

def test_it():
    "foot-slide"
    assert "scene-cut" in ["scene-cut"] and "motion-blur" not in []
    assert Caution("no-steps", "", "").code == "no-steps"
    assert understand("xyzzy walk", {}).warnings[0].code == "words-unused"
"""


def test_the_guard_is_not_met_by_a_mention_a_denial_or_a_pretence(tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_it.py").write_text(PRETENCES)
    assert not {"foot-slide", "motion-blur"} & expected_by_tests(tmp_path).keys()
    options = ["-p", "tests.fired", "--rootdir", tmp_path, "-c", os.devnull, "-p", "no:cacheprovider"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", tmp_path, *options], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 1 and "1 passed" in done.stdout
    assert "never gave them: ['no-steps', 'scene-cut']" in done.stdout


def codes(cautions):
    return [caution.code for caution in cautions]


def settings(**flags):
    return resolve(Settings, None, flags)


def idler():
    return standing(standard_loop("walk").body, Manner(), 48, 24, "L")


def failed_checks(motion, pace=None, **on_rig):
    """Return the codes of the checks that a motion fails, on the keys of a plain walk."""
    blocking = segment(walker(), Timeline(24))[0]
    carry, pace = carry_of(motion, blocking, None), pace_of(motion, blocking) | (pace or {})
    checks = run_checks(motion, blocking, carry, pace, {"slide_cm": 0, "seam_mm": 0} | on_rig)
    return codes(check.caution(blocking) for check in checks if not check.passed)


def test_a_plain_walk_passes_every_check():
    assert failed_checks(walker()) == []


def test_a_very_wide_stance_puts_the_weight_off_the_feet():
    assert "weight-off-feet" in failed_checks(walker(width=0.35, sway=0))


def test_arms_that_swing_with_their_own_legs():
    walk = walker()
    half_a_cycle_on = np.roll(walk.pose.rotations, -round(0.5 / walk.step), 0)
    is_arm = [name.startswith(("upper_arm", "forearm", "hand")) for name in PARTS]
    rotations = np.where(np.reshape(is_arm, (-1, 1, 1)), half_a_cycle_on, walk.pose.rotations)
    assert failed_checks(replace(walk, pose=replace(walk.pose, rotations=rotations))) == ["arms-not-opposed"]


def test_tiny_quick_steps_do_not_fit_their_speed():
    assert failed_checks(walker(), {"speed_mps": 1.5, "stride_m": 0.5}) == ["stride-speed-mismatch"]


def test_a_body_that_jumps_for_a_moment_spikes_its_feet():
    walk = walker()
    jolt = np.zeros_like(walk.pose.hips)
    jolt[len(jolt) // 2] = 0.3 * FORWARD
    assert "foot-speed-spike" in failed_checks(replace(walk, pose=walk.pose.moved(jolt)))


def test_a_warning_about_a_foot_says_which_and_when():
    walk = walker()
    jolt, blocking, plant = np.zeros_like(walk.pose.hips), segment(walk, Timeline(24))[0], walk.plants[3]
    jolt[90] = 0.3 * FORWARD
    motion, on_rig = replace(walk, pose=walk.pose.moved(jolt)), {"slide_cm": 2, "worst_plant": 3}
    checks = run_checks(motion, blocking, carry_of(motion, blocking, None), {}, on_rig)
    slide, spike = (check.caution(blocking) for check in checks if check.code.startswith("foot"))
    assert f"foot.{plant.side}" in slide.message and (slide.start, slide.end) == (plant.start, plant.end)
    assert spike.start < walk.times[90] + 0.02 and spike.end > walk.times[90] - 0.02
    assert spike.end - spike.start < 0.1


def test_names_are_listed_as_in_a_sentence():
    lists = [listed(["feet", "head", "hands"][:count]) for count in (1, 2, 3)]
    assert lists == ["feet", "feet and head", "feet, head and hands"]


def test_what_is_measured_on_the_rig_is_checked():
    assert failed_checks(walker(), slide_cm=2) == ["foot-slide"]
    assert failed_checks(walker(), seam_mm=2) == ["cycle-seam"]


def test_a_rate_with_no_room_for_the_keys():
    assert codes(segment(walker(), Timeline(5))[1]) == ["keys-crowded"]


def test_a_walk_that_is_asked_of_someone_standing():
    assert codes(segment(idler(), Timeline(24), "walk")[1]) == ["no-steps"]


def test_a_stride_that_legs_cannot_make():
    shaped = shaped_shot(Scene((walker(),)), settings(exaggerate="stride=2"), Timeline(24))
    assert "exaggeration-limited" in codes(shaped.warnings)


def test_a_load_on_someone_who_is_not_walking():
    assert codes(shaped_shot(Scene((idler(),)), settings(load="10kg:right"), Timeline(24)).notes) == [
        "load-shown"
    ]


def test_a_filmed_cycle_counts_its_strides():
    assert codes(filmed_cycle(walker(), settings(cycle=True), 24, None).notes) == ["cycle-strides"]


def test_a_treadmill_gives_travel():
    walk = walker()
    at = walk.joints()
    belt = np.linspace(at["hips"][0], at["hips"][-1], len(walk.times)) * [1, 1, 0]
    track = filmed(walk.times, {name: points - belt for name, points in at.items()})[0]
    assert "travel-from-steps" in codes(solve(track).lead.cautions)


def told_of(path, **flags):
    """Return the codes that a file earns, with a plain walk as its track."""
    walk, given = walker(), settings(**flags)
    clip, track = open_clip(path, given, 24), filmed(walk.times, walk.joints())[0]
    warnings, notes = clip_notes(Capture(track, 0, clip=clip), given)
    return codes([*warnings, *notes, *judge_footage(clip, track, 24)])


def test_a_file_that_stops_early(tmp_path):
    path = write(tmp_path / "a.mp4", sample_frames(), container_options={"movflags": "faststart"})
    assert "file-truncated" not in told_of(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "file-truncated" in told_of(path)


def test_images_with_no_rate(tmp_path):
    for number, frame in enumerate(sample_frames()[:12]):
        cv2.imwrite(str(tmp_path / f"{number}.jpg"), frame)
    assert "rate-assumed" in told_of(tmp_path) and "rate-assumed" not in told_of(tmp_path, image_fps=30)


def test_tagged_slow_motion(tmp_path):
    def tag(container, _):
        container.metadata["com.android.capture.fps"] = "120"

    options = {"movflags": "use_metadata_tags"}
    path = write(tmp_path / "a.mp4", sample_frames()[:12], prepare=tag, container_options=options)
    assert "slow-motion" in told_of(path) and "slow-motion" not in told_of(path, slowmo=1)


def test_a_cycle_says_how_it_was_read_and_what_it_replaced(walk, tmp_path):
    result = refpipe.cycle("run xyzzy", out=shutil.copytree(walk, tmp_path / "out"))
    assert "words-unused" in codes(result.warnings)
    assert {"brief-read", "result-replaced"} <= set(codes(result.notes))


def test_a_saved_result_is_kept(walk, tmp_path):
    out = shutil.copytree(walk, tmp_path / "out")
    with (out / "blocking.blend").open("ab") as blend:
        blend.write(b"saved")
    assert "edit-kept" in codes(refpipe.cycle("walk", out=out).notes)


def test_a_cycle_exported_at_a_rate_that_it_does_not_fit(walk, tmp_path):
    exported = refpipe.export(shutil.copytree(walk, tmp_path / "out"), "bvh", fps=12.5)
    assert "cycle-rounded" in codes(exported.notes)


def test_loading_onto_a_stretchy_rig_at_another_rate(walk):
    rig = rigs.character()
    bpy.context.scene.render.fps = 30
    addon.register()
    try:
        told = load(bpy.context, rig, walk, 1)
    finally:
        addon.unregister()
    assert codes(told) == ["ik-stretch-off", "rate-converted"]
