"""Measure two performers who are blocked together, and what the second one costs.

usage: python -m benchmarks.pairs
"""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import SHARED, print_table, refpipe, require_shared, tool

CLIPS = [SHARED / f"footage/pairs/{name}.mp4" for name in ("handshake", "pull", "salsa")]
TARGETS = {"legs_deg": 7, "arms_deg": 12, "apart_cm": 8, "size_pct": 3, "touch_cm": 3, "time": 1.8}


def cpu_seconds(clip: Path, who: str, out: Path) -> float:
    before = os.times()
    refpipe("block", clip, "--subject", who, "--interpolation", "spline", "--out", out)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def measured(clip: Path, folder: Path) -> dict[str, float]:
    """`time` is CPU time, against one subject of the same clip."""
    alone, together = (cpu_seconds(clip, who, folder / who) for who in ("1", "all"))
    return tool("score.py", clip.with_suffix(".truth.json"), folder / "all")[0] | {"time": together / alone}


def main() -> None:
    require_shared()
    with tempfile.TemporaryDirectory() as folder:
        scores = [measured(clip, Path(folder) / clip.stem) for clip in CLIPS]
    rows = [
        [name, *(values := [score[name] for score in scores]), float(np.mean(values)), f"≤ {target}"]
        for name, target in TARGETS.items()
    ]
    print_table(["Figure", *(clip.stem for clip in CLIPS), "Mean", "Target"], rows)


if __name__ == "__main__":
    main()
