"""HDR to an ordinary picture."""

from functools import cache

import cv2
import numpy as np

from refpipe.core.arrays import Array

PQ, HLG = 16, 18  # transfer characteristics, as H.273 numbers them; phones' Dolby Vision is HLG
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
WHITE_NITS = 203  # ordinary white in HDR, by ITU-R BT.2408
STEPS, BRIGHTEST = 16384, 6.0
KNEE = 0.7  # light below this share of white is left alone


@cache
def _to_light(transfer: int) -> Array:
    signal = np.arange(256) / 255
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.27739
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return (nits / WHITE_NITS * (STEPS - 1) / BRIGHTEST).astype(np.float32)


@cache
def _to_display() -> Array:
    light = np.linspace(0, BRIGHTEST, STEPS)
    rolled = np.where(light < KNEE, light, KNEE + (1 - KNEE) * np.tanh((light - KNEE) / (1 - KNEE) / 1.5))
    return np.asarray(np.rint(255 * rolled ** (1 / 2.4)), np.uint8)


def tone_map(image: Array, transfer: int) -> Array:
    """Turn 8-bit BT.2020 RGB with an HDR transfer into BT.709, rolling highlights off."""
    light = cv2.transform(cv2.LUT(image, _to_light(transfer)), BT2020_TO_BT709)
    return np.asarray(_to_display()[light.clip(0, STEPS - 1).astype(np.uint16)])
