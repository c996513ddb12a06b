"""A clip's sound, cut to a span of its pictures."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer
from av.filter import Graph

from refpipe.core.arrays import Array, Seconds
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip, real_times
from refpipe.footage.decode import open_video, video_stream

SAMPLE_RATE = 48_000
# A decoder needs to hear this much before the first sample that is kept.
RUN_UP: Seconds = 1.0
# Sound that strays this far from its timestamps is cut or padded: a tenth of a frame or so.
MOST_ADRIFT: Seconds = 0.005


def _spoken(container: InputContainer) -> AudioStream | None:
    """Choose the first track that can be decoded. A phone's spatial track comes after its plain one."""
    return next((stream for stream in container.streams.audio if stream.codec_context is not None), None)


def has_sound(clip: Clip) -> bool:
    if clip.images:
        return False
    with open_video(clip.path) as container:
        return bool(container.streams.audio)


def _first_picture(container: InputContainer, clip: Clip) -> Seconds:
    """Return when the first frame is shown, on the clock that the file's tracks share."""
    stream = video_stream(container, clip.stream)
    stamp = (stream.start_time or 0) if clip.stamps is None else int(clip.stamps[0])
    return float(stamp * (stream.time_base or 0))


def _decoded(
    container: InputContainer, stream: AudioStream, start: Seconds, end: Seconds
) -> Iterator[av.AudioFrame]:
    for packet in container.demux(stream):
        time = start if packet.pts is None else float(packet.pts * packet.time_base)
        if time > end + RUN_UP:
            return
        if time >= start - RUN_UP:
            with suppress(av.InvalidDataError):  # a damaged packet becomes a silence of its length
                yield from stream.decode(packet)


def _cut(frames: Iterator[av.AudioFrame], start: Seconds, seconds: Seconds) -> Iterator[av.AudioFrame]:
    """Yield exactly this span, in stereo, with silence wherever the file has no sound."""
    if (first := next(frames, None)) is None:
        return
    graph = Graph()
    graph.link_nodes(
        graph.add_abuffer(
            sample_rate=first.sample_rate,
            format=first.format.name,
            layout=first.layout.name,
            time_base=first.time_base,
        ),
        graph.add("asetpts", f"PTS-({start:f})/TB"),
        graph.add("aresample", f"{SAMPLE_RATE}:async=1:first_pts=0:min_hard_comp={MOST_ADRIFT}"),
        graph.add("aformat", "sample_fmts=s16:channel_layouts=stereo"),
        graph.add("apad"),
        graph.add("atrim", f"end_sample={round(seconds * SAMPLE_RATE)}"),
        graph.add("abuffersink"),
    ).configure()
    with suppress(av.EOFError):
        for frame in chain([first], frames, [None]):
            graph.push(frame)
            with suppress(av.BlockingIOError):
                while True:
                    cut = graph.pull()
                    assert isinstance(cut, av.AudioFrame)
                    yield cut


def _in_real_time(
    frames: Iterator[av.AudioFrame], clip: Clip, start: Seconds, seconds: Seconds
) -> Iterator[av.AudioFrame]:
    """Speed cut sound up through a clip's ramps, as its pictures are. `start` is on the real clock."""
    heard, written, total = clip.played(np.array(start)), 0, round(seconds * SAMPLE_RATE)
    for frame in frames:
        first, heard = heard, heard + frame.samples / SAMPLE_RATE
        reached = float(real_times(heard, clip.ramps)) - start
        numbers = np.arange(written, min(total, round(reached * SAMPLE_RATE)))
        if len(numbers):
            places = np.rint((clip.played(start + numbers / SAMPLE_RATE) - first) * SAMPLE_RATE).astype(int)
            pairs = frame.to_ndarray().reshape(-1, 2)[places.clip(0, frame.samples - 1)]
            quick = av.AudioFrame.from_ndarray(pairs.reshape(1, -1), "s16", "stereo")
            quick.sample_rate, quick.pts, written = SAMPLE_RATE, written, written + len(numbers)
            yield quick


def _add_track(container: OutputContainer, codec: str, frames: Iterator[av.AudioFrame]) -> bool:
    """Encode sound into a file. Return whether there was any."""
    stream = container.add_stream(codec, SAMPLE_RATE, layout="stereo")
    assert isinstance(stream, AudioStream)
    heard = False
    for frame in frames:
        container.mux(stream.encode(frame))
        heard = True
    container.mux(stream.encode())
    return heard


def write_sound(clip: Clip, path: Path, start: Seconds, seconds: Seconds) -> None:
    """Write a span of a clip's sound as FLAC, which Blender seeks to the sample. Frame 0 is time 0."""
    try:
        with open_video(clip.path) as source, av.open(f"file:{path}", "w", format="flac") as copy:
            stream = _spoken(source)
            first, last = clip.played(np.array([start, start + seconds])) + _first_picture(source, clip)
            frames = iter(()) if stream is None else _decoded(source, stream, first, last)
            frames = _cut(frames, first, last - first)
            if _add_track(
                copy, "flac", _in_real_time(frames, clip, start, seconds) if clip.ramps else frames
            ):
                return
        reason = "none of it can be decoded there"
    except (av.FFmpegError, ValueError) as error:
        if isinstance(error, OSError):
            raise
        reason = "it is damaged, or changes its format midway"
    path.unlink(missing_ok=True)
    raise FootageError(f"The clip's sound was left out: {reason}.", "Export the clip again with AAC sound.")


def write_samples(path: Path, pairs: Array) -> None:
    """Write 16-bit stereo samples as `write_sound` would."""
    frame = av.AudioFrame.from_ndarray(pairs.reshape(1, -1), "s16", "stereo")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    with av.open(f"file:{path}", "w", format="flac") as container:
        _add_track(container, "flac", iter([frame]))


def add_sound(movie: OutputContainer, path: Path) -> None:
    """Give a movie the sound that `write_sound` wrote. Its picture's stream must have been added already."""
    with av.open(f"file:{path}", "r", format="flac") as source:
        _add_track(movie, "aac", source.decode(audio=0))
