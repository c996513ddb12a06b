"""The installed program, as an animator on Windows uses it. `make windows` runs this file under Wine."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="`make windows` runs these")

SAMPLE = Path(__file__).parents[2] / "data/walk-side.mp4"
REFPIPE = [sys.executable, "-m", "refpipe"]
QUICKLY = ["--end", "2", "--quality", "draft"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}


def refpipe(*arguments, status=0, **options):
    done = subprocess.run([*REFPIPE, *map(str, arguments), "--json"], timeout=600, **PIPES, **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def frames(folder):
    return [key["frame"] for key in json.loads((Path(folder) / "blocking.json").read_text("utf-8"))["keys"]]


@pytest.fixture(scope="module")
def blocked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project")
    refpipe("block", shutil.copy(SAMPLE, folder / "take.mp4"), *QUICKLY)
    return folder


@pytest.fixture
def home(blocked, tmp_path, monkeypatch):
    """A result of take.mp4, in the working folder."""
    monkeypatch.chdir(shutil.copytree(blocked, tmp_path / "shot"))
    return Path.cwd() / "take.refpipe"


def test_a_block_and_a_rerun(home):
    assert len(frames(home)) > 8 and (home / "blocking.blend").stat().st_size
    assert refpipe("block", "take.mp4", *QUICKLY, "--fps", 30)["out"] == str(home)


def test_a_correction_while_another_process_holds_the_movie(home):
    frame = min(set(range(10, 40)) - set(frames(home)))
    with (home / "media/footage.mp4").open("rb"):
        assert refpipe("block", "take.mp4", *QUICKLY, "--add-key", frame)["out"] == str(home)
        assert frame in frames(home)
        before, beside = contents(home), refpipe("block", "take.mp4", *QUICKLY, "--fps", 12)["out"]
    assert beside == f"{home}.v2" and frames(beside) and contents(home) == before


def test_a_watched_folder_with_a_name_that_is_not_ascii(tmp_path):
    (folder := tmp_path / "prises é 参考").mkdir()
    shutil.copy(SAMPLE, folder / "歩く ü.mp4")
    refpipe("watch", folder, "--once", *QUICKLY)
    assert len(frames(folder / "歩く ü.refpipe")) > 8


def test_a_cycle_with_exports(tmp_path):
    refpipe("cycle", "heavy walk", "--export", "glb,fbx,bvh", "--out", tmp_path / "out")
    for name, opening in {"glb": b"glTF", "fbx": b"Kaydara FBX", "bvh": b"HIERARCHY"}.items():
        assert (tmp_path / f"out/blocking.{name}").read_bytes().startswith(opening)


def test_a_wildcard(home):
    shutil.copy("take.mp4", "take 2.mp4")
    assert len(refpipe("block", "*.mp4", *QUICKLY, "--fps", 12)["clips"]) == 2
    assert frames("take 2.refpipe") == frames(home) and max(frames(home)) <= 25


def kill_the_worker(program):
    for child in program.children(recursive=True):
        child.kill()


@pytest.mark.parametrize(
    "stop",
    [kill_the_worker, lambda program: program.send_signal(signal.CTRL_BREAK_EVENT)],
    ids=["kill", "break"],
)
def test_a_run_that_is_stopped_loses_nothing(home, stop):
    before = contents(home.parent)
    command = [*REFPIPE, "block", "take.mp4", "--end", "3", "--json-progress"]
    with psutil.Popen(command, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP, **PIPES) as program:
        next(line for line in program.stderr if "Tracking" in line)
        stop(program)
        said = program.communicate(timeout=600)[1]
    assert program.returncode and "Traceback" not in said
    assert contents(home.parent) == before


@pytest.mark.parametrize(("library", "remedy"), [("msvcp140", "VCRedist"), ("mfplat", "Media Feature Pack")])
@pytest.mark.skipif("WINEDLLOVERRIDES" not in os.environ, reason="only Wine can hide a system library")
def test_a_missing_system_library_gets_its_own_remedy(home, library, remedy):
    without = os.environ | {"WINEDLLOVERRIDES": f"{os.environ['WINEDLLOVERRIDES']};{library}=d"}
    checks = {check["name"]: check for check in refpipe("doctor", status=1, env=without)["checks"]}
    error = refpipe("block", "take.mp4", *QUICKLY, status=1, env=without)["error"]
    assert remedy in checks["System libraries"]["remedy"] == error["remedy"]
