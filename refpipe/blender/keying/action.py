"""Key a performance as an animator would have: whole poses, stepped or splined."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.channels import Channels, channels_of
from refpipe.blender.keying.curves import (
    Channel,
    Point,
    assign,
    bone_path,
    hold_poses,
    new_action,
    switch_path,
    write,
)
from refpipe.blender.keying.euler import use_euler
from refpipe.blender.keying.handwork.overlay import OwnKeys, overlay
from refpipe.blender.keying.performance import Nudges, Performance
from refpipe.blender.keying.spline import feet as spline
from refpipe.blender.keying.spline.breakdowns import add_breakdowns
from refpipe.blender.keying.spline.contacts import contact_ends, frames_astray
from refpipe.blender.keying.spline.handover import beside_an_idle, follow_the_way, root_at
from refpipe.blender.keying.spline.inbetweens import find_nudges
from refpipe.blender.keying.spline.legs import leg_frames, lower_body
from refpipe.blender.keying.spline.slopes import fit_handles, fly_freely, hold_still
from refpipe.blender.rigs.controls import Controls, Setting, one_of
from refpipe.blender.rigs.protocol import Rig
from refpipe.core.blocking import Key
from refpipe.core.options import travels
from refpipe.core.skeleton import SIDES

KEY_TYPES = {
    "contact": "EXTREME",
    "down": "EXTREME",
    "passing": "BREAKDOWN",
    "up": "EXTREME",
    "extreme": "EXTREME",
    "hold": "MOVING_HOLD",
}
# Poses that tell the story are extremes, those that lead in and out of them are plain, and the rest
# breakdowns.
ROLE_TYPES = {"anticipation": "KEYFRAME", "follow-through": "KEYFRAME", "breakdown": "BREAKDOWN"}
DOUBTED_TYPE = "JITTER"  # which the dope sheet draws small and green


def key_type(key: Key) -> str:
    return ROLE_TYPES.get(key.role or "", KEY_TYPES[key.kind])


def travelled(rig: Rig, performance: Performance, controls: Controls, frame: int) -> Controls:
    """Add the travel that the poses leave out: to the root, or with none to whatever travels."""
    if rig.root:
        return controls | {rig.root: root_at(rig, rig.root, performance, frame)}
    travel = performance.carried(frame) - performance.removed(frame)
    return controls | {
        name: Setting(controls[name].rotation, controls[name].location + rig.shift(name, travel))
        for name in rig.travelling()
    }


def _key_poses(rig: Rig, performance: Performance, nudges: Nudges) -> dict[int, Controls]:
    frames = [key.frame for key in performance.blocking.keys]
    solved = rig.solve(performance.played(np.array(frames), nudges))
    poses = {frame: one_of(solved, number) for number, frame in enumerate(frames)}
    # A hold that does not drift repeats the controls of the key that has its pose.
    for frame, posed in performance.blocking.repeats.items():
        poses[frame] = poses[frame if performance.drifts_on(frame) else posed]
    if performance.blocking.cycle_frames:
        poses[max(poses)] = poses[min(poses)]
    return {frame: travelled(rig, performance, controls, frame) for frame, controls in poses.items()}


def _breakdowns(rig: Rig, performance: Performance, frames: list[int], nudges: Nudges) -> dict[int, Controls]:
    """Return whole poses for these frames, less any foot that is planted, which has keys of its own."""
    if not frames:
        return {}
    solved = rig.solve(performance.played(np.array(frames), nudges))
    poses = {frame: one_of(solved, number) for number, frame in enumerate(frames)}
    if not rig.root:
        poses = {frame: travelled(rig, performance, controls, frame) for frame, controls in poses.items()}
    if not rig.feet:
        return poses
    for span in filter(
        None, (spline.planted_frames(performance, plant) for plant in performance.motion.plants)
    ):
        for frame in (frame for frame in frames if span.covers(frame)):
            poses[frame] = {
                n: s for n, s in poses[frame].items() if n not in rig.controls_of(f"foot.{span.side}")
            }
    return poses


def _switch_channels(rig: Rig, performance: Performance, kinds: dict[int, str]) -> Channels:
    """Key every switch. An arm is on IK from the key on which its hand is held to the next."""
    frames = np.array(sorted(kinds))
    times = performance.moments(frames)
    on_ik = {switch: performance.hand_held(side, times) for side in SIDES for switch in rig.ik_switch(side)}
    on_ik = on_ik if travels(performance.options.parts) else {}  # another action's hips would leave it behind
    channels = {}
    for switch, value in rig.switches(performance.options.arms, performance.options.legs).items():
        values = np.where(on_ik.get(switch, False), 0, np.full(len(frames), value))
        points = {int(frame): Point(values[n, None], kinds[frame]) for n, frame in enumerate(frames)}
        channels[switch_path(*switch)] = Channel(switch_path(*switch), switch[0], points=points)
    return channels


def _mark_doubts(rig: Rig, performance: Performance, channels: Channels) -> None:
    for key in performance.blocking.keys:
        doubted = {name for part in key.doubts for name in rig.controls_of(part)}
        for channel in (channel for channel in channels.values() if channel.group in doubted):
            channel.points[key.frame] = replace(channel.points[key.frame], kind=DOUBTED_TYPE)


def _performed(rig: Rig, performance: Performance) -> dict[int, Controls]:
    """Return the pose of every frame."""
    keys = performance.blocking.keys
    frames = np.arange(keys[0].frame, keys[-1].frame + 1)
    solved = rig.solve(performance.played(frames))
    return {
        frame: travelled(rig, performance, one_of(solved, n), frame)
        for n, frame in enumerate(frames.tolist())
    }


def _shape_curves(rig: Rig, performance: Performance, channels: Channels, performed: Channels) -> None:
    """Aim a shot's handles. Feet on IK have rules of their own, which keep them planted."""
    feet = {name for side in SIDES for name in rig.controls_of(f"foot.{side}")} if rig.feet else set()
    paths = (path for path, channel in performed.items() if channel.group not in (*feet, rig.root))
    fit_handles(performance, [(channels[path], performed[path]) for path in paths])


def _give_way(
    rig: Rig, performance: Performance, channels: Channels, own: OwnKeys, planted: list[spline.Planted]
) -> None:
    """Put the animator's keys in place of refpipe's."""
    still = {
        name: [range(span.first, span.last + 1) for span in planted if span.side == side]
        for side in SIDES
        for name in rig.controls_of(f"foot.{side}")
    }
    keys = {key.frame for key in performance.blocking.keys}
    overlay(channels, own, keys, still, "BEZIER" if performance.options.splined else "CONSTANT")


def _all_channels(
    rig: Rig, performance: Performance, nudges: Nudges, between: set[int], performed: Channels
) -> tuple[Channels, list[spline.Planted]]:
    """Return the action's channels, with whole breakdowns on the frames `between` its keys."""
    kinds = dict.fromkeys(between, "BREAKDOWN") | {
        key.frame: key_type(key) for key in performance.blocking.keys
    }
    poses = _key_poses(rig, performance, nudges)
    planted = []
    if performance.options.splined and rig.feet:
        planted = spline.add_foot_breakdowns(rig.feet, performance, poses, nudges)
        keyed = {key.frame for key in performance.blocking.keys}
        poses = {
            f: controls for f, controls in poses.items() if f in keyed or not performance.blocking.is_held(f)
        }
    for frame, controls in _breakdowns(rig, performance, sorted(between), nudges).items():
        poses[frame] = controls | poses.get(frame, {})
    if performance.options.splined and not rig.feet:
        legs, frames = lower_body(rig), leg_frames(performance)
        for frame, controls in _breakdowns(rig, performance, frames, nudges).items():
            poses.setdefault(frame, {name: controls[name] for name in controls if name in legs})
    trunk = {rig.centre, *rig.controls_of("trunk")}
    for frame, controls in _breakdowns(rig, performance, beside_an_idle(performance), nudges).items():
        poses[frame] = {name: controls[name] for name in controls if name in trunk} | poses.get(frame, {})
    channels = channels_of(
        rig.armature, poses, kinds, "BEZIER" if performance.options.splined else "CONSTANT", {}
    )
    _mark_doubts(rig, performance, channels)
    channels |= _switch_channels(rig, performance, kinds)
    if performance.options.splined:
        spline.set_foot_slopes(rig, performance, channels, planted)
        if performance.way:
            follow_the_way(rig, performance, channels, planted)
        elif rig.root:
            channels[bone_path(rig.root, ".location")].interpolation = "LINEAR"
    if performed:
        _shape_curves(rig, performance, channels, performed)
    return channels, planted


def put_on_euler(rig: Rig, performance: Performance) -> None:
    with rig.posing(rig.switches(performance.options.arms, performance.options.legs)):
        use_euler(rig, list(_key_poses(rig, performance, {}).values()))


def key_action(rig: Rig, performance: Performance, name: str, own: OwnKeys | None = None) -> bpy.types.Action:
    """Key a new action, and make it the rig's own. Any keys of the animator's `own` stand as they are."""
    performance = replace(performance, frozen=frozenset(own.posed if own else ()))
    blocking, cyclic = performance.blocking, bool(performance.blocking.cycle_frames)
    switches, keyed = (
        rig.switches(performance.options.arms, performance.options.legs),
        {key.frame for key in blocking.keys},
    )
    action, splined = new_action(rig.armature, name), performance.options.splined and len(keyed) > 1

    def rewrite(nudges: Nudges, between: set[int]) -> tuple[Channels, list[spline.Planted]]:
        rig.armature.animation_data.action = None
        rig.reset(switches)
        channels, planted = _all_channels(rig, performance, nudges, between, performed)
        if own:
            _give_way(rig, performance, channels, own, planted)
        if performed:
            fly_freely(performance, channels[bone_path(rig.centre, ".location")])
        if splined:
            hold_still(blocking, channels.values())
        write(action, list(channels.values()), cyclic)
        assign(rig.armature, action)
        return channels, planted

    with rig.posing(switches):
        # A cycle's keys are few and even, and Blender's own handles close its loop.
        performed = (
            channels_of(rig.armature, _performed(rig, performance), {}, "", {})
            if splined and not cyclic
            else {}
        )
        between = {f for f in contact_ends(performance) - keyed if splined and not blocking.is_held(f)}
        channels, planted = rewrite({}, between)
        while splined and (astray := frames_astray(rig, performance, keyed | between)):
            between |= astray
            channels, planted = rewrite({}, between)
        if splined and rig.feet:
            played, fixed = (rig, rig.feet, performance, action), own.frames if own else set()
            if rig.character is rig and (nudges := find_nudges(*played, channels, planted, fixed)):
                channels, planted = rewrite(nudges, between)
            if rig.character is not rig or (cyclic and blocking.action == "walk"):  # its keys had to stay
                add_breakdowns(*played, channels, planted, fixed)
    if performance.options.on > 1:
        hold_poses(action, blocking.keys[0].frame, performance.options.on)
    for key in blocking.keys:
        action.pose_markers.new(key.marker).frame = key.frame
    if cyclic or blocking.handover:
        action.use_frame_range, action.use_cyclic = True, cyclic
        action.frame_start, action.frame_end = blocking.keys[0].frame, blocking.keys[-1].frame
    assign(rig.armature, action)
    return action
