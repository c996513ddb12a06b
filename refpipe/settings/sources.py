"""Layer the defaults, settings files and flags, and say which of them holds a mistake."""

import difflib
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from refpipe.core.errors import UsageError
from refpipe.core.options import MANNEQUIN
from refpipe.core.shipped import read_toml, setting_name, shipped
from refpipe.settings.model import MOST_VIEWS, Common, CycleSettings, Settings, choices, split_rig
from refpipe.settings.subjects import listed_rigs, stored_rigs

FOLDER_FILE = "refpipe.toml"
PATHS = ("out", "bone_map", "model_dir", "like", "again", "presets")


def anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make paths absolute: from the settings file that names them, or from where the command runs."""
    paths = {name: values[name] for name in PATHS if isinstance(values.get(name), str | Path)}

    def absolute(path: Any) -> Any:
        if not isinstance(path, str | Path):
            return path
        # As in a shell, `~tmp` is a plain name where there is no such user, and always on Windows, which
        # would make the user up. Path.expanduser would raise.
        is_plain = os.name == "nt" and Path(path).parts[:1] != ("~",)
        return os.path.abspath(folder / (path if is_plain else os.path.expanduser(path)))  # noqa: PTH111

    if rigs := values.get("rig"):
        found = [rig if str(rig).strip().lower() == MANNEQUIN else absolute(rig) for rig in listed_rigs(rigs)]
        values = values | {"rig": stored_rigs(found)}
    if views := values.get("view"):
        values = values | {"view": list(map(absolute, views if isinstance(views, list | tuple) else [views]))}
    return values | {name: absolute(path) for name, path in paths.items()}


def _file_values(path: Path, model: type[Common]) -> dict[str, Any]:
    values, known = {}, [*Settings.model_fields, *CycleSettings.model_fields]
    for key, value in read_toml(path).items():
        name = setting_name(key)
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1, 0)[0]
            hint = (
                "Settings go at the top of the file, under no [heading]."
                if isinstance(value, dict)
                else f"Did you mean `{nearest}`?"
            )
            raise UsageError(f"{path}: there is no setting called `{key}`.", hint)
        if name in values:
            raise UsageError(f"{path}: `{name}` is set twice, spelt in two ways.", "Keep one.")
        if name in model.model_fields:
            values[name] = value
    return anchored(values, path.parent)


def _file_called(name: str, folder: Path) -> Path | None:
    """Find a file whatever the case of its name, as Windows and macOS do."""
    if (folder / name).is_file():
        return folder / name
    alike = (
        path for path in folder.glob("*.toml", case_sensitive=False) if path.name.lower() == name.lower()
    )
    found = sorted(path for path in alike if path.is_file())
    if len(found) > 1:
        raise UsageError(f"{folder} holds both {found[0].name} and {found[1].name}.", "Keep one.")
    return next(iter(found), None)


def settings_files(source: Path | None) -> list[Path]:
    """Return the files that apply to a clip, or to the working folder: the weakest first."""
    folder = Path(os.path.abspath(source)).parent if source else Path.cwd()
    nearest = next(filter(None, (_file_called(FOLDER_FILE, up) for up in (folder, *folder.parents))), None)
    own = _file_called(f"{source.stem}.toml", folder) if source else None
    return [path for path in (nearest, own) if path]


def _explain(
    error: ValidationError, model: type[Common], values: dict[str, Any], origins: dict[str, str]
) -> UsageError:
    problems = error.errors()
    problem = (
        next((p for p in problems if p["type"] != "literal_error"), problems[0])
        if problems[0]["loc"][:1] == ("cycle",)
        else problems[0]
    )
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    if problem["loc"] == ("view",) and problem["type"] == "too_long":
        reason = f"A take can have {MOST_VIEWS} views in all"
    elif problem["type"] in ("missing", "too_long"):
        reason = "It needs three numbers"
    if not problem["loc"]:
        return UsageError(f"{reason}.")
    name = str(problem["loc"][0])
    if name not in model.model_fields:
        return UsageError(
            f"There is no setting called `{name}`.",
            f"Did you mean `{difflib.get_close_matches(name, model.model_fields, 1, 0)[0]}`?",
        )
    where = origins.get(name, f"--{name.replace('_', '-')}")
    nearest = (
        difflib.get_close_matches(str(problem["input"]).lower(), choices(model, name), 1, 0.4)
        if problem["type"] == "literal_error"
        else []
    )
    shown = ",".join(map(str, values[name])) if isinstance(values[name], list) else values[name]
    return UsageError(
        f"{where} cannot be {shown!r}: {reason[0].lower()}{reason[1:]}.",
        f"Did you mean `{nearest[0]}`?" if nearest else "",
    )


def resolve_flags[S: Common](model: type[S], flags: dict[str, Any], spelt: dict[str, str] | None = None) -> S:
    """Read flags over the defaults alone. `spelt` names any flag that is not called as its setting is."""
    values = _file_values(shipped("configs/defaults.toml"), model) | anchored(flags, Path.cwd())
    return _validated(model, values, {name: f"--{flag}" for name, flag in (spelt or {}).items()})


def check_flags(flags: dict[str, Any]) -> None:
    """Refuse a flag that is wrong whatever the clip, before many clips each fail on it."""
    resolve_flags(Settings, {"cycle": True} | flags)


def resolve[S: Common](
    model: type[S],
    source: Path | None,
    flags: dict[str, Any],
    spoken: dict[str, Any] | None = None,
    speaker: str = "The brief",
) -> S:
    """Layer defaults, the nearest refpipe.toml, the clip's own file, a brief or an earlier result,
    and flags.
    """
    values, origins = _file_values(shipped("configs/defaults.toml"), model), dict[str, str]()
    for path in settings_files(source):
        found = _file_values(path, model)
        values, origins = values | found, origins | {name: f"{path}: `{name}`" for name in found}
    origins |= {name: f"{speaker}'s {name.replace('_', ' ')}" for name in spoken or {}}
    given = anchored({name: value for name, value in flags.items() if value is not None}, Path.cwd())
    return _validated(
        model,
        values | (spoken or {}) | given,
        {name: where for name, where in origins.items() if name not in given},
    )


def _validated[S: Common](model: type[S], values: dict[str, Any], origins: dict[str, str]) -> S:
    try:
        settings = model(**values)
    except ValidationError as error:
        raise _explain(error, model, values, origins) from None
    if settings.overlap and settings.interpolation == "stepped":
        raise UsageError(
            "--overlap belongs to the spline pass, but the interpolation is stepped.",
            "Leave one of them out.",
        )
    if missing := [file for file, _ in map(split_rig, settings.rigs) if file and not file.is_file()]:
        raise UsageError(
            f"The rig file {missing[0]} does not exist.",
            "--rig takes `rigify`, or a .blend, .glb, .gltf, .fbx or .vrm file, as FILE or FILE:Armature.",
        )
    return settings
