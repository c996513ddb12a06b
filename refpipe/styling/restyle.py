"""Push a motion towards a manner, with its feet still planted."""

from dataclasses import replace

import numpy as np

from refpipe.body.carry import COURSE, course, twist_of
from refpipe.body.clearance import clear_arms
from refpipe.body.feet import ankle_over_ball, ankles_of, flat_foot, plant_feet, roll_of, settle_plants
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, smooth
from refpipe.core.manner import Manner
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, heading, inverse, wrapped
from refpipe.core.skeleton import ARM, OUTWARD, SIDES, Pose, Side, bend_angle, sided

WIDEST_TWIST = np.radians(90)
# The most that an arm is swung further, in radians. Outside a gait, more would aim it somewhere else.
FURTHER = {True: 1.2, False: 0.15}
DEEPER = 0.2  # the most that a crouch is deepened, in legs
ARMS = sided(ARM)
ABOVE_WAIST = ["chest", *ARMS]


def turned_about(facing: Array, axis: Array, radians: Array | float) -> Array:
    """Return a turn about one of the body's own axes."""
    return about(apply(facing, axis), np.broadcast_to(radians, len(facing)))


def _steady(motion: Motion, values: Array) -> Array:
    """Return values without their swing from step to step."""
    padded = np.pad(
        values, [(len(values) - 1,) * 2] + [(0, 0)] * (values.ndim - 1), "reflect", reflect_type="odd"
    )
    return smooth(padded, COURSE / motion.step)[len(values) - 1 : 2 * len(values) - 1]


def support(motion: Motion) -> Array:
    """Return 1 while the weight is on the left foot and -1 on the right, changing smoothly."""
    return smooth(motion.planted("L").astype(float) - motion.planted("R"), 0.09 / motion.step)


def _hips(motion: Motion, manner: Manner, facing: Array) -> Array:
    hips = motion.pose.hips
    swing = hips - _steady(motion, hips)
    # Legs cannot grow, so more bounce is taken below the top; a body in flight can go higher.
    aloft = smooth((~motion.planted("L") & ~motion.planted("R")).astype(float), COURSE / motion.step)
    rise = (swing[:, 2] - np.percentile(swing[:, 2], 97) * (1 - ease(aloft / 0.1))) * (manner.bounce - 1)
    sway = dot(swing, facing[..., 0]) * (manner.sway - 1)
    hurt = (support(motion) * np.sign(manner.limp)).clip(0) * abs(manner.limp)
    return np.asarray(
        hips
        + UP * (rise - (manner.crouch + 0.035 * hurt) * motion.body.leg)[:, None]
        + facing[..., 0] * sway[:, None]
    )


def _action_rise(motion: Motion, more: float) -> tuple[Array, Array]:
    """Return how far to move the hips, and the feet, for deeper crouches and higher jumps."""
    height, down, leg = motion.pose.hips[:, 2], motion.planted("L") | motion.planted("R"), motion.body.leg
    if not down.any():
        return 0 * height, 0 * height
    flight = (height - np.interp(motion.times, motion.times[down], height[down])).clip(0) * more
    stood = np.interp(motion.times, motion.times[down], (height - ankles_of(motion)[..., 2].min(1))[down])
    dip = (np.percentile(stood, 75) - stood).clip(0)
    room = DEEPER * leg * (1 - dip / (0.6 * leg)).clip(0.05)
    return flight - room * np.tanh(dip * more / room), flight


def _trunk(motion: Motion, manner: Manner, facing: Array) -> Pose:
    pose, twist = motion.pose, twist_of(motion)
    more = min(manner.twist, max(1.0, WIDEST_TWIST / max(abs(twist).max(), 1e-3))) - 1
    swing = wrapped(heading(pose["pelvis"]) - heading(facing))
    # The legs hold the pelvis back, so the chest takes whatever it cannot.
    pelvis = 0.45 * np.tanh(more * swing / 0.45)
    pose = pose.turned(["pelvis"], about(UP, pelvis)).turned(ABOVE_WAIST, about(UP, pelvis + more * twist))
    drop = np.arcsin(pose["pelvis"][:, 2, 0].clip(-1, 1))
    pose = pose.turned(
        ["pelvis"], turned_about(facing, FORWARD, (drop - _steady(motion, drop)) * (manner.hip_drop - 1))
    )
    hurt = (support(motion) * np.sign(manner.limp)).clip(0) * manner.limp
    rock = -np.radians(manner.rock) * support(motion) - np.radians(9) * hurt
    bow = np.radians(manner.lean + manner.hunch + 5 * abs(hurt))
    chest = turned_about(facing, LEFT, bow) @ turned_about(facing, FORWARD, rock)
    pose = pose.turned(["pelvis"], turned_about(facing, LEFT, np.radians(manner.lean - 0.2 * manner.hunch)))
    pose = pose.turned(["chest", *sided(ARM[:1])], chest).turned(
        sided(ARM[1:]), turned_about(facing, FORWARD, rock / 2)
    )
    pose = pose.turned(["neck"], turned_about(facing, LEFT, 0.8 * bow + np.radians(manner.head_down) / 2))
    return pose.turned(["head"], turned_about(facing, LEFT, np.radians(manner.head_down)))


def bend_elbow(pose: Pose, side: Side, radians: Array | float) -> Pose:
    """Bend an elbow further, or less, but never backwards."""
    upper = pose[f"upper_arm.{side}"]
    bent = bend_angle(upper, pose[f"forearm.{side}"])
    return pose.turned(sided(ARM[2:], side), about(upper[..., 0], bent - np.clip(bent + radians, 0.06, 2.5)))


def _arms(motion: Motion, pose: Pose, manner: Manner, facing: Array, most: float) -> Pose:
    for side in SIDES:
        out, arm = OUTWARD[side][0], sided(ARM[1:], side)
        local = inverse(facing) @ motion.pose[f"upper_arm.{side}"]
        usual = rotations.nearest(smooth(local, 2 * COURSE / motion.step))
        swing = rotations.to_vector(local @ inverse(usual)) * (manner.arm_swing - 1)
        pose = pose.turned(arm, rotations.from_vector(apply(facing, most * np.tanh(swing / most))))
        bent = bend_angle(pose[f"upper_arm.{side}"], pose[f"forearm.{side}"])
        pose = bend_elbow(
            pose,
            side,
            (bent - smooth(bent, 2 * COURSE / motion.step)) * np.clip(manner.arm_swing - 1, -1, most)
            + np.radians(manner.elbow_bend),
        )
        pose = pose.turned(
            arm,
            turned_about(facing, LEFT, -np.radians(manner.arms_forward))
            @ turned_about(facing, FORWARD, out * np.radians(manner.arms_out)),
        )
        pose = pose.turned(
            [f"clavicle.{side}"], turned_about(pose["chest"], FORWARD, out * np.radians(manner.shrug))
        )
    return pose


def _feet(motion: Motion, pose: Pose, manner: Manner, facing: Array) -> tuple[Pose, Array]:
    ankles, leg = ankles_of(motion), motion.body.leg
    for column, side in enumerate(SIDES):
        down, foot = motion.planted(side), pose[f"foot.{side}"]
        if not down.any():
            continue
        landed = np.maximum.accumulate(np.where(down, motion.times, motion.times[0] - 0.5))
        lands = np.minimum.accumulate(np.where(down, motion.times, motion.times[-1] + 0.5)[::-1])[::-1]
        arc = np.sin(np.pi * (motion.times - landed) / np.maximum(lands - landed, 1e-6)) ** 2
        drag = 0.05 * max(manner.limp * OUTWARD[side][0], 0)
        ankles[:, column] += (
            np.outer(arc * (manner.lift - drag) * leg, UP)
            + apply(facing, OUTWARD[side]) * (manner.width / 2 + arc * drag)[:, None] * leg
        )
        flat = flat_foot(foot, 0.0)
        roll = roll_of(foot, flat)
        raised = np.logaddexp(roll * 12, np.radians(manner.tiptoe) * 12) / 12 if manner.tiptoe else roll
        ankles[:, column] += ankle_over_ball(motion.body, flat, raised) - ankle_over_ball(
            motion.body, flat, roll
        )
        splay = about(UP, OUTWARD[side][0] * np.radians(manner.toe_out))
        pose = pose.with_parts({f"foot.{side}": about(flat[..., 0], raised - roll) @ foot}).turned(
            sided(("thigh", "foot"), side), splay
        )
    return pose, ankles


def replanted(motion: Motion, pose: Pose, ankles: Array) -> Motion:
    """Return a motion with a new pose, whose feet follow these ankles."""
    draft = replace(motion, pose=pose)
    return clear_arms(plant_feet(replace(draft, plants=settle_plants(draft, ankles)), ankles))


def restyled(motion: Motion, manner: Manner, is_gait: bool = True) -> Motion:
    """Apply every dial but the three of timing: cadence, stance, and a limp's uneven beat."""
    if manner == Manner():
        return motion
    facing = course(motion)
    pose, ankles = _feet(
        motion,
        _arms(motion, _trunk(motion, manner, facing), manner, facing, FURTHER[is_gait]),
        manner,
        facing,
    )
    hips = _hips(motion, manner if is_gait else replace(manner, bounce=1), facing)
    if not is_gait:
        rise, flight = _action_rise(motion, manner.bounce - 1)
        hips[:, 2] += rise
        ankles[..., 2] += flight[:, None]
    hips[:, 2] += (ankles - ankles_of(motion))[..., 2].mean() * bool(manner.tiptoe) * 0.5
    # The hips move back under a forward lean, and each step covers more ground.
    hips -= apply(facing, FORWARD) * np.radians(manner.lean + 0.4 * manner.hunch) * 0.2 * motion.body.leg
    path = _steady(motion, motion.pose.hips) * [1, 1, 0]
    ahead = apply(facing, FORWARD)[:, None]
    further = (manner.step_length - 1) * (path - interpolate(max(motion.times[0], 0.0), motion.times, path))
    ankles += (
        further[:, None] + (manner.step_length - 1) * ahead * dot(ankles - path[:, None], ahead)[..., None]
    )
    return replanted(motion, Pose(hips + further, pose.rotations), ankles)


def overlapped(motion: Motion, beat: Seconds, split: tuple[float, float, float]) -> Motion:
    """Let the chest trail the hips by the secondary share of a beat; arms and head by the tertiary more."""
    facing, pose = course(motion), motion.pose
    secondary, tertiary = (beat * share / max(sum(split), 1e-6) for share in split[1:])
    for parts, delay in (
        (["chest", *sided(ARM[:1])], secondary),
        (["neck", "head", *sided(ARM[1:])], secondary + tertiary),
    ):
        earlier = motion.times - delay
        turn, before = (
            facing @ inverse(rotations.nearest(interpolate(earlier, motion.times, facing))),
            motion.at(earlier),
        )
        pose = pose.with_parts({part: turn @ before[part] for part in parts})
    return clear_arms(replace(motion, pose=pose))
