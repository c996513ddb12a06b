"""The `refpipe` program. Commands import what they need when they run, so that it starts quickly."""

import re
import sys
from typing import Annotated

import typer

from refpipe import __version__
from refpipe.cli import addon, doctor, footage, results, serve

# Flags whose value may be left out: what a value looks like, and what stands in for it.
OPTIONAL_VALUES = {
    "--cycle": (r"-?[\d.]+", "true"),
    "--overlap": (r"[\d.]+([/,;][\d.]+)*", "true"),
    # An action's name, which is no flag, clip or result.
    "--into": (r"(?is)(?!-|.*\.(mp4|mov|m4v|mkv|avi|webm|mts|refpipe(:.*)?)/?$).+", "true"),
}

app = typer.Typer(
    help="Turn reference footage, or a few words, into a blocking pass on a character.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    footage.block,
    footage.check,
    footage.watch,
    results.splice,
    results.spline,
    results.review,
    results.cycle,
    results.export,
    addon.addon,
    doctor.doctor,
):
    app.command()(command)
app.command(hidden=True)(serve.serve)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"refpipe {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def with_values(arguments: list[str]) -> list[str]:
    """Give each flag whose value may be left out one, where it has none."""
    filled = list(arguments)
    for place, (argument, following) in enumerate(zip(arguments, [*arguments[1:], ""], strict=False)):
        if argument in OPTIONAL_VALUES and not re.fullmatch(OPTIONAL_VALUES[argument][0], following):
            filled[place] = f"{argument}={OPTIONAL_VALUES[argument][1]}"
    return filled


def main() -> None:
    app(with_values(sys.argv[1:]), prog_name="refpipe")
