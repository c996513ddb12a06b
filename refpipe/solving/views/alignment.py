"""Find a second camera from the body itself: where it stands, how it is turned, and when it starts.

Each view is first fitted alone, in a world of its own. Lengths are in legs.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # which loads its slow `optimize` only once that is used: most takes have one view

from refpipe.core.arrays import Array, Seconds, across, dot, interpolate, unit
from refpipe.core.rotations import UP, about, from_vector
from refpipe.solving.fit.joints import CAMERA, HIPS, LANDMARK, total
from refpipe.solving.lifter.features import RATE
from refpipe.solving.reading import Reading
from refpipe.solving.views.syncing import SHORTEST_OVERLAP

# How far a joint is expected to miss the other view's ray: in the direction that both cameras see, in the
# one that is depth to the first camera, and all joints together.
SEEN_BY_BOTH, DEPTH, WHOLE_BODY = 0.02, 0.07, 0.1
POSES_DIFFER = 0.15  # between the two fits, at a joint
TILT_SPREAD = np.radians(6)  # between their verticals
LENS_SPREAD = 0.15  # as a log
MOST_MOMENTS = 240  # that the search reads; more only take longer
MOST_STEPS = 15


@dataclass(frozen=True)
class Solo:
    """One shot, fitted with no help from another view."""

    reading: Reading
    points: Array  # (n, joints + 1, 3), the camera last

    @property
    def times(self) -> Array:
        return self.reading.observed.times

    def rays(self, zoom: float = 1.0) -> Array:
        observed, view = self.reading.observed, self.reading.view
        return replace(view, focal=view.focal * zoom).rays(observed.read(observed.points))[:, LANDMARK]

    def visibility(self) -> Array:
        observed = self.reading.observed
        return np.asarray(observed.read(observed.visibility * ~observed.outside)[:, LANDMARK])

    def covers(self, times: Array) -> Array:
        spans = [self.times[stretch][[0, -1]] for stretch in self.reading.observed.stretches]
        return np.asarray(np.any([(times >= first) & (times <= last) for first, last in spans], 0))


@dataclass(frozen=True)
class Alignment:
    """How another view's clock and world lie in the first view's."""

    other: Solo
    offset: Seconds
    turn: Array
    shift: Array
    zoom: float = 1.0  # its lens, against what it seemed to be alone

    def sample(self, times: Array, values: Array) -> Array:
        """Return the other view's values at moments of the first view's clock."""
        return interpolate(times - self.offset, self.other.times, values)

    def rays(self, times: Array) -> Array:
        return unit(self.sample(times, self.other.rays(self.zoom)) @ self.turn.T)

    def points(self, times: Array) -> Array:
        return np.asarray(self.sample(times, self.other.points) @ self.turn.T + self.shift)

    def shared(self, first: Solo) -> Array:
        """Return the first view's moments that this one saw too."""
        return np.flatnonzero(self.other.covers(first.times - self.offset))


def _about_hips(points: Array) -> Array:
    return np.asarray(points[:, :CAMERA] - total(points, HIPS)[:, None])


def misses(first: Solo, own_rays: Array, alignment: Alignment, moments: Array) -> tuple[Array, Array, Array]:
    """Return how the first fit misses the other view's rays: where both see, in depth, and as a whole."""
    times = first.times[moments]
    rays, eye = alignment.rays(times), alignment.points(times)[:, CAMERA:]
    offsets = across(first.points[moments, :CAMERA] - eye, rays)
    whole = offsets.mean(1, keepdims=True)
    seen_by_both = unit(np.cross(own_rays[moments], rays))
    apart = offsets - whole
    return dot(apart, seen_by_both), dot(apart, np.cross(seen_by_both, rays)), whole[:, 0]


def _roughly(first: Solo, other: Solo, offset: Seconds) -> Alignment | None:
    """Turn the other fit about the vertical, and move it, until it stands in the first."""
    start = Alignment(other, offset, np.eye(3), np.zeros(3))
    if len(shared := start.shared(first)) < SHORTEST_OVERLAP * RATE:
        return None
    own, theirs = first.points[shared], start.points(first.times[shared])
    level, other_level = (_about_hips(points) @ [1, 1j, 0] for points in (own, theirs))
    turn = about(UP, float(np.angle(np.vdot(other_level, level))))
    return replace(start, turn=turn, shift=(total(own, HIPS) - total(theirs, HIPS) @ turn.T).mean(0))


def _refined(first: Solo, rough: Alignment, offset_is_known: bool) -> Alignment:
    shared, own_rays = rough.shared(first), first.rays()
    moments = shared[:: len(shared) // MOST_MOMENTS + 1]
    times, middle = first.times[moments], total(first.points[moments], HIPS).mean(0)
    trust = first.visibility()[moments] * rough.sample(times, rough.other.visibility())
    on_tripods = not (first.reading.travelling or rough.other.reading.travelling)

    def changed(change: Array) -> Alignment:
        turn, shift, (delay, lens) = from_vector(change[:3]), change[3:6], change[6:]
        return replace(
            rough,
            offset=rough.offset + float(delay) * (not offset_is_known),
            turn=turn @ rough.turn,
            shift=turn @ (rough.shift - middle) + middle + shift,
            zoom=float(np.exp(lens)),
        )

    def errors(change: Array) -> Array:
        trial = changed(change)
        seen_by_both, depth, whole = misses(first, own_rays, trial, moments)
        poses = _about_hips(trial.points(times)) - _about_hips(first.points[moments])
        weighed = (
            trust * seen_by_both / SEEN_BY_BOTH,
            trust * depth / DEPTH,
            whole / WHOLE_BODY if on_tripods else whole.mean(0) / WHOLE_BODY,
            poses / POSES_DIFFER,
        )
        # Errors last from one moment to the next, so what is known beforehand is counted at each too.
        beforehand = np.tile([*change[:2] / TILT_SPREAD, change[-1] / LENS_SPREAD], len(moments))
        return np.concatenate([*(error.ravel() for error in weighed), beforehand])

    best = scipy.optimize.least_squares(errors, np.zeros(8), loss="soft_l1", max_nfev=MOST_STEPS, ftol=1e-4)
    return changed(best.x)


def aligned_at(first: Solo, other: Solo, offset: Seconds, offset_is_known: bool) -> Alignment | None:
    """Return the best alignment near an offset, if the views then overlap."""
    if (rough := _roughly(first, other, offset)) is None:
        return None
    refined = _refined(first, rough, offset_is_known)
    return refined if len(refined.shared(first)) >= SHORTEST_OVERLAP * RATE else None
