"""How wrong the network's output is: the loss that it learns from, and its errors in degrees."""

import torch
from torch import Tensor
from torch.nn import functional

from refpipe.solving.lifter.network import DOUBT, DOUBTED, HEIGHT, PLANTED, VECTOR_NAMES, VECTORS
from training.lifter.examples import COUNTS, examples
from training.lifter.filmed import Filmed
from training.lifter.model import Links, Weights, forward, link
from training.lifter.tensors import tensor

KINDS = [name.split(".")[0] for name in VECTOR_NAMES]  # whichever side each is on
# How much each vector's error counts. Those that move the whole body count most.
IMPORTANCE_OF = {
    "hips": 1, "trunk": 1.5, "shoulders": 1, "head": 0.3, "belly": 0.3, "ribs": 0.3, "thigh": 1.3,
    "shin": 1.3, "foot": 0.6, "upper_arm": 1.3, "forearm": 1.3, "face": 0.6, "thumb": 0.25, "up": 2,
    "velocity": 1.5,
}  # fmt: skip
IMPORTANCE = tensor([IMPORTANCE_OF[kind] for kind in KINDS])
JITTER_WEIGHT, HEIGHT_WEIGHT, PLANTED_WEIGHT, DOUBT_WEIGHT = 0.7, 0.7, 1.5, 0.04
SMALL_ERROR = 0.015  # about 1°. Smaller errors count as squares, larger ones as they are
ONE_AXIS = 0.7  # the share of an error across the view that lies along each of its two axes
STEEPEST_DOUBT = 6  # so that one gross error cannot swamp a step

REPORTED = {
    "legs": ("thigh", "shin"), "arms": ("upper_arm", "forearm"), "trunk": ("trunk",), "feet": ("foot",),
    "face": ("face",), "thumbs": ("thumb",), "up": ("up",),
}  # fmt: skip
FLOOR_WORK_LEGS = 0.55  # hips that are lower than this


def _vectors(columns: Tensor) -> Tensor:
    return columns[:, VECTORS].view(len(columns), -1, 3)


def _size(errors: Tensor) -> Tensor:
    return (errors.square().sum(-1) + SMALL_ERROR**2).sqrt()


def _doubt_loss(log_doubt: Tensor, errors: Tensor) -> Tensor:
    """This has the slope of a Laplace likelihood, capped. It moves the doubt, and not the vectors."""
    actual = torch.stack([errors[..., :2].norm(dim=-1) * ONE_AXIS, errors[..., 2].abs()], -1).flatten(1)
    slope = (1 - actual * (-log_doubt).exp()).clamp(min=-STEEPEST_DOUBT)
    return (log_doubt * slope.detach()).sum(1)


def loss(out: Tensor, answers: Tensor, links: Links) -> Tensor:
    errors = _vectors(out) - _vectors(answers)
    jitter = _size(errors - errors.roll(1, 0)) * links[1]
    planted = functional.binary_cross_entropy_with_logits(
        out[:, PLANTED], answers[:, PLANTED], reduction="none"
    )
    by_frame = (
        ((_size(errors) + JITTER_WEIGHT * jitter) * IMPORTANCE).sum(1)
        + HEIGHT_WEIGHT * (out[:, HEIGHT] - answers[:, HEIGHT]).abs()
        + PLANTED_WEIGHT * planted.sum(1)
        + DOUBT_WEIGHT * _doubt_loss(out[:, DOUBT], errors[:, :DOUBTED].detach())
    )
    return (by_frame * answers[:, COUNTS]).mean()


@torch.no_grad()
def report(weights: Weights, shots: Filmed) -> str:
    """Say the mean degrees off, unspoiled: for whole upright bodies, waist-up shots, and floor work."""
    inputs, answers = (values.flatten(0, 1) for values in examples(shots, 0))
    out = forward(weights, inputs, link([shots.length] * len(shots)))
    degrees = functional.cosine_similarity(_vectors(out), _vectors(answers), -1).clamp(-1, 1).acos().rad2deg()
    close, low = shots.close.repeat_interleave(shots.length), answers[:, HEIGHT] < FLOOR_WORK_LEGS
    lines = []
    for framing, frames in {"whole": ~close & ~low, "close": close, "floor": low}.items():
        if len(chosen := degrees[frames & (answers[:, COUNTS] > 0)]):
            means = (
                f"{part} {chosen[:, [kind in kinds for kind in KINDS]].mean():.1f}"
                for part, kinds in REPORTED.items()
            )
            lines.append(" ".join([framing, *means]))
    return " | ".join(lines)
