"""Many clips: from a list, on a cluster, and from a watched folder."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import refpipe
from benchmarks.common import REFPIPE
from refpipe.footage.files import find_clips, further_views, is_result, matching
from refpipe.pipeline.jobs.footage_job import Request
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
            # In a session of its own: if the shell of a background job exits while a process of that job is
            # stopped, the system hangs up on them all.
            streams = {"stdout": subprocess.DEVNULL, "stderr": errors}
            started.append(psutil.Popen(list(map(str, command)), start_new_session=True, **streams))
        return started[-1], log

    yield start_one
    for process in started:
        if process.poll() is None:
            for one in (*process.children(recursive=True), process):
                one.kill()


def _workers(process):
    return [child for child in process.children() if "refpipe.batch.child" in child.cmdline()]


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


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
def test_a_view_finds_its_first_in_any_case_and_one_with_none_is_mentioned(drop):
    for name in ("Take.mp4", "TAKE.View2.MOV", "b.mp4", "B.mp4", "b.view2.mp4", "lone.view2.mp4"):
        (drop / name).touch()
    views = {name: [view.name for view in further_views(drop / f"{name}.mp4")] for name in ("Take", "b", "B")}
    assert views == {"Take": ["TAKE.View2.MOV"], "b": ["b.view2.mp4"], "B": []}
    for name in ("b.mp4", "B.mp4", "Take.mp4"):
        (drop / name).unlink()
    done = run("watch", drop, "--once", "--settle", 0, "--json")
    assert statuses(done) == dict.fromkeys(("TAKE.View2.MOV", "b.view2.mp4", "lone.view2.mp4"), "waiting")
    assert "no clip called lone" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
def test_a_wildcard_that_the_shell_left_alone_stands_for_its_clips(tmp_path):
    for name in (
        "day [1]/a.MP4",
        "day [1]/b.mp4",
        "day [1]/._b.mp4",
        "day [1]/a.refpipe/review.mp4",
        "c?.mp4",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert statuses(run("block", "day [1]/*.mp4", "--json")) == {"a.MP4": "failed", "b.mp4": "failed"}
    assert [path.name for path in matching(tmp_path / "day [1]/**/*")] == ["a.MP4", "b.mp4"]
    assert matching(Path("c?.mp4")) == [Path("c?.mp4")] and "No clip matches" in run("block", "*.mov").stderr


def test_a_gltf_counts_by_its_buffers_and_textures_too(drop, footage):
    parts = {"buffers": [{"uri": "my%20hero.bin"}], "images": [{"uri": "skin.png"}, {"bufferView": 0}]}
    (drop / "hero.gltf").write_text(json.dumps(parts))
    (drop / "a.mp4").write_bytes(footage)
    request, names = Request(drop / "a.mp4", {"rig": str(drop / "hero.gltf")}), set()
    for name, text in (
        ("my hero.bin", "one"),
        ("my hero.bin", "two"),
        ("skin.png", "one"),
        ("skin.png", "two"),
    ):
        (drop / name).write_text(text)
        names.add(request.job().signature())
    assert len(names) == 4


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
    watchers = [start(*REFPIPE, "watch", drop, "--settle", 2, *more) for more in ([], ["--poll"])]
    wait_for(lambda: all("Watching" in log.read_text() for _, log in watchers))
    with (drop / "a.mp4").open("wb", buffering=0) as copy:
        copy.write(footage[: len(footage) // 2])
        wait_for(lambda: any("stalled" in log.read_text() for _, log in watchers))
        copy.write(footage[len(footage) // 2 :])
    wait_for(lambda: all("done:" in log.read_text() or "skipped:" in log.read_text() for _, log in watchers))
    assert sum(log.read_text().count("done:") for _, log in watchers) == 1 and not list(drop.glob("*.txt"))
    with (drop / "a.refpipe/corrections.txt").open("a") as file:
        file.write("--add-key 0.5s\n")
    wait_for(lambda: any("In force: --add-key" in log.read_text() for _, log in watchers))
    for process, _ in watchers:
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0


def test_a_restart_after_kill_9_loses_nothing(drop, footage, start):
    (drop / "a.mp4").write_bytes(footage)
    process, log = start(*REFPIPE, "watch", drop, "--settle", 0)
    wait_for(lambda: "Writing the review" in log.read_text())
    for one in (process, *process.children(recursive=True)):
        one.kill()
    assert not (drop / "a.refpipe").exists()
    made("watch", drop, "--once", "--settle", 0)
    assert refpipe.load_result(drop / "a.refpipe").keys and not list(drop.glob(".*"))


@pytest.mark.parametrize(
    ("harm", "timeout", "after", "words"),
    # A busy machine can be silent for any time, so only the case that wants a timeout has a short one.
    [("kill", 600, "Finding people", "crashed"), ("suspend", 5, "", "no progress")],
)
def test_a_crash_or_a_hang_costs_only_that_clip(drop, footage, start, harm, timeout, after, words):
    (drop / "a.mp4").write_bytes(footage)
    process, log = start(*REFPIPE, "watch", drop, "--once", "--settle", 0, "--timeout", timeout)
    worker = wait_for(lambda: after in log.read_text() and _workers(process))[0]
    getattr(worker, harm)()
    assert process.wait(120) == 1 and words in (drop / "a.mp4.refpipe-error.txt").read_text()
    assert "1 failed" in log.read_text() and not (drop / "a.refpipe").exists()
    assert not list(drop.glob(".*")) and not worker.is_running()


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
