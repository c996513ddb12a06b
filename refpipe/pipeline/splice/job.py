"""What `refpipe splice` is asked for: takes, and the settings that they and the flags give."""

import filecmp
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refpipe.core.errors import UsageError
from refpipe.core.options import MANNEQUIN
from refpipe.pipeline.splice.asked import Asked, Given, read_takes
from refpipe.results.bone_map import with_bone_map
from refpipe.results.places import SUFFIX, relocated, way_to
from refpipe.results.result import JSON, Result
from refpipe.results.source import Source
from refpipe.settings.model import Common, split_rig
from refpipe.settings.sources import resolve, resolve_flags
from refpipe.settings.splice import SPLICE_FLAGS

NAME = "splice"


@dataclass(frozen=True)
class Cast:
    """Whom a result is keyed on."""

    file: Path | None  # with none, the mannequin
    armature: str | None

    @classmethod
    def of(cls, result: Result) -> "Cast":
        file, armature = split_rig(recorded := result.settings["rig"])
        if file is None:
            return cls(None, None)
        way = result.source.ways.get("rig")
        return cls(relocated(recorded.removesuffix(f":{armature}"), result.folder, way), armature)

    def is_like(self, other: "Cast") -> bool:
        """A copy of a character's file holds the same character."""
        if self.armature and other.armature and self.armature != other.armature:
            return False
        if self.file and other.file and self.file.is_file() and other.file.is_file():
            return filecmp.cmp(self.file, other.file, shallow=False)
        return self.file == other.file

    def __str__(self) -> str:
        return ":".join(map(str, filter(None, (self.file, self.armature)))) or MANNEQUIN


@dataclass(frozen=True)
class SpliceJob:
    takes: tuple[Asked, ...]
    settings: Common

    def home(self) -> Path:
        return self.settings.out or Path.cwd() / f"{NAME}{SUFFIX}"

    @property
    def inputs(self) -> list[Path]:
        """What a splice must not replace, even if --out names one of its takes."""
        return [*(take.result.folder / JSON for take in self.takes), *self.settings.files]

    def is_on_the_rig_of(self, take: Asked) -> bool:
        is_alike = Cast(*self.settings.rig_file).is_like(Cast.of(take.result))
        return is_alike and take.result.keyed_as(self.settings.controls)

    def placed(self, source: Source, folder: Path) -> Source:
        rig = self.settings.rig_file[0]
        return replace(source, ways={"rig": way_to(rig, folder)} if rig else {})


def _shared_cast(takes: Sequence[Asked]) -> Cast:
    first, *others = casts = [Cast.of(take.result) for take in takes]
    if not all(map(first.is_like, others)):
        who = (
            f"{take.name} is on {f'{cast.file} ({take.result.rig})' if cast.file else 'the mannequin'}"
            for take, cast in zip(takes, casts, strict=True)
        )
        raise UsageError(
            f"The takes are on different characters: {'; '.join(dict.fromkeys(who))}.",
            "Give --rig, to key them all on one.",
        )
    return first


def _inherited(takes: Sequence[Asked], rig: str | None) -> dict[str, Any]:
    """Return the settings that make the splice like its first take. A `rig` is one that a flag names."""
    first, options = takes[0].result, takes[0].result.options
    loads = {take.result.options.load for take in takes}
    settings = {
        "arms": options.arms,
        "legs": options.legs,
        "hands": options.hands,
        "rotation": options.rotation,
        "interpolation": "spline" if all(take.result.options.splined for take in takes) else "stepped",
        "load": options.load if len(loads) == 1 else None,
        "overlap": False,  # it is in the motions already
    }
    if rig is None:
        settings["rig"] = str(_shared_cast(takes))
    elif not Cast(*split_rig(rig)).is_like(Cast.of(first)):
        return settings | ({"fps": first.blocking.timeline.fps} if rig == MANNEQUIN else {})
    staged = {
        "fps": first.blocking.timeline.fps,
        "bone_map": with_bone_map(first).options.bone_map,
        "root_bone": options.root_bone,
        "controls": any(take.result.options.controls for take in takes),
        "at": options.at,
        "heading": options.heading,
        "ground": None if options.defer_shot else options.ground,
    }
    return settings | {name: value for name, value in staged.items() if value is not None}


def understand(given: Sequence[Given], flags: dict[str, Any]) -> SpliceJob:
    flags = {name: value for name, value in flags.items() if value is not None}
    if unknown := flags.keys() - SPLICE_FLAGS:
        raise UsageError(
            f"A splice has no setting called `{min(unknown)}`.", f"It takes {', '.join(SPLICE_FLAGS)}."
        )
    takes = read_takes(given)
    rig = resolve_flags(Common, {"rig": flags["rig"]}).rigs[0] if "rig" in flags else None
    return SpliceJob(takes, resolve(Common, None, flags, _inherited(takes, rig), "The first take"))
