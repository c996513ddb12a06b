"""Keep elbows and hands out of the ribs and hips."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, dot, norm, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import apply, from_vector, inverse
from refpipe.core.skeleton import ARM, SIDES, Body, Pose, Side, joints, sided

ARM_RADIUS = 0.1  # of the forearm's length
# An arm is swung no further than this to clear the body; more would be another pose.
WIDEST_SWING = np.radians(30)
# In lengths of the belly: how far the trunk reaches below the hips, and over how much it fades at its ends.
SEAT, FADES = 0.35, 0.2
CORE = 0.05  # of its radius: nearer to the spine, there is no telling which way is out
SWING_BLUR = 0.03  # seconds


def _ways_out(body: Body, pose: Pose, side: Side) -> tuple[Array, Array]:
    """Return points along an arm from its shoulder, and the shortest move out of the trunk for each."""
    at = joints(body, pose)
    elbow, wrist = at[f"elbow.{side}"], at[f"wrist.{side}"]
    points = np.stack([elbow, (elbow + wrist) / 2, wrist, at[f"grip.{side}"]])
    radii = np.array([body.trunk_width, body.trunk_depth]) / 2 + ARM_RADIUS * body.forearm
    out = np.zeros_like(points)
    for part, base, low, high in (
        ("pelvis", "hips", -SEAT * body.belly, body.belly),
        ("chest", "waist", 0.0, 0.9 * body.ribs),
    ):
        local = apply(inverse(pose[part]), points - at[base])
        depth = np.maximum(norm(local[..., :2] / radii), CORE)
        fade = (np.minimum(local[..., 2] - low, high - local[..., 2]) / (FADES * body.belly) + 1).clip(0, 1)
        push = apply(pose[part], local * [1, 1, 0] * (np.maximum(1 / depth - 1, 0) * fade)[..., None])
        out = np.where((norm(push) > norm(out))[..., None], push, out)
    return points - at[f"shoulder.{side}"], out


def depth_inside(motion: Motion) -> Array:
    """Return how far, in metres, either arm is inside the trunk at each sample."""
    return np.asarray(np.max([norm(_ways_out(motion.body, motion.pose, side)[1]) for side in SIDES], (0, 1)))


def clear_arms(motion: Motion) -> Motion:
    """Swing each arm from the shoulder until it is outside the trunk. Elbows keep their bend."""
    pose, samples = motion.pose, np.arange(len(motion.times))
    for side in SIDES:
        swing, start = np.zeros((len(samples), 3)), pose
        for _ in range(6):
            arms, out = _ways_out(motion.body, pose, side)
            if norm(out).max() < 1e-3:
                break
            deepest = norm(out).argmax(0)
            arm, way = arms[deepest, samples], out[deepest, samples]
            swing += smooth(np.cross(arm, way) / (dot(arm, arm)[:, None] + 1e-3), SWING_BLUR / motion.step)
            swing = unit(swing) * np.minimum(norm(swing), WIDEST_SWING)[:, None]
            pose = start.turned(sided(ARM[1:], side), from_vector(swing))
    return replace(motion, pose=pose)
