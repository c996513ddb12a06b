"""What a frame's numbers mean as colours, and HDR to an ordinary picture."""

from functools import cache

import cv2
import numpy as np

from refpipe.core.arrays import Array

# As H.273 numbers them: matrices, then transfer characteristics. Phones' Dolby Vision is HLG.
BT709, UNTAGGED, BT601, BT2020 = 1, 2, 6, 9
PQ, HLG = 16, 18
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
BT2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
WHITE_NITS = 203  # ordinary white in HDR, by ITU-R BT.2408
HLG_NITS, HLG_GAMMA = 1000, 1.2  # the reference display of ITU-R BT.2100
# The constants of the two curves, under their names in ITU-R BT.2100.
PQ_NITS, PQ_M1, PQ_M2, PQ_C1, PQ_C2, PQ_C3 = 10000, 1 / 6.27739, 78.84375, 0.8359375, 18.8515625, 18.6875
HLG_A, HLG_B, HLG_C = 0.17883277, 0.28466892, 0.55991073
DISPLAY_GAMMA = 2.4
STEPS = 16384  # of light, enough to give every dark level its own
PEAK_PERCENTILE = 99  # lamps and glints above it may burn out
# HD starts at 960x720, and a 720p picture that is cropped to scope is still 1280 wide.
HD_SIDES_PX, HD_WIDTH_PX = (720, 960), 1280


def usual_matrix(size: tuple[int, int], transfer: int) -> int:
    """Return the matrix that players assume for a picture that names none."""
    if transfer in (PQ, HLG):
        return BT2020
    shorter, longer = sorted(size)
    is_hd = longer >= HD_WIDTH_PX or (shorter >= HD_SIDES_PX[0] and longer >= HD_SIDES_PX[1])
    return BT709 if is_hd else BT601


@cache
def _linear(transfer: int) -> Array:
    """Return each 8-bit level as light: in whites for PQ, and as a share of the brightest for HLG."""
    signal = np.arange(256) / 255
    if transfer == PQ:
        root = signal ** (1 / PQ_M2)
        nits = PQ_NITS * (np.maximum(root - PQ_C1, 0) / (PQ_C2 - PQ_C3 * root)) ** (1 / PQ_M1)
        return (nits / WHITE_NITS).astype(np.float32)
    bright = (np.exp((signal - HLG_C) / HLG_A) + HLG_B) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)


def _light(image: Array, transfer: int) -> Array:
    """Return the BT.709 light that an HDR display would give, in whites."""
    light: Array = cv2.LUT(image, _linear(transfer))
    if transfer == HLG:
        luminance = cv2.transform(light, BT2020_LUMINANCE)
        light *= (luminance ** (HLG_GAMMA - 1) * (HLG_NITS / WHITE_NITS))[..., None]
    return np.maximum(cv2.transform(light, BT2020_TO_BT709), 0)


def _strongest(light: Array) -> Array:
    return np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2])


@cache
def _to_display() -> Array:
    return np.asarray(np.rint(255 * np.linspace(0, 1, STEPS) ** (1 / DISPLAY_GAMMA)), np.uint8)


def peak_whites(image: Array, transfer: int) -> float:
    """Return how many times brighter than ordinary white the highlights of an HDR picture are."""
    return float(np.percentile(_strongest(_light(image, transfer)), PEAK_PERCENTILE))


def tone_map(image: Array, transfer: int, peak: float) -> Array:
    """Turn 8-bit BT.2020 RGB with an HDR transfer into BT.709, in which `peak` whites become white.

    Phones expose two stops above broadcast levels, so no one curve suits both. This is Reinhard's, which
    changes nothing at a peak of 1. A pixel's channels are dimmed together, so that skin keeps its hue.
    """
    light = _light(image, transfer)
    strongest = _strongest(light)
    gain = (1 + strongest / peak**2) / (1 + strongest)
    gain /= np.maximum(gain * strongest, 1)
    return np.asarray(_to_display()[(light * (gain * (STEPS - 1))[..., None]).astype(np.uint16)])
