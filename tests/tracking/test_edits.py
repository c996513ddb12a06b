"""Edited footage: each cut is named, nothing else is, and two people are never keyed as one."""

import tempfile

import cv2
import numpy as np
import pytest

import refpipe
from benchmarks.common import ACTION, TRUTH
from refpipe.footage.decode import pictures
from refpipe.footage.probe import probe
from tests.clips import sample_frames, write
from tests.support import Solved, needs_shared, track_of


def frames_of(path, first, stop):
    return [picture.rgb((640, 360)) for picture in pictures(probe(path, 24), range(first, stop))]


def dissolved(one, other, length):
    shares = np.linspace(0, 1, length + 2)[1:-1]
    mixes = [
        cv2.addWeighted(a, 1 - share, b, share, 0)
        for a, b, share in zip(one[-length:], other, shares, strict=False)
    ]
    return one[:-length] + mixes + other[length:]


def faded(one, other, length):
    black = [0 * one[0]] * length
    return dissolved(one, black, length) + dissolved(black, other, length)


def followed(path, **flags):
    """Return a clip's track, and the times of its `scene-cut` warnings."""
    result = refpipe.block(path, out=tempfile.mkdtemp(dir="."), **{"quality": "draft"} | flags)
    return track_of(result.folder), [w.value for w in result.warnings if w.code == "scene-cut"]


def test_half_a_second_out_of_a_walk_is_a_cut_that_check_finds(tmp_path):
    frames = sample_frames(116)
    warnings = refpipe.check(write(tmp_path / "a.mp4", frames[20:45] + frames[60:85])).warnings
    assert [(warning.code, warning.value) for warning in warnings] == [("scene-cut", 0.83)]


@pytest.mark.parametrize("joined", [dissolved, faded])
def test_a_gradual_edit_is_one_cut_with_no_pose_in_it(tmp_path, joined):
    frames = joined(sample_frames(116)[15:50], sample_frames(116)[60:95], 12)
    track, cuts = followed(write(tmp_path / "a.mp4", frames))
    assert cuts == [pytest.approx(len(frames) / 60, abs=0.15)] and track.people == 1
    assert not track.seen[len(frames) // 2] and track.seen[:20].all() and track.seen[-20:].all()


def test_a_whip_pan_is_no_cut_and_is_not_taken_for_travel(tmp_path):
    lefts = np.interp(np.arange(70), [33, 37], [0, 300]).astype(int)
    frames = [
        cv2.blur(frame, (1 + int(speed / 2), 1))[:, left : left + 468]
        for frame, left, speed in zip(sample_frames(116)[22:], lefts, np.gradient(lefts), strict=False)
    ]
    track, cuts = followed(write(tmp_path / "a.mp4", frames))
    swept = np.nansum(np.diff(track.background[:, 0, :, 0]))
    assert not cuts and swept == pytest.approx(-300, rel=0.15)


def test_a_flash_and_dropped_frames_are_no_cuts(tmp_path):
    frames = [frame for number, frame in enumerate(sample_frames()) if number not in (20, 40, 41)]
    frames[28] = cv2.add(frames[28], (50, 50, 50, 0))
    assert not followed(write(tmp_path / "a.mp4", frames))[1]


@needs_shared
def test_two_seconds_out_of_an_acting_clip(tmp_path):
    path = ACTION / "acting-explain.mp4"
    assert followed(write(tmp_path / "a.mp4", frames_of(path, 20, 45) + frames_of(path, 105, 125)))[1] == [
        0.83
    ]


@needs_shared
def test_two_men_either_side_of_a_cut_are_two_subjects(tmp_path):
    frames = frames_of(TRUTH / "punch.mp4", 30, 60) + frames_of(TRUTH / "boxing.mp4", 30, 50)
    path = write(tmp_path / "a.mp4", frames)
    first, second = Solved(path), followed(path, subject=2)[0]
    assert {"scene-cut", "several-people"} <= set(first.warnings) and first.people is not None
    assert (first.track.seen ^ second.seen).all() and len(set(first.track.seen[:30])) == 1
    assert len({key.time < 1 for key in first.blocking.keys}) == 1
