"""Search the footage for a stick, by way of an earlier result where there is one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from refpipe.core.contacts import Span
from refpipe.core.skeleton import Side
from refpipe.footage.decode import pictures
from refpipe.pipeline.reuse.archive import Archive, key_of
from refpipe.pipeline.shot.filmed import Filmed
from refpipe.results.files import digest
from refpipe.runtime.progress import Progress

if TYPE_CHECKING:
    from refpipe.correcting.props.lines import Lines

LINES = "data/lines-{}.npz"


@dataclass(frozen=True)
class StickLines:
    filmed: Filmed
    archive: Archive
    progress: Progress

    def of(self, sides: Sequence[Side], span: Span) -> "Lines | None":
        """Return the lines that run from these hands, if the performer is seen in this span."""
        from refpipe.correcting.props import lines

        clip, track = self.filmed.capture.clip, self.filmed.capture.track
        rows = np.flatnonzero(track.seen & span.covers(track.times))
        if not len(rows):
            return None

        def search() -> lines.Lines:
            with self.progress.stage("Finding the stick") as advance:
                return lines.find_lines(clip, partial(pictures, clip), track, sides, rows, advance)

        key = key_of(self.filmed.key, sides, rows[[0, -1]].tolist(), digest(Path(lines.__file__)))
        return self.archive.value(key, LINES.format(key[:8]), lines.Lines, search)
