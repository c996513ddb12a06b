"""`refpipe cycle`: from an order to a result."""

from dataclasses import asdict, replace
from pathlib import Path

from refpipe.blocking.segment import amended, segment
from refpipe.core.blocking import Timeline, exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.manner import DIALS, Manner
from refpipe.cycles.generate import SECONDS, standard_loop, usual_frames
from refpipe.cycles.lengths import check_length
from refpipe.cycles.loop import Loop, load_loop, save_loop, symmetric
from refpipe.cycles.pace import is_running_speed
from refpipe.cycles.strides import loop_from
from refpipe.pipeline.brief_job import Order
from refpipe.pipeline.deliver import deliver
from refpipe.pipeline.gaits import standing, stepping
from refpipe.pipeline.project import Studio
from refpipe.pipeline.styled_keys import CYCLE_PICTURE, Shaped, exaggeration, recorded, shaped_cycle
from refpipe.results import result as files
from refpipe.results.result import Result, Stage, Take
from refpipe.results.storage import load_motion
from refpipe.runtime.progress import Progress

GAITS = ("walk", "run", "idle")


def _earlier_loop(earlier: Result) -> Loop:
    if (earlier.folder / files.LOOP).exists():
        return load_loop(earlier.folder / files.LOOP)
    if not (earlier.folder / files.SOLVED).exists():
        raise UsageError(
            f"{earlier.folder} has lost its data folder, so --like cannot start from it.",
            "Make that result again.",
        )
    solved, settings = load_motion(earlier.folder / files.SOLVED), earlier.settings
    loop = loop_from(
        solved, segment(solved, Timeline(1000), settings["action"])[0], settings["stride"], settings["lead"]
    )[0]
    return replace(loop, seconds=loop.seconds * settings["retime"])


def _frames_asked(order: Order, fps: float) -> int | None:
    frames, seconds = order.settings.frames, order.brief.seconds
    if seconds is None:
        return frames
    on = order.settings.on or 1
    timed = on * round(seconds * fps / on)
    if order.brief.settings.get("frames", timed) != timed:
        raise UsageError(
            f"{frames} frames at {fps:.5g} fps do not last {seconds:g} s.",
            f"Ask for {timed} frames, or leave the seconds out.",
        )
    if not 8 <= timed <= 600:
        raise UsageError(
            f"A cycle of {seconds:g} s is {timed} frames.",
            f"It can be from {8 / fps:.2f} to {600 / fps:.3g} s.",
        )
    return timed


def make_take(
    order: Order, gait: str, loop: Loop, style: Manner, fps: float, rig_leg: float | None, is_main: bool
) -> Shaped:
    """Make one gait. In a set, the length and the speed that were asked for belong to the main one."""
    settings, lead = order.settings, order.settings.lead or "L"
    frames, on = _frames_asked(order, fps) if is_main else None, settings.on or 1
    if frames:
        check_length(frames, on)
    if gait == "idle":
        frames = frames or usual_frames(SECONDS["idle"], style, fps, on)
        motion = standing(loop.body, style, frames, fps, lead)
        return shaped_cycle(
            motion, frames, fps, "other", settings.model_copy(update={"incline": None}), "textbook", False, on
        )
    loop = loop if loop.action == gait else standard_loop(gait)
    # In a set both contacts must agree in phase, which only an even stride does.
    loop = symmetric(loop) if settings.symmetric or settings.set else loop
    speed = settings.speed if is_main else None
    motion, frames = stepping(loop, style, frames, fps, lead, speed, rig_leg, on)
    return shaped_cycle(motion, frames, fps, loop.action, settings, "textbook", False, on)


def _reading(order: Order, gait: str, frames: int, fps: float) -> Caution:
    settings = order.settings
    facts = [
        gait,
        f"{frames} frames at {fps:.5g} fps",
        *(preset.name + f" x{amount:g}" * (amount != 1) for preset, amount in order.brief.styles),
    ]
    facts += [f"{order.brief.tempo:.3g} times as fast"] if order.brief.tempo != 1 else []
    facts += [f"on {settings.on}s"] if settings.on else []
    facts += [f"like {order.earlier.folder.name}"] if order.earlier else []
    facts += [f"{3.6 * settings.speed:.3g} km/h"] if settings.speed else []
    facts += ["{:.3g} kg, {}".format(*settings.load)] if settings.load else []
    facts += [f"{settings.incline:.3g}° incline"] if settings.incline else []
    facts += [f"hands {settings.hands}", "in place" if settings.in_place else "with root motion"]
    flags = [
        f"--{name.replace('_', '-')} {value:.3g}"
        for name, value in asdict(order.style).items()
        if value != DIALS[name].default
    ]
    return Caution(
        "brief-read",
        f"The brief was read as: {'; '.join(facts)}.",
        f"Its dials: {' '.join(flags)}" * bool(flags),
    )


def build_cycle(order: Order, workshop: Path, studio: Studio, progress: Progress) -> Result:
    settings, fps = order.settings, float(exact_rate(studio.fps))
    with progress.stage("Making the cycle"):
        loop = _earlier_loop(order.earlier) if order.earlier else None
        usual = "run" if settings.speed and is_running_speed(settings.speed, studio.leg) else "walk"
        gait = settings.gait or (
            order.earlier.source.get("gait", loop.action) if order.earlier and loop else usual
        )
        if loop is None or gait not in (loop.action, "idle"):
            loop = standard_loop("walk" if gait == "idle" else gait)
        style, warnings = exaggeration(settings, order.style)
        gaits = [gait, *(other for other in GAITS if other != gait and settings.set)]
        shaped = [make_take(order, name, loop, style, fps, studio.leg, name == gait) for name in gaits]
        blocking = amended(shaped[0].blocking, shaped[0].motion, settings.add_key, settings.drop_key)
    save_loop(workshop / files.LOOP, loop)
    others = (
        Take(name, other.blocking, f"data/motion-{name}.npz")
        for name, other in zip(gaits[1:], shaped[1:], strict=True)
    )
    result = Result(
        workshop,
        (Take(gait, blocking), *others),
        Stage(blocking.keys[0].frame, blocking.keys[-1].frame - 1, CYCLE_PICTURE),
        recorded(settings, True, "textbook"),
        warnings=(*order.warnings, *warnings),
        notes=(_reading(order, gait, blocking.cycle_frames or 0, fps),),
        source={"brief": order.text, "gait": gait, "style": asdict(order.style)},
    )
    return deliver(result, [one.motion for one in shaped], order.text or gait, None, studio, progress)
