"""What many tests do: run the program, solve a clip without Blender, and compare results."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import REFPIPE, ROOT, SHARED, TRUTH
from refpipe.blocking.segment import segment
from refpipe.core.arrays import dot, unit
from refpipe.core.blocking import Timeline
from refpipe.pipeline.shot.capture import follow, open_clip
from refpipe.pipeline.shot.clip_notes import clip_notes
from refpipe.quality.doubt import unsolved_stretches
from refpipe.quality.footage import judge_footage
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from refpipe.solving.solve import solve

SAMPLE = ROOT / "data/walk-side.mp4"
needs_shared = pytest.mark.skipif(not TRUTH.is_dir(), reason=f"the evaluation footage is not in {SHARED}")
LEGS = (("hip", "knee"), ("knee", "ankle"))
ARMS = (("shoulder", "elbow"), ("elbow", "wrist"))


def run(*arguments, before=(), **options):
    command = [*before, *REFPIPE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=300, **options)


def made(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def stored(folder):
    return json.loads((Path(folder) / "blocking.json").read_text())


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


class Solved:
    """A clip taken as far as its keys."""

    def __init__(self, path, **flags):
        settings = resolve(Settings, path, {"quality": "draft"} | flags)
        captured = follow(open_clip(path, settings, 24), settings, Progress())
        self.track, self.people, self.motion = captured.track, captured.people, solve(captured.track)
        self.blocking = segment(self.motion, Timeline(24), settings.action)[0]
        warnings = clip_notes(captured, settings)[0] + judge_footage(captured.clip, self.track, 24)
        warnings += unsolved_stretches(self.motion)
        self.warnings = {warning.code: warning for warning in warnings}
        self.contacts = [key for key in self.blocking.keys if key.kind == "contact"]


def limbs(joints, pairs):
    return unit(np.array([joints[f"{b}.{side}"] - joints[f"{a}.{side}"] for a, b in pairs for side in "LR"]))


def degrees_apart(one, other):
    return np.degrees(np.arccos(dot(unit(one), unit(other)).clip(-1, 1)))
