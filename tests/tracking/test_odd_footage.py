"""Faults that reach the tracker: each gives the clean clip's blocking, or a warning that names it."""

import cv2
import numpy as np
import pytest

import refpipe
from refpipe.core.errors import FootageError, UsageError
from refpipe.core.skeleton import joints
from tests.clips import cut_out, empty_room, sample_frames, smeared, write
from tests.support import LEGS, SAMPLE, Solved, degrees_apart, limbs


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return Solved(write(tmp_path_factory.mktemp("clean") / "a.mp4", sample_frames()))


def assert_same(solved, clean, degrees=2.5):
    assert [key.side for key in solved.contacts] == [key.side for key in clean.contacts] == ["R", "L", "R"]
    assert all(abs(a.time - b.time) < 1 / 24 for a, b in zip(solved.contacts, clean.contacts, strict=True))
    times = np.array([key.time for key in clean.blocking.keys])
    legs = (limbs(joints(one.motion.body, one.motion.at(times)), LEGS) for one in (solved, clean))
    assert degrees_apart(*legs).mean() < degrees


def codes(path, **options):
    return {warning.code: warning for warning in refpipe.check(path, **options).warnings}


def test_a_picture_on_its_side_with_no_tag(tmp_path, clean):
    solved = Solved(write(tmp_path / "a.mp4", [np.rot90(frame) for frame in sample_frames()]))
    assert_same(solved, clean)
    assert list(solved.warnings) == ["picture-turned"]


def test_a_variable_rate_with_dropped_frames(tmp_path, clean):
    kept = [number for number in range(60) if number % 7 != 3]
    frames = [sample_frames()[number] for number in kept]
    assert_same(Solved(write(tmp_path / "a.mkv", frames, times=3 + np.array(kept) / 30)), clean)


def test_the_mediapipe_runtime_agrees(tmp_path, clean):
    assert_same(Solved(write(tmp_path / "a.mp4", sample_frames()), runtime="mediapipe"), clean, 3.5)


def test_untagged_slow_motion_is_suspected_and_can_be_given(tmp_path, clean):
    slow = write(tmp_path / "a.mp4", sample_frames(), fps=7.5)
    assert codes(slow)["slow-motion-suspected"].value == 4
    assert_same(Solved(slow, slowmo=4), clean)


def test_repeated_frames_do_not_count(tmp_path):
    padded = write(tmp_path / "a.mp4", [sample_frames()[number // 3 * 3] for number in range(60)])
    found = codes(padded)
    assert found["low-frame-rate"].value == pytest.approx(10, abs=0.5) and "rate-above-footage" in found


def test_no_key_is_invented_where_nobody_was_seen(tmp_path):
    frames, rng = list(sample_frames(116)), np.random.default_rng(0)
    for number in [*range(20), *range(58, 80)]:
        frames[number] = cv2.add(empty_room(), rng.integers(0, 6, frames[0].shape, np.uint8))
    solved = Solved(write(tmp_path / "a.mp4", frames))
    times = np.array([key.time for key in solved.blocking.keys]) * 30
    assert ((times > 19) & ((times < 58) | (times > 79))).all() and (times > 79).any() and (times < 58).any()
    assert "subject-lost" in solved.warnings


def test_a_cut_is_named_and_both_shots_are_keyed(tmp_path):
    second = [cv2.resize(frame[30:420, 690:0:-1], (768, 432)) for frame in sample_frames(116)[45:90]]
    solved = Solved(write(tmp_path / "a.mp4", sample_frames()[:45] + second))
    assert solved.warnings["scene-cut"].value == pytest.approx(1.5, abs=0.05)
    assert min(key.time for key in solved.contacts) < 1.5 < max(key.time for key in solved.contacts)


def test_two_people_who_cross_are_never_exchanged(tmp_path):
    frames, room = [], empty_room()
    for frame in sample_frames(116):
        other, both = cv2.resize(frame[:, ::-1], None, fx=0.85, fy=0.85), frame.copy()
        there = cv2.resize(cut_out(frame, room)[:, ::-1].astype(np.uint8), other.shape[1::-1]) > 0
        window = np.s_[15 : 15 + len(other), 58 : 58 + other.shape[1]]
        both[window][there] = (other[..., ::-1] * [1, 0.6, 0.6]).astype(np.uint8)[there]
        frames.append(np.where(cut_out(frame, room)[..., None], frame, both))
    path = write(tmp_path / "a.mp4", frames)
    first, second = Solved(path), Solved(path, subject=2)
    ways = [np.diff(one.track.points[one.track.seen, 23, 0][::8]) for one in (first, second)]
    assert (ways[0] * np.sign(ways[0][0]) > 0).all() and (ways[1] * np.sign(ways[0][0]) < 0).all()
    assert first.warnings["several-people"].value == 2 and first.people is not None
    with pytest.raises(UsageError, match="only 2 people"):
        Solved(path, subject=3)


def test_an_empty_room_has_nobody_in_it(tmp_path):
    with pytest.raises(FootageError, match="Nobody"):
        Solved(write(tmp_path / "a.mp4", [empty_room()] * 20))


def shaken(number, frame):
    shift = np.float32([[1, 0, 14 * np.sin(number / 6)], [0, 1, 6 * np.cos(number / 5)]])
    return cv2.warpAffine(frame, shift, (768, 432), borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("subject-too-small", lambda _, frame: cv2.resize(frame, (320, 180), interpolation=cv2.INTER_AREA)),
        ("subject-cropped", lambda _, frame: frame[:290]),
        ("low-quality-image", lambda _, frame: frame // 7 + 25),
        ("camera-moving", shaken),
        ("motion-blur", lambda n, _: next(smeared(sample_frames(116)[n : n + 2], 1.5))),
    ],
)
def test_check_names_each_fault_with_its_value_time_and_remedy(tmp_path, code, spoil):
    warning = codes(write(tmp_path / "a.mp4", [spoil(*pair) for pair in enumerate(sample_frames())]))[code]
    assert warning.value and warning.advice and 0 <= warning.start < warning.end <= 2


def test_good_footage_gets_no_warning():
    assert not codes(SAMPLE)
