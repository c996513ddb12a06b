"""Sound is cut to the sample, wherever its track starts."""

from fractions import Fraction

import av
import numpy as np
import pytest

from refpipe.core.blocking import Blocking, Timeline
from refpipe.core.filmed.clip import Ramp
from refpipe.core.options import Options
from refpipe.footage.probe import probe
from refpipe.footage.sound import write_sound
from refpipe.pipeline.deliver.media import copy_sound
from refpipe.results.blocked import Blocked, Move, ReviewSpan
from refpipe.results.result import SOUND

BEEP = 1.2  # seconds after the first picture


def with_beep(path, codec="aac", rate=44100, layout="mono", picture_from=0.0, sound_from=0.0, sound_to=2.0):
    """Write two seconds of pictures. Each track starts at its own time on the file's clock."""
    with av.open(str(path), "w") as container:
        video, audio = container.add_stream("mpeg4", 25), container.add_stream(codec, rate, layout=layout)
        video.cctx.width = video.cctx.height = 64
        times = (
            np.arange(round(sound_from * rate), round((picture_from + sound_to) * rate)) / rate - picture_from
        )
        wave = (np.sin(2 * np.pi * 440 * times) * 20000 * ((times > BEEP) & (times < BEEP + 0.2))).astype(
            "i2"
        )
        sound = av.AudioFrame.from_ndarray(
            np.repeat(wave, audio.cctx.layout.nb_channels)[None], "s16", layout
        )
        sound.sample_rate, sound.time_base, sound.pts = rate, Fraction(1, rate), round(sound_from * rate)
        packets = [*audio.encode(sound), *audio.encode()]
        for number in range(50):
            picture = av.VideoFrame.from_ndarray(np.full((64, 64, 3), 100 + number, np.uint8), "rgb24")
            picture.pts = number + round(picture_from * 25)
            packets += video.encode(picture)
        container.mux(sorted([*packets, *video.encode()], key=lambda packet: packet.dts * packet.time_base))
    return probe(path, 25)


def samples_of(path):
    """Return the first channel of a file's sound, from -1 to 1, and its rate."""
    with av.open(str(path)) as container:
        planar = av.AudioResampler("fltp")
        frames = [part for frame in container.decode(audio=0) for part in planar.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].sample_rate


@pytest.mark.parametrize(
    ("name", "how", "start"),
    [
        ("a.mp4", {}, 0.0),
        ("a.mp4", {"sound_from": 0.4, "sound_to": 1.5}, -0.02),
        ("a.mov", {"codec": "pcm_s16le", "layout": "5.1", "rate": 48000}, 1.0),
        ("a.mkv", {"codec": "libopus", "rate": 48000, "picture_from": 0.6}, 0.5),
        ("a.ts", {"picture_from": 10.0, "sound_from": 9.5, "layout": "stereo"}, 0.25),
    ],
)
def test_a_beep_keeps_its_place_against_the_pictures(tmp_path, name, how, start):
    write_sound(with_beep(tmp_path / name, **how), tmp_path / "cut.flac", start, 1.75)
    samples, rate = samples_of(tmp_path / "cut.flac")
    assert len(samples) == 1.75 * rate
    assert np.argmax(abs(samples) > 0.1) / rate == pytest.approx(BEEP - start, abs=0.01)


@pytest.mark.parametrize(("slowmo", "retime"), [(4, 1.0), (None, 1.5)])
def test_sound_that_would_not_keep_time_is_left_out_with_a_note(tmp_path, slowmo, retime):
    clip = probe(with_beep(tmp_path / "a.mp4").path, 25, slowmo)
    take = Move("a", Blocking(Timeline(24, 1, retime), "other", (), ()))
    notes = copy_sound(Blocked(tmp_path, (take,), ReviewSpan(1, 12, (64, 64)), Options()), clip)
    assert [note.code for note in notes] == ["sound-left-out"] and not (tmp_path / SOUND).exists()


@pytest.mark.parametrize(("ramp", "beep"), [(Ramp(4, 0.2, 1), 0.6), (Ramp(2, 0.6, 1.8), 0.9)])
def test_sound_is_sped_up_through_a_ramp(tmp_path, ramp, beep):
    write_sound(probe(with_beep(tmp_path / "a.mp4").path, 25, [ramp]), tmp_path / "cut.flac", 0.1, 1.25)
    samples, rate = samples_of(tmp_path / "cut.flac")
    assert len(samples) == pytest.approx(1.25 * rate, abs=2)
    assert np.argmax(abs(samples) > 0.1) / rate == pytest.approx(beep - 0.1, abs=0.01)
