from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.blender.keying.spline.slopes import Fit
from refpipe.blocking.amend import Amendments, amended
from refpipe.core.blocking import Blocking, Hold, Key, Timeline
from refpipe.core.errors import UsageError
from refpipe.settings.corrections import KINDS, Correction
from refpipe.settings.words import PARTS
from tests.synthetic import walker

MOTION, TIMELINE = walker(), Timeline(24)


def key(frame, repeats=None):
    time = float(TIMELINE.time(frame))
    return Key(frame, time, "hold" if repeats else "extreme", None, float(TIMELINE.time(repeats or frame)))


HELD = Blocking(TIMELINE, "other", (key(1), key(10), key(20, repeats=10), key(30)), (Hold(10, 20, "peak"),))


def spans(blocking):
    return [(hold.start, hold.end) for hold in blocking.holds]


@pytest.mark.parametrize(
    ("asked", "holds"),
    [
        (Amendments(drop=[1]), [(10, 20)]),
        (Amendments(drop=[10]), [(11, 20)]),
        (Amendments(drop=[20]), []),
        (Amendments(add=[5]), [(10, 20)]),
        (Amendments(add=[15]), [(10, 14), (15, 20)]),
        (Amendments(move=[(20, 25)]), [(10, 25)]),
        (Amendments(hold=[(1, 6)]), [(1, 6), (10, 20)]),
        (Amendments(hold=[(1, 12)]), [(1, 12), (13, 20)]),
    ],
)
def test_a_hold_survives_a_change_beside_it(asked, holds):
    assert spans(amended(HELD, MOTION, asked)) == holds


FRAMES = st.integers(1, 34)
SPANS = st.tuples(FRAMES, st.integers(1, 9)).map(lambda pair: (pair[0], sum(pair)))


@given(
    st.lists(st.sampled_from([1, 10, 20, 30]), max_size=2),
    st.lists(FRAMES, max_size=3),
    st.lists(SPANS, max_size=2),
)
def test_every_hold_repeats_the_key_before_it(drop, add, hold):
    with suppress(UsageError):
        blocking = amended(HELD, MOTION, Amendments(drop, add, hold=hold))
        assert blocking.keys[0].kind != "hold"
        assert all(a.pose_time == b.pose_time for a, b in pairwise(blocking.keys) if b.kind == "hold")


@given(st.sampled_from(PARTS), st.integers(0, 9999) | st.integers(0, 99999).map(lambda ms: ms / 1000))
def test_a_correction_reads_back_as_it_is_written(part, moment):
    written = str(Correction((part,), (moment,)))
    assert KINDS["flip"].read(written) == Correction((part,), (moment,))
    assert KINDS["flip"].read_all(f" {written.upper()} , {written}") == (written,)


def test_corrections_as_people_type_them():
    assert KINDS["move_key"].read_all("1,5s:2s; f12:frame 14,20:22") == ("1.500s:2.000s", "12:14", "20:22")


@given(st.floats(-1, 1), st.floats(-0.1, 0.1))
def test_fitted_handles_give_a_parabola_back(speed, bend):
    keys, frames = np.array([0, 7, 12, 20]), np.arange(21)
    path = (speed * frames + bend * frames**2)[:, None]
    handles = Fit.of(keys, frames, np.zeros(4, bool), np.full(3, 1 / 3)).handles(
        path[keys] + keys[:, None] * 1e-9, path
    )
    assert [one.leaving[0] for one in handles] == pytest.approx(speed + 2 * bend * keys, abs=0.1)
