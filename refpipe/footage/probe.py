"""Learn what a clip really holds. Headers lie, so the timestamps come from its packets."""

from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from refpipe.core.arrays import Array
from refpipe.core.clip import Clip, fitted
from refpipe.errors import FootageError
from refpipe.footage.decode import open_video, pictures, read_image
from refpipe.footage.files import IMAGE_SUFFIXES, numbered_images

MAX_MINUTES = 30
MAX_SIDE_PX = 8192
# A --slowmo this large is the rate that the phone filmed at, not a factor.
LOWEST_CAPTURE_FPS = 48
BLACK = 22
RESEND = "Check that it plays, and copy it from the phone again."


def probe(
    path: Path, image_fps: float, slowmo: float | None = None, mirror: bool = False, bars: bool = True
) -> Clip:
    """Describe a video, or the numbered images that `path` holds or is one of. `bars` crops black bars."""
    if not path.exists():
        raise FootageError(f"{path} does not exist.", "Check the path.")
    try:
        if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
            clip, capture_fps = _probe_images(path, image_fps), None
        elif path.stat().st_size == 0:
            raise FootageError(f"{path} is empty.", RESEND)
        else:
            clip, capture_fps = _probe_video(path)
    except PermissionError as error:
        raise FootageError(f"{path} cannot be read.", "Check its permissions.") from error
    except av.FFmpegError as error:
        raise FootageError(
            f"{path} is not a video that can be read, or was cut off while it was copied.", RESEND
        ) from error
    if slowmo is None:
        played = 1 / np.median(np.diff(clip.times))
        slowmo = round(capture_fps / played) if capture_fps and capture_fps > 1.5 * played else 1
    elif slowmo >= LOWEST_CAPTURE_FPS:
        slowmo = max(1.0, slowmo / clip.fps)
    clip = replace(clip, times=clip.times / slowmo, slowmo=float(slowmo))
    return replace(clip, bars=_black_bars(clip) if bars else (0, 0), mirrored=clip.mirrored != mirror)


def looks_whole(path: Path) -> bool:
    """Say whether a video file opens, and is as long as it says."""
    try:
        return path.is_dir() or not _probe_video(path)[0].missing_seconds
    except (FootageError, OSError, av.FFmpegError):
        return False


def _check_limits(path: Path, size: tuple[int, int], seconds: float) -> None:
    if max(size) > MAX_SIDE_PX:
        raise FootageError(
            f"{path} is {size[0]}x{size[1]}; the limit is {MAX_SIDE_PX} px a side.",
            "Export it smaller: 1080p is plenty.",
        )
    if seconds > MAX_MINUTES * 60:
        raise FootageError(
            f"{path} is {seconds / 60:.0f} minutes long; the limit is {MAX_MINUTES}.",
            "Cut out the take that you need in a video editor.",
        )


def _probe_images(path: Path, fps: float) -> Clip:
    sequence = numbered_images(path)
    if len(sequence) < 2:
        raise FootageError(
            f"{path} is not a video, nor a run of numbered images.",
            "Give a video, or images named like shot_0001.png, shot_0002.png.",
        )
    numbers, images = zip(*sequence, strict=True)
    steps = np.diff(numbers)
    times = np.concatenate([[0], np.cumsum(np.maximum(steps / max(np.median(steps), 1), 1))]) / fps
    height, width = read_image(images[0]).shape[:2]
    _check_limits(path, (width, height), times[-1])
    return Clip(path, times, (width, height), images=images)


def _main_stream(path: Path, container: InputContainer) -> VideoStream:
    """Choose the moving picture: a larger track may be a still or a cover."""
    streams = [stream for stream in container.streams.video if stream.codec_context is not None]
    if not streams:
        raise FootageError(f"{path} has no video in it that can be decoded.", RESEND)
    most = max(stream.frames for stream in streams)
    moving = [stream for stream in streams if stream.frames >= most / 2]
    return max(moving, key=lambda stream: stream.cctx.width * stream.cctx.height)


def _orientation(frame: av.VideoFrame) -> tuple[int, bool]:
    """Read the display matrix as quarter turns clockwise, then a mirror."""
    for kind, data in frame.side_data.items():
        if kind.name == "DISPLAYMATRIX":
            a, b, _, c, d = np.frombuffer(bytes(data), np.int32)[:5] / 65536
            mirrored = a * d - b * c < 0
            return round(np.arctan2(b, -a if mirrored else a) / (np.pi / 2)) % 4, bool(mirrored)
    return 0, False


def _packet_stamps(container: InputContainer, stream: VideoStream) -> tuple[list[int | None], list[bool]]:
    stamps, keys = [], []
    try:
        for packet in container.demux(stream):
            if packet.size and not packet.is_discard and not packet.is_corrupt:
                stamps.append(packet.pts)
                keys.append(packet.is_keyframe)
    except av.FFmpegError:
        pass  # cut off here; the declared length shows how much is missing
    return stamps, keys


def _probe_video(path: Path) -> tuple[Clip, float | None]:
    with open_video(path) as container:
        stream = _main_stream(path, container)
        tick = float(stream.time_base or 0)
        declared = (stream.duration or 0) * tick
        if not declared and len(container.streams) == 1:
            declared = (container.duration or 0) / av.time_base
        _check_limits(path, (stream.cctx.width, stream.cctx.height), declared)
        found, keys = _packet_stamps(container, stream)
        index, nominal_fps = stream.index, float(stream.guessed_rate or stream.average_rate or 30)
        if container.format.name == "avi":
            declared = stream.frames * tick
        reordered_avi = container.format.name == "avi" and stream.cctx.has_b_frames
        aspect = float(stream.sample_aspect_ratio or 1)
        capture = container.metadata.get("com.android.capture.fps", "")
    if len(found) < 2:
        raise FootageError(
            f"{path} holds {len(found)} frame of video, or was cut off while it was copied.", RESEND
        )
    stamps: Array | None = None
    keyframes: Array | None = None
    if None in found or reordered_avi:
        times = np.arange(len(found)) / nominal_fps
    else:
        stamps, order = np.unique(np.array(found), return_index=True)
        # An edit list may hide the keyframe that the first frames are decoded from.
        keyframes = np.union1d([0], np.flatnonzero(np.array(keys)[order]))
        times = (stamps - stamps[0]) * tick
    with open_video(path) as container:
        first = next(container.decode(container.streams.get(index)[0]), None)
    if not isinstance(first, av.VideoFrame) or len(times) < 2:
        raise FootageError(f"No frame of {path} can be decoded.", RESEND)
    _check_limits(path, (first.width, first.height), times[-1])
    turns, mirrored = _orientation(first)
    clip = Clip(
        path, times, (first.width, first.height), index, stamps, keyframes,
        pixel_aspect=aspect or 1.0, turns=turns, mirrored=mirrored,
    )  # fmt: skip
    missing = declared - clip.duration
    clip = replace(clip, missing_seconds=missing if missing > max(0.25, 3 / clip.fps) else 0.0)
    return clip, float(capture) if capture.replace(".", "", 1).isdigit() else None


def _black_bars(clip: Clip) -> tuple[int, int]:
    """Measure black bars that are the same on both sides and stay through the clip."""
    raw = Clip(clip.path, clip.times, clip.stored_size, clip.stream, clip.stamps, clip.keyframes, clip.images)
    starts = np.array([0]) if clip.keyframes is None else clip.keyframes
    size, brightest = fitted(clip.stored_size, 1280), None
    for picture in pictures(raw, np.unique(starts[[0, len(starts) // 2, -1]])):
        image = picture.rgb(size).max(2)
        brightest = image if brightest is None else np.maximum(brightest, image)
        if min(brightest[0].mean(), brightest[:, 0].mean()) > BLACK:
            break
    if brightest is None:
        return 0, 0
    bars = []
    for axis, stored in enumerate(clip.stored_size):
        lit = np.flatnonzero((brightest > BLACK).mean(axis) > 0.02)
        before, after = (lit[0], size[axis] - 1 - lit[-1]) if len(lit) else (0, 0)
        even = abs(before - after) <= 3 and 4 <= before < 0.42 * size[axis]
        bars.append(round(max(before, after) * stored / size[axis]) if even else 0)
    return bars[0], bars[1]
