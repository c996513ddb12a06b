"""How a performer stands when they do nothing. A pose is pushed away from that."""

from dataclasses import dataclass, field, replace

import numpy as np

from refpipe.body.carry import twist_of
from refpipe.body.limbs import ARMS, Limb
from refpipe.core.arrays import Array, Seconds, dot, norm, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, UP, apply, facing_of, inverse

TILTED = ("pelvis", "chest", "head")
MOST_AT_EASE = 25  # per cent of the moments on both feet: the tallest and the slowest
# A moment in which the body goes at some speed is as far from ease as if it had sunk for this long.
HASTE: Seconds = 0.1
UNTURNED = 0.05  # the variance of a facing that shows as little as none


def hips_over_the_ground(motion: Motion) -> Array:
    """Return the hips' height over whatever the feet stand on, or last did."""
    plants = sorted(motion.plants, key=lambda plant: plant.start + plant.end)
    times, levels = [(one.start + one.end) / 2 for one in plants], [one.target.ball[2] for one in plants]
    return motion.pose.hips[:, 2] - np.interp(motion.times, times or [0], levels or [0])


@dataclass(frozen=True)
class Carriage:
    """How a part is tilted at ease. A stoop turns with the body, and an error in the vertical does not."""

    stoop: float = 0.0
    askew: Array = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def of(cls, ups: Array, facings: Array) -> "Carriage":
        ahead, level = apply(facings, FORWARD), ups * [1, 1, 0]
        turned = ahead - ahead.mean(0)
        # A body that never turns cannot tell the two apart, and need not.
        stoop = (dot(turned, level).mean() + UNTURNED * dot(ahead, level).mean()) / (
            dot(turned, turned).mean() + UNTURNED
        )
        return cls(float(stoop), np.median(level - stoop * ahead, 0))

    def up(self, facings: Array) -> Array:
        return unit(UP + self.askew + self.stoop * apply(facings, FORWARD))


@dataclass(frozen=True)
class Neutral:
    carriages: dict[str, Carriage]  # of each TILTED part
    twist: float
    height: float  # of the hips
    stance: float  # from ankle to ankle
    lunge: Array  # from between the ankles to under the hips, as those face
    arms: dict[Limb, Array]  # from each shoulder to its wrist, as the chest faces

    @classmethod
    def of(cls, motion: Motion) -> "Neutral":
        at, pose, height = motion.joints(), motion.pose, hips_over_the_ground(motion)
        body = np.stack([at[joint] for joint in ("hips", "collar", "wrist.L", "wrist.R")], 1)
        speed = smooth(norm(np.gradient(body, motion.times, axis=0)).mean(1), HASTE / motion.step)
        ease = height + (at["collar"] - at["hips"])[:, 2] - HASTE * speed
        stands = motion.planted("L") & motion.planted("R")
        stands |= not stands.any()
        chosen = stands & (ease >= np.percentile(ease[stands], 100 - MOST_AT_EASE))

        def usual(values: Array) -> Array:
            return np.asarray(np.median(values[chosen], 0))

        facing = facing_of(pose["pelvis"])
        over_feet = (at["hips"] - (at["ankle.L"] + at["ankle.R"]) / 2) * [1, 1, 0]
        return cls(
            {part: Carriage.of(pose[part][chosen, :, 2], facing[chosen]) for part in TILTED},
            float(usual(twist_of(motion))),
            float(usual(height)),
            float(usual(norm((at["ankle.L"] - at["ankle.R"])[:, :2]))),
            usual(apply(inverse(facing), over_feet)),
            {
                arm: usual(apply(inverse(facing_of(pose["chest"])), at[arm.last] - at[arm.root]))
                for arm in ARMS
            },
        )

    def upright(self) -> "Neutral":
        """Someone who only walks or runs is never seen at ease, and is taken to stand straight."""
        return replace(self, carriages=dict.fromkeys(TILTED, Carriage()))
