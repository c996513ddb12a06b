"""The camera: how it turned, which way is up, and whether it travelled."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, across, dot, interpolate, norm, smooth, unit
from refpipe.core.filmed.track import Track
from refpipe.core.rotations import UP, between, from_up, inverse
from refpipe.solving.fit.joints import JOINTS, LANDMARK
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.observe import Observation

USUAL_FOCAL = 0.78  # a phone's main lens, in lengths of the picture's longer side: 65 degrees
FILM_WIDTH = 36  # millimetres: the longer side of the picture, for a 35 mm equivalent
# From a level camera's axes (right, down, ahead) to a Z-up world in which it looks along +Y.
LEVEL = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
# Legs and shoulders show the body's size better than arms do.
STEADY = slice(JOINTS.index("elbow.L"))
SIZE_BLUR = 1.5  # moments over which the body's size in the picture is averaged
NEAREST, FURTHEST = 0.5, 500  # legs from the camera
STRIDE: Seconds = 0.6  # over which speeds are compared: within a step they differ
# A body goes when its steps cover this many legs a second. It is on a treadmill if it goes for this share of
# the shot, and for this share of that the picture shows less than this share of the speed.
GOING, GOES_FOR, UNSEEN_FOR, UNSEEN_SPEED = 0.5, 0.3, 0.4, 0.5


@dataclass(frozen=True)
class Viewpoint:
    """How one shot's pictures relate to the world."""

    focal: float  # in widths of the picture
    pan: Array  # (n, 3, 3) from the camera's axes to its average axes
    tilt: Array  # from those to the world's

    @property
    def rotation(self) -> Array:
        return np.asarray(self.tilt @ self.pan)

    def rays(self, points: Array) -> Array:
        """Return world directions for (n, k, 2) points in the picture."""
        return np.asarray(camera_rays(points, self.focal) @ inverse(self.rotation))

    def levelled(self, up: Array) -> "Viewpoint":
        """Turn the world so that this direction in it becomes the vertical."""
        return replace(self, tilt=between(up, UP) @ self.tilt)


def camera_rays(points: Array, focal: float) -> Array:
    return unit(np.concatenate([points, np.full((*points.shape[:-1], 1), focal)], -1))


def _turns(track: Track, rows: Array, focal: float) -> Array:
    """Return the camera's turn into each of these rows."""
    assert track.background is not None
    rays = np.nan_to_num(
        camera_rays((track.background[rows] - np.array(track.size) / 2) / track.size[0], focal)
    )
    before, after = rays[:, :, 0], rays[:, :, 1]
    u, _, vt = np.linalg.svd(inverse(before) @ after + 1e-9 * np.eye(3))
    u[..., 2] *= np.linalg.det(u @ vt)[:, None]
    return np.asarray(u @ vt)


def _rows(track: Track, observed: Observation) -> Array:
    return np.flatnonzero(
        (track.times >= observed.times[0] - 1e-6) & (track.times <= observed.times[-1] + 0.5 / RATE)
    )


def focal_of(size: tuple[int, int], lens: float | None = None) -> float:
    return (lens / FILM_WIDTH if lens else USUAL_FOCAL) * max(size) / size[0]


def view_of(track: Track, observed: Observation, focal: float) -> Viewpoint:
    if track.background is None:
        return Viewpoint(focal, np.broadcast_to(np.eye(3), (len(observed.times), 3, 3)), LEVEL)
    rows = _rows(track, observed)
    pan = [np.eye(3)]
    for turn in _turns(track, rows[1:], focal):
        pan.append(pan[-1] @ turn)
    sampled = rotations.nearest(interpolate(observed.times, track.times[rows], np.array(pan)))
    middle = from_up(sampled[..., 2].mean(0), sampled[..., 0].mean(0))
    return Viewpoint(focal, inverse(middle) @ sampled, LEVEL)


def _distances(rays: Array, body: Array, observed: Observation) -> Array:
    """Return how far away the hips are, from how large the prior's pose looks."""
    look = unit(rays[:, :2].mean(1))[:, None]
    flat, posed = across(rays / dot(rays, look)[..., None], look), across(body, look)
    flat, posed = flat - flat.mean(1, keepdims=True), posed - posed.mean(1, keepdims=True)
    distance = dot(posed, posed).sum(1) / np.maximum(dot(flat, posed).sum(1), 1e-6)
    return np.concatenate([smooth(distance[stretch], SIZE_BLUR) for stretch in observed.stretches]).clip(
        NEAREST, FURTHEST
    )


def hip_path(view: Viewpoint, observed: Observation, body: Array) -> Array:
    """Return the hips' offset from the camera, in legs, given the joints of the prior's pose."""
    rays = view.rays(observed.read(observed.points))[:, LANDMARK[STEADY]]
    return np.asarray(unit(rays[:, :2].mean(1)) * _distances(rays, body[:, STEADY], observed)[:, None])


def travels(observed: Observation, path: Array, guess: Guess) -> bool:
    """Say whether the feet cover ground that the picture does not: a treadmill or a tracking shot."""
    speeds = []
    for stretch in observed.stretches:
        lag = min(int(STRIDE * RATE), (stretch.stop - stretch.start) // 2)
        ways = np.stack([path[stretch], np.cumsum(guess.velocity[stretch], 0) / RATE])[..., :2]
        speeds.append(norm(ways[:, lag:] - ways[:, :-lag]) * RATE / lag)
    seen, felt = np.concatenate(speeds, 1)
    going = felt > GOING
    return bool(going.mean() > GOES_FOR and np.mean(seen[going] < UNSEEN_SPEED * felt[going]) > UNSEEN_FOR)
