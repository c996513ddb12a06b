"""Solve a part the other way in depth. A bone that comes towards the lens looks the same as one that goes
away.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from refpipe.body.holding.picture import held_as_pictured
from refpipe.body.limbs import limb_turns
from refpipe.core.arrays import Array, Seconds, across, dot, ease, norm, unit
from refpipe.core.contacts import Span
from refpipe.core.memory import remembered
from refpipe.core.motion import DOUBT_LIMIT, DOUBTED_PARTS, Motion
from refpipe.core.rotations import FORWARD, LEFT, apply, between, inverse, mix
from refpipe.core.scene import Camera
from refpipe.core.skeleton import ARM, LEG, PARTS, SIDES, Pose, sided

# Whether each part turns over the upper and the lower bone of its limb.
LIMBS = {
    "arm": ("arm", True, True),
    "hand": ("arm", False, True),
    "leg": ("leg", True, True),
    "knee": ("leg", True, False),
    "foot": ("leg", False, True),
}
JOINTS = {"arm": ("shoulder", "elbow", "wrist"), "leg": ("hip", "knee", "ankle")}
# The parts that turn with each of the others, and the axis that is turned over: a trunk's length, and so on.
TURNED = {
    "trunk": (["pelvis", "chest", "clavicle.L", "clavicle.R"], np.cross(FORWARD, LEFT)),
    "hips": (["pelvis"], LEFT),
    "head": (["head"], FORWARD),
}
BESIDE: Seconds = 0.1  # the animator has vouched for the part this near the frame
# In lengths of a bone. The two ways meet where they are this near, and a flip never goes on past that.
MEET = 0.25
# It goes on while the part is this near its pose at the frame, since it is then wrong in the same way. Beyond
# that it ends where it jumps least, and each second costs this much for each length that the pose has moved.
ALIKE, UNLIKE_COSTS = 0.3, 8.0
BLEND: Seconds = 0.12  # into the flipped pose, outside its stretch
CORRECTED = 0.5  # the confidence that a flipped part leaves its pose


def _mirrored(direction: Array, sight: Array) -> Array:
    return np.asarray(direction - 2 * sight * dot(direction, sight)[:, None])


def _onto_ray(start: Array, old: Array, sight: Array, eye: Array, flipped: bool) -> Array:
    """Return the bone from `start` that ends on the line of sight to its old end."""
    sideways = across(eye - start, sight)
    depth = np.sqrt((norm(old) ** 2 - norm(sideways) ** 2).clip(0)) * np.sign(dot(old, sight))
    return np.asarray(unit(sideways + sight * (-depth if flipped else depth)[:, None]) * norm(old)[:, None])


def _limb_flipped(motion: Motion, eye: Array, kind: str, side: str) -> Pose:
    """Return the pose with a limb turned over throughout."""
    (limb, *flips), pose, at = LIMBS[kind], motion.pose, motion.joints()
    points = [at[f"{joint}.{side}"] for joint in JOINTS[limb]]
    start, bones = points[0], []
    for parent, child, flipped in zip(points, points[1:], flips, strict=False):
        sight = unit(child - eye)
        bones.append(_onto_ray(start, child - parent, sight, eye, flipped))
        start = start + bones[-1]
    upper, lower, *end = sided(ARM[1:] if limb == "arm" else LEG, SIDES[side == "R"])
    hinge = apply(between(points[1] - points[0], bones[0]), pose[upper][..., 0])
    lengths = float(norm(bones[0][0])), float(norm(bones[1][0]))
    turns = limb_turns(bones[0], bones[1], lengths, hinge, 1 if limb == "leg" else -1)
    carried = turns[1] @ inverse(pose[lower])
    return pose.with_parts({upper: turns[0], lower: turns[1]}).turned(end, carried)


def _part_flipped(motion: Motion, eye: Array, part: str) -> Pose:
    parts, axis = TURNED[part]
    at = motion.joints()
    direction = at["collar"] - at["hips"] if part == "trunk" else apply(motion.pose[parts[0]], axis)
    sight = unit(at["hips"] - eye)
    turn = between(direction, _mirrored(direction, sight))
    return motion.pose.turned(parts, turn)


def _pointing(pose: Pose, part: str) -> Array:
    """Return (n, k, 3): the directions that flipping a part turns over."""
    kind, _, side = part.partition(".")
    if not side:
        return np.asarray(apply(pose[TURNED[part][0][0]], TURNED[part][1])[:, None])
    limb, *flips = LIMBS[kind]
    bones = compress(ARM[1:] if limb == "arm" else LEG, flips)
    return np.stack([pose[f"{bone}.{side}"][..., 2] for bone in bones], 1)


def _stretch(motion: Motion, turned: Pose, part: str, time: Seconds) -> slice:
    """Return the samples around a moment in which the part is wrong in the same way as it is there."""
    now, (was, other) = (
        int(abs(motion.times - time).argmin()),
        (_pointing(pose, part) for pose in (motion.pose, turned)),
    )
    costs = UNLIKE_COSTS * (norm(was - was[now]).max(1) - ALIKE) * motion.step
    jump = norm(other - was).max(1)
    seen, ends = next(stretch for stretch in motion.stretches if now < stretch.stop), []
    for last, way in ((seen.start, -1), (seen.stop - 1, 1)):
        walk = np.arange(now, last + way, way)
        walk = walk[: 1 + min(np.flatnonzero(jump[walk] < min(MEET, jump[now] / 2)), default=len(walk))]
        ends.append(walk[(np.cumsum(costs[walk]) + jump[walk] * (walk != last)).argmin()])
    return slice(ends[0], ends[1] + 1)


@remembered
def flipped(
    motion: Motion, camera: Camera, part: str, time: Seconds
) -> tuple[Motion, tuple[Seconds, Seconds]]:
    """Turn a part over around a moment, still matching the picture. Also return from when until when."""
    kind, _, side = part.partition(".")
    eye = camera.at(motion.times).position
    pose = _limb_flipped(motion, eye, kind, side) if side else _part_flipped(motion, eye, part)
    start, end = motion.times[_stretch(motion, pose, part, time)][[0, -1]].tolist()
    share = 1 - ease(abs(motion.times - motion.times.clip(start, end)) / BLEND)
    turns = mix(motion.pose.rotations, pose.rotations, np.tile(share[:, None], len(PARTS)))

    # Where the wrong limb seemed to rest, it did not. A plant and a grip still hold.
    ends = [f"{joint}.{side}" for joint in (("hand",) if kind in ("arm", "hand") else ("knee", "foot"))]
    wrong = [
        one for one in motion.rests if one.part in ends and one.overlaps(start, end) and not one.declared
    ]
    draft = replace(
        motion,
        pose=Pose(motion.pose.hips, turns),
        contacts=tuple(one for one in motion.contacts if one not in wrong),
    )
    solved = held_as_pictured(draft, camera, [Span(start - BLEND, end + BLEND)])
    if kind in ("arm", "hand") and not any(one.involves(ends[0]) for one in draft.contacts):
        arm = {name: solved.pose[name] for name in sided(ARM[1:], SIDES[side == "R"])}
        solved = replace(draft, pose=draft.pose.with_parts(arm))  # a free arm changes nothing else
    return solved, (start, end)


def reassured(motion: Motion, part: str, time: Seconds) -> Motion:
    """Take the doubt off a flipped part at the frame that the animator was looking at, and no further."""
    if part not in DOUBTED_PARTS or part.startswith("hand"):  # the rest of its limb may still be wrong
        return motion
    doubt, near = motion.doubt.copy(), abs(motion.times - time) <= BESIDE
    doubt[near, DOUBTED_PARTS.index(part)] = 0
    vouched = CORRECTED * (near & (doubt.max(1) < DOUBT_LIMIT))
    return replace(motion, doubt=doubt, confidence=np.maximum(motion.confidence, vouched))
