"""Learn what a clip really holds. Headers lie, so the timestamps come from its packets."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from refpipe.core.arrays import Array, Seconds
from refpipe.core.errors import FootageError, UsageError
from refpipe.core.filmed.clip import Clip, Ramp, fitted, real_times
from refpipe.footage.colour import HLG, PQ, peak_whites
from refpipe.footage.decode import frames_from, open_video, pictures, video_stream
from refpipe.footage.files import is_images, numbered_images
from refpipe.footage.limits import MAX_FRAMES, MAX_IMAGES, check_count, check_length, check_size
from refpipe.footage.packets import Packet, read_packets, without_second_fields
from refpipe.footage.stills import are_frames, check_header, read_image

# A --slowmo this large is the rate that the phone filmed at, not a factor.
LOWEST_CAPTURE_FPS = 48
# A phone tags ordinary video too, with the 30 or 60 fps that it was set to, and films fewer in dim light.
# Its slow motion is filmed at 96 fps or more, and plays at half of that or less.
LOWEST_SLOW_MOTION_FPS, LEAST_SLOWING = 90, 1.75
# An HDR clip's highlights are measured on this many frames, at this size.
METERED_FRAMES, METERED_PX = 5, 320
# Bars are sought at this size. A line is black if under this share of it is above this level of 255.
BARS_PX, LIT_SHARE, BLACK = 1280, 0.02, 22
# Two bars differ by no more pixels than this, and each is at least this thick and under this share of the
# picture, which leaves room for portrait video in a landscape frame.
UNEVEN_BARS_PX, THINNEST_BAR_PX, THICKEST_BAR = 3, 4, 0.42
USUAL_FPS = 30  # for a file with neither timestamps nor a rate
# Headers round their lengths, so a file is cut off only if it lacks more than this time and this many frames.
ROUNDED_LENGTH: Seconds = 0.25
ROUNDED_FRAMES = 3
RESEND = "Check that it plays, and copy it from the phone again."


def probe(
    path: Path,
    image_fps: float,
    slowmo: float | list[Ramp] | None = None,
    mirror: bool = False,
    bars: bool = True,
) -> Clip:
    """Describe a video, or the numbered images that `path` holds or is one of. `bars` crops black bars."""
    if not path.exists():
        raise FootageError(f"{path} does not exist.", "Check the path.")
    try:
        if is_images(path):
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
    if isinstance(slowmo, list):
        clip = _with_ramps(clip, slowmo)
    else:
        slowmo = _tagged_slowmo(clip, capture_fps) if slowmo is None else _factor(clip, slowmo)
        clip = replace(clip, times=clip.times / slowmo, slowmo=float(slowmo))
    clip = replace(clip, hdr_peak=_hdr_peak(clip) if clip.hdr else 1.0)
    return replace(clip, bars=_black_bars(clip) if bars else (0, 0), mirrored=clip.mirrored != mirror)


def looks_whole(path: Path) -> bool:
    """Say whether a video file opens, and is as long as it says."""
    try:
        return path.is_dir() or not _probe_video(path)[0].missing_seconds
    except (FootageError, OSError, av.FFmpegError):
        return False


def _factor(clip: Clip, slowmo: float) -> float:
    return max(1.0, slowmo / clip.fps) if slowmo >= LOWEST_CAPTURE_FPS else slowmo


def _with_ramps(clip: Clip, asked: list[Ramp]) -> Clip:
    if asked[-1].start >= clip.times[-1]:
        raise UsageError(
            f"--slowmo {asked[-1]} starts too late: {clip.path.name} is only {clip.duration:.2f} s long.",
            "START and END are seconds as the file plays, not frames.",
        )
    ramps = tuple(ramp._replace(factor=_factor(clip, ramp.factor)) for ramp in asked)
    return replace(clip, times=real_times(clip.times, ramps), ramps=ramps)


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
            (a, b), (c, d) = np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].astype(float)
            mirrored = a * d - b * c < 0
            return round(np.arctan2(b, -a if mirrored else a) / (np.pi / 2)) % 4, bool(mirrored)
    return 0, False


def _check_declared_sizes(path: Path) -> None:
    """A decoder that turns a picture down for its size forgets that size, so ask the headers."""
    with open_video(path, headers_only=True) as container:
        for stream in container.streams.video:
            if stream.codec_context is not None:
                check_size(path, (stream.cctx.width, stream.cctx.height))


@dataclass(frozen=True)
class _Header:
    """What a video says of itself."""

    stream: int
    tick: Seconds  # the unit of its timestamps
    length: Seconds  # 0 if it gives none
    fps: float
    capture_fps: float | None
    pixel_aspect: float
    has_true_stamps: bool  # AVI stamps its frames in the order of decoding
    may_hold_fields: bool


def _read_header(path: Path, container: InputContainer) -> _Header:
    stream = _main_stream(path, container)
    tick = float(stream.time_base or 0)
    length, whole_file = (stream.duration or 0) * tick, (container.duration or 0) / av.time_base
    check_size(path, (stream.cctx.width, stream.cctx.height))
    check_length(path, length or whole_file)
    check_count(path, stream.frames, MAX_FRAMES, "frames")
    is_avi = container.format.name == "avi"
    if is_avi:
        length = stream.frames * tick
    elif not length and len(container.streams) == 1:
        length = whole_file
    capture = container.metadata.get("com.android.capture.fps", "")
    return _Header(
        stream=stream.index,
        tick=tick,
        length=length,
        fps=float(stream.guessed_rate or stream.average_rate or USUAL_FPS),
        capture_fps=float(capture) if capture.replace(".", "", 1).isdigit() else None,
        pixel_aspect=float(stream.sample_aspect_ratio or 1),
        has_true_stamps=not (is_avi and stream.cctx.has_b_frames),
        may_hold_fields=stream.cctx.name == "h264",
    )


def _timing(header: _Header, packets: list[Packet]) -> tuple[Array, Array | None, Array | None]:
    """Return the frames' times, then their stamps and the keyframes among them, where they have stamps."""
    found = [packet.stamp for packet in packets]
    if None in found or not header.has_true_stamps:
        return np.arange(len(found)) / header.fps, None, None
    stamps, order = np.unique(np.array(found), return_index=True)
    is_keyframe = np.array([packet.is_keyframe for packet in packets])[order]
    # An edit list may hide the keyframe that the first frames are decoded from.
    keyframes = np.union1d([0], np.flatnonzero(is_keyframe))
    return (stamps - stamps[0]) * header.tick, stamps, keyframes


def _probe_video(path: Path) -> tuple[Clip, float | None]:
    """Describe a video as it plays. Also return the rate that it says it was filmed at."""
    with open_video(path) as container:
        header = _read_header(path, container)
        first = next(frames_from(container, video_stream(container, header.stream), None), None)
    if first is None:
        _check_declared_sizes(path)
        raise FootageError(f"No frame of {path} can be decoded.", RESEND)
    check_size(path, (first.width, first.height))
    packets = read_packets(path, header.stream)
    if first.interlaced_frame and header.may_hold_fields:
        packets = without_second_fields(path, header.stream, packets)
    if len(packets) < 2:
        raise FootageError(
            f"{path} holds {len(packets)} frame of video, or was cut off while it was copied.", RESEND
        )
    times, stamps, keyframes = _timing(header, packets)
    if len(times) < 2:
        raise FootageError(f"Every frame of {path} has the same timestamp.", "Export it again.")
    check_length(path, times[-1])
    turns, mirrored = _orientation(first)
    clip = Clip(
        path, times, (first.width, first.height), header.stream, stamps, keyframes,
        interlaced=first.interlaced_frame, pixel_aspect=header.pixel_aspect, turns=turns, mirrored=mirrored,
        hdr=first.color_trc in (PQ, HLG),
    )  # fmt: skip
    missing = header.length - clip.duration
    is_cut_off = missing > max(ROUNDED_LENGTH, ROUNDED_FRAMES / clip.fps)
    return replace(clip, missing_seconds=missing if is_cut_off else 0.0), header.capture_fps


def _hdr_peak(clip: Clip) -> float:
    """Measure the highlights once for the whole clip, so that its exposure stays steady."""
    starts = np.array([0]) if clip.keyframes is None else clip.keyframes
    chosen = np.unique(starts[np.linspace(0, len(starts) - 1, METERED_FRAMES).astype(int)])
    size = fitted(clip.size, METERED_PX)
    peaks = (peak_whites(frame.signal(size), frame.decoded.color_trc) for frame in pictures(clip, chosen))
    return max([1.0, *peaks])


def _brightest(clip: Clip) -> Array | None:
    """Return the highest level of each stored pixel, at the clip's start, middle and end."""
    raw = Clip(clip.path, clip.times, clip.stored_size, clip.stream, clip.stamps, clip.keyframes, clip.images)
    starts = np.array([0]) if clip.keyframes is None else clip.keyframes
    size, brightest = fitted(clip.stored_size, BARS_PX), None
    for picture in pictures(raw, np.unique(starts[[0, len(starts) // 2, -1]])):
        image = reduce(np.maximum, cv2.split(picture.rgb(size)))
        brightest = image if brightest is None else np.maximum(brightest, image)
        lit_to_the_edges = min(brightest[0].mean(), brightest[:, 0].mean()) > BLACK
        if lit_to_the_edges:
            break
    return brightest


def _bar_width(lit_shares: Array, stored: int) -> int:
    """Return the stored pixels of black at each end of a run of lines, or 0 unless both ends are alike."""
    lines, lit = len(lit_shares), np.flatnonzero(lit_shares > LIT_SHARE)
    before, after = (lit[0], lines - 1 - lit[-1]) if len(lit) else (0, 0)
    are_bars = abs(before - after) <= UNEVEN_BARS_PX and THINNEST_BAR_PX <= before < THICKEST_BAR * lines
    return round(max(before, after) * stored / lines) if are_bars else 0


def _black_bars(clip: Clip) -> tuple[int, int]:
    """Measure black bars that are the same on both sides and stay through the clip."""
    if (brightest := _brightest(clip)) is None:
        return 0, 0
    lit, (width, height) = brightest > BLACK, clip.stored_size
    return _bar_width(lit.mean(0), width), _bar_width(lit.mean(1), height)
