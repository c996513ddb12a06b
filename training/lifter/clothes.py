"""Give each avatar another build, other hands and, mostly, other clothes. Lengths are in metres."""

import torch
from torch import Tensor

from training.lifter.cast import Cast
from training.lifter.scenery import TEXTURE_PX
from training.lifter.tensors import happens, normal, pick, ramp, uniform

CHANGE_CHANCE, SHIRTLESS_CHANCE, MATCHING_CHANCE = 0.75, 0.04, 0.15
# Where a sleeve and a trouser leg end, as shares of the limb.
SLEEVES, HEMS = (-0.02, 0.25, 0.25, 0.35, 0.7, 2.0, 2.0), (0.22, 0.35, 0.5, 0.75, 2.0, 2.0, 2.0)
HIGHEST_WAIST, WAIST_RANGE = 0.13, 0.2  # over the hip joints, and how much lower a top may hang
WAIST_BLEND, CUFF_BLEND, HEM_BLEND = 0.02, 0.03, 0.02
TOP_PRINTS, TROUSER_PRINTS = (0, 0, 0.3, 0.8), (0, 0, 0, 0.3)  # how strongly a print shows
STRONGEST_FOLDS = 1.3
# Most clothes are dark, and many are nearly grey.
DARKEST, BRIGHTNESS_RANGE, DARK_BIAS, TINT_SPREADS, MOST_TINT = 0.05, 0.85, 1.8, (0.04, 0.15, 0.5), 1.6
TROUSER_SHADE, PALEST_FLESH = 0.75, 0.88

BUILD_SPREAD, HEAVY_CHANCE, HEAVIEST, THINNEST = 0.6, 0.12, 2.5, -1.2  # in units of build
TRUNK_SWELL, BELLY_SWELL, ARM_SWELL, LEG_SWELL = 0.007, 0.01, 0.004, 0.007  # for each of those units
BELLY_REACH, LEG_TAPER = 0.17, 1.2
LUMP_WAVES, LUMP_RADIANS_A_METRE, TALLEST_LUMP, LOOSEST, SLEEVE_LOOSENESS = 4, 14, 0.004, 0.02, 0.7
SLEEVE_THICKNESS, TROUSER_THICKNESS = 0.003, 0.008  # what a limb loses when it is bared
HAND_CURLS = (0, 1, 1, 1, 2, 3, 3)  # flat, relaxed, cupped, a fist


def _colour(count: int) -> Tensor:
    brightness = uniform(count, 1, 1) ** DARK_BIAS * BRIGHTNESS_RANGE + DARKEST
    return brightness * (normal(count, 1, 3) * pick(TINT_SPREADS, count, 1, 1)).exp().clamp(max=MOST_TINT)


def _down_arm(cast: Cast) -> Tensor:
    shoulder, wrist = cast.joint("LeftArm", 0), cast.joint("LeftHand", 0)
    return (cast.points[..., 0].abs() - shoulder) / (wrist - shoulder)


def _down_leg(cast: Cast) -> Tensor:
    hip, ankle = cast.joint("LeftUpLeg", 2), cast.joint("LeftFoot", 2)
    return (hip - cast.points[..., 2]) / (hip - ankle)


def _flesh(cast: Cast, skins: Tensor, avatars: Tensor) -> Tensor:
    """Return about the colour of each avatar's hands."""
    column, row = (cast.uv * (TEXTURE_PX - 1)).long().unbind(-1)
    colours, hand = skins[avatars[:, None], row, column, :3] / 255, cast.part("Hand")[..., None]
    mean = (colours * hand).sum(1, keepdim=True) / hand.sum(1, keepdim=True)
    return mean * (PALEST_FLESH + (1 - PALEST_FLESH) * uniform(len(avatars), 1, 1))


def _cut(cast: Cast) -> tuple[Tensor, Tensor]:
    """Return which points are over the waist, and which the new clothes leave bare."""
    count = len(cast.points)
    waist = cast.joint("LeftUpLeg", 2) + HIGHEST_WAIST - uniform(count, 1) * WAIST_RANGE
    top = ramp((cast.points[..., 2] - waist) / WAIST_BLEND)
    past_cuff = ramp((_down_arm(cast) - pick(SLEEVES, count, 1)) / CUFF_BLEND)
    past_hem = ramp((_down_leg(cast) - pick(HEMS, count, 1)) / HEM_BLEND)
    return top, ramp(top * (past_cuff + happens(SHIRTLESS_CHANCE, count, 1)) + (1 - top) * past_hem)


def _paint(cast: Cast, top: Tensor, bare: Tensor, flesh: Tensor) -> Tensor:
    count = len(top)
    trousers = _colour(count) * TROUSER_SHADE
    shirt = torch.where(happens(MATCHING_CHANCE, count, 1, 1), trousers, _colour(count))
    body = torch.lerp(torch.lerp(trousers, shirt, top[..., None]), flesh, bare[..., None])
    shod = ramp(cast.part("Foot", "Toe") * 2 - 0.6)
    return torch.lerp(body, _colour(count), shod[..., None]).clamp(max=1)


def _swell(cast: Cast, bare: Tensor) -> Tensor:
    """Return how far each point moves out along its normal."""
    count, down_leg = len(bare), _down_leg(cast)
    arm, leg, trunk = cast.part("Arm"), cast.part("Leg"), cast.part("Spine", "Hips", "Shoulder")
    from_navel = (cast.points[..., 2] - cast.joint("Spine", 2)) / BELLY_REACH
    belly = trunk * torch.exp(-(from_navel**2)) * (1 + ramp(-cast.normals[..., 1]))
    build = normal(count, 1) * BUILD_SPREAD + happens(HEAVY_CHANCE, count, 1) * uniform(count, 1) * HEAVIEST
    waves = cast.points @ (normal(count, 3, LUMP_WAVES) * LUMP_RADIANS_A_METRE)
    lumps = torch.sin(waves + uniform(count, 1, LUMP_WAVES) * 6).sum(-1) * uniform(count, 1) * TALLEST_LUMP
    swell = (1 - bare) * (trunk + arm * SLEEVE_LOOSENESS + leg) * (lumps + uniform(count, 1) ** 3 * LOOSEST)
    legs = leg * LEG_SWELL * (LEG_TAPER - down_leg)
    for part in (trunk * TRUNK_SWELL, belly * BELLY_SWELL, arm * ARM_SWELL, legs):
        swell += part * (build + normal(count, 1) * BUILD_SPREAD).clamp(min=THINNEST)
    return swell - bare * (arm * SLEEVE_THICKNESS + leg * TROUSER_THICKNESS * ramp(down_leg * 2))


def _curl(cast: Cast) -> Tensor:
    count = len(cast.points)
    which = torch.where(cast.points[..., 0] > 0, pick(HAND_CURLS, count, 1), pick(HAND_CURLS, count, 1))
    return cast.curls.gather(2, which[..., None, None].expand(-1, -1, 1, 3))[:, :, 0]


def dress(cast: Cast, skins: Tensor, avatars: Tensor) -> tuple[Tensor, Tensor]:
    """Return the new points of a cast of these avatars, and each point's `Cloth`, as kernels.cu has it."""
    count, flesh = len(avatars), _flesh(cast, skins, avatars)
    top, bare = _cut(cast)
    paint, changed = _paint(cast, top, bare, flesh), happens(CHANGE_CHANCE, count, 1)
    bare = bare * changed
    cover = ramp(2 - 4 * cast.part("Head", "Neck", "Hand")) * changed
    pattern = top * pick(TOP_PRINTS, count, 1) + (1 - top) * pick(TROUSER_PRINTS, count, 1)
    folds = uniform(count, 1) * STRONGEST_FOLDS
    cloth = torch.cat(
        [cast.uv, paint, torch.stack([cover, (1 - bare) * pattern, (1 - bare) * folds], -1)], -1
    )
    points = cast.points + cast.normals * _swell(cast, bare)[..., None] + _curl(cast)
    return points.contiguous(), cloth
