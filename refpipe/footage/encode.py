"""Write movies at the project's rate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.clip import Clip
from refpipe.footage.decode import pictures

BT709 = 1


@contextmanager
def movie(
    path: Path, size: tuple[int, int], fps: Fraction, alpha: bool = False, for_sharing: bool = False
) -> Iterator[Callable[[Array], None]]:
    """Open a movie, and give a function that adds one RGB image to it (RGBA, with `alpha`)."""
    with av.open(f"file:{path}", "w", format="mov" if alpha else "mp4") as container:
        if alpha:
            stream = container.add_stream("qtrle", rate=fps)
            assert isinstance(stream, av.VideoStream)
            stream.cctx.pix_fmt = "argb"
        else:
            # A short group of pictures keeps scrubbing quick.
            options = {"preset": "veryfast"} if for_sharing else {"preset": "ultrafast", "g": "8"}
            stream = container.add_stream("libx264", fps, options | {"crf": "22"})
            assert isinstance(stream, av.VideoStream)
            stream.cctx.pix_fmt = "yuv420p"
            stream.cctx.colorspace = stream.cctx.color_primaries = BT709
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.thread_count = 1
        scaler, count = av.video.reformatter.VideoReformatter(), 0

        def add(image: Array) -> None:
            nonlocal count
            frame = av.VideoFrame.from_numpy_buffer(image, "rgba" if alpha else "rgb24")
            colourspace = None if alpha else "ITU709"
            frame = scaler.reformat(frame, format=stream.cctx.pix_fmt, dst_colorspace=colourspace, threads=1)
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
