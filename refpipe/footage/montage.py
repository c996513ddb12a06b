"""Cut the movies and the sound of results together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer

from refpipe.core.arrays import Array, Seconds
from refpipe.core.errors import FootageError
from refpipe.footage.reel import Frames, stands_alone
from refpipe.footage.sound import SAMPLE_RATE, write_samples

FADE: Seconds = 0.004  # at each cut, or the sound would click


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        with av.open(f"file:{path}", "r", format="flac" if path.suffix == ".flac" else "mov") as container:
            yield container
    except (av.FFmpegError, IndexError) as error:
        raise FootageError(f"{path} is missing or damaged.", "Make that result again.") from error


def _chosen[T](items: Iterator[T], indices: Array) -> Iterator[T]:
    """Yield the items with these rising indices, each as often as it is asked for."""
    counts = np.bincount(indices)
    for count in counts:
        if (item := next(items, None)) is None:
            raise IndexError("the movie is too short")
        yield from [item] * count


def fit_in(size: tuple[int, int], frame: tuple[int, int]) -> tuple[int, int]:
    scale = min(frame[0] / size[0], frame[1] / size[1])
    return round(size[0] * scale), round(size[1] * scale)


def _with_bars(image: Array, size: tuple[int, int]) -> Array:
    if (own := (image.shape[1], image.shape[0])) == size:
        return image
    (width, height), whole = fit_in(own, size), np.zeros((size[1], size[0], image.shape[2]), np.uint8)
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    # An overlay keeps to its few colours.
    how = cv2.INTER_NEAREST if image.shape[2] == 4 else cv2.INTER_LINEAR
    whole[top : top + height, left : left + width] = cv2.resize(image, (width, height), interpolation=how)
    return whole


def images_of(movie: Path, indices: Array, size: tuple[int, int], alpha: bool = False) -> Iterator[Array]:
    """Yield a movie's frames with these rising indices, fitted into a size."""
    with _opened(movie) as container:
        for frame in _chosen(container.decode(video=0), indices):
            yield _with_bars(
                np.ascontiguousarray(frame.to_ndarray(format="rgba" if alpha else "rgb24")), size
            )


def add_frames(reel: Frames, places: Array, movie: Path, indices: Array) -> None:
    """Put a movie's frames into a reel. Those that suit it as they are go in without being decoded."""
    with _opened(movie) as container:
        own = container.streams.video[0]
        packets = [bytes(one) for one in _chosen((one for one in container.demux(own) if one.size), indices)]
        suits = (own.cctx.width, own.cctx.height) == reel.size and all(map(stands_alone, packets))
    if suits:
        for place, packet in zip(places.tolist(), packets, strict=True):
            reel.put(place, packet)
    else:
        for place, image in zip(places.tolist(), images_of(movie, indices, reel.size), strict=True):
            reel.keep(place, image)


@dataclass(frozen=True)
class Heard:
    """Some seconds of a result's sound, and when they play."""

    file: Path
    start: Seconds
    seconds: Seconds
    at: Seconds


def write_in_turn(path: Path, sounds: Sequence[Heard], seconds: Seconds) -> None:
    """Write sounds into silence of this length."""
    whole = np.zeros((round(seconds * SAMPLE_RATE), 2), np.int16)
    for sound in sounds:
        with _opened(sound.file) as container:
            own = np.concatenate(
                [whole[:0], *(one.to_ndarray().reshape(-1, 2) for one in container.decode(audio=0))]
            )
        first, count, at = (round(time * SAMPLE_RATE) for time in (sound.start, sound.seconds, sound.at))
        at -= min(first, 0)
        own = own[max(first, 0) : first + count][: len(whole) - at]
        from_a_cut = np.minimum(np.arange(len(own)), np.arange(len(own))[::-1]) / SAMPLE_RATE
        whole[at : at + len(own)] = own * (from_a_cut / FADE).clip(0, 1)[:, None]
    write_samples(path, whole)
