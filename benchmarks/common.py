"""Where the footage is, and how the benchmarks run the program and print tables."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("REFPIPE_SHARED", ROOT.parent / "shared"))
TRUTH, REAL, TOOLS = SHARED / "footage/truth", SHARED / "footage/real", SHARED / "tools"
ACTION, FILMED = SHARED / "footage/action", SHARED / "footage/filmed"
REFPIPE = [sys.executable, "-m", "refpipe"]


def require_shared() -> None:
    if not TRUTH.is_dir():
        raise SystemExit(
            f"The benchmarks need the footage with 3D truth, which is not in {SHARED}. Set REFPIPE_SHARED."
        )


def refpipe(*arguments: object) -> dict[str, Any]:
    done = subprocess.run(
        [*REFPIPE, *map(str, arguments), "--json"], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


def tool(name: str, *arguments: object) -> list[dict[str, Any]]:
    """Run one of the shared tools, and return the JSON lines that it prints."""
    done = subprocess.run(
        [sys.executable, "-B", TOOLS / name, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def in_godot(path: Path) -> dict[str, Any]:
    """Import a GLB or an FBX into Godot, and return what arrives."""
    return json.loads(subprocess.check_output([TOOLS / "godot.sh", path], text=True).splitlines()[-1])


def heavy_task(folder: Path) -> Path:
    """Write the model bundle that the baseline reads."""
    from refpipe.tracking.models.files import find_models
    from refpipe.tracking.models.pose_landmarker import task_file

    models, path = find_models(), folder / "heavy.task"
    path.write_bytes(task_file(models.detector, models.heavy))
    return path


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        return "" if value is None else f"{round(value, 2):g}" if isinstance(value, float) else str(value)

    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
    print()
