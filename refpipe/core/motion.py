"""A body moving over the ground: metres, seconds, Z up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, interpolate, runs
from refpipe.core.caution import Caution
from refpipe.core.contacts import INSTANT, Contact, Grip, HandShape, Plant
from refpipe.core.filmed.framing import Framing
from refpipe.core.rotations import UP, about, apply
from refpipe.core.skeleton import PARTS, Body, Joints, Pose, Side, joints

SAMPLE_RATE = 60.0
GAP = 1.4  # samples further apart than this many steps have a gap between them
# The parts that can be doubted one by one, and the doubt from which a key names one.
SOLVED_PARTS = ("arm.L", "arm.R", "leg.L", "leg.R", "trunk")
DOUBTED_PARTS = (*SOLVED_PARTS, "hand.L", "hand.R")  # a solve has no columns for these
DOUBT_LIMIT = 0.5


@dataclass(frozen=True)
class Camera:
    """The camera at each sample. Its axes are right, down and ahead."""

    position: Array  # (n, 3)
    rotation: Array  # (n, 3, 3) from the camera's axes to the world's
    focal: Array  # (n,) in widths of the picture

    def at(self, when: Array, times: Array) -> "Camera":
        turned = rotations.nearest(interpolate(when, times, self.rotation))
        return Camera(interpolate(when, times, self.position), turned, interpolate(when, times, self.focal))

    @classmethod
    def joined(cls, cameras: Sequence["Camera"]) -> "Camera":
        return cls(
            *map(np.concatenate, zip(*((c.position, c.rotation, c.focal) for c in cameras), strict=True))
        )

    def project(self, sample: int, points: Array, size: tuple[int, int]) -> Array:
        """Return pixel x, pixel y and depth of world points, in a picture of this size."""
        local = (points - self.position[sample]) @ self.rotation[sample]
        depth = np.maximum(local[..., 2:], 1e-3)
        pixels = local[..., :2] / depth * self.focal[sample] * size[0] + np.array(size) / 2
        return np.concatenate([pixels, depth], -1)


@dataclass(frozen=True)
class Motion:
    body: Body
    times: Array  # (n,) evenly spaced, but with a jump wherever nobody was seen
    pose: Pose
    plants: tuple[Plant, ...]
    confidence: Array  # (n,) from 0 to 1
    camera: Camera | None = None
    cautions: tuple[Caution, ...] = ()
    contacts: tuple[Contact, ...] = ()
    grips: tuple[Grip, ...] = ()
    doubt: Array | None = None  # (n, DOUBTED_PARTS) from 0 to 1; None if nothing was filmed
    other_cameras: tuple[Camera, ...] = ()  # one for each further view that was used
    hand_shapes: tuple[HandShape, ...] = ()  # in order, end to end, for each hand that was tracked
    framing: Framing = "full"

    def __post_init__(self) -> None:
        if self.pose.rotations.shape != (len(self.times), len(PARTS), 3, 3):
            raise ValueError(f"{len(self.times)} times cannot hold rotations {self.pose.rotations.shape}")

    @property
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

    def plant_at(self, side: Side, time: Seconds) -> Plant | None:
        return next(
            (p for p in self.plants if p.side == side and p.start - INSTANT <= time <= p.end + INSTANT), None
        )

    def planted(self, side: Side) -> Array:
        down = np.zeros(len(self.times), bool)
        for plant in self.plants:
            if plant.side == side:
                down |= plant.covers(self.times)
        return down

    def shapes_of(self, side: Side) -> list[HandShape]:
        return [shape for shape in self.hand_shapes if shape.side == side]

    def doubts_at(self, time: Seconds) -> tuple[str, ...]:
        """Return the parts that the animator should check at this moment."""
        if self.doubt is None:
            return ()
        doubts = zip(DOUBTED_PARTS, interpolate(time, self.times, self.doubt), strict=False)
        return tuple(part for part, doubt in doubts if doubt >= DOUBT_LIMIT)

    def doubted(self, part: str) -> Array:
        """Say at which samples a part is in doubt."""
        column = DOUBTED_PARTS.index(part)
        if self.doubt is None or column >= self.doubt.shape[1]:
            return np.zeros(len(self.times), bool)
        return np.asarray(self.doubt[:, column] >= DOUBT_LIMIT)

    def doubting(self, part: str, when: Array) -> "Motion":
        """Return the motion with a part in full doubt at some of its samples."""
        doubt = np.zeros((len(self.times), len(DOUBTED_PARTS)))
        if self.doubt is not None:
            doubt[:, : self.doubt.shape[1]] = self.doubt
        doubt[when, DOUBTED_PARTS.index(part)] = 1
        return replace(self, doubt=doubt)

    def part(self, samples: slice) -> "Motion":
        times = self.times[samples]
        return replace(
            self,
            times=times,
            pose=Pose(self.pose.hips[samples], self.pose.rotations[samples]),
            plants=tuple(p for p in self.plants if p.end >= times[0] and p.start <= times[-1]),
            contacts=tuple(c for c in self.contacts if c.end >= times[0] and c.start <= times[-1]),
            grips=tuple(g for g in self.grips if g.end >= times[0] and g.start <= times[-1]),
            confidence=self.confidence[samples],
            doubt=None if self.doubt is None else self.doubt[samples],
            camera=self.camera and self.camera.at(times, self.times),
            other_cameras=tuple(camera.at(times, self.times) for camera in self.other_cameras),
        )

    def placed(self, turn: float = 0.0, offset: Array | None = None, scale: float = 1.0) -> "Motion":
        """Scale the whole scene and turn it about the vertical, both about the origin; then move it."""
        rotation = about(UP, turn)

        def place(points: Array) -> Array:
            return apply(rotation, points * scale) + (0 if offset is None else offset)

        def carried(camera: Camera) -> Camera:
            return Camera(place(camera.position), rotation @ camera.rotation, camera.focal)

        return replace(
            self,
            body=self.body.scaled(scale),
            pose=Pose(place(self.pose.hips), rotation @ self.pose.rotations),
            plants=tuple(plant.placed(place(np.array(plant.ball))) for plant in self.plants),
            contacts=tuple(contact.placed(place(np.array(contact.point))) for contact in self.contacts),
            grips=tuple(replace(grip, apart=grip.apart * scale) for grip in self.grips),
            camera=self.camera and carried(self.camera),
            other_cameras=tuple(map(carried, self.other_cameras)),
        )


def joined(motions: list[Motion]) -> Motion:
    """Put motions of one body end to end."""
    cameras = [motion.camera for motion in motions if motion.camera]
    doubts = [motion.doubt for motion in motions if motion.doubt is not None]
    return replace(
        motions[0],
        times=np.concatenate([m.times for m in motions]),
        pose=Pose(
            np.concatenate([m.pose.hips for m in motions]),
            np.concatenate([m.pose.rotations for m in motions]),
        ),
        plants=tuple(plant for m in motions for plant in m.plants),
        contacts=tuple(contact for m in motions for contact in m.contacts),
        grips=tuple(grip for m in motions for grip in m.grips),
        confidence=np.concatenate([m.confidence for m in motions]),
        doubt=np.concatenate(doubts) if doubts else None,
        camera=Camera.joined(cameras) if cameras else None,
        other_cameras=tuple(map(Camera.joined, zip(*(m.other_cameras for m in motions), strict=True))),
    )
