"""Take the head's turn, nod and tilt from the face.

The face model loses one that is turned over about 60° from the lens. The body's own guess then stands.
"""

from dataclasses import replace

import numpy as np

from refpipe.acting.refinement import Errors, correction, crop_axes, solved_near
from refpipe.core.arrays import Array, across, unit
from refpipe.core.filmed.closeups import Closeups, face_part
from refpipe.core.filmed.track import NOSE, Track, middle
from refpipe.core.motion import Motion
from refpipe.core.rotations import (
    LEFT,
    UP,
    about,
    apply,
    from_up,
    from_vector,
    heading,
    inverse,
    to_vector,
    wrapped,
)
from refpipe.core.scene import Camera

ERRORS = Errors(reading=np.radians(3), solve=np.radians(12), lasts=0.3)
# The line from the corners of the jaw to the brow leans this far forward in a head that is held level.
JAW_TO_BROW = np.radians(22)
EARS_COUNT = 0.2  # of a reading of the face
NECK_SHARE = 0.4  # of a correction to the head


def _head_in_crop(faces: Array) -> Array:
    left = unit(face_part(faces, "left") - face_part(faces, "right"))
    up = across(face_part(faces, "brow") - face_part(faces, "jaw"), left)
    return np.asarray(from_up(up, left) @ about(LEFT, -JAW_TO_BROW))


def _off_the_face(motion: Motion, camera: Camera, closeups: Closeups, rows: Array) -> Array:
    """Return the turn from the solved head to the face, in each of these rows."""
    times, faces = closeups.times[rows], closeups.faces[rows].astype(float)
    seen = crop_axes(camera, times, faces[..., :2].mean(1), closeups.size) @ _head_in_crop(faces)
    return to_vector(seen @ inverse(motion.at(times)["head"]))


def _off_the_ears(motion: Motion, camera: Camera, track: Track, times: Array) -> Array:
    """Return the turn about the vertical from the solved head to where the body's own landmarks look."""
    rows = np.searchsorted(track.times, times)
    world, axes = track.world[rows], crop_axes(camera, times, middle(track.points[rows], "hip"), track.size)
    seen = from_up(UP, np.cross(UP, apply(axes, world[:, NOSE] - middle(world, "ear"))))
    return np.outer(wrapped(heading(seen) - heading(motion.at(times)["head"])), UP)


def with_head(motion: Motion, camera: Camera, closeups: Closeups, track: Track) -> Motion:
    """Where the face is turned away, the body's landmarks have a small say."""
    solved = solved_near(motion, closeups.times)
    found, away = solved & closeups.face_found, solved & ~closeups.face_found
    if not found.any():
        return motion
    offsets = np.zeros((len(solved), 3))
    offsets[found] = _off_the_face(motion, camera, closeups, found)
    offsets[away] = _off_the_ears(motion, camera, track, closeups.times[away])
    trust = (found + EARS_COUNT * away) * closeups.novelty
    turn = correction(motion.times, closeups.times, offsets, trust, ERRORS)
    pose = motion.pose.turned(["head"], from_vector(turn)).turned(["neck"], from_vector(NECK_SHARE * turn))
    return replace(motion, pose=pose)
