"""What a perfect tracker would read of a shot. Lengths are in metres."""

import torch
from torch import Tensor
from torch.linalg import cross

from refpipe.solving.lifter.features import PAIRS
from refpipe.solving.lifter.network import BONES, VECTOR_NAMES
from training.lifter.filmed import Filmed
from training.lifter.tensors import tensor, unit

# Where BlazePose puts the landmarks that are not joints.
ANKLE_OVER_SOLE, HEEL_BEHIND, TOE_AHEAD = 0.06, 0.055, 0.16
KNUCKLES_PAST_WRIST, KNUCKLE_ASIDE, THUMB_ASIDE = 0.08, 0.02, 0.03
EARS_APART, EYES_APART, EYES_AHEAD, NOSE_AHEAD = 0.14, 0.06, 0.07, 0.1
PLAINLY_VISIBLE = 0.97


def rays_through(points: Tensor) -> Tensor:
    return unit(torch.cat([points, torch.ones_like(points[..., :1])], -1))


def swung(vectors: Tensor, sight: Tensor) -> Tensor:
    """Turn vectors as the camera's axis must turn to lie along `sight`."""
    axis = cross(tensor([0.0, 0, 1]).expand_as(sight), sight)
    return vectors + cross(axis, vectors) + cross(axis, cross(axis, vectors)) / (1 + sight[..., 2:])


def _landmarks(shots: Filmed) -> Tensor:
    """Return those that the lifter reads, from the hips, in the camera's axes."""
    vectors, leg = shots.vectors.float() @ shots.rotation.mT, shots.leg[:, None, None, None]

    def one(name: str) -> Tensor:
        vector = vectors[:, :, VECTOR_NAMES.index(name), None]
        return vector * BONES[name] * leg if name in BONES else vector

    def both(name: str) -> Tensor:
        return torch.cat([one(f"{name}.L"), one(f"{name}.R")], 2)

    sides, face, thumb, foot = tensor([[0.5], [-0.5]]), one("face"), both("thumb"), unit(both("foot"))
    hip, shoulder = one("hips") * sides, one("trunk") + one("shoulders") * sides
    knee, elbow = hip + both("thigh"), shoulder + both("upper_arm")
    ankle, wrist = knee + both("shin"), elbow + both("forearm")
    sole = ankle + unit(cross(cross(foot, both("shin")), foot)) * ANKLE_OVER_SOLE
    knuckles = wrist + unit(both("forearm")) * KNUCKLES_PAST_WRIST
    head, across_head = one("trunk") + one("head"), unit(cross(one("head"), face)) * sides
    points = {"hip": hip, "knee": knee, "ankle": ankle, "shoulder": shoulder, "elbow": elbow, "wrist": wrist}
    points |= {
        "heel": sole - foot * HEEL_BEHIND,
        "toe": sole + foot * TOE_AHEAD,
        "ear": head + across_head * EARS_APART,
        "pinky": knuckles - thumb * KNUCKLE_ASIDE,
        "index": knuckles + thumb * KNUCKLE_ASIDE,
        "thumb": knuckles + thumb * THUMB_ASIDE,
        "eye": head + face * EYES_AHEAD + across_head * EYES_APART,
    }
    return torch.cat([*(points[name] for name in PAIRS), head + face * NOSE_AHEAD], 2)


def faultless(shots: Filmed) -> Tensor:
    points, sight = _landmarks(shots), rays_through(shots.centre)
    from_lens = points + sight * shots.away[..., None, None]
    visibility = torch.full_like(points[..., :1], PLAINLY_VISIBLE)
    world = swung(points, sight * tensor([-1, -1, 1]))
    return torch.cat([from_lens[..., :2] / from_lens[..., 2:], visibility, world], -1).nan_to_num()
