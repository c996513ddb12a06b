"""The settings that keying needs, as plain typed data: the add-on has no pydantic."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

type Chain = Literal["ik", "fk"]
type Grip = Literal["left", "right", "both", "back"]

MANNEQUIN = "rigify"  # as --rig names it

# What --parts may name, and the parts of a rig that each stands for. The hips carry the body over the ground.
PART_GROUPS = {
    "upper": ("chest", "head", "arm.L", "arm.R", "hand.L", "hand.R"),
    "lower": ("hips", "leg.L", "leg.R"),
    "arms": ("arm.L", "arm.R", "hand.L", "hand.R"),
    "hands": ("hand.L", "hand.R"),
    "head": ("head",),
    **{f"arm.{side}": (f"arm.{side}", f"hand.{side}") for side in "LR"},
    **{f"{limb}.{side}": (f"{limb}.{side}",) for limb in ("hand", "leg") for side in "LR"},
}


def rig_parts(parts: tuple[str, ...]) -> set[str]:
    return {part for group in parts for part in PART_GROUPS[group]}


def travels(parts: tuple[str, ...]) -> bool:
    """Say whether a take of these parts carries the body over the ground. With none it is the whole body."""
    return not parts or "hips" in rig_parts(parts)


@dataclass(frozen=True)
class Options:
    """docs/reference.md gives each one's meaning. A default is what a result means that lacks the setting."""

    arms: Chain = "fk"
    legs: Chain = "ik"
    hands: str = "relaxed"
    interpolation: Literal["stepped", "spline"] = "stepped"
    rotation: Literal["quaternion", "euler"] = "quaternion"
    snap: float = 0.0
    on: int = 1
    in_place: bool = False
    at: tuple[float, float, float] | None = None
    heading: float | None = None
    load: tuple[float, Grip] | None = None
    bone_map: Path | None = None
    controls: bool = False
    root_bone: bool = False
    pose_assets: bool = False
    export: tuple[str, ...] = ()
    strict: bool = False
    into: str | None = None  # with no name, the rig's current action
    parts: tuple[str, ...] = ()
    ground: str | None = None
    defer_shot: bool = False

    @property
    def keys_into(self) -> bool:
        return self.into is not None or bool(self.parts)

    @property
    def splined(self) -> bool:
        return self.interpolation == "spline"
