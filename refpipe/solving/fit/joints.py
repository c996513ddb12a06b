"""One robust fit of a whole shot: to the picture, the prior, the floor and gravity. In legs."""

from dataclasses import dataclass

import numpy as np

from refpipe.body.floor import FLESH
from refpipe.core.arrays import Array, across, dot, ease, norm, runs, smooth, unit
from refpipe.core.contacts import Contact, covered
from refpipe.core.motion import Camera
from refpipe.core.rotations import UP
from refpipe.core.skeleton import LEG_METRES
from refpipe.solving.fit.banded import Problem, Term
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.lifter.network import BONES
from refpipe.solving.observe import READS, Observation

JOINTS = [
    f"{joint}.{side}" for joint in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist") for side in "LR"
]
CAMERA = len(JOINTS)
ANKLES = slice(JOINTS.index("ankle.L"), JOINTS.index("ankle.R") + 1)
# Where each joint is among the landmarks that the fit reads.
LANDMARK = [2 * READS.index(joint[:-2]) + (joint[-1] == "R") for joint in JOINTS]
GRAVITY = 9.81 / LEG_METRES

# How far each kind of evidence is expected to be off.
IMAGE = 0.016
# MediaPipe puts a joint up to this far from its true place, steadily. More than that is pose.
PLACEMENT = 0.015
PRIOR = 1.6  # times the prior's own doubt
TRUNK_PRIOR = 0.7  # MediaPipe's hips wander inside the body, and the prior has learnt to see past that
CORRECTION_JOLT = 0.008  # in the change from the prior, so that the prior's sharp peaks survive
LENGTH, TRUNK_LENGTH = 0.003, 0.025
HIP_JOLT, FLIGHT_JOLT = 0.006, 0.003
SPEED = 0.25  # legs a second
SLIP, FLOOR = 0.004, 0.012
CREEP = 0.02  # from its own place, since slips that are each too small to notice add up
SINKS = 0.015  # into the floor
# How far from its usual height over the floor the joint of each resting part may be. Bodies differ in
# thickness.
RESTING = {"hand": 0.015, "knee": 0.012, "hips": 0.06, "trunk": 0.06}
# A body that is lower than this, touches nothing and is not falling, has its lowest joint near the floor.
FLOOR_WORK, HOVERS = 0.7, 0.04
ON_STAIRS = 0.15  # a planted foot this far below the floor says that it is no floor
NEAR_FLOOR = 0.08  # a planted foot much higher than this is on a step, and is not drawn down
# A landmark that is hidden, or in a gap, counts for this share of one that is seen.
HIDDEN_SHARE, BRIDGED_SHARE = 0.15, 0.1
LEAST_FIRM = 0.2  # the share for which a plant counts when the lifter doubts it
ALOFT = 0.2  # a foot is in the air when the lifter gives it less chance than this of being down
FALLING, FALL_BLUR = 0.4, 1.5  # hips that sink with this share of gravity, over this many moments
# Stiffnesses of the camera: its tie to where it was, and against a step on a tripod, along the ground when it
# travels, and upwards when it travels.
ANCHORED, TRIPOD, FREE, CARRIED_LEVEL = 1e-2, 1e9, 1e-2, 1e7
CAMERA_JOLT = 0.0004
# What two cameras see needs the prior far less: it is this many times as loose, and may be left more sharply.
TRIANGULATED_PRIOR, TRIANGULATED_JOLT = 6.0, 8.0
WIDE_APART = 0.9  # the sine of the angle between two views at which that is wholly so
DRIFT = 0.5  # seconds over which a further camera may move


def _span(start: str, end: str) -> list[Term]:
    return [(JOINTS.index(end), 0, 1.0), (JOINTS.index(start), 0, -1.0)]


HIPS: list[Term] = [(0, 0, 0.5), (1, 0, 0.5)]
SHOULDERS: list[Term] = [(JOINTS.index(f"shoulder.{side}"), 0, 0.5) for side in "LR"]
FLESHES = np.array([FLESH[joint[:-2]] for joint in JOINTS])
SPANS: dict[str, list[Term]] = {
    "hips": _span("hip.R", "hip.L"),
    "shoulders": _span("shoulder.R", "shoulder.L"),
    "trunk": [(6, 0, 0.5), (7, 0, 0.5), (0, 0, -0.5), (1, 0, -0.5)],
} | {
    f"{bone}.{side}": _span(f"{start}.{side}", f"{end}.{side}")
    for bone, start, end in (
        ("thigh", "hip", "knee"), ("shin", "knee", "ankle"),
        ("upper_arm", "shoulder", "elbow"), ("forearm", "elbow", "wrist"),
    )
    for side in "LR"
}  # fmt: skip


@dataclass(frozen=True)
class Witness:
    """What a further view saw, at the first view's moments and in its world."""

    rays: Array  # (n, joints, 3)
    visibility: Array  # (n, joints)
    counts: Array  # (n,) from 0, where it is absent or disagrees, to 1
    camera: Camera  # its position is measured from the first camera

    def parallax(self, own_rays: Array) -> Array:
        """Return, from 0 to 1, how much it shows of the depth that the first view cannot."""
        return np.asarray(self.counts * ease(norm(np.cross(own_rays, self.rays)).mean(1) / WIDE_APART) ** 2)

    def eye(self, points: Array) -> Array:
        """Return where it stands. What all joints miss by is a camera that drifts, and says nothing
        of pose.
        """
        eye = points[:, CAMERA] + self.camera.position
        missed = across(points[:, :CAMERA] - eye[:, None], self.rays).mean(1)
        return np.asarray(eye + smooth(missed, DRIFT * RATE, self.counts))


@dataclass(frozen=True)
class Evidence:
    observed: Observation
    rays: Array  # (n, joints, 3)
    guess: Guess
    lengths: dict[str, float]
    planted: Array  # (n, 2)
    ankle_over_ball: Array  # (n, 2, 3)
    travelling: bool
    level: bool  # whether planted feet are drawn to a floor at Z = 0
    on_floor: Array  # (n, 2) feet that are known to be on it, and are drawn there from any height
    contacts: tuple[Contact, ...] = ()  # of hands, knees, seat and back
    witnesses: tuple[Witness, ...] = ()


def bone_lengths(guesses: list[Guess]) -> dict[str, float]:
    """Return one length for each bone, the same on both sides, with a leg of 1."""
    sizes = np.median(norm(np.concatenate([guess.bones for guess in guesses])), 0)
    stems = np.array([name.split(".")[0] for name in BONES])
    mean = {stem: float(sizes[stems == stem].mean()) for stem in stems}
    return {name: mean[name.split(".")[0]] / (mean["thigh"] + mean["shin"]) for name in BONES}


def total(points: Array, terms: list[Term]) -> Array:
    count = len(points) - max(lag for _, lag, _ in terms)
    return np.asarray(sum(factor * points[lag : lag + count, point] for point, lag, factor in terms))


def prior_points(guess: Guess, lengths: dict[str, float]) -> Array:
    """Return the joints of the prior's pose, from the middle of the hips."""

    def bones(*names: str) -> Array:
        return np.stack([unit(guess.bone(name)) * lengths[name] for name in names], 1)

    sides = np.array([[0.5], [-0.5]])
    hip, shoulder = bones("hips") * sides, bones("trunk") + bones("shoulders") * sides
    knee, elbow = hip + bones("thigh.L", "thigh.R"), shoulder + bones("upper_arm.L", "upper_arm.R")
    ankle, wrist = knee + bones("shin.L", "shin.R"), elbow + bones("forearm.L", "forearm.R")
    return np.concatenate([hip, knee, ankle, shoulder, elbow, wrist], 1)


def _differenced(terms: list[Term], pattern: tuple[float, ...]) -> list[Term]:
    return [(point, lag, factor * by) for point, _, factor in terms for lag, by in enumerate(pattern)]


def _robust(error: Array, spread: Array | float) -> Array:
    """Return a stiffness that fades for evidence that is far off, as a Cauchy loss would."""
    return np.asarray(1 / (spread**2 + error**2 / 4))


def outer(directions: Array) -> Array:
    return np.asarray(directions[..., :, None] * directions[..., None, :])


def _image_spread(visibility: Array) -> Array:
    return np.asarray(IMAGE / (HIDDEN_SHARE + (1 - HIDDEN_SHARE) * visibility**2))


def _placement(errors: Array, spread: Array) -> Array:
    """Return the steady part of each landmark's error, which is where MediaPipe puts that joint."""
    trust = _robust(norm(errors), spread)
    steady = np.stack([smooth(errors[:, joint], RATE, trust[:, joint]) for joint in range(CAMERA)], 1)
    return np.asarray(unit(steady) * np.minimum(norm(steady), PLACEMENT)[..., None])


def _places(path: Array, spans: list[tuple[int, int]]) -> Array:
    """Return a path with each of these spans held at its mean."""
    path = path.copy()
    for first, stop in spans:
        path[first:stop] = path[first:stop].mean(0)
    return path


def image_errors(evidence: Evidence, points: Array) -> Array:
    """Return each joint's offset from the ray through its landmark."""
    return across(points[:, :CAMERA] - points[:, CAMERA:], evidence.rays)


class _Fit:
    def __init__(self, evidence: Evidence, start: Array) -> None:
        self.evidence, observed = evidence, evidence.observed
        self.linked = np.ones(len(observed.times))  # does the next frame follow on?
        self.linked[[stretch.stop - 1 for stretch in observed.stretches]] = 0
        self.twice_linked = self.linked * np.roll(self.linked, -1)
        visibility = observed.read(observed.visibility)[:, LANDMARK]
        self.spread = _image_spread(visibility) / (
            BRIDGED_SHARE + (1 - BRIDGED_SHARE) * observed.seen[:, None]
        )
        parallax = (one.parallax(evidence.rays) for one in evidence.witnesses)
        self.triangulated = np.max([np.zeros(len(start)), *parallax], 0)
        # With a second view, what a landmark is steadily off by is more likely the prior's error.
        alone = 1 - self.triangulated[:, None, None]
        self.placement = _placement(image_errors(evidence, start), self.spread) * alone

    def image(self, problem: Problem, points: Array) -> None:
        errors = norm(image_errors(self.evidence, points) - self.placement)
        stiffness = _robust(errors, self.spread)[..., None, None] * (np.eye(3) - outer(self.evidence.rays))
        for joint in range(CAMERA):
            problem.add([(joint, 0, 1), (CAMERA, 0, -1)], self.placement[:, joint], stiffness[:, joint])

    def witnesses(self, problem: Problem, points: Array) -> None:
        for witness in self.evidence.witnesses:
            eye, spread = witness.eye(points), _image_spread(witness.visibility)
            errors = across(points[:, :CAMERA] - eye[:, None], witness.rays)
            trust = witness.counts[:, None] * _robust(norm(errors), spread)
            stiffness = trust[..., None, None] * (np.eye(3) - outer(witness.rays))
            for joint in range(CAMERA):
                problem.add([(joint, 0, 1), (CAMERA, 0, -1)], eye - points[:, CAMERA], stiffness[:, joint])

    def bones(self, problem: Problem, points: Array) -> None:
        guess = self.evidence.guess
        depth = outer(unit(self.evidence.rays[:, :2].mean(1)))
        limb_prior = PRIOR * TRIANGULATED_PRIOR ** self.triangulated[:, None, None, None]
        jolt_spread = CORRECTION_JOLT * TRIANGULATED_JOLT**self.triangulated
        for name, terms in SPANS.items():
            length = self.evidence.lengths[name]
            expected, now = unit(guess.bone(name)) * length, unit(total(points, terms))
            doubt = (
                (TRUNK_PRIOR if name == "trunk" else limb_prior)
                * length
                * guess.doubt[:, list(BONES).index(name), :, None, None]
            )
            problem.add(terms, expected, (np.eye(3) - depth) / doubt[:, 0] ** 2 + depth / doubt[:, 1] ** 2)
            give = TRUNK_LENGTH if name in ("trunk", "shoulders") else LENGTH
            problem.add(terms, now * length, outer(now) / give**2)
            if name != "trunk":  # its ends are too far apart in the band, and the rest hold it
                jolt = np.diff(expected, 2, axis=0)
                problem.add(_differenced(terms, (1, -2, 1)), jolt, self.twice_linked / jolt_spread**2)

    def hips(self, problem: Problem, points: Array) -> None:
        evidence, velocity = self.evidence, self.evidence.guess.velocity
        mean = (velocity[1:] + velocity[:-1]) / 2
        step = _differenced(HIPS, (-RATE, RATE))
        problem.add(step, mean, self.linked[:-1] * _robust(norm(total(points, step) - mean), SPEED))
        jolt = _differenced(HIPS, (1, -2, 1))
        now, expected = total(points, jolt), np.diff(mean, axis=0) / RATE
        problem.add(jolt, expected, self.twice_linked[:-2] * _robust(norm(now - expected), HIP_JOLT))
        aloft = evidence.guess.planted.max(1) < ALOFT
        # Feet are off the ground on a bicycle too, so only a body that is falling is held to the arc.
        falling = smooth(dot(now, UP), FALL_BLUR) < -FALLING * GRAVITY / RATE**2
        flight = aloft[:-2] & aloft[2:] & falling
        problem.add(jolt, -UP * GRAVITY / RATE**2, self.twice_linked[:-2] * flight / FLIGHT_JOLT**2)

    def feet(self, problem: Problem, points: Array) -> None:
        evidence = self.evidence
        for side in (0, 1):
            ankle, offset = JOINTS.index("ankle.L") + side, evidence.ankle_over_ball[:, side]
            firm = evidence.planted[:, side] * (2 * evidence.guess.planted[:, side] - 1).clip(LEAST_FIRM, 1)
            ball = points[:, ankle] - offset
            still = self.linked[:-1] * firm[1:] * firm[:-1] * _robust(norm(np.diff(ball, axis=0)), SLIP)
            problem.add([(ankle, 0, -1), (ankle, 1, 1)], np.diff(offset, axis=0), still)
            if evidence.level:
                near = firm * _robust(ball[:, 2], FLOOR) / (1 + (ball[:, 2] / NEAR_FLOOR) ** 4)
                near = np.where(evidence.on_floor[:, side], firm / FLOOR**2, near)
                problem.add([(ankle, 0, 1)], offset, near[:, None] * UP)
            if evidence.on_floor.any():
                places = _places(ball, runs(evidence.on_floor[:, side]))
                problem.add([(ankle, 0, 1)], places + offset, evidence.on_floor[:, side] * firm / CREEP**2)

    def contacts(self, problem: Problem, points: Array) -> None:
        for part in sorted({contact.part for contact in self.evidence.contacts}):
            own = [contact for contact in self.evidence.contacts if contact.part == part]
            held = np.array([contact.covers(self.evidence.observed.times) for contact in own])
            terms = {"hips": HIPS, "trunk": SHOULDERS}.get(part) or [(JOINTS.index(own[0].joint), 0, 1.0)]
            step = _differenced(terms, (-1, 1))
            still = (held[:, 1:] & held[:, :-1]).any(0) * _robust(norm(total(points, step)), SLIP)
            problem.add(step, 0.0, still)
            problem.add(terms, _places(total(points, terms), runs(held.any(0))), held.any(0) / CREEP**2)
            lying = held * np.array([[contact.on == "floor"] for contact in own])
            height = lying.T @ [contact.point[2] for contact in own]
            problem.add(terms, np.outer(height, UP), np.outer(lying.any(0), UP) / RESTING[own[0].kind] ** 2)

    def floor(self, problem: Problem, points: Array) -> None:
        """Keep every joint out of the floor, and let a body that is down on it rest on something."""
        evidence, times = self.evidence, self.evidence.observed.times
        if not evidence.level:
            return
        clear = points[:, :CAMERA, 2] - FLESHES
        touching = evidence.planted.any(1) | covered(evidence.contacts, times)
        hovering = ~touching & (total(points, HIPS)[:, 2] < FLOOR_WORK)
        lowest = hovering[:, None] & (clear == clear.min(1, keepdims=True))
        solid = not (clear[:, ANKLES][evidence.planted] < -ON_STAIRS).any()
        stiffness = ((clear < 0) / SINKS**2 + lowest * _robust(clear, HOVERS)) * solid
        for joint in np.flatnonzero(stiffness.any(0)):
            problem.add([(int(joint), 0, 1)], UP * FLESHES[joint], np.outer(stiffness[:, joint], UP))

    def camera(self, problem: Problem, points: Array) -> None:
        count, eye = len(points), [(CAMERA, 0, 1.0)]
        problem.add(eye, points[:, CAMERA], np.full(count, ANCHORED / count))
        loose = np.array([FREE, FREE, CARRIED_LEVEL]) if self.evidence.travelling else np.full(3, TRIPOD)
        problem.add(_differenced(eye, (-1, 1)), 0.0, np.tile(loose, (count, 1)))
        problem.add(_differenced(eye, (1, -2, 1)), 0.0, self.twice_linked / CAMERA_JOLT**2)


def fit(evidence: Evidence, start: Array, rounds: int, resumed: Array | None = None) -> Array:
    """Return (n, joints + 1, 3): the joints and then the camera, refined from the lifter's `start`."""
    terms, points = _Fit(evidence, start), start if resumed is None else resumed
    for _ in range(rounds):
        problem = Problem(len(points), CAMERA + 1)
        for add in (
            terms.image,
            terms.witnesses,
            terms.bones,
            terms.hips,
            terms.feet,
            terms.contacts,
            terms.floor,
            terms.camera,
        ):
            add(problem, points)
        points = problem.solve()
        del problem  # so that two are never held at once: one is 50 MB a minute
    return points
