"""Seams, on the evaluated rig: how far a planted foot slides, how joints hurry, and how true the rest stays.

usage: python -m benchmarks.splices [RIG]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np

from benchmarks.common import ACTION, TRUTH, print_table, refpipe, require_shared
from benchmarks.rig import open_rig
from refpipe.blender.keying.soles import soles_now
from refpipe.blender.rigs.kinds import rig_for

BESIDE = 0.5  # seconds
# A joint that moves less than this many metres a second beside a seam is still, and no measure for a step.
STILL = 0.24
DOWN = 0.002  # metres: a heel or a ball that is this near the floor is on it
SPLICES = (
    ("walk:1:30", "walk:50:80"),
    ("walk:1:50", "sit"),
    ("loop:1:70", "walk:20:70"),
    ("idle:1:40", "walk:10:60"),
    ("walk:1:50", "idle"),
    ("sit:1:80", "sit:70:125"),
    ("kick:1:50", "kick:70:110"),
)


class Played:
    """Every frame of a result: where its joints are, how its bones are turned, and its heels and balls."""

    def __init__(self, out: Path, blend: str = "blocking.blend") -> None:
        self.data, armature = json.loads((out / "blocking.json").read_text()), open_rig(out, blend)
        rig, self.first = rig_for(armature, None), self.data["stage"]["first"]
        self.names = [name for name in rig.joints if not name.startswith("heel")]
        matrices, soles = [], []
        for frame in range(self.first, self.data["stage"]["last"] + 1):
            bpy.context.scene.frame_set(frame)
            posed = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
            matrices.append([posed.matrix_world @ posed.pose.bones[rig.joints[n]].matrix for n in self.names])
            soles.append(soles_now(rig))
        placed, to_a_person = np.array(matrices), 0.85 / rig.rest.body.leg
        self.joints = placed[..., :3, 3] * to_a_person
        self.turns = placed[..., :3, :3] / np.linalg.norm(placed[..., :3, :3], axis=-2, keepdims=True)
        self.soles = (
            np.array(soles) - [0, 0, rig.rest.body.ball_height] * np.array([[0], [1]])
        ) * to_a_person
        self.beside = round(BESIDE * self.data["fps"])

    def slide_cm(self) -> float:
        """Return how far a foot that is listed as planted travels, in and beside any seam. It may roll."""
        worst = 0.0
        for seam in self.data["seams"]:
            for plant in (one for one in self.data["contacts"] if one["part"].startswith("foot")):
                first = max(plant["start"], seam["start"] - self.beside) - self.first
                last = min(plant["end"], seam["end"] + self.beside) - self.first
                path = self.soles[first : max(last + 1, 0), "LR".index(plant["part"][-1]), :, :2]
                moves = np.diff(path, axis=0)
                stays = moves[np.arange(len(moves)), np.linalg.norm(moves, axis=-1).argmin(1)]
                worst = max(worst, np.linalg.norm(stays.cumsum(0), axis=-1).max(initial=0))
        return 100 * float(worst)

    def scrape_cm(self) -> float:
        """Return the furthest that a foot moves in one frame of a seam, while it is flat on the floor."""
        worst = 0.0
        for seam in self.data["seams"]:
            soles = self.soles[seam["start"] - 1 - self.first : seam["end"] + 2 - self.first]
            down = (soles[..., 2] < DOWN).all(-1)
            moves = np.linalg.norm(np.diff(soles[..., :2], axis=0), axis=-1).min(-1)
            worst = max(worst, moves[down[1:] & down[:-1]].max(initial=0))
        return 100 * float(worst)

    def haste(self) -> tuple[float, str]:
        """Return the most that a joint's step in a seam is of its largest beside it, and that joint."""
        steps, found = np.linalg.norm(np.diff(self.joints, axis=0), axis=-1), []
        for seam in self.data["seams"]:
            first, last = seam["start"] - 1 - self.first, seam["end"] + 1 - self.first
            around = np.r_[steps[max(first - self.beside, 0) : first], steps[last : last + self.beside]]
            ratios = steps[first:last].max(0) / np.maximum(around.max(0), STILL / self.data["fps"])
            found.append((float(ratios.max()), self.names[ratios.argmax()]))
        return max(found)

    def degrees_from(self, take: "Played", stretch: int, keys_only: bool = True) -> tuple[float, str]:
        """Return how far any bone is from its own take, away from the seams, and that bone."""
        own, fps = self.data["stretches"][stretch], self.data["fps"]
        keys, length = {key["frame"] for key in take.data["keys"]}, take.data.get("cycle", {}).get("frames")
        pairs = []
        for frame in range(own["start"], own["end"] + 1):
            theirs = own["first"] + (frame - own["start"]) * take.data["fps"] / fps
            theirs = (theirs - take.first) % length + take.first if length else theirs
            is_near = any(
                s["start"] - self.beside <= frame <= s["end"] + self.beside for s in self.data["seams"]
            )
            if not is_near and (theirs in keys or not keys_only) and take.data["fps"] == fps:
                pairs.append((self.turns[frame - self.first], take.turns[round(theirs) - take.first]))
        if not pairs:
            return 0.0, ""
        ours, theirs = np.array(pairs).swapaxes(0, 1)
        change = ours @ theirs.swapaxes(-1, -2)
        turn = np.median(np.unwrap(np.arctan2(change[..., 1, 0], change[..., 0, 0]).ravel()))
        back = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
        degrees = np.degrees(np.arccos(((np.trace(back @ change, axis1=-2, axis2=-1) - 1) / 2).clip(-1, 1)))
        return float(degrees.max()), self.names[degrees.max(0).argmax()]


def _timed(*arguments: object) -> float:
    began = time.perf_counter()
    refpipe(*arguments)
    return time.perf_counter() - began


def _passes(out: Path) -> tuple[Played, Played]:
    refpipe("spline", out)
    return Played(out), Played(out, "splined.blend")


def seam_rows(folder: Path) -> list[list[object]]:
    takes, rows = dict[str, tuple[Played, Played]](), []
    for splice in SPLICES:
        refpipe("splice", *(folder / take for take in splice), "--out", folder / "shot")
        (keyed, splined), names = _passes(folder / "shot"), [take.partition(":")[0] for take in splice]
        takes |= {name: _passes(folder / name) for name in names if name not in takes}
        (seam,), own = keyed.data["seams"], list(enumerate(takes[name] for name in names))
        figures = (
            splined.haste(),
            max(keyed.degrees_from(take[0], number) for number, take in own),
            max(splined.degrees_from(take[1], number) for number, take in own),
            max(splined.degrees_from(take[1], number, keys_only=False) for number, take in own),
        )
        row = [" ".join(splice), seam["end"] - seam["start"] + 1, splined.slide_cm(), splined.scrape_cm()]
        rows.append([*row, *(f"{figure:.2f} {bone}" for figure, bone in figures)])
    return rows


def main(rig: str = "rigify") -> None:
    require_shared()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        first_run = _timed("block", TRUTH / "walk-side.mp4", "--rig", rig, "--out", folder / "walk")
        refpipe("block", ACTION / "sit.mp4", "--rig", rig, "--out", folder / "sit")
        again = _timed("splice", folder / "walk", folder / "sit", "--out", folder / "both")
        refpipe("block", ACTION / "punch-kick.mp4", "--rig", rig, "--out", folder / "kick")
        refpipe("cycle", "walk", "--rig", rig, "--fps", 30, "--out", folder / "loop")
        refpipe("cycle", "idle", "--rig", rig, "--out", folder / "idle")
        header = ["Splice", "Made up", "Slide, cm", "Scrape, cm", "Step ratio"]
        header += ["Keys off their take, °", "Splined keys, °", "Splined frames, °"]
        print_table(header, seam_rows(folder))
        print_table(
            ["First run of one, s", "Splice of two, s", "Ratio"], [[first_run, again, again / first_run]]
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
