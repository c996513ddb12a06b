"""A limb's rotations from the directions of its two bones."""

import numpy as np

from refpipe.core.arrays import Array, across, dot, ease, norm, smooth, unit
from refpipe.core.skeleton import bend_limb

DEEPEST_BEND = np.radians(155)
HINGE_BLUR = 0.7  # samples
# Bends, as sines. One that is this far backwards is noise, and the limb is straight; from the first of the
# next two to the second it becomes a limb that is rolled over.
BACKWARDS, SLIGHT_BEND, CLEAR_BEND = 0.1, 0.3, 0.6
USUAL_PULL = 0.12  # towards the usual hinge, for a straight limb


def limb_turns(
    upper: Array, lower: Array, lengths: tuple[float, float], usual_hinge: Array, sign: int
) -> tuple[Array, Array]:
    """Return a limb's rotations. Nearly straight, its bend says little, and the usual hinge stands."""
    upper, lower = unit(upper), unit(lower)
    span = upper * lengths[0] + lower * lengths[1]
    usual = unit(across(usual_hinge, unit(span)))
    bend = np.cross(upper, lower) * sign
    slight = (1 - ease((norm(bend) - SLIGHT_BEND) / (CLEAR_BEND - SLIGHT_BEND))) * (dot(upper, lower) > 0)
    backwards = ease(-dot(bend, usual) / BACKWARDS) * slight
    bend = bend * (1 - backwards)[:, None]
    straight = 1 - ease(norm(bend) / CLEAR_BEND)
    hinge = smooth(bend + usual * USUAL_PULL * straight[:, None], HINGE_BLUR)
    angle = np.minimum(np.arccos(dot(upper, lower).clip(-1, 1)) * (1 - backwards), DEEPEST_BEND)
    reach = np.sqrt(lengths[0] ** 2 + lengths[1] ** 2 + 2 * lengths[0] * lengths[1] * np.cos(angle))
    return bend_limb(unit(span) * reach[:, None], *lengths, hinge, sign)
