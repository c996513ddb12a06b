"""`refpipe cycle`: from a job to a result."""

from dataclasses import asdict, replace
from pathlib import Path

from refpipe.blocking.amend import Amendments, amended
from refpipe.blocking.segment import segment
from refpipe.core.blocking import Timeline
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.filmed.view import Solved
from refpipe.core.manner import DIALS
from refpipe.core.moves import PLAYED_ONCE
from refpipe.cycles.generate import SECONDS, standard_loop
from refpipe.cycles.loop import Loop
from refpipe.cycles.pace import is_running_speed
from refpipe.cycles.strides import loop_of, strides_to_loop
from refpipe.pipeline.cycle.move_set import MoveSet
from refpipe.pipeline.deliver.drafts import Draft, deliver
from refpipe.pipeline.jobs.brief_job import BriefJob
from refpipe.pipeline.project import Project
from refpipe.pipeline.styled_keys import (
    cycle_review,
    exaggeration,
    options_of,
    recorded,
    with_defaults,
)
from refpipe.results import result as files
from refpipe.results.blocked import Blocked, Move
from refpipe.results.result import Result
from refpipe.results.source import Source
from refpipe.results.storage import load, save
from refpipe.runtime.progress import Progress

KMH = 3.6  # in a metre a second


def _earlier_loop(earlier: Result) -> Loop:
    if (earlier.folder / files.LOOP).exists():
        return load(earlier.folder / files.LOOP, Loop)
    if not (earlier.folder / files.SOLVED).exists():
        raise UsageError(
            f"{earlier.folder} has lost its data folder, so --like cannot start from it.",
            "Make that result again.",
        )
    solved, settings = load(earlier.folder / files.SOLVED, Solved).scene.lead, earlier.settings
    strides, _ = strides_to_loop(
        solved, segment(solved, Timeline(1000), settings["action"])[0], settings["stride"], settings["lead"]
    )
    loop = loop_of(strides)
    return replace(loop, seconds=loop.seconds * settings["retime"])


def refuse_what_cannot_be(job: BriefJob, gait: str, names: list[str]) -> None:
    settings = job.settings
    if gait in PLAYED_ONCE and (settings.frames or job.seconds or settings.speed):
        loops = " and ".join(dict.fromkeys((PLAYED_ONCE[gait].leaves, PLAYED_ONCE[gait].enters)))
        raise UsageError(
            f"{gait} takes its length and its speed from the {loops} that it joins.",
            f'Say "fast" or "slow"; or describe a loop, and pass --moves {gait}.',
        )
    if level := [name for name in names if name not in (*SECONDS, "walk-back") and settings.incline]:
        raise UsageError(
            f"These moves are for level ground, so they cannot have an incline: {', '.join(level)}.",
            "Leave the incline out, and make the loops on the slope by themselves.",
        )
    if settings.keys_into and gait in PLAYED_ONCE:
        raise UsageError(
            f"--into and --parts write one plain cycle, and {gait} is played once.",
            "Make it by itself, and lay its action on an NLA track.",
        )


def _reading(job: BriefJob, gait: str, frames: int, fps: float) -> Caution:
    settings = job.settings
    facts = [
        gait,
        f"{frames} frames at {fps:.5g} fps",
        *(preset.name + f" x{amount:g}" * (amount != 1) for preset, amount in job.brief.styles),
    ]
    facts += [f"{job.brief.tempo:.3g} times as fast"] if job.brief.tempo != 1 else []
    facts += [f"on {settings.on}s"] if (settings.on or 1) > 1 else []
    facts += [f"like {job.earlier.folder.name}"] if job.earlier else []
    facts += [f"{KMH * settings.speed:.3g} km/h"] if settings.speed else []
    facts += ["{:.3g} kg, {}".format(*settings.load)] if settings.load else []
    facts += [f"{settings.incline:.3g}° incline"] if settings.incline else []
    facts += [f"hands {settings.hands}", "in place" if settings.in_place else "with root motion"]
    flags = [
        f"--{name.replace('_', '-')} {value:.3g}"
        for name, value in asdict(job.manner).items()
        if value != DIALS[name].default
    ]
    return Caution(
        "brief-read",
        f"The brief was read as: {'; '.join(facts)}.",
        f"Its dials: {' '.join(flags)}" * bool(flags),
    )


def from_brief(job: BriefJob, workshop: Path, project: Project, progress: Progress) -> Result:
    settings, fps = with_defaults(job.settings, True, "textbook"), project.fps
    job = replace(job, settings=settings)
    with progress.stage("Making the cycle"):
        loop = _earlier_loop(job.earlier) if job.earlier else None
        usual = "run" if settings.speed and is_running_speed(settings.speed, project.leg) else "walk"
        gait = settings.gait or ((job.earlier.source.gait or loop.action) if job.earlier and loop else usual)
        if loop is None or (gait in ("walk", "run") and gait != loop.action):
            loop = standard_loop("run" if gait == "run" else "walk")
        manner, warnings = exaggeration(settings, job.manner)
        made = MoveSet(job, gait, loop, manner, fps, project.leg)
        refuse_what_cannot_be(job, gait, made.names)
        shaped = [made[name] for name in made.names]
        blocking = amended(
            shaped[0].blocking, shaped[0].scene.lead, Amendments(settings.drop_key, settings.add_key)
        )
    save(workshop / files.LOOP, loop)
    for name in made.made.keys() - made.names:  # a move is fitted to its loops, written or not
        save(workshop / made.file_of(name), made[name].scene)
    first, *others = (Move(name, made[name].blocking, made.file_of(name)) for name in made.names)
    moves = replace(first, blocking=blocking), *others
    draft = Draft(
        job.text or gait,
        Blocked(workshop, moves, cycle_review(blocking), options_of(settings)),
        [one.scene for one in shaped],
        recorded(settings),
        Source(brief=job.text, gait=gait, style=job.manner, seconds=job.seconds),
        (*job.warnings, *warnings),
        [_reading(job, first.name, blocking.keys[-1].frame - blocking.keys[0].frame, fps), *made.notes],
    )
    return deliver(draft, project, progress)
