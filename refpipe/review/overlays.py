"""What is drawn with the rig: the tracked skeleton, the arcs, and the ground under a cycle."""

from collections.abc import Iterator

import cv2
import numpy as np

from refpipe.core.arrays import Array, interpolate, norm
from refpipe.core.motion import Camera, Motion
from refpipe.core.rotations import LEFT, about
from refpipe.core.skeleton import SIDES
from refpipe.core.track import LEGS, MIRRORED, NOSE, Track, pairs
from refpipe.results.palette import BACKDROP, GRAVITY, GROUND, TINTS

ARC_SECONDS = 0.5
SUBPIXEL = 4  # bits


def _line(image: Array, points: Array, colour: tuple[int, int, int], width: int) -> None:
    fixed = (points[:, :2].clip(-1e5, 1e5) * 2**SUBPIXEL).astype(np.int32)
    cv2.polylines(image, [fixed], False, (*colour, 255), width, cv2.LINE_8, SUBPIXEL)


def skeleton_frames(track: Track, motion: Motion, times: Array, size: tuple[int, int]) -> Iterator[Array]:
    """Draw the landmarks as they were at each time, with the legs on the sides that the solve chose."""
    assert motion.camera is not None
    image, seen, at = np.zeros((size[1], size[0], 4), np.uint8), track.times[track.seen], motion.joints()
    solved = np.stack([at[f"{joint}.{side}"] for joint in ("knee", "ankle") for side in SIDES], 1)
    landmarks = track.points[track.seen] * size[0] / track.size[0]
    for row, sample in enumerate(np.searchsorted(motion.times, seen).clip(0, len(motion.times) - 1)):
        legs = motion.camera.project(sample, solved[sample], size)[:, :2]
        if (
            norm(landmarks[row, MIRRORED[LEGS[:4]]] - legs).sum()
            < norm(landmarks[row, LEGS[:4]] - legs).sum()
        ):
            landmarks[row, LEGS] = landmarks[row, MIRRORED[LEGS]]
    for time, points in zip(times, interpolate(times, seen, landmarks), strict=True):
        image[:] = 0
        if abs(seen - time).min() < max(0.04, 0.6 / track.fps):
            neck, ears = (points[pairs(name)].mean(0) for name in ("shoulder", "ear"))
            _line(
                image,
                points[pairs("shoulder") + pairs("hip")[::-1] + pairs("shoulder")[:1]],
                TINTS["body"],
                1,
            )
            _line(image, np.array([neck, ears, points[NOSE]]), TINTS["body"], 1)
            for column, side in enumerate(SIDES):
                for chain in (
                    ("shoulder", "elbow", "wrist", "index"),
                    ("hip", "knee", "ankle", "heel", "toe", "ankle"),
                ):
                    _line(image, points[pairs(*chain)[column::2]], TINTS[side], 2)
        yield image


def arc_frames(
    motion: Motion, centre: Array, camera: Camera, times: Array, size: tuple[int, int]
) -> Iterator[Array]:
    """Draw the paths of the centre of gravity, the hands and the feet around each time."""
    image, at = np.zeros((size[1], size[0], 4), np.uint8), motion.joints()
    paths = np.stack([centre, *(at[f"{joint}.{side}"] for joint in ("wrist", "ankle") for side in SIDES)])
    colours = [GRAVITY, *(TINTS[side] for side in SIDES * 2)]
    floor = min((plant.ball[2] for plant in motion.plants), default=0.0)
    for frame, (time, now) in enumerate(
        zip(times, interpolate(times, motion.times, paths.swapaxes(0, 1)), strict=True)
    ):
        image[:] = 0
        first, last = np.searchsorted(motion.times, (time - ARC_SECONDS, time + ARC_SECONDS))
        if abs(motion.times[first:last] - time).min(initial=1) < 0.05:
            for path, point, colour in zip(
                camera.project(frame, paths[:, first:last], size),
                camera.project(frame, now, size),
                colours,
                strict=True,
            ):
                _line(image, path, colour, 1 + (colour == GRAVITY))
                _line(image, np.array([point, point]), colour, 5)
            ground = next((p.ball[2] for p in motion.plants if p.start <= time <= p.end), floor)
            _line(image, camera.project(frame, np.array([now[0], [*now[0, :2], ground]]), size), GRAVITY, 1)
        yield image


def ground_frames(motion: Motion, camera: Camera, size: tuple[int, int]) -> Iterator[Array]:
    """Draw a backdrop for each sample of a camera, with a slab under every footfall."""
    slab = np.array([[-1, -1.3, 0], [1, -1.3, 0], [1, 2.6, 0], [-1, 2.6, 0]]) * 0.1 * motion.body.leg
    slabs = [plant.ball + slab @ about(LEFT, -plant.slope).T for plant in motion.plants]
    for frame in range(len(camera.focal)):
        image = np.full((size[1], size[0], 3), BACKDROP, np.uint8)
        for corners in camera.project(frame, np.array(slabs), size):
            if corners[:, 2].min() > 0.1:
                cv2.fillConvexPoly(
                    image, (corners[:, :2] * 2**SUBPIXEL).astype(np.int32), GROUND, cv2.LINE_AA, SUBPIXEL
                )
        yield image
