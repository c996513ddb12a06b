"""Commands printed for pasting."""

import random
import shutil
import subprocess

import pytest

from refpipe.core.shell import quoted


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_a_posix_shell_gets_every_word_back(tmp_path):
    chance = random.Random(0)
    words = ["A$(touch x)", *("".join(chance.choices("aé $`'\"\\;&*(~#\n", k=6)) for _ in range(200))]
    line = "printf '%s\\0' " + " ".join(quoted(word, "linux") for word in words)
    said = subprocess.run(["sh", "-c", line], capture_output=True, encoding="utf-8", cwd=tmp_path).stdout
    assert said.split("\0")[:-1] == words
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("word", "pasted"),
    [
        (r"C:\shots\hero.blend:rig", r"C:\shots\hero.blend:rig"),
        ("Tom & Jerry's.mp4", '"Tom & Jerry\'s.mp4"'),
        ("A$(touch x)", '"A`$(touch x)"'),
        ('a" & calc', '"a"" & calc"'),
        ("my shots\\", '"my shots\\\\"'),
        ("", '""'),
    ],
)
def test_on_windows_a_word_is_inert_in_both_shells(word, pasted):
    assert quoted(word, "win32") == pasted
