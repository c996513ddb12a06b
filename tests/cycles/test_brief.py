from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.core.errors import UsageError
from refpipe.core.manner import Manner
from refpipe.pipeline.jobs.brief_job import understand

BRIEFS = {
    "32-frame walk at 24 fps, relaxed stride, hands in loose fists": {
        "frames": 32,
        "fps": 24,
        "hands": "loose-fist",
    },
    "40-frame heavy walk": {"frames": 40, "gait": "walk"},
    "24-frame run cycle with airborne phases": {"frames": 24, "gait": "run"},
    "walk in place, no root motion, feet matched to 4.5 km/h": {"in_place": True, "speed": 1.25},
    "tired walk carrying a 10 kg toolbox in the right hand up a slight incline": {
        "load": (10, "right"),
        "incline": 5,
    },
    "Idle.": {"gait": "idle"},
}
CLAUSES = [
    "32-frame",
    "walk",
    "at 30 fps",
    "very tired",
    "carrying a 10 kg toolbox in the left hand",
    "up a slight incline",
]


@pytest.mark.parametrize(("text", "expected"), BRIEFS.items())
def test_every_word_of_the_documented_briefs_is_used(text, expected):
    order = understand(text, {})
    assert {name: getattr(order.settings, name) for name in expected} == expected
    assert not order.warnings


@given(
    st.permutations(CLAUSES),
    st.sampled_from([" ", ", ", "; ", "! "]),
    st.sampled_from([str.upper, str.title, str]),
)
def test_order_case_and_punctuation_change_nothing(clauses, mark, case):
    order, plain = understand(case(mark.join(clauses)), {}), understand(" ".join(CLAUSES), {})
    assert (order.settings, order.manner) == (plain.settings, plain.manner)


def test_very_and_slightly_scale_a_word():
    less, usual, more = (understand(f"{how} tired walk", {}).manner.hunch for how in ("slightly", "", "very"))
    assert Manner().hunch < less < usual < more


def test_an_unknown_word_is_named_with_the_nearest_known_one():
    (warning,) = understand("sneeky purple walk", {}).warnings
    assert "sneeky, purple" in warning.message and "sneaky" in warning.advice


@pytest.mark.parametrize(
    "text", ["walk run", "brisk slow walk", "24-frame 32-frame walk", "idle at 3 km/h", "backflip"]
)
def test_contradictions_are_refused_with_a_remedy(text):
    with pytest.raises(UsageError) as caught:
        understand(text, {})
    assert caught.value.remedy


def test_users_add_words_and_flags_overrule_them(tmp_path):
    (tmp_path / "mine.toml").write_text('[zombie]\nalso = ["undead"]\narms_forward = 70\nlean = 9')
    style = understand("undead walk", {"presets": "mine.toml", "lean": "2"}).manner
    assert (style.arms_forward, style.lean) == (70, 2)


def test_a_presets_values_may_be_typed_loosely(tmp_path):
    (tmp_path / "mine.toml").write_text('["sailor\'s"]\nArm-Swing = "0,2"\ngait = "Run"\nincline = "-5deg"')
    order = understand("Sailor\N{RIGHT SINGLE QUOTATION MARK}s run", {"presets": "mine.toml"})
    assert (order.manner.arm_swing, order.settings.gait, order.settings.incline) == (0.2, "run", -5)


@given(st.lists(st.sampled_from(" ".join(BRIEFS).split()) | st.text(max_size=5), max_size=9).map(" ".join))
def test_any_text_is_read_or_refused_clearly(text):
    with suppress(UsageError):
        assert understand(text, {}).text == text


def test_up_and_down_mean_a_slope_only_beside_one():
    assert understand("walk down a steep hill", {}).settings.incline == -16
    hands_up = understand("walk with hands up", {})
    assert hands_up.settings.incline is None and hands_up.brief.unused == ["with hands up"]
