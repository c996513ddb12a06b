"""Which file holds the bone map that a result was made with."""

from dataclasses import replace

from refpipe.core.errors import RefpipeError
from refpipe.results.blocked import Plan
from refpipe.results.places import relocated
from refpipe.results.result import BONE_MAP


def with_bone_map(plan: Plan) -> Plan:
    """Point a plan at its result's own copy of the map, or else at the user's."""
    if not (recorded := plan.options.bone_map):
        return plan
    copy = plan.folder / BONE_MAP
    if not (path := copy if copy.is_file() else relocated(recorded, plan.folder)).is_file():
        raise RefpipeError(
            f"The result's bone map is no longer at {recorded}.",
            f"Copy the map that the result was made with to {copy}.",
        )
    return replace(plan, options=replace(plan.options, bone_map=str(path)))
