"""--controls on each character: against the result without, as a spline pass, and exported.

usage: python -m benchmarks.controls [FOLDER_TO_KEEP_THE_RESULTS_IN [CHARACTER...]]
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np
from bpy_extras import anim_utils

from benchmarks.common import SHARED, TRUTH, print_table, refpipe, require_shared
from benchmarks.rig import (
    export_error_mm,
    furthest_mm,
    heads,
    import_export,
    open_rig,
    posed_points,
    replayed_error_mm,
    timed_scene,
)

CLIP, MANNEQUIN = TRUTH / "walk-side.mp4", "rigify"
CHARACTERS = (MANNEQUIN, "mixamo.fbx", "unreal-names.glb", "unreal-root.fbx", "voxel.vrm", "chibi-knight.glb")
CHARACTERS += ("rigify-openbot.blend", "cloudrig.blend")
LEG_CONTROLS = ("thigh", "shin", "foot", "toe")


def _stored(out: Path) -> dict:
    return json.loads((out / "blocking.json").read_text())


def _usable(character: str, folder: Path) -> str | Path:
    """CloudRig's limbs go on FK first, as the manual says."""
    if character != "cloudrig.blend":
        return character if character == MANNEQUIN else SHARED / "characters" / character
    bpy.ops.wm.open_mainfile(filepath=str(SHARED / "characters" / character), use_scripts=False)
    switches = bpy.data.objects["RIG-Sintel"].pose.bones["Properties"]
    for limb in ("left_arm", "right_arm", "left_leg", "right_leg"):
        if f"ik_{limb}" in switches:
            switches[f"ik_{limb}"] = 0.0
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / character))
    return folder / character


def _deforming(out: Path) -> dict[str, np.ndarray]:
    rig = open_rig(out)
    frames = range(timed_scene(rig).frame_start, timed_scene(rig).frame_end + 1)
    return {name: at for name, at in heads(rig, frames, "").items() if rig.data.bones[name].use_deform}


def keys_mm(out: Path, other: Path) -> float:
    """Return how far apart two results have any bone of the character, on any key."""
    frames = [key["frame"] for key in _stored(out)["keys"]]
    return furthest_mm(*(heads(open_rig(one), frames, "") for one in (out, other)))


def leg_keys_pct(controls: bpy.types.Object) -> float:
    """Return the share of the action's frames on which the most keyed control of a leg has a key."""
    animation, frames = controls.animation_data, dict[str, set[int]]()
    for curve in anim_utils.action_get_channelbag_for_slot(animation.action, animation.action_slot).fcurves:
        if (bone := curve.data_path.split('"')[1]).startswith(LEG_CONTROLS):
            frames.setdefault(bone, set()).update(round(key.co.x) for key in curve.keyframe_points)
    first, last = animation.action.frame_range
    return 100 * max(map(len, frames.values())) / (last - first + 1)


def _driven(skeleton: bpy.types.Object, controls: bpy.types.Object) -> list[bpy.types.Bone]:
    """Return the bones that turn with the controls, less any marker that is also moved there."""
    if skeleton == controls:
        return [bone for bone in skeleton.data.bones if bone.use_deform]
    ties = (
        [c for c in bone.constraints if getattr(c, "target", None) == controls]
        for bone in skeleton.pose.bones
    )
    return [bone.bone for bone, own in zip(skeleton.pose.bones, ties, strict=True) if len(own) == 1]


def slide_cm(skeleton: bpy.types.Object, controls: bpy.types.Object, contacts: list[dict]) -> float:
    """Return the furthest that a foot of the skeleton travels during one plant, on its heel or its ball."""
    bones, slides = controls.data.bones, [0.0]
    driven = _driven(skeleton, controls)
    into_skeleton = skeleton.matrix_world.inverted() @ controls.matrix_world
    for contact in (one for one in contacts if one["part"].startswith("foot")):
        side = contact["part"][-1]
        ankle, heel = into_skeleton @ bones[f"ORG-foot.{side}"].head_local, bones[f"ORG-heel.02.{side}"]
        foot = min(driven, key=lambda bone: (bone.head_local - ankle).length).name
        points = {
            "heel": (heel.head_local + heel.tail_local) / 2,
            "ball": bones[f"ORG-toe.{side}"].head_local,
        }
        at = posed_points(
            skeleton,
            range(contact["start"], contact["end"] + 1),
            {name: (foot, into_skeleton @ point) for name, point in points.items()},
        )
        slides.append(np.linalg.norm(np.diff(list(at.values()), axis=1), axis=2).min(0).sum())
    return 100 * float(max(slides))


def _export_mm(rig: str | Path, out: Path, kind: str) -> float:
    if not isinstance(rig, Path):
        return export_error_mm(out, kind)
    wanted, export, fps = _deforming(out), out / f"blocking.{kind}", _stored(out)["fps"]
    if rig.suffix != ".blend":
        return replayed_error_mm(rig, export, fps, wanted)
    return furthest_mm(heads(import_export(export, fps), range(len(next(iter(wanted.values())))), ""), wanted)


def _row(character: str, folder: Path) -> list[object]:
    rig, kind = _usable(character, folder), "fbx" if character.endswith(".fbx") else "glb"

    def blocked(name: str, *flags: str) -> Path:
        out = folder / f"{Path(character).stem}-{name}"
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(folder / "tracked", out)
        refpipe("block", CLIP, "--rig", rig, "--fps", 24, "--out", out, *flags)
        return out

    plain, stepped = blocked("plain"), blocked("stepped", "--controls")
    plain_spline = blocked("plain-spline", "--interpolation", "spline")
    splined = blocked("splined", "--controls", "--interpolation", "spline", "--export", kind)
    apart = keys_mm(stepped, plain), keys_mm(splined, plain_spline)
    skeleton, data = open_rig(splined), _stored(splined)
    controls = bpy.data.objects[data["controls"]]
    figures = leg_keys_pct(controls), slide_cm(skeleton, controls, data["contacts"])
    return [character, *apart, *figures, _export_mm(rig, splined, kind)]


def main() -> None:
    require_shared()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        refpipe("block", CLIP, "--fps", 24, "--out", folder / "tracked")
        print_table(
            ["Character", "keys_mm", "splined_keys_mm", "leg_keys_pct", "slide_cm", "export_mm"],
            [_row(character, folder) for character in sys.argv[2:] or CHARACTERS],
        )


if __name__ == "__main__":
    main()
