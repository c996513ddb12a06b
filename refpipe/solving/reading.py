"""Read one shot: work out its camera, asking the lifter again as the camera becomes clearer."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, smooth, unit
from refpipe.core.contacts import Contacts
from refpipe.core.filmed.track import Track
from refpipe.core.memory import remembered
from refpipe.core.rotations import UP, Z, between, inverse
from refpipe.solving.camera import viewpoint as camera
from refpipe.solving.camera.scenery import Edges
from refpipe.solving.camera.vertical import find_up, uprightness
from refpipe.solving.camera.viewpoint import Viewpoint
from refpipe.solving.contacts.figure import Figure
from refpipe.solving.contacts.footwork import Footwork
from refpipe.solving.fit.joints import CAMERA, LANDMARK, Evidence, bone_lengths, fit, prior_points
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess, lift, lift_twice
from refpipe.solving.observe import Observation


@dataclass(frozen=True)
class Reading:
    """What is known of one shot before it is fitted."""

    observed: Observation
    view: Viewpoint
    guess: Guess
    travelling: bool = False  # the feet cover ground that the picture does not
    level: bool = True  # the ground is one floor, and no slope or stairs

    def evidence(self, lengths: dict[str, float], feet: Footwork) -> Evidence:
        rays = self.view.rays(self.observed.read(self.observed.points))[:, LANDMARK]
        contacts: Contacts = (*feet.plants, *feet.resting)
        return Evidence(
            self.observed, rays, self.guess, lengths, contacts, feet.offsets, self.travelling, self.level
        )

    def start(self, lengths: dict[str, float], feet: Footwork) -> Array:
        """Return the lifter's poses on the floor, as far away as their size in the picture says."""
        body = prior_points(self.guess, lengths)
        path = camera.hip_path(self.view, self.observed, body)
        eye = np.zeros_like(path)
        if self.travelling:
            eye[:, :2] = (np.cumsum(self.guess.velocity, 0) / RATE - smooth(path, RATE))[:, :2]
        points = np.concatenate([body + (path + eye)[:, None], eye[:, None]], 1)
        return np.asarray(points - UP * feet.floor_height(points))

    def figure(self, points: Array) -> Figure:
        return Figure(self.observed, points, self.view.rays(self.observed.points))


def own_depth(observed: Observation, view: Viewpoint) -> Array:
    """Return MediaPipe's own 3D in the world's axes. It comes in the crop's, which looks at the hips."""
    sight = unit(camera.camera_rays(observed.read(observed.points)[:, :2], view.focal).mean(1))
    return np.asarray(observed.world @ inverse(view.rotation @ between(Z, sight)))


def _by_stretch(observed: Observation, view: Viewpoint) -> list[tuple[Array, Array, Array, Array]]:
    rays, world = view.rays(observed.points), own_depth(observed, view)
    return [(rays[s], world[s], observed.visibility[s], observed.seen[s]) for s in observed.stretches]


def ask(observed: Observation, view: Viewpoint, trust_up: bool) -> Guess:
    return Guess.joined([lift(*seen, UP, trust_up) for seen in _by_stretch(observed, view)])


def ask_carefully(observed: Observation, view: Viewpoint) -> Guess:
    """Ask for the answer that is kept, once the camera is known."""
    return Guess.joined([lift_twice(*seen, UP) for seen in _by_stretch(observed, view)])


def _levelled_by_body(view: Viewpoint, guess: Guess, trust: float) -> Viewpoint:
    return view.levelled(unit(UP + (unit(guess.up.mean(0)) - UP) * trust))


def _levelled_by_world(track: Track, reading: Reading, lengths: dict[str, float]) -> tuple[Viewpoint, bool]:
    """Level the view by where the feet fall and by the scenery. Also say whether the ground is level."""
    feet = Footwork.of(reading.observed, reading.guess)
    points = fit(reading.evidence(lengths, feet), reading.start(lengths, feet), rounds=2)
    places, edges = feet.places(points - points[:, CAMERA:]), Edges.of(track, reading.observed, reading.view)
    up, level = find_up(reading.view, reading.guess, places, edges)
    return reading.view.levelled(up), level


@remembered
def read_observation(track: Track, observed: Observation, lens: float | None = None) -> Reading:
    view = camera.view_of(track, observed, camera.focal_of(track.size, lens))
    guess = ask(observed, view, trust_up=False)
    upright = uprightness(guess)
    view = _levelled_by_body(view, guess, trust=1)
    guess = ask(observed, view, trust_up=False)
    lengths = bone_lengths([guess])
    path = camera.hip_path(view, observed, prior_points(guess, lengths))
    travelling = camera.travels(observed, path, guess)
    # Asked again and again, the lifter would stand a lying body up, a few degrees at a time.
    view = _levelled_by_body(view, guess, trust=upright)
    rough = Reading(observed, view, ask(observed, view, trust_up=True), travelling, level=False)
    view, level = _levelled_by_world(track, rough, lengths)
    return Reading(observed, view, ask_carefully(observed, view), travelling, level)
