from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.cli.main import with_values
from refpipe.core.errors import UsageError
from refpipe.settings import quantities as units
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve, resolve_flags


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
        ("detail = 1,5\nfps = 24", ["detail = 1,5", "decimal points"]),
        ("in-place = true\nin_place = false", ["`in_place`", "twice"]),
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
        ("exaggerate", ["1,5"], {"all": 1.5}),
        ("exaggerate", "twist=2,5,bounce=1,5", {"twist": 2.5, "bounce": 1.5}),
        ("exaggerate", "twist=3,1.5", {"twist": 3, "all": 1.5}),
        ("detail", "1,5", 1.5),
        ("retime", "0,75", 0.75),
        ("start", "1:05,5", 65.5),
        ("fps", "23,976", 23.976),
        ("at", "1,5;0;-2", (1.5, 0, -2)),
        ("at", "1,5, 0, 2", (1.5, 0, 2)),
        ("at", "1,5, 2", (1, 5, 2)),
        ("overlap", "62,5/30/7,5", (62.5, 30, 7.5)),
        ("overlap", "60,30,10", (60, 30, 10)),
        ("add_key", ["1,5"], (1, 5)),
        ("rig", "Rigify", "rigify"),
        ("export", ["GLB,Fbx"], ("glb", "fbx")),
        ("hands", "Loose Fist", "loose-fist"),
        ("lead", "r", "R"),
        ("rotate", "-90", 270),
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


@pytest.mark.parametrize(("name", "text"), [("exaggerate", "1, 5"), ("slowmo", "1,000"), ("rotate", "45")])
def test_a_number_that_could_mean_two_things_is_refused(name, text):
    with pytest.raises(UsageError, match=f"--{name}"):
        resolve_flags(Settings, {name: text})


def test_the_case_of_a_files_name_and_keys_changes_nothing(tmp_path):
    (tmp_path / "refpipe.TOML").write_text('FPS = 25\nHands = "FIST"')
    (tmp_path / "A.Toml").write_text("Frame-Start = 7")
    (tmp_path / "Hero.BLEND").touch()
    settings = resolve(Settings, tmp_path / "a.mp4", {"rig": "Hero.BLEND:Armature"})
    assert (settings.fps, settings.hands, settings.frame_start) == (25, "fist", 7)
    assert settings.rig_file == (tmp_path / "Hero.BLEND", "Armature")


def test_a_tilde_that_names_no_user_is_a_plain_name(tmp_path):
    assert resolve_flags(Settings, {"out": "~tmp"}).out == tmp_path / "~tmp"
    assert resolve_flags(Settings, {"out": "~/a"}).out == Path.home() / "a"


def test_settings_pasted_from_a_page_are_read(tmp_path):
    (tmp_path / "refpipe.toml").write_bytes('```toml\rfps =\xa025\rout = "a\xa0b"\r```\r'.encode())
    settings = resolve(Settings, tmp_path / "a.mp4", {})
    assert (settings.fps, settings.out.name) == (25, "a\xa0b")


def test_cycle_takes_a_length_or_none():
    assert with_values(["--cycle", "a.mp4"]) == ["--cycle=true", "a.mp4"]
    assert with_values(["a.mp4", "--cycle", "24"]) == ["a.mp4", "--cycle", "24"]
