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
TRANSPARENT = "png", {"compression_level": "1", "pred": "none"}
PALETTE_SIZE = 256


def _with_a_palette(image: Array) -> av.VideoFrame:
    """An overlay is a few lines of a few colours. Of more than a palette holds, those alike become one."""
    pixels = np.ascontiguousarray(image).view("<u4").ravel()
    drawn = np.flatnonzero(pixels != 0)
    colours, which = np.unique(pixels[drawn], return_inverse=True)
    entries = 1 + np.arange(len(colours)) * (PALETTE_SIZE - 1) // len(colours)  # the first is clear
    palette, numbers = np.zeros(PALETTE_SIZE, "<u4"), np.zeros(image.shape[:2], np.uint8)
    palette[entries], numbers.ravel()[drawn] = colours, entries[which]
    as_argb = np.roll(palette.view(np.uint8).reshape(PALETTE_SIZE, -1), 1, axis=1)
    return av.VideoFrame.from_ndarray((numbers, as_argb), "pal8")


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
        stream.cctx.pix_fmt, stream.cctx.thread_count = "pal8" if alpha else "yuv420p", 1
        stream.cctx.width, stream.cctx.height = size
        if not alpha:
            stream.cctx.colorspace = BT601  # which is what OpenCV converts by
        if sound:
            add_sound(container, sound)
        count = 0

        def add(image: Array) -> None:
            nonlocal count
            if alpha:
                frame = _with_a_palette(image)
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
