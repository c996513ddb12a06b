"""However a clip is stored, the same pictures come out, upright and at the same times."""

import os
import shutil
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from benchmarks.common import SHARED
from refpipe.core.blocking import exact_rate
from refpipe.core.errors import FootageError
from refpipe.footage.colour import BT2020_TO_BT709, HLG, PQ, WHITE_NITS
from refpipe.footage.decode import pictures
from refpipe.footage.encode import movie
from refpipe.footage.probe import probe
from refpipe.footage.reel import Reel
from tests.camcorder import write_fields
from tests.clips import sample_frames, write
from tests.support import SAMPLE, needs_shared

CLEAN = slice(10, 34, 2)
PROJECT_RATES = [1, 12.5, 23.976, 71.928, 99.999, 119.88, 239.76, 240]


def frames():
    return sample_frames()[CLEAN]


def assert_same(path, fps=30, within=3.5, **options):
    clip = probe(path, fps, **options)
    assert clip.size == pytest.approx((768, 432), abs=2)
    assert clip.times == pytest.approx(np.arange(len(frames())) / fps, abs=0.006)
    decoded = [picture.rgb((768, 432)) for picture in pictures(clip, range(len(clip.times)))]
    for number, (got, clean) in enumerate(zip(decoded, frames(), strict=True)):
        assert cv2.absdiff(got, clean).mean() < within
        assert np.argmin([cv2.absdiff(got, other).mean() for other in frames()]) == number
    return clip


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.MOV", "libx265", "yuv420p"),
        ("a.m4v", "libx264", "yuv420p"),
        ("a.mkv", "libsvtav1", "yuv420p"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("b.avi", "libx264", "yuv420p"),
        ("a.mts", "libx264", "yuv420p"),
        ("b.mov", "prores_ks", "yuv422p10le"),
        (
            "it's #1 100% 散歩 [a].mp4" if os.name == "nt" else """it's "#1" 100% 散歩: [a].mp4""",
            "libx264",
            "yuv420p",
        ),
    ],
)
def test_containers_codecs_and_names(tmp_path, name, codec, pixels):
    assert_same(write(tmp_path / name, frames(), codec=codec, pixels=pixels))


def test_gif(tmp_path):
    assert_same(write(tmp_path / "a.gif", frames(), 25, "gif", "rgb8"), 25, within=22)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
def test_display_matrices(tmp_path, quarters, mirrored):
    stored = [np.rot90(frame[:, ::-1] if mirrored else frame, -quarters) for frame in frames()]
    assert_same(
        write(
            tmp_path / "a.mp4", stored, prepare=lambda _, s: s.set_display_rotation(90 * quarters, mirrored)
        )
    )


def test_selfie_footage_is_flipped_back(tmp_path):
    assert_same(write(tmp_path / "a.mp4", [frame[:, ::-1] for frame in frames()]), mirror=True)


def test_non_square_pixels(tmp_path):
    def widen(_, stream):
        stream.cctx.sample_aspect_ratio = Fraction(4, 3)

    assert_same(
        write(tmp_path / "a.mp4", [cv2.resize(frame, (576, 432)) for frame in frames()], prepare=widen)
    )


def test_odd_sizes(tmp_path):
    assert_same(
        write(tmp_path / "a.mp4", [cv2.resize(frame, (769, 433)) for frame in frames()], pixels="yuv444p")
    )


@pytest.mark.parametrize("bars", [((168, 168), (0, 0)), ((0, 0), (96, 96))])
def test_black_bars(tmp_path, bars):
    assert_same(write(tmp_path / "a.mp4", [np.pad(frame, (*bars, (0, 0))) for frame in frames()]), within=5)


def test_interlacing_leaves_no_comb(tmp_path):
    woven = [frame.copy() for frame in frames()]
    for frame, later in zip(woven, sample_frames()[11::2], strict=False):
        frame[::2] = later[::2]
    path = write(tmp_path / "a.mts", woven, options={"x264-params": "bff=1"})
    got = next(pictures(assert_same(path), [5])).rgb((768, 432))
    combed = cv2.absdiff(woven[5], frames()[5]).max(2) > 40
    assert cv2.absdiff(got, frames()[5])[combed].mean() < 15


@pytest.mark.parametrize(("name", "stamp_both"), [("a.mts", False), ("b.mts", True), ("c.mkv", True)])
def test_fields_that_are_stored_apart_make_one_frame(tmp_path, name, stamp_both):
    assert not assert_same(write_fields(tmp_path / name, frames(), 25, stamp_both), 25).missing_seconds


@pytest.mark.parametrize(
    ("size", "matrix", "tagged"),
    [
        ((1280, 720), "ITU709", False),
        ((720, 1280), "ITU709", False),
        ((1280, 536), "ITU709", False),
        ((720, 576), "ITU601", False),
        ((854, 854), "ITU601", False),
        ((1280, 720), "ITU601", True),
        ((640, 360), "ITU709", True),
    ],
)
def test_colours_follow_the_tag_or_else_the_size(tmp_path, size, matrix, tagged):
    red = np.full((size[1], size[0], 3), (200, 40, 40), np.uint8)
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast"}, width=size[0], height=size[1])
        stream.cctx.colorspace = {"ITU709": 1, "ITU601": 6}[matrix] if tagged else 2
        for _ in range(2):
            frame = av.VideoFrame.from_ndarray(red, "rgb24").reformat(format="yuv420p", dst_colorspace=matrix)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    got = next(pictures(probe(tmp_path / "a.mp4", 24), [0])).rgb((64, 64))
    assert got[32, 32].tolist() == pytest.approx([200, 40, 40], abs=4)


@pytest.mark.parametrize("fps", PROJECT_RATES)
@pytest.mark.parametrize("alpha", [False, True])
def test_movies_are_written_at_any_project_rate(tmp_path, fps, alpha):
    with movie(tmp_path / "a.mov", (32, 32), exact_rate(fps), alpha) as add:
        for level in range(20):
            add(np.full((32, 32, 3 + alpha), 10 * level, np.uint8))
    times = probe(tmp_path / "a.mov", 24, bars=False).times
    assert times == pytest.approx(np.arange(20) / float(exact_rate(fps)), rel=1e-5)


@pytest.mark.parametrize("fps", PROJECT_RATES)
def test_a_reel_plays_any_choice_of_its_frames_at_any_rate(tmp_path, fps):
    colours = [(200 - 10 * number, 40, 10 * number) for number in range(20)]
    clip = probe(
        write(tmp_path / "a.mp4", [np.full((32, 32, 3), c, np.uint8) for c in colours], 30), 24, bars=False
    )
    shown = [0, 0, 0, 3, 4, 4, 9, 19]
    with (tmp_path / "scratch").open("w+b") as scratch:
        reel = Reel(clip, clip.size, scratch)
        for some in (shown[4:], shown[:4]):
            reel.fill(np.array(some), lambda _: None)
        reel.write_movie(tmp_path / "b.mp4", shown, exact_rate(fps))
    played = probe(tmp_path / "b.mp4", 24, bars=False)
    assert played.times == pytest.approx(np.arange(len(shown)) / float(exact_rate(fps)), rel=1e-5)
    middles = [frame.rgb(clip.size)[16, 16] for frame in pictures(played, range(len(shown)))]
    assert abs(np.array(middles) - np.array(colours)[shown]).max() <= 4


@needs_shared
def test_a_phones_hlg_keeps_its_skin_and_its_greys():
    clip = probe(SHARED / "footage/containers/android-hlg10.mp4", 24)
    chart = next(pictures(clip, [3])).rgb((712, 400)).astype(int)
    red, green, blue = chart[45:65, 195:215].mean((0, 1))  # the patch of light skin
    assert red < 235 and red - green > 25 and green - blue > 10
    greys = [chart[320:340, x : x + 20].mean() for x in (100, 195, 285, 380, 470)]
    assert (np.diff(greys) < -8).all() and (chart.min(2) > 250).mean() < 0.02


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_looks_normal(tmp_path, transfer):
    def encoded(frame):
        nits = ((frame / 255) ** 2.4 @ np.linalg.inv(BT2020_TO_BT709).T).clip(1e-7) * WHITE_NITS
        if transfer == PQ:
            light = (nits / 10000) ** 0.1593017578125
            signal = ((0.8359375 + 18.8515625 * light) / (1 + 18.6875 * light)) ** 78.84375
        else:
            light = (nits / 1000) ** (1 / 1.2)
            bright = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-6)) + 0.55991073
            signal = np.where(light <= 1 / 12, np.sqrt(3 * light), bright)
        return np.rint(signal * 255).astype(np.uint8)

    def tag(_, stream):
        stream.cctx.color_trc, stream.cctx.color_primaries = transfer, 9

    hdr = [encoded(frame) for frame in frames()]
    assert_same(write(tmp_path / "a.mov", hdr, codec="libx265", pixels="yuv420p10le", prepare=tag), within=7)


def test_numbered_images_by_their_folder_or_by_one_of_them(tmp_path):
    for number, frame in enumerate(frames(), 5):
        cv2.imwrite(str(tmp_path / f"shot{number}.png"), frame[..., ::-1])
    assert_same(tmp_path)
    assert_same(tmp_path / "shot9.png")


def test_variable_rate_and_a_late_first_timestamp(tmp_path):
    times = np.cumsum(np.resize([1 / 30, 1 / 20, 1 / 60], len(frames())))
    clip = probe(write(tmp_path / "a.mp4", frames(), times=times + 7), 24)
    assert clip.times == pytest.approx(times - times[0], abs=1e-3)


def test_an_edit_list_hides_the_frames_that_it_trims(tmp_path):
    whole = write(tmp_path / "whole.mp4", sample_frames()[:5] + frames())
    with av.open(str(whole)) as source, av.open(str(tmp_path / "a.mp4"), "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                by = round(5 / 30 / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - by, packet.dts - by, stream
                trimmed.mux(packet)
    assert_same(tmp_path / "a.mp4")


def test_slow_motion_comes_out_in_real_time(tmp_path):
    def tag(container, _):
        container.metadata["com.android.capture.fps"] = "240.000000"

    plain = write(tmp_path / "plain.mp4", frames())
    tagged = write(
        tmp_path / "tagged.mp4", frames(), prepare=tag, container_options={"movflags": "use_metadata_tags"}
    )
    rates = (
        probe(tagged, 24),
        probe(tagged, 24, slowmo=1),
        probe(plain, 24, slowmo=4),
        probe(plain, 24, slowmo=120),
    )
    assert [clip.fps for clip in rates] == pytest.approx([240, 30, 120, 120])


@pytest.mark.parametrize(
    ("captured", "played", "slowmo"),
    [(30, 15, 1), (30, 10, 1), (60, 24, 1), (120, 100, 1), (120, 60, 2), (120, 30, 4), (960, 30, 32)],
)
def test_frames_lost_to_dim_light_are_not_slow_motion(tmp_path, captured, played, slowmo):
    def tag(container, _):
        container.metadata["com.android.capture.fps"] = f"{captured:f}"

    options = {"movflags": "use_metadata_tags"}
    path = write(tmp_path / "a.mp4", frames()[:4], played, prepare=tag, container_options=options)
    assert probe(path, 24).slowmo == slowmo


def test_a_file_cut_off_is_read_as_far_as_it_goes_or_refused(tmp_path):
    front = write(tmp_path / "front.mp4", sample_frames(), container_options={"movflags": "faststart"})
    back = write(tmp_path / "back.mp4", sample_frames())
    for path in (front, back):
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    clip = probe(front, 24)
    assert clip.missing_seconds > 0.3 and clip.duration + clip.missing_seconds == pytest.approx(2, abs=0.1)
    with pytest.raises(FootageError, match="cut off"):
        probe(back, 24)


def test_limits_are_refused_at_once(tmp_path):
    with pytest.raises(FootageError, match="limit is 30"):
        probe(write(tmp_path / "long.mkv", frames()[:3], times=[0, 1000, 2000]), 24)
    with pytest.raises(FootageError, match="limit is 8192"):
        probe(write(tmp_path / "wide.mp4", [np.zeros((16, 8200, 3), np.uint8)] * 2), 24)


def test_a_playlist_cannot_lead_to_another_file(tmp_path):
    shutil.copyfile(SAMPLE, tmp_path / "other.mp4")
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(FootageError, match="not a video"):
        probe(tmp_path / "a.mp4", 24)


@needs_shared
def test_files_straight_from_phones_decode_whole():
    clips = {path.name: probe(path, 24) for path in (SHARED / "footage/containers").iterdir()}
    for name, clip in clips.items():
        images = [picture.rgb((64, 64)) for picture in pictures(clip, range(len(clip.times)))]
        assert len(images) == len(clip.times) > 1, name
    assert clips["android-4k60-rot90.mp4"].size == (2160, 3840)
    assert clips["rotate-and-mirror.mp4"].mirrored
    assert clips["android-slowmo-240.mp4"].fps == pytest.approx(240, rel=0.05)


def test_an_overlay_keeps_its_colours_and_what_is_clear(tmp_path):
    images = np.zeros((3, 30, 40, 4), np.uint8)
    images[1, 5], images[1, :, 7], images[2, 9] = (250, 20, 90, 255), (0, 0, 0, 255), (1, 200, 3, 128)
    with movie(tmp_path / "lines.mov", (40, 30), Fraction(24), alpha=True) as add:
        for image in images:
            add(image)
    with av.open(tmp_path / "lines.mov") as container:
        assert np.array_equal([one.to_ndarray(format="rgba") for one in container.decode(video=0)], images)
