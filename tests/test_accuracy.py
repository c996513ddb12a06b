"""A few evaluation clips, held near the figures of docs/accuracy.md so that they cannot slip."""

from itertools import pairwise

import numpy as np
import pytest

from benchmarks.common import REAL, TRUTH, tool
from refpipe.errors import FootageError
from tests.support import Solved, made, needs_shared

pytestmark = needs_shared
FEET = {"slide_cm": 0.5, "floor_cm": 0.5}
AT_MOST = {
    "walk-side": FEET
    | {
        "legs_deg": 3.5,
        "arms_deg": 4.5,
        "trunk_deg": 3.2,
        "contact_ms": 15,
        "travel_pct": 5,
        "extra_keys": 0,
    },
    "walk-three-quarter": FEET | {"legs_deg": 5, "arms_deg": 6, "contact_ms": 15, "extra_keys": 0},
    "run-side-60fps": FEET | {"legs_deg": 6.2, "arms_deg": 10.5, "contact_ms": 15, "extra_keys": 0},
    "walk-far": FEET | {"legs_deg": 4.2, "arms_deg": 5.5, "contact_ms": 15},
    "jump": FEET | {"legs_deg": 4.5, "arms_deg": 8.5, "keys_per_s": 3},
}


@pytest.mark.parametrize("name", AT_MOST)
def test_truth_clips_keep_their_figures(name, tmp_path):
    data = made("block", TRUTH / f"{name}.mp4", "--out", tmp_path / "out")
    (score,) = tool("score.py", TRUTH / f"{name}.truth.json", data["out"])
    assert not {figure: score[figure] for figure, most in AT_MOST[name].items() if score[figure] > most}
    assert score.get("found_pct", 100) >= 97 and score.get("extremes_pct", 100) >= 85
    assert [warning["code"] for warning in data["warnings"]] == ["subject-too-small"] * (name == "walk-far")


def test_a_real_walk_has_its_five_contacts():
    contacts = [key for key in Solved(REAL / "walk-side.mp4", quality="standard").contacts if key.time > 0.3]
    assert [key.side for key in contacts] == list("LRLRL")
    assert [key.time for key in contacts] == pytest.approx([0.62, 1.25, 1.85, 2.47, 3.05], abs=0.1)


def test_a_treadmill_run_has_its_cadence_and_travels():
    solved = Solved(REAL / "run-treadmill.mp4", quality="standard")
    assert solved.blocking.action == "run" and np.ptp(solved.motion.pose.hips[:, 1]) > 20
    assert 60 / np.diff([key.time for key in solved.contacts]).mean() == pytest.approx(168.9, rel=0.01)


def test_legs_that_swap_a_stop_and_an_empty_room():
    solved = Solved(REAL / "walk-dark-trousers.mp4", quality="standard")
    going, returning = (
        [key for key in solved.contacts if low < key.time < high] for low, high in ((0, 5.25), (6.1, 99))
    )
    assert len(going) == 8 and len(returning) >= 8
    assert all(a.side != b.side for keys in (going, returning) for a, b in pairwise(keys))
    assert any(
        hold.kind == "still" and 5.1 * 24 < hold.start < hold.end < 6.3 * 24 for hold in solved.blocking.holds
    )
    assert solved.blocking.keys[0].time > 0.9 and solved.blocking.keys[-1].time < 11.4


def test_either_of_two_people_can_be_blocked():
    actions = {
        Solved(REAL / "walk-backlit-two-people.mp4", subject=subject).blocking.action for subject in (1, 2)
    }
    assert actions == {"walk", "other"}


def test_the_walker_is_not_taken_for_the_jumper_before_she_enters():
    solved = Solved(REAL / "walk-backlit-two-people.mp4", subject=2, quality="standard")
    assert solved.blocking.keys[0].time > 1.2 and "subject-lost" in solved.warnings


def test_five_frames_a_second_is_too_few():
    assert Solved(REAL / "squat-5fps.mp4").warnings["low-frame-rate"].value == 5


def test_a_bright_doorway_is_nobody():
    with pytest.raises(FootageError, match="Nobody"):
        Solved(REAL.with_name("containers") / "rotate-and-mirror.mp4")
