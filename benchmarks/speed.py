"""Time whole processes against plain MediaPipe with the heavy model, with only the models cached.

usage: python -m benchmarks.speed [--rounds N] [--only short|long|large] [--keep FOLDER_FOR_THE_CLIPS]
"""

import argparse
import json
import os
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

from benchmarks.common import ACTION, REAL, REFPIPE, TOOLS, TRUTH, heavy_task, print_table, require_shared
from benchmarks.footage import read, to_and_fro, write
from refpipe.runtime.cache import cache_for
from refpipe.tracking.models.files import find_models
from refpipe.tracking.models.networks import Landmarker, Region
from refpipe.tracking.models.quick_models import quick_model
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
RUN, ACTING = REAL / "run-treadmill.mp4", ACTION / "acting-explain.mp4"
PARTS = ("short", "long", "large")
SHORT_JOBS = {
    "`block` on `run-treadmill`": 0.45,
    "Again, on another rig": 0.3,
    "Again, with another key": 0.3,
    "Again, at another rate": 0.3,
    "`run-treadmill` as the second clip of a `watch`": 0.35,
    "`check` on `run-treadmill`": 0.25,
    "`block` on `acting-explain`, with hands and head": 0.9,
}

type Row = tuple[
    str, float, float, str, float
]  # a job, its cost, what that is held against, their unit, the target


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


def made_clip(folder: Path, name: str) -> Path:
    path, (seconds, fps, size) = folder / f"{name}.mp4", CLIPS[name]
    if not path.exists():
        frames = read(TRUTH / "walk-side-brisk-60fps.mp4")
        write(path, to_and_fro(frames, 60 / fps, seconds * fps, partial(cv2.resize, dsize=size)), fps)
    return path


def floor_seconds(clip: Path) -> tuple[float, float]:
    """Return what one core needs to decode a clip, and to run the models as often as `standard` may."""
    began = time.process_time()
    with av.open(str(clip)) as container:
        count = sum(1 for _ in container.decode(video=0))
    decoding, models, inference = time.process_time() - began, find_models(), 0.0
    for model, share in (
        (models.full, 1),
        (models.heavy, EFFORTS["standard"].heavy(count)),
    ):
        landmarker, began = Landmarker(quick_model(model)), time.process_time()
        for _ in range(20):
            landmarker.read(np.zeros((256, 256, 3), np.uint8), Region(np.zeros(2), 256))
        inference += (time.process_time() - began) / 20 * count * share
    return decoding, inference


def use_own_cache(folder: Path) -> None:
    """Copy the models into a cache that the benchmark may clear."""
    models = find_models()
    for model in (models.full, models.heavy):
        quick_model(model)
    for name in ("models", "quantised"):
        shutil.copytree(cache_for(name), folder / name)
    os.environ["REFPIPE_CACHE"] = str(folder)


def forget_mannequins() -> None:
    """A new clip has a new body, so a first run must not find the last round's."""
    shutil.rmtree(cache_for("mannequins"), ignore_errors=True)


@dataclass(frozen=True)
class Bench:
    scratch: Path
    clips: Path

    def plain(self, clip: Path) -> float:
        return timed(
            sys.executable, "-B", TOOLS / "plain_mediapipe.py", heavy_task(self.scratch), clip
        ).seconds

    def block(self, clip: Path, *flags: object, weigh: bool = False) -> Cost:
        """With flags, block again over the last result."""
        if not flags:
            shutil.rmtree(self.scratch / "out", ignore_errors=True)
            forget_mannequins()
        return timed(*REFPIPE, "block", clip, "--json", "--out", self.scratch / "out", *flags, weigh=weigh)

    def second_of_a_watch(self, clip: Path) -> float:
        """Return the time from the end of a short clip's job to the end of this one's."""
        forget_mannequins()
        with tempfile.TemporaryDirectory() as name:
            for copy, source in (("a.mp4", TRUTH / "run-jog.mp4"), ("b.mp4", clip)):
                shutil.copyfile(source, Path(name) / copy)
            command = [*REFPIPE, "watch", name, "--once", "--settle", "0"]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watch:
                first, second = (time.perf_counter() for line in watch.stderr if line.startswith("done:"))
        return second - first

    def _short_round(self) -> tuple[list[tuple[float, float]], Cost]:
        baseline, first = self.plain(RUN), self.block(RUN)
        rig = shutil.copyfile(self.scratch / "out/blocking.blend", self.scratch / "rig.blend")
        changes = (("--rig", rig), ("--drop-key", first.printed["keys"][9]["frame"]), ("--fps", 25))
        return [
            (first.seconds, baseline),
            *((self.block(RUN, *flags).seconds, first.seconds) for flags in changes),
            (self.second_of_a_watch(RUN), baseline),
            (timed(*REFPIPE, "check", RUN, "--json").seconds, baseline),
            (self.block(ACTING).seconds, self.plain(ACTING)),
        ], first

    def short(self, rounds: int) -> list[Row]:
        times, firsts = zip(*(self._short_round() for _ in range(rounds)), strict=True)
        stages, (decoding, inference) = firsts[-1].printed["measurements"]["seconds"], floor_seconds(RUN)
        rows = [
            *stages.items(),
            ("Starting and moving into place", firsts[-1].seconds - sum(stages.values())),
        ]
        rows += [("Floor: decoding, on one core", decoding), ("Floor: inference, on one core", inference)]
        print_table(["Stage of `block` on `run-treadmill`", "Seconds"], rows)
        return [
            (job, *pair, "s", most)
            for (job, most), pair in zip(SHORT_JOBS.items(), np.median(times, 0), strict=True)
        ]

    def long(self, _rounds: int) -> list[Row]:
        short, long = (self.block(made_clip(self.clips, name), weigh=True) for name in ("18s", "3min"))
        return [
            ("3 minutes against 18 s", long.seconds, short.seconds, "s", 10),
            ("The same, in memory", long.gigabytes, short.gigabytes, "GB", 1.3),
        ]

    def large(self, _rounds: int) -> list[Row]:
        smooth, fast, large = (made_clip(self.clips, name) for name in ("1080p60", "240fps", "4K"))
        return [
            ("`block` on 20 s of 1080p at 60 fps", self.block(smooth).seconds, self.plain(smooth), "s", 0.45),
            ("`block` on 5 s of 1080p at 240 fps", self.block(fast).seconds, self.plain(fast), "s", 0.25),
            ("Peak memory on 4K, against its limit", self.block(large, weigh=True).gigabytes, 2, "GB", 1),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--keep", type=Path)
    args = parser.parse_args()
    require_shared()
    with tempfile.TemporaryDirectory() as name:
        use_own_cache(Path(name) / "cache")
        bench = Bench(Path(name), args.keep or Path(name))
        rows = [
            row for part in ([args.only] if args.only else PARTS) for row in getattr(bench, part)(args.rounds)
        ]
    print_table(
        ["Job", "refpipe", "Against", "Ratio", "Target"],
        (
            (job, f"{ours:.3g} {unit}", f"{theirs:.3g} {unit}", float(ours / theirs), f"≤ {most}")
            for job, ours, theirs, unit, most in rows
        ),
    )


if __name__ == "__main__":
    main()
