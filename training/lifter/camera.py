"""Film a posed avatar as people film reference: from anywhere, not quite level, and sometimes cut off.

Places in the picture are in focal lengths from its axis, x right and y down. Angles are in radians.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from refpipe.core.arrays import Array, dot, norm, unit
from refpipe.core.rotations import UP, about, inverse
from training.lifter.avatar import BONES
from training.lifter.joints import blur
from training.lifter.posing import Posed

BODY_METRES = 1.7
NECK, HEAD = BONES.index("Neck"), BONES.index("Head")
CROP_RADII = 2.5  # the side of BlazePose's crop, over the distance from the hips to the top of the body

# Pairs are a mean and a standard deviation, unless they are named a range.
CLOSE_AZIMUTH, CLOSE_PITCH, CLOSE_LOG_METRES = (0, 0.65), (0.05, 0.14), (0.5, 0.3)
CLOSE_AIM_METRES = 0.15  # over the chest
SIDE_ON_CHANCE, SIDE_ON_SLIP, WIDE_AZIMUTH = 0.25, (0, 0.25), (0, 1.7)
ODD_PITCH_CHANCE, ODD_PITCH_RANGE, WIDE_PITCH, WIDE_LOG_METRES = 0.2, (-0.15, 0.7), (0.09, 0.09), (1.35, 0.45)
CLOSE_CLEARANCE, WIDE_CLEARANCE, FLOOR_CLEARANCE = 0.5, 1.3, 0.15  # the least metres from the lens
# Hips lower than this are on the floor, and are often filmed from a kneeling or a standing height.
FLOOR_WORK_METRES, HAND_HELD_CHANCE, HAND_HELD_RANGE = 0.55, 0.5, (0.3, 1.6)
# The camera follows the subject closely by this chance, and otherwise only when they stray this far.
PAN_CHANCE, STRAY, PAN_BLUR_FRAMES = 0.2, 0.5, 12
AIM_SPREAD, ROLL_SPREAD = 0.06, 0.025

# Room around the joints, in body heights: the least, and the mean of what is added, in x and y.
LEAST_ROOM = ((0.05, 0.13), (0.05, 0.06))  # left and above; right and below
MORE_ROOM = ((0.6, 0.25), (0.6, 0.2))
WAIST_RANGE = (-0.16, 0.28)  # where a close shot ends, below the hips
NARROW_CHANCE, NARROW_RANGE = 0.4, (0.2, 0.45)  # a portrait close shot's half-width
CUT_CHANCE, MOST_CUT, HEAD_CUT_SHARE = 0.14, 0.16, 0.6
SKULL = 0.12  # body heights from the head's joint to its top
FLESH = 1.08  # a body reaches this much further than its joints


@dataclass(frozen=True)
class Camera:
    eye: Array  # (3,)
    rotation: Array  # (n, 3, 3) rows: right, down, ahead
    edges: Array  # (4,) left, top, right, bottom
    region: Array  # (n, 4) the crop that a detector would propose: x, y, side and lean
    tall: float  # a standing body's height in the picture


def _viewpoint(rng: Generator, facing: float, close: bool) -> tuple[float, float, float]:
    """Return the azimuth, the pitch and the distance."""
    if close:
        azimuth, pitch = facing + rng.normal(*CLOSE_AZIMUTH), rng.normal(*CLOSE_PITCH)
        return azimuth, pitch, np.exp(rng.normal(*CLOSE_LOG_METRES))
    if rng.random() < SIDE_ON_CHANCE:
        azimuth = facing + rng.choice([-1, 1]) * np.pi / 2 + rng.normal(*SIDE_ON_SLIP)
    else:
        azimuth = facing + rng.normal(*WIDE_AZIMUTH)
    pitch = rng.uniform(*ODD_PITCH_RANGE) if rng.random() < ODD_PITCH_CHANCE else rng.normal(*WIDE_PITCH)
    return azimuth, pitch, np.exp(rng.normal(*WIDE_LOG_METRES))


def _eye(rng: Generator, body: Array, centre: Array, facing: float, close: bool) -> tuple[Array, float]:
    """Return where the lens is, and its distance over the ground."""
    azimuth, pitch, distance = _viewpoint(rng, facing, close)
    toward = np.array([np.cos(azimuth), np.sin(azimuth), 0])
    distance = max(
        distance, dot(body - centre, toward).max() + (CLOSE_CLEARANCE if close else WIDE_CLEARANCE)
    )
    eye = centre + (toward + UP * np.tan(pitch)) * distance
    if not close and centre[2] < FLOOR_WORK_METRES and rng.random() < HAND_HELD_CHANCE:
        eye[2] = rng.uniform(*HAND_HELD_RANGE)
    eye[2] = max(eye[2], body[..., 2].min() + FLOOR_CLEARANCE)
    return eye, distance


def _pan(rng: Generator, subject: Array, eye: Array, distance: float) -> Array:
    centre = subject.mean(0)
    path = blur(subject, PAN_BLUR_FRAMES) - centre
    reach = norm(path).max() / distance
    followed = 1.0 if rng.random() < PAN_CHANCE else max(0, 1 - STRAY / (reach + 1e-6))
    ahead = unit(centre + path * followed + rng.normal(0, AIM_SPREAD, 3) * distance - eye)
    right = unit(np.cross(ahead, UP))
    return about(UP, rng.normal(0, ROLL_SPREAD)) @ np.stack([right, np.cross(ahead, right), ahead], 1)


def _edges(rng: Generator, body: Array, hips: Array, tall: float, close: bool) -> Array:
    """Frame the body, which is given in the picture."""
    least, most = body.min((0, 1)), body.max((0, 1))
    before, after = tall * (rng.exponential(MORE_ROOM) + LEAST_ROOM)
    (left, top), (right, bottom) = least - before, most + after
    if close:
        bottom = hips[:, 1].mean() + tall * rng.uniform(*WAIST_RANGE)
        if rng.random() < NARROW_CHANCE:
            half, neck = tall * rng.uniform(*NARROW_RANGE), body[:, NECK, 0].mean()
            left, right = neck - half, neck + half
    elif rng.random() < CUT_CHANCE:
        edge, cut = (
            ("feet", "feet", "head", "right", "left")[rng.integers(5)],
            tall * rng.uniform(0, MOST_CUT),
        )
        if edge == "feet":
            bottom = most[1] - cut
        elif edge == "head":
            top = least[1] - tall * SKULL + cut * HEAD_CUT_SHARE
        elif edge == "right":
            right = most[0] - cut
        else:
            left = least[0] + cut
    return np.array([left, top, right, bottom])


def _region(body: Array, hips: Array, tall: float, close: bool) -> Array:
    """A detector's crop is on the hips, upright, and around all that it sees of the body."""
    reach = norm(body - hips[:, None])
    in_view = reach[:, : HEAD + 1] if close else reach
    radius = np.maximum(in_view.max(1) * FLESH, reach[:, HEAD] + SKULL * tall)
    x, y = (body[:, NECK] - hips).T
    return np.column_stack([hips, radius * CROP_RADII, np.arctan2(x, -y)])


def place_camera(rng: Generator, posed: Posed, close: bool) -> Camera:
    """A `close` shot is from about the waist up."""
    left = (posed.across("UpLeg") + posed.across("Arm")).mean(0)
    facing = np.arctan2(left[1], left[0]) - np.pi / 2
    body = np.stack([posed.heads[bone] for bone in BONES], 1)
    subject = posed.heads["Spine2"] + UP * CLOSE_AIM_METRES if close else posed.hips
    eye, distance = _eye(rng, body, subject.mean(0), facing, close)
    rotation, tall = _pan(rng, subject, eye, distance), BODY_METRES / distance

    def project(points: Array) -> Array:
        local = (points - eye) @ inverse(rotation)
        return local[..., :2] / local[..., 2:]

    seen = project(body), project(posed.hips[:, None])[:, 0], tall, close
    return Camera(eye, rotation, _edges(rng, *seen), _region(*seen), tall)
