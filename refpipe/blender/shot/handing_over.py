"""A move that is played once, as a rig performs it between its loops."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.protocol import Rig
from refpipe.body.clearance import Bulk
from refpipe.body.handover import handed_over
from refpipe.body.reproportion import reproportioned
from refpipe.core.motion import Motion
from refpipe.core.moves import Handover
from refpipe.core.scene import Scene
from refpipe.core.skeleton import Body
from refpipe.results.storage import load


@lru_cache(maxsize=3)
def _fitted(file: Path, _written: int, body: Body, bulk: Bulk) -> Motion:
    """Return a loop on a character, as `Performance.of` has it. Eight moves share three loops."""
    loop = load(file, Scene).lead
    return reproportioned(loop.placed(scale=body.leg / loop.body.leg), body, bulk, only_steps=True)


def between_its_loops(rig: Rig, performance: Performance, handover: Handover, folder: Path) -> Performance:
    """The result is the same whether or not those loops are keyed too."""
    rest, (turn, place) = rig.rest, Performance.place_of(rig.rest, performance.options)
    first, last = (
        _fitted(
            file,
            file.stat().st_mtime_ns if file.exists() else 0,
            rest.real_body,
            rest.bulk.scaled(rest.metres),
        )
        for file in (folder / name for name in handover.motions)
    )
    move = performance.motion.placed(offset=-place).placed(-turn, scale=rest.metres)
    seconds = performance.blocking.keys[-1].pose_time
    frame = performance.options.on / performance.blocking.timeline.fps
    move, way = handed_over(move, seconds, (first, last), handover.seconds, np.radians(handover.turn), frame)
    way = replace(way, gone=way.gone / rest.metres, is_on_root=rig.root is not None).placed(turn, place)
    return replace(
        performance, scene=performance.scene.with_lead(move.placed(turn, place, 1 / rest.metres)), way=way
    )
