"""The installed program, as an animator on Windows uses it. `make windows` runs this file under Wine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="`make windows` runs these")

SAMPLE = Path(__file__).parents[2] / "data/walk-side.mp4"
QUICKLY = ["--end", "2", "--quality", "draft"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}


def refpipe(*arguments, status=0, python=sys.executable):
    done = subprocess.run([python, "-m", "refpipe", *map(str, arguments), "--json"], timeout=600, **PIPES)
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


# Wine gives no console to press Ctrl-C in, so a file raises its signal.
WITH_CTRL_C = """import pathlib, signal, threading, time, refpipe.cli.start
def press():
    while not pathlib.Path("../pressed").exists():
        time.sleep(0.1)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=press, daemon=True).start()
refpipe.cli.start.main()
"""


@pytest.mark.parametrize("is_killed", [True, False], ids=["a killed worker", "Ctrl-C"])
def test_a_run_that_is_stopped_loses_nothing(home, is_killed):
    before = contents(home.parent)
    command = [sys.executable, "-c", WITH_CTRL_C, "block", "take.mp4", "--end", "3", "--json-progress"]
    with psutil.Popen(command, **PIPES) as program:
        next(line for line in program.stderr if "Tracking" in line)
        (worker,) = program.children()
        worker.kill() if is_killed else Path("../pressed").touch()
        said = program.communicate(timeout=600)[1]
    assert program.returncode == (1 if is_killed else 130) and "Traceback" not in said
    assert contents(home.parent) == before and not worker.is_running()


@pytest.fixture
def bare_python():
    """A copy of Python from which Wine hides a library of the Visual C++ runtime, and Media Foundation."""
    if "WINEDLLOVERRIDES" not in os.environ:
        pytest.skip("only Wine can hide a system library")
    import winreg

    python = Path(shutil.copy(sys.executable, Path(sys.executable).with_stem("bare-python")))
    place = rf"Software\Wine\AppDefaults\{python.name}\DllOverrides"
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, place) as key:
        for library in ("msvcp140_atomic_wait", "mfplat"):
            winreg.SetValueEx(key, library, 0, winreg.REG_SZ, "")
    yield python
    python.unlink()


def test_missing_system_libraries_get_their_own_remedies(home, bare_python):
    checks = refpipe("doctor", status=1, python=bare_python)["checks"]
    faults = {check["name"]: check["remedy"] for check in checks if check["needed"] and not check["ok"]}
    assert {"System libraries", "bpy", "opencv-contrib-python"} <= set(faults)
    for remedy in (
        *faults.values(),
        refpipe("block", "take.mp4", status=1, python=bare_python)["error"]["remedy"],
    ):
        assert "VCRedist" in remedy and "Media Feature Pack" in remedy and "again" not in remedy
