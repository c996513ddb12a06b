"""Read the animator's changes so that they can go with a motion that is cut, moved and joined."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.action import key_action
from refpipe.blender.keying.channels import Channels, read_channels, stepped_at
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.handwork.overlay import SAME
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.skins import skins_hidden
from refpipe.blender.shot.merging import less_the_shot
from refpipe.blender.shot.reading import take_pose
from refpipe.blender.shot.staging import Staging
from refpipe.core.rotations import nearest
from refpipe.core.skeleton import PARTS, Pose
from refpipe.results.handwork import HandEdits, HandPose, Reposed


def _poses(rig: Rig, frames: list[int]) -> Pose:
    """Return the rig's poses, less any move of its object: that has curves of its own, which go whole."""
    hips, rotations, staging = [], [], Staging.on(rig.armature)
    is_inside = bool(staging and staging.opening)
    with skins_hidden(rig.armature):
        for frame in frames:
            bpy.context.scene.frame_set(frame)
            pose, placed = (
                take_pose(rig),
                rig.rest.matrix if is_inside else np.array(rig.armature.matrix_world),
            )
            back = rig.rest.turn @ nearest(placed[:3, :3]).T
            hips.append(back @ (pose.hips - placed[:3, 3]))
            rotations.append(back @ pose.rotations)
    return Pose(np.reshape(hips, (-1, 3)), np.reshape(rotations, (-1, len(PARTS), 3, 3)))


def _changed_paths(own: Channels, written: Channels, frame: int) -> list[str]:
    def differs(path: str) -> bool:
        if path not in written:
            return True
        now, was = own[path].points[frame].values, stepped_at(written[path], [frame])[0]
        signs = (1, -1) if path.endswith("quaternion") else (1,)
        return all(abs(sign * now - was).max() > SAME for sign in signs)

    return [path for path, channel in own.items() if frame in channel.points and differs(path)]


def _bones_of(paths: list[str]) -> set[str]:
    return {path.split('"')[1] for path in paths if path.startswith("pose.bones") and path[-1] != "]"}


def _only(pose: HandPose, paths: list[str], travelling: set[str | None]) -> HandPose:
    kept = _bones_of(paths) - travelling
    return HandPose(
        {name: turn for name, turn in pose.rotations.items() if name in kept},
        {name: place for name, place in pose.locations.items() if name in kept},
        {path: switch for path, switch in pose.switches.items() if path in paths},
    )


def read_reposed(rig: Rig, performance: Performance) -> Reposed:
    """Compare the rig's action with its performance. The rig is left with another action."""
    edits, travelling = Edits.of(rig, performance), {*rig.travelling(), rig.root}
    action = rig.armature.animation_data.action.name
    by_hand = less_the_shot(rig, edits.by_hand(rig, performance.blocking), (), beyond=False)
    # A control that travels only means something as part of a whole pose, so keying one makes a key.
    frames = [
        frame
        for frame in sorted(by_hand.poses)
        if frame in edits.frames or _bones_of(_changed_paths(edits.own, edits.written, frame)) & travelling
    ]
    keyed = replace(edits, frames=sorted({*frames, *edits.pairs}))
    blocking = keyed.blocking(performance.blocking, performance.motion)
    # The end of a hold whose start was changed is now a pose of its own, though it was not touched.
    unheld = (
        k for k in blocking.keys if k.frame in edits.pairs and k.pose_time != edits.pairs[k.frame].pose_time
    )
    frames = sorted({*frames, *(key.frame for key in unheld)})
    posed = _poses(rig, frames)
    stepped = replace(performance.options, interpolation="stepped", on=1)
    key_action(rig, replace(performance, blocking=blocking, options=stepped), "Written")
    written = read_channels(rig.armature)
    details = {
        frame: _only(pose, _changed_paths(edits.own, written, frame), travelling)
        for frame, pose in by_hand.poses.items()
    }
    return Reposed(
        blocking,
        tuple(frames),
        rig.rest.body,
        _poses(rig, frames),
        posed,
        HandEdits(details, (), by_hand.curves),
        action,
    )
