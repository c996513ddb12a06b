"""`refpipe addon`: put the add-on in Blender."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Annotated
from zipfile import ZipFile, is_zipfile

import typer

from refpipe import __version__
from refpipe.cli.flags import BlenderProgram, Json, Verbose
from refpipe.cli.terminal import session
from refpipe.core.errors import SetupError, UsageError


def _this_program() -> str:
    """Return the `refpipe` that is running, or under `python -m` the one that was installed with it."""
    started = Path(os.path.abspath(sys.argv[0]))
    folders = [started.parent] * (started.stem == "refpipe") + [Path(sysconfig.get_path("scripts"))]
    if found := next(filter(None, (shutil.which(folder / "refpipe") for folder in folders)), None):
        return found
    raise SetupError(
        "The add-on runs the `refpipe` program, which was not found.", "Run this as `refpipe addon`."
    )


def _is_the_addon(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        manifest = "blender_manifest.toml"
        return manifest in archive.namelist() and b'\nid = "refpipe"' in archive.read(manifest)


def addon(
    zip_file: Annotated[
        Path | None, typer.Option("--zip", metavar="FILE", help="Only write the add-on, to install by hand")
    ] = None,
    blender: BlenderProgram = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Install the add-on in Blender, and enable it."""
    with session(as_json, verbose) as terminal:
        from refpipe.results.files import replacing
        from refpipe.runtime.addon_package import install, packed
        from refpipe.runtime.installed_blender import TAKES_THE_ADDON, find_blender

        if zip_file:
            if zip_file.exists() and not _is_the_addon(zip_file):
                raise UsageError(
                    f"{zip_file} exists, and is not refpipe's add-on.", "Give --zip a new file's name."
                )
            zip_file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(zip_file) as partial:
                partial.write_bytes(packed())
            terminal.say(f"Wrote {zip_file}. Drag it into Blender.")
            terminal.finish({"files": [zip_file], "version": __version__})
        found, program = find_blender(blender, TAKES_THE_ADDON), _this_program()
        terminal.progress("Installing")
        install(found, program, verbose)
        terminal.end_progress()
        terminal.say(f"Installed and enabled the add-on, version {__version__}, in Blender {found}.")
        terminal.say("Its tab is in the 3D view's sidebar. If Blender is open, close it and run this again.")
        terminal.finish({"blender": found.program, "program": program, "version": __version__})
