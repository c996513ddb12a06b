"""The footage for the review: got ready during the solve, and kept so that a later run need not decode."""

import json
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile, ZipInfo

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.blocking import exact_rate
from refpipe.core.clip import Clip, fitted
from refpipe.footage.reel import Reel, frames_of
from refpipe.results import result as files
from refpipe.results.receipt import is_as_written

REVIEW_PX = 854
# Up to this rate, a review and its keys show nearly every frame, so all are made before the keys are known.
WHOLE_FPS = 35
MARGIN: Seconds = 0.1  # by which the review's first and last frames may round past --start and --end
REPORT_EVERY: Seconds = 0.1
CONTENTS = "contents.json"


class Pictures:
    def __init__(self, earlier: Sequence[Path], pool: ThreadPoolExecutor, scratch: IO[bytes]) -> None:
        self._earlier, self._pool, self._scratch = earlier, pool, scratch
        self._begun: Future[None] | None = None
        self._share = 0.0
        self.abandoned = threading.Event()

    def begin(self, clip: Clip, key: list[Any], start: Seconds, end: Seconds) -> None:
        """Start on another thread, as soon as it is known which way up the clip is. `key` names its track."""
        size = fitted(clip.size, REVIEW_PX)
        self._clip, self._reel, self._made_from = clip, Reel(clip, size, self._scratch), repr((key, size))
        likely = clip.between(start - MARGIN, end + MARGIN) if clip.fps <= WHOLE_FPS else np.zeros(0, int)
        self._begun = self._pool.submit(self._prepare, likely)

    def _prepare(self, indices: Array) -> None:
        self._recall()
        spare_cores = max((os.process_cpu_count() or 2) - 1, 1)
        for share in self._reel.filling(indices, spare_cores):
            self._share = share
            if self.abandoned.is_set():
                return

    def _recall(self) -> None:
        """Take an earlier result's frames. What is missing, damaged or changed is simply made again."""
        for folder in self._earlier:
            if not is_as_written(folder, (files.FOOTAGE, files.SPARE_FRAMES)):
                continue
            with ZipFile(folder / files.SPARE_FRAMES) as spare:
                contents = json.loads(spare.read(CONTENTS))
                if contents["made_from"] != self._made_from:
                    continue
                for index, frame in zip(contents["shown"], frames_of(folder / files.FOOTAGE), strict=True):
                    self._reel.put(index, frame)
                for index in contents["spare"]:
                    self._reel.put(index, spare.read(str(index)))
                return

    def _store_spares(self, path: Path, shown: list[int]) -> None:
        others = sorted(set(self._reel.indices) - set(shown))
        with ZipFile(path, "w") as spare:
            contents = {"made_from": self._made_from, "shown": shown, "spare": others}
            spare.writestr(ZipInfo(CONTENTS), json.dumps(contents))
            for index in others:
                spare.writestr(ZipInfo(str(index)), self._reel.get(index))

    def write(
        self, folder: Path, times: Array, fps: float, stills: Array, advance: Callable[[float], None]
    ) -> Iterator[Array]:
        """Write the footage with a frame for each of these times, and return its pictures at `stills`."""
        assert self._begun
        while wait([self._begun], REPORT_EVERY).not_done:
            advance(self._share)
        self._begun.result()
        shown, still = self._clip.nearest(times), self._clip.nearest(stills)
        for share in self._reel.filling(np.union1d(shown, still)):
            advance(max(share, self._share))
        (folder / files.FOOTAGE).parent.mkdir(exist_ok=True)
        self._reel.write_movie(folder / files.FOOTAGE, shown.tolist(), exact_rate(fps))
        self._store_spares(folder / files.SPARE_FRAMES, shown.tolist())
        return self._reel.images(still.tolist())


@contextmanager
def review_pictures(earlier: Sequence[Path]) -> Iterator[Pictures]:
    """`earlier` are results whose frames may serve again."""
    with tempfile.TemporaryFile() as scratch, ThreadPoolExecutor(1) as pool:
        pictures = Pictures(earlier, pool, scratch)
        try:
            yield pictures
        finally:
            pictures.abandoned.set()  # the pool waits for its thread, which Ctrl-C does not reach
