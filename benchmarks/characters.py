"""Each character against the mannequin: poses, feet, exports and time. Then a cycle on each, in Godot.

usage: python -m benchmarks.characters [FOLDER_TO_KEEP_THE_RESULTS_IN]
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import bpy

from benchmarks.common import ACTION, SHARED, TRUTH, in_godot, print_table, refpipe, require_shared, tool
from benchmarks.rig import (
    export_error_mm,
    furthest_mm,
    heads,
    import_export,
    open_rig,
    replayed_error_mm,
    timed_scene,
)

CLIPS = (TRUTH / "walk-side.mp4", ACTION / "punch-kick.mp4")
MANNEQUIN = "rigify"
CHARACTERS = (MANNEQUIN, "mixamo.fbx", "unreal-names.glb", "voxel.vrm", "rigify-openbot.blend")
FIGURES = ("legs_deg", "arms_deg", "slide_cm", "floor_cm")
# The scorer does not know GameRig's bones, which OpenBot has, so a copy of its result gets Unreal's names.
UNREAL_NAMES = {"thigh": "thigh", "shin": "calf", "foot": "foot", "toe": "ball", "upper_arm": "upperarm"}
UNREAL_NAMES |= {"forearm": "lowerarm", "hand": "hand"}


def _rig(character: str) -> str | Path:
    return character if character == MANNEQUIN else SHARED / "characters" / character


def _scorable(out: Path) -> Path:
    rig = open_rig(out)
    if "thigh.L" not in rig.data.bones:
        return out
    copy = out.with_name(f"{out.name}-renamed")
    copy.mkdir(exist_ok=True)
    shutil.copyfile(out / "blocking.json", copy / "blocking.json")
    for own, known in UNREAL_NAMES.items():
        for side in "LR":
            rig.data.bones[f"{own}.{side}"].name = f"{known}_{side.lower()}"
    bpy.ops.wm.save_as_mainfile(filepath=str(copy / "blocking.blend"))
    return copy


def _export_mm(character: str, out: Path, kind: str) -> float:
    """If the character came in this format, the curves are also played on a fresh import of the original."""
    if character == MANNEQUIN:
        return export_error_mm(out, kind)
    rig, fps = open_rig(out), json.loads((out / "blocking.json").read_text())["fps"]
    frames = range(timed_scene(rig).frame_start, timed_scene(rig).frame_end + 1)
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    wanted = {name: points for name, points in heads(rig, frames, "").items() if name in deforming}
    if character.replace(".vrm", ".glb").endswith(kind):
        return replayed_error_mm(Path(_rig(character)), out / f"blocking.{kind}", fps, wanted)
    got = heads(import_export(out / f"blocking.{kind}", fps), range(len(frames)), "")
    return furthest_mm(got, wanted)


def _cpu_seconds() -> float:
    """Other work on the machine disturbs this less than it does the clock."""
    return os.times().children_user + os.times().children_system


def _shot_row(clip: Path, character: str, folder: Path) -> list[object]:
    """The clip has been tracked, so only the work that depends on the character is timed."""
    out = shutil.copytree(folder / clip.stem, folder / f"{clip.stem}-{Path(character).stem}")
    started = _cpu_seconds()
    refpipe("block", clip, "--rig", _rig(character), "--out", out, "--interpolation", "spline", "--fps", 24)
    seconds = _cpu_seconds() - started
    refpipe("export", out, "--format", "glb,fbx")
    (scores,) = tool("score.py", clip.with_suffix(".truth.json"), _scorable(out))
    errors = [_export_mm(character, out, kind) for kind in ("glb", "fbx")]
    return [clip.stem, character, *(scores.get(figure) for figure in FIGURES), max(errors), seconds]


def _godot_rows(character: str, folder: Path) -> list[list[object]]:
    out = folder / f"cycle-{Path(character).stem}"
    refpipe("cycle", "walk", "--rig", _rig(character), "--out", out, "--export", "glb,fbx")
    rows = []
    for kind in ("glb", "fbx"):
        found = in_godot(out / f"blocking.{kind}")
        (clip,) = found["animations"]
        rows.append(
            [character, kind, clip["name"], clip["loops"], found["highest_bone_m"], found["bones"][0]]
        )
    return rows


def main() -> None:
    require_shared()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        for clip in CLIPS:
            refpipe("block", clip, "--out", folder / clip.stem)
        print_table(
            ["Clip", "Character", *FIGURES, "export_mm", "cpu_seconds"],
            [_shot_row(clip, character, folder) for clip in CLIPS for character in CHARACTERS],
        )
        print_table(
            ["Character", "Format", "Animation", "Loops", "highest_bone_m", "First bone"],
            [row for character in CHARACTERS for row in _godot_rows(character, folder)],
        )


if __name__ == "__main__":
    main()
