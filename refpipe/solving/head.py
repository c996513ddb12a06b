"""Take the head's turn, nod and tilt from the face."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, across, unit
from refpipe.core.closeups import Closeups, face_part
from refpipe.core.motion import Motion
from refpipe.core.rotations import LEFT, about, from_up, from_vector, inverse, to_vector
from refpipe.solving.refinement import Errors, correction, crop_axes, solved_near

ERRORS = Errors(reading=np.radians(3), solve=np.radians(12), lasts=0.8)
# The line from the corners of the jaw to the brow leans this far forward in a head that is held level.
JAW_TO_BROW = np.radians(22)
NECK_SHARE = 0.4  # of a correction to the head


def _head_in_crop(faces: Array) -> Array:
    left = unit(face_part(faces, "left") - face_part(faces, "right"))
    up = across(face_part(faces, "brow") - face_part(faces, "jaw"), left)
    return np.asarray(from_up(up, left) @ about(LEFT, -JAW_TO_BROW))


def with_head(motion: Motion, closeups: Closeups) -> Motion:
    found = closeups.face_found & solved_near(motion, closeups.times)
    if not found.any():
        return motion
    times, faces = closeups.times[found], closeups.faces[found].astype(float)
    seen = crop_axes(motion, times, faces[..., :2].mean(1), closeups.size) @ _head_in_crop(faces)
    offsets = to_vector(seen @ inverse(motion.at(times)["head"]))
    turn = correction(motion.times, times, offsets, np.ones(len(times)), ERRORS)
    pose = motion.pose.turned(["head"], from_vector(turn)).turned(["neck"], from_vector(NECK_SHARE * turn))
    return replace(motion, pose=pose)
