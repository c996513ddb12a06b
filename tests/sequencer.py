"""Render the review edit, and read what it shows."""

import os

import bpy
import cv2
import numpy as np

BITS = 7


def numbered(frames):
    """Write each frame's number along its top, in black and white blocks."""
    frames = [frame.copy() for frame in frames]
    for number, frame in enumerate(frames):
        for bit in range(BITS):
            frame[:24, 100 * bit + 30 : 100 * bit + 130] = 255 * (number >> bit & 1)
    return frames


def number_on(image):
    scale = image.shape[1] / 768
    return sum(
        int(image[int(10 * scale), int((100 * bit + 80) * scale), 1] > 127) << bit for bit in range(BITS)
    )


def rendered(frame, *names, scene="Review"):
    """Render the sequencer with only these strips."""
    review = bpy.data.scenes[scene]
    for strip in review.sequence_editor.strips:
        strip.mute = strip.name not in names
    review.frame_set(frame)
    review.render.filepath, review.render.image_settings.media_type = os.path.abspath("frame.png"), "IMAGE"
    with bpy.context.temp_override(scene=review):
        bpy.ops.render.render(write_still=True, scene=review.name)
    return cv2.imread(review.render.filepath)[..., ::-1]


def middle_of(image):
    return np.argwhere(image.max(2) > 40).mean(0)[1]
