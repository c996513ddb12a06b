"""A clip's frames at the review's size, each compressed on its own.

A movie at any rate is only a choice of them, so writing one needs no decoding and no encoding.
"""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import IO, Final

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from refpipe.core.arrays import Array
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip
from refpipe.footage.colour import BT601
from refpipe.footage.decode import Frame, open_video, pictures

# MPEG-4 is quick to write and to scrub. Every frame is a key frame, of one fixed quality.
CODEC: Final = "mpeg4"
OPTIONS = {"g": "1", "qmin": "4", "qmax": "4"}
# Each frame holds a time too, which players ignore for the movie's own. This is its unit, in every reel.
TICK = Fraction(1, 25)
SEQUENCE_START = b"\x00\x00\x01\xb0"  # of MPEG-4


def _set_up(encoder: av.VideoCodecContext, size: tuple[int, int]) -> None:
    encoder.width, encoder.height = size
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", TICK, 1
    encoder.colorspace = BT601  # which is what OpenCV converts by
    encoder.options = dict(OPTIONS)


def frames_of(movie: Path) -> Iterator[bytes]:
    """Yield the frames that a reel wrote into a movie."""
    with open_video(movie) as container:
        yield from (bytes(packet) for packet in container.demux(video=0) if packet.size)


def decoded(frames: Iterable[bytes]) -> Iterator[Array]:
    """Yield any of a reel's frames as RGB."""
    decoder = av.VideoCodecContext.create(CODEC, "r")
    decoder.thread_count = 1
    for compressed in frames:
        (frame,) = decoder.decode(av.Packet(compressed))
        yield cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2RGB_I420)


def stands_alone(frame: bytes) -> bool:
    """Say whether a compressed frame is of a reel's kind, which has all that it takes to decode it."""
    return frame.startswith(SEQUENCE_START)


class Frames:
    """Frames of one size, known by their indices, and kept in an open scratch file."""

    def __init__(self, size: tuple[int, int], scratch: IO[bytes]) -> None:
        self.size, self._scratch = size, scratch
        self._places: dict[int, tuple[int, int]] = {}
        self._encoder, self._encoded = av.VideoCodecContext.create(CODEC, "w"), count()
        _set_up(self._encoder, size)

    @property
    def indices(self) -> list[int]:
        return sorted(self._places)

    def put(self, index: int, frame: bytes) -> None:
        self._places[index] = self._scratch.seek(0, os.SEEK_END), self._scratch.write(frame)

    def get(self, index: int) -> bytes:
        start, length = self._places[index]
        self._scratch.seek(start)
        return self._scratch.read(length)

    def keep(self, index: int, image: Array) -> None:
        planes: Array = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
        small = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        small.pts = next(self._encoded)
        (packet,) = self._encoder.encode(small)
        self.put(index, bytes(packet))

    def held(self, indices: Array) -> list[int]:
        """Return these indices, with the frame before standing in for one that the reel lacks."""
        whole = self.indices
        return [whole[max(bisect_right(whole, index) - 1, 0)] for index in indices]

    def images(self, indices: Iterable[int]) -> Iterator[Array]:
        """Yield these frames as RGB."""
        return decoded(map(self.get, indices))

    def write_movie(self, path: Path, indices: Iterable[int], fps: Fraction) -> None:
        with av.open(f"file:{path}", "w", format="mp4") as container:
            stream = container.add_stream(CODEC, fps)
            _set_up(stream.cctx, self.size)
            stream.time_base = 1 / fps
            for number, index in enumerate(indices):
                packet = av.Packet(self.get(index))
                packet.stream, packet.time_base, packet.is_keyframe = stream, 1 / fps, True
                packet.pts, packet.dts, packet.duration = number, number, 1
                container.mux(packet)


class Reel(Frames):
    """The frames of a clip, by their indices in it."""

    def __init__(self, clip: Clip, size: tuple[int, int], scratch: IO[bytes]) -> None:
        super().__init__(size, scratch)
        self._clip = clip
        self._scalers = VideoReformatter(), VideoReformatter()  # each is slow to change to another size

    def take(self, frame: Frame) -> None:
        """Keep a frame that has been decoded, perhaps for another use."""
        self.keep(frame.index, replace(frame, scalers=self._scalers).rgb(self.size))

    def fill(self, indices: Array, advance: Callable[[float], None]) -> None:
        """Take from the clip those of these frames that the reel lacks, and that are not damaged."""
        missing = np.setdiff1d(indices, self.indices)
        for done, frame in enumerate(pictures(self._clip, missing) if len(missing) else ()):
            advance(done / len(missing))
            self.take(frame)
        if not self.indices:
            raise FootageError(f"No frame of {self._clip.path} can be read now.", "Copy the clip again.")
