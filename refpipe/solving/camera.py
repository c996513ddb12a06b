"""The camera: its lens, how it turned, which way is up, and whether it travelled."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.core import rotations
from refpipe.core.arrays import Array, across, dot, interpolate, norm, smooth, unit
from refpipe.core.rotations import UP, apply, between, from_up, inverse
from refpipe.core.track import Track
from refpipe.solving.features import RATE
from refpipe.solving.fit import JOINTS, LANDMARK
from refpipe.solving.lifter import Guess
from refpipe.solving.observe import Observation

# A phone's main lens, in lengths of the picture's longer side (65 degrees), and its spread as a log.
USUAL_FOCAL, FOCAL_SPREAD = 0.78, 0.06
# Any other lens is possible, but takes this much evidence, as a chi-square.
OTHER_LENS = 16.0
# From a level camera's axes (right, down, ahead) to a Z-up world in which it looks along +Y.
LEVEL = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
# Legs and shoulders show the body's size better than arms do.
STEADY = slice(JOINTS.index("elbow.L"))


@dataclass(frozen=True)
class View:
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

    def levelled(self, up: Array) -> "View":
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


def view_of(track: Track, observed: Observation, focal: float, tilt: Array = LEVEL) -> View:
    if track.background is None:
        return View(focal, np.broadcast_to(np.eye(3), (len(observed.times), 3, 3)), tilt)
    rows = _rows(track, observed)
    pan = [np.eye(3)]
    for turn in _turns(track, rows[1:], focal)[0]:
        pan.append(pan[-1] @ turn)
    sampled = rotations.nearest(interpolate(observed.times, track.times[rows], np.array(pan)))
    middle = from_up(sampled[..., 2].mean(0), sampled[..., 0].mean(0))
    return View(focal, inverse(middle) @ sampled, tilt)


def _distances(rays: Array, body: Array, observed: Observation) -> Array:
    """Return how far away the hips are, from how large the prior's pose looks."""
    look = unit(rays[:, :2].mean(1))[:, None]
    flat, posed = across(rays / dot(rays, look)[..., None], look), across(body, look)
    flat, posed = flat - flat.mean(1, keepdims=True), posed - posed.mean(1, keepdims=True)
    distance = dot(posed, posed).sum(1) / np.maximum(dot(flat, posed).sum(1), 1e-6)
    return np.concatenate([smooth(distance[stretch], 1.5) for stretch in observed.stretches]).clip(0.5, 500)


def hip_path(view: View, observed: Observation, body: Array) -> Array:
    """Return the hips' offset from the camera, in legs, given the joints of the prior's pose."""
    rays = view.rays(observed.read(observed.points))[:, LANDMARK[STEADY]]
    return np.asarray(unit(rays[:, :2].mean(1)) * _distances(rays, body[:, STEADY], observed)[:, None])


def _strides(observed: Observation, path: Array, velocity: Array) -> tuple[Array, Array]:
    """Return the hips' mean velocity over each 0.6 s, as the picture and as the prior have it."""
    seen, felt = [], []
    for stretch in observed.stretches:
        lag = min(int(0.6 * RATE), (stretch.stop - stretch.start) // 2)
        covered = (np.cumsum(velocity[stretch], 0) - velocity[stretch] / 2) / RATE
        seen.append((path[stretch][lag:] - path[stretch][:-lag]) * RATE / lag)
        felt.append((covered[lag:] - covered[:-lag]) * RATE / lag)
    return np.concatenate(seen), np.concatenate(felt)


def travels(observed: Observation, path: Array, guess: Guess) -> bool:
    """Say whether the feet cover ground that the picture does not: a treadmill or a tracking shot."""
    seen, felt = (norm(v[:, :2]) for v in _strides(observed, path, guess.velocity))
    going = felt > 0.5
    return bool(going.mean() > 0.3 and np.mean(seen[going] < 0.5 * felt[going]) > 0.4)


def refocus(
    track: Track, observed: Observation, view: View, guess: Guess, body: Array, travelling: bool
) -> View:
    """Choose the focal length under which the path in the picture best fits the steps and the pan."""
    usual = usual_focal(track.size)
    hips = observed.read(observed.points)[:, :2].mean(1, keepdims=True)
    look = view.rays(hips)[:, 0]
    logs, costs, blurs = np.r_[-0.7:-0.15:0.1, -0.1:0.11:0.05, 0.2:1.05:0.1], [], []
    for log in logs:
        trial = view_of(track, observed, usual * np.exp(log), view.tilt)
        # The prior's answers hold against the line of sight, so they turn with it.
        turn = between(look, trial.rays(hips)[:, 0])
        seen, felt = _strides(
            observed, hip_path(trial, observed, body @ inverse(turn)), apply(turn, guess.velocity)
        )
        misfit = norm((seen - felt)[:, :2]) / (0.1 + 0.07 * norm(felt))
        lens = min((log / FOCAL_SPREAD) ** 2, OTHER_LENS + (log / 0.4) ** 2)
        costs.append(lens + (not travelling) * 2 * np.log1p(misfit**2 / 4).mean() * 4)
        if track.background is not None:
            blurs.append(_turns(track, _rows(track, observed)[1:], trial.focal)[1])
    total = np.array(costs) + (20 * np.log(np.array(blurs) + 1e-9) if blurs else 0)
    odds = np.exp((total.min() - total) / 2)
    return view_of(track, observed, float(usual * np.exp(odds @ logs / odds.sum())), view.tilt)
