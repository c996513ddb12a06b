"""Ctrl-C stops a job at once, however long its review is."""

import _thread
import shutil
import signal
from dataclasses import replace
from functools import partial

import pytest

import refpipe
from refpipe.pipeline.deliver import media


def test_an_interrupt_does_not_wait_for_the_overlays(sample, tmp_path, monkeypatch, request):
    result = refpipe.load_result(shutil.copytree(sample, tmp_path / "out"))
    result, written = replace(result, stage=replace(result.stage, last=25 * 60 * 24)), []
    frames = media.arc_frames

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
        media.write_media(result, result.scene(), [], None, lambda _: None)
    assert len(written) < result.stage.last / 10
