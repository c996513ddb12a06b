"""The animator's changed poses, as poses of the performer that a solve can learn from."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.action import key_action
from refpipe.blender.keying.channels import undisturbed
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.shot.reading import take_pose
from refpipe.body.limbs import legs_to
from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.filmed.posed import Posed
from refpipe.core.rotations import UP, about, apply, heading, inverse, to_vector
from refpipe.core.scene import Scene
from refpipe.core.skeleton import SIDES, Body, Pose, joints
from refpipe.results.handwork import HandEdits

# A pose was changed if any part has turned by this many radians, or its hips have moved by this many legs.
CHANGED = 0.01


def _shown(rig: Rig, performance: Performance, frames: list[int]) -> Pose:
    """Return the rig's poses on these frames, with their travel."""
    poses = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        poses.append(take_pose(rig).moved(performance.removed(frame)))
    return Pose(np.array([pose.hips for pose in poses]), np.array([pose.rotations for pose in poses]))


def _changed_alike(body: Body, solved: Pose, rigs_body: Body, before: Pose, after: Pose) -> Pose:
    """Change the performer's poses as the rig's were changed. A foot that was left alone stays put."""
    back = about(UP, np.angle(np.exp(1j * heading(solved["pelvis"] @ inverse(before["pelvis"]))).sum()))
    was, now, at = joints(rigs_body, before), joints(rigs_body, after), joints(body, solved)

    def moved(joint: str) -> Array:
        return np.asarray(at[joint] + apply(back, now[joint] - was[joint]) * body.leg / rigs_body.leg)

    turns = back @ after.rotations @ inverse(before.rotations) @ inverse(back)
    ankles = np.stack([moved(f"ankle.{side}") for side in SIDES], 1)
    return legs_to(body, Pose(moved("hips"), turns @ solved.rotations), ankles)


def posed_keys(
    rig: Rig, performance: Performance, scene: Scene, edits: Edits, by_hand: HandEdits
) -> list[tuple[Seconds, Posed]]:
    """Return each whole pose that was changed, and its moment of the clip. `scene` is the result's own."""
    blocking = edits.blocking(performance.blocking, performance.motion)
    seen = scene.lead.times[0] - scene.lead.step, scene.lead.times[-1] + scene.lead.step
    keys = [
        k
        for k in blocking.keys
        if k.frame in by_hand.poses and k.kind != "hold" and seen[0] <= k.pose_time <= seen[1]
    ]
    if not keys or scene.camera is None:
        return []
    frames, times, now = (
        [k.frame for k in keys],
        np.array([k.pose_time for k in keys]),
        bpy.context.scene.frame_current,
    )
    after = _shown(rig, performance, frames)
    with undisturbed(rig.armature):
        written = key_action(rig, replace(performance, blocking=blocking), "Written")
        before = _shown(rig, performance, frames)
    bpy.data.actions.remove(written)
    bpy.context.scene.frame_set(now)
    turned = norm(to_vector(after.rotations @ inverse(before.rotations))).max(1)
    is_changed = np.maximum(turned, norm(after.hips - before.hips) / rig.rest.body.leg) > CHANGED
    posed = _changed_alike(scene.lead.body, scene.lead.at(times), rig.rest.body, before, after)
    return [
        (float(time), Posed.of(Pose(hips, turns), scene.camera, time))
        for time, hips, turns in zip(
            times[is_changed], posed.hips[is_changed], posed.rotations[is_changed], strict=True
        )
    ]
