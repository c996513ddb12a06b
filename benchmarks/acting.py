"""Score the acting clips with default options, and check the two real ones.

usage: python -m benchmarks.acting [--keep FOLDER]
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.common import ACTION, print_table, refpipe, require_shared, tool
from benchmarks.rig import open_rig
from refpipe import load_result
from refpipe.core.arrays import dot, unit
from refpipe.core.blocking import Key
from refpipe.core.motion import Motion

RENDERED = ("acting-explain", "acting-quarrel")
TARGETS = {
    "arms_deg": "≤ 8.5",
    "trunk_deg": "≤ 4",
    "head_deg": "≤ 7",
    "hands_deg": "≤ 18",
    "fingers_deg": "≤ 20",
    "accents_pct": "≥ 90",
    "keys_per_s": "≤ 3.2",
}
# Model-labelled seconds: the shrug; and the signer's hand up, down and up again.
SHRUG, BEATS = 3.3, (0.7, 0.87, 1.0)


def _degrees(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.degrees(np.arccos(dot(unit(one), unit(other)))))


def open_palms(out: Path, frame: int) -> tuple[float, float]:
    """Return the worse hand's degrees from palm up, and the mean curl of the more curled hand, on the rig."""
    rig = open_rig(out)
    rig.users_scene[0].frame_set(frame)
    tilts, curls = [], []
    for side, handedness in (("L", 1), ("R", -1)):
        wrist = np.array(rig.pose.bones[f"ORG-hand.{side}"].head)
        knuckles, tips = (
            np.array(
                [
                    getattr(rig.pose.bones[f"ORG-f_{finger}.{joint}.{side}"], end)
                    for finger in ("index", "middle", "ring", "pinky")
                ]
            )
            for joint, end in (("01", "head"), ("03", "tail"))
        )
        along = knuckles[1] - wrist
        tilts.append(_degrees(np.cross(along, knuckles[0] - knuckles[3]) * handedness, np.array([0, 0, 1.0])))
        curls.append(mean(_degrees(finger, along) for finger in tips - knuckles))
    return max(tilts), max(curls)


def hand_heights(motion: Motion, keys: Sequence[Key], times: Sequence[float]) -> list[float]:
    """Return the height in metres of the right hand's knuckles, in the key nearest to each time."""
    nearest = [min(keys, key=lambda key: abs(key.time - time)).pose_time for time in times]
    return np.interp(nearest, motion.times, motion.joints()["grip.R"][:, 2]).tolist()


def _real_clips(folder: Path) -> Iterator[tuple[str, str, str]]:
    for name in ("seated-talking", "sign-chest-up"):
        result = load_result(refpipe("block", ACTION / f"{name}.mp4", "--out", folder / name)["out"])
        if name == "seated-talking":
            key = min(result.keys, key=lambda key: abs(key.time - SHRUG))
            tilt, curl = open_palms(result.folder, key.frame)
            found = f"a key at {key.time:.2f} s: palms within {tilt:.0f}° of up, fingers curled {curl:.0f}°"
        else:
            up, down, again = hand_heights(result.motion(), result.keys, BEATS)
            times = ", ".join(f"{key.time:.2f}" for key in result.keys)
            falls, rises = 100 * (up - down), 100 * (again - down)
            found = f"keys at {times} s: the hand falls {falls:.0f} cm, and rises {rises:.0f} cm"
        yield name, found, " ".join(warning.code for warning in result.warnings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep the results here")
    keep = parser.parse_args().keep
    require_shared()
    with tempfile.TemporaryDirectory() as scratch:
        folder, scores = keep or Path(scratch), []
        for name in RENDERED:
            out = refpipe("block", ACTION / f"{name}.mp4", "--out", folder / name)["out"]
            scores += tool("score.py", ACTION / f"{name}.truth.json", out)
        print_table(
            ["Figure", *RENDERED, "Mean", "Target"],
            (
                [figure, *(row[figure] for row in scores), mean(row[figure] for row in scores), target]
                for figure, target in TARGETS.items()
            ),
        )
        print_table(["Clip", "Found", "Warnings"], _real_clips(folder))


if __name__ == "__main__":
    main()
