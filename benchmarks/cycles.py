"""Cycles, measured on the evaluated rig at every frame, and their exports.

usage: python -m benchmarks.cycles [FOLDER_TO_KEEP_THE_RESULTS_IN]
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.common import REAL, TRUTH, print_table, refpipe, require_shared
from benchmarks.rig import cycle_figures, export_error_mm

BRIEFS = (
    "walk", "run", "32-frame walk at 24 fps, relaxed stride, hands in loose fists", "40-frame heavy walk",
    "24-frame run cycle with airborne phases", "walk in place, no root motion, feet matched to 4.5 km/h",
    "tired walk carrying a 10 kg toolbox in the right hand up a slight incline", "brisk walk", "sneaky walk",
    "proud walk", "bouncy walk", "limping walk", "very heavy walk", "slightly tired walk", "idle",
)  # fmt: skip
LOOPS = (
    (TRUTH / "walk-side.mp4",),
    (TRUTH / "walk-side.mp4", "--speed", "4.5km/h"),
    (REAL / "run-treadmill.mp4",),
)
FORMATS = ("glb", "fbx", "bvh")


def main() -> None:
    require_shared()
    jobs = {brief: ("cycle", brief) for brief in BRIEFS}
    jobs |= {
        " ".join([f"{clip.parent.name}/{clip.stem}", *more]): ("block", clip, "--cycle", *more)
        for clip, *more in LOOPS
    }
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        made = list(
            pool.map(
                lambda n, job: refpipe(*job, "--out", folder / f"{n:02}", "--export", ",".join(FORMATS)),
                range(len(jobs)),
                jobs.values(),
            )
        )
        rows = [
            cycle_figures(out)
            | {
                "export_mm": max(export_error_mm(out, kind) for kind in FORMATS),
                "warnings": " ".join(w["code"] for w in data["warnings"]),
            }
            for data in made
            for out in [Path(data["out"])]
        ]
    print_table(["Cycle", *rows[0]], ([name, *row.values()] for name, row in zip(jobs, rows, strict=True)))


if __name__ == "__main__":
    main()
