from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.cli.main import with_values
from refpipe.core import units
from refpipe.errors import UsageError
from refpipe.layering import resolve, resolve_flags
from refpipe.settings import Settings


def test_the_nearest_folder_file_then_the_clips_own_then_flags(tmp_path):
    (tmp_path / "day").mkdir()
    (tmp_path / "refpipe.toml").write_text('fps = 25\nhands = "fist"\narms = "ik"\nout = "results"')
    (tmp_path / "day/a.toml").write_text('hands = "open"\nfps = 30\nadd-key = [3, 9]')
    settings = resolve(Settings, tmp_path / "day/a.mp4", {"fps": "60"})
    assert (settings.fps, settings.hands, settings.arms, settings.legs) == (60, "open", "ik", "ik")
    assert (settings.add_key, settings.out) == ((3, 9), tmp_path / "results")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bom_and_windows_line_ends_change_nothing(tmp_path, encoding):
    (tmp_path / "refpipe.toml").write_bytes('fps = 25\r\nhands = "fist"\r\n'.encode(encoding))
    assert resolve(Settings, tmp_path / "a.mp4", {}) == resolve_flags(Settings, {"fps": 25, "hands": "fist"})


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("fsp = 24", ["`fsp`", "`fps`"]),
        ('hands = "fsit"', ["`hands`", "`fist`"]),
        ("fps = 0", ["`fps`", "greater than"]),
        ("fps = nan", ["`fps`"]),
        ('load = "10kg"', ["`load`", "10kg:right"]),
        ("[block]\nfps = 24", ["`block`", "heading"]),
        ("fps = ", ["not valid TOML"]),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(tmp_path, text, named):
    (tmp_path / "refpipe.toml").write_text(text)
    with pytest.raises(UsageError) as caught:
        resolve(Settings, tmp_path / "a.mp4", {})
    assert all(word in str(caught.value) for word in ["refpipe.toml", *named])


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("speed", "4.5km/h", 1.25),
        ("load", "22 lb:Right", (pytest.approx(9.979, abs=1e-3), "right")),
        ("incline", "8deg", 8),
        ("start", "1:05", 65),
        ("fps", "30000/1001", 30000 / 1001),
        ("rotate", "90", 90),
        ("at", "1,-2,0.5", (1, -2, 0.5)),
        ("exaggerate", ["twist=3", "1.5"], {"twist": 3, "all": 1.5}),
    ],
)
def test_quantities_are_read_as_people_type_them(name, text, value):
    assert getattr(resolve_flags(Settings, {"cycle": True, name: text}), name) == value


@given(st.floats(0.1, 40), st.sampled_from(sorted(units.METRES_A_SECOND)))
def test_a_speed_is_read_in_any_unit(amount, unit):
    assert units.speed(f"{amount:.3f} {unit.upper()}") == pytest.approx(
        amount * units.METRES_A_SECOND[unit], abs=1e-3
    )


@given(
    st.sampled_from(sorted(Settings.model_fields)),
    st.text(max_size=12) | st.floats() | st.lists(st.integers()),
)
def test_any_value_is_read_or_refused_clearly(name, value):
    with suppress(UsageError):
        assert isinstance(resolve_flags(Settings, {name: value}), Settings)


def test_cycle_takes_a_length_or_none():
    assert with_values(["--cycle", "a.mp4"]) == ["--cycle=true", "a.mp4"]
    assert with_values(["a.mp4", "--cycle", "24"]) == ["a.mp4", "--cycle", "24"]
