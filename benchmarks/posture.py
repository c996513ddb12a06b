"""How a cycle from words stands, on any keyed rig: its knees at the keys, and the lean of its trunk.

usage: python -m benchmarks.posture
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import SHARED, print_table, refpipe, require_shared
from benchmarks.rig import Points, heads, open_rig
from refpipe.blender.rigs.kinds import rig_for

MANNERS = (
    "relaxed",
    "heavy",
    "light",
    "brisk",
    "slow",
    "tired",
    "sneaky",
    "proud",
    "bouncy",
    "stiff",
    "limping",
)
CHARACTERS = ("mixamo.fbx", "unreal-names.glb", "voxel.vrm", "rigify-openbot.blend", "chibi-knight.glb")


def joints_of(rig: object, frames: np.ndarray) -> Points:
    """Return the start of each part, such as `shin.L`. Only the bones' names come from the product."""
    bones = rig_for(rig, None).joints
    at = heads(rig, frames, tuple(bones.values()))
    return {part: at[bone] for part, bone in bones.items()}


def middle(at: Points, part: str) -> np.ndarray:
    return (at[f"{part}.L"] + at[f"{part}.R"]) / 2


def _knee(at: Points, side: str) -> np.ndarray:
    thigh, shin = at[f"shin.{side}"] - at[f"thigh.{side}"], at[f"foot.{side}"] - at[f"shin.{side}"]
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(thigh, shin), axis=1), (thigh * shin).sum(1)))


def knee_deg(at: Points, keys: list[dict], kind: str) -> float:
    """Return the most that the supporting knee is bent at keys of this kind. `at` starts on the first."""
    chosen = (key for key in keys if key["kind"] == kind)
    return max(float(_knee(at, key["side"])[key["frame"] - keys[0]["frame"]]) for key in chosen)


def back_lean_deg(at: Points) -> float:
    """Return the furthest that the line from hips to shoulders tips back. Below zero, it never does."""
    trunk = middle(at, "upper_arm") - middle(at, "thigh")
    behind = np.cross([0, 0, 1], (at["thigh.L"] - at["thigh.R"]).mean(0))
    return float(np.degrees(np.arctan2(trunk @ behind / np.linalg.norm(behind), trunk[:, 2])).max())


def posture_figures(out: Path) -> dict[str, float]:
    """Measure every frame of a cycle, or of each action of a set."""
    import bpy

    data, rig, figures = json.loads((out / "blocking.json").read_text()), open_rig(out), {}
    rig.animation_data.use_nla = False
    for move in (data, *data["other_takes"]):
        action, keys = bpy.data.actions[move["name"]], move["keys"]
        rig.animation_data.action, rig.animation_data.action_slot = action, action.slots[0]
        at = joints_of(rig, np.arange(keys[0]["frame"], keys[-1]["frame"] + 1))
        if move["name"] == "walk":
            figures |= {f"{kind}_knee_deg": knee_deg(at, keys, kind) for kind in ("contact", "up")}
        figures[f"{move['name']}_back_deg"] = back_lean_deg(at)
    return figures


def main() -> None:
    require_shared()
    briefs = ["walk", *(f"{name} walk" for name in MANNERS)]
    jobs = {brief: (brief,) for brief in briefs}
    jobs |= {f"walk, on {name}": ("walk", "--rig", SHARED / "characters" / name) for name in CHARACTERS}
    with tempfile.TemporaryDirectory() as scratch:
        rows = []
        for number, job in enumerate(jobs.values()):
            data = refpipe("cycle", *job, "--set", "--out", Path(scratch) / str(number))
            rows.append(posture_figures(Path(data["out"])))
    print_table(["Brief", *rows[0]], ([name, *row.values()] for name, row in zip(jobs, rows, strict=True)))


if __name__ == "__main__":
    main()
