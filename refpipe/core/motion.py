"""A body moving over the ground: metres, seconds, Z up."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, interpolate, runs
from refpipe.core.caution import Caution
from refpipe.core.rotations import UP, about, apply
from refpipe.core.skeleton import PARTS, Body, Joints, Pose, Side, joints

SAMPLE_RATE = 60.0
# Times this close are one moment: blocking.json rounds them.
INSTANT: Seconds = 2e-5


@dataclass(frozen=True)
class Plant:
    """A foot on the ground, from landing to lift-off."""

    side: Side
    start: Seconds
    end: Seconds
    ball: tuple[float, float, float]  # the point of the ground under the ball of the flat foot
    slope: float = 0.0  # radians by which the ground rises ahead of the foot

    def covers(self, times: Array) -> Array:
        return np.asarray((times >= self.start - INSTANT) & (times <= self.end + INSTANT))

    def placed(self, ball: Array) -> "Plant":
        return replace(self, ball=(float(ball[0]), float(ball[1]), float(ball[2])))


@dataclass(frozen=True)
class Camera:
    """The camera at each sample. Its axes are right, down and ahead."""

    position: Array  # (n, 3)
    rotation: Array  # (n, 3, 3) from the camera's axes to the world's
    focal: Array  # (n,) in widths of the picture

    def at(self, when: Array, times: Array) -> "Camera":
        turned = rotations.nearest(interpolate(when, times, self.rotation))
        return Camera(interpolate(when, times, self.position), turned, interpolate(when, times, self.focal))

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

    def __post_init__(self) -> None:
        if self.pose.rotations.shape != (len(self.times), len(PARTS), 3, 3):
            raise ValueError(f"{len(self.times)} times cannot hold rotations {self.pose.rotations.shape}")

    @property
    def step(self) -> Seconds:
        return float(np.median(np.diff(self.times)))

    @property
    def stretches(self) -> list[slice]:
        """The runs of samples with no gap in them."""
        return [slice(a, b + 1) for a, b in runs(np.diff(self.times) < 1.4 * self.step)]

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

    def part(self, samples: slice) -> "Motion":
        times = self.times[samples]
        return replace(
            self,
            times=times,
            pose=Pose(self.pose.hips[samples], self.pose.rotations[samples]),
            plants=tuple(p for p in self.plants if p.end >= times[0] and p.start <= times[-1]),
            confidence=self.confidence[samples],
            camera=self.camera and self.camera.at(times, self.times),
        )

    def placed(self, turn: float = 0.0, offset: Array | None = None, scale: float = 1.0) -> "Motion":
        """Scale the whole scene and turn it about the vertical, both about the origin; then move it."""
        rotation = about(UP, turn)

        def place(points: Array) -> Array:
            return apply(rotation, points * scale) + (0 if offset is None else offset)

        camera = self.camera
        return replace(
            self,
            body=self.body.scaled(scale),
            pose=Pose(place(self.pose.hips), rotation @ self.pose.rotations),
            plants=tuple(plant.placed(place(np.array(plant.ball))) for plant in self.plants),
            camera=camera and Camera(place(camera.position), rotation @ camera.rotation, camera.focal),
        )


def joined(motions: list[Motion]) -> Motion:
    """Put motions of one body end to end."""
    cameras = [motion.camera for motion in motions if motion.camera]
    return replace(
        motions[0],
        times=np.concatenate([m.times for m in motions]),
        pose=Pose(
            np.concatenate([m.pose.hips for m in motions]),
            np.concatenate([m.pose.rotations for m in motions]),
        ),
        plants=tuple(plant for m in motions for plant in m.plants),
        confidence=np.concatenate([m.confidence for m in motions]),
        camera=Camera(
            *(np.concatenate([getattr(c, n) for c in cameras]) for n in ("position", "rotation", "focal"))
        )
        if cameras
        else None,
    )
