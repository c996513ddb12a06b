"""Play a set's export in Godot, move after move with root motion, and measure what pops or skates.

usage: python -m benchmarks.in_a_row [FOLDER_TO_KEEP_THE_RESULTS_IN]
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.common import SHARED, in_godot, print_table, refpipe, require_shared
from benchmarks.moves import slide_cm
from refpipe.core.moves import LOOPS

ROW = (
    "idle", "idle-to-walk", "walk", "walk-to-run", "run", "run-to-idle", "turn-left", "idle-to-walk",
    "walk-to-run", "run-to-walk", "walk", "walk-to-idle", "jump", "turn-right", "idle",
)  # fmt: skip
FPS = 30  # at which Godot samples whatever it imports
EVERY_KEY = """[remap]
importer="scene"
[params]
_subresources={"nodes": {"PATH:AnimationPlayer": {"optimizer/enabled": false}}}
"""
# Each character's file, and its bones at the hips and at the balls of the feet.
CHARACTERS = {
    "rigify": ("DEF-thigh.L", "DEF-thigh.R", "DEF-toe.L", "DEF-toe.R"),
    "mixamo.fbx": tuple(
        f"mixamorig_{side}{bone}" for bone in ("UpLeg", "ToeBase") for side in ("Left", "Right")
    ),
    "chibi-knight.glb": ("upperleg.l", "upperleg.r", "toes.l", "toes.r"),
}


def _godot(project: Path, *arguments: object) -> str:
    """Run the Godot that the shared godot.sh has unpacked."""
    unpacked = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "godot-import/root"
    libraries = unpacked / f"usr/lib/{platform.machine()}-linux-gnu"
    loader = [
        next(libraries.glob("ld-linux-*.so.*")),
        "--library-path",
        f"{libraries}:{libraries}/pulseaudio",
    ]
    command = [*loader, unpacked / "usr/bin/godot", "--headless", "--path", project, *arguments]
    home = os.environ | {"HOME": str(project)}
    return subprocess.check_output(list(map(str, command)), env=home, text=True, timeout=300)


def played_in_a_row(export: Path, optimised: bool = True) -> dict:
    """Godot's import drops keys that it thinks near enough, unless it is told not to."""
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        for file in (export, Path(__file__).with_suffix(".gd")):
            shutil.copy(file, project)
        (project / "project.godot").touch()
        if not optimised:
            (project / f"{export.name}.import").write_text(EVERY_KEY)
        _godot(project, "--import")
        said = _godot(project, "--script", "in_a_row.gd", "--", export.name, "root", FPS, *ROW)
    return json.loads(next(line for line in said.splitlines() if line.startswith("{")))


def row_figures(found: dict, bones: tuple[str, ...]) -> dict[str, float]:
    def z_up(places: list) -> np.ndarray:
        return np.array(places)[..., [0, 2, 1]]

    moves, own = [z_up(one["frames"]) for one in found["played"]], list(map(found["bones"].index, bones))
    whole = np.concatenate([moves[0], *(move[1:] for move in moves[1:])])
    balls = whole[:, own[2:]] - z_up(found["rest"])[own[2:]] * [0, 0, 1]
    speeds = [np.linalg.norm(np.diff(move[:, own[:2]].mean(1), axis=0), axis=1) for move in moves]
    return {
        "pop_mm": 1000 * max(float(np.linalg.norm(b[0] - a[-1], axis=1).max()) for a, b in pairwise(moves)),
        "speed_pct": 100 * max(float(abs(b[0] - a[-1]) / max(b[0], a[-1])) for a, b in pairwise(speeds)),
        "skate_cm": slide_cm(balls),
        "sink_cm": max(0.0, -100 * float(balls[..., 2].min())),
        "metres": float(np.linalg.norm(whole[-1, own[0]] - whole[0, own[0]])),
    }


def main() -> None:
    require_shared()
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(sys.argv[1] if sys.argv[1:] else scratch), {}
        for name, bones in CHARACTERS.items():
            out, rig = folder / Path(name).stem, name if name == "rigify" else SHARED / "characters" / name
            flags = "--moves", "all", "--root-bone", "--fps", FPS, "--export", "glb"
            refpipe("cycle", "walk", *flags, "--rig", rig, "--out", out)
            looping = {one["name"] for one in in_godot(out / "blocking.glb")["animations"] if one["loops"]}
            for optimised, how in ((False, "every key"), (True, "optimised")):
                figures = row_figures(played_in_a_row(out / "blocking.glb", optimised), bones)
                rows[f"{name}, {how}"] = figures | {"only_loops_loop": looping == set(LOOPS)}
    print_table(
        ["In Godot", *figures, "only_loops_loop"], ([name, *row.values()] for name, row in rows.items())
    )


if __name__ == "__main__":
    main()
