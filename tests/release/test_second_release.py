"""What 0.2.0 wrote opens whole, and keeps its corrections and views, in a project that has since moved."""

import json
import shutil
from pathlib import Path

import pytest

import refpipe
from tests.release.test_stored_work import contents, holds_all_of, statuses, stored

STUDIO = "studio-0.2.0.tar.xz"
SHOT, ACTING, CYCLE, WATCHED = RESULTS = (
    "shot/take.refpipe",
    "acting/talk.refpipe",
    "cycles/walk.refpipe",
    "drop/day 1/a.refpipe",
)


def in_force(result):
    corrections = {name: result.settings[name] for name in ("flip", "pin", "hold")}
    return corrections, [(view.name, view.asked_offset) for view in result.source.views]


@pytest.mark.parametrize("folder", RESULTS)
def test_a_result_loads_whole(studio, folder):
    result = refpipe.load_result(folder)
    assert holds_all_of(result.to_json(), stored(folder))
    assert result.motion().at(result.keys[0].time).hips.shape == (3,)


@pytest.mark.parametrize("folder", [SHOT, ACTING, CYCLE])
def test_a_result_exports_reviews_and_splines(studio, command, folder):
    made = [refpipe.spline(folder).file, *refpipe.export(f"{folder}/splined.blend", "glb").files]
    made += map(Path, command("review", folder, "--render")["files"])
    assert [path.name for path in made] == ["splined.blend", "splined.glb", "review.mp4"]
    assert all(path.stat().st_size > 5000 for path in made)


def test_a_rerun_keeps_the_corrections_and_the_view(studio):
    before, after = refpipe.load_result(SHOT), refpipe.block("shot/take.mp4", rig="rigs/hero.glb", fps=24)
    assert after.folder == studio / SHOT and in_force(after) == in_force(before)
    assert 19 in [key.frame for key in after.keys] and 29 in [hold.end for hold in after.blocking.holds]
    assert "--pin" not in Path(SHOT, "corrections.txt").read_text()  # which is still take.toml's


def test_again_uses_the_rig_and_the_view_of_a_copy(studio, unpacked):
    original = shutil.copytree(unpacked, studio.with_name("original"))
    text = json.dumps(stored(SHOT)).replace("/mnt/studio", original.as_posix())
    Path(SHOT, "blocking.json").write_text(text)
    before, after = refpipe.load_result(SHOT), refpipe.block("shot/take.mp4", again=SHOT, out="again")
    assert in_force(after) == in_force(before) and after.settings["add_key"] == ["0.750s"]
    assert after.settings["rig"] == str(studio / "rigs/hero.glb")
    assert after.settings["view"] == [str(studio / "shot/side.mp4")]


def test_acting_and_a_cycle_are_rerun_in_place(studio):
    acting = refpipe.block("acting/talk.mp4", again=ACTING)
    assert (acting.folder, acting.framing) == (studio / ACTING, "upper")
    cycle = refpipe.cycle(like=CYCLE, rig="rigs/hero.glb", out=CYCLE)
    assert (cycle.folder, cycle.blocking.cycle_frames) == (studio / CYCLE, 12)


def test_a_watched_folder_is_not_blocked_again(studio, command):
    before = contents("drop")
    assert statuses(command("watch", "drop", "--once", "--settle", 0)) == {
        "a.mp4": "skipped",
        "bad.mp4": "skipped",
    }
    assert contents("drop") == before
