"""Takes of motion capture, projected through two cameras."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

from refpipe.batch.many import requests_for
from refpipe.core.arrays import interpolate, unit
from refpipe.core.filmed.track import pairs
from refpipe.core.filmed.view import View
from refpipe.core.skeleton import joints
from refpipe.footage.listening import heard_offset
from refpipe.pipeline.jobs.footage_job import Request
from refpipe.pipeline.shot.filmed import Filmed, Further
from refpipe.pipeline.shot.views import view_cautions
from refpipe.results.source import SourceView
from refpipe.solving.solve import solve, solve_views
from tests.support import ARMS, LEGS, degrees_apart, limbs, needs_shared
from tests.synthetic import filmed, mocap, walker

BOXING, CHORES = "13_17", "14_21"


def second_phone(times, at, late, fps, azimuth):
    """Return a track that starts this many seconds late, at another rate."""
    later = {name: interpolate(times + late, times, points) for name, points in at.items()}
    return filmed(times, later, azimuth, fps=fps)[0]


def further(match):
    return Further(SourceView("side.mp4", "", None, match), None)


def limb_error(scene, track, truth):
    motion = scene.lead
    got, want = (limbs(at, LEGS + ARMS) for at in (joints(motion.body, motion.at(track.times)), truth))
    turn = np.vdot(got @ [1, 1j, 0], want @ [1, 1j, 0])
    level = (got @ [1, 1j, 0]) * turn / abs(turn)
    return degrees_apart(np.stack([level.real, level.imag, got[..., 2]], -1), want).mean()


@needs_shared
@pytest.mark.parametrize(
    ("take", "azimuths", "late", "fps"), [(BOXING, (10, 95), 0.425, 25), (CHORES, (60, -20), 0.3, 60)]
)
def test_a_second_view_is_lined_up_and_helps(take, azimuths, late, fps):
    times, at = mocap(take, 2.0)
    first, truth = filmed(times, at, azimuths[0])
    solved = solve_views([View(first), View(second_phone(times, at, late, fps, azimuths[1]))])
    scene, (match,) = solved.scene, solved.matches
    assert match.offset == pytest.approx(late, abs=0.02)
    assert limb_error(scene, first, truth) < 0.85 * limb_error(solve(first), first, truth)
    sights = [unit((scene.lead.pose.hips - camera.position).mean(0)) for camera in scene.cameras]
    assert degrees_apart(*sights) == pytest.approx(abs(azimuths[0] - azimuths[1]), abs=25)


@needs_shared
def test_a_performer_is_found_among_the_people_of_a_second_view():
    own, partner = mocap(BOXING, 2.0), mocap(BOXING, 12.0)
    larger, smaller = (second_phone(*one, 0.3, 30, 95) for one in (partner, own))
    (match,) = solve_views([View(filmed(*own, 10)[0]), View(larger, others=(smaller,))]).matches
    assert match.offset == pytest.approx(0.3, abs=0.02)


@needs_shared
def test_another_take_is_left_out_and_changes_nothing():
    first, other = (filmed(*mocap(BOXING, start), azimuth)[0] for start, azimuth in ((2.0, 10), (12.0, 95)))
    solved = solve_views([View(first), View(other)])
    assert solved.matches == (None,)
    assert np.array_equal(solved.scene.lead.pose.rotations, solve(first).lead.pose.rotations)
    warnings, notes = view_cautions(Filmed(None, solved.scene, "", (further(None),)))
    assert [warning.code for warning in warnings] == ["view-unmatched"] and not notes


@pytest.fixture(scope="module")
def walk():
    motion = walker()
    return filmed(motion.times, motion.joints(), 20, seconds=3)[0]


def test_two_views_of_a_walk_match_but_two_walks_do_not(walk):
    motion, brisk = walker(), walker(cadence=1.1)
    same, other = (filmed(one.times, one.joints(), 100, seconds=3)[0] for one in (motion, brisk))
    solved = solve_views([View(walk), View(other), View(same)])
    matches = solved.matches
    assert matches[0] is None and abs(matches[1].offset) < 0.02 and len(solved.scene.cameras) == 2
    _, notes = view_cautions(Filmed(None, solved.scene, "", (further(matches[1]),)))
    assert [note.code for note in notes] == ["view-used"]


def test_a_view_from_the_same_angle_clears_no_doubt(walk):
    motion, hidden = walker(), walk.visibility.copy()
    hidden[:, pairs("elbow", "wrist")[::2]] = 0.2
    first = replace(walk, visibility=hidden)
    alone = solve(first).lead.doubt[:, 0].mean()
    same, across = (
        solve_views([View(first), View(filmed(motion.times, motion.joints(), azimuth, seconds=3)[0], 0.0)])
        for azimuth in (22, 110)
    )
    assert same.scene.lead.doubt[:, 0].mean() > 0.9 * alone > 3 * across.scene.lead.doubt[:, 0].mean()
    assert same.matches[0].parallax < 0.1 < across.matches[0].parallax
    warnings, notes = view_cautions(Filmed(None, same.scene, "", (further(same.matches[0]),)))
    assert [warning.code for warning in warnings] == ["view-same-angle"] and not notes


def _with_sound(path, sound):
    with av.open(str(path), "w") as container:
        video, audio = container.add_stream("mpeg4", 10), container.add_stream("aac", 16000, layout="mono")
        video.codec_context.width = video.codec_context.height = 16
        container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode())
        frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "flt", "mono")
        frame.rate, frame.pts, frame.time_base = 16000, 0, Fraction(1, 16000)
        container.mux(audio.encode(frame) + audio.encode())
    return path


def test_the_sound_gives_the_offset_only_if_it_is_the_same_sound(tmp_path):
    room, hiss, elsewhere = np.random.default_rng(0).normal(0, 0.1, (3, 48000))
    first = _with_sound(tmp_path / "a.mp4", room)
    assert heard_offset(first, _with_sound(tmp_path / "b.mp4", (room + hiss)[6800:])) == pytest.approx(
        0.425, abs=0.002
    )
    assert heard_offset(first, _with_sound(tmp_path / "c.mp4", elsewhere)) is None


def test_clips_that_are_named_as_one_take_are_one_job(tmp_path):
    first, second = tmp_path / "take[1].mp4", tmp_path / "take[1].view2.MOV"
    first.touch()
    alone = Request(first, {}, tmp_path).job().signature()
    second.touch()
    job = Request(first, {}, tmp_path).job()
    assert job.settings.view == (second,) and job.signature() != alone
    assert [request.clip for request in requests_for([tmp_path], {})] == [first]
