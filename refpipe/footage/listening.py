"""Line two clips up by their sound: a room's noises reach both phones, clap or no clap."""

from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from scipy import fft

from refpipe.core.arrays import Array, Seconds
from refpipe.footage.decode import open_video

RATE = 4000  # samples a second: footsteps and voices are within it
# A peak must stand this many times as high as any that is more than ECHO from it.
CLEAR_PEAK, ECHO = 1.6, 0.05


def _sound(path: Path) -> tuple[Array, Seconds] | None:
    """Return a file's sound, and when that starts after its first picture."""
    with suppress(av.FFmpegError, OSError), open_video(path) as container:
        if not (container.streams.audio and container.streams.video):
            return None
        picture, resampler = container.streams.video[0], av.AudioResampler("flt", "mono", RATE)
        frames = [mono for frame in container.decode(audio=0) for mono in resampler.resample(frame)]
        if frames:
            first_picture = float((picture.start_time or 0) * (picture.time_base or 0))
            return np.concatenate([frame.to_ndarray()[0] for frame in frames]), (
                frames[0].time or 0
            ) - first_picture
    return None


def heard_offset(first: Path, other: Path) -> Seconds | None:
    """Return when another clip starts on the first one's clock, if both have sound and it says so clearly."""
    if not ((own := _sound(first)) and (theirs := _sound(other))):
        return None
    size = fft.next_fast_len(len(own[0]) + len(theirs[0]))
    spectrum = fft.rfft(own[0], size) * np.conj(fft.rfft(theirs[0], size))
    # Every pitch counts alike, so that neither a hum nor the colour of a microphone decides.
    likeness = abs(fft.irfft(spectrum / np.maximum(abs(spectrum), 1e-12), size))
    lags = np.where(np.arange(size) < len(own[0]), np.arange(size), np.arange(size) - size) / RATE
    best = likeness.argmax()
    if likeness[best] <= CLEAR_PEAK * likeness[abs(lags - lags[best]) > ECHO].max(initial=0):
        return None
    return float(lags[best] + own[1] - theirs[1])
