"""The thresholds of configs/quality.toml."""

from dataclasses import dataclass
from functools import cache

from refpipe.core.shipped import read_toml, shipped


@dataclass(frozen=True)
class Limits:
    smallest_px: float
    frames_a_step: float
    limb_speed: list[float]
    needed_fps: list[float]
    hand_weight: float
    sharp: float
    blur: float
    softness: float
    contrast: float
    noise_share: float
    overlap_metres: float


@cache
def limits() -> Limits:
    return Limits(**read_toml(shipped("configs/quality.toml")))
