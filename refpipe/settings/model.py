"""Every setting, once: flags, settings files and the reference page are all made from these."""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    create_model,
    field_validator,
    model_validator,
)

from refpipe.core.manner import DIALS
from refpipe.core.moves import MOVES, MoveName
from refpipe.core.options import MANNEQUIN
from refpipe.core.shipped import setting_name
from refpipe.settings import quantities as units
from refpipe.settings import shot
from refpipe.settings.corrections import KINDS, OfSeveral
from refpipe.settings.gltf import side_files
from refpipe.settings.moves import moves as named_moves
from refpipe.settings.slowmo import read_slowmo
from refpipe.settings.subjects import listed_rigs, numbers_of, read_subjects, stored_rigs

TRACKED_HANDS = ("auto", "tracked")
SHORTEST_CYCLE, LONGEST_CYCLE = 8, 600  # frames: the keys of two steps; half a minute or so
MOST_VIEWS = 4
ADD_KEY, DROP_KEY = "Also key this frame. May be repeated", "Leave out the key on this frame. May be repeated"
SHORTEST_SPAN = 0.45  # seconds from --start to --end: half a second, less a frame
EXAGGERATED = {
    "twist": "twist",
    "bounce": "bounce",
    "stride": "step_length",
    "arms": "arm_swing",
    "arm_swing": "arm_swing",
}


def _factors(text: str) -> dict[str, float]:
    found = {}
    for part in units.listed(units.with_points(text)):
        name, _, factor = part.lower().replace(":", "=").replace("-", "_").rpartition("=")
        name = name.strip() or "all"
        if name not in ("all", *EXAGGERATED) or not factor.strip().replace(".", "", 1).isdecimal():
            raise ValueError("write it like 1.5, or twist=3,bounce=2 (also stride and arms)")
        if name in found:
            raise ValueError(f"it gives two factors for {name}; write it like 1.5, or twist=3,bounce=2")
        found[name] = float(factor)
    return found


def _exaggeration(value: Any) -> Any:
    """Read `2` or `twist=3,bounce=2`, or several such, as factors by name."""
    if isinstance(value, dict):
        value = [f"{name}={factor}" for name, factor in value.items()]
    pieces = value if isinstance(value, list | tuple) else [value]
    return {name: factor for piece in pieces for name, factor in _factors(str(piece)).items()}


def _overlap(value: Any) -> Any:
    word = str(value).lower()
    return (60, 30, 10) if word == "true" else None if word == "false" else units.numbers(value)


def _cycle(value: Any) -> Any:
    word = str(value).strip().lower()
    return int(word) if word.isdecimal() else {"true": True, "false": None}.get(word, value)


def _rotation(value: Any) -> float:
    return units.degrees(value) % 360


def _spelling(text: str) -> str:
    return setting_name(unicodedata.normalize("NFKC", text).strip(" ."))


def _as_declared(value: Any, allowed: list[str]) -> Any:
    """Spell a choice as its setting does: `Loose Fist` is `loose-fist`."""
    declared = {_spelling(choice): choice for choice in allowed}
    return declared.get(_spelling(value), value) if isinstance(value, str) else value


def _offsets(value: Any) -> Any:
    return [units.seconds(one) for one in (value if isinstance(value, list | tuple) else [value])]


def _formats(value: Any) -> Any:
    return [_spelling(name) if isinstance(name, str) else name for name in units.listed(value)]


def split_rig(rig: str) -> tuple[Path | None, str | None]:
    """Read `rigify`, `FILE` or `FILE:Armature`."""
    if rig == MANNEQUIN:
        return None, None
    named = re.fullmatch(r"(.*?\.(?:blend|glb|gltf|fbx|vrm)):(.*)", rig, re.IGNORECASE | re.DOTALL)
    return (Path(named[1]), named[2]) if named else (Path(rig), None)


def _option(group: str, meaning: str, metavar: str = "", default: Any = None, **limits: Any) -> Any:
    return Field(
        default, description=meaning, json_schema_extra={"group": group, "metavar": metavar}, **limits
    )


type Hands = Literal[
    "auto", "tracked", "relaxed", "loose-fist", "fist", "open",
    "flat", "spread", "point", "pinch", "grip", "thumb-up"
]  # fmt: skip
type Format = Literal["glb", "fbx", "bvh"]
Seconds = Annotated[float, BeforeValidator(units.seconds)]
Rate = Annotated[float, BeforeValidator(units.rate), Field(ge=1, le=240)]
Frames = Annotated[tuple[int, ...], BeforeValidator(units.listed)]
Corrections = tuple[int | str, ...]
CycleFrames = Annotated[int, Field(ge=SHORTEST_CYCLE, le=LONGEST_CYCLE, strict=True)]
Share = Annotated[float, Field(ge=0, le=100)]


class Common(BaseModel):
    """What footage and words have in common."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    out: Path | None = _option(
        "Result", "The output folder. Default: CLIP_STEM.refpipe beside the clip", "DIR"
    )
    fps: Rate | None = _option(
        "Result", "The project's frame rate. Default: that of your rig's scene, else 24", "RATE"
    )
    export: Annotated[tuple[Format, ...], BeforeValidator(_formats)] = _option(
        "Result", "Also bake these: glb, fbx, bvh", "FORMATS", ()
    )
    pose_assets: bool = _option("Result", "Mark each key as a pose asset, with a preview", default=False)
    strict: bool = _option("Result", "Exit with status 3 if there are warnings", default=False)

    rig: str | tuple[str, ...] = _option(
        "Rig",
        "`rigify` for the mannequin, or your own .blend, .glb, .gltf, .fbx or .vrm, as FILE or "
        "FILE:Armature. With several subjects, once for each",
        "RIG",
        ...,
    )
    bone_map: Path | None = _option("Rig", "A TOML file that names your rig's renamed bones", "FILE")
    controls: bool = _option("Rig", "Give a plain skeleton a Rigify control rig, and key that", default=False)
    root_bone: bool = _option(
        "Rig",
        "Give a skeleton a root if it has none, and export the travel and the turn on it",
        default=False,
    )
    arms: Literal["ik", "fk"] = _option(
        "Rig", "Which controls drive the arms. The others are matched", default=...
    )
    legs: Literal["ik", "fk"] = _option(
        "Rig", "Which controls drive the legs. The others are matched", default=...
    )
    hands: Hands = _option(
        "Rig",
        "`auto` tracks a hand that is large and sharp enough, and `tracked` any. Or give both a shape",
        default=...,
    )
    frame_start: int | None = _option(
        "Rig", "The frame on which the action starts", "FRAME", ge=0, le=500_000
    )
    at: Annotated[tuple[float, float, float], BeforeValidator(units.numbers)] | None = _option(
        "Rig", "Where the action starts, in metres. Default: where the rig stands", "X,Y,Z"
    )
    heading: Annotated[float, BeforeValidator(units.degrees)] | None = _option(
        "Rig", "Its turn about Z from facing -Y. Default: as the rig faces", "DEGREES"
    )

    into: Annotated[str | None, BeforeValidator(shot.action)] = _option(
        "Shot", "Key into a copy of the rig's current action, or of this one", "[ACTION]"
    )
    parts: Annotated[tuple[str, ...], BeforeValidator(shot.parts)] = _option(
        "Shot",
        "Key only these into the action: upper, lower, arms, hands, head, arm.L, hand.R, leg.L and so on",
        "LIST",
        (),
    )
    ground: Annotated[str | None, BeforeValidator(shot.mesh)] = _option(
        "Shot", "A mesh in the rig's file, which the body stands on", "OBJECT"
    )
    defer_shot: bool = _option(
        "Shot",
        "Only record --into, --parts, --ground and each @Object, for the add-on to apply in its own file",
        default=False,
    )

    interpolation: Literal["stepped", "spline"] | None = _option(
        "Keys", "Default: stepped for a shot, spline for a cycle"
    )
    rotation: Literal["quaternion", "euler"] = _option(
        "Keys",
        "The kind of rotation curves. Euler curves are in the order that suits each control",
        default="quaternion",
    )
    style: Literal["filmed", "textbook"] | None = _option(
        "Keys", "Timing and hip height of a step. Default: filmed for footage, textbook for words"
    )
    detail: float = _option("Keys", "Below 1 for fewer keys, above 1 for more", "X", ..., ge=0.25, le=4)
    add_key: Frames = _option("Keys", ADD_KEY, "FRAME", ())
    drop_key: Frames = _option("Keys", DROP_KEY, "FRAME", ())
    in_place: bool = _option("Keys", "Take the travel out", default=False)

    lead: Literal["L", "R"] | None = _option("Cycle", "The foot whose contact starts the cycle")
    speed: Annotated[float, BeforeValidator(units.speed), Field(gt=0)] | None = _option(
        "Cycle", "Fit the stride to this speed, as in 4.5km/h", "SPEED"
    )
    symmetric: bool = _option("Cycle", "Make the second half a mirror of the first", default=False)

    exaggerate: (
        Annotated[dict[str, Annotated[float, Field(le=30)]], BeforeValidator(_exaggeration)] | None
    ) = _option("Weight", "Push the motion: 1.5, or twist=3,bounce=2,stride=1.2,arms=2", "X")
    snap: float = _option(
        "Weight", "Sharpen the timing: from 0, as performed, to 1, cartoon timing", "X", 0.0, ge=0, le=1
    )
    load: (
        Annotated[
            tuple[Annotated[float, Field(gt=0, le=60)], Literal["left", "right", "both", "back"]],
            BeforeValidator(units.load),
        ]
        | None
    ) = _option("Weight", "Carry a box, as in 10kg:right (or left, both, back)", "KG:GRIP")
    incline: Annotated[float, BeforeValidator(units.degrees), Field(ge=-25, le=25)] | None = _option(
        "Weight", "Walk up this slope; down, if negative", "DEGREES"
    )
    overlap: Annotated[tuple[Share, Share, Share] | None, BeforeValidator(_overlap)] = _option(
        "Weight",
        "Let chest, arms and head trail the hips. Splines the action. Default split: 60/30/10",
        "[SPLIT]",
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Take a choice in any case, and a plain number with a decimal comma."""
        annotation = cls.model_fields[info.field_name or ""].annotation
        if annotation in (float, float | None):
            return units.with_points(value)
        if info.field_name == "rig":
            rigs = [_as_declared(rig, [MANNEQUIN]) for rig in listed_rigs(value)]
            if not rigs or (rigs[1:] and "subject" not in cls.model_fields):
                raise ValueError("give one rig")
            return stored_rigs(rigs)
        return _as_declared(value, _choices(annotation))

    @property
    def keys_into(self) -> bool:
        return self.into is not None or bool(self.parts)

    def refuse_a_loop_on_ground(self) -> None:
        if self.ground and not self.keys_into:
            raise ValueError(
                "A loop repeats, so it cannot follow --ground; give --incline, or splice it into a shot"
            )

    @model_validator(mode="after")
    def _travels_over_the_ground(self) -> Self:
        if self.ground and self.in_place:
            raise ValueError("--in-place takes the travel out, so the feet could not follow --ground")
        return self

    @property
    def rig_file(self) -> tuple[Path | None, str | None]:
        """Return the user's file and the armature named in it, where there are such."""
        return split_rig(self.rigs[0])

    @property
    def rigs(self) -> list[str]:
        """One for each performer, or one for all."""
        return listed_rigs(self.rig)

    @property
    def files(self) -> list[Path]:
        """The user's files, other than the clip, that go into the result."""
        rigs = (split_rig(rig)[0] for rig in self.rigs)
        characters = (path for rig in rigs for path in (rig, *side_files(rig)))
        return [path for path in (*characters, self.bone_map) if path and path.is_file()]


class Settings(Common):
    """The settings of `block`, `watch` and `check`."""

    start: Seconds | None = _option(
        "Footage", "Ignore the clip before this time, in real seconds", "TIME", ge=0
    )
    end: Seconds | None = _option("Footage", "Ignore the clip after this time", "TIME", gt=0)
    action: Literal["walk", "run", "other"] | None = _option(
        "Footage", "Override the guess at what the action is"
    )
    framing: Literal["auto", "full", "upper"] = _option(
        "Footage", "`upper` solves from the waist up, and leaves the legs quiet", default="auto"
    )
    subject: Annotated[int | str, BeforeValidator(read_subjects)] = _option(
        "Footage",
        "Whom to follow, as numbered in people.png. `1,2` or `all` blocks up to four together",
        "N",
        ...,
    )
    slowmo: Annotated[float | tuple[str, ...] | None, BeforeValidator(read_slowmo)] = _option(
        "Footage",
        "The clip plays N times slower than life. From 48 up, N is the rate it was filmed at. For a speed "
        "ramp, give the slow part, in seconds as a player shows the file. May be repeated",
        "N[:START:END]",
    )
    mirror: bool = _option("Footage", "Flip selfie footage back", default=False)
    rotate: Annotated[Literal[0, 90, 180, 270], BeforeValidator(_rotation)] | None = _option(
        "Footage", "Turn the picture clockwise; -90 is 270. Default: judged from the body and the scenery"
    )
    image_fps: Rate | None = _option("Footage", "The rate of numbered images. Default: the project's", "RATE")
    quality: Literal["draft", "standard", "best"] = _option("Footage", "Trade time for accuracy", default=...)
    runtime: Literal["litert", "mediapipe"] = _option(
        "Footage", "What runs MediaPipe's models while following", default=...
    )
    model_dir: Path | None = _option(
        "Footage", "A folder that holds the models, for an offline machine", "DIR"
    )
    retime: float = _option("Keys", "Make the action X times as long", "X", ..., ge=0.1, le=10)
    cycle: Annotated[Literal[True] | CycleFrames | None, BeforeValidator(_cycle)] = _option(
        "Cycle", "Make a loop of N frames. Default N: as filmed", "[N]"
    )
    stride: int | None = _option(
        "Cycle", "Loop this stride, counting from 1. Default: the mean of the clean ones", "N", ge=1
    )
    load_shown: bool | None = _option(
        "Weight", "The performer already carries the load, so leave the pose. Default: judged from the arms"
    )

    view: Annotated[tuple[Path, ...], Field(max_length=MOST_VIEWS - 1)] = _option(
        "Views", "Another phone's clip of the same take. May be repeated, for four views in all", "CLIP", ()
    )
    view_offset: Annotated[tuple[float | None, ...], BeforeValidator(_offsets)] = _option(
        "Views", "When each --view starts, on the first clip's clock. Default: found", "SECONDS", ()
    )

    touch: Corrections = _option(
        "Corrections",
        "This part rests on the `floor`, a `support`, another part or `@Object`; or is in the `air`. "
        "May be repeated",
        "PART:TARGET[:START:END]",
        (),
    )
    prop: Corrections = _option(
        "Corrections",
        "A `stick`, `box`, `ball` or `@Object` is in the `left` hand, the `right` or `both`. May be repeated",
        "THING:HANDS[:START:END]",
        (),
    )
    hand: Corrections = _option(
        "Corrections", "One hand's shape, as in left:fist. May be repeated", "SIDE:SHAPE[:START:END]", ()
    )
    posture: Corrections = _option(
        "Corrections", "What a waist-up shot hides. Default: judged from the trunk", "seated|standing", ()
    )
    lens: Corrections = _option(
        "Corrections", "The lens, as its 35 mm equivalent. Default: a phone's main camera", "MM", ()
    )
    flip: Corrections = _option(
        "Corrections", "This part points the other way in depth. May be repeated", "PART:FRAME", ()
    )
    pin: Corrections = _option(
        "Corrections",
        "A hand, foot or knee, the hips or the trunk stays where it is. May be repeated",
        "PART:START:END",
        (),
    )
    move_key: Corrections = _option(
        "Corrections", "Move a key, with its pose. May be repeated", "FROM:TO", ()
    )
    hold: Corrections = _option(
        "Corrections", "Keep the pose of one frame until another. May be repeated", "START:END", ()
    )
    # In a shot these two may also be in seconds.
    add_key: Corrections = _option("Keys", ADD_KEY, "FRAME", ())  # type: ignore[assignment]
    drop_key: Corrections = _option("Keys", DROP_KEY, "FRAME", ())  # type: ignore[assignment]
    fresh: bool = _option(
        "Corrections", "Forget the corrections and views that this result has gathered", default=False
    )
    again: Path | None = _option(
        "Corrections", "Start from the settings of this result. New corrections are added to its own", "OUT"
    )
    keep_edits: bool = _option(
        "Corrections", "Carry what you keyed by hand into the new result", default=False
    )
    follow_edits: bool = _option(
        "Corrections",
        "As --keep-edits, and the other keys learn from the poses that you changed",
        default=False,
    )
    posed: Corrections = _option(
        "Corrections",
        "A pose to learn from, as --follow-edits writes it into corrections.txt",
        "POSE:FRAME",
        (),
    )

    @model_validator(mode="before")
    @classmethod
    def _numbered(cls, values: dict[str, Any]) -> dict[str, Any]:
        with suppress(ValueError):  # which its own field explains
            if isinstance(read_subjects(values.get("subject")), str):
                return values | {name: OfSeveral(values[name]) for name in KINDS if name in values}
        return values

    @property
    def subjects(self) -> tuple[int, ...] | None:
        """Who is blocked; or None for everybody."""
        return numbers_of(self.subject)

    @property
    def first_subject(self) -> int:
        return (self.subjects or (1,))[0]

    @property
    def is_several(self) -> bool:
        return isinstance(self.subject, str)

    @field_validator(*KINDS, mode="before")
    @classmethod
    def _corrections(cls, value: Any, info: ValidationInfo) -> Any:
        return KINDS[info.field_name or ""].read_all(value)

    @property
    def files(self) -> list[Path]:
        return [*super().files, *(path for path in self.view if path.is_file())]

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        if len(self.view_offset) > len(self.view):
            raise ValueError("There are more --view-offset than --view")
        if self.end is not None and self.end < (self.start or 0) + SHORTEST_SPAN:
            raise ValueError("--end must be at least half a second later than --start")
        if self.framing == "upper" and (self.cycle or self.action in ("walk", "run")):
            raise ValueError(
                "--framing upper leaves the legs still, so it cannot give a walk, a run or a loop"
            )
        if self.follow_edits and self.cycle:
            raise ValueError("--follow-edits corrects a shot, so it cannot go with --cycle; use --keep-edits")
        if self.cycle:
            self.refuse_a_loop_on_ground()
        for name in ("stride", "lead", "speed", "symmetric"):
            if getattr(self, name) and not self.cycle:
                raise ValueError(f"--{name} shapes a loop, so it needs --cycle")
        return self


class _Words(Common):
    gait: MoveName | None = _option("Cycle", "The gait, or one move. Default: as the brief says", "MOVE")
    frames: int | None = _option(
        "Cycle",
        "The length of the cycle. Default: a second for a walk",
        "N",
        ge=SHORTEST_CYCLE,
        le=LONGEST_CYCLE,
    )
    on: Annotated[Literal[1, 2, 3, 4], BeforeValidator(units.held_frames)] | None = _option(
        "Cycle", "Hold each pose for this many frames: 2 is on twos. It overrules --interpolation"
    )
    like: Path | None = _option("Cycle", "Start from this earlier result, filmed or not", "OUT")
    set: bool = _option("Cycle", "Write idle, walk and run as separate actions, in phase", default=False)
    moves: Annotated[tuple[str, ...], BeforeValidator(named_moves)] = _option(
        "Cycle", f"Write these moves as separate actions: all, or any of {', '.join(MOVES)}", "LIST", ()
    )
    presets: Path | None = _option("Cycle", "A TOML file of your own words, like configs/gaits.toml", "FILE")

    @field_validator("hands")
    @classmethod
    def _nothing_to_track(cls, hands: str) -> str:
        """Words share their settings files with footage, but have no hands to read."""
        return "relaxed" if hands in TRACKED_HANDS else hands

    @model_validator(mode="after")
    def _fits_the_shot(self) -> Self:
        self.refuse_a_loop_on_ground()
        if self.keys_into and (self.set or self.moves or (self.on or 1) > 1):
            raise ValueError(
                "--into and --parts write one plain cycle, so they cannot go with --set, --moves or --on"
            )
        return self


def _dial(name: str) -> tuple[Any, Any]:
    low, high = DIALS[name].metadata["range"]
    return float | None, _option(
        "Gait", f"{DIALS[name].metadata['meaning']} ({low:g} to {high:g})", "X", ge=low, le=high
    )


_Dials: type[BaseModel] = create_model("_Dials", **{name: _dial(name) for name in DIALS})  # type: ignore[call-overload]


class CycleSettings(_Dials, _Words):  # type: ignore[misc, valid-type]
    """The settings of `cycle`."""


def _choices(annotation: Any) -> list[str]:
    """Return the values that a setting allows, if they are few."""
    annotation = getattr(annotation, "__value__", annotation)
    if getattr(annotation, "__origin__", None) is Literal:
        return [str(value) for value in get_args(annotation)]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def choices(model: type[Common], name: str) -> list[str]:
    return _choices(model.model_fields[name].annotation)
