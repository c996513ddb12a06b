"""`refpipe doctor`: what is installed, what is missing, and how to get it."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from refpipe.cli.flags import Json
from refpipe.cli.terminal import Terminal
from refpipe.core.errors import SetupError
from refpipe.runtime.installed_blender import find_blender
from refpipe.runtime.machine import as_error, check_python, import_remedy, system_remedy

# Each module, and the package that provides it.
MODULES = {
    "bpy": "bpy",
    "av": "av",
    "cv2": "opencv-contrib-python",
    "ai_edge_litert.interpreter": "ai-edge-litert",
    "mediapipe": "mediapipe",
    "scipy": "scipy",
}
SHIPPED = (
    "configs/defaults.toml",
    "configs/gaits.toml",
    "configs/models.toml",
    "configs/rigs/plain.toml",
    "configs/rigs/rigify.toml",
    "data/prior.npz",
    "data/walk.npz",
    "data/run.npz",
    "data/walk-back.npz",
    "data/strafe-left.npz",
    "data/moves.npz",
)


def _python() -> str:
    check_python()
    return sys.version.split()[0]


def _libraries() -> str:
    if remedy := system_remedy():
        raise SetupError("Some are missing.", remedy)
    return "all there"


def _module(module: str) -> str:
    """Import in a child, since a broken library may crash."""
    tried = subprocess.run(
        [sys.executable, "-P", "-c", f"import {module}"],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if tried.returncode:
        raise SetupError(f"{(tried.stderr.strip().splitlines() or ['It crashes'])[-1]}.", import_remedy())
    return metadata.version(MODULES[module])


def _files() -> str:
    from refpipe.core.shipped import shipped

    if missing := [name for name in SHIPPED if not shipped(name).is_file()]:
        raise SetupError(f"{', '.join(missing)} did not come with the package.", "Install refpipe again.")
    return "all there"


def _models(name: str, model_dir: Path | None, fetch: bool, terminal: Terminal) -> str:
    from refpipe.tracking.models.files import FULL, HEAVY, cache_folder, faulty, folder_of, model_sets

    models = model_sets()[name]
    if not (fetch or model_dir) and (names := faulty(cache_folder(), models)):
        raise SetupError(
            f"{cache_folder()} lacks {', '.join(names)}.",
            "Run `refpipe doctor --fetch`; the first `block` that needs them also fetches them.",
        )
    folder = folder_of(models, model_dir, terminal.say)
    if fetch:  # so that the first clip does not wait for these
        from refpipe.tracking.models.quick_models import quick_model

        for file in {FULL, HEAVY}.intersection(models.files):
            quick_model(folder / file)
    return str(folder)


def _dask() -> str:
    try:
        return metadata.version("distributed")
    except metadata.PackageNotFoundError as error:
        raise SetupError("Only --scheduler needs it.", "Install refpipe with its `dask` extra.") from error


def doctor(
    fetch: Annotated[bool, typer.Option("--fetch", help="Get the models, if they are missing")] = False,
    model_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="Check this folder of models")] = None,
    as_json: Json = False,
) -> None:
    """Show what is installed, what is missing, and how to get it."""
    terminal = Terminal(as_json)
    needed: dict[str, Callable[[], str]] = {"Python": _python, "System libraries": _libraries}
    needed |= {package: partial(_module, module) for module, package in MODULES.items()}
    needed |= {
        "Configs and weights": _files,
        "Pose models": partial(_models, "pose", model_dir, fetch, terminal),
    }
    optional: dict[str, Callable[[], str]] = {
        "Hand and face models": partial(_models, "hand and face", model_dir, fetch, terminal),
        "Blender, to open results": lambda: str(find_blender()),
        "Dask": _dask,
    }
    rows = []
    for name, look in (needed | optional).items():
        try:
            ok, found, remedy = True, look(), ""
        except Exception as unknown:
            error = as_error(unknown)
            ok, found, remedy = False, error.cause, error.remedy
        rows.append({"name": name, "ok": ok, "needed": name in needed, "found": found, "remedy": remedy})
        state, style = ("ok", "") if ok else ("MISSING", "red") if name in needed else ("optional", "yellow")
        terminal.say(f"{state:9}{name}: {found} {remedy}".rstrip(), style)
    ready = all(row["ok"] for row in rows if row["needed"])
    terminal.finish({"ok": ready, "checks": rows}, int(not ready))
