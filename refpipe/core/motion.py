"""One body's motion: metres, seconds, Z up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, interpolate, runs
from refpipe.core.caution import Caution
from refpipe.core.contacts import (
    INSTANT,
    Contact,
    Contacts,
    Ground,
    HandShape,
    Span,
    Spot,
    covered,
    of_kind,
)
from refpipe.core.filmed.framing import Framing
from refpipe.core.props import Prop
from refpipe.core.rotations import UP, about, apply
from refpipe.core.skeleton import PARTS, Body, Joints, Pose, Side, joints

SAMPLE_RATE = 60.0
GAP = 1.4  # samples further apart than this many steps have a gap between them
# The parts that can be doubted one by one, and the doubt from which a key names one.
SOLVED_PARTS = ("arm.L", "arm.R", "leg.L", "leg.R", "trunk")
DOUBTED_PARTS = (*SOLVED_PARTS, "hand.L", "hand.R")  # only close readings say anything of these
DOUBT_LIMIT = 0.5
DOUBT_COSTS = 1.25  # of a pose's confidence, so that one doubted part is enough to mark its key


def trust_left(doubts: Array) -> Array:
    """Return the most confidence that poses with these doubts can have."""
    return np.asarray((1 - DOUBT_COSTS * doubts.max(1)).clip(0))


@dataclass(frozen=True)
class Motion:
    body: Body
    times: Array  # (n,) evenly spaced, but with a jump wherever nobody was seen
    pose: Pose
    contacts: Contacts
    confidence: Array  # (n,) from 0 to 1
    doubt: Array  # (n, DOUBTED_PARTS) from 0 to 1
    hand_shapes: tuple[HandShape, ...] = ()  # in order, end to end, for each hand that was tracked
    framing: Framing = "full"
    cautions: tuple[Caution, ...] = ()
    said_shapes: tuple[HandShape, ...] = ()  # the animator's, and those on props. They overrule any other
    props: tuple[Prop, ...] = ()
    subject: int = 1  # by which the other performers of a scene know it

    def __post_init__(self) -> None:
        shapes = self.pose.rotations.shape, self.doubt.shape
        if shapes != ((len(self.times), len(PARTS), 3, 3), (len(self.times), len(DOUBTED_PARTS))):
            raise ValueError(f"{len(self.times)} times cannot hold rotations and doubts of shapes {shapes}")

    @classmethod
    def of(cls, body: Body, times: Array, pose: Pose, contacts: Contacts = ()) -> "Motion":
        """Return a motion in which nothing is doubted."""
        count = len(times)
        return cls(body, times, pose, contacts, np.ones(count), np.zeros((count, len(DOUBTED_PARTS))))

    @cached_property
    def step(self) -> Seconds:
        return float(np.median(np.diff(self.times)))

    @property
    def stretches(self) -> list[slice]:
        """The runs of samples with no gap in them."""
        return [slice(a, b + 1) for a, b in runs(np.diff(self.times) < GAP * self.step)]

    def joints(self) -> Joints:
        return joints(self.body, self.pose)

    def at(self, when: Array | float) -> Pose:
        turned = rotations.nearest(interpolate(when, self.times, self.pose.rotations))
        return Pose(interpolate(when, self.times, self.pose.hips), turned)

    @cached_property
    def plants(self) -> tuple[Contact[Ground], ...]:
        """The feet that are stood on, each from its landing to its lift-off."""
        return of_kind(self.contacts, Ground)

    @cached_property
    def rests(self) -> tuple[Contact[Spot], ...]:
        """The parts that stay in one place."""
        return of_kind(self.contacts, Spot)

    @property
    def supports(self) -> Contacts:
        """All that can bear the body's weight."""
        return (*self.plants, *self.rests)

    @property
    def floor(self) -> float:
        """The height of the lowest ground. That is zero, unless the way goes down a slope or stairs."""
        return min([0.0, *(plant.target.ball[2] for plant in self.plants)])

    def plant_at(self, side: Side, time: Seconds) -> Contact[Ground] | None:
        return next(
            (p for p in self.plants if p.overlaps(time - INSTANT, time + INSTANT) and p.side == side), None
        )

    def planted(self, side: Side) -> Array:
        return covered((plant for plant in self.plants if plant.side == side), self.times)

    def palm_down(self, side: Side, times: Array) -> Array:
        """Say when a hand bears weight on the floor."""
        return covered(
            (one for one in self.rests if one.part == f"hand.{side}" and one.target.on_floor), times
        )

    def shapes_of(self, side: Side) -> list[HandShape]:
        return [shape for shape in self.hand_shapes if shape.side == side]

    def doubts_at(self, time: Seconds) -> tuple[str, ...]:
        """Return the parts that the animator should check at this moment."""
        doubts = zip(DOUBTED_PARTS, interpolate(time, self.times, self.doubt), strict=True)
        return tuple(part for part, doubt in doubts if doubt >= DOUBT_LIMIT)

    def doubted(self, part: str) -> Array:
        """Say at which samples a part is in doubt."""
        return np.asarray(self.doubt[:, DOUBTED_PARTS.index(part)] >= DOUBT_LIMIT)

    def doubting(self, part: str, when: Array) -> "Motion":
        """Return the motion with a part in full doubt at some of its samples."""
        doubt = self.doubt.copy()
        doubt[when, DOUBTED_PARTS.index(part)] = 1
        return replace(self, doubt=doubt)

    def part(self, samples: slice) -> "Motion":
        """Cut some samples out. What began before them, or ends after them, keeps its whole span."""
        times = self.times[samples]

        def reaching_in[S: Span](spans: Sequence[S]) -> tuple[S, ...]:
            return tuple(one for one in spans if one.overlaps(times[0] - self.step, times[-1]))

        return replace(
            self,
            times=times,
            pose=Pose(self.pose.hips[samples], self.pose.rotations[samples]),
            contacts=reaching_in(self.contacts),
            confidence=self.confidence[samples],
            doubt=self.doubt[samples],
            hand_shapes=reaching_in(self.hand_shapes),
            said_shapes=reaching_in(self.said_shapes),
            props=reaching_in(self.props),
        )

    def placed(self, turn: float = 0.0, offset: Array | None = None, scale: float = 1.0) -> "Motion":
        """Scale the motion and turn it about the vertical, both about the origin; then move it."""
        rotation = about(UP, turn)

        def place(points: Array) -> Array:
            return apply(rotation, points * scale) + (0 if offset is None else offset)

        return replace(
            self,
            body=self.body.scaled(scale),
            pose=Pose(place(self.pose.hips), rotation @ self.pose.rotations),
            contacts=tuple(replace(one, target=one.target.placed(place, scale)) for one in self.contacts),
        )

    def retimed(self, factor: float = 1.0, delay: Seconds = 0.0) -> "Motion":
        """Make the motion this many times as long, about time zero; then start it later."""

        def later[S: Span | Caution](span: S) -> S:
            if span.start is None or span.end is None:
                return span
            return replace(span, start=span.start * factor + delay, end=span.end * factor + delay)

        return replace(
            self,
            times=self.times * factor + delay,
            contacts=tuple(map(later, self.contacts)),
            hand_shapes=tuple(map(later, self.hand_shapes)),
            cautions=tuple(map(later, self.cautions)),
            said_shapes=tuple(map(later, self.said_shapes)),
            props=tuple(map(later, self.props)),
        )


def _end_to_end[S: Span](motions: Sequence[Motion], spans: Sequence[Sequence[S]]) -> tuple[S, ...]:
    """Keep once a span that goes on through a join. Any other stops where the next motion starts."""
    own, kept = [set(some) for some in spans], list[S]()
    for span in dict.fromkeys(one for some in spans for one in some):
        holders = [number for number, some in enumerate(own) if span in some]
        before, after = motions[: holders[0]], motions[holders[-1] + 1 :]
        start = float(before[-1].times[-1]) if before else -np.inf
        end = float(after[0].times[0]) if after else np.inf
        kept.append(span.within(start, end))
    return tuple(kept)


def joined(motions: Sequence[Motion]) -> Motion:
    """Put motions end to end. Each keeps its own times and its place."""
    if any(motion.body != motions[0].body for motion in motions):
        raise ValueError("motions of different bodies must be reproportioned before they are joined")
    times = np.concatenate([m.times for m in motions])
    if (np.diff(times) <= 0).any():
        raise ValueError("motions that overlap in time must be retimed before they are joined")
    return Motion(
        motions[0].body,
        times,
        Pose(*(np.concatenate([getattr(m.pose, name) for m in motions]) for name in ("hips", "rotations"))),
        _end_to_end(motions, [m.contacts for m in motions]),
        np.concatenate([m.confidence for m in motions]),
        np.concatenate([m.doubt for m in motions]),
        _end_to_end(motions, [m.hand_shapes for m in motions]),
        "upper" if all(m.framing == "upper" for m in motions) else "full",
        tuple(dict.fromkeys(caution for m in motions for caution in m.cautions)),
        _end_to_end(motions, [m.said_shapes for m in motions]),
        _end_to_end(motions, [m.props for m in motions]),
    )
