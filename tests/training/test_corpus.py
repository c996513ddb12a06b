"""Reading, labelling and weighing motion capture."""

import json
from itertools import islice

import numpy as np
import pytest

from benchmarks.common import SHARED
from refpipe.core.arrays import norm
from refpipe.core.rotations import FORWARD, UP
from tests.training.stand_ins import ANKLE_HEIGHT, LEG, RATE, leg, standing, swing, walking
from training import mocap
from training.lifter import corpus
from training.lifter.take import calibrate

MOCAP = SHARED / "mocap"
needs_mocap = pytest.mark.skipif(not MOCAP.is_dir(), reason=f"the motion capture is not in {SHARED}")


def lying(seconds):
    return swing(standing(seconds), mocap.JOINTS, "ankle.L", -np.pi / 2)


def test_takes_are_read_back_to_the_millimetre(tmp_path):
    takes = {"01_01": walking(1), "02_01": lying(0.5)}
    parents = [mocap.JOINTS.index(parent) for parent in list(mocap.PARENT.values())[1:]]
    steps = []
    for points in takes.values():
        offsets = np.round(points * 1000).astype(np.int16)
        offsets[:, 1:] -= offsets[:, parents]
        steps.append(np.diff(offsets, axis=0, prepend=0).transpose(1, 2, 0))
    index = {name: {"frames": len(points), "rate": RATE} for name, points in takes.items()}
    np.savez(tmp_path / "cmu.npz", index=json.dumps(index), steps=np.concatenate(steps, -1))
    read = {name: points for name, points, _ in mocap.takes(tmp_path / "cmu.npz")}
    assert list(read) == list(takes)
    assert all(abs(read[name] - points).max() < 0.001 for name, points in takes.items())


def test_a_standing_take_is_measured():
    take = calibrate("01_01", standing(1), RATE)
    joints = take.at(np.array([0.5]))
    assert (take.leg, take.ankle_height) == pytest.approx((LEG, ANKLE_HEIGHT), abs=0.002)
    assert (joints["tip.L"] - joints["ankle.L"])[0] == pytest.approx(FORWARD * 0.2, abs=0.005)
    assert take.planted.min() == 1 and not take.floor_work.any()


def test_a_foot_is_planted_until_it_lifts_and_not_while_it_is_held_in_the_air():
    lift = np.interp(np.arange(3 * RATE) / RATE, (1, 1.3), (0, -1.2))
    take = calibrate("01_01", swing(standing(3), leg("L"), "hip.L", lift), RATE)
    assert take.clock[take.planted[:, 0] > 0.5].max() == pytest.approx(1, abs=0.04)
    assert take.planted[:, 1].min() == 1


def test_lying_is_floor_work():
    assert calibrate("01_01", lying(1), RATE).floor_work.all()


def test_only_a_short_walk_is_looped_and_its_seam_does_not_show():
    short, loop = corpus.prepare(("01_01", walking(2.5), RATE))
    assert (short.looped, loop.looped) == (False, True)
    assert loop.seconds == pytest.approx(corpus.LOOP, abs=0.02)
    pelvis = loop.at(loop.clock[3:-3])["pelvis"]
    assert abs(np.diff(pelvis, axis=0) * RATE - FORWARD * 1.2).max() < 0.01
    assert len(corpus.prepare(("01_02", walking(8), RATE))) == 1
    assert corpus.looped(standing(3), RATE) is None
    assert corpus.looped(walking(3) + UP * np.linspace(0, 1, 3 * RATE)[:, None, None], RATE) is None


def test_held_out_performers_are_never_trained_on_and_floor_work_is_favoured():
    rng = np.random.default_rng(0)
    takes = {name: standing(4) for name in ("01_01", "11_03", "02_01", "18_05", "113_08")}
    takes |= {"20_02": lying(4), "125_01": lying(4)}
    taught, held_out = corpus.split(
        [calibrate(name, points + rng.normal(0, 0.001, points.shape), RATE)] for name, points in takes.items()
    )
    assert [take.name for take in held_out.takes] == ["02_01", "18_05", "113_08"]
    odds = dict(zip((take.name for take in taught.takes), taught.odds, strict=True))
    assert list(odds) == ["01_01", "11_03", "20_02", "125_01"]
    assert odds["20_02"] > odds["125_01"] > odds["01_01"]


@needs_mocap
def test_real_takes_are_of_people_who_stand_on_the_floor():
    for source in islice(corpus.sources(MOCAP / "cmu.npz", MOCAP / "cmu-joints.npz"), 3):
        take = calibrate(*source)
        joints = take.at(take.clock)
        assert 0.7 < take.leg < 1 and np.ptp(norm(joints["hip.R"] - joints["knee.R"])) < 0.02
        assert take.planted.max(1).mean() > 0.5
