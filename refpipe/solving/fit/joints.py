"""One robust fit of a whole shot: to the picture, the prior, the floor and gravity. In legs."""

from dataclasses import dataclass

import numpy as np

from refpipe.body.flesh import FLESH
from refpipe.core.arrays import Array, across, ease, norm, runs, smooth, unit
from refpipe.core.contacts import Contacts, Ground, Spot, covered, of_kind
from refpipe.core.rotations import UP
from refpipe.core.scene import Camera
from refpipe.core.skeleton import SIDES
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

# How far each kind of evidence is expected to be off.
IMAGE = 0.016
# MediaPipe puts a joint up to this far from its true place, steadily. More than that is pose.
PLACEMENT = 0.015
PRIOR = 1.6  # times the prior's own doubt
TRUNK_PRIOR = 0.7  # MediaPipe's hips wander inside the body, and the prior has learnt to see past that
CORRECTION_JOLT = 0.008  # in the change from the prior, so that the prior's sharp peaks survive
LENGTH, TRUNK_LENGTH = 0.003, 0.025
SPEED = 0.25  # legs a second
SLIP, FLOOR = 0.004, 0.012  # of a part that is down: from one moment to the next, and from the floor
CREEP = 0.02  # and from its own place, since slips that are each too small to notice add up
ON_STAIRS = 0.15  # a planted foot this far below the floor says that it is no floor
NEAR_FLOOR = 0.08  # a planted foot much higher than this is on a step, and is not drawn down
# A landmark that is hidden, or in a gap, counts for this share of one that is seen.
HIDDEN_SHARE, BRIDGED_SHARE = 0.15, 0.1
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
TERMS_OF = {"hips": HIPS, "trunk": [(JOINTS.index(f"shoulder.{side}"), 0, 0.5) for side in SIDES]}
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


def parallax(rays: Array, other_rays: Array) -> Array:
    """Return, from 0 to 1, how much one view shows of the depth that another cannot."""
    return ease(norm(np.cross(rays, other_rays)).mean(1) / WIDE_APART) ** 2


@dataclass(frozen=True)
class Witness:
    """What a further view saw, at the first view's moments and in its world."""

    rays: Array  # (n, joints, 3)
    visibility: Array  # (n, joints)
    counts: Array  # (n,) from 0, where it is absent or disagrees, to 1
    camera: Camera  # its position is measured from the first camera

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
    contacts: Contacts  # of every part that stays in one place
    ankle_over_ground: Array  # (n, 2, 3)
    travelling: bool
    level: bool  # whether contacts are drawn to a floor at Z = 0
    on_floor: Contacts = ()  # those that are known to be on it, and are drawn there from any height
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
        shown = (one.counts * parallax(evidence.rays, one.rays) for one in evidence.witnesses)
        self.triangulated = np.max([np.zeros(len(start)), *shown], 0)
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
        velocity = self.evidence.guess.velocity
        mean = (velocity[1:] + velocity[:-1]) / 2
        step = _differenced(HIPS, (-RATE, RATE))
        problem.add(step, mean, self.linked[:-1] * _robust(norm(total(points, step) - mean), SPEED))

    def contacts(self, problem: Problem, points: Array) -> None:
        """Keep still what is under each part that is down, and draw it to the floor if it is near."""
        evidence, times = self.evidence, self.evidence.observed.times
        for part in sorted({contact.part for contact in evidence.contacts}):
            own = [contact for contact in evidence.contacts if contact.part == part]
            down, on_floor = (
                covered(own, times),
                covered((c for c in evidence.on_floor if c.part == part), times),
            )
            terms, offset = (
                TERMS_OF.get(part) or [(JOINTS.index(own[0].joint), 0, 1.0)],
                np.zeros((len(times), 3)),
            )
            if own[0].kind == "foot":
                offset = evidence.ankle_over_ground[:, SIDES.index(own[0].side)]
            else:
                for contact in (one for one in of_kind(own, Spot) if one.target.on_floor):
                    offset[contact.covers(times), 2] = contact.target.point[2]
            under = total(points, terms) - offset
            still = self.linked[:-1] * down[1:] * down[:-1] * _robust(norm(np.diff(under, axis=0)), SLIP)
            problem.add(_differenced(terms, (-1, 1)), np.diff(offset, axis=0), still)
            if evidence.on_floor:
                problem.add(terms, _places(under, runs(down)) + offset, down / CREEP**2)
            if evidence.level:
                near = down * _robust(under[:, 2], FLOOR) / (1 + (under[:, 2] / NEAR_FLOOR) ** 4)
                problem.add(terms, offset, np.outer(np.where(on_floor, 1 / FLOOR**2, near), UP))

    def floor(self, problem: Problem, points: Array) -> None:
        """Keep every joint out of the floor, unless the feet go down through it."""
        clear, evidence = points[:, :CAMERA, 2] - FLESHES, self.evidence
        stood = covered(of_kind(evidence.contacts, Ground), evidence.observed.times)
        if evidence.level and not (clear[stood, ANKLES] < -ON_STAIRS).any():
            for joint in np.flatnonzero((clear < 0).any(0)).tolist():
                problem.add(
                    [(joint, 0, 1)], UP * FLESHES[joint], np.outer(clear[:, joint] < 0, UP) / FLOOR**2
                )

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
            terms.contacts,
            terms.floor,
            terms.camera,
        ):
            add(problem, points)
        points = problem.solve()
        del problem  # so that two are never held at once: one is 50 MB a minute
    return points
