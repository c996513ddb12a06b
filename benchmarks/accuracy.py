"""Score every truth clip, with default options, beside plain MediaPipe.

usage: python -m benchmarks.accuracy [--keep FOLDER] [--no-baseline] [-- FLAGS OF refpipe block]
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from benchmarks.common import TRUTH, heavy_task, print_table, refpipe, require_shared, tool

TARGETS = {
    "legs_deg": "≤ 5",
    "arms_deg": "≤ 7.5",
    "trunk_deg": "≤ 3.5",
    "head_deg": "≤ 10",
    "feet_deg": "≤ 12",
    "twist_deg": "≤ 5",
    "found_pct": "≥ 97",
    "extra_keys": "≤ 0.3",
    "crowded_pct": "≤ 10",
    "contact_ms": "≤ 15",
    "slide_cm": "≤ 1",
    "floor_cm": "≤ 1",
    "travel_pct": "≤ 5",
    "extremes_pct": "≥ 90",
    "keys_per_s": "≤ 3",
}
# The baseline's figures on a clip that it hardly tracks say nothing.
LEAST_TRACKED_PCT = 20


def means(rows: list[dict[str, float]]) -> list[float | None]:
    return [
        float(mean(values)) if (values := [row[name] for row in rows if name in row]) else None
        for name in TARGETS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep the results here")
    parser.add_argument("--no-baseline", action="store_true")
    parser.add_argument("flags", nargs="*")
    args = parser.parse_args()
    require_shared()
    clips = sorted(TRUTH.glob("*.mp4"))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        made = [
            refpipe("block", clip, "--out", (args.keep or Path(scratch)) / clip.stem, *args.flags)
            for clip in clips
        ]
        ours = tool(
            "score.py",
            *(
                path
                for clip, data in zip(clips, made, strict=True)
                for path in (clip.with_suffix(".truth.json"), data["out"])
            ),
        )
        task = heavy_task(Path(scratch))
        plain = (
            [{}] * len(clips)
            if args.no_baseline
            else list(
                pool.map(
                    lambda clip: tool("plain_mediapipe.py", task, clip, clip.with_suffix(".truth.json"))[0],
                    clips,
                )
            )
        )
    plain = [row if row.get("tracked_pct", 0) >= LEAST_TRACKED_PCT else {} for row in plain]
    print_table(
        ["Figure", "Plain MediaPipe", "refpipe", "Target"],
        zip(TARGETS, means(plain), means(ours), TARGETS.values(), strict=True),
    )
    print_table(
        ["Clip", *TARGETS, "warnings"],
        (
            [
                clip.stem,
                *(
                    f"{row[n]:.1f}" + (f" ({base[n]:.1f})" if n in base else "") if n in row else ""
                    for n in TARGETS
                ),
                " ".join(dict.fromkeys(w["code"] for w in data["warnings"])),
            ]
            for clip, row, base, data in zip(clips, ours, plain, made, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
