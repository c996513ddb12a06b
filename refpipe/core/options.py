"""The settings that keying needs, as plain typed data: the add-on has no pydantic."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

type Chain = Literal["ik", "fk"]
type Grip = Literal["left", "right", "both", "back"]


@dataclass(frozen=True)
class Options:
    """docs/reference.md gives each one's meaning. A default is what a result means that lacks the setting."""

    arms: Chain = "fk"
    legs: Chain = "ik"
    hands: str = "relaxed"
    interpolation: Literal["stepped", "spline"] = "stepped"
    rotation: Literal["quaternion", "euler"] = "quaternion"
    on: int = 1
    in_place: bool = False
    at: tuple[float, float, float] | None = None
    heading: float | None = None
    load: tuple[float, Grip] | None = None
    bone_map: Path | None = None
    pose_assets: bool = False
    export: tuple[str, ...] = ()
    strict: bool = False

    @property
    def splined(self) -> bool:
        return self.interpolation == "spline"
