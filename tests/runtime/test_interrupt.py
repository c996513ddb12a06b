"""Ctrl-C stops a job at once, however long its review is."""

import _thread
import shutil
import signal
from dataclasses import replace
from functools import partial

import pytest

import refpipe
from refpipe.footage.probe import probe
from refpipe.pipeline.deliver import media
from refpipe.pipeline.shot.capture import Capture
from refpipe.pipeline.shot.filmed import Filmed
from refpipe.results import result as files
from refpipe.results.storage import load_track
from tests.support import SAMPLE


def test_an_interrupt_does_not_wait_for_the_overlays(sample, tmp_path, monkeypatch, request):
    result = refpipe.load_result(shutil.copytree(sample, tmp_path / "out"))
    result, motion = replace(result, stage=replace(result.stage, last=25 * 60 * 24)), result.motion()
    filmed, plan = (
        Filmed(Capture(probe(SAMPLE, 24), load_track(sample / files.TRACK), 0), motion, []),
        result.plan,
    )
    frames, written = media.arc_frames, []

    def interrupted(*given):
        for frame in frames(*given):
            written.append(1)
            if len(written) == 3:
                _thread.interrupt_main()
            yield frame

    monkeypatch.setattr(media, "arc_frames", interrupted)
    # A shell's background job starts with SIGINT ignored, and then Python raises nothing.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        media.write_media(plan, motion, filmed, None, lambda _: None)
    assert len(written) < plan.stage.last / 10
