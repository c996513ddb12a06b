"""Learn what a clip really holds. Headers lie, so the timestamps come from its packets."""

from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from refpipe.core.arrays import Array
from refpipe.core.clip import Clip, fitted
from refpipe.core.errors import FootageError
from refpipe.footage.colour import HLG, PQ, peak_whites
from refpipe.footage.decode import frames_from, open_video, pictures, video_stream
from refpipe.footage.files import IMAGE_SUFFIXES, numbered_images
from refpipe.footage.limits import MAX_FRAMES, MAX_IMAGES, check_count, check_length, check_size
from refpipe.footage.packets import read_packets, without_second_fields
from refpipe.footage.stills import are_frames, check_header, read_image

# A --slowmo this large is the rate that the phone filmed at, not a factor.
LOWEST_CAPTURE_FPS = 48
# A phone tags ordinary video too, with the 30 or 60 fps that it was set to, and films fewer in dim light.
# Its slow motion is filmed at 96 fps or more, and plays at half of that or less.
LOWEST_SLOW_MOTION_FPS, LEAST_SLOWING = 90, 1.75
# An HDR clip's highlights are measured on this many frames, at this size.
METERED_FRAMES, METERED_PX = 5, 320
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
        slowmo = _tagged_slowmo(clip, capture_fps)
    elif slowmo >= LOWEST_CAPTURE_FPS:
        slowmo = max(1.0, slowmo / clip.fps)
    clip = replace(clip, times=clip.times / slowmo, slowmo=float(slowmo))
    clip = replace(clip, hdr_peak=_hdr_peak(clip) if clip.hdr else 1.0)
    return replace(clip, bars=_black_bars(clip) if bars else (0, 0), mirrored=clip.mirrored != mirror)


def looks_whole(path: Path) -> bool:
    """Say whether a video file opens, and is as long as it says."""
    try:
        return path.is_dir() or not _probe_video(path)[0].missing_seconds
    except (FootageError, OSError, av.FFmpegError):
        return False


def _tagged_slowmo(clip: Clip, capture_fps: float | None) -> int:
    if capture_fps is None or capture_fps < LOWEST_SLOW_MOTION_FPS:
        return 1
    slowing = capture_fps * float(np.median(np.diff(clip.times)))
    return round(slowing) if slowing >= LEAST_SLOWING else 1


def _probe_images(path: Path, fps: float) -> Clip:
    sequence = numbered_images(path)
    if len(sequence) < 2:
        raise FootageError(
            f"{path} is not a video, nor a run of numbered images.",
            "Give a video, or images named like shot_0001.png, shot_0002.png.",
        )
    check_count(path, len(sequence), MAX_IMAGES, "images")
    numbers, images = zip(*sequence, strict=True)
    if not are_frames(images):
        raise FootageError(
            f"The numbered images of {path} are separate photos, not the frames of a shot.",
            "Give a video, or a folder that holds the frames of one.",
        )
    steps = np.diff(numbers)
    times = np.concatenate([[0], np.cumsum(np.maximum(steps / max(np.median(steps), 1), 1))]) / fps
    check_length(path, times[-1])
    for image in images:
        check_header(image)
    height, width = read_image(images[0]).shape[:2]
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


def _check_declared_sizes(path: Path) -> None:
    """A decoder that turns a picture down for its size forgets that size, so ask the headers."""
    with open_video(path, headers_only=True) as container:
        for stream in container.streams.video:
            if stream.codec_context is not None:
                check_size(path, (stream.cctx.width, stream.cctx.height))


def _probe_video(path: Path) -> tuple[Clip, float | None]:
    with open_video(path) as container:
        stream = _main_stream(path, container)
        tick = float(stream.time_base or 0)
        declared = (stream.duration or 0) * tick
        whole_file = (container.duration or 0) / av.time_base
        check_size(path, (stream.cctx.width, stream.cctx.height))
        check_length(path, declared or whole_file)
        check_count(path, stream.frames, MAX_FRAMES, "frames")
        if not declared and len(container.streams) == 1:
            declared = whole_file
        index, nominal_fps = stream.index, float(stream.guessed_rate or stream.average_rate or 30)
        if container.format.name == "avi":
            declared = stream.frames * tick
        reordered_avi = container.format.name == "avi" and stream.cctx.has_b_frames
        aspect = float(stream.sample_aspect_ratio or 1)
        capture = container.metadata.get("com.android.capture.fps", "")
        first = next(frames_from(container, video_stream(container, index), None), None)
        may_hold_fields = stream.cctx.name == "h264"
    if first is None:
        _check_declared_sizes(path)
        raise FootageError(f"No frame of {path} can be decoded.", RESEND)
    check_size(path, (first.width, first.height))
    packets = read_packets(path, index)
    if first.interlaced_frame and may_hold_fields:
        packets = without_second_fields(path, index, packets)
    found, keys = [packet.stamp for packet in packets], [packet.is_keyframe for packet in packets]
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
    if len(times) < 2:
        raise FootageError(f"Every frame of {path} has the same timestamp.", "Export it again.")
    check_length(path, times[-1])
    turns, mirrored = _orientation(first)
    clip = Clip(
        path, times, (first.width, first.height), index, stamps, keyframes,
        interlaced=first.interlaced_frame, pixel_aspect=aspect or 1.0, turns=turns, mirrored=mirrored,
        hdr=first.color_trc in (PQ, HLG),
    )  # fmt: skip
    missing = declared - clip.duration
    clip = replace(clip, missing_seconds=missing if missing > max(0.25, 3 / clip.fps) else 0.0)
    return clip, float(capture) if capture.replace(".", "", 1).isdigit() else None


def _hdr_peak(clip: Clip) -> float:
    """Measure the highlights once for the whole clip, so that its exposure stays steady."""
    starts = np.array([0]) if clip.keyframes is None else clip.keyframes
    chosen = np.unique(starts[np.linspace(0, len(starts) - 1, METERED_FRAMES).astype(int)])
    size = fitted(clip.size, METERED_PX)
    peaks = (peak_whites(frame.signal(size), frame.decoded.color_trc) for frame in pictures(clip, chosen))
    return max([1.0, *peaks])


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
