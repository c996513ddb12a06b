"""One person's landmarks through a clip."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.core.arrays import Array, Seconds

MOST_PERFORMERS = 4  # who are followed, and blocked, together
LANDMARKS = 33
# MediaPipe's numbering, which is written nowhere else.
NOSE = 0
_LEFT = {
    "eye": 2, "ear": 7, "shoulder": 11, "elbow": 13, "wrist": 15, "pinky": 17, "index": 19, "thumb": 21,
    "hip": 23, "knee": 25, "ankle": 27, "heel": 29, "toe": 31,
}  # fmt: skip
# For each landmark, its like on the other side.
MIRRORED = np.array([0, 4, 5, 6, 1, 2, 3] + [i + 1 if i % 2 else i - 1 for i in range(7, 33)])


def pairs(*names: str) -> list[int]:
    """Return the left and right landmark of each name, in order."""
    return [int(number) for name in names for number in (_LEFT[name], MIRRORED[_LEFT[name]])]


# The landmarks that change sides when the legs are swapped.
LEGS = pairs("knee", "ankle", "heel", "toe")
EAR_TO_ANKLE = 0.88  # of a person's height
# A stretch of a track is solved if it is this long. It runs on over a gap of up to this time, or, in
# footage of a low rate, over one missing frame.
SHORTEST_STRETCH: Seconds = 0.4
LONGEST_BRIDGE: Seconds = 0.35
BRIDGED_FRAMES = 2.2


def middle(points: Array, name: str) -> Array:
    """Return the point between the left and the right landmark of a name."""
    return np.asarray(points[..., pairs(name), :].mean(-2))


def body_height(points: Array) -> Array:
    """Return how tall the body would stand, in the units of `points`, whatever its pose."""
    chain = points[..., pairs("ear", "shoulder", "hip", "knee", "ankle"), :]
    chain = chain.reshape(*chain.shape[:-2], 5, 2, -1)
    links = np.linalg.norm(np.diff(chain, axis=-3), axis=-1)
    neck = np.linalg.norm(chain[..., 0, :, :].mean(-2) - chain[..., 1, :, :].mean(-2), axis=-1)
    return np.asarray((neck + links[..., 1:, :].max(-1).sum(-1)) / EAR_TO_ANKLE)


def turned_pixels(pixels: Array, size: tuple[int, int], quarters: int) -> Array:
    """Return where points of a picture of this size are once it is turned clockwise."""
    for _ in range(quarters % 4):
        pixels, size = np.stack([size[1] - pixels[..., 1], pixels[..., 0]], -1), (size[1], size[0])
    return pixels


@dataclass(frozen=True)
class Track:
    """Landmarks in the upright picture. Rows in which the person was not seen hold NaN."""

    times: Array  # (n,) real seconds from the first frame of the file
    points: Array  # (n, 33, 2) pixels
    visibility: Array  # (n, 33) from 0 to 1
    world: Array  # (n, 33, 3) MediaPipe's own 3D guess: metres from the hips; right, down, away
    size: tuple[int, int]  # the picture's width and height
    fps: float  # different pictures a second; repeated frames don't count
    # (n, k, 2, 2) points of the background, in the row before and in this one. None: a tripod.
    background: Array | None = None
    # (n, 6) edge widths at the wrists and ankles as shares of the body's height; contrast; noise.
    clarity: Array | None = None
    # (k, 5) straight edges of the scenery: the time, then x and y of both ends.
    uprights: Array | None = None
    cuts: tuple[Seconds, ...] = ()  # the first moment of each shot after the first
    people: int = 1  # how many were found in the clip
    subject: int = 1  # which of them this is

    def __post_init__(self) -> None:
        count = len(self.times)
        if self.points.shape != (count, LANDMARKS, 2) or self.world.shape != (count, LANDMARKS, 3):
            raise ValueError(f"a track of {count} times cannot hold points {self.points.shape}")
        if (np.diff(self.times) <= 0).any():
            raise ValueError("a track's times must rise")

    @property
    def seen(self) -> Array:
        return np.asarray(np.isfinite(self.points[:, 0, 0]))

    @property
    def longest_bridge(self) -> Seconds:
        """The longest wait between two sightings that the motion is carried across."""
        return max(LONGEST_BRIDGE, BRIDGED_FRAMES / self.fps)

    def span(self, rows: Array) -> tuple[Seconds, Seconds]:
        """Return the times of the first and the last of these rows."""
        times = self.times[rows]
        return float(times[0]), float(times[-1])

    def part(self, rows: slice) -> "Track":
        return replace(
            self,
            times=self.times[rows],
            points=self.points[rows],
            visibility=self.visibility[rows],
            world=self.world[rows],
            background=None if self.background is None else self.background[rows],
            clarity=None if self.clarity is None else self.clarity[rows],
        )

    def turned(self, quarters: int) -> "Track":
        """Return the track as it would be in the picture turned clockwise."""
        if quarters % 4 == 0:
            return self

        def turn(pixels: Array) -> Array:
            return turned_pixels(pixels, self.size, 1)

        edges = self.uprights
        if edges is not None:
            edges = np.column_stack([edges[:, 0], turn(edges[:, 1:3]), turn(edges[:, 3:])])
        return replace(
            self,
            points=turn(self.points),
            world=self.world[..., [1, 0, 2]] * np.array([-1, 1, 1], self.world.dtype),
            size=(self.size[1], self.size[0]),
            background=None if self.background is None else turn(self.background),
            uprights=edges,
        ).turned(quarters - 1)
