"""Draw stretches of motion from the corpus, and vary them into people that it does not hold."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from refpipe.core.arrays import Array, across, dot, interpolate, norm, smooth, unit
from refpipe.motion.prior import BONE_LENGTHS, BONES, RATE
from training.corpus import INDEX, MOCAP_RATE, Take, best_stride, looped

OTHER_SIDE = [i ^ 1 if "." in name else i for i, name in enumerate(BONES)]
ARMS = [[INDEX[f"{bone}.{side}"] for bone in ("upper_arm", "forearm")] for side in "LR"]
LEGS = [[INDEX[f"{bone}.{side}"] for bone in ("thigh", "shin", "foot")] for side in "LR"]
UPPER_BODY = [INDEX[bone] for bone in ("trunk", "shoulders", "head", "belly", "ribs")]
# How much lengths differ between people. Arms differ most, since no two skeletons agree on
# where the shoulder is.
LENGTH_SPREAD = {"thigh": 0.04, "shin": 0.04, "foot": 0.04, "upper_arm": 0.11, "forearm": 0.06}


@dataclass(frozen=True)
class Bodies:
    """A batch of stretches in a Z-up world, in legs."""

    bones: Array  # (batch, n, bones, 3)
    velocity: Array  # (batch, n, 3)
    planted: Array  # (batch, n, 2)


def axes(left: Array, up: Array) -> Array:
    """Return rows of forward, left and up."""
    left = unit(across(left, unit(up)))
    return np.stack([np.cross(left, unit(up)), left, unit(up)], -2)


def _chest(directions: Array) -> Array:
    return axes(directions[:, INDEX["shoulders"]], directions[:, INDEX["trunk"]])


class Sampler:
    def __init__(self, takes: list[Take], rng: np.random.Generator) -> None:
        loops = [looped(take, *stride) for take in takes if (stride := best_stride(take))]
        self.takes, self.rng = takes + loops, rng
        # Most reference is of walks and runs, and most of those takes are short.
        odds = [len(take.planted) ** 0.6 for take in takes] + [50.0] * len(loops)
        self.odds, self.lengths = np.array(odds), np.array([len(t.planted) for t in self.takes])

    def _stretch(self, count: int) -> tuple[Array, Array, Array]:
        rng = self.rng
        pace = np.exp(rng.normal(0, 0.15))
        steps = np.arange(count) * pace * MOCAP_RATE / RATE
        odds = self.odds * (self.lengths > steps[-1] * 0.9)
        take = self.takes[rng.choice(len(odds), p=odds / odds.sum())]
        clock = np.arange(len(take.planted))
        if steps[-1] > clock[-1]:
            pace, steps = pace * clock[-1] / steps[-1], steps * clock[-1] / steps[-1]
        at = rng.uniform(0, max(clock[-1] - steps[-1], 0)) + steps
        if rng.random() < 0.07:  # played backwards, a walk is a backward walk
            at, pace = at[::-1], -pace
        directions, velocity, planted = (
            interpolate(at, clock, values) for values in (take.directions, take.velocity, take.planted)
        )
        if rng.random() < 0.5:
            directions, planted = directions[:, OTHER_SIDE] * [-1, 1, 1], planted[:, ::-1]
            directions[:, [INDEX["hips"], INDEX["shoulders"]]] *= -1
            velocity = velocity * [-1, 1, 1]
        return directions, velocity * pace, planted

    def _turn(self, vectors: Array, frame: Array, degrees: Array) -> Array:
        """Turn vectors by a fixed angle in a moving frame."""
        turn = Rotation.from_rotvec(np.radians(degrees)).as_matrix()
        return np.asarray(vectors @ frame.swapaxes(1, 2) @ turn.T @ frame)

    def _gesture(self, directions: Array, chest: Array) -> None:
        """Swing the shoulders and work the elbows at random, beyond what the corpus holds."""
        rng, count = self.rng, len(directions)

        def wave(size: float, columns: int) -> Array:
            frames = rng.uniform(3, 12)
            noise = smooth(rng.normal(0, 1, (count + 48, columns)), frames)[24:-24]
            return np.asarray(noise * np.sqrt(3.5 * frames) * size)

        for upper, lower in ARMS:
            hinge = unit(np.cross(directions[:, upper], directions[:, lower]))
            bend = np.arccos(dot(directions[:, upper], directions[:, lower]).clip(-1, 1))[:, None]
            more = (bend + wave(0.4, 1)).clip(0.05, 2.55) - bend
            directions[:, lower] = Rotation.from_rotvec(hinge * more).apply(directions[:, lower])
            swing = np.einsum("ni,nij->nj", wave(0.22, 3) - [0, rng.uniform(0, 0.6), 0], chest)
            for bone in (upper, lower):
                directions[:, bone] = Rotation.from_rotvec(swing).apply(directions[:, bone])

    def _vary_arms(self, directions: Array) -> None:
        rng, chest = self.rng, _chest(directions)
        if rng.random() < 0.22:  # somebody else's arms: carrying, folded, waving
            donor = self._stretch(len(directions))[0]
            donor = donor[:1] if rng.random() < 0.4 else donor
            arms = [ARMS[0], ARMS[1], ARMS[0] + ARMS[1], ARMS[0] + ARMS[1]][rng.integers(4)]
            directions[:, arms] = donor[:, arms] @ _chest(donor).swapaxes(1, 2) @ chest
        if rng.random() < 0.15:
            self._gesture(directions, chest)
        whole, lower = rng.normal(0, [4, 5, 7]), rng.normal(0, [4, 7, 4])
        for arm, mirror in zip(ARMS, ([1, 1, 1], [-1, 1, -1]), strict=True):
            turn = whole * mirror + rng.normal(0, 2, 3)
            directions[:, arm] = self._turn(directions[:, arm], chest, turn)
            directions[:, arm[1:]] = self._turn(directions[:, arm[1:]], chest, lower * mirror)

    def _vary_posture(self, directions: Array) -> None:
        rng = self.rng
        upper = UPPER_BODY + ARMS[0] + ARMS[1]
        lean = rng.normal([0, 2, 0], [1.2, 3, 1.5]) * (3 if rng.random() < 0.08 else 1)
        directions[:, upper] = self._turn(directions[:, upper], _chest(directions), lean)
        pelvis = axes(directions[:, INDEX["hips"]], directions[:, INDEX["trunk"]])
        stance, toes = rng.normal(0, [1.3, 1, 4]), rng.normal(0, [0, 2, 5])
        for leg, mirror in zip(LEGS, ([1, 1, 1], [-1, 1, -1]), strict=True):
            directions[:, leg] = self._turn(directions[:, leg], pelvis, stance * mirror)
            directions[:, leg[2:]] = self._turn(directions[:, leg[2:]], pelvis, toes * mirror)
            if rng.random() < 0.06:  # a stiff knee
                line = directions[:, leg[:2]].mean(1, keepdims=True)
                directions[:, leg[:2]] += (line - directions[:, leg[:2]]) * rng.uniform(0.3, 0.9)

    def draw(self, batch: int, count: int) -> Bodies:
        stretches = [self._stretch(count) for _ in range(batch)]
        for directions, _, _ in stretches:
            self._vary_posture(directions)
            self._vary_arms(directions)
        directions, velocity, planted = (np.stack(part) for part in zip(*stretches, strict=True))
        spread = np.array([LENGTH_SPREAD.get(name.split(".")[0], 0.07) for name in BONES])
        scale = self.rng.normal(0, 1, (batch, len(BONES)))
        lengths = BONE_LENGTHS * np.exp(spread * (scale + scale[:, OTHER_SIDE]) / 2 * 1.2)
        bones = unit(directions) * lengths[:, None, :, None]
        leg = norm(bones[:, :1, LEGS[0][:2]]).sum(-1)
        return Bodies((bones / leg[..., None, None]).astype(np.float32), velocity, planted)
