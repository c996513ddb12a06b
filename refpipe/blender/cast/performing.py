"""One performer of several, as their rig performs among the others."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.shot.staging import Staging
from refpipe.body.together.recast import recast
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.rotations import heading
from refpipe.core.scene import Scene
from refpipe.core.skeleton import Body
from refpipe.results.blocked import Blocked
from refpipe.results.storage import load


@lru_cache(1)
def _recast(file: Path, _written: int, bodies: tuple[Body, ...]) -> tuple[Scene, list[Caution]]:
    return recast(load(file, Scene), bodies)


def among_others(rig: Rig, blocked: Blocked, staging: Staging | None) -> tuple[Performance, list[Caution]]:
    """Return the performance, which goes with the rig's object; and for the first, every touch that fails."""
    if not (staging and (troupe := staging.troupe)):
        raise UsageError(
            f"The action on '{rig.armature.name}' was not keyed with the other performers of this result.",
            "Assign the action that refpipe gave it, or a copy of that.",
        )
    file, metres, origin = blocked.folder / blocked.moves[0].motion_file, rig.rest.metres, troupe.origin
    whole, warnings = _recast(file, file.stat().st_mtime_ns, troupe.bodies)
    scene = Scene((whole.performers[blocked.performer],), whole.cameras).placed(
        origin.turn, origin.place, 1 / metres
    )
    performance = Performance(
        scene, blocked.blocking, blocked.options, origin.place[2] + whole.floor / metres
    )
    since = rig.rest.matrix @ np.linalg.inv(staging.carrier)
    return performance.placed(float(heading(since[:3, :3])), since[:3, 3]), warnings * (not blocked.performer)
