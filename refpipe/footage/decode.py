"""Decode chosen frames of a clip, the right way up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from refpipe.core.arrays import Array, Seconds
from refpipe.core.filmed.clip import Clip
from refpipe.footage.colour import HLG, PQ, UNTAGGED, tone_map, usual_matrix
from refpipe.footage.limits import MAX_SIDE_PX
from refpipe.footage.stills import read_image

# Playlists and the like are left out: they can name other files and network addresses.
CONTAINERS = "mov,mp4,matroska,webm,avi,mpegts,mpeg,gif,mxf,asf,flv,ivf,dv"
TURNS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
# FFmpeg decodes a frame just to open a file, and a stream may grow after its header.
SIZE_GUARD = {"max_pixels": str(MAX_SIDE_PX**2)}
WORTH_SEEKING = 12  # frames. A seek empties the decoder's threads, which costs about as much


def open_video(path: Path, headers_only: bool = False) -> InputContainer:
    decoding = {"codec_whitelist": "none"} if headers_only else SIZE_GUARD
    allowed = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    return av.open(f"file:{path}", "r", options=decoding, container_options=allowed)


def video_stream(container: InputContainer, index: int) -> VideoStream:
    stream = next(stream for stream in container.streams.video if stream.index == index)
    stream.cctx.options = dict(SIZE_GUARD)
    return stream


@dataclass(frozen=True)
class Frame:
    index: int
    time: Seconds
    clip: Clip
    decoded: av.VideoFrame
    scalers: tuple[VideoReformatter, VideoReformatter]

    def signal(self, size: tuple[int, int], for_networks: bool = False) -> Array:
        """Return the picture as RGB at its upright size, but not yet turned or tone-mapped."""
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
        matrix = None
        if frame.colorspace == UNTAGGED and not for_networks:
            matrix = usual_matrix((frame.width, frame.height), frame.color_trc)
        converted = self.scalers[1].reformat(scaled, format="rgb24", src_colorspace=matrix, threads=1)
        return converted.to_ndarray()[top : top + height, left : left + width]

    def rgb(self, size: tuple[int, int], for_networks: bool = False) -> Array:
        clip, image = self.clip, self.signal(size, for_networks)
        if self.decoded.color_trc in (PQ, HLG):
            image = tone_map(image, self.decoded.color_trc, clip.hdr_peak)
        if clip.turns:
            image = cv2.rotate(image, TURNS[clip.turns])
        return cv2.flip(image, 1) if clip.mirrored else np.ascontiguousarray(image)


def pictures(clip: Clip, indices: Iterable[int]) -> Iterator[Frame]:
    """Yield the frames with these rising indices. One that is damaged is left out."""
    wanted, scalers = np.fromiter(indices, int), (VideoReformatter(), VideoReformatter())
    if clip.images:
        frames: Iterable[tuple[int, av.VideoFrame]] = (
            (i, av.VideoFrame.from_ndarray(read_image(clip.images[i]), "rgb24")) for i in wanted
        )
    else:
        frames = _decoded(clip, wanted)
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


def frames_from(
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


def _by_count(
    container: InputContainer, stream: VideoStream, wanted: Array
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Find frames that have no timestamps, by counting from the start."""
    chosen = set(wanted.tolist())
    frames = islice(frames_from(container, stream, None), max(chosen, default=-1) + 1)
    yield from ((index, frame) for index, frame in enumerate(frames) if index in chosen)


def _by_stamp(
    container: InputContainer, stream: VideoStream, clip: Clip, wanted: Array
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Find frames by their timestamps, seeking across long gaps."""
    assert clip.stamps is not None and clip.keyframes is not None
    index_of = dict(zip(clip.stamps[wanted].tolist(), wanted.tolist(), strict=True))
    # The second field of a frame has no stamp among these, and must not be skipped.
    needed = None if clip.interlaced else set(index_of)
    # Seeking in a transport stream lands near a time, not on a keyframe.
    can_seek = not container.format.name.startswith("mpeg") and len(clip.keyframes) > 1
    frames, reached = frames_from(container, stream, needed), -1
    for stamp, index in index_of.items():
        if index <= reached:
            continue
        keyframe = clip.keyframes[max(int(np.searchsorted(clip.keyframes, index, "right")) - 1, 0)]
        if can_seek and reached + WORTH_SEEKING < keyframe <= index:
            container.seek(int(clip.stamps[keyframe]), stream=stream)
            frames = frames_from(container, stream, needed)
        for frame in frames:
            if frame.pts is not None and frame.pts >= stamp and frame.pts in index_of:
                reached = index_of[frame.pts]
                yield reached, frame
                break
        else:
            return


def _decoded(clip: Clip, wanted: Array) -> Iterator[tuple[int, av.VideoFrame]]:
    with open_video(clip.path) as container:
        stream = video_stream(container, clip.stream)
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", 0
        if clip.stamps is None or clip.keyframes is None:
            yield from _by_count(container, stream, wanted)
        else:
            yield from _by_stamp(container, stream, clip, wanted)
