"""What cannot be asked of several performers at once."""

from refpipe.core.errors import UsageError
from refpipe.results.result import Result
from refpipe.settings.corrections import KINDS
from refpipe.settings.model import Settings
from refpipe.settings.words import OBJECT

# Each moves or restyles one body by itself, which would part it from the others, or has only one rig in mind.
FOR_ONE = (
    *("cycle", "in_place", "exaggerate", "incline", "overlap", "load", "snap"),
    *("parts", "ground", "pose_assets"),
)


def check_rigs(rigs: int, performers: int) -> None:
    if rigs not in (1, performers):
        cast = "one performer is" if performers == 1 else f"{performers} performers are"
        raise UsageError(
            f"--rig is given {rigs} times, but {cast} blocked.",
            "Give one --rig for each, or one for all, and say who they are with --subject 1,2.",
        )


def check_for_several(settings: Settings) -> None:
    if settings.subjects:
        check_rigs(len(settings.rigs), len(settings.subjects))
    if not settings.is_several:
        return
    flags = [f"--{name.replace('_', '-')}" for name in FOR_ONE if getattr(settings, name)]
    flags += ["--into"] * (settings.into is not None) + ["--style textbook"] * (settings.style == "textbook")
    flags += [
        f"--touch {one}"
        for one in settings.touch
        if KINDS["touch"].read(str(one)).words[1].startswith(OBJECT)
    ]
    if flags:
        raise UsageError(
            f"{flags[0]} is for one performer, so it cannot go with --subject {settings.subject}.",
            "Leave it out, or block each by themselves with --subject N. Settings files count too.",
        )


def refuse_several(result: Result, what: str) -> Result:
    if result.cast:
        raise UsageError(
            f"{result.folder} has {len(result.cast)} performers, and {what} takes only one.",
            "Block the one that you want with --subject N, into another folder.",
        )
    return result
