"""Props and hand shapes, from the flag to the saved file and the exports."""

import shutil

import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.common import SHARED
from benchmarks.rig import import_export
from refpipe.blender.apply import key_rig
from refpipe.blender.keying.curves import curves_of
from refpipe.blender.scene.meshes import read_figures
from refpipe.blender.scene.reference import CAMERA
from refpipe.body.hands import fingers_at, shapes
from refpipe.core.errors import UsageError
from tests import rigs
from tests.held import opened, played, slip
from tests.skeletons import Figure
from tests.support import SAMPLE, needs_shared, stored

LISTED = [
    {"object": "Ball", "hands": "left", "start": 8, "end": 30},
    {"object": "Old sword", "hands": "right", "start": 15, "end": 40},
    {"object": "Crate", "hands": "both", "start": 52, "end": 70},
]


def add_block(name, size, origin=(0, 0, 0)):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(2, 1, 0.5), rotation=(0.3, 0, 1))
    thing = bpy.context.object
    thing.name, thing.scale = name, size
    for vertex in thing.data.vertices:
        vertex.co = np.subtract(vertex.co, origin)
    return thing


@pytest.fixture(scope="module")
def hero(tmp_path_factory):
    Figure().build()
    sword = add_block("Old sword", (0.03, 0.9, 0.06), (0, 0.4, 0))
    add_block("Gem", (2, 0.05, 1)).parent = sword
    bpy.data.objects["Gem"].location = bpy.data.objects["Gem"].rotation_euler = 0, 0, 0
    add_block("Crate", (0.45, 0.3, 0.3), (0, 0, -0.5))
    return rigs.save(tmp_path_factory.mktemp("hero") / "hero.blend")


@pytest.fixture(scope="module")
def armed(sample, hero):
    saved = hero.read_bytes()
    result = refpipe.block(
        SAMPLE,
        out=shutil.copytree(sample, hero.with_name("out")),
        rig=str(hero),
        prop=["@Old sword:right:15:40", "ball:left:8:30", "@Crate:both:52:70"],
        hand=["left:point:34:44", "left:open:32:48"],
        export="glb,fbx",
    )
    assert hero.read_bytes() == saved
    return result


def test_props_are_listed_and_keyed_where_they_are_taken_and_left(armed):
    assert stored(armed.folder)["props"] == LISTED
    assert {8, 30, 15, 40, 52, 70, 34, 45} <= {key.frame for key in armed.keys}


def test_a_stick_that_the_picture_does_not_show_is_doubted(armed):
    assert "prop-unseen" in [note.code for note in armed.notes]
    assert all("hand.R" in key.doubts for key in armed.keys if 15 <= key.frame <= 40)


def test_fingers_close_on_a_prop_and_the_narrower_shape_wins(armed):
    times = armed.blocking.time_of(np.array([4, 8, 30, 33, 34, 44, 45, 50]))
    names = ["relaxed", "grip", "grip", "open", "point", "point", "open", "relaxed"]
    assert fingers_at(armed.motion(), "L", times, "relaxed") == pytest.approx(
        np.array([shapes()[n] for n in names])
    )


def check_held(rig):
    for listed in LISTED:
        first, last = listed["start"], listed["end"]
        hands = [f"hand.{side}" for side in {"left": "L", "right": "R", "both": "LR"}[listed["hands"]]]
        thing, *wrists = played(rig, range(1, 90), listed["object"], *hands)
        assert np.ptp(thing[:first], axis=0).max() < 1e-4 and np.ptp(thing[last - 1 :], axis=0).max() < 1e-4
        assert np.linalg.norm(thing[0, :3, 3] - thing[-1, :3, 3]) > 0.5
        for wrist in wrists:
            assert slip(wrist[first - 1 : last], thing[first - 1 : last]) < 0.01
            assert np.linalg.norm(wrist[first, :3, 3] - thing[first, :3, 3]) < (0.35 if wrists[1:] else 0.15)


def test_a_prop_goes_with_its_hands_and_rests_before_and_after(armed):
    rig = opened(armed)
    check_held(rig)
    crate, left, right = played(rig, [1, 60], "Crate", "hand.L", "hand.R")
    assert crate[0, 2, 2] > 0.999, "it stands upright until it is taken"
    assert 0.45 < np.linalg.norm((left - right)[1, :3, 3]) < 0.5
    assert bpy.data.objects["Old sword"].scale[:] == pytest.approx((0.03, 0.9, 0.06))


def test_the_sheet_and_the_review_show_them(armed):
    rig = opened(armed)
    points = read_figures(rig.armature, bpy.data.objects[CAMERA], [20]).points[0]
    bpy.context.scene.frame_set(20)
    for name in ("Old sword", "Gem", "Ball", "Crate"):
        thing = bpy.data.objects[name]
        assert abs(points - np.array(thing.matrix_world @ thing.data.vertices[0].co)).max(1).min() < 1e-4
        assert name in bpy.data.scenes["Silhouette"].objects


def test_they_hold_through_the_spline_of_an_edited_blocking(armed, tmp_path):
    result = refpipe.load_result(shutil.copytree(armed.folder, tmp_path / "out"))
    rig = opened(result)
    curve = curves_of(rig.armature.animation_data.action).find(
        'pose.bones["RightArm"].rotation_quaternion', index=1
    )
    next(key for key in curve.keyframe_points if key.co.x == 15).co.y += 0.2
    bpy.ops.wm.save_mainfile()
    refpipe.spline(result.folder)
    check_held(opened(result, result.folder / "splined.blend"))


def middles(names, frames):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        things = [bpy.data.objects[name] for name in names]
        found.append([np.mean([one.matrix_world @ v.co for v in one.data.vertices], 0) for one in things])
    return np.array(found)


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_the_exports_move_them_as_the_file_does(armed, kind):
    names, frames = ("Old sword", "Gem", "Crate"), np.array([3, 15, 28, 60, 80])
    opened(armed)
    saved = middles(names, frames.tolist())
    skeleton = import_export(armed.folder / f"blocking.{kind}", 24)
    first = int(skeleton.animation_data.action.frame_range[0])
    assert abs(middles(names, (frames - 1 + first).tolist()) - saved).max() < 0.002
    assert len(bpy.data.actions) == 1


def test_another_file_gets_a_stand_in_for_an_object_that_it_lacks(armed):
    armature = rigs.character()
    key_rig(armature, armed)
    keyed = key_rig(armature, armed)
    assert [note.code for note in keyed.notes].count("prop-stand-in") == 2
    assert [prop.object for prop in keyed.props] == ["Ball", "Stick", "Box"], "the first keying's are gone"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"prop": "@Sord:left"}, "no object called 'Sord'.*@Old sword.*@Crate"),
        ({"prop": "@Crate:left", "rig": "rigify"}, "on the mannequin"),
        (
            {"prop": ["stick:both", "ball:left:5:9"]},
            "--prop stick:both and --prop ball:left:5:9 cannot both hold",
        ),
        (
            {"hand": ["both:fist:5:9", "left:open:5:9"]},
            "--hand both:fist:5:9 and --hand left:open:5:9 cannot",
        ),
    ],
)
def test_what_cannot_hold_is_refused_before_any_tracking(hero, tmp_path, flags, words):
    stages = []
    with pytest.raises(UsageError, match=words.replace(".*", r"[\s\S]*")):
        refpipe.block(
            SAMPLE,
            out=tmp_path / "out",
            on_progress=lambda stage, _: stages.append(stage),
            **{"rig": str(hero)} | flags,
        )
    assert "Tracking" not in stages


def test_a_loop_holds_its_prop_throughout(sample, tmp_path):
    result = refpipe.block(SAMPLE, out=shutil.copytree(sample, tmp_path / "out"), cycle=True, prop="box:both")
    box, left, right = played(opened(result), range(1, 60), "Box", "hand.L", "hand.R")
    assert slip(left, box) < 0.01 and slip(right, box) < 0.01


@needs_shared
def test_a_club_follows_the_picture_with_both_hands_on_it(tmp_path):
    clip, options = SHARED / "footage/hard/golf.mp4", {"interpolation": "spline", "out": tmp_path / "golf"}
    result = refpipe.block(clip, start=1.8, end=3.9, prop="stick:both", **options)
    frames = range(result.keys[0].frame, result.keys[-1].frame + 1)
    stick, left, right, camera = played(opened(result), frames, "Stick", "hand.L", "hand.R", CAMERA)
    apart = np.linalg.norm((left - right)[:, :3, 3], axis=1)
    assert (
        apart.max() < 0.15 and np.ptp(apart) < 0.02 and slip(left, stick) < 0.01 and slip(right, stick) < 0.01
    )
    # Model-labelled: the club in the picture, anticlockwise from its right, at address and at the top.
    for seconds, club in ((2.0, -42), (3.6, 126)):
        row = frames.index(result.blocking.timeline.nearest_frame(seconds))
        ends = np.linalg.inv(camera[row]) @ stick[row] @ [[0, 0], [0, 0], [0, 0.9], [1, 1]]
        across, up = np.diff(ends[:2] / -ends[2])[:, 0]
        assert abs(np.degrees(np.arctan2(up, across)) - club) < 15

    chibi = refpipe.block(
        clip, start=1.8, end=3.9, rig=str(SHARED / "characters/chibi-knight.glb"), **options
    )
    assert "Finding the stick" not in chibi.measurements["seconds"]
    stick, left, right = played(opened(chibi), frames, "Stick", "hand.L", "hand.R")
    assert slip(left, stick) < 0.01 and slip(right, stick) < 0.01
