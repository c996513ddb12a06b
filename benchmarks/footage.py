"""Longer, larger, faster or poorer copies of a clip."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np


def read(path: Path) -> list[np.ndarray]:
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def write(path: Path, frames: Iterable[np.ndarray], fps: float) -> Path:
    """Encode as a phone does: H.264, with a keyframe every second."""
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "crf": "20", "g": str(round(fps))}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1000), options)
        for number, image in enumerate(frames):
            if not number:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


def to_and_fro(
    frames: list[np.ndarray], step: float, count: int, finish: Callable[[np.ndarray], np.ndarray]
) -> Iterator[np.ndarray]:
    """Play forwards and backwards, `step` frames at a time, blending so that no frame is a repeat."""
    last = len(frames) - 1
    for place in last - abs(np.arange(count) * step % (2 * last) - last):
        before = min(int(place), last - 1)
        yield finish(
            cv2.addWeighted(frames[before], before + 1 - place, frames[before + 1], place - before, 0)
        )
