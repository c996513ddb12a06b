"""A support needs evidence, and a body that does not fall has one."""

import numpy as np
import pytest

from benchmarks.common import FILMED, SHARED
from refpipe.core.contacts import Contact, Ground, covered
from refpipe.solving.contacts.footfalls import with_steps
from refpipe.solving.contacts.levels import on_their_levels
from tests.support import Solved, needs_shared

TIMES = np.arange(120) / 30


def plant(side, start, end, height=0.0):
    return Contact(start, end, f"foot.{side}", Ground((0, 0, height)))


@pytest.mark.parametrize(("other_foot", "heights"), [(0.2, [0, 0, 0]), (0.0, [0, 0.2, 0.2])])
def test_a_raised_plant_is_a_step_only_if_it_is_above_the_other_foot(other_foot, heights):
    under = np.full((len(TIMES), 2, 3), 0.2)
    under[TIMES < 1.5, 0, 2] = other_foot
    plants = [plant("L", 0, 1.2), plant("R", 1, 4, 0.2), plant("L", 2, 4, 0.2)]
    assert [one.target.ball[2] for one in on_their_levels(plants, TIMES, under)] == heights


@pytest.mark.parametrize(("toe_goes", "pieces"), [(1, 4), (0, 1)])
def test_small_steps_are_cut_from_a_long_plant_but_a_heel_that_lifts_is_not(toe_goes, pieces):
    down = sum(np.interp(TIMES, [at, at + 0.2], [0, -0.13]) for at in (1, 2, 3))
    pictured = np.random.default_rng(0).normal(0, 0.005, (len(TIMES), 2, 3))
    pictured[..., 2] += np.outer(down, [toe_goes, 1])
    found = list(with_steps(plant("L", 0, TIMES[-1]), TIMES, pictured))
    assert len(found) == pieces and covered(found, np.array([0.5, 1.6, 2.6, 3.6])).all()


@needs_shared
def test_both_hands_are_on_the_bar_in_a_pull_up_and_no_foot_is_on_thin_air():
    motion = Solved(FILMED / "pull-up.mp4", quality="standard").motion
    hanging = np.arange(2.1, 4.7, 0.1)
    for hand in ("hand.L", "hand.R"):
        assert covered((one for one in motion.rests if one.part == hand), hanging).mean() > 0.9
    assert {one.target.name for one in motion.contacts if one.kind == "foot"} == {"floor"}


@needs_shared
def test_someone_who_is_hugged_stays_on_the_floor():
    motion = Solved(SHARED / "footage/pairs/hug.mp4", subject=2).motion
    assert {one.target.name for one in motion.supports} == {"floor"}
