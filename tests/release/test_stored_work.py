"""What the release wrote still loads, exports, reviews and reruns, and its script still runs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import refpipe

SHOT, CYCLE, SET, WATCHED = RESULTS = (
    "shot/take.refpipe",
    "cycles/heavy.refpipe",
    "cycles/set.refpipe",
    "drop/day 1/a.refpipe",
)


def stored(folder):
    return json.loads(Path(folder, "blocking.json").read_text("utf-8"))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def holds_all_of(now, was):
    """Say whether a document has all that an older one had. It may have more fields."""
    if isinstance(was, dict):
        return all(name in now and holds_all_of(now[name], value) for name, value in was.items())
    if isinstance(was, list):
        return len(now) == len(was) and all(map(holds_all_of, now, was))
    return now == was


def with_field_everywhere(value):
    if isinstance(value, dict):
        return {name: with_field_everywhere(item) for name, item in value.items()} | {"from_later": [1]}
    return list(map(with_field_everywhere, value)) if isinstance(value, list) else value


def statuses(document):
    return {Path(clip["clip"]).name: clip["status"] for clip in document["clips"]}


def test_a_script_that_uses_every_public_name_runs(studio):
    script = [sys.executable, Path(__file__).with_name("program.py")]
    done = subprocess.run(script, capture_output=True, text=True, check=False, timeout=300)
    assert (done.returncode, done.stdout) == (0, "finished\n"), done.stderr


@pytest.mark.parametrize("folder", RESULTS)
def test_a_result_loads_whole(studio, folder):
    assert holds_all_of(refpipe.load_result(folder).to_json(), stored(folder))


@pytest.mark.parametrize("folder", RESULTS)
def test_an_unknown_field_is_ignored_anywhere(studio, folder):
    before, data = refpipe.load_result(folder), stored(folder)
    Path(folder, "blocking.json").write_text(json.dumps(with_field_everywhere(data)))
    after = refpipe.load_result(folder)
    assert (after.moves, after.stage, after.warnings) == (before.moves, before.stage, before.warnings)
    assert holds_all_of(after.to_json(), data)


def test_a_result_with_unknown_fields_is_exported_and_built_on(studio):
    Path(CYCLE, "blocking.json").write_text(json.dumps(with_field_everywhere(stored(CYCLE))))
    assert refpipe.export(CYCLE, "bvh").files[0].is_file()
    assert refpipe.cycle(like=CYCLE, out="like").blocking.cycle_frames == 16


@pytest.mark.parametrize(
    ("folder", "formats", "names"),
    [
        (SHOT, "glb,bvh", {"blocking.glb", "blocking.v2.bvh"}),  # the .bvh that it has may have been changed
        (WATCHED, "fbx", {"blocking.fbx"}),
        (SET, "bvh", {"blocking.bvh", "blocking.walk.bvh", "blocking.run.bvh"}),
    ],
)
def test_a_result_exports(studio, command, folder, formats, names):
    blend = Path(folder, "blocking.blend").read_bytes()
    files = set(map(Path, command("export", folder, "--format", formats)["files"]))
    assert files == {studio / folder / name for name in names}
    assert all(path.stat().st_size > 5000 for path in files)
    assert Path(folder, "blocking.blend").read_bytes() == blend


@pytest.mark.parametrize("folder", [SHOT, CYCLE])
def test_a_result_renders_its_review(studio, command, folder):
    assert command("review", folder, "--render")["files"] == [str(studio / folder / "review.mp4")]
    assert Path(folder, "review.mp4").stat().st_size > 5000


@pytest.mark.parametrize(
    ("folder", "arguments"),
    [
        (SHOT, ["block", "shot/take.mp4"]),
        (CYCLE, ["cycle", "16-frame heavy walk", "--out", CYCLE]),
        (SET, ["cycle", "8-frame idle", "--set", "--fps", "12", "--out", SET]),
    ],
)
def test_a_rerun_goes_beside_a_result_whose_files_cannot_be_checked(studio, command, folder, arguments):
    rig = ["--rig", "rigs/hero.blend", "--bone-map", "rigs/hero-bones.toml"] * (folder == CYCLE)
    files, before, after = contents(folder), stored(folder), command(*arguments, *rig, "--arms", "ik")
    assert after["out"] == f"{studio / folder}.v2" and after["settings"]["arms"] == "ik"
    assert contents(folder) == files
    assert set(before) <= set(after) and set(before["keys"][0]) - {"side"} <= set(after["keys"][0])
    assert all(after.get(name) == before.get(name) for name in ("format", "fps", "rig", "name", "cycle"))
    assert len(after["other_takes"]) == len(before["other_takes"])
    assert folder != SHOT or (after["settings"]["hands"], after["settings"]["export"]) == ("fist", ["bvh"])


def test_a_watched_folder_is_blocked_once_more_beside_what_it_has(studio, command):
    before, once = contents(WATCHED), ("watch", "drop", "--once", "--settle", 0)
    assert statuses(command(*once, status=1)) == {"a.mp4": "done", "bad.mp4": "failed"}
    assert statuses(command(*once)) == {"a.mp4": "skipped", "bad.mp4": "skipped"}
    assert contents(WATCHED) == before and stored(f"{WATCHED}.v2")["keys"]
