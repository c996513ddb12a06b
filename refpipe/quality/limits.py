"""The thresholds of configs/quality.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache

from refpipe.core.resources import shipped


@dataclass(frozen=True)
class Limits:
    smallest_px: float
    limb_speed: list[float]
    needed_fps: list[float]
    sharp: float
    blur: float
    softness: float
    contrast: float
    noise_share: float
    overlap_metres: float


@cache
def limits() -> Limits:
    return Limits(**tomllib.loads(shipped("configs/quality.toml").read_text("utf-8")))
