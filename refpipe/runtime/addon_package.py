"""Pack the Blender add-on from the installed package, and install it in the animator's Blender."""

import io
import json
import re
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from refpipe import __version__
from refpipe.core.errors import SetupError
from refpipe.core.shipped import shipped
from refpipe.runtime.cache import cache_for
from refpipe.runtime.installed_blender import TAKES_THE_ADDON, Blender, too_old

PACKAGE = Path(__file__).resolve().parent.parent
CARRIED = ("addon", "blender", "blocking", "body", "core", "results")
ENTRY = f'__version__ = "{__version__}"\n\nfrom .addon import register, unregister\n'
INSTALLER = PACKAGE / "addon/installer.py"
INSTALL_SECONDS = 300  # Blender loads all of the animator's add-ons first


def packed() -> bytes:
    """Return the add-on as a zip. Blender chooses an extension's package name, so imports become relative."""
    data, configs = io.BytesIO(), shipped("configs")
    with ZipFile(data, "w", ZIP_DEFLATED) as archive:
        for source in sorted(path for package in CARRIED for path in (PACKAGE / package).rglob("*.py")):
            inside = source.relative_to(PACKAGE)
            dots = "." * len(inside.parts)
            text = re.sub(r"^(\s*from )refpipe\b\.?", rf"\1{dots}", source.read_text("utf-8"), flags=re.M)
            archive.writestr(inside.as_posix(), text)
        for config in sorted(configs.rglob("*.toml")):
            archive.writestr(config.relative_to(configs.parent).as_posix(), config.read_bytes())
        manifest = (PACKAGE / "addon/blender_manifest.toml").read_text("utf-8")
        archive.writestr("blender_manifest.toml", f'version = "{__version__}"\n{manifest}')
        archive.writestr("__init__.py", ENTRY)
        archive.writestr("LICENSE", metadata.distribution("refpipe").read_text("licenses/LICENSE") or "")
    return data.getvalue()


def install(blender: Blender, program: str, verbose: bool = False) -> None:
    """Install and enable the add-on, and tell it that refpipe is `program`."""
    cache = cache_for("addon")  # a Flatpak has a /tmp of its own
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        archive, script, answer = (
            Path(scratch) / name for name in ("refpipe.zip", "install.py", "answer.json")
        )
        archive.write_bytes(packed())
        script.write_bytes(INSTALLER.read_bytes())
        log = 2 if verbose else subprocess.DEVNULL
        command = [
            blender.program,
            "--background",
            "--python",
            str(script),
            "--",
            str(archive),
            program,
            str(answer),
        ]
        try:
            subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=INSTALL_SECONDS,
                check=False,
            )
            said = json.loads(answer.read_text("utf-8"))
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SetupError(
                f"{blender.program} did not install the add-on, and did not say why.",
                "Run again with --verbose to see its log, or use --zip and drag that file into Blender.",
            ) from error
    if (version := tuple(said["version"])) < TAKES_THE_ADDON:
        raise too_old(Blender(blender.program, version), TAKES_THE_ADDON)
    if said["failure"]:
        raise SetupError(*said["failure"])
