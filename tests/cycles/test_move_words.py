"""Moves as people ask for them: in a brief, and with --moves."""

import pytest

from refpipe.core.errors import UsageError
from refpipe.core.moves import MOVES, MoveName
from refpipe.pipeline.jobs.brief_job import understand
from tests.cycles.test_brief_meanings import meaning

BACK, LEFT, RIGHT = ({"gait": gait} for gait in ("walk-back", "strafe-left", "strafe-right"))
MEANINGS = {
    "walk backwards": BACK,
    "Backward walk": BACK,
    "walking back": BACK,
    "walk in reverse": BACK,
    "backpedal": BACK,
    "walk slowly backwards": BACK | {"slow": 1.0},
    "tired walk, backwards, 30 frames": BACK | {"tired": 1.0, "frames": 30},
    "walk backwards with 10 kg on the back": BACK | {"load": (10.0, "back")},
    "walk, not backwards": {},
    "walk leaning backwards": {"leaning back": 1.0},
    "walk, arms backwards": {"unused": "arms backwards"},
    "strafe": LEFT,
    "strafe left": LEFT,
    "strafe-right": RIGHT,
    "right strafe": RIGHT,
    "strafing slowly to the right": RIGHT | {"slow": 1.0},
    "side-step, to the right": RIGHT,
    "walk sideways to the right": RIGHT,
    "walk right sideways": RIGHT,
    "strafe right, limping on the left leg": RIGHT | {"limping": 1.0},
    "strafe left carrying 5 kg in the right hand": LEFT | {"load": (5.0, "right")},
    "sneaky zombie strafe right": RIGHT | {"sneaky": 1.0, "unused": "zombie"},
    "heavy jump": {"gait": "jump", "heavy": 1.0},
    "standing jump": {"gait": "jump", "unused": "standing"},
    "turn right": {"gait": "turn-right"},
    "90 degree turn to the left": {"gait": "turn-left"},
    "turn right 90 degrees": {"gait": "turn-right"},
    "walk-to-run": {"gait": "walk-to-run"},
    "run to a stop": {"gait": "run-to-idle"},
    "walk, turning left": {"unused": "turning left"},
}


@pytest.mark.parametrize("brief", MEANINGS)
def test_a_brief_names_a_move(brief):
    assert meaning(brief) == MEANINGS[brief]


@pytest.mark.parametrize(
    ("brief", "told"),
    [
        ("jog backwards", "Only a walk"),
        ("strafe left and right", "--moves strafe-left,strafe-right"),
        ("strafe left, backwards", "contradict"),
        ("turn", "needs a side"),
        ("turn left 180 degrees", "twice"),
    ],
)
def test_a_move_that_cannot_be_is_refused(brief, told):
    with pytest.raises(UsageError) as refusal:
        understand(brief, {})
    assert told in f"{refusal.value} {refusal.value.remedy}"


@pytest.mark.parametrize(
    ("typed", "moves"),
    [
        ("all", MOVES),
        ("Idle, WALK_TO_RUN,", ("idle", "walk-to-run")),
        ("idle walk jump", ("idle", "walk", "jump")),
        (["strafe", "turn left"], ("strafe-left", "strafe-right", "turn-left")),
    ],
)
def test_moves_are_listed_in_any_spelling(typed, moves):
    assert understand("", {"moves": typed}).settings.moves == moves


def test_a_misspelt_move_is_named_with_the_nearest():
    with pytest.raises(UsageError, match=r"'jmup'; did you mean jump"):
        understand("", {"moves": "walk,jmup"})


def test_every_move_can_be_the_gait():
    assert MoveName.__value__.__args__ == MOVES
