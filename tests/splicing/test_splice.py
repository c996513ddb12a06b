"""`refpipe splice`, from results to a result."""

import json
import shutil
from pathlib import Path

import av
import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.rig import heads, open_rig
from benchmarks.splices import Played
from refpipe.core.errors import UsageError
from refpipe.footage.montage import images_of
from refpipe.footage.sound import SAMPLE_RATE, write_samples
from refpipe.pipeline.splice.asked import split_range
from refpipe.pipeline.splice.job import understand
from refpipe.results.result import FOOTAGE, SOUND
from tests.support import made, run, stored

FINGER = "f_index.01.L"


def changed(folder, **fields):
    data = stored(folder)
    data = data | {
        name: data[name] | value if isinstance(value, dict) else value for name, value in fields.items()
    }
    (folder / "blocking.json").write_text(json.dumps(data))


def pose_by_hand(folder, frame):
    """Crouch, turn the head and point a finger on one key, and swell the head over the whole take."""
    rig = open_rig(folder)
    bpy.context.scene.frame_set(frame)
    bones = rig.pose.bones
    bones["torso"].location.z -= 0.08
    bones["head"].rotation_quaternion = (0.94, 0, 0.34, 0)
    bones[FINGER].rotation_quaternion = (0.92, -0.38, 0, 0)
    for bone, path in (
        ("torso", "location"),
        ("head", "rotation_quaternion"),
        (FINGER, "rotation_quaternion"),
    ):
        bones[bone].keyframe_insert(path)
    for at, size in ((frame, 1.0), (frame + 8, 1.3)):
        bones["head"].scale = (size,) * 3
        bones["head"].keyframe_insert("scale", frame=at)
    bpy.ops.wm.save_mainfile()


@pytest.fixture(scope="module")
def shot(sample, walk, tmp_path_factory):
    """A loop, then a filmed walk that has a hand edit and sound. Both are deleted once they are spliced."""
    home = tmp_path_factory.mktemp("splice")
    loop, take = (
        shutil.copytree(walk, home / "loop.refpipe"),
        shutil.copytree(sample, home / "my take.refpipe"),
    )
    edited = next(key.frame for key in refpipe.load_result(take).keys if key.frame > 45)
    pose_by_hand(take, edited)
    clock = (np.arange(4 * SAMPLE_RATE) // 10).astype(np.int16)  # each sample says when it is
    write_samples(take / SOUND, np.column_stack([clock, clock]))
    was = Played(take)
    data = made("splice", f"{loop}:1:60", f"{take}:20:85", "--out", home / "shot")
    for folder in (loop, take):
        shutil.rmtree(folder)
    _, second = data["stretches"]
    return home / "shot", data, was, edited + second["start"] - second["first"]


def test_it_lists_its_seam_and_says_where_it_cut(shot):
    _, data, _, _ = shot
    (seam,), (first, second) = data["seams"], data["stretches"]
    assert (first["start"], first["end"] + 1, seam["end"] + 1) == (1, seam["start"], second["start"])
    assert second["last"] == 85 and abs(first["last"] - 60) <= 5 and abs(second["first"] - 20) <= 5
    assert "cut-moved" in [note["code"] for note in data["notes"]]
    (note,) = (note for note in data["notes"] if note["code"] == "cut-moved")
    assert (
        f"frame {first['last']}, not 60" in note["message"]
        or f"frame {second['first']}, not 20" in note["message"]
    )
    assert "cycle" not in data and data["action"] == "walk" and not data["warnings"]


def test_poses_and_hand_edits_are_the_takes_own(shot):
    out, data, was, frame = shot
    assert Played(out).degrees_from(was, 1)[0] < 1
    rig = open_rig(out)
    bpy.context.scene.frame_set(frame)
    assert np.allclose(
        rig.pose.bones[FINGER].rotation_quaternion, np.array([0.92, -0.38, 0, 0]) / 0.9954, atol=0.01
    )
    theirs = was.joints[frame - data["stretches"][1]["start"] + data["stretches"][1]["first"] - 1]
    assert abs(heads(rig, [frame])["ORG-thigh.L"][0, 2] - theirs[was.names.index("thigh.L"), 2]) < 0.005
    for at, size in ((10, 1.0), (frame + 8, 1.3)):
        bpy.context.scene.frame_set(at)
        assert rig.pose.bones["head"].scale.x == pytest.approx(size)
    assert "edits-kept" in [note["code"] for note in data["notes"]]


def test_the_review_has_each_stretchs_own_footage_and_sound(shot, sample):
    out, data, _, _ = shot
    second, size = data["stretches"][1], tuple(data["stage"]["size"])
    (ours,), (theirs,) = (
        images_of(folder / FOOTAGE, np.array([frame + 10 - 1]), size)
        for folder, frame in ((out, second["start"]), (sample, second["first"]))
    )
    assert np.array_equal(ours, theirs)
    with av.open(out / SOUND) as file:
        heard = np.concatenate([frame.to_ndarray()[0, ::2] for frame in file.decode(audio=0)])
    a_frame = SAMPLE_RATE // 24
    assert (
        len(heard) == data["stage"]["last"] * a_frame and not heard[: (second["start"] - 1) * a_frame].any()
    )
    assert heard[(second["start"] + 9) * a_frame] == (second["first"] + 9) * a_frame // 10
    open_rig(out)
    strips = bpy.data.scenes["Review"].sequence_editor.strips
    assert {"Footage", "Sound", "seam", f"my take.refpipe {second['first']}-85"} <= set(strips.keys())


def test_it_outlives_its_takes_and_is_splined_exported_and_spliced_again(shot, tmp_path):
    out = shutil.copytree(shot[0], tmp_path / "shot")
    splined = Played(out, refpipe.spline(out).file.name)
    assert splined.slide_cm() < 1 and splined.scrape_cm() < 1 and splined.haste()[0] < 1.5
    (out / FOOTAGE).unlink()
    again = refpipe.splice(
        (out, 30, None), refpipe.load_result(shot[0]), out=out, export="glb", frame_start=101
    )
    assert again.folder.name == "shot.v2" and (again.folder / "blocking.glb").is_file()
    assert len(again.seams) == 3 and again.keys[0].frame == 101
    assert "footage-left-out" in [note.code for note in again.notes]
    rig = open_rig(again.folder)
    bpy.context.scene.frame_set(shot[3] - 30 + 101)
    assert rig.pose.bones[FINGER].rotation_quaternion.x < -0.3


def test_takes_that_are_far_apart_or_carry_other_loads_are_told_of(walk):
    low = refpipe.cycle("idle", crouch=0.35, load="5kg:right", out="low")
    motion = low.motion()
    assert motion.pose.hips[:, 2].max() < 0.8
    result = refpipe.splice(f"{low.folder}:1:30", f"{low.folder}:31:60", f"{walk}:1:30", out="shot")
    assert {"seam-bridged", "load-left-out"} <= {note.code for note in result.notes}
    assert "seam-far" in [warning.code for warning in result.warnings]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (r"C:\takes\a.refpipe:1:40", (r"C:\takes\a.refpipe", "1", "40")),
        (r"C:\takes\a.refpipe", (r"C:\takes\a.refpipe", None, None)),
        ("D:a.refpipe/::40", ("D:a.refpipe/", None, "40")),
        ("a.refpipe:1.5s:", ("a.refpipe", "1.5s", None)),
        ("10:30 take.refpipe:5-40", ("10:30 take.refpipe", "5", "40")),
    ],
)
def test_a_range_is_read_from_the_right(text, read):
    assert split_range(text) == read


@pytest.mark.parametrize(
    ("frames", "said"),
    [
        (":50:400", "outside"),
        (":0:20", "outside"),
        (":40:20", "backwards"),
        (":7:8", "fewer"),
        (":40", "first and last"),
    ],
)
def test_a_range_that_a_take_lacks_is_refused_with_what_there_is(sample, walk, frames, said):
    with pytest.raises(UsageError, match=said) as refused:
        understand([f"{walk}:1:200", f"{sample}{frames}"], {})
    last = stored(sample)["stage"]["last"]
    assert frames == ":40" or (
        f"has frames 1-{last}" in str(refused.value) and "a loop" in str(refused.value)
    )


def test_takes_on_different_characters_are_refused_unless_a_rig_is_named(sample, walk):
    takes = [shutil.copytree(walk, name) for name in ("a", "b", "c")]
    for take, (name, content) in zip(takes, (("hero", "1"), ("copy", "1"), ("villain", "2")), strict=True):
        Path(f"{name}.blend").write_text(content)
        changed(Path(take), settings={"rig": str(Path(f"{name}.blend").absolute())})
    assert understand(takes[:2], {}).settings.rig.endswith("hero.blend")
    done = run("splice", *takes, sample, "--out", "shot")
    assert done.returncode == 2 and not Path("shot").exists()
    assert all(name in done.stderr for name in ("hero.blend", "villain.blend", "mannequin", "--rig"))
    assert understand([*takes, sample], {"rig": "Rigify"}).settings.rig == "rigify"
