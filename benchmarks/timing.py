"""Measure holds, --exaggerate and --snap on the splined rig.

usage: python -m benchmarks.timing [holds] [push] [snap] [--keep FOLDER]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import ACTION, TRUTH, print_table, refpipe, require_shared
from benchmarks.rig import Points, heads, open_rig, soles
from refpipe import load_result
from refpipe.core.arrays import dot, interpolate, norm, unit

# The mannequin's bones, by the joint at which each starts.
BONES = {"head": "spine.006"} | {
    f"{joint}.{side}": f"{bone}.{side}"
    for joint, bone in zip(
        ("shoulder", "elbow", "wrist", "hip", "knee", "ankle"),
        ("upper_arm", "forearm", "hand", "thigh", "shin", "foot"),
        strict=True,
    )
    for side in "LR"
}
ENDS = ("wrist.L", "wrist.R", "ankle.L", "ankle.R")
STRONG_POSES = ("accent", "take-off", "landing", "anticipation")
# A pose that is nearer than this to neutral has no direction to be pushed in: degrees, then centimetres.
LEAST = {"lean": 5, "crouch": 3, "stance": 5}
LEAST_STEP = 0.003  # metres in a frame, under which nothing is seen to move


class Played:
    """A clip blocked in spline, with the rig's joints on every frame."""

    def __init__(self, clip: Path, folder: Path, *flags: object) -> None:
        out = folder / clip.stem
        self.result = load_result(
            refpipe("block", clip, "--out", out, "--interpolation", "spline", *flags)["out"]
        )
        self.first, rig = self.result.keys[0].frame, open_rig(self.result.folder)
        self.frames = np.arange(self.first, self.result.keys[-1].frame + 1)
        bones = heads(rig, self.frames)
        self.at: Points = {joint: bones[f"ORG-{bone}"].astype(float) for joint, bone in BONES.items()}
        self.soles, self.motion = soles(rig, self.frames), self.result.motion()
        self.times = self.result.blocking.time_of(self.frames)

    def middle(self, joint: str) -> np.ndarray:
        return (self.at[f"{joint}.L"] + self.at[f"{joint}.R"]) / 2

    def slide(self) -> float:
        """Return the furthest that a planted foot is from its usual place, by the nearer of heel and ball."""
        downs = (self.soles[plant.side][plant.covers(self.times), :, :2] for plant in self.motion.plants)
        return max(float(norm(down - np.median(down, 0)).min(1).max()) for down in downs if len(down))


def _holds(folder: Path) -> Iterator[list[object]]:
    for name in ("acting-explain", "acting-quarrel", "seated-talking"):
        played = Played(ACTION / f"{name}.mp4", folder)
        motion, at = played.motion, played.at
        scale = (
            norm(at["hip.L"] - at["knee.L"]) + norm(at["knee.L"] - at["ankle.L"])
        ).mean() / motion.body.leg
        solved = [scale * interpolate(played.times, motion.times, motion.joints()[joint]) for joint in at]
        steps, performed = (norm(np.diff(paths, axis=1)).max(0) for paths in (list(at.values()), solved))
        drifts, edges = [], []
        for hold in (hold for hold in played.result.blocking.holds if hold.kind != "double-support"):
            start, end = hold.start - played.first, hold.end - played.first
            drifts += [norm(at[one][start : end + 1] - at[one][start]).max() for one in ("head", *ENDS[:2])]
            beside = [step for step in (start - 1, start, end - 1, end) if 0 <= step < len(steps)]
            edges += [steps[step] / max(performed[step], LEAST_STEP) for step in beside]
        figures = (100 * min(drifts), 100 * max(drifts), max(edges)) if drifts else (None,) * 3
        yield [name, len(drifts) // 3, *figures]


def _from_neutral(played: Played, neutral: int) -> dict[str, np.ndarray]:
    trunk, hips = unit(played.middle("shoulder") - played.middle("hip")), played.middle("hip")
    stance = norm((played.at["ankle.L"] - played.at["ankle.R"])[:, :2])
    lean = np.degrees(np.arccos(dot(trunk, trunk[neutral]).clip(-1, 1)))
    return {
        "lean": lean,
        "crouch": 100 * (hips[neutral, 2] - hips[:, 2]),
        "stance": 100 * (stance - stance[neutral]),
    }


def _push(folder: Path) -> Iterator[list[object]]:
    for clip in (ACTION / "punch-kick.mp4", TRUTH / "jump.mp4"):
        plain, pushed = Played(clip, folder), Played(clip, folder, "--exaggerate", 1.5)
        stands = np.all(
            [np.interp(plain.times, plain.motion.times, plain.motion.planted(s)) > 0 for s in "LR"], 0
        )
        neutral = int((plain.middle("shoulder")[:, 2] * stands).argmax())
        was, now = _from_neutral(plain, neutral), _from_neutral(pushed, neutral)
        keys = np.array([key.frame - plain.first for key in plain.result.keys if key.role in STRONG_POSES])
        shown = {
            name: keys[(was[name][keys] > least) & (stands[keys] | (name != "stance"))]
            for name, least in LEAST.items()
        }
        ratios = (
            now[name][at].sum() / was[name][at].sum() if len(at) else None for name, at in shown.items()
        )
        yield [clip.stem, *ratios, 100 * plain.slide(), 100 * pushed.slide()]


def _snap(folder: Path) -> Iterator[list[object]]:
    for clip in (TRUTH / "punch.mp4", ACTION / "punch-kick.mp4"):
        plain, snapped = Played(clip, folder), Played(clip, folder, "--snap", 1)
        was, now = ({end: norm(np.diff(one.at[end], axis=0)) for end in ENDS} for one in (plain, snapped))
        for key in (key for key in plain.result.keys if key.role == "accent"):
            near = slice(max(key.frame - plain.first - 8, 0), key.frame - plain.first)
            down = [one.joint for one in plain.motion.plants if one.overlaps(key.time, key.time)]
            limb = max((end for end in ENDS if end not in down), key=lambda end: was[end][near].max())
            before = len(now[limb][near]) - int(now[limb][near].argmax())
            added = len(snapped.result.keys) - len(plain.result.keys)
            gain = float(now[limb][near].max() / was[limb][near].max())
            yield [clip.stem, key.frame, limb, gain, before, added]


TABLES = {
    "holds": (
        _holds,
        ["Clip", "Holds", "Least drift, cm", "Most", "Largest step at an edge, to the solve's"],
    ),
    "push": (_push, ["Clip", "Lean", "Crouch", "Stance", "Slide unpushed, cm", "Pushed"]),
    "snap": (_snap, ["Clip", "Accent", "Limb", "Top speed", "Frames before it", "Keys added to the clip"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=list(TABLES))
    parser.add_argument("--keep", type=Path, help="keep the results here")
    arguments = parser.parse_args()
    require_shared()
    with tempfile.TemporaryDirectory() as scratch:
        for rows, header in map(TABLES.get, arguments.tables or TABLES):
            print_table(header, rows(arguments.keep or Path(scratch)))


if __name__ == "__main__":
    main()
