"""Odd footage, made from the sample clip."""

from fractions import Fraction
from functools import cache
from itertools import pairwise

import av
import cv2
import numpy as np

from tests.support import SAMPLE

OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "17"},
    "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "b": "2M"},
    "libsvtav1": {"preset": "12", "crf": "22"},
    "mpeg4": {"b": "4M"},
}


@cache
def sample_frames(count=60):
    """The sample's first frames at 768x432, as RGB."""
    with av.open(str(SAMPLE)) as container:
        frames = zip(range(count), container.decode(video=0), strict=False)
        return [
            cv2.resize(f.to_ndarray(format="rgb24"), (768, 432), interpolation=cv2.INTER_AREA)
            for _, f in frames
        ]


def write(
    path,
    frames,
    fps=30,
    codec="libx264",
    pixels="yuv420p",
    times=None,
    prepare=None,
    options=None,
    container_options=None,
):
    """Encode RGB frames. `prepare` may change the container and the stream first."""
    with av.open(str(path), "w", options=container_options or {}) as container:
        stream = container.add_stream(codec, Fraction(fps), OPTIONS.get(codec, {}) | (options or {}))
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = pixels
        if times is not None:
            stream.cctx.time_base = Fraction(1, 6000)
        if prepare:
            prepare(container, stream)
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.time_base = Fraction(1, 6000) if times is not None else 1 / Fraction(fps)
            frame.pts = number if times is None else round(times[number] * 6000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@cache
def empty_room():
    return np.median(sample_frames(116)[::8], 0).astype(np.uint8)


def cut_out(frame, room):
    """Return the mask of whoever is in a frame."""
    differs = (cv2.absdiff(frame, room).max(2) > 24).astype(np.uint8)
    return cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0


def short_clip(path):
    """The quickest clip that can be blocked."""
    return write(path, sample_frames()[10:40:2], 15)


def smeared(frames, shutter):
    """Blur each frame along its own motion, as a shutter that is open for this many frames would."""
    flow, grid = (
        cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
        np.indices(frames[0].shape[:2], np.float32)[::-1].transpose(1, 2, 0),
    )
    for frame, following in pairwise(frames):
        moves = flow.calc(*(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (frame, following)), None)
        shares = np.linspace(-shutter / 2, shutter / 2, 13, dtype=np.float32)
        yield np.mean(
            [cv2.remap(frame, grid + moves * by, None, cv2.INTER_LINEAR) for by in shares], 0
        ).astype(np.uint8)


def photos(folder, alike_in_size=True):
    """Ten pictures of different things, numbered as a camera numbers them."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    for number in range(10):
        size = (320, 240) if alike_in_size or number % 2 else (240, 320)
        picture = cv2.resize(rng.integers(0, 256, (4, 5, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(str(folder / f"IMG_{number:04}.jpg"), picture)
    return folder
