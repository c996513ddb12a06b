"""What `refpipe cycle` is asked for: a brief, flags, settings files and an earlier result, as one job."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.manner import DIALS, Manner, pushed
from refpipe.core.shipped import read_toml, shipped
from refpipe.cycles.brief import Brief, read_brief
from refpipe.cycles.lengths import even_length
from refpipe.cycles.presets import Preset, presets_from
from refpipe.pipeline.jobs.several import refuse_several
from refpipe.results.places import SUFFIX
from refpipe.results.result import Result, load_result
from refpipe.settings.model import CycleSettings
from refpipe.settings.sources import resolve

NAME_WORDS, NAME_LETTERS = 14, 80  # of a folder, well within any drive's limit
# What a new cycle takes over from the result that it is --like.
INHERITED = (
    "fps",
    "frames",
    "on",
    "hands",
    "interpolation",
    "rotation",
    "style",
    "in_place",
    "lead",
    "speed",
    "symmetric",
    "exaggerate",
    "snap",
    "load",
    "incline",
    "overlap",
)


def _left_out(brief: Brief) -> str:
    return ", ".join(f'"{part}"' if " " in part else part for part in brief.unused)


@dataclass(frozen=True)
class BriefJob:
    text: str
    brief: Brief
    settings: CycleSettings
    manner: Manner
    earlier: Result | None
    seconds: float | None  # the length of the cycle, where that was asked for in time

    def home(self) -> Path:
        """Return the result's folder. It is named after the brief, with any minus spelt out."""
        words = re.findall(r"\w+", re.sub(r"(?<!\w)[-\N{MINUS SIGN}](?=\d)", "minus ", self.text.lower()))
        name = "-".join(words[:NAME_WORDS])[:NAME_LETTERS] or self.settings.gait or "cycle"
        return self.settings.out or Path.cwd() / f"{name}{SUFFIX}"

    @property
    def warnings(self) -> list[Caution]:
        if not self.brief.unused:
            return []
        hint = f"Did you mean {' or '.join(self.brief.hints)}? " * bool(self.brief.hints)
        message = f"These words of the brief were not used: {_left_out(self.brief)}."
        return [
            Caution(
                "words-unused",
                message,
                f"{hint}A clause is used whole or not at all, so part what you ask for with commas. "
                "docs/reference.md lists the words, and --presets adds your own.",
                len(self.brief.unused),
            )
        ]


def _presets(own: Path | None) -> dict[str, Preset]:
    allowed = set(CycleSettings.model_fields) - {"out", "like", "presets", "rig", "bone_map"}
    files = [shipped("configs/gaits.toml"), *filter(None, [own])]
    return {
        name: preset
        for path in files
        for name, preset in presets_from(read_toml(path), allowed, str(path)).items()
    }


def _inherited(earlier: Result, brief: Brief, flags: dict[str, Any]) -> dict[str, Any]:
    settings = earlier.settings | {"fps": earlier.blocking.timeline.fps}
    asked = brief.settings | flags
    if "cycle" in settings:  # it was filmed, and a shot's stepped keys were no choice
        settings["frames"] = None if settings["cycle"] is True else settings["cycle"]
        settings["interpolation"] = settings["interpolation"] if settings["cycle"] else None
    elif earlier.source.seconds and not brief.seconds:
        settings["frames"] = earlier.blocking.cycle_frames
    if asked.get("overlap"):
        settings["interpolation"] = None
    if asked.get("interpolation"):
        settings["on"] = None
    quickened = "cadence" in flags or any(preset.name in ("brisk", "slow") for preset, _ in brief.styles)
    if quickened or asked.get("gait") not in (None, earlier.blocking.action):
        settings |= {"frames": None, "speed": None}
    if brief.tempo != 1 and settings.get("frames"):
        settings["frames"] = even_length(settings["frames"] / brief.tempo, int(settings.get("on") or 1))
    if settings.get("speed"):
        settings["speed"] *= brief.tempo
    return {name: settings[name] for name in INHERITED if settings.get(name)}


def _earlier_manner(earlier: Result, brief: Brief, presets: dict[str, Preset]) -> Manner:
    """Return an earlier result's manner, less any of its words that are now not wanted."""
    manner, unwanted = earlier.source.style, {preset.name for preset in brief.unwanted}
    for preset, amount in read_brief(earlier.source.brief, presets).styles if unwanted else ():
        if preset.name in unwanted:
            manner = pushed(manner, preset.dials, -amount)
    return replace(manner, **{name: getattr(Manner(), name) for name in brief.zeroed})


def _manner(
    brief: Brief, start: Manner, settings: CycleSettings, flags: dict[str, Any], timed: bool
) -> Manner:
    """Set the dials: a flag overrules the brief, which overrules a settings file."""
    set_to = {name: value for name in DIALS if (value := getattr(settings, name)) is not None}
    spoken_of = brief.dials - brief.settings.keys() - flags.keys()
    manner = brief.manner(start, timed)
    return replace(manner, **{name: value for name, value in set_to.items() if name not in spoken_of})


def understand(text: str, flags: dict[str, Any]) -> BriefJob:
    flags = {name: value for name, value in flags.items() if value is not None}
    plain = resolve(CycleSettings, None, flags)
    presets = _presets(plain.presets)
    brief = read_brief(text, presets)
    earlier = refuse_several(load_result(plain.like), "--like") if plain.like else None
    settings = resolve(
        CycleSettings, None, flags, (_inherited(earlier, brief, flags) if earlier else {}) | brief.settings
    )
    if brief.unused and not (
        brief.styles or brief.settings or brief.seconds or brief.tempo != 1 or earlier or settings.gait
    ):
        hint = f"Did you mean {' or '.join(brief.hints)}? " * bool(brief.hints)
        raise UsageError(
            f"No word of the brief could be used: {_left_out(brief)}.",
            f'{hint}refpipe makes a walk, a run, an idle or a jump, as in "40-frame heavy walk".',
        )
    if settings.gait == "idle" and settings.speed and not (settings.set or settings.moves):
        raise UsageError(
            "An idle stays where it is, so it cannot have a speed.", "Leave the speed out, or make it a walk."
        )
    if settings.gait == "idle" and settings.incline and not settings.set:
        raise UsageError(
            "An idle stands on level ground, so it cannot have an incline.",
            "Leave the incline out, or make it a walk.",
        )
    fixed_length = bool(brief.seconds or (brief.settings | flags).get("frames") or plain.frames)
    manner = _manner(
        brief,
        _earlier_manner(earlier, brief, presets) if earlier else Manner(),
        settings,
        flags,
        fixed_length,
    )
    return BriefJob(text, brief, settings, manner, earlier, None if "frames" in flags else brief.seconds)
