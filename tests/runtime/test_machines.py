"""Drives, environments and child processes as they really are."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import refpipe
from refpipe.batch.isolation import Errand
from refpipe.core.errors import RefpipeError
from refpipe.pipeline.jobs.footage_job import Request
from refpipe.pipeline.jobs.signatures import signature
from refpipe.results import workshop
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.children import Child
from refpipe.runtime.machine import as_error
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from tests.results.test_ownership import published
from tests.support import stored, wait_for

PRIVATE_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]
RAW_CONFIG = """ocio_profile_version: 1
roles: {default: raw}
displays: {sRGB: [!<View> {name: Raw, colorspace: raw}]}
colorspaces: [!<ColorSpace> {name: raw, isdata: true}]
"""
BUSY_CHILD = """import time, refpipe.runtime.children
with refpipe.runtime.children.serving() as parent:
    parent.send({})
    time.sleep(999)
"""
ITS_PARENT = """import refpipe.runtime.children
child = refpipe.runtime.children.Child("busy")
while child.poll() is None:
    pass
input("started\\n")
"""


def on_own_drive(script, **names):
    """Run a shell script with a real drive of 8 MB at ./drive, which only that script sees."""
    Path("drive").mkdir()
    mount = "mount -t tmpfs -o size=8m none drive"
    if not shutil.which("unshare") or subprocess.call([*PRIVATE_MOUNTS, "sh", "-c", mount]):
        pytest.skip("this needs to mount a small drive")
    prelude = f'{mount}; refpipe() {{ "$PYTHON" -m refpipe "$@" --json; }}'
    environment = os.environ | {"PYTHON": sys.executable} | {name: str(text) for name, text in names.items()}
    subprocess.run([*PRIVATE_MOUNTS, "sh", "-c", f"{prelude}; {script}"], env=environment, check=True)


def test_a_drive_that_fills_up_keeps_its_result_and_says_so(walk):
    on_own_drive(
        """cp -a "$WALK"/. drive; cat /dev/zero > drive/filler; truncate -s -40K drive/filler
        refpipe cycle idle --frames 8 --out drive > cycle.json
        refpipe export drive --format glb > export.json
        refpipe review drive --render > review.json
        rm drive/filler; diff -r "$WALK" drive""",
        WALK=walk,
    )
    for command in ("cycle", "export", "review"):
        error = json.loads(Path(f"{command}.json").read_text())["error"]
        assert "No space left" in error["cause"] and "Traceback" not in error["cause"], error
        assert "Free some space" in error["remedy"]


def test_the_versions_of_a_drives_root_stay_on_that_drive():
    on_own_drive("echo theirs > drive/poses.png; refpipe cycle idle --frames 8 --out drive > cycle.json")
    assert json.loads(Path("cycle.json").read_text())["out"] == str(Path.cwd() / "drive/blocking.refpipe.v2")


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_drive_without_locks_works_and_still_keeps_runs_apart(tmp_path, monkeypatch, number):
    def no_locks(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_locks)
    monkeypatch.setattr(workshop, "LEASE_SECONDS", 0.5)
    home = tmp_path / "a.refpipe"
    assert published(home) == published(home) == (home, ["no-file-locks"])
    with workshop.claim(home):
        (marker,) = home.glob("*.lease")
        left_by_a_kill = marker.read_bytes()
        if number == errno.ENOLCK:
            with pytest.raises(workshop.Busy), workshop.claim(home, wait=False):
                pass
    marker.write_bytes(left_by_a_kill)
    with workshop.claim(home, wait=False):
        pass
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (errno.ENOSPC, "Free some space"),
        (errno.EDQUOT, "quota"),
        (errno.EACCES, "permissions"),
        (errno.EROFS, "read-only"),
        (errno.EIO, "connection"),
        (errno.EMFILE, "other programs"),
        (errno.EPROTO, "--verbose"),
    ],
)
def test_a_failure_of_the_system_gets_its_own_remedy(tmp_path, number, words):
    error = OSError(number, os.strerror(number))
    with pytest.raises(RefpipeError, match=error.strerror) as failure, workshop.claim(tmp_path / "out"):
        raise error
    assert words in failure.value.remedy == as_error(error).remedy
    assert ("space" in failure.value.remedy) == (number in (errno.ENOSPC, errno.EDQUOT))


@pytest.mark.parametrize(("out", "words"), [("file/a/b", "is a file|has that name"), ("x" * 300, "shorter")])
def test_a_path_that_cannot_be_a_folder_is_explained(tmp_path, out, words):
    (tmp_path / "file").touch()
    with pytest.raises(RefpipeError, match=words):
        published(tmp_path / out)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.parametrize("config", ["ocio://studio-config-latest", "raw.ocio"])
def test_a_studios_colour_config_changes_nothing(walk, tmp_path, monkeypatch, config):
    Path("raw.ocio").write_text(RAW_CONFIG)
    monkeypatch.setenv("OCIO", config if "://" in config else str(tmp_path / config))
    monkeypatch.setenv("BLENDER_SYSTEM_SCRIPTS", str(tmp_path))
    assert refpipe.cycle("walk").to_json()["keys"] == stored(walk)["keys"]


def threads_reading_stdin(pid):
    """Linux shows the call that each thread waits in, and its first argument. `read` is 0, or 63 on ARM."""
    calls = {
        int(task.name): (task / "syscall").read_text().split()[:2]
        for task in Path(f"/proc/{pid}/task").iterdir()
    }
    return [thread for thread, call in calls.items() if call in (["0", "0x0"], ["63", "0x0"])]


@pytest.mark.skipif(
    os.name == "nt" or not os.access("/proc/self/syscall", os.R_OK), reason="this needs Linux's /proc"
)
@pytest.mark.parametrize("module", ["refpipe.blender.worker", "refpipe.batch.child"])
def test_only_a_childs_main_thread_waits_on_stdin(module):
    before, child = psutil.Process().children(), Child(module)
    try:
        (process,) = set(psutil.Process().children()).difference(before)
        assert wait_for(lambda: threads_reading_stdin(process.pid)) == [process.pid]
    finally:
        child.stop()


def test_a_child_serves_one_job_after_another(tmp_path):
    child = Child("refpipe.batch.child")
    try:
        for name in ("a.mp4", "b.mp4"):
            child.send(Errand(Request(tmp_path / name, {}), False, False, False))
            assert f"{name} does not exist" in wait_for(child.poll).cause
    finally:
        child.stop()


def test_a_busy_child_ends_when_its_parent_is_killed(tmp_path, monkeypatch):
    Path("busy.py").write_text(BUSY_CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with psutil.Popen(
        [sys.executable, "-c", ITS_PARENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        (child,) = parent.children()
        parent.kill()
        assert wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 90)


def test_a_blender_that_dies_is_reported():
    before = psutil.Process().children()
    with BlenderProcess() as blender, pytest.raises(RefpipeError, match="stopped without an answer"):
        set(psutil.Process().children()).difference(before).pop().kill()
        blender.ask(lambda session: session.open("."))


def test_a_later_setting_changes_no_signature_until_it_is_used(monkeypatch):
    class Later(Settings):
        lighting: str  # whose default is in defaults.toml
        views: tuple[str, ...] = ()

    now = resolve(Settings, None, {"fps": 30})
    before = signature("clip", now)
    defaults = refpipe.pipeline.jobs.signatures.read_toml(
        refpipe.pipeline.jobs.signatures.shipped("configs/defaults.toml")
    )
    monkeypatch.setattr(
        refpipe.pipeline.jobs.signatures, "read_toml", lambda _: defaults | {"lighting": "auto"}
    )
    for lighting in ("auto", "upper"):
        later = Later(**now.model_dump(exclude_unset=True), lighting=lighting)
        assert (signature("clip", later) == before) == (lighting == "auto")
