"""A speed ramp is named with the flag that undoes it."""

import shlex
from dataclasses import replace

import numpy as np
import pytest

import refpipe
from refpipe.core.errors import UsageError
from refpipe.core.filmed.clip import Ramp, real_times
from refpipe.footage.probe import probe
from refpipe.quality.slow_motion import speed_ramps
from refpipe.results.result import FOOTAGE
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from tests.clips import sample_frames, write
from tests.support import SAMPLE, made, stored, track_of


def slowed(times, factor, start, end):
    return times + (times.clip(start, end) - start) * (factor - 1)


@pytest.mark.parametrize(("factor", "start", "end"), [(2, 1, 3), (4, 1.2, 2.8), (8, 1, 2.6), (4, 1.5, 9)])
def test_a_ramp_is_measured(sample, factor, start, end):
    track = track_of(sample)
    times = slowed(track.times, factor, start, end)
    (ramp,) = speed_ramps(replace(track, times=times))
    assert ramp.factor == factor and abs(real_times(times, [ramp]) - track.times).max() < 0.15


def test_a_walk_at_one_speed_or_with_a_stop_has_no_ramp(sample):
    track = track_of(sample)
    assert not speed_ramps(track) and not speed_ramps(replace(track, times=4 * track.times))
    rows = np.r_[:50, [50] * 60, 50 : len(track.times)]
    paused = {name: getattr(track, name)[rows] for name in ("points", "visibility", "world")}
    assert not speed_ramps(replace(track, times=np.arange(len(rows)) / 30, clarity=None, **paused))


def test_the_flag_that_check_gives_restores_the_cadence(sample, tmp_path):
    frames = sample_frames(116)
    shown = np.searchsorted(slowed(np.arange(116) / 30, 4, 1, 2.8), np.arange(276) / 30 + 1e-6) - 1
    path = write(tmp_path / "a.mp4", [frames[number] for number in shown])
    (warning,) = (one for one in refpipe.check(path).warnings if one.code == "slow-motion-suspected")
    assert (warning.value, warning.start, warning.end) == pytest.approx((4, 1, 8.2), abs=0.2)
    flags = shlex.split(warning.advice.partition("pass")[2])
    data, true = stored(made("block", path, "--quality", "draft", *flags)["out"]), stored(sample)
    assert data["measurements"]["cadence_spm"] == pytest.approx(true["measurements"]["cadence_spm"], rel=0.06)
    assert "slow-motion-suspected" not in [warning["code"] for warning in data["warnings"]]
    assert probe(tmp_path / "a.refpipe" / FOOTAGE, 24).duration == pytest.approx(116 / 30, abs=0.2)


def test_several_ramps_share_the_files_own_clock():
    plain, clip = probe(SAMPLE, 24), probe(SAMPLE, 24, [Ramp(2, 0.5, 1.5), Ramp(120, 2, 3)])
    assert clip.times[[15, 45, 60, 90, 105]] == pytest.approx([0.5, 1, 1.5, 1.75, 2.25])
    assert clip.played(clip.times) == pytest.approx(plain.times) and clip.fps == pytest.approx(30)
    with pytest.raises(UsageError, match="too late"):
        probe(SAMPLE, 24, [Ramp(4, 30, 90)])


def test_stretches_are_read_as_typed():
    assert resolve(Settings, None, {"slowmo": ["8:5s:6,5", "4:1:3"]}).slowmo == ("4:1:3", "8:5:6.5")
    assert resolve(Settings, None, {"slowmo": ["2,5"]}).slowmo == 2.5


@pytest.mark.parametrize("given", ["4:3:1", "4:1", "0:1:2", "nan", ["4:1:3", "2:2:5"], ["4", "2:1:3"]])
def test_what_is_no_stretch_is_refused(given):
    with pytest.raises(UsageError, match="--slowmo"):
        resolve(Settings, None, {"slowmo": given})
