"""The commands that need no footage: cycle, splice, spline, review and export."""

import os
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from refpipe.cli.flags import BlenderProgram, Json, JsonProgress, Verbose, given, with_settings
from refpipe.cli.terminal import STRICT_STATUS, Terminal, session
from refpipe.core.errors import RefpipeError, SetupError
from refpipe.runtime.installed_blender import find_blender
from refpipe.settings.model import Common, CycleSettings
from refpipe.settings.splice import SPLICE_FLAGS

if TYPE_CHECKING:
    from refpipe.core.blocking import Blocking
    from refpipe.results.result import Result

Out = Annotated[Path, typer.Argument(metavar="OUT", help="A folder that refpipe wrote")]


def _summary(blocking: "Blocking", found: dict[str, Any]) -> str:
    facts = [
        f"{len(blocking.keys)} keys on frames {blocking.keys[0].frame}-{blocking.keys[-1].frame} at "
        f"{blocking.timeline.fps:.5g} fps"
    ]
    if "cadence_spm" in found and blocking.action != "other":
        facts.append(
            f"{found['cadence_spm']:g} steps a minute, {found['speed_kmh']:g} km/h ({found['speed_mps']:g} "
            "m/s)"
        )
    if doubtful := sum(key.doubtful for key in blocking.keys):
        facts.append(f"{doubtful} with a ? on their markers")
    action = {"other": "Action"}.get(blocking.action, blocking.action.capitalize()) + " cycle" * bool(
        blocking.cycle_frames
    )
    return f"{action}: {'; '.join(facts)}."


def conclude(terminal: Terminal, result: "Result") -> None:
    """Report a new result, and exit."""
    terminal.end_progress()
    terminal.cautions(result.warnings, result.notes, result.frames_of)
    for number, part in enumerate(result.each()):
        subject = result.subjects[number] if result.cast else None
        terminal.checks(part.blocking, f"{subject}/" if subject else "")
        summary = _summary(part.blocking, {} if number else result.measurements)  # those are the first's
        terminal.say(f"Subject {subject}. {summary}" if subject else summary, "bold")
    if others := [move.name for move in result.moves[1:]]:
        named = " and ".join(filter(None, [", ".join(others[:-1]), others[-1]]))
        terminal.say(f"The set also has {named}, which the sheet and the report do not show.")
    terminal.say(f"Wrote {result.folder}")
    terminal.finish(
        result.to_json() | {"out": result.folder},
        STRICT_STATUS * bool(result.warnings and result.options.strict),
    )


@with_settings(CycleSettings)
def cycle(
    brief: Annotated[
        list[str] | None, typer.Argument(metavar="BRIEF", help='Such as "40-frame heavy walk"')
    ] = None,
    as_json: Json = False,
    verbose: Verbose = False,
    **flags: Any,
) -> None:
    """Make a walk, a run or an idle from words."""
    with session(as_json, verbose) as terminal:
        from refpipe import api

        conclude(
            terminal,
            api.cycle(" ".join(brief or []), on_progress=terminal.progress, verbose=verbose, **given(flags)),
        )


@with_settings(Common, SPLICE_FLAGS)
def splice(
    takes: Annotated[
        list[str],
        typer.Argument(metavar="OUT[:START:END]...", help="Results, each with the frames of it to use"),
    ],
    as_json: Json = False,
    json_progress: JsonProgress = False,
    verbose: Verbose = False,
    **flags: Any,
) -> None:
    """Join stretches of results into one action."""
    with session(as_json, verbose, json_progress) as terminal:
        from refpipe import api

        conclude(terminal, api.splice(*takes, on_progress=terminal.progress, verbose=verbose, **given(flags)))


def spline(out: Out, as_json: Json = False, verbose: Verbose = False) -> None:
    """Spline the saved blocking, with your edits, into splined.blend."""
    with session(as_json, verbose) as terminal:
        from refpipe import api

        terminal.progress("Splining")
        splined = api.spline(out, verbose=verbose)
        terminal.cautions((), splined.notes)
        terminal.say(f"Wrote {splined.file}")
        terminal.finish({"files": [splined.file], "notes": [vars(note) for note in splined.notes]})


def review(
    out: Out,
    render: Annotated[
        bool, typer.Option("--render", help="Write review.mp4 instead. Needs no Blender and no OpenGL")
    ] = False,
    blender: BlenderProgram = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Open a result in Blender's sequencer."""
    with session(as_json, verbose) as terminal:
        from refpipe.results.result import load_result

        result = load_result(out)
        if render:
            from refpipe.pipeline.commands.review_movie import render_review

            movie, notes = render_review(result, terminal.progress, verbose)
            terminal.cautions((), notes)
            terminal.say(f"Wrote {movie}")
            terminal.finish({"files": [movie], "notes": [vars(note) for note in notes]})
        if not result.blend.is_file():
            raise RefpipeError(f"{result.blend} is missing.", "Block the clip again.")
        program, log = find_blender(blender).program, None if verbose else subprocess.DEVNULL
        try:
            started = subprocess.Popen(
                [program, os.path.abspath(result.blend)],
                stdin=subprocess.DEVNULL,
                stdout=2 if verbose else log,
                stderr=log,
                start_new_session=True,
            )
            if status := started.wait(2):
                raise SetupError(
                    f"{program} stopped at once, with status {status}.",
                    "Run again with --verbose to see why, or use --render.",
                )
        except subprocess.TimeoutExpired:
            pass  # it is up, and outlives this command
        except OSError as error:
            raise SetupError(
                f"{program} cannot be run: {error.strerror}.",
                "Give the path of Blender itself with --blender.",
            ) from error
        terminal.say(f"Opened {result.blend} in {program}")
        terminal.finish({"blender": program, "files": [result.blend]})


def export(
    results: Annotated[list[Path], typer.Argument(metavar="OUT...", help="Folders that refpipe wrote")],
    file: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Write this file, with each action as a named animation"),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format", metavar="FORMATS", help="Any of glb, fbx, bvh. Default: as --out ends, or glb"
        ),
    ] = None,
    fps: Annotated[
        str | None, typer.Option(metavar="RATE", help="Bake at this rate. Default: the project's")
    ] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Take the travel out")] = False,
    root_bone: Annotated[
        bool,
        typer.Option("--root-bone", help="Put the travel and the turn on a root, added if there is none"),
    ] = False,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Bake the saved .blend, with your edits, for an engine or Maya."""
    with session(as_json, verbose) as terminal:
        from refpipe import api

        terminal.progress("Exporting")
        exported = api.export(
            results,
            formats or (),
            file=file,
            fps=fps,
            in_place=in_place,
            root_bone=root_bone,
            verbose=verbose,
        )
        terminal.cautions((), exported.notes)
        for path in exported.files:
            terminal.say(f"Wrote {path}")
        terminal.finish({"files": exported.files, "notes": [vars(note) for note in exported.notes]})
