"""Give a stretch of motion other people's arms, posture and build: more than the corpus holds.

Angles are in radians. A spread is a standard deviation; three of them are about left, back and up.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from refpipe.core.arrays import Array, across, dot, norm, unit
from refpipe.core.rotations import LEFT, UP, about, apply, from_up, from_vector, inverse
from refpipe.solving.lifter.features import RATE
from training.lifter.joints import Joints, blur, chest_axes, lowest, middle

ARM, LEG = ("elbow", "wrist", "knuckle", "thumb"), ("knee", "ankle", "ball", "tip")
HEAD = ("head", "crown", "face")
MIRRORS = {"L": np.array([1, 1, 1]), "R": np.array([1, -1, -1])}  # of a turn, from the left side to each
WANDER_LEAD = 30  # frames of noise that are dropped at each end, where the blur is lopsided

UPRIGHT_CHEST = 0.7  # the upward part of its axis, throughout
LOW_METRES = 0.45  # of the pelvis over the lowest joint, in floor work
# The corpus's skeletons seldom straighten. Joints are opened by up to this, and not at all below zero.
STRAIGHTENING = (-0.25, 0.4)
DEEP_BEND = 1.1  # a joint that is bent well past this is left alone

# There is little floor work, so its legs are varied more.
SPLAY_CHANCE, SPLAY_SPREAD, SPLAY_WANDER, LEG_ROLL_SPREAD = 0.35, 0.2, 0.05, 0.3
# The chances that arms come from another take, or gesture, when upright and when not.
BORROW_CHANCE, GESTURE_CHANCE = {True: 0.28, False: 0.08}, {True: 0.18, False: 0.08}
FROZEN_ARMS_CHANCE = 0.3  # that borrowed arms hold one pose, as if they carried something
ARM_SPREAD, LOPSIDED_ARM_SPREAD, FOREARM_SPREAD = (0.08, 0.07, 0.12), 0.03, (0.12, 0.06, 0.06)
GESTURE_WANDER, GESTURE_MOST_RAISE, GESTURE_FRAMES = 0.25, 0.6, (4, 12)
ELBOW_WANDER, ELBOW_MOST_FLEX, ELBOW_FRAMES, ELBOW_RANGE, ARM_ROLL_WANDER = 0.4, 0.5, (3, 12), (0.1, 2.5), 0.2
WRIST_ROLL_SPREAD, WRIST_ROLL_WANDER, WRIST_WANDER = 0.3, 0.2, 0.1
STANCE_SPREAD, TOE_SPREAD = (0.015, 0.02, 0.06), (0.02, 0, 0.08)
THIGH_SPREAD, HIP_WIDTH_SPREAD = 0.035, 0.07  # as shares; the corpus has one skeleton
STOOP, STOOP_SPREAD = (0.02, 0, 0), (0.06, 0.02, 0.03)
LOOK_SPREAD, LOOK_WANDER, LOOK_FRAMES, NECK_SHARE = (0.12, 0.04, 0.08), (0.2, 0.1, 0.45), (5, 15), 0.4

LYING_ROLLS = (0, 0, 0, 0.5, -0.5, 1, 1)  # half turns: on the back, on either side, on the front
LYING_ROLL_SPREAD, LYING_SLOPE, LYING_SLOPE_SPREAD = 0.15, 0.06, 0.08
LYING_ON = ("pelvis", "chest", "hip.L", "hip.R", "shoulder.L", "shoulder.R")
RESTING_METRES, RESTING_SPEED = 0.12, 0.2  # a lying foot is planted when this low, and this slow


def _on(side: str, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{name}.{side}" for name in names)


def _angle(one: Array, other: Array) -> Array:
    return np.arccos(dot(unit(one), unit(other)).clip(-1, 1))[:, None]


class _Variation:
    """Changes its own copy of some joints, one habit at a time."""

    def __init__(self, joints: Joints, rng: Generator) -> None:
        self.joints, self.rng, self.chest = dict(joints), rng, chest_axes(joints)

    def wander(self, frames: float, columns: int = 3) -> Array:
        """Return noise of unit spread that changes over about this many frames."""
        noise = self.rng.normal(0, 1, (len(self.chest) + 2 * WANDER_LEAD, columns))
        return blur(noise, frames)[WANDER_LEAD:-WANDER_LEAD] * np.sqrt(3.5 * frames)

    def line(self, start: str, end: str, side: str) -> Array:
        return unit(self.joints[f"{end}.{side}"] - self.joints[f"{start}.{side}"])

    def swing(self, names: tuple[str, ...], pivot: str, turn: Array) -> None:
        """Turn joints about a pivot, by a vector in the world's axes."""
        rotation, centre = from_vector(turn), self.joints[pivot]
        for name in names:
            self.joints[name] = centre + apply(rotation, self.joints[name] - centre)

    def swing_by_chest(self, names: tuple[str, ...], pivot: str, turn: Array) -> None:
        self.swing(names, pivot, apply(self.chest, turn))

    def straighten(self, limb: tuple[str, ...], by: float) -> None:
        start, joint, end = (self.joints[name] for name in limb)
        bend = _angle(joint - start, end - joint)
        share = np.tanh(by * np.exp(-((bend / DEEP_BEND) ** 2)) / (bend + 1e-3))
        self.joints[limb[1]] = joint - across(joint - start, unit(end - start)) * share

    def splay(self, side: str) -> None:
        leg, hip = _on(side, LEG), f"hip.{side}"
        self.swing(leg, hip, UP * (self.rng.normal(0, SPLAY_SPREAD) + self.wander(20, 1) * SPLAY_WANDER))
        self.swing(leg, hip, self.line("hip", "ankle", side) * self.rng.normal(0, LEG_ROLL_SPREAD))

    def borrow_arms(self, donor: Joints) -> None:
        if self.rng.random() < FROZEN_ARMS_CHANCE:
            donor = {name: points[:1] for name, points in donor.items()}
        onto_chest = self.chest @ inverse(chest_axes(donor))
        for side in ("L", "R", "LR", "LR")[self.rng.integers(4)]:
            shoulder = f"shoulder.{side}"
            for name in _on(side, ARM):
                self.joints[name] = self.joints[shoulder] + apply(onto_chest, donor[name] - donor[shoulder])

    def carry_arm(self, side: str, whole: Array, forearm: Array, gestures: bool) -> None:
        arm, turn = _on(side, ARM), whole * MIRRORS[side]
        if gestures:
            turn = turn + self.wander(self.rng.uniform(*GESTURE_FRAMES)) * GESTURE_WANDER
            turn -= LEFT * self.rng.uniform(0, GESTURE_MOST_RAISE)
        self.swing_by_chest(arm, f"shoulder.{side}", turn + self.rng.normal(0, LOPSIDED_ARM_SPREAD, 3))
        self.swing_by_chest(arm[1:], f"elbow.{side}", forearm * MIRRORS[side])
        if gestures:
            self.flex_elbow(side)
        roll = self.rng.normal(0, WRIST_ROLL_SPREAD) + self.wander(10, 1) * WRIST_ROLL_WANDER
        wrist = self.line("elbow", "wrist", side) * roll + self.wander(8) * WRIST_WANDER
        self.swing(arm[2:], f"wrist.{side}", wrist)

    def flex_elbow(self, side: str) -> None:
        upper, fore = self.line("shoulder", "elbow", side), self.line("elbow", "wrist", side)
        bend, hinge = _angle(upper, fore), unit(blur(np.cross(upper, fore), 2))
        wanted = bend + self.wander(self.rng.uniform(*ELBOW_FRAMES), 1) * ELBOW_WANDER
        wanted = (wanted + self.rng.uniform(0, ELBOW_MOST_FLEX)).clip(*ELBOW_RANGE)
        turn = hinge * (wanted - bend) + upper * self.wander(10, 1) * ARM_ROLL_WANDER
        self.swing(_on(side, ARM[1:]), f"elbow.{side}", turn)

    def carry_limbs(self, upright: bool) -> None:
        """Hold both arms, and both legs, in one way that is this person's own."""
        whole, forearm = self.rng.normal(0, ARM_SPREAD), self.rng.normal(0, FOREARM_SPREAD)
        gestures = self.rng.random() < GESTURE_CHANCE[upright]
        stance, toes = self.rng.normal(0, STANCE_SPREAD), self.rng.normal(0, TOE_SPREAD)
        for side, mirror in MIRRORS.items():
            self.carry_arm(side, whole, forearm, gestures)
            self.swing_by_chest(_on(side, LEG), f"hip.{side}", stance * mirror)
            self.swing_by_chest(_on(side, LEG[2:]), f"ankle.{side}", toes * mirror)

    def reproportion(self) -> None:
        """Trade shin for thigh, and move the hips apart."""
        longer, wider = np.expm1(self.rng.normal(0, (THIGH_SPREAD, HIP_WIDTH_SPREAD)))
        widening = (self.joints["hip.L"] - self.joints["hip.R"]) * wider
        for side, outward in (("L", widening / 2), ("R", -widening / 2)):
            hip, knee, ankle = (self.joints[name] for name in _on(side, ("hip", "knee", "ankle")))
            thigh, shin = (knee - hip) * longer, (knee - ankle) * longer
            self.joints[f"hip.{side}"], self.joints[f"knee.{side}"] = (
                hip + outward,
                knee + thigh + outward / 2,
            )
            for name in _on(side, LEG[1:]):
                self.joints[name] = self.joints[name] + thigh + shin

    def stoop(self) -> None:
        arms = (name for side in "LR" for name in _on(side, ("shoulder", *ARM)))
        self.swing_by_chest(("chest", "neck", *HEAD, *arms), "spine", self.rng.normal(STOOP, STOOP_SPREAD))

    def look_about(self) -> None:
        habit, glances = self.rng.normal(0, LOOK_SPREAD), self.wander(self.rng.uniform(*LOOK_FRAMES))
        look = (habit + glances * LOOK_WANDER * self.rng.random() ** 3).clip(-1, 1)
        self.swing_by_chest(HEAD, "neck", look * NECK_SHARE)
        self.swing_by_chest(HEAD[1:], "head", look * (1 - NECK_SHARE))


def varied(joints: Joints, rng: Generator, donor: Callable[[], Joints]) -> Joints:
    """`donor` gives another stretch of the same length, whose arms may be borrowed."""
    body = _Variation(joints, rng)
    upright = bool(body.chest[:, 2, 2].min() > UPRIGHT_CHEST)
    low = np.median(joints["pelvis"][:, 2] - lowest(joints)) < LOW_METRES
    knees, elbows = rng.uniform(*STRAIGHTENING, 2).clip(0)
    for side in "LR":
        body.straighten(_on(side, ("hip", "knee", "ankle")), knees)
        body.straighten(_on(side, ("shoulder", "elbow", "wrist")), elbows)
        if low and rng.random() < SPLAY_CHANCE:
            body.splay(side)
    if rng.random() < BORROW_CHANCE[upright]:
        body.borrow_arms(donor())
    body.carry_limbs(upright)
    body.reproportion()
    body.stoop()
    body.look_about()
    return body.joints


def laid_down(joints: Joints, rng: Generator, ankle_height: float) -> tuple[Joints, Array]:
    """Tip someone who stays on the spot onto the floor. Also return which feet then rest on it."""
    length = middle(joints, "shoulder") - middle(joints, str(rng.choice(["hip", "ankle"])))
    standing = from_up(blur(length, 10), blur(joints["hip.L"] - joints["hip.R"], 10))
    backwards = about(LEFT, rng.normal(LYING_SLOPE, LYING_SLOPE_SPREAD) - np.pi / 2)
    rolled = about(UP, rng.choice(LYING_ROLLS) * np.pi + rng.normal(0, LYING_ROLL_SPREAD))
    tip = backwards @ rolled @ inverse(standing)
    tipped = {name: apply(tip, points - joints["pelvis"]) for name, points in joints.items()}
    rise = UP * (ankle_height - blur(lowest(tipped, LYING_ON), 5))[:, None]
    lying = {name: points + rise for name, points in tipped.items()}
    feet = np.stack([lying["ankle.L"], lying["ankle.R"]], 1)
    still = norm(np.gradient(feet, axis=0)) * RATE < RESTING_SPEED
    resting = still & (feet[..., 2] < ankle_height + RESTING_METRES)
    return lying, blur(resting.astype(float), 1.5)
