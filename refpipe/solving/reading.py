"""Read one shot: work out its camera, asking the lifter again as the camera becomes clearer."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, across, norm, smooth, unit
from refpipe.core.filmed.track import Track
from refpipe.core.rotations import UP, Z, between, inverse
from refpipe.solving.camera import viewpoint as camera
from refpipe.solving.camera.scenery import Edges
from refpipe.solving.camera.vertical import Bearings, find_up, uprightness
from refpipe.solving.camera.viewpoint import Viewpoint
from refpipe.solving.contacts.footwork import Footwork
from refpipe.solving.contacts.supports import Figure, likely_bearings
from refpipe.solving.fit.joints import CAMERA, JOINTS, LANDMARK, Evidence, bone_lengths, fit, prior_points
from refpipe.solving.hidden import bridge_hidden_arms
from refpipe.solving.kicks import with_kicks_at_the_lens
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess, lift, lift_twice
from refpipe.solving.observe import Observation

KNEES_AND_ANKLES = slice(JOINTS.index("knee.L"), JOINTS.index("ankle.R") + 1)
# Legs are swapped if that leaves under this share of their misfit, less this many legs.
SWAP_GAIN, SWAP_MARGIN = 0.6, 0.01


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
        unknown = np.zeros_like(feet.down)
        return Evidence(
            self.observed,
            rays,
            self.guess,
            lengths,
            feet.down,
            feet.offsets,
            self.travelling,
            self.level,
            unknown,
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

    def figure(self, points: Array, feet: Footwork) -> Figure:
        return Figure(self.observed, points, self.view.rays(self.observed.points), feet.down)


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
    guesses = []
    for rays, world, visibility, seen in _by_stretch(observed, view):
        guess = bridge_hidden_arms(lift_twice(rays, world, visibility, seen, UP), visibility)
        guesses.append(with_kicks_at_the_lens(guess, rays))
    return Guess.joined(guesses)


def _unswapped(observed: Observation, view: Viewpoint, guess: Guess) -> Observation:
    """Swap the legs in any frame where the lifter, which sees the whole step, has them the other way."""
    body = prior_points(guess, bone_lengths([guess]))
    rays = view.rays(observed.read(observed.points))[:, LANDMARK[KNEES_AND_ANKLES]]
    legs = body[:, KNEES_AND_ANKLES] + camera.hip_path(view, observed, body)[:, None]
    kept, swapped = (norm(across(legs, order)).mean(1) for order in (rays, rays[:, [1, 0, 3, 2]]))
    return observed.with_legs_swapped(swapped < SWAP_GAIN * kept - SWAP_MARGIN)


def _levelled_by_body(view: Viewpoint, guess: Guess, trust: float) -> Viewpoint:
    return view.levelled(unit(UP + (unit(guess.up.mean(0)) - UP) * trust))


def _levelled_by_world(track: Track, reading: Reading, lengths: dict[str, float]) -> tuple[Viewpoint, bool]:
    """Level the view by what the body rests on and by the scenery. Also say whether the ground is level."""
    feet = Footwork.of(reading.observed, reading.guess)
    points = fit(reading.evidence(lengths, feet), reading.start(lengths, feet), rounds=2)
    bearings = Bearings(
        feet.places(points - points[:, CAMERA:]), likely_bearings(reading.figure(points, feet))
    )
    up, level = find_up(
        reading.view, reading.guess, bearings, Edges.of(track, reading.observed, reading.view)
    )
    return reading.view.levelled(up), level


def read_observation(track: Track, observed: Observation) -> Reading:
    view = camera.view_of(track, observed, camera.usual_focal(track.size))
    guess = ask(observed, view, trust_up=False)
    observed, upright = _unswapped(observed, view, guess), uprightness(guess)
    view = _levelled_by_body(view, guess, trust=1)
    guess = ask(observed, view, trust_up=False)
    lengths = bone_lengths([guess])
    body = prior_points(guess, lengths)
    travelling = camera.travels(observed, camera.hip_path(view, observed, body), guess)
    view = camera.refocus(track, observed, view, guess, body, travelling)
    # Asked again and again, the lifter would stand a lying body up, a few degrees at a time.
    view = _levelled_by_body(view, ask(observed, view, trust_up=False), trust=upright)
    rough = Reading(observed, view, ask(observed, view, trust_up=True), travelling, level=False)
    view, level = _levelled_by_world(track, rough, lengths)
    return Reading(observed, view, ask_carefully(observed, view), travelling, level)
