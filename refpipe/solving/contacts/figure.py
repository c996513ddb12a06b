"""A shot's joints as they were fitted, and when each stays in one place. In legs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from refpipe.body.flight import GRAVITY
from refpipe.core.arrays import Array, Seconds, dot, norm, runs, smooth, unit
from refpipe.core.filmed.sighting import CLEARLY_SEEN
from refpipe.core.filmed.track import pairs
from refpipe.core.skeleton import LEG_METRES, SIDES
from refpipe.solving.fit.joints import CAMERA, JOINTS
from refpipe.solving.lifter.features import RATE
from refpipe.solving.observe import Observation

# Depth is the least sure, so a move along the line of sight counts for this share of one across it.
DEPTH_COUNTS = 0.35
# A part is at rest while it is slower than this, in legs a second, and stays this near its place. A body that
# moves blurs and drags the landmarks of what it rests on, so this share of its own move is allowed too.
STILL, WANDER, DRAGGED = 0.4, 0.07, 0.3
JITTER = 7  # moments: a landmark that darts away and back within half of these has not moved
FALLING = 0.75  # of gravity


@dataclass(frozen=True)
class Figure:
    """The floor is at Z = 0."""

    observed: Observation
    points: Array  # (n, joints + 1, 3), the camera last
    rays: Array  # (n, 33, 3)

    def joint(self, name: str) -> Array:
        """Return a joint, or the middle of a pair that is named without its side."""
        sides = [name] if "." in name else [f"{name}.{side}" for side in SIDES]
        return np.asarray(self.points[:, [JOINTS.index(side) for side in sides]].mean(1))

    def across_the_view(self, name: str) -> Array:
        """Return (n, 2, 3): a pair of landmarks, all at one distance."""
        return np.asarray(
            self.rays[:, pairs(name)] * np.median(norm(self.joint("hip") - self.points[:, CAMERA]))
        )

    def feet_as_pictured(self) -> Array:
        """Return (n, side, 2, 3): each toe and ankle across the view, or NaN while the foot is hidden."""
        paths = np.stack([self.across_the_view(name) for name in ("toe", "ankle")], 2)
        seen = smooth(self.observed.visibility[:, pairs("ankle")], JITTER) > CLEARLY_SEEN
        return np.where(seen[..., None, None], paths, np.nan)

    def with_wrists_as_pictured(self) -> "Figure":
        points = self.points.copy()
        points[:, [JOINTS.index(f"wrist.{side}") for side in SIDES]] = self.across_the_view("wrist")
        return replace(self, points=points)

    @cached_property
    def sight(self) -> Array:
        return unit(self.joint("hip") - self.points[:, CAMERA])

    def noticed(self, moves: Array, moments: slice = slice(None)) -> Array:
        """Return the lengths of moves, as far as they can be believed."""
        sight = self.sight[moments]
        return norm(moves - (1 - DEPTH_COUNTS) * sight * dot(moves, sight)[:, None])

    def _rate(self, values: Array) -> Array:
        return (
            np.concatenate([np.gradient(smooth(values[s], 1), axis=0) for s in self.observed.stretches])
            * RATE
        )

    def speed(self, name: str) -> Array:
        return self.noticed(median_filter(self._rate(self.joint(name)), (JITTER, 1), mode="nearest"))

    @cached_property
    def falls(self) -> Array:
        """Say when nothing holds the trunk up."""
        height = (self.joint("hip") + self.joint("shoulder"))[:, 2] / 2
        return np.asarray(
            smooth(self._rate(self._rate(height)), JITTER / 3) < -FALLING * GRAVITY / LEG_METRES
        )

    def travel(self, name: str, span: slice) -> float:
        path = self.joint(name)[span]
        return float(self.noticed(path - path[0], span).max())

    def rests(self, name: str, when: Array, shortest: Seconds) -> Iterator[slice]:
        """Yield the spans, within `when`, in which a joint stays in one place."""
        resting = when & (self.speed(name) < STILL + DRAGGED * self.speed("hip") * (name != "hip"))
        for stretch in self.observed.stretches:
            for first, stop in runs(resting[stretch]):
                yield from self._settled(name, stretch.start + first, stretch.start + stop, shortest)

    def _settled(self, name: str, first: int, stop: int, shortest: Seconds) -> Iterator[slice]:
        """Split a slow drift into the places where it lingers."""
        if stop - first <= shortest * RATE:
            return
        span, path = slice(first, stop), self.joint(name)
        leeway = WANDER + DRAGGED / 2 * self.travel("hip", span) * (name != "hip")
        near = self.noticed(path[span] - np.median(path[span], 0), span) < leeway
        a, b = max(runs(near), key=lambda run: run[1] - run[0], default=(0, 0))
        if b - a > shortest * RATE:
            pause = JITTER - 2  # the time that it takes to get to the next place
            yield from self._settled(name, first, first + a - pause, shortest)
            yield slice(first + a, first + b)
            yield from self._settled(name, first + b + pause, stop, shortest)
