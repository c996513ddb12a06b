"""The camera: its lens, how it turned, which way is up, and whether it travelled."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, across, dot, interpolate, norm, smooth, unit
from refpipe.core.filmed.track import Track
from refpipe.core.rotations import UP, apply, between, from_up, inverse
from refpipe.solving.fit.joints import JOINTS, LANDMARK
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.observe import Observation

# A phone's main lens, in lengths of the picture's longer side (65 degrees), and its spread as a log.
USUAL_FOCAL, FOCAL_SPREAD = 0.78, 0.06
# Any other lens is possible, but takes this much evidence, as a chi-square.
OTHER_LENS = 16.0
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
# The lenses that are tried, as logs of the usual one: from ultra-wide to a 3x zoom, closer near the usual.
LENS_LOGS = np.r_[-0.7:-0.15:0.1, -0.1:0.11:0.05, 0.2:1.05:0.1]
OTHER_LENS_SPREAD = 0.4
# The speed in the picture misses that of the steps by this many legs a second, and this share of it.
SPEED_SPREAD, SPEED_SHARE = 0.1, 0.07
# A whole shot's speeds, and its background, count as this many independent measurements.
SPEED_EVIDENCE, BACKGROUND_EVIDENCE = 4, 20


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


def _turns(track: Track, rows: Array, focal: float) -> tuple[Array, float]:
    """Return the camera's turn into each of these rows, and how badly that explains the background."""
    assert track.background is not None
    rays = np.nan_to_num(
        camera_rays((track.background[rows] - np.array(track.size) / 2) / track.size[0], focal)
    )
    before, after = rays[:, :, 0], rays[:, :, 1]
    u, _, vt = np.linalg.svd(inverse(before) @ after + 1e-9 * np.eye(3))
    u[..., 2] *= np.linalg.det(u @ vt)[:, None]
    turns = u @ vt
    return turns, float(np.mean(norm(after @ inverse(turns) - before) ** 2)) * focal**2


def _rows(track: Track, observed: Observation) -> Array:
    return np.flatnonzero(
        (track.times >= observed.times[0] - 1e-6) & (track.times <= observed.times[-1] + 0.5 / RATE)
    )


def usual_focal(size: tuple[int, int]) -> float:
    return USUAL_FOCAL * max(size) / size[0]


def view_of(track: Track, observed: Observation, focal: float, tilt: Array = LEVEL) -> Viewpoint:
    if track.background is None:
        return Viewpoint(focal, np.broadcast_to(np.eye(3), (len(observed.times), 3, 3)), tilt)
    rows = _rows(track, observed)
    pan = [np.eye(3)]
    for turn in _turns(track, rows[1:], focal)[0]:
        pan.append(pan[-1] @ turn)
    sampled = rotations.nearest(interpolate(observed.times, track.times[rows], np.array(pan)))
    middle = from_up(sampled[..., 2].mean(0), sampled[..., 0].mean(0))
    return Viewpoint(focal, inverse(middle) @ sampled, tilt)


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


def _strides(observed: Observation, path: Array, velocity: Array) -> tuple[Array, Array]:
    """Return the hips' mean velocity over each stride, as the picture and as the prior have it."""
    seen, felt = [], []
    for stretch in observed.stretches:
        lag = min(int(STRIDE * RATE), (stretch.stop - stretch.start) // 2)
        covered = (np.cumsum(velocity[stretch], 0) - velocity[stretch] / 2) / RATE
        seen.append((path[stretch][lag:] - path[stretch][:-lag]) * RATE / lag)
        felt.append((covered[lag:] - covered[:-lag]) * RATE / lag)
    return np.concatenate(seen), np.concatenate(felt)


def travels(observed: Observation, path: Array, guess: Guess) -> bool:
    """Say whether the feet cover ground that the picture does not: a treadmill or a tracking shot."""
    seen, felt = (norm(v[:, :2]) for v in _strides(observed, path, guess.velocity))
    going = felt > GOING
    return bool(going.mean() > GOES_FOR and np.mean(seen[going] < UNSEEN_SPEED * felt[going]) > UNSEEN_FOR)


def _speed_cost(observed: Observation, view: Viewpoint, trial: Viewpoint, guess: Guess, body: Array) -> float:
    """Return how badly the path in the picture fits the steps under another lens, as a chi-square."""
    hips = observed.read(observed.points)[:, :2].mean(1, keepdims=True)
    # The prior's answers hold against the line of sight, so they turn with it.
    turn = between(view.rays(hips)[:, 0], trial.rays(hips)[:, 0])
    path = hip_path(trial, observed, body @ inverse(turn))
    seen, felt = _strides(observed, path, apply(turn, guess.velocity))
    misfit = norm((seen - felt)[:, :2]) / (SPEED_SPREAD + SPEED_SHARE * norm(felt))
    cauchy = 2 * np.log1p(misfit**2 / 4)
    return float(cauchy.mean() * SPEED_EVIDENCE)


def _background_cost(track: Track, observed: Observation, focal: float) -> float:
    """Return how badly a camera that only turns explains the background under this lens."""
    if track.background is None:
        return 0.0
    _, unexplained = _turns(track, _rows(track, observed)[1:], focal)
    return float(BACKGROUND_EVIDENCE * np.log(unexplained + 1e-9))


def refocus(
    track: Track, observed: Observation, view: Viewpoint, guess: Guess, body: Array, travelling: bool
) -> Viewpoint:
    """Choose the focal length under which the path in the picture best fits the steps and the pan."""
    usual, costs = usual_focal(track.size), []
    for log in LENS_LOGS:
        trial = view_of(track, observed, usual * np.exp(log), view.tilt)
        lens = min((log / FOCAL_SPREAD) ** 2, OTHER_LENS + (log / OTHER_LENS_SPREAD) ** 2)
        speed = 0.0 if travelling else _speed_cost(observed, view, trial, guess, body)
        costs.append(lens + speed + _background_cost(track, observed, trial.focal))
    odds = np.exp((min(costs) - np.array(costs)) / 2)
    return view_of(track, observed, float(usual * np.exp(odds @ LENS_LOGS / odds.sum())), view.tilt)
