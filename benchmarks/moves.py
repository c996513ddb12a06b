"""A game set on each character: how its moves hand over, how its feet hold, and how long it takes.

usage: python -m benchmarks.moves [FOLDER_TO_KEEP_THE_RESULTS_IN]
"""

import json
import resource
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from benchmarks.common import SHARED, TRUTH, print_table, refpipe, require_shared
from benchmarks.posture import CHARACTERS
from benchmarks.rig import open_rig
from refpipe.blender.rigs.kinds import rig_for

BRIEFS = (
    "walk",
    "heavy walk",
    "sneaky walk",
    "bouncy walk",
    "limping walk",
    "brisk walk carrying a 10 kg box",
)
ON_THE_GROUND = 0.002  # metres
LIMBS = ("thigh", "shin", "foot", "toe", "upper_arm", "forearm", "hand", "head")


@dataclass(frozen=True)
class Played:
    """An action on every frame, in metres. Only bones' names and soles' sizes come from the product."""

    data: dict
    joints: np.ndarray  # (frames, joints, 3). The first two are the hips
    soles: np.ndarray  # (frames, heel and ball of each foot, 3), over the ground

    @property
    def hips(self) -> np.ndarray:
        return self.joints[:, :2].mean(1)


def played(out: Path) -> dict[str, Played]:
    data, armature = json.loads((out / "blocking.json").read_text()), open_rig(out)
    rig = rig_for(armature, None)
    rest, body = rig.rest, rig.rest.body
    names = [
        rig.joints[joint]
        for part in LIMBS
        for joint in (f"{part}.L", f"{part}.R", part)
        if joint in rig.joints
    ]
    points = [(name, np.array(armature.data.bones[name].head_local)) for name in names]
    for side in "LR":
        foot, axes = rig.joints[f"foot.{side}"], rest.parts[f"foot.{side}"] / rest.scale
        for offset in (
            (0, body.heel, -body.ankle_height),
            (0, -body.ball, body.ball_height - body.ankle_height),
        ):
            points.append((foot, np.array(armature.data.bones[foot].head_local) + axes @ offset))
    for thing in bpy.data.objects:
        thing.hide_viewport = thing.type == "MESH"
    keyed, found = bpy.data.objects[data.get("controls") or data["rig"]].animation_data, {}
    keyed.use_nla = False
    for move in (data, *data["other_takes"]):
        keyed.action = bpy.data.actions[move["name"]]
        keyed.action_slot, rows = keyed.action.slots[0], []
        for frame in range(
            move["keys"][0]["frame"], move["keys"][-1]["frame"] + 1, data["settings"]["on"] or 1
        ):
            bpy.context.scene.frame_set(frame)
            posed = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
            bones = (posed.pose.bones[name] for name, _ in points)
            moves = (np.array(posed.matrix_world @ b.matrix @ b.bone.matrix_local.inverted()) for b in bones)
            rows.append([(matrix @ [*at, 1])[:3] for matrix, (_, at) in zip(moves, points, strict=True)])
        at = (np.array(rows) - rest.ground) * rest.metres
        soles = at[:, -4:] - np.outer([0, 1, 0, 1], [0, 0, rest.real_body.ball_height])
        found[move["name"]] = Played(move, at[:, :-4], soles)
    return found


def slide_cm(soles: np.ndarray) -> float:
    """Return the furthest that a heel or a ball moves while it stays on the ground."""
    slide = 0.0
    for path in soles.swapaxes(0, 1):
        edges = np.flatnonzero(np.diff(np.r_[0, path[:, 2] < ON_THE_GROUND, 0])).reshape(-1, 2)
        slide = max([slide, *(np.linalg.norm(np.ptp(path[start:stop, :2], axis=0)) for start, stop in edges)])
    return 100 * float(slide)


def _turned(points: np.ndarray, degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def handover(before: Played, after: Played) -> tuple[float, float]:
    """Return how far any joint jumps in millimetres, and by what percentage the hips' speed does.

    The second is turned as the first says, and moved over the ground until their hips meet.
    """
    start = _turned(after.joints[0], before.data.get("handover", {}).get("turn", 0))
    gap = before.joints[-1] - start
    gap -= gap[:2].mean(0) * [1, 1, 0]
    speeds = [np.linalg.norm(np.diff(hips, axis=0)) for hips in (before.hips[-2:], after.hips[:2])]
    return 1000 * float(np.linalg.norm(gap, axis=1).max()), 100 * float(np.ptp(speeds) / max(speeds))


def move_figures(moves: dict[str, Played]) -> dict[str, dict[str, float]]:
    figures = {}
    for name, move in moves.items():
        joins = move.data.get("handover")
        pairs = [(moves.get(joins["leaves"]), move), (move, moves.get(joins["enters"]))] if joins else []
        jumps = np.max([(0, 0), *(handover(*pair) for pair in pairs if all(pair))], 0)
        figures[name] = {
            "joint_mm": float(jumps[0]),
            "speed_pct": float(jumps[1]),
            "slide_cm": slide_cm(move.soles),
            "sink_cm": max(0.0, -100 * float(move.soles[..., 2].min())),
        }
    return figures


def set_figures(out: Path) -> dict[str, float]:
    """Return the worst of each figure over a result's moves."""
    each = list(move_figures(played(out)).values())
    return {name: max(figures[name] for figures in each) for name in each[0]}


def _cpu_seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    refpipe(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    require_shared()
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(sys.argv[1] if sys.argv[1:] else scratch), {}
        refpipe("block", TRUTH / "walk-side.mp4", "--out", folder / "filmed")
        jobs = {brief: (brief,) for brief in BRIEFS} | {
            "like walk-side": ("walk", "--like", folder / "filmed")
        }
        jobs |= {
            f"walk, on {name}": ("walk", "--rig", SHARED / "characters" / name)
            for name in (*CHARACTERS, "unreal-root.fbx")
        }
        for number, (name, job) in enumerate(jobs.items()):
            out = folder / f"{number:02}"
            whole = _cpu_seconds("cycle", *job, "--moves", "all", "--out", out)
            one = _cpu_seconds("cycle", *job, "--out", folder / f"{number:02}-one")
            rows[name] = set_figures(out) | {"times_one_cycle": whole / one}
    print_table(["Set", *rows["walk"]], ([name, *row.values()] for name, row in rows.items()))


if __name__ == "__main__":
    main()
