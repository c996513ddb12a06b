"""Time whole processes against plain MediaPipe with the heavy model, with only the models cached.

usage: python -m benchmarks.speed [--rounds N] [--only short long other] [--keep FOLDER_FOR_THE_CLIPS]

On two cores a round of `short` takes a minute and a half, and `long` two minutes once its clips are made.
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
PARTS = ("short", "long", "other")

type Rows = dict[
    str, tuple[float, float, str]
]  # for each job: its cost, what that is held against, their unit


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

    def corrections(self, clip: Path, first: float) -> Rows:
        """Click the add-on's buttons on the last result, which is of this clip."""
        clicks = timed(sys.executable, "-m", "benchmarks.clicks", self.scratch / "out").printed
        for written in self.scratch.glob(f"{clip.name}.*.refpipe*"):
            shutil.rmtree(written)
        posed, filed = np.median(list(clicks.values()), 0)
        return {
            f"A correction of `{clip.stem}` in the add-on, until the new pose": (posed, first, "s"),
            **{f"`{clip.stem}`: {name}": (seconds, first, "s") for name, (seconds, _) in clicks.items()},
            f"`{clip.stem}`: until a correction's files are written": (filed, first, "s"),
        }

    def _short_round(self) -> tuple[Rows, Cost]:
        run, acting = (Path(shutil.copy(clip, self.scratch)) for clip in (RUN, ACTING))
        baseline, first = self.plain(run), self.block(run)
        rows = {"`block` on `run-treadmill`": (first.seconds, baseline, "s")}
        clicked = self.corrections(run, first.seconds)
        rig = shutil.copyfile(self.scratch / "out/blocking.blend", self.scratch / "rig.blend")
        for job, flags in {
            "Again, with another key": ("--drop-key", first.printed["keys"][9]["frame"]),
            "Again, on another rig": ("--rig", rig),
            "Again, at another rate": ("--fps", 25),
        }.items():
            rows[job] = self.block(run, *flags).seconds, first.seconds, "s"
        rows["`check` on `run-treadmill`"] = timed(*REFPIPE, "check", run, "--json").seconds, baseline, "s"
        acted = self.block(acting).seconds
        rows["`block` on `acting-explain`, with hands and head"] = acted, self.plain(acting), "s"
        return rows | clicked | self.corrections(acting, acted), first

    def short(self, rounds: int) -> Rows:
        tables, firsts = zip(*(self._short_round() for _ in range(rounds)), strict=True)
        stages, (decoding, inference) = firsts[-1].printed["measurements"]["seconds"], floor_seconds(RUN)
        stages["Starting and moving into place"] = firsts[-1].seconds - sum(stages.values())
        stages |= {"Floor: decoding, on one core": decoding, "Floor: inference, on one core": inference}
        print_table(["Stage of `block` on `run-treadmill`", "Seconds"], stages.items())
        return {job: (*np.median([rows[job][:2] for rows in tables], 0), "s") for job in tables[0]}

    def long(self, _rounds: int) -> Rows:
        short, long = (self.block(made_clip(self.clips, name), weigh=True) for name in ("18s", "3min"))
        return {
            "3 minutes against 18 s": (long.seconds, short.seconds, "s"),
            "The same, in memory": (long.gigabytes, short.gigabytes, "GB"),
        }

    def other(self, _rounds: int) -> Rows:
        smooth, fast, large = (made_clip(self.clips, name) for name in ("1080p60", "240fps", "4K"))
        return {
            "`run-treadmill` as the second clip of a `watch`": (
                self.second_of_a_watch(RUN),
                self.plain(RUN),
                "s",
            ),
            "`block` on 20 s of 1080p at 60 fps": (self.block(smooth).seconds, self.plain(smooth), "s"),
            "`block` on 5 s of 1080p at 240 fps": (self.block(fast).seconds, self.plain(fast), "s"),
            "Peak memory on 4K, against its limit": (self.block(large, weigh=True).gigabytes, 2, "GB"),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--keep", type=Path)
    args = parser.parse_args()
    require_shared()
    with tempfile.TemporaryDirectory() as name:
        use_own_cache(Path(name) / "cache")
        bench = Bench(Path(name), args.keep or Path(name))
        for part in args.only:
            print_table(
                ["Job", "refpipe", "Against", "Ratio"],
                (
                    (job, f"{ours:.3g} {unit}", f"{theirs:.3g} {unit}", f"{ours / theirs:.3f}")
                    for job, (ours, theirs, unit) in getattr(bench, part)(args.rounds).items()
                ),
            )


if __name__ == "__main__":
    main()
