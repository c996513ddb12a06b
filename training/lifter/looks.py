"""Draw the light, the scenery and the camera's faults for each shot of a batch.

A uniform number that is raised to a power is mostly small, and now and then large.
"""

import torch
from torch import Tensor

from training.lifter.camera import BODY_METRES
from training.lifter.staging import Staged
from training.lifter.tensors import DEVICE, factor, happens, normal, tensor, uniform, unit

# The sun's direction before it is made unit: its height, and how much it keeps behind the camera.
LEAST_SUN_RISE, SUN_RISE_RANGE, SUN_BEHIND_CAMERA, LOWEST_SUN = 0.4, 1.5, 0.6, 0.2
# Spreads are standard deviations of a logarithm.
WHITE_BALANCE_SPREAD, EXPOSURE_SPREAD, DIM_CHANCE, DIMMEST = 0.07, 0.3, 0.12, 1.3
BRIGHTEST_SUN, SUN_TINT_SPREAD, LEAST_AMBIENT, AMBIENT_RANGE = 1.2, 0.08, 0.35, 0.55
WALL_SPREADS, GROUND_SPREADS = (0.25, 0.06), (0.35, 0.1)  # of brightness, and of tint
# Textures a radian of wall, for a body of unit height; a metre of ground; and across an avatar's own.
WALL_SCALE, WALL_SCALE_SPREAD, WALL_SCALE_BODIES = 0.3, 0.4, (0.2, 0.7)
GROUND_LOG_SCALE, GROUND_SCALE_SPREAD, PRINT_LOG_SCALE, PRINT_SCALE_SPREAD = -1.7, 0.5, 0.3, 0.6
NEAREST_WALL, WALL_RANGE = 1.5, 20  # metres behind the subject
MOST_SHINE, MOST_HAZE, GAMMA_SPREAD = 0.15, 0.25, 0.13
LEAST_BLUR_PX, BLUR_RANGE_PX, LEAST_NOISE, NOISE_RANGE = 0.3, 1.5, 0.002, 0.025

# Something may stand in front of the subject. Its sizes are in body heights.
POST_CHANCE, BOX_CHANCE, DESK_CHANCE = 0.025, 0.045, 0.03
BOX_SPREAD, LEAST_HALF_BOX, HALF_BOX_RANGE, POST_THINNER = 0.25, 0.03, 0.1, 3
HIGHEST_DESK, DESK_RANGE = 0.04, 0.45  # over the hips, and how much lower it may be
OUT_OF_SIGHT = 9.0  # focal lengths


def _sun(shots: Staged[Tensor]) -> Tensor:
    count, ahead = len(shots.eye), shots.rotation[:, 0, 2]
    around = normal(count, 3) * tensor([1, 1, 0])
    rise = tensor([0, 0, 1]) * (LEAST_SUN_RISE + SUN_RISE_RANGE * uniform(count, 1))
    sun = unit(around + rise - ahead * SUN_BEHIND_CAMERA)
    sun[:, 2].clamp_(min=LOWEST_SUN)
    return unit(sun)


def _exposure(count: int) -> Tensor:
    tint = factor(WHITE_BALANCE_SPREAD, count, 3) * factor(EXPOSURE_SPREAD, count, 1)
    return tint / (happens(DIM_CHANCE, count, 1) * DIMMEST * uniform(count, 1)).exp()


def _surface(exposure: Tensor, brightness_spread: float, tint_spread: float) -> Tensor:
    return (
        exposure.sqrt() * factor(brightness_spread, len(exposure), 1) * factor(tint_spread, len(exposure), 3)
    )


def _obstacle(shots: Staged[Tensor]) -> Tensor:
    """Return the edges in the picture of a post, a box or a desk; mostly, of nothing."""
    count, tall, hips = len(shots.eye), shots.tall[:, None], shots.region.mean(1)[:, :2]
    centre = hips + normal(count, 2) * tall * BOX_SPREAD
    half, kind = tall * (LEAST_HALF_BOX + uniform(count, 2) * HALF_BOX_RANGE), uniform(count, 1)
    desk_top = hips[:, 1:] + tall * (uniform(count, 1) * DESK_RANGE - HIGHEST_DESK)
    far, x, half_post = torch.full_like(kind, OUT_OF_SIGHT), centre[:, :1], half[:, :1] / POST_THINNER
    edges = torch.cat([centre - half, centre + half], 1) * (kind < POST_CHANCE + BOX_CHANCE)
    edges = torch.where(kind < POST_CHANCE, torch.cat([x - half_post, -far, x + half_post, far], 1), edges)
    return torch.where(kind > 1 - DESK_CHANCE, torch.cat([-far, desk_top, far, far], 1), edges)


def draw_looks(shots: Staged[Tensor], backdrops: int) -> dict[str, Tensor]:
    """Return the fields of `Look` in kernels.cu, in its order."""
    count, tall = len(shots.eye), shots.tall[:, None]
    sun, exposure, obstacle = _sun(shots), _exposure(count), _obstacle(shots)

    def backdrop() -> Tensor:
        return torch.randint(backdrops, (count, 1), device=DEVICE).float()

    return {
        "eye": shots.eye,
        "sun": sun,
        "light": exposure * uniform(count, 1) * BRIGHTEST_SUN * factor(SUN_TINT_SPREAD, count, 3),
        "ambient": exposure * (LEAST_AMBIENT + AMBIENT_RANGE * uniform(count, 1)),
        "wall_tint": _surface(exposure, *WALL_SPREADS),
        "ground_tint": _surface(exposure, *GROUND_SPREADS),
        "edges": shots.edges,
        "box": obstacle,
        "floor": shots.floor[:, None],
        "avatar": shots.avatar[:, None],
        "wall": backdrop(),
        "ground": backdrop(),
        "print": backdrop(),
        "wall_scale": factor(WALL_SCALE_SPREAD, count, 1) * WALL_SCALE / tall.clamp(*WALL_SCALE_BODIES),
        "ground_scale": (normal(count, 1) * GROUND_SCALE_SPREAD + GROUND_LOG_SCALE).exp(),
        "print_scale": (normal(count, 1) * PRINT_SCALE_SPREAD + PRINT_LOG_SCALE).exp(),
        "reach": BODY_METRES / tall + NEAREST_WALL + uniform(count, 1) ** 2 * WALL_RANGE,
        "turn": uniform(count, 1),
        "shine": uniform(count, 1) ** 2 * MOST_SHINE,
        "contrast": uniform(count, 1),
        "blur": LEAST_BLUR_PX + uniform(count, 1) ** 3.5 * BLUR_RANGE_PX,
        "noise": LEAST_NOISE + uniform(count, 1) ** 3 * NOISE_RANGE,
        "gamma": factor(GAMMA_SPREAD, count, 1),
        "haze": uniform(count, 1) ** 4 * MOST_HAZE,
    }
