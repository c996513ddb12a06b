"""refpipe replaces or deletes only a file that it wrote, and that nobody has changed since."""

import errno
import json
import zipfile
from pathlib import Path

import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.footage import read
from refpipe.batch.failures import note_on, remove_notes, write_note
from refpipe.batch.isolation import Outcome
from refpipe.core.errors import RefpipeError
from refpipe.results.files import digest
from refpipe.results.places import existing_versions
from refpipe.results.publish import hand_out, publish
from refpipe.results.workshop import Busy, claim
from tests import rigs

RUN = ("data/motion.npz", "media/arcs.mov", "blocking.blend", "poses.png", "report.html", "blocking.json")


def put(path, text="theirs"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def contents(folder):
    """Every file, and where each link leads."""
    paths = (path for path in Path(folder).rglob("*") if path.is_symlink() or path.is_file())
    return {path: path.readlink() if path.is_symlink() else path.read_bytes() for path in paths}


def published(home, *more, text="new", clip=None):
    """Publish small files under a result's names. Return the folder, and the notes' codes."""
    with claim(home) as workshop:
        for name in (*RUN, *more):
            put(workshop.folder / name, text)
        folder, notes = publish(workshop, "a.mp4", [clip] if clip else [])
    return folder, [note.code for note in notes]


def handed_out(home, name, text="new"):
    with claim(home) as workshop:
        put(workshop.folder / name, text)
        (path,), notes = hand_out(workshop, [name])
    assert path.read_text() == text
    return path.name, [note.code for note in notes]


@pytest.fixture
def home(tmp_path):
    published(tmp_path / "a.refpipe", "media/footage.mp4", "data/motion-run.npz", text="old")
    return tmp_path / "a.refpipe"


def test_an_untouched_result_is_replaced_and_the_users_files_in_it_stay(home):
    theirs = [
        put(home / name) for name in ("data/motion-notes.npz", "notes.txt", "blocking.glb", "._a.blend")
    ]
    assert published(home) == (home, [])
    assert set(contents(home)) == {*theirs, *(home / name for name in (*RUN, "data/receipt.json"))}
    assert {path.read_text() for path in theirs} == {"theirs"} and (home / "poses.png").read_text() == "new"


@pytest.mark.parametrize(
    "name",
    [*RUN, "media/footage.mp4", "data/motion-run.npz", "data/receipt.json", "people.png", "copy.blend"],
)
def test_any_changed_file_keeps_the_folder_as_it_is(home, name):
    put(home / name)
    before = contents(home)
    for _ in range(2):
        assert published(home) == (home.with_name("a.refpipe.v2"), ["edit-kept"])
    assert contents(home) == before


@pytest.mark.parametrize("name", ["poses.png", "media", "data/receipt.json"])
@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_is_neither_replaced_nor_written_through(home, tmp_path, name, dangling):
    (tmp_path / "elsewhere").mkdir()
    moved = (home / name).rename(tmp_path / "elsewhere/moved")
    (home / name).symlink_to(tmp_path / "nowhere" if dangling else moved)
    if not (home / name).is_symlink():
        pytest.skip("links cannot be made here")
    before = contents(home) | contents(moved.parent)
    assert published(home)[0].name == "a.refpipe.v2"
    assert contents(home) | contents(moved.parent) == before and not (tmp_path / "nowhere").exists()


@pytest.mark.parametrize("name", ["data/receipt.json", "blocking.glb", "report.html", "media", "poses.png/x"])
def test_a_project_keeps_its_files_and_gets_the_result_inside(tmp_path, monkeypatch, name):
    project = tmp_path / "project"
    put(project / name, '{"source": "the shop"}')
    before, parent_written = contents(project), tmp_path.stat().st_mtime_ns
    monkeypatch.chdir(project)
    folder, notes = published(project, "blocking.glb")
    assert (folder, notes) == (project / "blocking.refpipe.v2", ["edit-kept"])
    assert contents(project) == before | contents(folder) and tmp_path.stat().st_mtime_ns == parent_written
    assert folder in existing_versions(project)


def test_the_clips_own_folder_is_a_project_too(tmp_path):
    clip = put(tmp_path / "shots/a.mp4")
    assert published(clip.parent, clip=clip)[0] == clip.parent
    put(clip.parent / "poses.png")
    assert published(clip.parent, clip=clip)[0] == clip.parent / "blocking.refpipe.v2"


def test_a_receipt_cannot_name_a_file_outside_its_folder(home, tmp_path):
    theirs, receipt = put(tmp_path / "theirs.txt"), json.loads((home / "data/receipt.json").read_text())
    receipt["files"] |= {name: [digest(theirs)] for name in ("../theirs.txt", str(theirs))}
    put(home / "data/receipt.json", json.dumps(receipt))
    assert published(home)[0] == home and theirs.exists()


def test_hidden_names_of_the_users_are_not_taken_for_a_lock_or_a_workshop(tmp_path):
    theirs = {put(tmp_path / name): b"theirs" for name in (".b.lock", ".b.partial/x", ".refpipe-notes")}
    assert published(tmp_path / "b")[0].name == "b" and published(tmp_path / ("c" * 250))[1] == []
    assert {path: text for path, text in contents(tmp_path).items() if "/." in path.as_posix()} == theirs


@pytest.mark.parametrize("name", ["b.refpipe", "a.refpipe"])
def test_one_run_has_a_result_at_a_time(home, name):
    with claim(home.with_name(name)), pytest.raises(Busy), claim(home.with_name(name), wait=False):
        pass


@pytest.mark.parametrize("failing", range(0, 14, 3))
def test_a_failure_midway_puts_the_earlier_result_back(home, monkeypatch, failing):
    rename, calls = Path.rename, iter(range(100))

    def flaky(source, target):
        if next(calls) == failing:
            raise OSError(errno.EIO, "Input/output error")
        return rename(source, target)

    before = contents(home)
    with monkeypatch.context() as patch, pytest.raises(RefpipeError, match="Check the drive"):
        patch.setattr(Path, "rename", flaky)
        published(home)
    assert {path for path, _ in contents(home).items() ^ before.items()} == {home / "data/receipt.json"}
    assert published(home) == (home, [])


@pytest.mark.parametrize("name", ["blocking.glb", "blocking.run.bvh", "review.mp4"])
def test_an_export_or_a_review_is_replaced_until_it_is_changed(home, name):
    assert handed_out(home, name, "first") == handed_out(home, name, "second") == (name, [])
    assert published(home) == (home, ["exports-stale"]) and published(home, name) == (home, [])
    put(home / name)
    second = Path(name).with_suffix(f".v2{Path(name).suffix}").name
    assert handed_out(home, name, "third") == handed_out(home, name) == (second, ["edit-kept"])
    assert published(home)[0] == home != published(home, name)[0] and (home / name).read_text() == "theirs"


@pytest.mark.parametrize("presumed", [False, True])
def test_a_file_whose_digest_was_not_taken_as_it_was_written_is_the_users(home, presumed):
    receipt = json.loads((home / "data/receipt.json").read_text())
    receipt["presumed"] = list(receipt["files"] if presumed else receipt.pop("files"))
    put(home / "data/receipt.json", json.dumps(receipt))
    before = contents(home)
    assert published(home) == (home.with_name("a.refpipe.v2"), ["edit-kept"]) and contents(home) == before


@pytest.mark.parametrize("edit", [lambda text: text + "Ask Sam.", lambda text: text.replace("Bad", "Fine")])
def test_a_failure_note_that_was_written_in_is_kept(tmp_path, edit):
    failure = Outcome(tmp_path / "a.mp4", "failed", cause="Bad\r\nclip \udcff.", remedy="Film again.")
    first = write_note(failure, "11")
    assert write_note(failure, "22") == first == note_on(failure.clip, "22")
    first.write_bytes((edited := edit(first.read_text())).encode())
    assert write_note(failure, "33") == note_on(failure.clip, "33") != first
    remove_notes(failure.clip)
    assert contents(tmp_path) == {first: edited.encode()}


def test_out_dot_in_a_project_loses_nothing(clip, tmp_path):
    theirs = [put(name) for name in ("data/motion-notes.npz", "data/receipt.json", "blocking.glb")]
    result = refpipe.block(clip, out=".", export="glb")
    assert result.folder.parent == tmp_path and (result.folder / "blocking.glb").stat().st_size > 1e4
    assert {path.read_text() for path in theirs} == {"theirs"}


@pytest.mark.parametrize("names", [("media/footage.mp4", "media/arcs.mov"), ("data/spare-frames.zip",)])
def test_damaged_media_are_made_again(clip, sample, tmp_path, names):
    for name in names:
        path = tmp_path / "walk-side.refpipe" / name
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    folder = refpipe.block(clip).folder
    assert zipfile.is_zipfile(folder / "data/spare-frames.zip")
    assert np.array_equal(*(read(one / "media/footage.mp4") for one in (folder, sample)))
    for name in ("media/arcs.mov", "poses.png"):
        assert (folder / name).read_bytes() == (sample / name).read_bytes()


def test_a_result_carries_its_own_bone_map(tmp_path):
    bone_map = put("bones.toml", '[controls]\nroot = ["master", "root"]')
    moved = refpipe.cycle("idle", frames=8, bone_map=bone_map).folder.rename(tmp_path / "moved")
    put(bone_map, '[controls]\nroot = "for another rig now"')
    put(moved / "blocking.bvh")
    exported = refpipe.export(moved, "bvh")
    assert exported.files == [moved / "blocking.v2.bvh"] and "ROOT root" in exported.files[0].read_text()
    assert [note.code for note in exported.notes] == ["edit-kept"]


def test_what_a_rig_links_to_is_found_from_wherever_the_result_goes(tmp_path):
    rigs.metarig().data.name = "Linked"
    library = rigs.save(tmp_path / "library.blend")
    rigs.character()
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.armatures = ["Linked"]
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Prop", linked.armatures[0]))
    hero = rigs.save(tmp_path / "hero.blend")
    put("poses.png")
    result = refpipe.cycle("idle", frames=8, rig=str(hero), out=".", export="bvh")
    bpy.ops.wm.open_mainfile(filepath=str(result.blend))
    assert set(bpy.utils.blend_paths(local=True)) >= {"//../library.blend", "//media/arcs.mov"}
    assert not bpy.data.objects["Prop"].data.is_missing
    assert bpy.context.window.workspace.name == "Review" and "Pose" in bpy.data.workspaces
