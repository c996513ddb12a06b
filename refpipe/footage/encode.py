"""Write movies at the project's rate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.filmed.clip import Clip
from refpipe.footage.colour import BT601
from refpipe.footage.decode import pictures
from refpipe.footage.sound import add_sound

# For people, a codec that plays anywhere; for Blender's overlays, one that is quick and keeps their alpha.
SHARED = "libx264", {"preset": "veryfast", "crf": "22"}
TRANSPARENT = "qtrle", {"g": "12"}


@contextmanager
def movie(
    path: Path,
    size: tuple[int, int],
    fps: Fraction,
    alpha: bool = False,
    sound: Path | None = None,
) -> Iterator[Callable[[Array], None]]:
    """Open a movie, and give a function that adds one RGB image to it (RGBA, with `alpha`)."""
    with av.open(f"file:{path}", "w", format="mov" if alpha else "mp4") as container:
        codec, options = TRANSPARENT if alpha else SHARED
        stream = container.add_stream(codec, fps, options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.pix_fmt, stream.cctx.thread_count = "argb" if alpha else "yuv420p", 1
        stream.cctx.width, stream.cctx.height = size
        if not alpha:
            stream.cctx.colorspace = BT601  # which is what OpenCV converts by
        if sound:
            add_sound(container, sound)
        scaler, count = av.video.reformatter.VideoReformatter(), 0

        def add(image: Array) -> None:
            nonlocal count
            if alpha:
                frame = scaler.reformat(
                    av.VideoFrame.from_numpy_buffer(image, "rgba"), format="argb", threads=1
                )
            else:
                planes: Array = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
                frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
            frame.pts, count = count, count + 1
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode())


def conformed(clip: Clip, times: Array, size: tuple[int, int]) -> Iterator[Array]:
    """Yield the picture nearest to each of these rising times."""
    indices = clip.nearest(times)
    frames = pictures(clip, np.unique(indices))
    coming, image = next(frames, None), np.zeros((size[1], size[0], 3), np.uint8)
    for index in indices:
        while coming is not None and coming.index <= index:
            image, coming = coming.rgb(size), next(frames, None)
        yield image
