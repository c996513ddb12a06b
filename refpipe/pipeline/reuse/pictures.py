"""The review's footage: taken while tracking decodes the clip, and kept so that a later run need not."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO
from zipfile import ZipFile, ZipInfo

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.blocking import exact_rate
from refpipe.core.filmed.clip import Clip, fitted
from refpipe.footage.decode import Frame
from refpipe.footage.reel import Reel, frames_of
from refpipe.pipeline.reuse.archive import Archive, key_of
from refpipe.pipeline.shot.filmed import Filmed
from refpipe.results import result as files
from refpipe.results.blocked import Blocked

REVIEW_PX = 854
# Up to this rate, a review and its keys show nearly every frame, so all are taken before the keys are known.
WHOLE_FPS = 35
CONTENTS = "contents.json"


class Pictures:
    def __init__(self, archive: Archive, scratch: IO[bytes]) -> None:
        self.archive, self._scratch = archive, scratch
        self._by_turns: dict[int, Reel] = {}  # tracking may find that the clip is on its side

    def _reel(self, clip: Clip) -> Reel:
        if clip.turns not in self._by_turns:
            self._by_turns[clip.turns] = Reel(clip, fitted(clip.size, REVIEW_PX), self._scratch)
        return self._by_turns[clip.turns]

    def take(self, frame: Frame) -> None:
        """Keep a frame that was decoded for tracking."""
        if frame.clip.fps <= WHOLE_FPS:
            self._reel(frame.clip).take(frame)

    def _recall(self, reel: Reel, key: str) -> None:
        """Take an earlier result's frames. What is missing, damaged or changed is simply made again."""
        self.archive.note(key, files.FOOTAGE, files.SPARE_FRAMES)
        if found := self.archive.find(key):
            with ZipFile(found[1]) as spare:
                contents = json.loads(spare.read(CONTENTS))
                for index, frame in zip(contents["shown"], frames_of(found[0]), strict=True):
                    reel.put(index, frame)
                for index in contents["spare"]:
                    reel.put(index, spare.read(str(index)))

    def write(
        self, blocked: Blocked, filmed: Filmed, times: Array, advance: Callable[[float], None]
    ) -> Iterator[Array]:
        """Write the footage with a frame for each of these times. Return each key's picture, at its
        own time.
        """
        clip = filmed.capture.clip
        reel, wanted = self._reel(clip), clip.nearest(times)
        keyed = clip.nearest(np.array([key.time for part in blocked.each() for key in part.keys]))
        self._recall(reel, key_of(filmed.key, blocked.stage.size))
        reel.fill(np.union1d(wanted, keyed), advance)
        shown = reel.held(wanted)
        reel.write_movie(blocked.folder / files.FOOTAGE, shown, exact_rate(blocked.blocking.timeline.fps))
        _store_spares(blocked.folder / files.SPARE_FRAMES, reel, shown)
        return reel.images(reel.held(keyed))


def _store_spares(path: Path, reel: Reel, shown: list[int]) -> None:
    others = sorted(set(reel.indices) - set(shown))
    with ZipFile(path, "w") as spare:
        spare.writestr(ZipInfo(CONTENTS), json.dumps({"shown": shown, "spare": others}))
        for index in others:
            spare.writestr(ZipInfo(str(index)), reel.get(index))
