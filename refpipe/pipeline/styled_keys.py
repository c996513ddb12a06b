"""From a motion to the motion that is keyed: style, loop, weight and overlap, then its keys."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from refpipe.blocking.cycle import cycle_keys, to_human_tempo
from refpipe.blocking.segment import segment
from refpipe.body.load import Load
from refpipe.core.blocking import Action, Blocking, Timeline
from refpipe.core.caution import Caution
from refpipe.core.manner import DIALS, Manner
from refpipe.core.motion import Motion
from refpipe.core.options import Options
from refpipe.core.scene import Scene
from refpipe.cycles.lengths import FEWEST_POSES, even_length
from refpipe.results.blocked import ReviewSpan
from refpipe.settings.model import EXAGGERATED, Common, Settings

CYCLE_PICTURE = (960, 540)
# Under an overall --exaggerate the stride grows only by this power of it: legs have a limit.
STRIDE_POWER = 0.2
LONGEST_STRIDE = 1.45  # times the filmed one: beyond it the feet cannot stay planted
FURTHEST_PUSH = 3.0  # times a pose's lean and lunge: any further, and it is another pose
# --overlap delays by a share of the time between keys: this many seconds with no keys, and at most this many.
USUAL_BEAT, LONGEST_BEAT = 0.25, 0.4


@dataclass(frozen=True)
class Shaped:
    scene: Scene
    blocking: Blocking
    warnings: list[Caution] = field(default_factory=list)
    notes: list[Caution] = field(default_factory=list)


def cycle_review(blocking: Blocking) -> ReviewSpan:
    """A cycle's last key repeats its first, so the review stops a frame short of it."""
    return ReviewSpan(blocking.keys[0].frame, blocking.keys[-1].frame - 1, CYCLE_PICTURE)


def with_defaults[S: Common](settings: S, cyclic: bool, usual_style: str) -> S:
    """Fill in the defaults that depend on the job."""
    interpolation = settings.interpolation or ("spline" if cyclic or settings.overlap else "stepped")
    if (getattr(settings, "on", None) or 1) > 1:  # the poses that are held are those of the spline
        interpolation = "spline"
    return settings.model_copy(
        update={"interpolation": interpolation, "style": settings.style or usual_style}
    )


def options_of(settings: Common) -> Options:
    given = {option.name: getattr(settings, option.name, None) for option in fields(Options)}
    return Options(**{name: value for name, value in given.items() if value is not None})


def recorded(settings: Common) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude={"out", "model_dir", "again"})


def exaggeration(settings: Common, manner: Manner | None = None) -> tuple[Manner, list[Caution]]:
    """Multiply a manner by --exaggerate, as far as each dial goes."""
    asked, manner = settings.exaggerate or {}, manner or Manner()
    overall = asked.get("all", 1.0)
    factors = {
        dial: overall**STRIDE_POWER if dial == "step_length" else overall for dial in EXAGGERATED.values()
    }
    factors |= {EXAGGERATED[name]: factor for name, factor in asked.items() if name != "all"}
    values, warnings = {}, []
    for dial, factor in factors.items():
        low, high = DIALS[dial].metadata["range"]
        wanted = getattr(manner, dial) * factor
        values[dial] = float(
            np.clip(wanted, low, max(LONGEST_STRIDE, manner.step_length) if dial == "step_length" else high)
        )
        if values[dial] != wanted:
            message = (
                f"The {dial.replace('_', ' ')} cannot be {wanted:.3g} times as large with the feet "
                f"planted, so it is {values[dial]:.3g} times."
            )
            warnings.append(
                Caution("exaggeration-limited", message, "Push it further by hand.", values[dial])
            )
    if overall > FURTHEST_PUSH:
        message = f"A pose leans and lunges at most {FURTHEST_PUSH:g} times as far, and not {overall:g}."
        warnings.append(Caution("exaggeration-limited", message, "Push it further by hand.", FURTHEST_PUSH))
    return replace(manner, **values), warnings


def _push(settings: Common, name: str = "all") -> float:
    """Return one factor of --exaggerate, for the poses themselves."""
    asked = settings.exaggerate or {}
    return min(asked.get(name, asked.get("all", 1.0)), FURTHEST_PUSH)


def _leaning(gait: Motion, settings: Common) -> Motion:
    if _push(settings) == 1:
        return gait
    from refpipe.styling.exaggerate import leaning_further

    return leaning_further(gait, _push(settings))


def _finished(
    motion: Motion,
    settings: Common,
    timeline: Timeline,
    action: Action | None,
    textbook_style: bool,
    load_shown: bool | None,
) -> tuple[Motion, list[Caution]]:
    """Apply what comes after the style. The modules are slow to import, and mostly not needed."""
    notes = []
    if textbook_style:
        from refpipe.styling.textbook import textbook

        motion = textbook(motion, segment(motion, replace(timeline, fps=1000), action)[0])
    if settings.incline:
        from refpipe.styling.weight import inclined

        motion = inclined(motion, settings.incline)
    if settings.overlap:
        from refpipe.styling.restyle import overlapped

        gaps = np.diff(
            [key.time for key in segment(motion, timeline, action)[0].keys if key.kind not in ("down", "up")]
        )
        motion = overlapped(
            motion, min(float(gaps.mean()), LONGEST_BEAT) if len(gaps) else USUAL_BEAT, settings.overlap
        )
    if settings.load:
        from refpipe.styling.weight import loaded, shows_load

        load = Load(*settings.load)
        if load_shown is None and (
            shows_load(motion, load) or segment(motion, timeline, action)[0].action == "other"
        ):
            load_shown = True
            notes.append(
                Caution(
                    "load-shown",
                    "The performer is not walking with that arm free, so the box was added and the pose "
                    "left alone.",
                    "Pass --no-load-shown to lean them into it.",
                )
            )
        motion = motion if load_shown else loaded(motion, load)
    return motion, notes


def is_restyled(settings: Settings) -> bool:
    """Say whether the poses are meant to differ from the footage."""
    return bool(
        settings.exaggerate
        or settings.snap
        or settings.incline
        or settings.overlap
        or settings.load
        or settings.style == "textbook"
    )


def shaped_shot(scene: Scene, settings: Settings, timeline: Timeline) -> Shaped:
    motion, (manner, warnings) = scene.lead, exaggeration(settings)
    is_pushed = manner != Manner()
    is_gait = is_pushed and segment(motion, timeline, settings.action)[0].action != "other"
    if is_gait:
        from refpipe.styling.restyle import restyled

        motion = _leaning(restyled(motion, manner), settings)
    even = settings.style == "textbook"
    motion, notes = _finished(motion, settings, timeline, settings.action, even, settings.load_shown)
    blocking, more = segment(motion, timeline, settings.action, settings.detail, even, scene.camera)
    # These two work on the story poses, so they come after the choice of those, and move none of them.
    if is_pushed and not is_gait:
        from refpipe.styling.exaggerate import pushed_action

        overall, stance = _push(settings), _push(settings, "stride")
        motion = pushed_action(motion, blocking.keys, manner, overall, stance, scene.camera)
    if settings.snap:
        from refpipe.styling.snap import snapped

        motion, blocking = snapped(motion, blocking, settings.snap)
    return Shaped(scene.with_lead(motion), blocking, warnings + more, notes)


def shaped_cycle(
    motion: Motion,
    frames: int,
    fps: float,
    action: Action,
    settings: Common,
    load_shown: bool | None,
    on: int = 1,
) -> Shaped:
    """Finish a loop that is laid out over the ground, and key the cycle that starts at time zero."""
    timeline = Timeline(fps, 1 if settings.frame_start is None else settings.frame_start)
    even = settings.style == "textbook" and action != "other"
    factor = to_human_tempo(frames / fps, action)
    paced = replace(timeline, retime=1 / factor)
    human = _leaning(motion.retimed(factor), settings)
    human, notes = _finished(human, settings, paced, action, even, load_shown)
    if settings.snap and action != "other":  # an idle has no beats to sharpen
        from refpipe.styling.snap import snapped

        human, _ = snapped(human, segment(human, paced, action)[0], settings.snap)
    motion = human.retimed(1 / factor)
    motion = motion.placed(offset=-motion.at(0.0).hips * [0, 1, 0])
    blocking = cycle_keys(motion, timeline, frames, action, settings.detail, even, on)
    return Shaped(Scene((motion,)), blocking, notes=notes)


def filmed_cycle(motion: Motion, settings: Settings, fps: float, rig_leg: float | None) -> Shaped:
    from refpipe.cycles.loop import lay_out, symmetric
    from refpipe.cycles.pace import fitted_pace
    from refpipe.cycles.strides import loop_of, strides_to_loop
    from refpipe.styling.restyle import restyled

    strides, lead = strides_to_loop(
        motion, segment(motion, Timeline(1000), settings.action)[0], settings.stride, settings.lead
    )
    loop = loop_of(strides)
    manner, warnings = exaggeration(settings)
    filmed_frames = loop.seconds * settings.retime * fps
    frames = (
        (even_length(filmed_frames) if settings.symmetric else max(FEWEST_POSES, round(filmed_frames)))
        if settings.cycle is True
        else int(settings.cycle or 0)
    )
    loop = symmetric(loop) if settings.symmetric else loop
    _, stride = fitted_pace(loop, loop.stride * manner.step_length, frames, fps, settings.speed, rig_leg)
    laid = restyled(lay_out(loop.stretched(stride), frames, fps, lead), replace(manner, step_length=1))
    shaped = shaped_cycle(laid, frames, fps, loop.action, settings, settings.load_shown)
    source = f"{len(strides)} overlapping strides of either foot" if strides[1:] else "1 stride"
    made = Caution(
        "cycle-strides", f"The loop is made from {source}, and starts on contact.{lead}.", "", len(strides)
    )
    return replace(shaped, warnings=warnings, notes=[made, *shaped.notes])
