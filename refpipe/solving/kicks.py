"""A foot that swings at the lens hardly moves in the picture. What shows is its sole."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, across, dot, ease, norm, smooth, unit
from refpipe.core.filmed.track import pairs
from refpipe.core.rotations import UP, about, apply
from refpipe.core.skeleton import SIDES
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.lifter.network import BONES

ANKLE_TO_TOE = 0.2  # legs
# A foot faces the lens from this cosine on.
FACING = 0.5
WALKING = 0.6  # legs a second. The lifter knows a walk from the front well
# Toes that are raised less than this are within the landmarks' noise, and the ankle's own bend.
NOISE, STEEPEST = np.radians([2, 35])
# How far each bone swings, for the toes' rise. An ankle bends up very little, so the whole leg must have
# swung, and further than the toes show, since it points as it goes.
SHARES = {"foot": 1.0, "shin": 1.2, "thigh": 1.2}
UPRIGHT = (0.8, 0.9)  # cosines of the trunk's lean, over which a kick becomes possible
STANDING = 0.9  # the lifter's odds
FACING_RAMP, RISE_BLUR = 0.2, 0.7  # a cosine, and moments


def with_kicks_at_the_lens(guess: Guess, rays: Array) -> Guess:
    """Swing a free leg forward where its toes stand higher in the picture than the lifter has them."""
    bones, shoulders, hips = guess.bones.copy(), *(rays[:, pairs(j)].mean(1) for j in ("shoulder", "hip"))
    away = np.median(norm(across(guess.bone("trunk"), unit(hips))) / norm(shoulders - hips))
    upright = ease((unit(guess.bone("trunk"))[:, 2] - UPRIGHT[0]) / np.ptp(UPRIGHT)) * guess.planted.max(1)
    on_the_spot = 1 - ease(norm(smooth(guess.velocity[:, :2], RATE / 2)) / WALKING * 2 - 1)
    for column, side in enumerate(SIDES):
        ankle, toe = (rays[:, pairs(joint)[column]] for joint in ("ankle", "toe"))
        upward, sole = unit(across(UP, ankle)), unit(guess.bone(f"foot.{side}"))
        higher = dot(toe - ankle, upward) * away / ANKLE_TO_TOE - dot(sole, upward)
        planted, facing = guess.planted[:, column], dot(sole, -ankle)
        standing = (planted > STANDING) & (facing > FACING)
        if not standing.any():
            continue
        # The toe's landmark sits differently in every shoe, so measure from where it is while they stand.
        rise = (smooth(higher - np.median(higher[standing]), 1) - NOISE).clip(0, STEEPEST)
        kicking = ease(1 - 2 * planted) * ease((facing - FACING) / FACING_RAMP) * ease(2 + 3 * sole[:, 2])
        rise = smooth(rise * kicking * upright * on_the_spot, RISE_BLUR)
        for bone, share in SHARES.items():
            number = list(BONES).index(f"{bone}.{side}")
            bones[:, number] = apply(about(unit(np.cross(sole, UP)), share * rise), bones[:, number])
    return replace(guess, bones=bones)
