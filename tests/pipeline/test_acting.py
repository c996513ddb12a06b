"""Acting reference, on the real models: from the waist up, with hands, head and sound."""

import json
import shutil
from dataclasses import replace

import bpy
import numpy as np
import pytest
from scipy.signal import correlate

import refpipe
from benchmarks.acting import hand_heights, open_palms
from benchmarks.common import ACTION
from benchmarks.rig import heads, open_rig
from refpipe.core.errors import SetupError, UsageError
from refpipe.core.rotations import FORWARD, UP, about, apply, heading
from refpipe.pipeline.reuse.archive import Archive
from refpipe.pipeline.shot.acting import acted
from refpipe.pipeline.shot.capture import Capture, open_clip
from refpipe.pipeline.shot.filmed import Filmed
from refpipe.results.result import CLOSEUPS
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from refpipe.solving.solve import solve
from tests.clips import write
from tests.footage.test_sound import samples_of
from tests.support import SAMPLE, Solved, degrees_apart, made, needs_shared, stored, track_of
from tests.synthetic import filmed, walker

SEATED, START, FIRST_FRAME = ACTION / "seated-talking.mp4", 2.8, 101


@pytest.fixture(scope="session")
def shrug(once):
    def make(out):
        flags = "--start", START, "--frame-start", FIRST_FRAME, "--fps", 25
        made("block", SEATED, *flags, "--out", out.with_name("before-the-move"))
        out.with_name("before-the-move").rename(out)

    return once("shrug.refpipe", make)


@needs_shared
def test_a_seated_shrug_has_open_palms_over_planted_feet(shrug):
    data = stored(shrug)
    assert data["framing"] == "upper" and not data["warnings"]
    assert "hands-tracked" in [note["code"] for note in data["notes"]]
    assert not [part for key in data["keys"] for part in key["doubts"] if part.startswith("leg")]
    key = min(data["keys"], key=lambda key: abs(key["time"] - 3.3))
    palm_up_deg, curl_deg = open_palms(shrug, key["frame"])
    assert abs(key["time"] - 3.3) <= 0.15 and palm_up_deg < 50 and curl_deg < 35
    at = heads(open_rig(shrug), [key["frame"] for key in data["keys"]])
    assert max(np.ptp(at[f"ORG-foot.{side}"], axis=0).max() for side in "LR") < 0.001
    assert abs(at["ORG-shin.L"] - at["ORG-thigh.L"])[:, 2].max() < 0.2


@needs_shared
def test_the_sound_is_in_both_scenes_and_in_the_movie_after_a_move(shrug, tmp_path):
    shot = open_rig(shrug).users_scene[0]
    for scene in (shot, bpy.data.scenes["Review"]):
        (strip,) = (strip for strip in scene.sequence_editor.strips if strip.type == "SOUND")
        assert (strip.left_handle, strip.right_handle - 1) == (FIRST_FRAME, scene.frame_end)
        assert strip.show_waveform and scene.use_audio_scrub
        assert (shrug / "media/sound.flac").samefile(bpy.path.abspath(strip.sound.filepath))
    movie = made("review", shutil.copytree(shrug, tmp_path / "out"), "--render")["files"][0]
    (cut, rate), (whole, own_rate) = samples_of(movie), samples_of(SEATED)
    whole = np.interp(
        np.arange(len(whole) * rate // own_rate) / rate, np.arange(len(whole)) / own_rate, whole
    )
    assert correlate(whole, cut, "valid").argmax() / rate == pytest.approx(START, abs=0.005)


@needs_shared
def test_hands_and_face_are_not_read_again_for_other_keys(shrug, tmp_path):
    out = shutil.copytree(shrug, tmp_path / "out")
    again = refpipe.block(SEATED, out=out, start=START, hands="fist", detail=0.5)
    assert not {"Tracking", "Reading hands and face"} & set(again.measurements["seconds"])
    assert (again.folder / CLOSEUPS).exists() and not again.motion().hand_shapes


@needs_shared
def test_a_signer_who_fills_the_frame_is_followed_and_her_beats_are_keyed():
    solved = Solved(ACTION / "sign-chest-up.mp4", quality="standard")
    motion, keys = solved.motion, solved.blocking.keys
    assert solved.track.seen.all() and not solved.warnings.keys() & {"subject-lost", "subject-cropped"}
    assert not refpipe.check(ACTION / "sign-chest-up.mp4").warnings
    up, down, up_again = hand_heights(motion, keys, (0.7, 0.87, 1.0))
    assert min(up, up_again) - down > 0.05
    assert {"hand.L", "hand.R"} <= set(keys[0].doubts) and motion.shapes_of("R")[0].name == "relaxed"


@needs_shared
def test_hands_and_head_follow_the_truth():
    motion = Solved(ACTION / "acting-explain.mp4").motion
    truth, times = json.loads((ACTION / "acting-explain.truth.json").read_text()), np.arange(0, 4.9, 0.1)
    real = {
        name: np.array(rows)[np.rint(times * truth["rate"]).astype(int)]
        for name, rows in truth["joints"].items()
    }
    pose = motion.at(times)
    x, y, _ = (real["shoulder.L"] - real["shoulder.R"]).mean(0)
    turn = about(UP, np.arctan2(y, x) - heading(pose["chest"].mean(0)))

    def error(start, end, part, axis):
        return degrees_apart(real[end] - real[start], apply(turn @ pose[part], axis)).mean()

    palms = [
        error(f"{a}.{s}", f"{b}.{s}", f"hand.{s}", axis)
        for s in "LR"
        for a, b, axis in (("wrist", "middle", -UP), ("pinky", "index", FORWARD))
    ]
    assert error("head", "face", "head", FORWARD) < 7 and np.mean(palms) < 18
    open_and_pointing = [motion.shapes_of(side)[1].name for side in "LR"]
    assert open_and_pointing in (["flat", "point"], ["spread", "point"])


def test_a_walk_reads_no_hands_however_large_it_is(sample, tmp_path):
    assert "hands-relaxed" in [note["code"] for note in stored(sample)["notes"]]
    assert not (sample / CLOSEUPS).exists()
    track, settings = track_of(sample), resolve(Settings, SAMPLE, {"model_dir": tmp_path})
    capture = Capture(replace(track, points=track.points * 3), 0, clip=open_clip(SAMPLE, settings, 24))
    acting = acted(
        Filmed(capture, refpipe.load_result(sample).scene(), ""), settings, Archive([], tmp_path), Progress()
    )
    assert not acting.warnings and "walk" in acting.notes[0].message


def test_hands_that_cannot_be_read_are_never_passed_over_in_silence(tmp_path):
    walk = walker()
    track, _ = filmed(walk.times, walk.joints(), distance=3.0, seconds=0.6)
    blank = write(tmp_path / "a.mp4", [np.full((1080, 1920, 3), 128, np.uint8)] * len(track.times))
    take = Filmed(
        Capture(track, 0, clip=open_clip(blank, resolve(Settings, blank, {}), 24)), solve(track), ""
    )

    def warnings(**flags):
        settings = resolve(Settings, blank, flags | {"framing": "upper", "quality": "draft"})
        return [warning.code for warning in acted(take, settings, Archive([], tmp_path), Progress()).warnings]

    assert warnings(hands="tracked") == ["hands-not-found"]
    assert warnings(model_dir=tmp_path) == ["hand-models-missing"]
    with pytest.raises(SetupError, match="holistic"):
        warnings(hands="tracked", model_dir=tmp_path)
    with pytest.raises(UsageError, match="legs still"):
        warnings(cycle=True)
