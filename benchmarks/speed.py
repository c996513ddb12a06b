"""Time whole processes against plain MediaPipe with the heavy model, with only the models cached.

usage: python -m benchmarks.speed [FOLDER_TO_KEEP_THE_CLIPS_IN]
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from benchmarks.common import REAL, REFPIPE, TOOLS, TRUTH, heavy_task, print_table, require_shared
from benchmarks.footage import read, to_and_fro, write
from refpipe.tracking.models import find_models
from refpipe.tracking.networks import Landmarker, Region
from refpipe.tracking.track import EFFORTS

# Seconds, frames a second and size, made from a walk that was rendered at 60 fps.
CLIPS = {
    "1080p60": (20, 60, (1920, 1080)),
    "240fps": (5, 240, (1920, 1080)),
    "18s": (18, 30, (1280, 720)),
    "3min": (180, 30, (1280, 720)),
    "4K": (6, 30, (3840, 2160)),
}

# Short jobs vary by a tenth from run to run, so each is the median of this many.
ROUNDS = 3


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the most that the process and its children held at once
    printed: dict


def timed(*command: object, weigh: bool = False) -> Cost:
    """Weighing takes processor time from the job, so only jobs that are judged on memory are weighed."""
    with tempfile.TemporaryFile() as out:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=subprocess.DEVNULL)
        while weigh and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(True))))
            time.sleep(0.1)
        status, seconds = process.wait(), time.perf_counter() - began
        if status:
            raise RuntimeError(f"{command} failed")
        out.seek(0)
        return Cost(seconds, peak / 1e9, json.load(out))


def make_clips(folder: Path) -> dict[str, Path]:
    frames, paths = (
        read(TRUTH / "walk-side-brisk-60fps.mp4"),
        {name: folder / f"{name}.mp4" for name in CLIPS},
    )
    for name, (seconds, fps, size) in CLIPS.items():
        if not paths[name].exists():
            write(
                paths[name], to_and_fro(frames, 60 / fps, seconds * fps, partial(cv2.resize, dsize=size)), fps
            )
    return paths


def floor_seconds(clip: Path) -> tuple[float, float]:
    """Return what one core needs to decode a clip, and to run the models as often as `standard` does."""
    began = time.process_time()
    with av.open(str(clip)) as container:
        count = sum(1 for _ in container.decode(video=0))
    decoding, models, inference = time.process_time() - began, find_models(), 0.0
    for model, share in (
        (models.full, 1),
        (models.heavy, EFFORTS["standard"].heavy(count)),
    ):
        landmarker, began = Landmarker(model), time.process_time()
        for _ in range(20):
            landmarker.read(np.zeros((256, 256, 3), np.uint8), Region(np.zeros(2), 256))
        inference += (time.process_time() - began) / 20 * count * share
    return decoding, inference


def main() -> None:
    require_shared()
    with tempfile.TemporaryDirectory() as name:
        scratch, run = Path(name), REAL / "run-treadmill.mp4"
        clips, task = make_clips(Path(sys.argv[1]) if sys.argv[1:] else scratch), heavy_task(scratch)

        def plain(clip: Path) -> float:
            return timed(sys.executable, "-B", TOOLS / "plain_mediapipe.py", task, clip).seconds

        def block(clip: Path, *flags: object, weigh: bool = False) -> Cost:
            if not flags:
                shutil.rmtree(scratch / "out", ignore_errors=True)
            return timed(*REFPIPE, "block", clip, "--json", "--out", scratch / "out", *flags, weigh=weigh)

        rounds = []
        for _ in range(ROUNDS):
            baseline, first = plain(run), block(run)
            rig = shutil.copyfile(scratch / "out/blocking.blend", scratch / "rig.blend")
            again = [
                block(run, *flags).seconds for flags in (("--rig", rig), ("--add-key", 100), ("--fps", 25))
            ]
            rounds.append([baseline, first.seconds, *again, timed(*REFPIPE, "check", run, "--json").seconds])
        baseline, once, on_rig, with_key, at_rate, check = np.median(rounds, 0).tolist()
        times = [
            ("`block` on `run-treadmill`", once, baseline, 0.7),
            ("Again, on another rig", on_rig, once, 0.35),
            ("Again, with another key", with_key, once, 0.35),
            ("Again, at another rate", at_rate, once, 0.35),
            ("`check` on `run-treadmill`", check, baseline, 0.25),
            (
                "`block` on 20 s of 1080p at 60 fps",
                block(clips["1080p60"]).seconds,
                plain(clips["1080p60"]),
                0.45,
            ),
            (
                "`block` on 5 s of 1080p at 240 fps",
                block(clips["240fps"]).seconds,
                plain(clips["240fps"]),
                0.25,
            ),
        ]
        short, long, large = (block(clips[name], weigh=True) for name in ("18s", "3min", "4K"))
    times.append(("3 minutes against 18 s", long.seconds, short.seconds, 11))
    rows = [
        (job, f"{ours:.1f} s", f"{theirs:.1f} s", ours / theirs, f"≤ {most}")
        for job, ours, theirs, most in times
    ]
    rows.append(
        (
            "The same, in memory",
            f"{long.gigabytes:.2f} GB",
            f"{short.gigabytes:.2f} GB",
            long.gigabytes / short.gigabytes,
            "≤ 1.5",
        )
    )
    rows.append(("Peak memory on 4K", f"{large.gigabytes:.2f} GB", None, None, "≤ 2 GB"))
    print_table(["Job", "refpipe", "Against", "Ratio", "Target"], rows)
    stages, (decoding, inference) = first.printed["measurements"]["seconds"], floor_seconds(run)
    rows = [*stages.items(), ("Starting and moving into place", first.seconds - sum(stages.values()))]
    rows += [("Floor: decoding, on one core", decoding), ("Floor: inference, on one core", inference)]
    print_table(["Stage of `block` on `run-treadmill`", "Seconds"], rows)


if __name__ == "__main__":
    main()
