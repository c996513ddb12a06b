"""Decode chosen frames of a clip, the right way up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from refpipe.core.arrays import Array, Seconds
from refpipe.core.clip import Clip
from refpipe.errors import FootageError
from refpipe.footage.colour import HLG, PQ, tone_map

# Playlists and the like are left out: they can name other files and network addresses.
CONTAINERS = "mov,mp4,matroska,webm,avi,mpegts,mpeg,gif,mxf,asf,flv,ivf,dv"
TURNS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


def open_video(path: Path) -> InputContainer:
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    return av.open(f"file:{path}", "r", container_options=options)


def read_image(path: Path) -> Array:
    data = np.fromfile(path, np.uint8)  # OpenCV's own reader fails on non-Latin paths on Windows
    image = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if len(data) else None
    if image is None:
        raise FootageError(f"{path} is not an image that can be read.", "Export it again, or remove it.")
    return image


@dataclass(frozen=True)
class Frame:
    index: int
    time: Seconds
    clip: Clip
    decoded: av.VideoFrame
    scalers: tuple[VideoReformatter, VideoReformatter]

    def rgb(self, size: tuple[int, int]) -> Array:
        clip, frame = self.clip, self.decoded
        width, height = size[::-1] if clip.turns % 2 else size
        left, top = (
            round(bar * wanted / (stored - 2 * bar))
            for bar, wanted, stored in zip(clip.bars, (width, height), clip.stored_size, strict=True)
        )
        # Scaling and converting are each quick, and slow when they are done at once.
        scaled = self.scalers[0].reformat(
            frame, width + 2 * left, height + 2 * top, interpolation="AREA", threads=1
        )
        whole: Array = self.scalers[1].reformat(scaled, format="rgb24", threads=1).to_ndarray()
        image = whole[top : top + height, left : left + width]
        if frame.color_trc in (PQ, HLG):
            image = tone_map(image, frame.color_trc)
        if clip.turns:
            image = cv2.rotate(image, TURNS[clip.turns])
        return cv2.flip(image, 1) if clip.mirrored else np.ascontiguousarray(image)


def pictures(clip: Clip, indices: Iterable[int], threads: int = 0) -> Iterator[Frame]:
    """Yield the frames with these rising indices. One that is damaged is left out. 0 `threads` is all."""
    wanted, scalers = np.fromiter(indices, int), (VideoReformatter(), VideoReformatter())
    if clip.images:
        frames: Iterable[tuple[int, av.VideoFrame]] = (
            (i, av.VideoFrame.from_ndarray(read_image(clip.images[i]), "rgb24")) for i in wanted
        )
    else:
        frames = _decoded(clip, wanted, threads)
    for index, frame in frames:
        whole = _first_field(frame) if frame.interlaced_frame else frame
        yield Frame(int(index), float(clip.times[index]), clip, whole, scalers)


def _first_field(frame: av.VideoFrame) -> av.VideoFrame:
    """Rebuild an interlaced frame from the field that was filmed at its timestamp."""
    graph = Graph()
    source = graph.add_buffer(template=frame, time_base=frame.time_base)
    graph.link_nodes(source, graph.add("estdif", "mode=frame"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()


def _frames(
    container: InputContainer, stream: VideoStream, needed: set[int] | None
) -> Iterator[av.VideoFrame]:
    """Decode from where the file stands, skipping unneeded frames that no other depends on."""
    may_skip = needed is not None and stream.cctx.name in ("h264", "hevc")
    try:
        for packet in container.demux(stream):
            if may_skip and needed is not None:
                stream.cctx.skip_frame = "DEFAULT" if packet.pts in needed or not packet.size else "NONREF"
            try:
                yield from stream.decode(packet)
            except av.InvalidDataError:
                continue
    except av.FFmpegError:
        return  # the file ends early, which the probe has reported


def _decoded(clip: Clip, wanted: Array, threads: int) -> Iterator[tuple[int, av.VideoFrame]]:
    with open_video(clip.path) as container:
        stream = next(stream for stream in container.streams.video if stream.index == clip.stream)
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", threads
        if clip.stamps is None or clip.keyframes is None:
            chosen = set(wanted.tolist())
            numbered = zip(range(max(chosen, default=-1) + 1), _frames(container, stream, None), strict=False)
            yield from ((index, frame) for index, frame in numbered if index in chosen)
            return
        index_of = dict(zip(clip.stamps[wanted].tolist(), wanted.tolist(), strict=True))
        needed = set(index_of)
        # Seeking in a transport stream lands near a time, not on a keyframe.
        can_seek = not container.format.name.startswith("mpeg") and len(clip.keyframes) > 1
        frames, reached = _frames(container, stream, needed), -1
        for stamp, index in index_of.items():
            if index <= reached:
                continue
            start = clip.keyframes[max(int(np.searchsorted(clip.keyframes, index, "right")) - 1, 0)]
            if can_seek and reached + 12 < start <= index:
                container.seek(int(clip.stamps[start]), stream=stream)
                frames = _frames(container, stream, needed)
            for frame in frames:
                if frame.pts is not None and frame.pts >= stamp and frame.pts in index_of:
                    reached = index_of[frame.pts]
                    yield reached, frame
                    break
            else:
                return
