"""Which file holds the bone map that a result was made with."""

from dataclasses import replace

from refpipe.core.errors import RefpipeError
from refpipe.results.blocked import Blocked
from refpipe.results.places import relocated
from refpipe.results.result import BONE_MAP


def with_bone_map[B: Blocked](blocked: B) -> B:
    """Point a blocking at its result's own copy of the map, or else at the user's."""
    if not (recorded := blocked.options.bone_map):
        return blocked
    copy = blocked.folder / BONE_MAP
    if not (path := copy if copy.is_file() else relocated(str(recorded), blocked.folder)).is_file():
        raise RefpipeError(
            f"The result's bone map is no longer at {recorded}.",
            f"Copy the map that the result was made with to {copy}.",
        )
    return replace(blocked, options=replace(blocked.options, bone_map=path))
