"""Where error climbs as footage gets slower or smaller. configs/quality.toml is set from these curves.

usage: python -m benchmarks.degrade
"""

import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import TOOLS, TRUTH, print_table, require_shared
from benchmarks.footage import read, write
from refpipe.blocking.segment import segment
from refpipe.core.blocking import Timeline
from refpipe.core.errors import FootageError
from refpipe.core.skeleton import joints
from refpipe.pipeline.shot.capture import Capture, follow, open_clip
from refpipe.quality.footage import judge_footage
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from refpipe.solving.solve import solve

RATES = (30, 20, 15, 10, 7.5, 5)
HEIGHTS_PX = (300, 200, 160, 130, 100, 75)


def cell(clip: Path, truth: dict, code: str) -> str:
    """Return the limbs' mean error at every moment, how well the keys are timed, and whether it warns."""
    from score import event_errors, extremes_caught, pose_errors, truth_at

    settings = resolve(Settings, clip, {})
    try:
        captured = Capture.of(opened := open_clip(clip, settings, 24), follow(opened, settings, Progress()))
        motion = solve(captured.track).lead
    except FootageError:
        return "lost"
    times = motion.times[(motion.times > truth["visible"][0]) & (motion.times < truth["visible"][1])]
    errors = pose_errors(joints(motion.body, motion.at(times)), truth_at(truth, times))
    warned = any(warning.code == code for warning in judge_footage(captured.clip, captured.track, None))
    keys = segment(motion, Timeline(24))[0].keys
    if truth["action"] == "other":
        timing = f"{extremes_caught(truth, np.array([key.time for key in keys]))['extremes_pct']:.0f}%"
    else:
        timing = f"{event_errors(truth, [vars(key) for key in keys]).get('contact_ms', np.nan):.0f} ms"
    return f"{(errors['legs_deg'] + errors['arms_deg']) / 2:.1f}°, {timing}" + " ⚠" * warned


def main() -> None:
    require_shared()
    sys.path.append(str(TOOLS))
    sys.dont_write_bytecode = True
    by_rate, by_size = [], []
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "clip.mp4"
        for name in ("walk-side", "lift", "run-side-60fps", "boxing"):
            truth, frames = (
                json.loads((TRUTH / f"{name}.truth.json").read_text()),
                read(TRUTH / f"{name}.mp4"),
            )
            fps = truth["shot"].get("fps", 30)
            by_rate.append(
                [
                    name,
                    *(
                        cell(write(copy, frames[:: round(fps / r)], r), truth, "low-frame-rate")
                        if fps / r % 1 == 0
                        else ""
                        for r in RATES
                    ),
                ]
            )
            by_size.append([name])
            for height in HEIGHTS_PX:
                size = (
                    np.rint(np.array(frames[0].shape[1::-1]) * height / truth["subject_pixels"] / 2).astype(
                        int
                    )
                    * 2
                )
                small = (
                    cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames[:: fps // 30]
                )
                by_size[-1].append(cell(write(copy, small, 30), truth, "subject-too-small"))
    print_table(["Clip", *(f"{rate:g} fps" for rate in RATES)], by_rate)
    print_table(["Clip", *(f"{height} px" for height in HEIGHTS_PX)], by_size)


if __name__ == "__main__":
    main()
