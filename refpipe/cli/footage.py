"""The commands that read footage: block, check and watch."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from refpipe.cli.flags import Jobs, Json, JsonProgress, Timeout, Verbose, given, with_settings
from refpipe.cli.results import conclude
from refpipe.cli.terminal import STRICT_STATUS, Terminal, session
from refpipe.core.errors import UsageError
from refpipe.runtime.blender import drop_early
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve

if TYPE_CHECKING:
    from refpipe.batch.isolation import Outcome

CHECK_FLAGS = (
    "fps",
    "strict",
    "start",
    "end",
    "subject",
    "slowmo",
    "mirror",
    "rotate",
    "image_fps",
    "model_dir",
    "retime",
)
MOST_NEEDED = (
    "rig",
    "out",
    "fps",
    "start",
    "end",
    "interpolation",
    "follow_edits",
    "touch",
    "view",
    "export",
)
STALL_SECONDS = 600


class _Tally:
    """Shows many clips as they run and finish."""

    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.outcomes: dict[Path, Outcome] = {}

    def progress(self, clip: Path, stage: str, share: float) -> None:
        self.terminal.progress(stage, share, clip.name)

    def queue(self, clips: list[Path]) -> None:
        names = ", ".join(clip.name for clip in clips[:5]) + ", ..." * (len(clips) > 5)
        self.terminal.progress(f"{len(clips)} in the queue: {names}" if clips else "Waiting for clips")

    def outcome(self, outcome: "Outcome") -> None:
        self.terminal.end_progress(outcome.clip.name)
        self.outcomes[outcome.clip] = outcome
        if outcome.status == "done":
            self.terminal.say(f"done: {outcome.clip.name} -> {outcome.folder}", "green")
            if outcome.doubtful_keys:
                self.terminal.say(
                    f"      {outcome.doubtful_keys} of its keys are doubtful, with ? on their markers"
                )
            self.terminal.cautions(outcome.warnings, outcome.notes)
        elif outcome.status == "failed":
            self.terminal.say(f"failed: {outcome.clip.name}: {outcome.cause} {outcome.remedy}", "red")
        else:
            self.terminal.say(f"{outcome.status}: {outcome.clip.name}: {outcome.cause}")

    def finish(self, judged: bool = True) -> None:
        outcomes = list(self.outcomes.values())
        done, failed, skipped = (
            [o for o in outcomes if o.status == status] for status in ("done", "failed", "skipped")
        )
        warned = [outcome for outcome in done if outcome.warnings]
        self.terminal.say(
            f"{len(done)} blocked ({len(warned)} with warnings), {len(failed)} failed, {len(skipped)} "
            "skipped."
        )
        for outcome in failed:
            self.terminal.say(f"  failed: {outcome.clip}")
        status = 1 if failed else STRICT_STATUS if any(outcome.strict for outcome in warned) else 0
        self.terminal.finish({"clips": [asdict(outcome) for outcome in outcomes]}, status * judged)


@with_settings(Settings, leading=MOST_NEEDED)
def block(
    clips: Annotated[
        list[Path], typer.Argument(metavar="CLIP...", help="Videos, numbered images, or folders of clips")
    ],
    jobs: Jobs = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the clips on this Dask cluster")
    ] = None,
    timeout: Timeout = STALL_SECONDS,
    as_json: Json = False,
    json_progress: JsonProgress = False,
    verbose: Verbose = False,
    **flags: Any,
) -> None:
    """Turn footage into key poses on a rig."""
    with session(as_json, verbose, json_progress) as terminal:
        from refpipe import api
        from refpipe.footage.files import is_sequence, matching

        clips = [clip for path in clips for clip in matching(path)]
        if len(clips) == 1 and not scheduler and (not clips[0].is_dir() or is_sequence(clips[0])):
            conclude(
                terminal, api.block(clips[0], on_progress=terminal.progress, verbose=verbose, **given(flags))
            )
        from refpipe.batch import many
        from refpipe.batch.isolation import Runner

        drop_early()  # each worker has a Blender of its own
        tally, runner, work = (
            _Tally(terminal),
            Runner(timeout, verbose),
            many.requests_for(clips, given(flags)),
        )
        for outcome in (
            many.on_cluster(work, runner, scheduler)
            if scheduler
            else many.here(work, runner, jobs, tally.progress)
        ):
            tally.outcome(outcome)
        tally.finish()


@with_settings(Settings, CHECK_FLAGS)
def check(
    clip: Annotated[Path, typer.Argument(help="A video, or numbered images")],
    as_json: Json = False,
    verbose: Verbose = False,
    **flags: Any,
) -> None:
    """Say in seconds whether footage is good enough."""
    with session(as_json, verbose) as terminal:
        from refpipe import api
        from refpipe.footage.files import matching

        clip, *others = matching(clip)
        if others:
            raise UsageError(f"That is {len(others) + 1} clips.", "Check one at a time.")
        verdict, picture = api.check(clip, on_progress=terminal.progress, **given(flags)), None
        terminal.cautions(verdict.warnings, verdict.notes)
        if verdict.people_png:
            from tempfile import mkdtemp

            picture = Path(mkdtemp(prefix="refpipe-")) / "people.png"
            picture.write_bytes(verdict.people_png)
            terminal.say(f"The people are numbered in {picture}")
        found = verdict.measurements
        judgement = "can be blocked, but see above" if verdict.warnings else "is good to block"
        terminal.say(
            f"{clip.name} {judgement}: {found['footage_seconds']:g} s at {found['footage_fps']:g} fps, "
            f"subject {found['subject_px']} px tall.",
            "bold",
        )
        document = {"clip": clip, "ok": not verdict.warnings, "measurements": found, "people": picture}
        document |= {
            "warnings": [asdict(warning) for warning in verdict.warnings],
            "notes": [asdict(note) for note in verdict.notes],
        }
        terminal.finish(
            document, STRICT_STATUS * bool(verdict.warnings and resolve(Settings, clip, given(flags)).strict)
        )


@with_settings(Settings)
def watch(
    folder: Annotated[Path, typer.Argument(help="The folder that clips are dropped into")],
    once: Annotated[bool, typer.Option("--once", help="Block what is there, and exit")] = False,
    settle: Annotated[
        float,
        typer.Option(min=0, metavar="SECONDS", help="How long a file must be unchanged to count as copied"),
    ] = 2,
    poll: Annotated[
        bool, typer.Option("--poll", help="Only poll, for a drive on which change events fail")
    ] = False,
    jobs: Jobs = 1,
    timeout: Timeout = STALL_SECONDS,
    as_json: Json = False,
    verbose: Verbose = False,
    **flags: Any,
) -> None:
    """Block every clip that is dropped into a folder."""
    with session(as_json, verbose) as terminal:
        from refpipe.batch.isolation import Runner
        from refpipe.batch.watch import Watcher

        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder.", "Give the folder that clips are dropped into.")
        tally = _Tally(terminal)
        watcher = Watcher(
            Path(os.path.abspath(folder)), given(flags), Runner(timeout, verbose), jobs, settle, tally
        )
        terminal.say(f"Watching {folder}." + " Ctrl-C stops." * (not once))
        try:
            watcher.run(once, poll)
        except KeyboardInterrupt:
            if once:
                raise
            terminal.say("Stopped.")
        tally.finish(judged=once)
