"""Windows moves neither a file that is open nor a folder that holds one. Here Linux is held to that rule."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import bpy
import psutil
import pytest

import refpipe
from benchmarks.rig import open_rig
from refpipe.addon.afterwards import _follow_media
from refpipe.addon.loading import absolute
from refpipe.results import files
from refpipe.results.publish import publish
from refpipe.results.workshop import claim, tidy
from tests.results.test_ownership import RUN, contents, handed_out, published, put

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="listing open files takes minutes there")
_in_force = []


def _open_files():
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            yield from (Path(file.path) for file in process.open_files())


def _refuse_open_files(event, arguments):
    if event == "os.rename" and _in_force:
        paths = [Path(os.path.abspath(path)) for path in arguments[:2]]
        if any(held.is_relative_to(path) for held in _open_files() for path in paths):
            _in_force[0].append(paths[0])
            raise PermissionError(errno.EACCES, "Sharing violation", str(paths[0]), None, str(paths[1]))


sys.addaudithook(_refuse_open_files)


@pytest.fixture(autouse=True)
def refused(monkeypatch):
    """The moves that Windows would have refused."""
    monkeypatch.setattr(files, "WAITS", (0.01, 0.01))
    _in_force.append([])
    yield _in_force[0]
    _in_force.clear()


@pytest.fixture
def home(tmp_path):
    return published(tmp_path / "a.refpipe", "media/footage.mp4", text="old")[0]


@pytest.mark.parametrize("name", [*RUN, "media/footage.mp4", "data/receipt.json"])
def test_a_result_goes_beside_one_that_is_held_and_leaves_that_whole(home, name):
    before = contents(home)
    with (home / name).open():
        folder, codes = published(home)
        assert (folder.name, codes) == ("a.refpipe.v2", ["result-in-use"]) and contents(home) == before
        with (folder / "poses.png").open():
            assert published(home, text="newer")[0].name == "a.refpipe.v3"
    assert {(folder / name).read_text() for name in RUN} == {"new"} and published(home) == (home, [])
    assert not list(home.parent.rglob(".*"))


def test_a_held_file_that_has_not_changed_stays_where_it_is(home):
    with (home / "media/footage.mp4").open():
        assert published(home, "media/footage.mp4", "people.png", text="old") == (home, [])
    assert (home / "people.png").exists() and published(home) == (home, [])


def test_a_brief_hold_is_waited_out_with_the_earlier_result_whole(home, monkeypatch):
    scanner, before, seen = (home / "poses.png").open(), contents(home), []

    def wait(_):
        seen.append(all(path.exists() for path in before))
        scanner.close()

    monkeypatch.setattr(files.time, "sleep", wait)
    assert published(home) == (home, []) and seen == [True]


@pytest.mark.parametrize("name", ["a.refpipe", "first.refpipe"])
def test_a_hold_on_a_new_file_does_not_cost_the_result(home, name):
    with claim(home.with_name(name)) as workshop, put(workshop.folder / "blocking.json", "new").open():
        assert publish(workshop, "a.mp4")[0].name == name
    assert (home.with_name(name) / "blocking.json").read_text() == "new"


def test_an_export_goes_beside_one_that_is_held(home):
    handed_out(home, "review.mp4", "first")
    with (home / "review.mp4").open():
        assert handed_out(home, "review.mp4") == ("review.v2.mp4", ["result-in-use"])
    with (home / "data/receipt.json").open():
        assert handed_out(home, "blocking.glb") == ("blocking.glb", [])
    assert (home / "review.mp4").read_text() == "first"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("moves", [1, 5, 9])
def test_a_run_that_is_killed_midway_leaves_the_earlier_result_to_be_put_back(home, moves):
    before = contents(home)
    if not (child := os.fork()):
        rename, count = Path.rename, iter(range(100))
        Path.rename = lambda *paths: os._exit(0) if next(count) == moves else rename(*paths)
        try:
            published(home)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and not (home / "blocking.json").exists()
    tidy(home)
    assert {path for path, _ in contents(home).items() ^ before.items()} == {home / "data/receipt.json"}


def test_no_run_holds_a_file_of_its_own_while_it_moves_it(clip, refused):
    home = refpipe.block(clip, out="first", export="bvh").folder
    with (home / "media/footage.mp4").open():
        assert refpipe.block(clip, out=home, hold="30:34").folder == home
        assert refpipe.spline(home).file == home / "splined.blend"
        assert not refused
        assert refpipe.block(clip, out=home, fps=12).folder.name == "first.v2"


def test_the_add_on_shows_the_movies_of_a_run_that_went_beside(sample, tmp_path):
    old, new = (shutil.copytree(sample, tmp_path / name) for name in ("a.refpipe", "a.refpipe.v2"))
    open_rig(old)
    _follow_media(old, new)
    movies = {absolute(path) for path in bpy.utils.blend_paths() if "media" in path}
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    assert movies == set((new / "media").iterdir())
