"""Push a gait towards a manner, with its feet still planted."""

from dataclasses import replace

import numpy as np

from refpipe.body.carry import COURSE, course, twist_of
from refpipe.body.feet import ankles_of, flat_foot, roll_of, rolled_to
from refpipe.body.holding.solve import held, with_feet_at
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, smooth
from refpipe.core.manner import Manner
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, heading, inverse, wrapped
from refpipe.core.skeleton import ARM, OUTWARD, SIDES, Pose, Side, bend_angle, sided

WIDEST_TWIST = np.radians(90)
FURTHEST_SWING = 1.2  # radians that an arm is swung further
ARMS = sided(ARM)
ABOVE_WAIST = ["chest", *ARMS]
WEIGHT_SHIFT: Seconds = 0.09  # from one foot to the other
TOP_OF_BOUNCE = 97  # a percentile, so that one high step does not set it
FLIES = 0.1  # a gait that is in the air for this share of the time is a run
# A full limp: the hips dip by this many legs, the chest rocks and bows by these degrees, and the foot drags.
LIMP_DIP, LIMP_ROCK, LIMP_BOW, LIMP_DRAG = 0.075, 17, 12, 0.08
PELVIS_TWIST = 0.45  # the most that is added, in radians
# Shares of a hunch: the pelvis tucks under it, and it shifts the weight as this much of a lean would.
PELVIS_TUCK, HUNCH_AS_LEAN = 0.2, 0.4
LIFT_AS_LEAN = 0.47  # the share of a hunch by which it tips the line from the hips to the shoulders
NECK_FOLLOWS = 0.8  # of the chest's bow
HIPS_BACK = 0.2  # legs, for each radian of lean
ELBOW_RANGE = (0.06, 2.5)  # radians
HALF_SWING: Seconds = (
    0.5  # a foot that is in the air at an end of the clip is taken to land this much beyond it
)
TIPTOE_SHARPNESS = 12  # per radian: how crisply a heel stops at its lowest
TIPTOE_RISE = 0.5  # the share of the ankles' rise that the hips follow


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
    return smooth(motion.planted("L").astype(float) - motion.planted("R"), WEIGHT_SHIFT / motion.step)


def _hips(motion: Motion, manner: Manner, facing: Array) -> Array:
    hips = motion.pose.hips
    swing = hips - _steady(motion, hips)
    # Legs cannot grow, so more bounce is taken below the top; a body in flight can go higher.
    aloft = smooth((~motion.planted("L") & ~motion.planted("R")).astype(float), COURSE / motion.step)
    top = np.percentile(swing[:, 2], TOP_OF_BOUNCE) * (1 - ease(aloft / FLIES))
    rise = (swing[:, 2] - top) * (manner.bounce - 1)
    sway = dot(swing, facing[..., 0]) * (manner.sway - 1)
    hurt = (support(motion) * np.sign(manner.limp)).clip(0) * abs(manner.limp)
    return np.asarray(
        hips
        + UP * (rise - (manner.crouch + LIMP_DIP * hurt) * motion.body.leg)[:, None]
        + facing[..., 0] * sway[:, None]
    )


def _trunk(motion: Motion, manner: Manner, facing: Array) -> Pose:
    pose, twist = motion.pose, twist_of(motion)
    more = min(manner.twist, max(1.0, WIDEST_TWIST / max(abs(twist).max(), 1e-3))) - 1
    swing = wrapped(heading(pose["pelvis"]) - heading(facing))
    # The legs hold the pelvis back, so the chest takes whatever it cannot.
    pelvis = PELVIS_TWIST * np.tanh(more * swing / PELVIS_TWIST)
    pose = pose.turned(["pelvis"], about(UP, pelvis)).turned(ABOVE_WAIST, about(UP, pelvis + more * twist))
    drop = np.arcsin(pose["pelvis"][:, 2, 0].clip(-1, 1))
    pose = pose.turned(
        ["pelvis"], turned_about(facing, FORWARD, (drop - _steady(motion, drop)) * (manner.hip_drop - 1))
    )
    hurt = (support(motion) * np.sign(manner.limp)).clip(0) * manner.limp
    rock = -np.radians(manner.rock) * support(motion) - np.radians(LIMP_ROCK) * hurt
    # A chest that is lifted stays over the hips, so the back under it leans forward by as much.
    lean = manner.lean - min(manner.hunch, 0) * LIFT_AS_LEAN
    bow = np.radians(lean + manner.hunch + LIMP_BOW * abs(hurt))
    chest = turned_about(facing, LEFT, bow) @ turned_about(facing, FORWARD, rock)
    pose = pose.turned(["pelvis"], turned_about(facing, LEFT, np.radians(lean - PELVIS_TUCK * manner.hunch)))
    pose = pose.turned(["chest", *sided(ARM[:1])], chest).turned(
        sided(ARM[1:]), turned_about(facing, FORWARD, rock / 2)
    )
    pose = pose.turned(
        ["neck"], turned_about(facing, LEFT, NECK_FOLLOWS * bow + np.radians(manner.head_down) / 2)
    )
    return pose.turned(["head"], turned_about(facing, LEFT, np.radians(manner.head_down)))


def bend_elbow(pose: Pose, side: Side, radians: Array | float) -> Pose:
    """Bend an elbow further, or less, but never backwards."""
    upper = pose[f"upper_arm.{side}"]
    bent = bend_angle(upper, pose[f"forearm.{side}"])
    return pose.turned(
        sided(ARM[2:], side), about(upper[..., 0], bent - np.clip(bent + radians, *ELBOW_RANGE))
    )


def _arms(motion: Motion, pose: Pose, manner: Manner, facing: Array) -> Pose:
    for side in SIDES:
        out, arm = OUTWARD[side][0], sided(ARM[1:], side)
        local = inverse(facing) @ motion.pose[f"upper_arm.{side}"]
        usual = rotations.nearest(smooth(local, 2 * COURSE / motion.step))
        swing = rotations.to_vector(local @ inverse(usual)) * (manner.arm_swing - 1)
        pose = pose.turned(
            arm, rotations.from_vector(apply(facing, FURTHEST_SWING * np.tanh(swing / FURTHEST_SWING)))
        )
        bent = bend_angle(pose[f"upper_arm.{side}"], pose[f"forearm.{side}"])
        pose = bend_elbow(
            pose,
            side,
            (bent - smooth(bent, 2 * COURSE / motion.step))
            * np.clip(manner.arm_swing - 1, -1, FURTHEST_SWING)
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


def _at_least(roll: Array, least: float) -> Array:
    """Keep a heel up, with no corner in its motion."""
    return np.asarray(np.logaddexp(roll * TIPTOE_SHARPNESS, least * TIPTOE_SHARPNESS) / TIPTOE_SHARPNESS)


def _feet(motion: Motion, pose: Pose, manner: Manner, facing: Array) -> tuple[Pose, Array]:
    ankles, leg = ankles_of(motion), motion.body.leg
    for column, side in enumerate(SIDES):
        down, foot = motion.planted(side), pose[f"foot.{side}"]
        if not down.any():
            continue
        landed = np.maximum.accumulate(np.where(down, motion.times, motion.times[0] - HALF_SWING))
        lands = np.minimum.accumulate(np.where(down, motion.times, motion.times[-1] + HALF_SWING)[::-1])[::-1]
        arc = np.sin(np.pi * (motion.times - landed) / np.maximum(lands - landed, 1e-6)) ** 2
        drag = LIMP_DRAG * max(manner.limp * OUTWARD[side][0], 0)
        ankles[:, column] += (
            np.outer(arc * (manner.lift - drag) * leg, UP)
            + apply(facing, OUTWARD[side]) * (manner.width / 2 + arc * drag)[:, None] * leg
        )
        if manner.tiptoe:
            raised = _at_least(roll_of(foot, flat_foot(foot)), np.radians(manner.tiptoe))
            foot, rise = rolled_to(motion.body, foot, raised)
            ankles[:, column] += rise
        splay = about(UP, OUTWARD[side][0] * np.radians(manner.toe_out))
        pose = pose.with_parts({f"foot.{side}": foot}).turned(sided(("thigh", "foot"), side), splay)
    return pose, ankles


def restyled(motion: Motion, manner: Manner) -> Motion:
    """Apply every dial but the three of timing: cadence, stance, and a limp's uneven beat."""
    if manner == Manner():
        return motion
    facing = course(motion)
    pose = _arms(motion, _trunk(motion, manner, facing), manner, facing)
    pose, ankles = _feet(motion, pose, manner, facing)
    hips = _hips(motion, manner, facing)
    hips[:, 2] += (ankles - ankles_of(motion))[..., 2].mean() * bool(manner.tiptoe) * TIPTOE_RISE
    # The hips move back under a forward lean, and each step covers more ground.
    hips -= (
        apply(facing, FORWARD)
        * np.radians(manner.lean + HUNCH_AS_LEAN * max(manner.hunch, 0))
        * HIPS_BACK
        * motion.body.leg
    )
    path = _steady(motion, motion.pose.hips) * [1, 1, 0]
    ahead = apply(facing, FORWARD)[:, None]
    further = (manner.step_length - 1) * (path - interpolate(max(motion.times[0], 0.0), motion.times, path))
    ankles += (
        further[:, None] + (manner.step_length - 1) * ahead * dot(ankles - path[:, None], ahead)[..., None]
    )
    return with_feet_at(replace(motion, pose=Pose(hips + further, pose.rotations)), ankles)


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
    return held(replace(motion, pose=pose))
