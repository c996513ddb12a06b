"""`refpipe cycle`: from a job to a result."""

from dataclasses import asdict, replace
from pathlib import Path

from refpipe.blocking.amend import Amendments, amended
from refpipe.blocking.segment import segment
from refpipe.core.blocking import Timeline
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.filmed.view import Solved
from refpipe.core.manner import DIALS, Manner
from refpipe.cycles.generate import SECONDS, standard_loop, usual_frames
from refpipe.cycles.lengths import check_length
from refpipe.cycles.loop import Loop, symmetric
from refpipe.cycles.pace import is_running_speed
from refpipe.cycles.strides import loop_of, strides_to_loop
from refpipe.pipeline.cycle.gaits import standing, stepping
from refpipe.pipeline.deliver.drafts import Draft, deliver
from refpipe.pipeline.jobs.brief_job import BriefJob
from refpipe.pipeline.project import Project
from refpipe.pipeline.styled_keys import (
    Shaped,
    cycle_review,
    exaggeration,
    options_of,
    recorded,
    shaped_cycle,
    with_defaults,
)
from refpipe.results import result as files
from refpipe.results.blocked import Blocked, Move
from refpipe.results.result import Result
from refpipe.results.source import Source
from refpipe.results.storage import load, save
from refpipe.runtime.progress import Progress
from refpipe.settings.model import LONGEST_CYCLE, SHORTEST_CYCLE

KMH = 3.6  # in a metre a second
GAITS = ("walk", "run", "idle")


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


def _frames_asked(job: BriefJob, fps: float) -> int | None:
    frames, seconds = job.settings.frames, job.seconds
    if seconds is None:
        return frames
    on = job.settings.on or 1
    timed = on * round(seconds * fps / on)
    if job.brief.settings.get("frames", timed) != timed:
        raise UsageError(
            f"{frames} frames at {fps:.5g} fps do not last {seconds:g} s.",
            f"Ask for {timed} frames, or leave the seconds out.",
        )
    if not SHORTEST_CYCLE <= timed <= LONGEST_CYCLE:
        raise UsageError(
            f"A cycle of {seconds:g} s is {timed} frames.",
            f"It can be from {SHORTEST_CYCLE / fps:.2f} to {LONGEST_CYCLE / fps:.3g} s.",
        )
    return timed


def make_move(
    job: BriefJob, gait: str, loop: Loop, manner: Manner, fps: float, rig_leg: float | None, is_main: bool
) -> Shaped:
    """Make one gait. In a set, the length and the speed that were asked for belong to the main one."""
    settings, lead = job.settings, job.settings.lead or "L"
    frames, on = _frames_asked(job, fps) if is_main else None, settings.on or 1
    if frames:
        check_length(frames, on)
    if gait == "idle":
        frames = frames or usual_frames(SECONDS["idle"], manner, fps, on)
        motion = standing(loop.body, manner, frames, fps, lead)
        return shaped_cycle(
            motion, frames, fps, "other", settings.model_copy(update={"incline": None}), False, on
        )
    loop = loop if loop.action == gait else standard_loop(gait)
    # In a set both contacts must agree in phase, which only an even stride does.
    loop = symmetric(loop) if settings.symmetric or settings.set else loop
    speed = settings.speed if is_main else None
    motion, frames = stepping(loop, manner, frames, fps, lead, speed, rig_leg, on)
    return shaped_cycle(motion, frames, fps, loop.action, settings, False, on)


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
        if loop is None or gait not in (loop.action, "idle"):
            loop = standard_loop("walk" if gait == "idle" else gait)
        manner, warnings = exaggeration(settings, job.manner)
        gaits = [gait, *(other for other in GAITS if other != gait and settings.set)]
        shaped = [make_move(job, name, loop, manner, fps, project.leg, name == gait) for name in gaits]
        blocking = amended(
            shaped[0].blocking, shaped[0].scene.lead, Amendments(settings.drop_key, settings.add_key)
        )
    save(workshop / files.LOOP, loop)
    others = (
        Move(name, other.blocking, f"data/motion-{name}.npz")
        for name, other in zip(gaits[1:], shaped[1:], strict=True)
    )
    draft = Draft(
        job.text or gait,
        Blocked(workshop, (Move(gait, blocking), *others), cycle_review(blocking), options_of(settings)),
        [one.scene for one in shaped],
        recorded(settings),
        Source(brief=job.text, gait=gait, style=job.manner, seconds=job.seconds),
        (*job.warnings, *warnings),
        [_reading(job, gait, blocking.cycle_frames or 0, fps)],
    )
    return deliver(draft, project, progress)
