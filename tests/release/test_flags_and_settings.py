"""Every released flag and setting is still accepted.

Each job is given a path that cannot be used. It then fails with status 1, where a refused setting gives 2.
"""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import refpipe

PROMISES = tomllib.loads(Path(__file__).with_name("promises.toml").read_text("utf-8"))
COMMON, FOOTAGE, WORDS = (PROMISES["settings"][group] for group in ("common", "footage", "words"))
JOBS = {
    "block": (COMMON | FOOTAGE, lambda **options: refpipe.block("missing.mp4", **options)),
    "cycle": (COMMON | WORDS, lambda **options: refpipe.cycle("walk", **{"out": "a file/out"} | options)),
}
SHAPE_A_LOOP = ("stride", "lead", "speed", "symmetric")


@pytest.fixture(autouse=True)
def _files_that_the_settings_name(studio):
    Path("a file").touch()
    Path("words.toml").touch()
    Path("empty").mkdir()


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {item}" for name, item in value.items()) + "}"
    return json.dumps(value)


def with_values(flags):
    for flag in flags:
        setting = (COMMON | FOOTAGE | WORDS).get(flag.lstrip("-").replace("-", "_"), [True])[0]
        value = PROMISES["values"].get(flag, setting)
        yield from [flag] if value is True else [flag, str(value)]


@pytest.mark.parametrize("in_a_file", [False, True])
@pytest.mark.parametrize("name", JOBS)
def test_every_setting_takes_every_released_value(name, in_a_file):
    (settings, job), refused = JOBS[name], []
    for setting, values in settings.items():
        for value in values:
            options = {setting: value} | (
                {"cycle": True} if name == "block" and setting in SHAPE_A_LOOP else {}
            )
            if in_a_file:
                lines = (f"{key.replace('_', '-')} = {as_toml(item)}\n" for key, item in options.items())
                Path("refpipe.toml").write_text("".join(lines))
            with pytest.raises(refpipe.RefpipeError) as failure:
                job(**({} if in_a_file else options))
            if failure.value.exit_status != 1:
                refused.append(str(failure.value))
    assert not refused


@pytest.mark.parametrize(
    ("name", "argument", "status"),
    [
        ("block", "missing.mp4", 1),
        ("check", "missing.mp4", 1),
        ("watch", "empty", 0),
        ("cycle", "walk", 1),
        ("review", "nowhere", 1),
        ("export", "nowhere", 1),
    ],
)
def test_a_command_takes_all_its_flags(command, name, argument, status):
    flags = [flag for flag in PROMISES["flags"][name] if flag != "--scheduler"]  # which would connect
    assert set(command(name, argument, *with_values(flags), status=status)) >= {
        "error" if status else "clips"
    }


@pytest.mark.parametrize(
    "arguments",
    [
        ["--version"],
        ["-h"],
        ["doctor", *with_values(PROMISES["flags"]["doctor"]), "--help"],
        ["block", *with_values(["--scheduler"]), "--cycle", "--overlap", "--help"],
    ],
)
def test_the_other_flags_are_known(arguments):
    done = subprocess.run([sys.executable, "-m", "refpipe", *arguments], capture_output=True, check=False)
    assert done.returncode == 0 and b"refpipe" in done.stdout
