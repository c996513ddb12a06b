"""Film bodies with a random camera, and spoil the landmarks in the ways that MediaPipe does."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from refpipe.core.arrays import Array, across, dot, interpolate, norm, unit
from refpipe.motion.prior import RATE, READS
from training.bodies import Bodies, axes
from training.corpus import INDEX

CM = 0.01 / 0.85  # in legs
# For each landmark of READS, then the head, in cm: where MediaPipe puts it against the joint
# (forward, outward, up), how much that differs between people, its jitter, and its error in depth.
PLACEMENT = np.array([
    # forward, outward, up, spread, jitter, depth
    [-0.8, 0.6, -2.0, 1.5, 0.9, 1.5],
    [-1.9, 0.0, -0.5, 1.0, 1.1, 6.0],
    [0.2, 1.0, -0.3, 0.8, 1.0, 8.0],
    [0.0, 1.0, 1.5, 1.2, 1.3, 9.0],
    [2.0, 0.2, 0.4, 1.5, 1.5, 9.0],
    [0.6, -1.2, 0.5, 1.2, 1.0, 4.5],
    [0.9, 0.0, 0.4, 1.2, 1.1, 6.5],
    [0.0, 0.0, 0.0, 0.8, 1.0, 8.0],
    [2.0, 0.0, 0.0, 2.0, 0.8, 7.0],
])  # fmt: skip
KIND = np.arange(2 * len(READS) + 1) // 2
LEG_POINTS, ARM_POINTS = np.arange(2, 10), np.arange(12, 16)
OTHER = np.array([i ^ 1 for i in range(16)] + [16])


@dataclass(frozen=True)
class Filmed:
    rays: Array
    depth: Array
    visibility: Array
    seen: Array
    up: Array
    trust_up: Array


def joints(bones: Array) -> Array:
    """Return the places of the prior's landmarks on the body, from the middle of the hips."""

    def one(name: str) -> Array:
        return bones[..., INDEX[name], None, :]

    def both(name: str) -> Array:
        return bones[..., INDEX[f"{name}.L"] : INDEX[f"{name}.R"] + 1, :]

    sides = np.array([[0.5], [-0.5]], np.float32)
    hip, shoulder = one("hips") * sides, one("trunk") + one("shoulders") * sides
    knee, elbow = hip + both("thigh"), shoulder + both("upper_arm")
    ankle = knee + both("shin")
    sole = ankle + unit(across(both("shin"), unit(both("foot")))) * 8.5 * CM
    heel, toe = sole - both("foot") * 0.27, sole + both("foot") * 0.73
    head = one("trunk") + one("head")
    return np.concatenate([hip, knee, ankle, heel, toe, shoulder, elbow, elbow + both("forearm"), head], -2)


def _wander(rng: np.random.Generator, shape: tuple[int, ...], frames: float) -> Array:
    """Return noise of unit size that changes over about this many frames."""
    noise = rng.standard_normal(shape, np.float32)
    return np.asarray(gaussian_filter1d(noise, frames, axis=1) * np.sqrt(3.5 * frames))


def _hips_from_camera(bodies: Bodies, rng: np.random.Generator) -> Array:
    batch = len(bodies.bones)
    velocity = bodies.velocity.copy()
    steady = gaussian_filter1d(velocity, 20, axis=1) * [1, 1, 0]
    # On a treadmill, or from a camera that keeps pace, the body goes nowhere.
    velocity -= steady * (rng.random(batch) < 0.25)[:, None, None]
    path = np.cumsum(velocity, 1) / RATE - velocity / RATE / 2
    path += _wander(rng, path.shape, 6) * (rng.random(batch) < 0.3)[:, None, None] * 1.5 * CM
    path -= path.mean(1, keepdims=True)
    left = bodies.bones[:, :, INDEX["hips"]].mean(1)
    side_on = np.arctan2(left[:, 1], left[:, 0]) + rng.integers(2, size=batch) * np.pi
    azimuth = side_on + rng.normal(0, 1, batch) * rng.choice([0.25, 9], batch, p=[0.25, 0.75])
    high = rng.random(batch) < 0.2
    pitch = np.radians(np.where(high, rng.uniform(-15, 45, batch), rng.normal(5, 5, batch)))
    level = np.cos(pitch)
    toward = np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), -np.sin(pitch)])
    nearest = 2.4 - dot(path, toward[:, None]).min(1)
    distance = np.maximum(np.exp(rng.normal(1.6, 0.4, batch)), nearest)
    return np.asarray(path + (toward * distance[:, None])[:, None], np.float32)


def _hidden(points: Array, look: Array) -> Array:
    """Return how far each landmark is hidden behind the trunk or behind the other limb."""
    depth, flat = dot(points, look), across(points, look)
    spine = points[:, :, 10:12].mean(2, keepdims=True)
    along = (dot(flat, spine) / (dot(across(spine, look), spine) + 1e-3)).clip(-0.3, 1.2)
    nearest = spine * along[..., None]
    behind = expit((depth - dot(nearest, look) - 0.08) / 0.04)
    trunk = behind * expit((0.24 - norm(across(points - nearest, look))) / 0.05)
    behind = expit((depth - depth[:, :, OTHER] - 0.08) / 0.04)
    limb = behind * (0.2 + 0.4 * expit((0.14 - norm(flat - flat[:, :, OTHER])) / 0.04))
    hidden = np.maximum(trunk, limb)
    hidden[:, :, [0, 1, 10, 11, 16]] = 0
    return np.asarray(hidden)


def _slips(points: Array, visibility: Array, side_on: Array, rng: np.random.Generator) -> None:
    """Swap, merge and misplace limbs in short bursts, in one stretch."""
    count = len(points)
    rate = rng.choice([0.15, 0.7, 3.0], p=[0.5, 0.35, 0.15]) * count / RATE
    for _ in range(rng.poisson(rate * 1.6)):
        first, fault = rng.integers(count), rng.random()
        burst = slice(first, first + rng.geometric(0.3))
        limbs = [LEG_POINTS, LEG_POINTS, LEG_POINTS[2:], ARM_POINTS][rng.integers(4)]
        one = limbs[rng.integers(2) :: 2]
        if fault < 0.35:
            points[burst, one] += rng.normal(0, 6 * CM, 3) * rng.uniform(0.3, 1.3, (len(one), 1))
            visibility[burst, one] *= rng.uniform(0.6, 1)
        elif fault < 0.38:
            points[burst] = points[burst][:, OTHER]
        elif rng.random() > side_on[first] + 0.1:
            continue
        elif fault < 0.75:
            points[burst, limbs] = points[burst, OTHER[limbs]]
        else:
            points[burst, one] += (points[burst, OTHER[one]] - points[burst, one]) * rng.uniform(0.5, 1)
    if rng.random() < 0.06:  # feet or a hand out of the frame
        first = rng.integers(-count // 2, count)
        burst = slice(max(first, 0), max(first + rng.integers(5, count), 1))
        lost = [LEG_POINTS[2:], LEG_POINTS[2::2], ARM_POINTS[::2], ARM_POINTS[1::2]][rng.integers(4)]
        points[burst, lost] += _wander(rng, (1, count, 1, 3), 3)[0, burst] * 8 * CM
        visibility[burst, lost] *= rng.uniform(0, 0.4)


def _kept_frames(count: int, rng: np.random.Generator) -> Array:
    kept = np.ones(count, bool)
    if rng.random() < 0.12:  # a low frame rate
        kept = np.arange(count) % rng.choice([2, 2, 3, 3, 6]) == 0
    if rng.random() < 0.15:  # a dropout
        first = rng.integers(1, count)
        kept[first : first + rng.integers(1, 10)] = False
    return kept


def film(bodies: Bodies, rng: np.random.Generator) -> Filmed:
    points = joints(bodies.bones)
    batch, count = points.shape[:2]
    hips = _hips_from_camera(bodies, rng)
    look = unit(hips)[:, :, None]
    place, spread, jitter, depth_error = (PLACEMENT[KIND, part] * CM for part in (slice(3), 3, 4, 5))

    def each(low: float, high: float) -> Array:
        return rng.uniform(low, high, (batch, 1, 1)).astype(np.float32)

    offsets = place + rng.normal(0, 1, (batch, 1, 9, 3))[:, :, KIND] * spread[:, None]
    offsets[:, :, 1::2, 1] *= -1
    lefts = bodies.bones[:, :, INDEX["hips"]] + bodies.bones[:, :, INDEX["shoulders"]] / 2
    points += offsets.astype(np.float32) @ axes(lefts, bodies.bones[:, :, INDEX["trunk"]])

    hidden = _hidden(points, look)
    shape = points.shape
    noise = (
        _wander(rng, shape, 2.0) * 0.8 + rng.standard_normal(shape, np.float32) * each(0.2, 0.6)[..., None]
    )
    noise += rng.standard_normal((batch, 1, 17, 3), np.float32) * 0.6
    level = np.exp(rng.normal(-0.1, 0.35, (batch, 1, 1))) * (1 + hidden**2 * each(0.5, 3))
    # A hidden joint is guessed: it lags towards where it usually is.
    usual = gaussian_filter1d(points, 8, axis=1)
    points += (usual - points) * (hidden**2 * each(0, 1) ** 2)[..., None]
    points += noise * (jitter * level)[..., None]
    visibility = 1 - hidden * each(0.5, 1.2) * (1 + 0.25 * _wander(rng, shape[:3], 4))
    visibility[:, :, LEG_POINTS] -= each(0, 0.5) ** 2
    side_on = dot(unit(lefts), look[:, :, 0]) ** 2
    for stretch in range(batch):
        _slips(points[stretch], visibility[stretch], side_on[stretch], rng)

    drift = _wander(rng, shape[:3], 4) * 0.9 + rng.standard_normal((batch, 1, 17))
    drift[:, :, 6:10] = drift[:, :, [4, 5, 4, 5]] + drift[:, :, 6:10] * 0.3
    for joint, parent in ((4, 2), (6, 2), (8, 2), (12, 10), (14, 12)):
        drift[:, :, joint : joint + 2] *= 0.8
        drift[:, :, joint : joint + 2] += 0.6 * drift[:, :, parent : parent + 2]
    lean = rng.normal(0, 0.15, (batch, 1, 1)) + rng.normal(0, 0.15, (batch, 1, 1)) * np.sign(points[..., 2])
    depth = dot(points, look) * each(0.4, 1.05) + points[..., 2] * lean + drift * depth_error * each(0.7, 1.4)
    depth[:, :, ARM_POINTS] -= each(0, 6) * CM  # it brings arms towards the camera
    depth = (depth - depth[:, :, :2].mean(2, keepdims=True)) * 0.85

    rays, seen = unit(points + hips[:, :, None]), np.ones((batch, count))
    for stretch in range(batch):
        seen[stretch] = kept = _kept_frames(count, rng)
        if not kept.all():
            for values in (rays, depth, visibility):
                values[stretch] = interpolate(np.arange(count), np.flatnonzero(kept), values[stretch, kept])
    trust = rng.random(batch) < 0.6
    tilt = np.where(trust, 0.025, rng.choice([0.06, 0.25], batch, p=[0.8, 0.2]))
    up = unit([0, 0, 1] + rng.normal(0, 1, (batch, 3)) * tilt[:, None])
    return Filmed(rays, depth, visibility.clip(0, 1), seen, up.astype(np.float32), trust.astype(float))
