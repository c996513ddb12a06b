"""The settings that keying needs, as plain typed data: the add-on has no pydantic."""

from dataclasses import dataclass, fields
from typing import Any, Literal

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
    bone_map: str | None = None
    pose_assets: bool = False
    export: tuple[str, ...] = ()
    strict: bool = False

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Options":
        """Read the settings of a result, as its `blocking.json` holds them."""
        values: dict[str, Any] = {
            field.name: tuple(value) if isinstance(value, list) else value
            for field in fields(cls)
            if (value := stored.get(field.name)) is not None
        }
        return cls(**values)

    @property
    def splined(self) -> bool:
        return self.interpolation == "spline"
