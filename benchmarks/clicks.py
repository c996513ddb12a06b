"""Time corrections in the add-on, from the click to the new pose, in a Blender with preferences of its own.

usage: python -m benchmarks.clicks RESULT

It prints as JSON the seconds of each, until the pose and until the files.
The result's clip gets a new result beside it.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from refpipe.runtime.addon_package import packed

MODULE = "bl_ext.user_default.refpipe"
SPAN_FRAMES = 3
# Each button, with its options and the control that is selected for it. Each click adds to those before.
CLICKS = {
    "Flip Depth": ("flip", {}, "forearm_fk.L"),
    "Hold": ("hold", {}, "head"),
    "Pin": ("pin", {}, "hand_fk.R"),
    "Follow My Poses": ("follow_edits", {}, "upper_arm_fk.R"),
    "Touch, in the air": ("touch", {"on": "air"}, "foot_ik.L"),
}


def clicked(result: Path, scratch: Path) -> dict[str, tuple[float, float]]:
    os.environ["BLENDER_USER_RESOURCES"] = str(scratch)
    import bpy

    (scratch / "addon.zip").write_bytes(packed())
    bpy.ops.wm.open_mainfile(filepath=str(result / "blocking.blend"), load_ui=False)
    bpy.ops.extensions.package_install_files(filepath=str(scratch / "addon.zip"), repo="user_default")
    program = shutil.which("refpipe", path=Path(sys.executable).parent)
    bpy.context.preferences.addons[MODULE].preferences.program = program
    rig = bpy.data.objects["rig"]
    scene = bpy.context.window.scene = bpy.data.scenes["Blocking"]
    bpy.context.view_layer.objects.active = rig
    # As when the panel is first shown, a few seconds before anybody has found a fault.
    sys.modules[f"{MODULE}.addon.blocking_operators"].warm_up(bpy.context)
    sys.modules[f"{MODULE}.addon.worker"].Worker.current.ready.wait()
    time.sleep(1)
    seconds = {}
    for place, (name, (operator, options, control)) in enumerate(CLICKS.items(), 1):
        keys = sorted(marker.frame for marker in rig.animation_data.action.pose_markers)
        scene.frame_set(frame := keys[place * len(keys) // (len(CLICKS) + 2)])
        scene.refpipe.to_frame = frame + SPAN_FRAMES
        for bone in rig.pose.bones:
            bone.select = bone.name == control
        rig.data.bones.active = rig.data.bones[control]
        if operator == "follow_edits":
            rig.pose.bones[control].rotation_quaternion.x += 0.2
            rig.pose.bones[control].keyframe_insert("rotation_quaternion")
        began = time.perf_counter()
        outcome = getattr(bpy.ops.refpipe, operator)(**options)
        posed = time.perf_counter() - began
        if outcome != {"FINISHED"} or not Path(scene.refpipe.folder).is_dir():  # which waits for the files
            raise RuntimeError(f"{name} failed")
        seconds[name] = posed, time.perf_counter() - began
    return seconds


def main() -> None:
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Blender prints
    with answer, tempfile.TemporaryDirectory() as scratch:
        json.dump(clicked(Path(sys.argv[1]).resolve(), Path(scratch)), answer)


if __name__ == "__main__":
    main()
