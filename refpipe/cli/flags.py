"""Flags, made from the settings so that the two cannot differ."""

import inspect
from collections.abc import Callable, Collection, Sequence
from copy import copy
from typing import Annotated, Any, get_args

import typer

from refpipe.settings.corrections import KINDS
from refpipe.settings.model import Common, choices

REPEATABLE = {"rig", "subject", "export", "exaggerate", "slowmo", "view", "view_offset", *KINDS}

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout")]
JsonProgress = Annotated[
    bool, typer.Option("--json-progress", help="Report progress on stderr as JSON, a line each")
]
Verbose = Annotated[
    bool, typer.Option("--verbose", "-v", help="Show the libraries' own logs, and tracebacks")
]
BlenderProgram = Annotated[str | None, typer.Option(metavar="PROGRAM", help="Blender, if it is not found")]
Jobs = Annotated[
    int, typer.Option("--jobs", "-j", min=1, max=64, metavar="N", help="How many clips to block at once")
]
Timeout = Annotated[
    float,
    typer.Option(
        min=1, metavar="SECONDS", help="With many clips, give up on one that makes no progress for this long"
    ),
]


def _parameter(model: type[Common], name: str, leads: bool) -> inspect.Parameter:
    field = model.model_fields[name]
    extra: Any = field.json_schema_extra
    flag, allowed = f"--{name.replace('_', '-')}", choices(model, name)
    is_switch = field.annotation in (bool, bool | None)
    option = typer.Option(
        None,
        f"{flag}/--no-{flag[2:]}" if is_switch else flag,
        help=field.description,
        metavar=extra["metavar"] or "|".join(allowed) or None,
        rich_help_panel=None if leads else extra["group"],
        show_default=False,
        autocompletion=(lambda: allowed) if allowed and not extra["metavar"] else None,
    )
    kind = bool if is_switch else list[str] if name in REPEATABLE else str
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=kind | None)


def _further_down(parameter: inspect.Parameter) -> inspect.Parameter:
    """Take one of a command's own options out of the first panel of its help."""
    kind, option = get_args(parameter.annotation)
    option = copy(option)
    option.rich_help_panel = "Running"
    return parameter.replace(annotation=Annotated[kind, option], kind=parameter.KEYWORD_ONLY)


def with_settings[F: Callable[..., None]](
    model: type[Common], only: Collection[str] = (), leading: Sequence[str] = ()
) -> Callable[[F], F]:
    """Give a command a flag for each setting. It gets them, unchecked, in its `**flags`.

    Its help starts with any that are `leading`, and then ends with its own options.
    """

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        names = dict.fromkeys([*leading, *(name for name in model.model_fields if not only or name in only)])
        added = [_parameter(model, name, name in leading) for name in names]
        last = [one for one in own if leading and one.default is not one.empty]
        parameters = [*(one for one in own if one not in last), *added, *map(_further_down, last)]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ |= {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None and value != []}
