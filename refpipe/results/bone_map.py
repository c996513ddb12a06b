"""Which file holds the bone map that a result was made with."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath

from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.results.plan import Plan
from refpipe.results.result import BONE_MAP


def _moved_with(folder: Path, recorded: str) -> Path | None:
    """Find a file of a project that has moved: the nearest whose path ends most like the recorded one."""
    parts = PureWindowsPath(recorded).parts[1:]  # which reads either kind of slash
    endings = [Path(*parts[start:]) for start in range(len(parts))]
    places = (above / ending for above in (folder, *folder.parents) for ending in endings)
    return next(filter(Path.is_file, places), None)


def with_own_bone_map(plan: Plan) -> tuple[Plan, list[Caution]]:
    """Point a plan at its result's own copy of the map. A result of release 0.1.0 has none."""
    if not (recorded := plan.options.bone_map):
        return plan, []
    notes = []
    if (path := next(filter(Path.is_file, (plan.folder / BONE_MAP, Path(recorded))), None)) is None:
        advice = f"Copy the map that the result was made with to {plan.folder / BONE_MAP}."
        if (path := _moved_with(plan.folder, recorded)) is None:
            raise RefpipeError(f"The result's bone map is no longer at {recorded}.", advice)
        message = f"The bone map is no longer at {recorded}, so {path} was used."
        notes.append(Caution("bone-map-moved", message, advice))
    return replace(plan, options=replace(plan.options, bone_map=str(path))), notes
