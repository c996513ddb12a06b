"""Ctrl-C stops a job at once, however long its review is."""

import _thread
import shutil
import threading
import time
from dataclasses import replace

import pytest

import refpipe
from refpipe.footage.probe import probe
from refpipe.pipeline import media
from refpipe.pipeline.capture import Capture
from refpipe.pipeline.filmed import Filmed
from refpipe.results import result as files
from refpipe.results.storage import load_track
from tests.support import SAMPLE


def test_an_interrupt_does_not_wait_for_the_overlays(sample, tmp_path):
    result = refpipe.load_result(shutil.copytree(sample, tmp_path / "out"))
    result, motion = replace(result, stage=replace(result.stage, last=25 * 60 * 24)), result.motion()
    filmed, plan = (
        Filmed(Capture(probe(SAMPLE, 24), load_track(sample / files.TRACK), 0), motion, []),
        result.plan,
    )
    framing, began = media.framing_of(plan, [motion]), time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(1, _thread.interrupt_main).start()
        media.write_media(plan, motion, filmed, None, framing, lambda _: None)
    assert time.monotonic() - began < 10
