"""Many clips: from a list, on a cluster, and from a watched folder."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import refpipe
from benchmarks.common import REFPIPE
from refpipe.footage.files import find_clips, is_result
from tests.clips import short_clip
from tests.support import made, run, stored, wait_for


@pytest.fixture(scope="module")
def footage(once):
    return once("short.mp4", short_clip).read_bytes()


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir()
    (tmp_path / "drop/refpipe.toml").write_text('quality = "draft"')
    return tmp_path / "drop"


@pytest.fixture
def start(tmp_path):
    """Start a command with its log in a file, and kill it afterwards."""
    started = []

    def start_one(*command):
        log = tmp_path / f"log{len(started)}"
        with log.open("w") as errors:
            started.append(psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors))
        return started[-1], log

    yield start_one
    for process in started:
        if process.poll() is None:
            for one in (*process.children(recursive=True), process):
                one.kill()


def statuses(done):
    return {Path(clip["clip"]).name: clip["status"] for clip in json.loads(done.stdout)["clips"]}


@pytest.mark.parametrize("where", [".", "day 1"])
def test_a_result_among_the_clips_hides_none_of_them_and_adds_none(drop, where):
    own = ("blocking.json", "review.mp4", "review.v2.mp4", "media/footage.mp4", "media/arcs.mov")
    theirs = [drop / where / name for name in ("a.mp4", "media/b.mov", "more/review.mp4")]
    for path in (*theirs, *(drop / folder / name for name in own for folder in (where, "only a result"))):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert list(find_clips(drop)) == theirs
    assert is_result(drop / "only a result") and not is_result(drop / where)


def test_a_folder_carries_on_past_a_failure_and_stems_do_not_collide(drop, footage):
    for name, content in (("a.mp4", footage), ("a.mov", footage), ("bad.mp4", b"nonsense")):
        (drop / name).write_bytes(content)
    done = run("block", drop, "--jobs", 2, "--json")
    assert done.returncode == 1 and statuses(done) == {"a.mov": "done", "a.mp4": "done", "bad.mp4": "failed"}
    assert {stored(folder)["source"]["name"] for folder in drop.glob("*.refpipe")} == {"a.mov", "a.mp4"}
    assert "2 blocked" in done.stderr and "1 failed" in done.stderr


def test_once_drains_the_folder_and_redoes_only_what_changed(drop, footage, tmp_path):
    (drop / "day 1").mkdir()
    for name in ("day 1/a.mp4", "._a.mp4", ".b.mp4", "c.mp4.part"):
        (drop / name).write_bytes(footage)
    (drop / "bad.mp4").write_text("nonsense")
    once = ("watch", drop, "--once", "--settle", 0.1, "--out", drop / "results", "--json")
    assert statuses(run(*once)) == {"a.mp4": "done", "bad.mp4": "failed"}
    assert "not a video" in (drop / "bad.mp4.refpipe-error.txt").read_text()
    assert statuses(run(*once)) == {"a.mp4": "skipped", "bad.mp4": "skipped"}
    (drop / "day 1/a.toml").write_text("fps = 12")
    assert statuses(run(*once))["a.mp4"] == "done" and stored(drop / "results/day 1/a.refpipe")["fps"] == 12
    assert (drop / "day 1/a.mp4").read_bytes() == footage


def test_two_watchers_wait_for_a_stalled_copy_and_block_it_once(drop, footage, start):
    watchers = [start(*REFPIPE, "watch", drop, "--settle", 1, *more) for more in ([], ["--poll"])]
    wait_for(lambda: all("Watching" in log.read_text() for _, log in watchers))
    with (drop / "a.mp4").open("wb", buffering=0) as copy:
        copy.write(footage[: len(footage) // 2])
        time.sleep(4)
        copy.write(footage[len(footage) // 2 :])
    wait_for(lambda: all("done:" in log.read_text() or "skipped:" in log.read_text() for _, log in watchers))
    assert sum(log.read_text().count("done:") for _, log in watchers) == 1 and not list(drop.glob("*.txt"))
    for process, _ in watchers:
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0


def test_a_restart_after_kill_9_loses_nothing(drop, footage, start):
    (drop / "a.mp4").write_bytes(footage)
    process, log = start(*REFPIPE, "watch", drop, "--settle", 0)
    wait_for(lambda: "Writing the review" in log.read_text())
    for one in (process, *process.children(recursive=True)):
        one.kill()
    assert not (drop / "a.refpipe").exists()
    made("watch", drop, "--once", "--settle", 0)
    assert refpipe.load_result(drop / "a.refpipe").keys and not list(drop.glob(".*"))


@pytest.mark.parametrize(("harm", "words"), [("kill", "crashed"), ("suspend", "no progress")])
def test_a_crash_or_a_hang_costs_only_that_clip(drop, footage, start, harm, words):
    (drop / "a.mp4").write_bytes(footage)
    process, log = start(*REFPIPE, "watch", drop, "--once", "--settle", 0, "--timeout", 8)
    wait_for(lambda: "Finding people" in log.read_text())
    getattr(process.children()[0], harm)()
    assert process.wait(60) == 1 and words in (drop / "a.mp4.refpipe-error.txt").read_text()
    assert "1 failed" in log.read_text() and not (drop / "a.refpipe").exists()


def test_a_cluster_finishes_though_a_worker_is_killed(drop, footage, start, tmp_path):
    for name in ("a.mp4", "b.mp4"):
        (drop / name).write_bytes(footage)
    dask, card = shutil.which("dask", path=Path(sys.executable).parent), tmp_path / "scheduler.json"
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    start(dask, "scheduler", *loopback, "--port", 0, "--scheduler-file", card)
    address = json.loads(wait_for(lambda: card.exists() and card.read_text()))["address"]
    workers = [start(dask, "worker", address, *loopback, "--nthreads", 1, "--no-nanny")[0] for _ in range(2)]
    process, log = start(*REFPIPE, "block", drop, "--scheduler", address)
    wait_for(lambda: [worker for worker in workers if len(worker.children(recursive=True)) > 1])[0].kill()
    assert process.wait(200) == 0, log.read_text()
    assert [stored(drop / f"{name}.refpipe")["source"]["name"] for name in "ab"] == ["a.mp4", "b.mp4"]
