"""One world: the performers in it, and the cameras that filmed them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from refpipe.core import rotations
from refpipe.core.arrays import Array, interpolate, unit
from refpipe.core.motion import Motion, joined
from refpipe.core.rotations import UP, about, apply


@dataclass(frozen=True)
class Camera:
    """A camera at each of some times. Its axes are right, down and ahead."""

    times: Array  # (n,)
    position: Array  # (n, 3)
    rotation: Array  # (n, 3, 3) from the camera's axes to the world's
    focal: Array  # (n,) in widths of the picture

    def at(self, when: Array) -> "Camera":
        position, rotation, focal = (
            interpolate(when, self.times, values) for values in (self.position, self.rotation, self.focal)
        )
        return Camera(when, position, rotations.nearest(rotation), focal)

    def sight(self, when: Array, points: Array) -> Array:
        """Return the direction in which it sees a point at each of these times."""
        return unit(points - interpolate(when, self.times, self.position))

    def moved(self, by: Array) -> "Camera":
        return replace(self, position=self.position + by)

    def project(self, sample: int, points: Array, size: tuple[int, int]) -> Array:
        """Return pixel x, pixel y and depth of world points, in a picture of this size."""
        local = (points - self.position[sample]) @ self.rotation[sample]
        depth = np.maximum(local[..., 2:], 1e-3)
        pixels = local[..., :2] / depth * self.focal[sample] * size[0] + np.array(size) / 2
        return np.concatenate([pixels, depth], -1)

    @classmethod
    def joined(cls, cameras: Sequence["Camera"]) -> "Camera":
        return cls(*(np.concatenate([getattr(one, field.name) for one in cameras]) for field in fields(cls)))


@dataclass(frozen=True)
class Scene:
    """Its performers share one clock, one floor and one scale. Each has their own size and place."""

    performers: tuple[Motion, ...]
    cameras: tuple[Camera, ...] = ()  # the clip's own, and then one for each further view that was used

    @property
    def lead(self) -> Motion:
        return self.performers[0]

    @property
    def camera(self) -> Camera | None:
        return self.cameras[0] if self.cameras else None

    @property
    def floor(self) -> float:
        return min(performer.floor for performer in self.performers)

    def with_lead(self, motion: Motion) -> "Scene":
        return replace(self, performers=(motion, *self.performers[1:]))

    def placed(self, turn: float = 0.0, offset: Array | None = None, scale: float = 1.0) -> "Scene":
        """Scale the whole scene and turn it about the vertical, both about the origin; then move it."""
        rotation, shift = about(UP, turn), np.zeros(3) if offset is None else offset
        cameras = (
            replace(
                one, position=apply(rotation, one.position * scale) + shift, rotation=rotation @ one.rotation
            )
            for one in self.cameras
        )
        return Scene(tuple(one.placed(turn, offset, scale) for one in self.performers), tuple(cameras))

    @classmethod
    def joined(cls, scenes: Sequence["Scene"]) -> "Scene":
        """Put scenes end to end, each with the same cast and as many cameras."""
        performers = zip(*(scene.performers for scene in scenes), strict=True)
        cameras = zip(*(scene.cameras for scene in scenes), strict=True)
        return cls(tuple(map(joined, performers)), tuple(map(Camera.joined, cameras)))
