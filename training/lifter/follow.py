"""Track a batch of rendered shots as refpipe tracks footage, so that the lifter meets the same mistakes.

Readings are (shots, frames, 33, 6): x and y in focal lengths, visibility, and BlazePose's own 3D.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from refpipe.core.filmed import track
from refpipe.core.filmed.track import LANDMARKS, LEGS
from refpipe.solving.observe import OVERRULE
from refpipe.tracking.logs import OUTSIDE_VISIBILITY
from refpipe.tracking.models.networks import PRESENT
from refpipe.tracking.opinions import CROSSED_FITS_BETTER, HEAVY_WEIGHT, SLIP_HEIGHTS
from training.lifter.blazepose import BlazePose
from training.lifter.camera import CROP_RADII
from training.lifter.render import leaning
from training.lifter.staging import Staged
from training.lifter.tensors import happens, normal, ramp, steps, tensor

type Render = Callable[[int, Tensor], Tensor]

OTHER_LEG = track.MIRRORED[LEGS].tolist()
# The subject is lost when the crop is this share of a side away, or its size is off by this logarithm.
ASTRAY_SIDES, ASTRAY_LOG_SIZE = 0.3, 0.8
# A crop whose lean has less than this cosine with the body's is righted by the detector, by this chance.
ASKEW, RIGHTED_CHANCE = 0.3, 0.1
DETECTOR_SIZE_SPREAD, CROP_JITTER = 0.1, 0.004  # in sides
FORESIGHT = 0.8  # how much of the subject's next move the crop anticipates
UNBLENDED_CHANCE = 0.05  # draft quality takes no second opinion


def _sight(model: BlazePose, crops: Tensor, regions: Tensor, mirrored: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Return one frame's readings, whether anyone is there, and where to look next."""
    points, visibility, world, presence = model.read(crops, mirrored)
    turn = leaning(regions).mT
    points = points @ turn * regions[:, 2, None, None] + regions[:, None, :2]
    hips, reach = points[:, LANDMARKS], points[:, LANDMARKS + 1] - points[:, LANDMARKS]
    side, lean = CROP_RADII * reach.norm(dim=1, keepdim=True), torch.atan2(reach[:, :1], -reach[:, 1:])
    readings = [points[:, :LANDMARKS], visibility[..., None], world[..., :2] @ turn, world[..., 2:]]
    return torch.cat(readings, -1), presence > PRESENT, torch.cat([hips, side, lean], 1)


def _on_subject(regions: Tensor, true: Tensor) -> Tensor:
    strayed = (regions - true)[:, :2].norm(dim=1) > ASTRAY_SIDES * true[:, 2]
    return ~strayed & ((regions[:, 2] / true[:, 2]).log().abs() < ASTRAY_LOG_SIZE)


def _next_regions(following: Tensor, seen: Tensor, true: Tensor, true_next: Tensor) -> Tensor:
    """The true regions stand in for the detector, which would find a lost subject afresh."""
    count = len(seen)
    afresh = ~seen | (((following - true)[:, 3].cos() < ASKEW) & happens(RIGHTED_CHANCE, count))
    detected = true * (1 + normal(count, 4) * tensor([0, 0, DETECTOR_SIZE_SPREAD, 0]))
    regions = torch.where(afresh[:, None], detected, following)
    regions[:, :2] += (true_next - true)[:, :2] * FORESIGHT + normal(count, 2) * regions[:, 2:3] * CROP_JITTER
    return regions


def _read(
    render: Render, true: Tensor, full: BlazePose, heavy: BlazePose, heavy_every: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the full model's readings, the heavy one's of every few frames, and which are seen."""
    last, regions = true.shape[1] - 1, true[:, 0]
    quick, careful, seen = {}, {}, {}
    for frame in [0, *range(last + 1)]:  # the first is read twice, to settle the crop
        crops = render(frame, regions)
        quick[frame], present, following = _sight(full, crops, regions, frame % 2 == 1)
        if frame % heavy_every == 0:
            second, agreed, _ = _sight(heavy, crops, regions, frame // heavy_every % 2 == 1)
            careful[frame] = torch.where(agreed[:, None, None], second, quick[frame])
        seen[frame] = present & _on_subject(following, true[:, frame])
        regions = _next_regions(following, seen[frame], true[:, frame], true[:, min(frame + 1, last)])
    stacks = [torch.stack(list(by_frame.values()), 1) for by_frame in (quick, careful, seen)]
    return stacks[0].nan_to_num(), stacks[1].nan_to_num(), stacks[2]


def _crossed(readings: Tensor) -> Tensor:
    crossed = readings.clone()
    crossed[:, :, LEGS] = readings[:, :, OTHER_LEG]
    return crossed


def blended(quick: Tensor, careful: Tensor, every: int, tall: Tensor) -> Tensor:
    """As `blend` in refpipe.tracking.opinions."""
    first, crossed = quick[:, ::every], _crossed(careful)
    gaps = [(reading - first)[:, :, LEGS, :2].norm(dim=-1).sum(-1) for reading in (careful, crossed)]
    change = torch.where((gaps[1] < CROSSED_FITS_BETTER * gaps[0])[..., None, None], crossed, careful) - first
    steady = change * (change[..., :2].norm(dim=-1, keepdim=True) < SLIP_HEIGHTS * tall[:, None, None, None])
    at = (steps(quick.shape[1]) / every).clamp(max=first.shape[1] - 1)
    spread = torch.lerp(steady[:, at.long()], steady[:, at.ceil().long()], at.frac()[:, None, None])
    spread[:, ::every] = change
    return quick + HEAVY_WEIGHT * spread


def unswapped(readings: Tensor, tall: Tensor) -> Tensor:
    """As `leg_swaps` in refpipe.solving.observe."""
    gap = (readings[:, :, LEGS[::2], :2] - readings[:, :, LEGS[1::2], :2]) / tall[:, None, None, None]
    gap, sign, overrule = gap[..., None, None, None], tensor([1, -1]), tensor([0, OVERRULE])
    off = gap[:, :-2] / 2 * sign[:, None, None] - gap[:, 1:-1] * sign[:, None] + gap[:, 2:] / 2 * sign
    cost, choices = (overrule[:, None] + overrule).expand(len(gap), 2, 2), []
    for jolts in off.norm(dim=3).mean(2).unbind(1):
        cost, choice = (cost[..., None] + jolts + overrule).min(1)
        choices.append(choice)
    last, shots = cost.flatten(1).argmin(1), steps(len(gap))
    path = [last % 2, last // 2]
    for choice in reversed(choices):
        path.append(choice[shots, path[-1], path[-2]])
    return torch.where(torch.stack(path[::-1], 1)[..., None, None] > 0, _crossed(readings), readings)


def follow(
    render: Render, shots: Staged[Tensor], full: BlazePose, heavy: BlazePose, heavy_every: int
) -> tuple[Tensor, Tensor]:
    """Return the readings, and in which frames the subject was seen."""
    quick, careful, seen = _read(render, shots.region, full, heavy, heavy_every)
    draft = happens(UNBLENDED_CHANCE, len(quick), 1, 1, 1)
    readings = unswapped(
        torch.where(draft, quick, blended(quick, careful, heavy_every, shots.tall)), shots.tall
    )
    points, edges = readings[..., :2], shots.edges[:, None, None]
    outside = ((points < edges[..., :2]) | (points > edges[..., 2:])).any(-1)
    readings[..., 2] = ramp(readings[..., 2]) * torch.where(outside, OUTSIDE_VISIBILITY, 1)
    return readings, seen
