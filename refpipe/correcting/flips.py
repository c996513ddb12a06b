"""Solve a part the other way in depth. A bone that comes towards the lens looks the same as one that goes
away.
"""

from dataclasses import replace

import numpy as np

from refpipe.body.holding.solve import held
from refpipe.body.limbs import limb_turns
from refpipe.core.arrays import Array, Seconds, across, dot, ease, norm, runs, unit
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
BESIDE: Seconds = 0.1  # a doubt this near the frame is the one that is meant
FURTHEST: Seconds = 1.0  # where nothing is doubted, a flip reaches no further than this each way
BLEND: Seconds = 0.12  # into the flipped pose, outside its stretch
CORRECTED = 0.5  # the confidence that a flipped part leaves its pose


def _mirrored(direction: Array, sight: Array) -> Array:
    return np.asarray(direction - 2 * sight * dot(direction, sight)[:, None])


def _onto_ray(start: Array, old: Array, sight: Array, eye: Array, flipped: bool) -> Array:
    """Return the bone from `start` that ends on the line of sight to its old end."""
    sideways = across(eye - start, sight)
    depth = np.sqrt((norm(old) ** 2 - norm(sideways) ** 2).clip(0)) * np.sign(dot(old, sight))
    return np.asarray(unit(sideways + sight * (-depth if flipped else depth)[:, None]) * norm(old)[:, None])


def _limb_flipped(motion: Motion, eye: Array, kind: str, side: str) -> tuple[Pose, Array]:
    """Return the pose with a limb turned over throughout, and how deep its bones went before."""
    (limb, *flips), pose, at = LIMBS[kind], motion.pose, motion.joints()
    points = [at[f"{joint}.{side}"] for joint in JOINTS[limb]]
    start, bones, depths = points[0], [], []
    for parent, child, flipped in zip(points, points[1:], flips, strict=False):
        sight = unit(child - eye)
        bones.append(_onto_ray(start, child - parent, sight, eye, flipped))
        depths.append(dot(child - parent, sight) * flipped)
        start = start + bones[-1]
    upper, lower, *end = sided(ARM[1:] if limb == "arm" else LEG, SIDES[side == "R"])
    hinge = apply(between(points[1] - points[0], bones[0]), pose[upper][..., 0])
    lengths = float(norm(bones[0][0])), float(norm(bones[1][0]))
    turns = limb_turns(bones[0], bones[1], lengths, hinge, 1 if limb == "leg" else -1)
    carried = turns[1] @ inverse(pose[lower])
    return pose.with_parts({upper: turns[0], lower: turns[1]}).turned(end, carried), np.array(depths).T


def _part_flipped(motion: Motion, eye: Array, part: str) -> tuple[Pose, Array]:
    parts, axis = TURNED[part]
    at = motion.joints()
    direction = at["collar"] - at["hips"] if part == "trunk" else apply(motion.pose[parts[0]], axis)
    sight = unit(at["hips"] - eye)
    turn = between(direction, _mirrored(direction, sight))
    return motion.pose.turned(parts, turn), dot(direction, sight)[:, None]


def _stretch(motion: Motion, doubt: Array, depths: Array, time: Seconds) -> slice:
    """Return the doubtful stretch at a moment; if there is none, all in which the part points the
    same way.
    """
    now, near = int(abs(motion.times - time).argmin()), abs(motion.times - time) <= BESIDE
    for first, stop in runs(doubt >= DOUBT_LIMIT):
        if near[first:stop].any():
            return slice(min(first, now), max(stop, now + 1))
    deepest = depths[:, abs(depths[now]).argmax()]
    alike = (deepest * deepest[now] >= 0) & (abs(motion.times - motion.times[now]) <= FURTHEST)
    return next(slice(first, stop) for first, stop in runs(alike) if first <= now < stop)


def flipped(
    motion: Motion, camera: Camera, part: str, time: Seconds
) -> tuple[Motion, tuple[Seconds, Seconds]]:
    """Turn a part over around a moment, still matching the picture. Also return from when until when."""
    kind, _, side = part.partition(".")
    eye, limb = camera.at(motion.times).position, LIMBS[kind][0] if side else "trunk"
    pose, depths = _limb_flipped(motion, eye, kind, side) if side else _part_flipped(motion, eye, part)
    column = DOUBTED_PARTS.index(f"{limb}.{side}" if side else limb)
    stretch = _stretch(motion, motion.doubt[:, column], depths, time)
    start, end = motion.times[stretch][[0, -1]].tolist()
    share = 1 - ease(abs(motion.times - motion.times.clip(start, end)) / BLEND)
    turns = mix(motion.pose.rotations, pose.rotations, np.tile(share[:, None], len(PARTS)))
    doubt, confidence = motion.doubt.copy(), motion.confidence.copy()
    doubt[stretch, column] = 0
    confidence[stretch] = np.maximum(confidence, CORRECTED * (doubt.max(1) < DOUBT_LIMIT))[stretch]

    # What the wrong limb seemed to rest on, or to hold, it did not. A foot that is stood on still is.
    ends = [f"{joint}.{side}" for joint in (("hand",) if limb == "arm" else ("knee", "foot"))]
    kept = (
        one
        for one in motion.contacts
        if one in motion.plants
        or one.declared
        or not (one.overlaps(start, end) and any(map(one.involves, ends)))
    )
    pose = Pose(motion.pose.hips, turns)
    return held(replace(motion, pose=pose, doubt=doubt, confidence=confidence, contacts=tuple(kept))), (
        start,
        end,
    )
