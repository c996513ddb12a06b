"""The whole path, as the animator meets it."""

import json
import shutil
import subprocess
import sys

import bpy
import cv2
import numpy as np
import pytest

import refpipe
from benchmarks.footage import read
from benchmarks.rig import heads, open_rig, soles
from refpipe.blender.keying.curves import curves_of
from refpipe.footage import reel
from tests.clips import empty_room, short_clip, write
from tests.support import SAMPLE, degrees_apart, made, run, stored

# From the motion capture that the sample was rendered from.
CONTACTS = [("R", 0.508), ("L", 1.108), ("R", 1.658), ("L", 2.275), ("R", 2.842), ("L", 3.45)]


def knee_bends(joints, side="L"):
    thigh, shin, foot = (joints[f"ORG-{bone}.{side}"] for bone in ("thigh", "shin", "foot"))
    return degrees_apart(shin - thigh, foot - shin)


def test_a_walk_gets_four_keys_a_step_on_the_right_frames(sample):
    data = stored(sample)
    assert (data["format"], data["fps"], data["action"], data["warnings"]) == (1, 24, "walk", [])
    contacts = [number for number, key in enumerate(data["keys"]) if key["kind"] == "contact"]
    for number, (side, time) in zip(contacts, CONTACTS, strict=True):
        step = data["keys"][number : number + 4]
        assert step[0]["time"] == pytest.approx(time, abs=0.03)
        assert [(k["kind"], k["side"]) for k in step] == [
            (kind, side) for kind in ("contact", "down", "passing", "up")
        ][: len(step)]
    assert all(abs(key["time"] * 24 + 1 - key["frame"]) <= 0.5 for key in data["keys"])
    assert {hold["kind"] for hold in data["holds"]} == {"double-support"}
    assert cv2.imread(str(sample / "poses.png")).std() > 30
    assert json.loads(json.dumps(refpipe.load_result(sample).to_json())) == data


def test_every_control_that_moves_is_keyed_on_every_key_and_nowhere_else(sample):
    rig, keys = open_rig(sample), stored(sample)["keys"]
    action = rig.animation_data.action
    groups = {curve.group.name for curve in curves_of(action)}
    assert "rig_id" in rig.data and not [name for name in groups if name.startswith(("ORG", "DEF", "MCH"))]
    assert {
        "torso",
        "hips",
        "chest",
        "neck",
        "head",
        "shoulder.L",
        "hand_fk.R",
        "foot_ik.L",
        "foot_heel_ik.R",
    } <= groups
    types = ["BREAKDOWN" if key["kind"] == "passing" else "EXTREME" for key in keys]
    moving = [curve for curve in curves_of(action) if len(curve.keyframe_points) > 1]
    assert {"torso", "chest", "hand_fk.R", "foot_ik.L"} <= {curve.group.name for curve in moving}
    for curve in moving:
        assert [point.co.x for point in curve.keyframe_points] == [key["frame"] for key in keys]
        assert [(p.type, p.interpolation) for p in curve.keyframe_points] == [
            (kind, "CONSTANT") for kind in types
        ]
    assert [marker.name for marker in action.pose_markers] == [f"{key['kind']}.{key['side']}" for key in keys]


def test_the_body_travels_on_rigid_legs_and_rolling_feet(sample):
    keys = stored(sample)["keys"]
    rig, frames = open_rig(sample), [key["frame"] for key in keys]
    joints, feet = heads(rig, frames), soles(rig, frames)
    assert np.ptp(joints["root"], axis=0).max() == 0 and np.ptp(joints["ORG-spine"][:, 1]) > 3
    assert np.ptp(np.linalg.norm(joints["ORG-foot.L"] - joints["ORG-shin.L"], axis=1)) < 1e-3
    assert (
        np.cross(joints["ORG-shin.L"] - joints["ORG-thigh.L"], joints["ORG-foot.L"] - joints["ORG-shin.L"])[
            :, 0
        ]
        > 0
    ).all()
    for number, key in enumerate(keys):
        heel, ball = feet[key["side"]][number, :, 2]
        assert min(heel, ball) == pytest.approx(0, abs=0.003)
        assert key["kind"] != "contact" or ball > heel + 0.02


def test_another_rate_and_the_animators_keys_need_no_models(clip, tmp_path):
    nowhere = ("--model-dir", tmp_path / "no models")
    before = stored(tmp_path / "walk-side.refpipe")["keys"]
    dropped = round(before[3]["time"] * 30000 / 1001 + 1)
    (tmp_path / "walk-side.toml").write_text(f"drop_key = [{dropped}]")
    data = made("block", clip, "--fps", "29.97", "--add-key", "22", "--in-place", "--pose-assets", *nowhere)
    assert data["out"] == str(tmp_path / "walk-side.refpipe") and data["fps"] == pytest.approx(30000 / 1001)
    frames = [key["frame"] for key in data["keys"]]
    assert 22 in frames and dropped not in frames and len(frames) == len(before)
    assert np.ptp(heads(open_rig(tmp_path / "walk-side.refpipe"), frames)["ORG-spine"], axis=0).max() < 0.15
    assets = [action for action in bpy.data.actions if action.asset_data]
    assert len(assets) == len(frames) and max(assets[0].preview.image_pixels_float) > 0.5


def test_the_spline_pass_neither_skates_nor_pops(clip, tmp_path):
    result = refpipe.block(clip, interpolation="spline", retime=2)
    assert result.keys[-1].frame == pytest.approx(2 * 24 * result.keys[-1].time + 1, abs=0.5)
    rig, frames = open_rig(result.folder), range(result.keys[0].frame, result.keys[-1].frame + 1)
    for side, points in soles(rig, frames).items():
        down = points[..., 2] < 0.002
        assert points[..., 2].min() > -0.005
        assert np.linalg.norm(np.diff(points, axis=0), axis=2)[down[1:] & down[:-1]].max() < 0.005
        assert abs(np.diff(knee_bends(heads(rig, frames), side), 2)).max() < 17


def test_a_blend_that_was_saved_since_is_never_overwritten(clip, tmp_path):
    home = tmp_path / "walk-side.refpipe"
    open_rig(home).location.x = 1
    bpy.ops.wm.save_mainfile()
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    done = run("block", clip, "--fps", "60", "--strict")
    assert (
        done.returncode == 3 and "rate-above-footage" in done.stderr and "walk-side.refpipe.v2" in done.stderr
    )
    assert before == {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    open_rig(tmp_path / "walk-side.refpipe.v2")
    assert "rate-above-footage" in bpy.data.texts["refpipe warnings"].as_string()


@pytest.mark.parametrize(
    ("make", "flags", "status", "words"),
    [
        (lambda path: None, [], 1, "does not exist"),
        (lambda path: path.touch(), [], 1, "is empty"),
        (lambda path: path.write_text("hello"), [], 1, "not a video"),
        (lambda path: write(path, [empty_room()] * 18), [], 1, "Nobody was found"),
        (short_clip, ["--hands", "fsit"], 2, "`fist`"),
        (short_clip, ["--start", "9"], 2, "only 1.00 s long"),
        (short_clip, ["--model-dir", "."], 1, "doctor --fetch"),
        (short_clip, ["--cycle", "--quality", "draft"], 1, "no whole stride"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(tmp_path, make, flags, status, words):
    make(tmp_path / "a.mp4")
    done = run("block", "a.mp4", *flags)
    assert (done.returncode, done.stdout, done.stderr.count("error:")) == (status, "", 1)
    assert words in done.stderr and "Traceback" not in done.stderr
    assert {path.name for path in tmp_path.iterdir()} <= {"a.mp4"}


def traced(log, *arguments):
    """Run under strace. It gives up if a process ends just as it starts a thread, and is then run again."""
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,execve", "-o", log]
    for _ in range(4):
        done = run(*arguments, "--json", before=trace)
        if "strace: ptrace(" not in done.stderr:
            break
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.parametrize("runtime", ["litert", "mediapipe"])
def test_a_run_opens_no_connection_and_a_name_stays_text(tmp_path, runtime):
    name = """<b>it's "#1" 100% 散歩"""
    clip = short_clip(tmp_path / f"{name}.mp4")
    data = traced(tmp_path / "calls", "block", clip, "--quality=draft", "--runtime", runtime)
    calls = (tmp_path / "calls").read_text()
    assert "refpipe.blender.worker" in calls and "AF_INET" not in calls
    assert data["name"] == name and "<b>it" not in (tmp_path / f"{name}.refpipe/report.html").read_text()


def test_help_imports_neither_blender_nor_the_models():
    command = [sys.executable, "-X", "importtime", "-m", "refpipe", "block", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--rig" in done.stdout and "typer" in modules and not modules & {"bpy", "mediapipe", "cv2", "av"}
    assert run("--version").stdout == f"refpipe {refpipe.__version__}\n"


def test_check_gives_its_verdict_as_json_and_as_a_status():
    assert made("check", SAMPLE)["ok"]
    assert run("check", SAMPLE, "--fps", "60", "--strict", "--end", "1").returncode == 3


def test_a_later_run_keeps_exports_and_the_files_that_were_there_first(clip, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/hero.blend").write_text("theirs")
    refpipe.block(clip, out="out", export="bvh")
    again = refpipe.block(clip, out="out", hands="fist")
    assert again.folder == tmp_path / "out" and [note.code for note in again.notes] == ["exports-stale"]
    assert (tmp_path / "out/blocking.bvh").exists() and "is a result" in run("block", "out").stderr


def test_another_rate_or_key_needs_no_decoding_and_gives_the_same_pictures(clip, monkeypatch):
    changes, names = {"fps": 25, "add_key": [30]}, ("media/footage.mp4", "poses.png")
    decoded, pictures = [], reel.pictures
    monkeypatch.setattr(
        reel, "pictures", lambda clip, wanted: decoded.extend(wanted) or pictures(clip, wanted)
    )
    recalled = refpipe.block(clip, **changes, out="recalled").folder
    assert not decoded
    (clip.with_suffix(".refpipe") / "data/spare-frames.zip").unlink()
    afresh = refpipe.block(clip, **changes, out="afresh").folder
    assert len(decoded) > 90
    for one, other in zip(*(read(folder / names[0]) for folder in (recalled, afresh)), strict=True):
        assert (one == other).all()
    assert (recalled / names[1]).read_bytes() == (afresh / names[1]).read_bytes()
