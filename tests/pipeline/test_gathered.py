"""Corrections and further views belong to the result, whatever becomes of the clip and the project."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import refpipe
from refpipe.pipeline.jobs.footage_job import Request
from tests.clips import sample_frames, short_clip, write
from tests.support import made

FLIP, HOLD, KEY = "--flip arm.L:0.417s", "--hold 0.583s:0.750s", "--add-key 0.250s"
VIEW = '--view "take.view2.mp4"'


def said(result):
    lines = (result.folder / "corrections.txt").read_text().splitlines()
    return {line for line in lines if not line.startswith("#")}


def codes(result):
    return [caution.code for caution in (*result.notes, *result.warnings)]


def is_finished(clip):
    return bool(Request(Path(clip).absolute(), {}, Path(clip).absolute().parent).job().finished())


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    """A watched take with a second view, which was then corrected by flags and by its settings file."""
    drop = tmp_path_factory.mktemp("gathered")
    (drop / "refpipe.toml").write_text('quality = "draft"\nfps = 24')
    short_clip(drop / "take.mp4")
    write(drop / "take.view2.mp4", sample_frames()[12:42:2], 15)
    made("watch", drop, "--once", "--settle", 0)
    (drop / "take.toml").write_text('pin = "hand.R:3:6"')
    refpipe.block(drop / "take.mp4", flip="arm.L:11", hold="0.583s:0.75s", add_key="0.25s")
    return drop


@pytest.fixture
def drop(corrected, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(corrected, tmp_path / "copy"))
    return tmp_path / "copy"


def test_they_hold_at_another_rate_and_are_printed_until_fresh(drop):
    assert is_finished("take.mp4")
    result = refpipe.block("take.mp4", fps=12, flip="arm.L:6")
    assert said(result) == {FLIP, HOLD, KEY, VIEW} and "corrections-in-force" in codes(result)
    (note,) = (note for note in result.notes if note.code == "corrections-in-force")
    assert all(line in note.message for line in (FLIP, HOLD, KEY, "--pin hand.R", "--view take.view2.mp4"))
    assert codes(result).count("part-flipped") == 1 and result.settings["view"] == [
        str(drop / "take.view2.mp4")
    ]
    assert {4, 10} <= {key.frame for key in result.keys}
    result = refpipe.block("take.mp4", fresh=True)
    assert not said(result) and not result.source.views and not result.settings["flip"]
    assert result.settings["pin"] == ["hand.R:0.083s:0.208s"]


def test_an_edit_of_the_file_is_honoured_in_place_and_from_an_earlier_version(drop):
    file = drop / "take.refpipe/corrections.txt"
    file.write_text(file.read_text().replace(FLIP, "# No flip after all\n--add-key 22"), "utf-16")
    Path("take.toml").unlink()
    assert not is_finished("take.mp4")
    result = refpipe.block("take.mp4")
    assert result.folder == file.parent and not (result.settings["flip"] or result.settings["pin"])
    assert 22 in [key.frame for key in result.keys] and "# No flip after all" in file.read_text()

    (drop / "take.refpipe/poses.png").write_text("drawn over")
    assert refpipe.block("take.mp4", flip="leg.R:0.5s").folder.name == "take.refpipe.v2"
    file.write_text(file.read_text().replace(HOLD, ""))
    assert not is_finished("take.mp4")
    result = refpipe.block("take.mp4", again=file.parent)
    assert (result.settings["flip"], result.settings["hold"]) == (["leg.R:0.500s"], []) and is_finished(
        "take.mp4"
    )


def test_they_follow_a_renamed_take_at_another_speed_but_not_a_copy(drop):
    shutil.copyfile("take.mp4", "copy.mp4")
    assert not said(refpipe.block("copy.mp4"))
    for name in ("take.mp4", "take.view2.mp4"):
        Path(name).rename(name.replace("take", "shot"))
    result = refpipe.block("shot.mp4", slowmo=0.5, mirror=True, start=0.7)
    assert {"--flip arm.R:0.834s", "--add-key 0.500s", '--view "shot.view2.mp4"'} <= said(result)
    assert "--pin hand.L:0.166s:0.416s" in said(result)  # whose take.toml stayed behind
    assert codes(result).count("correction-not-applied") == 2


def test_another_clip_that_takes_the_folder_gets_none_and_none_is_lost(drop):
    Path("take.view2.mp4").replace("take.mp4")
    result = refpipe.block("take.mp4")
    assert "corrections-set-aside" in codes(result) and not said(result) and not result.settings["flip"]
    assert result.folder.name == "take.refpipe" and FLIP in (result.folder / "corrections.txt").read_text()


def test_a_cycle_from_words_goes_beside_a_result_that_has_some(drop):
    assert refpipe.cycle("idle", frames=8, out="take.refpipe").folder.name == "take.refpipe.v2"


def test_a_view_that_has_gone_is_named_and_nothing_is_replaced(drop):
    Path("take.view2.mp4").unlink()
    with pytest.raises(refpipe.RefpipeError, match=r"take\.view2\.mp4 is a view.*corrections\.txt.*--fresh"):
        refpipe.block("take.mp4")


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_again_finds_the_rig_of_the_project_that_it_is_in(drop, move):
    Path("rigs").mkdir()
    Path("rigs/hero.glb").touch()
    result, job = (
        refpipe.load_result(drop / "take.refpipe"),
        Request(drop / "take.mp4", {"rig": "rigs/hero.glb:A"}).job(),
    )
    result.settings["rig"] = job.settings.rig
    replace(result, source=job.placed(result.source, result.folder)).save()
    new = Path(move(drop, drop.with_name("new")))
    assert (
        Request(new / "take.mp4", {"again": new / "take.refpipe"}).job().settings.rig
        == f"{new}/rigs/hero.glb:A"
    )
