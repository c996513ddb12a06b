"""Footage, overlay and rig agree to the frame."""

import shutil
import sys

import av
import bpy
import cv2
import numpy as np
import pytest

import refpipe
from benchmarks.rig import open_rig
from refpipe.results.palette import TINTS
from tests.clips import sample_frames, write
from tests.sequencer import middle_of, number_on, numbered, rendered
from tests.support import made, run, wait_for


@pytest.mark.parametrize(
    ("stored_fps", "quarters", "options"),
    [
        (30, 0, {"fps": 23.976}),
        (30, 1, {"fps": 60, "start": 0.5, "frame_start": 1001}),
        (7.5, 2, {"slowmo": 4, "retime": 1.5}),
    ],
)
def test_the_sequencer_shows_the_right_frame_after_the_folder_is_moved(
    tmp_path, stored_fps, quarters, options
):
    frames = [np.rot90(frame, -quarters) for frame in numbered(sample_frames()[:45])]
    clip = write(
        tmp_path / "a.mp4", frames, stored_fps, prepare=lambda _, s: s.set_display_rotation(90 * quarters)
    )
    result = refpipe.load_result(
        refpipe.block(clip, quality="draft", **options).folder.rename(tmp_path / "moved")
    )
    clip.unlink()
    open_rig(result.folder)
    for frame in [*range(result.stage.first, result.stage.last, 7), result.stage.last]:
        time = (frame - result.stage.first) / options.get("fps", 24) / options.get("retime", 1) + options.get(
            "start", 0
        )
        assert abs(number_on(rendered(frame, "Footage")) - 30 * time) <= 0.51
    key = result.keys[1]
    skeleton, rig = (middle_of(rendered(key.frame, name)) for name in ("Skeleton", "Rig over footage"))
    assert abs(skeleton - rig) < 12
    texts = [strip for strip in bpy.data.scenes["Review"].sequence_editor.strips if strip.type == "TEXT"]
    assert key.marker in [strip.text for strip in texts if strip.left_handle == key.frame]


def test_the_file_opens_in_the_sequencer_and_the_rig_strip_is_live(sample):
    rig = open_rig(sample)
    assert {workspace.name for workspace in bpy.data.workspaces} == {"Review", "Pose"}
    assert bpy.context.window.workspace.sequencer_scene.name == "Review"
    editors = {area.spaces[0].type for area in bpy.data.workspaces["Pose"].screens[0].areas}
    assert {"VIEW_3D", "DOPESHEET_EDITOR", "GRAPH_EDITOR"} <= editors
    before = rendered(40, "Rig over footage")
    assert (abs(before.astype(int) - np.array(TINTS["L"]) * 0.6).max(2) < 40).any()
    rig.pose.bones["root"].location.y += 0.5
    assert abs(middle_of(rendered(40, "Rig over footage")) - middle_of(before)) > 50
    assert rendered(40, "Silhouette").min() < 20 and rendered(40, "Weight and arcs").max() > 200


def frames_in(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]


def test_review_mp4_needs_no_opengl_and_repeats_a_cycle(sample, walk, tmp_path, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_DIRS", str(tmp_path))
    shot, cycle = (
        made("review", shutil.copytree(out, tmp_path / out.name), "--render")["files"][0]
        for out in (sample, walk)
    )
    assert len(frames_in(shot)) == refpipe.load_result(sample).stage.last
    played = frames_in(cycle)
    assert (
        len(played) == 96
        and cv2.absdiff(played[5], played[77]).mean() < 0.3 * cv2.absdiff(played[5], played[11]).mean()
    )


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for Blender's window is a shell script")
def test_review_opens_the_blender_that_it_is_given(sample, tmp_path):
    program = tmp_path / "my blender"
    program.write_text('#!/bin/sh\nprintf %s "$1" > opened')
    program.chmod(0o755)
    made("review", sample, "--blender", program)
    assert wait_for(lambda: (tmp_path / "opened").read_text()) == str(sample / "blocking.blend")
    assert "not a program" in run("review", sample, "--blender", "nothing").stderr


def test_the_report_is_one_page_in_a_real_browser(sample, inspect):
    page = inspect("report", sample / "report.html")
    assert not page["errors"] and [url for url in page["requests"] if not url.startswith("data:")] == [
        (sample / "report.html").as_uri()
    ]
    assert (
        page["pictures"][0] > 500
        and len(page["charts"]) == 9
        and min(width for _, width in page["charts"]) > 500
    )
