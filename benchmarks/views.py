"""Measure what a second phone gains and costs, and what a correction costs.

usage: python -m benchmarks.views
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import ACTION, print_table, refpipe, require_shared, tool
from benchmarks.rig import heads, open_rig

CLIP, LATE = ACTION / "punch-kick.mp4", 0.425  # seconds by which its second phone starts late
PINS = {"hand.R": (60, 70, "ORG-hand.R"), "foot.L": (10, 40, "ORG-foot.L")}


def timed(*arguments: object) -> tuple[dict, float]:
    began = time.perf_counter()
    return refpipe("block", *arguments), time.perf_counter() - began


def main() -> None:
    require_shared()
    with tempfile.TemporaryDirectory() as name:
        one, two, real = (Path(name) / folder for folder in ("one", "two", "real"))
        _, alone = timed(CLIP, "--out", one)
        made, together = timed(CLIP, "--out", two, "--view", ACTION / "second-phone" / CLIP.name)
        truth = CLIP.with_suffix(".truth.json")
        single, double = tool("score.py", truth, one, truth, two)
        _, flipping = timed(CLIP, "--out", one, "--flip", "arm.R:30")
        pins = [f"--pin={part}:{first}:{last}" for part, (first, last, _) in PINS.items()]
        refpipe("block", CLIP, "--out", one, "--interpolation", "spline", *pins)
        rig = open_rig(one)
        paths = [heads(rig, range(first, last + 1), bone)[bone] for first, last, bone in PINS.values()]
        balance = refpipe(
            "block", ACTION / "balance.mp4", "--out", real, "--view", ACTION / "second-phone/balance.mp4"
        )
    limbs = (("legs_deg", "≤ 4"), ("arms_deg", "≤ 5"), ("trunk_deg", "≤ 3"))
    rows = [
        *([f"`punch-kick`: {figure}", single[figure], double[figure], target] for figure, target in limbs),
        ["Its offset's error, ms", None, 1000 * abs(made["views"][0]["offset"] - LATE), "≤ 20"],
        ["`balance`: its offset's error, ms", None, 1000 * abs(balance["views"][0]["offset"]), "≤ 40"],
        ["Time, against one view", 1, together / alone, "≤ 1.9"],
        ["Time of a flip, against the first run", flipping / alone, None, "≤ 0.35"],
        [
            "A pinned part's movement in the spline, cm",
            100 * max(float(np.linalg.norm(p - p[0], axis=1).max()) for p in paths),
            None,
            "≤ 0.5",
        ],
    ]
    print_table(["Figure", "One view", "Two views", "Target"], rows)


if __name__ == "__main__":
    main()
