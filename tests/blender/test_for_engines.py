"""--root-bone, and several results in one file."""

import shutil
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refpipe
from benchmarks.rig import furthest_mm, heads, import_export, open_rig
from refpipe.blender.apply import key_rig
from refpipe.blender.export.formats import export
from refpipe.blender.export.together import export_together
from refpipe.blender.keying.curves import curves_of
from refpipe.core.errors import UsageError
from refpipe.pipeline.commands.export import _deliver, formats_for
from refpipe.results.exports import Baking, animation_name, names_apart
from tests.blender.test_plain import Y_UP_CENTIMETRES, planned
from tests.skeletons import Figure, gltf_document
from tests.support import made

SMALL = {"fingers": False, "space": Y_UP_CENTIMETRES}


def play(rig, name):
    animation = rig.animation_data
    animation.use_nla, animation.action = False, bpy.data.actions[name]
    animation.action_slot = animation.action.slots[0]
    return range(round(animation.action.frame_range[1]) + 1)


def roots_way(rig, frames):
    """Return the root's places, and its turns in degrees. With no such bone it is the object."""
    placed = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        own = rig.pose.bones.get("root")
        placed.append(np.array(rig.matrix_world @ own.matrix if own else rig.matrix_world))
    turns = placed @ np.linalg.inv(placed[0])
    return np.array(placed)[:, :3, 3], np.degrees(np.arctan2(turns[:, 1, 0], turns[:, 0, 0]))


@pytest.mark.parametrize(("root", "kind"), [("none", "glb"), ("bone", "glb"), ("object", "fbx")])
def test_the_root_takes_a_shots_travel_and_turn_and_the_body_stays(sample, tmp_path, root, kind):
    figure, blocked = Figure(root=root == "bone", **SMALL), planned(sample)
    armature = figure.build()
    armature.name = "root" if root == "object" else armature.name
    action = key_rig(armature, blocked).actions[0]
    bpy.context.scene.frame_end = last = blocked.keys[-1].frame
    hips = armature.pose.bones["Hips"]
    turned = hips.bone.matrix_local.to_3x3().inverted() @ Y_UP_CENTIMETRES.to_3x3().col[2].normalized()
    for key in blocked.keys[len(blocked.keys) // 2 :]:  # the animator turns the second half to the left
        bpy.context.scene.frame_set(key.frame)
        hips.rotation_quaternion = (
            type(hips.rotation_quaternion)(turned, np.pi / 2) @ hips.rotation_quaternion
        )
        hips.keyframe_insert("rotation_quaternion", frame=key.frame)
    for key in (key for curve in curves_of(action) for key in curve.keyframe_points):
        key.interpolation = "CONSTANT"
    wanted = heads(armature, range(1, last + 1), ("Hips", "Left", "Head"))

    notes = export(armature, blocked, tmp_path, Baking((kind,), root_bone=True))[1]

    assert ("root-added" in [note.code for note in notes]) == (root == "none")
    exported = import_export(tmp_path / f"blocking.{kind}", 24)
    assert furthest_mm(heads(exported, range(last), ""), wanted) < 1
    places, degrees = roots_way(exported, range(last))
    assert (
        np.linalg.norm((places - wanted["Hips"])[:, :2], axis=1).max() < 0.15
        and abs(places[:, 2]).max() < 1e-3
    )
    assert degrees[-1] == pytest.approx(90, abs=10) and abs(degrees[:15]).max() < 10


def test_a_cycle_travels_evenly_on_a_root_that_the_export_adds(walk, tmp_path):
    armature, blocked = Figure(**SMALL).build(), planned(walk)
    key_rig(armature, blocked)
    export(armature, blocked, tmp_path, Baking(("glb",), root_bone=True))
    exported = import_export(tmp_path / "blocking.glb", 24)
    places, degrees = roots_way(exported, range(25))
    within = heads(exported, range(25), "Hips")["Hips"] - places
    assert np.ptp(np.diff(places, axis=0), axis=0).max() < 1e-4 and places[-1, 1] < -1
    assert abs(degrees).max() < 1e-3
    assert within[0] == pytest.approx(within[-1], abs=1e-4)


def test_two_mannequins_become_one_with_the_animators_edit_and_planted_feet(sample, walk, tmp_path):
    shot = shutil.copytree(sample, tmp_path / "bike-cycle.refpipe")
    action = open_rig(shot).animation_data.action
    action.name = "walk"
    for key in curves_of(action).find('pose.bones["torso"].location', index=2).keyframe_points:
        key.co.y -= 0.2
    bpy.ops.wm.save_mainfile()
    lowered = heads(open_rig(shot), [10], "DEF-thigh.L")["DEF-thigh.L"][0, 2]
    planted = next(one for one in refpipe.load_result(shot).blocking.contacts if one.start > 10)
    ball = f"DEF-toe.{planted.part[-1]}"

    done = made("export", walk, shot, "--out", "game/hero.glb")

    assert done["files"] == [str(tmp_path / "game/hero.glb")]
    assert "animation-renamed" in [note["code"] for note in done["notes"]]
    names = {one["name"] for one in gltf_document(tmp_path / "game/hero.glb")["animations"]}
    assert names == {"walk-loop", "bike-cycle-once"}
    rig = import_export(tmp_path / "game/hero.glb", 24)
    played = heads(rig, play(rig, "bike-cycle-once"), ("DEF-thigh.L", ball))
    assert played["DEF-thigh.L"][9, 2] == pytest.approx(lowered, abs=0.06)
    assert np.ptp(played[ball][planted.start + 4 : planted.end - 1], axis=0).max() < 0.005


def test_another_character_is_refused_and_a_load_is_left_out(walk, tmp_path):
    legs = {"tall": 0.42, "loaded": 0.42, "short": 0.3}
    results = {
        name: replace(planned(walk), folder=tmp_path / name, settings={"rig": "hero"}) for name in legs
    }
    results["loaded"] = replace(results["loaded"], options=planned(walk, load=(5, "left")).options)

    def opened(result):
        armature = Figure(leg=legs[result.folder.name], **SMALL).build()
        key_rig(armature, replace(result, folder=walk))
        return armature

    def together(*names):
        return export_together([results[name] for name in names], opened, tmp_path, Baking(("bvh",)))

    files, notes = together("loaded", "tall")
    assert files == ["blocking.loaded.bvh", "blocking.tall.bvh"] and "props-left-out" in [
        n.code for n in notes
    ]
    with pytest.raises(UsageError, match="different characters"):
        together("tall", "short")


def test_only_an_unchanged_export_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("REFPIPE_CACHE", str(tmp_path / "cache"))
    built, wanted = tmp_path / "built.glb", tmp_path / "hero.glb"
    for text in ("first", "second"):
        built.write_text(text)
        assert _deliver(built, wanted) == (wanted, []) and wanted.read_text() == text
    wanted.write_text("theirs")
    path, (note,) = _deliver(built, wanted)
    assert (path.name, note.code, wanted.read_text()) == ("hero.v2.glb", "edit-kept", "theirs")


def test_the_files_name_says_its_format():
    assert formats_for(Path("Hero.FBX"), ()) == ("fbx",) and formats_for(Path("hero"), ()) == ("glb",)
    for name, asked in (("hero.gltf", ()), ("hero.glb", ("fbx",)), (".", ())):
        with pytest.raises(UsageError):
            formats_for(Path(name), asked)


NAMES = st.sampled_from(["walk", "Walk", "run", "walk-2", "set-walk", "set"])


@given(st.lists(st.tuples(NAMES, st.lists(NAMES, min_size=1, max_size=3, unique=True)), max_size=4))
def test_no_two_animations_share_a_name_and_one_that_is_free_is_kept(results):
    asked, given = [name for _, names in results for name in names], names_apart(results)[0]
    folded = [name.casefold() for name in asked]
    assert len({name.casefold() for name in given}) == len(asked)
    assert all(
        new == name for new, name in zip(given, asked, strict=True) if folded.count(name.casefold()) == 1
    )


def test_only_a_loop_has_a_name_that_godot_loops():
    names = animation_name("walk", True), animation_name("wave", False), animation_name("take_loop2", False)
    assert names == ("walk-loop", "wave", "take_loop2-once")
