"""Keep hands, knees, seat and back in place between the keys of a spline pass, by adding breakdowns."""

import bpy
import numpy as np

from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.controls import evaluated
from refpipe.blender.rigs.protocol import Rig
from refpipe.body.flesh import FLESH
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.contacts import OtherPart, covered, joint_of
from refpipe.core.rotations import UP
from refpipe.core.skeleton import SIDES

# In legs: how far a held joint may drift, and how far any joint may sink into its own flesh at the floor.
DRIFT, SINK = 0.003, 0.015
NEAR_THE_FLOOR = 0.25
# Gripping hands may part this many times as far as a held joint may drift: nothing still is beside them.
GRIP_SLACK = 4
# From the wrist to the fingertips, in lengths of the hand up to its knuckles.
FINGERTIPS = 1.8
# The bone that starts at each joint.
BONES = {
    "hip": "thigh",
    "knee": "shin",
    "ankle": "foot",
    "shoulder": "upper_arm",
    "elbow": "forearm",
    "wrist": "hand",
}
JOINTS = [f"{joint}.{side}" for joint in BONES for side in SIDES]


def contact_ends(performance: Performance) -> set[int]:
    """Return the frames on which a contact starts or ends."""
    spans = (performance.blocking.frames_within(one.start, one.end) for one in performance.holds)
    return {frame for span in spans for frame in span or ()}


def _joints(rig: Rig, performance: Performance, frame: int) -> dict[str, Array]:
    bpy.context.scene.frame_set(frame)
    posed = evaluated(rig.armature)
    at = {
        joint: np.array(
            posed.matrix_world @ posed.pose.bones[rig.joints[BONES[joint[:-2]] + joint[-2:]]].head
        )
        + performance.removed(frame)
        for joint in JOINTS
    }
    for side in SIDES:
        hand = posed.pose.bones[rig.joints[f"hand.{side}"]]
        move = np.array(posed.matrix_world @ hand.matrix @ hand.bone.matrix_local.inverted())[:3, :3]
        along = unit(move @ rig.rest.parts[f"hand.{side}"] @ -UP)
        at[f"fingers.{side}"] = at[f"wrist.{side}"] + along * FINGERTIPS * rig.rest.body.hand
    return at | {"hips": (at["hip.L"] + at["hip.R"]) / 2, "collar": (at["shoulder.L"] + at["shoulder.R"]) / 2}


def _suspects(performance: Performance) -> list[int]:
    """Return the frames on which something rests, or more than the feet is near the floor."""
    blocking, motion = performance.blocking, performance.motion
    frames = np.arange(blocking.keys[0].frame, blocking.keys[-1].frame + 1)
    times, at = blocking.time_of(frames), motion.joints()
    lowest = np.min([at[joint][:, 2] for joint in JOINTS if not joint.startswith("ankle")], 0)
    low = np.interp(times, motion.times, lowest) < performance.floor + NEAR_THE_FLOOR * motion.body.leg
    return list(
        frames[np.convolve(low | covered(performance.holds, times), np.ones(3), "full")[1:-1] > 0].tolist()
    )


def frames_astray(rig: Rig, performance: Performance, keyed: set[int]) -> set[int]:
    """Play the action, and return the worst frame between each two keys that let a contact slip or a joint
    sink.
    """
    leg = performance.motion.body.leg
    played = {frame: _joints(rig, performance, frame) for frame in _suspects(performance)}
    faults = {
        frame: max(
            performance.floor + FLESH.get(j[:-2], 0) * (j[:-2] in BONES) * leg - point[2]
            for j, point in at.items()
        )
        / (SINK * leg)
        for frame, at in played.items()
    }
    for one in performance.holds:
        first, last = performance.blocking.frames_within(one.start, one.end) or (0, -1)
        inside = [frame for frame in played if first <= frame <= last]
        path = np.array([played[frame][one.joint] for frame in inside])
        if inside and isinstance(one.target, OtherPart):
            other = np.array([played[frame][joint_of(one.target.part)] for frame in inside])
            path = norm(path - other)[:, None] / GRIP_SLACK
        for frame, place in zip(inside, path, strict=True):
            faults[frame] = max(faults[frame], float(norm(place - path[0])) / (DRIFT * leg))
    keys, worst = sorted(keyed), dict[int, int]()
    held = {
        f
        for hold in performance.blocking.holds
        if hold.kind != "double-support"
        for f in range(hold.start, hold.end)
    }
    for frame in sorted(faults, key=lambda frame: faults[frame]):
        if faults[frame] > 1 and frame not in keyed and frame not in held:
            worst[int(np.searchsorted(keys, frame))] = frame
    return set(worst.values())
