"""What is drawn with the rig: the tracked skeleton, the arcs, and the ground under a cycle."""

from collections.abc import Iterator

import cv2
import numpy as np

from refpipe.core.arrays import Array, Seconds, interpolate, norm
from refpipe.core.filmed.track import LEGS, MIRRORED, NOSE, Track, middle, pairs
from refpipe.core.motion import Motion
from refpipe.core.rotations import LEFT, about
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import SIDES
from refpipe.results.palette import BACKDROP, GRAVITY, GROUND, TINTS

ARC_SECONDS = 0.5
SUBPIXEL = 4  # bits
FURTHEST_PX = 1e5  # a point further off the picture would overflow OpenCV's fixed point
# Landmarks are drawn if a sighting is within this time, or this share of a frame; arcs, if a sample is.
NEAR_SIGHTING: Seconds = 0.04
NEAR_FRAMES = 0.6
NEAR_SAMPLE: Seconds = 0.05
DOT_PX = 5
ARM, LEG = ("shoulder", "elbow", "wrist", "index"), ("hip", "knee", "ankle", "heel", "toe", "ankle")
# The slab under a footfall, in legs from the ball of the foot; and how near the lens it may come, in metres.
SLAB = np.array([[-0.1, -0.13, 0], [0.1, -0.13, 0], [0.1, 0.26, 0], [-0.1, 0.26, 0]])
NEAREST_SLAB = 0.1


def _line(image: Array, points: Array, colour: tuple[int, int, int], width: int) -> None:
    fixed = (points[:, :2].clip(-FURTHEST_PX, FURTHEST_PX) * 2**SUBPIXEL).astype(np.int32)
    cv2.polylines(image, [fixed], False, (*colour, 255), width, cv2.LINE_8, SUBPIXEL)


def _landmarks_as_solved(track: Track, scene: Scene, size: tuple[int, int]) -> Array:
    """Return the seen landmarks at this size, with the legs on the sides that the solve chose."""
    motion, camera = scene.lead, scene.cameras[0].at(scene.lead.times)
    at, tracked = motion.joints(), pairs("knee", "ankle")
    solved = np.stack([at[f"{joint}.{side}"] for joint in ("knee", "ankle") for side in SIDES], 1)
    landmarks = track.points[track.seen] * size[0] / track.size[0]
    samples = np.searchsorted(motion.times, track.times[track.seen]).clip(0, len(motion.times) - 1)
    for points, sample in zip(landmarks, samples, strict=True):
        legs = camera.project(sample, solved[sample], size)[:, :2]
        if norm(points[MIRRORED[tracked]] - legs).sum() < norm(points[tracked] - legs).sum():
            points[LEGS] = points[MIRRORED[LEGS]]
    return landmarks


def _draw_skeleton(image: Array, points: Array, limbs: tuple[tuple[str, ...], ...]) -> None:
    left_shoulder, right_shoulder, left_hip, right_hip = pairs("shoulder", "hip")
    _line(
        image, points[[left_shoulder, right_shoulder, right_hip, left_hip, left_shoulder]], TINTS["body"], 1
    )
    _line(
        image, np.array([middle(points, "shoulder"), middle(points, "ear"), points[NOSE]]), TINTS["body"], 1
    )
    for column, side in enumerate(SIDES):
        for limb in limbs:
            _line(image, points[pairs(*limb)[column::2]], TINTS[side], 2)


def skeleton_frames(track: Track, scene: Scene, times: Array, size: tuple[int, int]) -> Iterator[Array]:
    """Draw the landmarks as they were at each time."""
    image, seen = np.zeros((size[1], size[0], 4), np.uint8), track.times[track.seen]
    landmarks = interpolate(times, seen, _landmarks_as_solved(track, scene, size))
    for time, points in zip(times, landmarks, strict=True):
        image[:] = 0
        if abs(seen - time).min() < max(NEAR_SIGHTING, NEAR_FRAMES / track.fps):
            _draw_skeleton(image, points, (ARM,) if scene.lead.framing == "upper" else (ARM, LEG))
        yield image


def arc_frames(
    motion: Motion, centre: Array, camera: Camera, times: Array, size: tuple[int, int]
) -> Iterator[Array]:
    """Draw the paths of the centre of gravity, the hands and the feet around each time."""
    image, at = np.zeros((size[1], size[0], 4), np.uint8), motion.joints()
    paths = np.stack([centre, *(at[f"{joint}.{side}"] for joint in ("wrist", "ankle") for side in SIDES)])
    colours = [GRAVITY, *(TINTS[side] for side in SIDES * 2)]
    floor = min((plant.target.ball[2] for plant in motion.plants), default=0.0)
    places = interpolate(times, motion.times, paths.swapaxes(0, 1))
    for frame, (time, now) in enumerate(zip(times, places, strict=True)):
        image[:] = 0
        first, last = np.searchsorted(motion.times, (time - ARC_SECONDS, time + ARC_SECONDS))
        if abs(motion.times[first:last] - time).min(initial=np.inf) < NEAR_SAMPLE:
            arcs, dots = camera.project(frame, paths[:, first:last], size), camera.project(frame, now, size)
            for arc, dot, colour in zip(arcs, dots, colours, strict=True):
                _line(image, arc, colour, 2 if colour == GRAVITY else 1)
                _line(image, np.array([dot, dot]), colour, DOT_PX)
            ground = next((p.target.ball[2] for p in motion.plants if p.start <= time <= p.end), floor)
            plumb_line = np.array([now[0], [*now[0, :2], ground]])
            _line(image, camera.project(frame, plumb_line, size), GRAVITY, 1)
        yield image


def ground_frames(motion: Motion, camera: Camera, size: tuple[int, int]) -> Iterator[Array]:
    """Draw a backdrop for each sample of a camera, with a slab under every footfall."""
    slab = SLAB * motion.body.leg
    slabs = [plant.target.ball + slab @ about(LEFT, -plant.target.slope).T for plant in motion.plants]
    for frame in range(len(camera.focal)):
        image = np.full((size[1], size[0], 3), BACKDROP, np.uint8)
        for corners in camera.project(frame, np.array(slabs), size):
            if corners[:, 2].min() > NEAREST_SLAB:
                cv2.fillConvexPoly(
                    image, (corners[:, :2] * 2**SUBPIXEL).astype(np.int32), GROUND, cv2.LINE_AA, SUBPIXEL
                )
        yield image
