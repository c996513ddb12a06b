"""Corrections add up from run to run. Here they act on a made-up walk, so that no run is needed."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.core.blocking import Blocking, Key, Timeline
from refpipe.core.errors import UsageError
from refpipe.core.scene import Scene
from refpipe.pipeline.remarks.ledger import Ledger
from refpipe.pipeline.remarks.stages import OnKeys
from refpipe.pipeline.remarks.told import read_line
from tests.synthetic import walker

MOTION, TIMES = walker(), (0.01, 0.39, 0.81, 1.21)  # on frames 1, 10, 20 and 30, at 24 fps


def run(lines=(), fps=24, times=TIMES, loop=None, **flags):
    """Return the lines of a run, its keys' frames, and its warnings."""
    timeline = Timeline(fps)
    keys = tuple(Key(timeline.nearest_frame(time), time, "extreme", None, time) for time in times)
    gathered = SimpleNamespace(lines=[read_line(line, Path()) for line in lines], filed=lambda _: [])
    ledger = Ledger(gathered, {name: text.split() for name, text in flags.items()}, None)
    ledger.correct(stage := OnKeys(Scene((MOTION,)), timeline, Blocking(timeline, "other", keys, (), loop)))
    return ledger.lines, [key.frame for key in stage.blocking.keys], [w.code for w in ledger.warnings]


def after(*commands):
    outcome = run()
    for flags in commands:
        outcome = run(outcome[0], **flags)
    return outcome


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"add_key": "19"}, {"add_key": "0.75s"}),
        ({"add_key": "19"}, {"add_key": "10", "fps": 12}),
        ({"drop_key": "10"}, {"drop_key": "0.375s"}),
        ({"drop_key": "10", "add_key": "10"}, {"drop_key": "10", "add_key": "10"}),
        ({"move_key": "10:13"}, {"move_key": "20:25", "fps": 48}),
        ({"move_key": "10:13 13:15"}, {"move_key": "10:13 13:15"}),
        ({"hold": "11:15"}, {"hold": "0.417s:0.583s"}),
    ],
)
def test_a_correction_that_is_given_twice_changes_nothing(first, second):
    assert after(first, second, {}) == after(first)


@pytest.mark.parametrize(
    ("commands", "frames", "lines"),
    [
        (({"add_key": "15"}, {"drop_key": "15"}), [1, 10, 20, 30], 0),
        (({"add_key": "15"}, {"drop_key": "15"}, {"add_key": "15"}), [1, 10, 15, 20, 30], 1),
        (({"move_key": "10:13"}, {"move_key": "10:8"}), [1, 8, 20, 30], 1),
        (({"move_key": "10:13"}, {"drop_key": "13"}, {}), [1, 20, 30], 2),
        (({"hold": "10:25"}, {"hold": "10:14"}), [1, 10, 14, 20, 30], 1),
        (({"add_key": "14 15"}, {"fps": 6}, {}), [1, 10, 14, 15, 20, 30], 2),
    ],
)
def test_a_new_correction_acts_on_what_the_animator_saw(commands, frames, lines):
    said, keyed, warnings = after(*commands)
    assert (keyed, len(said), warnings) == (frames, lines, [])


def test_a_correction_that_no_longer_applies_is_reported_and_kept_but_a_new_one_is_refused():
    lines = after({"drop_key": "10", "add_key": "19"})[0]
    assert run(lines, times=TIMES[2:]) == (lines, [19, 20, 30], ["correction-not-applied"])
    assert run(lines, loop=29)[::2] == (lines, ["correction-not-applied"] * 2)
    with pytest.raises(UsageError, match="no key to drop"):
        run(lines, drop_key="12")


def test_a_key_of_a_loop_keeps_its_share_of_the_loop():
    lines = run(loop=29, add_key="6")[0]
    assert run(lines, loop=29)[0] == lines and run(lines)[2] == ["correction-not-applied"]
    assert 11 in run(lines, loop=58, times=(0, 58 / 24))[1]


@given(
    st.lists(
        st.tuples(st.sampled_from(["add_key", "drop_key", "move_key", "hold"]), *[st.integers(1, 30)] * 2)
    )
)
def test_the_stored_lines_give_the_same_keys_again(commands):
    outcome = run()
    for name, first, last in commands[:6]:
        try:
            outcome = run(
                outcome[0], **{name: f"{first}:{last}" if name in ("move_key", "hold") else str(first)}
            )
        except (UsageError, ValueError):
            continue
        assert run(outcome[0])[:2] == outcome[:2]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("Hold = 1,5s:2s  # for the beat", "--hold 1.500s:2.000s  # for the beat"),
        ("--flip left arm:0.8s", "--flip arm.L:0.800s"),
        ("--view ../b cam/side.mp4", '--view "../b cam/side.mp4"'),
        (
            '--view "take # 2.mp4" --view-offset -0.5 # late',
            '--view "take # 2.mp4" --view-offset -0.5 # late',
        ),
    ],
)
def test_a_line_as_people_type_it(typed, written):
    assert str(read_line(typed, Path())) == written == str(read_line(written, Path()))


def test_a_line_that_cannot_be_read_is_named():
    with pytest.raises(UsageError, match=r"corrections\.txt has the line '--flop 3'"):
        read_line("--flop 3", Path("corrections.txt"))
