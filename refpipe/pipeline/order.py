"""What `refpipe cycle` is asked for: a brief, flags, settings files and an earlier result, as one order."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refpipe.core.caution import Caution
from refpipe.core.resources import read_toml, shipped
from refpipe.core.result import Result, load_result
from refpipe.core.style import DIALS, Style
from refpipe.cycles.brief import Brief, read_brief
from refpipe.cycles.presets import Preset, presets_from
from refpipe.errors import UsageError
from refpipe.layering import resolve
from refpipe.settings import CycleSettings

# What a new cycle takes over from the result that it is --like.
INHERITED = (
    "fps",
    "frames",
    "on",
    "hands",
    "style",
    "in_place",
    "lead",
    "speed",
    "symmetric",
    "exaggerate",
    "load",
    "incline",
    "overlap",
)


@dataclass(frozen=True)
class Order:
    text: str
    brief: Brief
    settings: CycleSettings
    style: Style
    earlier: Result | None

    @property
    def warnings(self) -> list[Caution]:
        if not self.brief.unused:
            return []
        hint = f"Did you mean {' or '.join(self.brief.hints)}? " * bool(self.brief.hints)
        message = f"These words of the brief were not used: {', '.join(self.brief.unused)}."
        return [
            Caution(
                "words-unused",
                message,
                f"{hint}docs/reference.md lists the words, and --presets adds your own.",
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
    if "cycle" in settings:  # it was filmed
        settings["frames"] = None if settings["cycle"] is True else settings["cycle"]
    asked = brief.settings | flags
    quickened = "cadence" in flags or any(preset.name in ("brisk", "slow") for preset, _ in brief.styles)
    if quickened or asked.get("gait") not in (None, earlier.blocking.action):
        settings |= {"frames": None, "speed": None}
    return {name: settings[name] for name in INHERITED if settings.get(name)}


def understand(text: str, flags: dict[str, Any]) -> Order:
    flags = {name: value for name, value in flags.items() if value is not None}
    plain = resolve(CycleSettings, None, flags)
    brief = read_brief(text, _presets(plain.presets))
    earlier = load_result(plain.like) if plain.like else None
    settings = resolve(
        CycleSettings, None, flags, (_inherited(earlier, brief, flags) if earlier else {}) | brief.settings
    )
    if brief.unused and not (brief.styles or brief.settings or earlier or settings.gait):
        hint = f"Did you mean {' or '.join(brief.hints)}? " * bool(brief.hints)
        raise UsageError(
            f"No word of the brief could be used: {', '.join(brief.unused)}.",
            f'{hint}refpipe makes a walk, a run or an idle, as in "40-frame heavy walk".',
        )
    if settings.gait == "idle" and settings.speed and not settings.set:
        raise UsageError(
            "An idle stays where it is, so it cannot have a speed.", "Leave the speed out, or make it a walk."
        )
    if settings.gait == "idle" and settings.incline and not settings.set:
        raise UsageError(
            "An idle stands on level ground, so it cannot have an incline.",
            "Leave the incline out, or make it a walk.",
        )
    style = brief.style(Style(**earlier.source.get("style", {})) if earlier else Style())
    style = replace(
        style, **{name: value for name in DIALS if (value := getattr(settings, name)) is not None}
    )
    return Order(text, brief, settings, style, earlier)
