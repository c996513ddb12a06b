"""What many tests do: run the program, block a clip, and compare results."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import refpipe
from benchmarks.common import REFPIPE, ROOT, SHARED, TRUTH
from refpipe.core.arrays import dot, unit
from refpipe.pipeline.shot.capture import Followed
from refpipe.results.result import PEOPLE, TRACK
from refpipe.results.storage import load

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


def track_of(folder):
    return load(folder / TRACK, Followed).track


class Solved:
    """A clip, blocked as a draft unless the flags say otherwise."""

    def __init__(self, path, **flags):
        result = refpipe.block(path, out=tempfile.mkdtemp(dir="."), **{"quality": "draft"} | flags)
        self.track, self.motion, self.blocking = track_of(result.folder), result.motion(), result.blocking
        self.people = next(result.folder.glob(PEOPLE), None)
        self.warnings = {warning.code: warning for warning in result.warnings}
        self.contacts = [key for key in self.blocking.keys if key.kind == "contact"]


def limbs(joints, pairs):
    return unit(np.array([joints[f"{b}.{side}"] - joints[f"{a}.{side}"] for a, b in pairs for side in "LR"]))


def degrees_apart(one, other):
    return np.degrees(np.arccos(dot(unit(one), unit(other)).clip(-1, 1)))
