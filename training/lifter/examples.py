"""Turn filmed shots into the network's inputs, and the answers that it should give."""

import torch
from torch import Tensor

from refpipe.solving.lifter.features import MIRROR, OTHER_SIDE, READS, features
from refpipe.solving.lifter.network import HEIGHT, OTHER_VECTOR, VECTOR_MIRROR, VELOCITY_UNIT
from training.lifter.faultless import rays_through, swung
from training.lifter.filmed import Filmed
from training.lifter.spoil import blur, spoiled
from training.lifter.tensors import factor, happens, normal, steps, tensor, unit

COUNTS = HEIGHT + 1  # the answers' last column: 1 for a frame that is to be learned from
LONGEST_GAP = 12  # frames; refpipe leaves out longer gaps, rather than bridge them
# Radians by which the up that the network is told errs: when known, when assumed, and when far wrong.
KNOWN_UP_CHANCE, KNOWN_UP_SPREAD = 0.6, 0.025
NEARLY_LEVEL_CHANCE, NEARLY_LEVEL_SPREAD, TILTED_SPREAD = 0.8, 0.06, 0.25
LENS_SPREAD = 0.2  # the lens is only guessed, so the last feature, the body's angular size, is off too
LARGEST_INPUT = 8


def bridged(values: Tensor, kept: Tensor) -> tuple[Tensor, Tensor]:
    """Interpolate over the frames that are not kept. Also return how long each frame's gap is."""
    length, frame = kept.shape[1], steps(kept.shape[1])
    before = torch.where(kept, frame, -1).cummax(1).values
    after = torch.where(kept, frame, length).flip(1).cummin(1).values.flip(1)
    start = torch.where(before < 0, after, before).clamp(0, length - 1)
    end = torch.where(after == length, before, after).clamp(0, length - 1)
    share, shots = ((frame - start) / (end - start).clamp(min=1)).clamp(0, 1), steps(len(kept))[:, None]
    return torch.lerp(values[shots, start], values[shots, end], share[..., None, None]), after - before


def _told_up(count: int) -> tuple[Tensor, Tensor]:
    """Return the up that the network is told, and whether it is told to trust it."""
    known = happens(KNOWN_UP_CHANCE, count)
    assumed_spread = torch.where(happens(NEARLY_LEVEL_CHANCE, count), NEARLY_LEVEL_SPREAD, TILTED_SPREAD)
    spread = torch.where(known, KNOWN_UP_SPREAD, assumed_spread)
    return unit(tensor([0, 0, 1]) + normal(count, 3) * spread[:, None]), known.float()


def _in_world(readings: Tensor, rotation: Tensor) -> tuple[Tensor, Tensor]:
    """Return the rays, and BlazePose's own 3D, which looks straight at the hips."""
    rays = rays_through(readings[..., :2])
    to_hips = unit(rays[:, :, :2].mean(2, keepdim=True))
    return rays @ rotation, swung(readings[..., 3:], to_hips) @ rotation


def examples(shots: Filmed, spoiling: float) -> tuple[Tensor, Tensor]:
    """Return (shots, frames, columns) of each. Half of the shots are mirrored.

    The answers are laid out as the network's output is, with COUNTS in place of the doubts.
    """
    readings, seen, count = shots.readings[:, :, READS].float(), shots.seen, len(shots)
    readings[..., :2] += shots.centre
    if spoiling:
        readings, seen = spoiled(shots, readings, spoiling)
    readings, gap = bridged(readings, seen)
    rays, world = _in_world(readings, shots.rotation)
    up, velocity = tensor([0.0, 0, 1]).expand(*seen.shape, 1, 3), shots.velocity[:, :, None].float()
    vectors = torch.cat([shots.vectors.float(), up, velocity / VELOCITY_UNIT], 2)

    flip = happens(0.5, count, 1, 1)
    rays, world = (
        torch.where(flip[..., None], v[:, :, OTHER_SIDE] * tensor(MIRROR), v) for v in (rays, world)
    )
    vectors = torch.where(flip[..., None], vectors[:, :, OTHER_VECTOR] * tensor(VECTOR_MIRROR), vectors)
    visibility = torch.where(flip, readings[:, :, OTHER_SIDE, 2], readings[..., 2])
    planted = torch.where(flip, shots.planted.flip(2), shots.planted).float()

    inputs, view = features(rays, world, visibility, seen.float(), *_told_up(count), torch, blur)
    inputs[..., -1] *= factor(LENS_SPREAD, count, 1)
    height, counts = shots.height[..., None].float(), (gap < LONGEST_GAP)[..., None]
    answers = torch.cat([(vectors @ view.mT).flatten(2), planted, height, counts], -1)
    return inputs.nan_to_num().clamp(-LARGEST_INPUT, LARGEST_INPUT), answers.nan_to_num()
