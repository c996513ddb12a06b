"""Footage that cannot be blocked is refused quickly, by `check` as by `block`."""

import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest

import refpipe
from refpipe.core.errors import FootageError, UsageError
from refpipe.footage import packets
from refpipe.footage import probe as probing
from refpipe.footage.files import find_clips
from refpipe.footage.probe import probe
from refpipe.tracking.track import EFFORTS, frames_to_track
from tests.clips import empty_room, photos, sample_frames, write

# Prints the refusal, then the most memory that was used, in kB.
MEASURED_PROBE = """
import pathlib, sys
from refpipe.core.errors import FootageError
from refpipe.footage.files import find_clips
from refpipe.footage.probe import probe
for path in sys.argv[1:]:
    try:
        probe(pathlib.Path(path), 24)
    except FootageError as error:
        print(error)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def black_png(side):
    """A whole, valid picture of one bit a pixel, which takes three bytes a pixel once it is decoded."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    rows = zlib.compress(bytes((side // 8 + 1) * side), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def numbered(folder, frames):
    folder.mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"shot_{number:04}.png"), frame[::4, ::4, ::-1])
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_huge_pictures_are_refused_from_their_headers(tmp_path):
    paths = []
    for side, place in ((30000, 0), (12000, 13)):
        paths.append(numbered(tmp_path / str(side), sample_frames()[:30]))
        (paths[-1] / f"shot_{place:04}.png").write_bytes(black_png(side))
    paths.append(write(tmp_path / "a.gif", sample_frames()[:3], 25, "gif", "rgb8"))
    gif = paths[-1].read_bytes()
    paths[-1].write_bytes(gif[:6] + struct.pack("<HH", 16000, 16000) + gif[10:])
    done = subprocess.run([sys.executable, "-c", MEASURED_PROBE, *paths], capture_output=True, text=True)
    *refusals, kilobytes = done.stdout.splitlines()
    assert ["limit is 8192" in refusal for refusal in refusals] == [True] * 3, refusals
    assert int(kilobytes) < 400_000 and not done.stderr


def test_too_many_images_or_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(probing, "MAX_IMAGES", 9)
    monkeypatch.setattr(packets, "MAX_FRAMES", 9)
    frames = sample_frames()[:10]
    for path in (numbered(tmp_path / "shot", frames), write(tmp_path / "a.mkv", frames)):
        with pytest.raises(FootageError, match=r"too many .*limit is 9"):
            probe(path, 24)


@pytest.mark.parametrize("alike_in_size", [True, False])
def test_unrelated_photos_are_no_clip(tmp_path, alike_in_size):
    folder = photos(tmp_path / "holiday", alike_in_size)
    for path in (folder, folder / "IMG_0003.jpg"):
        with pytest.raises(FootageError, match="separate photos"):
            probe(path, 24)


def test_photos_are_passed_over_and_hide_no_clip(tmp_path):
    folder = photos(tmp_path / "holiday")
    shot = numbered(folder / "shot", sample_frames()[:12])
    assert list(find_clips(tmp_path)) == [shot]


def test_frames_with_a_fade_a_cut_and_a_quick_pan_are_a_clip(tmp_path):
    panned = [np.roll(frame, 30 * number, 1) for number, frame in enumerate(sample_frames()[:12])]
    frames = [np.zeros_like(panned[0])] * 2 + panned + [frame[::-1] for frame in panned]
    assert len(probe(numbered(tmp_path / "shot", frames), 24).times) == len(frames)


def test_a_long_gap_is_refused_at_once_and_either_side_can_be_had(tmp_path):
    times = np.arange(60) / 30 + 1500 * (np.arange(60) >= 30)
    path = write(tmp_path / "a.mkv", sample_frames(), times=times)
    with pytest.raises(FootageError, match=r"limit is 60 s.*--end 0\.97 or --start 1501\.00"):
        refpipe.check(path)
    clip, effort = probe(path, 24), EFFORTS["standard"]
    with pytest.raises(FootageError, match="limit is 60 s"):  # which decodes nothing
        frames_to_track(clip, 0, np.inf, effort)
    assert [len(frames_to_track(clip, *span, effort)) for span in ((0, 0.97), (1501, np.inf))] == [30, 30]
    with pytest.raises(FootageError, match="gaps"):
        frames_to_track(clip, 0, 1400, effort)


@pytest.mark.parametrize("count", [2, 11])
def test_check_refuses_a_clip_that_is_too_short_to_block(tmp_path, count):
    with pytest.raises(FootageError, match=f"only {count} frames"):
        refpipe.check(write(tmp_path / "a.mp4", sample_frames()[20 : 20 + count]))


def test_check_refuses_a_range_that_is_too_short_to_block(tmp_path):
    with pytest.raises(UsageError, match="between --start and --end"):
        refpipe.check(write(tmp_path / "a.mp4", sample_frames()), start=1.8)


def test_check_refuses_a_subject_who_is_only_glimpsed(tmp_path):
    frames = [frame if 18 <= number < 26 else empty_room() for number, frame in enumerate(sample_frames())]
    with pytest.raises(FootageError, match="never in view"):
        refpipe.check(write(tmp_path / "a.mp4", frames))
