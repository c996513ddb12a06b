"""Score every clip that has 3D truth, with default options.

usage: python -m benchmarks.accuracy [--keep FOLDER] [--baseline] [-- FLAGS OF refpipe block]
"""

import argparse
import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from benchmarks.common import ACTION, FILMED, TRUTH, heavy_task, print_table, refpipe, require_shared, tool
from benchmarks.posing import posing_errors
from training.lifter.corpus import HELD_OUT

type Figures = dict[str, float]

ON_TRUTH = {
    "legs_deg": "≤ 3.6",
    "arms_deg": "≤ 6",
    "trunk_deg": "≤ 2.5",
    "head_deg": "≤ 10",
    "feet_deg": "≤ 12",
    "twist_deg": "≤ 5",
    "found_pct": "≥ 97",
    "extra_keys": "≤ 0.3",
    "crowded_pct": "≤ 10",
    "contact_ms": "≤ 10",
    "slide_cm": "≤ 1",
    "floor_cm": "≤ 1",
    "travel_pct": "≤ 5",
    "extremes_pct": "≥ 95",
}
ON_ACTION = {
    "legs_deg": "≤ 6.5",
    "arms_deg": "≤ 9",
    "trunk_deg": "≤ 4",
    "feet_deg": "≤ 13",
    "support_cm": "≤ 3",
    "under_cm": "≤ 0.5",
    "slide_cm": "≤ 1",
}
ON_KEYS = {"extremes_pct": "≥ 95", "accents_pct": "≥ 90", "keys_per_s": "≤ 3.2", "splined_loss_deg": "≤ 1.5"}
BY_CLIP = ("legs_deg", "arms_deg", "trunk_deg", "feet_deg", "extremes_pct", "accents_pct", "keys_per_s")
# The baseline's figures on a clip that it hardly tracks say nothing.
LEAST_TRACKED_PCT = 20


def truth_of(clip: Path) -> dict:
    return json.loads(clip.with_suffix(".truth.json").read_text())


def is_stranger(clip: Path) -> bool:
    """Say whether the lifter never learnt from this clip's performer."""
    take = re.search(r"CMU take (\d+)_", truth_of(clip)["source"])
    return take is None or take[1] in HELD_OUT


def scored(clips: list[Path], folder: Path, *flags: str) -> dict[Path, Figures]:
    with ThreadPoolExecutor(2) as pool:
        made = pool.map(lambda clip: refpipe("block", clip, "--out", folder / clip.stem, *flags), clips)
        pairs = [
            (clip.with_suffix(".truth.json"), data["out"]) for clip, data in zip(clips, made, strict=True)
        ]
    return dict(zip(clips, tool("score.py", *(path for pair in pairs for path in pair)), strict=True))


def baseline(clips: list[Path], scratch: Path) -> list[Figures]:
    task = heavy_task(scratch)
    rows = (tool("plain_mediapipe.py", task, clip, clip.with_suffix(".truth.json"))[0] for clip in clips)
    return [row for row in rows if row.get("tracked_pct", 0) >= LEAST_TRACKED_PCT]


def mean_of(rows: list[Figures], name: str) -> float | None:
    values = [row[name] for row in rows if name in row]
    return float(mean(values)) if values else None


def print_means(title: str, targets: dict[str, str], clips: list[Path], figures: dict[Path, Figures]) -> None:
    strangers = [clip for clip in clips if is_stranger(clip)]
    groups = [[figures[clip] for clip in group] for group in (clips, set(clips) - set(strangers), strangers)]
    names = (
        f"{name} ({len(rows)})" for name, rows in zip(("All", "Known", "Never seen"), groups, strict=True)
    )
    print_table(
        [title, *names, "Target"],
        ([name, *(mean_of(rows, name) for rows in groups), target] for name, target in targets.items()),
    )


def print_doubts(title: str, rows: list[Figures], targets: tuple[str, str]) -> None:
    counts = {
        name: sum(row[name] for row in rows) for name in ("wrong", "wrong_doubted", "right", "right_doubted")
    }
    print_table(
        [title, "Count", "Doubted, %", "Target"],
        (
            [kind, int(counts[kind]), 100 * counts[f"{kind}_doubted"] / max(counts[kind], 1), target]
            for kind, target in zip(("wrong", "right"), targets, strict=True)
        ),
    )


def print_posing(groups: dict[str, list[Path]], folder: Path) -> None:
    rows = []
    for name, clips in groups.items():
        before, after = map(
            mean, zip(*(posing_errors(folder / clip.stem, truth_of(clip)) for clip in clips), strict=True)
        )
        rows.append([name, float(before), float(after), float(100 * (1 - after / before))])
    print_table(["Limbs at the other keys, degrees", "As solved", "Followed", "Lower, %"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep the results here")
    parser.add_argument("--baseline", action="store_true", help="also score plain MediaPipe")
    parser.add_argument("flags", nargs="*")
    args = parser.parse_args()
    require_shared()
    truth = sorted(TRUTH.glob("*.mp4"))
    rendered = [clip for clip in sorted(ACTION.glob("*.mp4")) if clip.with_suffix(".truth.json").exists()]
    actions = [clip for clip in rendered if not clip.name.startswith("acting")]
    keyed = [clip for clip in truth + rendered if truth_of(clip)["action"] == "other"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        figures = scored(truth + rendered, folder, *args.flags)
        filmed = scored(sorted(FILMED.glob("*.mp4")), folder, *args.flags)
        limbs = BY_CLIP[:3]
        print_table(
            ["Filmed action", *limbs],
            [
                *([clip.stem, *map(row.get, limbs)] for clip, row in filmed.items()),
                ["Mean", *(mean_of(list(filmed.values()), name) for name in limbs)],
            ],
        )
        print_doubts("Limbs at the filmed clips' keys", list(filmed.values()), ("≥ 70", "≤ 15"))
        print_posing({"Filmed action": list(filmed), "Floor work and sport": actions}, folder)
        print_means("Walks, runs and simple actions", ON_TRUTH, truth, figures)
        print_means("Floor work and sport", ON_ACTION, actions, figures)
        print_doubts("Limbs at the action clips' keys", [figures[clip] for clip in actions], ("≥ 65", "≤ 10"))
        print_table(
            ["Clip", *BY_CLIP], ([clip.stem, *map(row.get, BY_CLIP)] for clip, row in figures.items())
        )
        for clip, row in scored(keyed, folder, *args.flags, "--interpolation", "spline").items():
            at_keys = mean(row[name] for name in ("legs_deg", "arms_deg") if name in row)
            figures[clip]["splined_loss_deg"] = row["splined_deg"] - at_keys
        print_means("The keys of actions", ON_KEYS, keyed, figures)
        for second in sorted(FILMED.glob("second-phone/*.mp4")):
            first = FILMED / second.name
            both = scored([first], Path(scratch) / "views", *args.flags, "--view", str(second))[first]
            print_table(["With a second phone", *limbs], [[first.stem, *map(both.get, limbs)]])
        for title, clips in (("filmed action", list(filmed)), ("walks", truth)) if args.baseline else ():
            plain = baseline(clips, Path(scratch))
            print_table(
                [f"Plain MediaPipe: {title}", *limbs],
                [[len(plain), *(mean_of(plain, name) for name in limbs)]],
            )


if __name__ == "__main__":
    main()
