"""Pack the Blender add-on, and have Blender's own tool build and validate it.

usage: python -m tools.build_addon FOLDER
"""

import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from refpipe import __version__

ROOT = Path(__file__).resolve().parent.parent
CARRIED = ("addon", "blender", "blocking", "body", "core", "results")
ENTRY = 'from .addon import register, unregister\n\n__all__ = ["register", "unregister"]\n'


def _stage(folder: Path) -> None:
    """An extension has a package name of Blender's choosing, so its imports become relative."""
    for source in (path for package in CARRIED for path in (ROOT / "refpipe" / package).rglob("*.py")):
        inside = source.relative_to(ROOT / "refpipe")
        (folder / inside).parent.mkdir(parents=True, exist_ok=True)
        text = re.sub(
            r"^(\s*from )refpipe\.", rf"\1{'.' * len(inside.parts)}", source.read_text("utf-8"), flags=re.M
        )
        (folder / inside).write_text(text, "utf-8")
    shutil.copytree(ROOT / "configs", folder / "configs")
    shutil.copyfile(ROOT / "LICENSE", folder / "LICENSE")
    (folder / "__init__.py").write_text(ENTRY, "utf-8")
    manifest = (ROOT / "refpipe/addon/blender_manifest.toml").read_text("utf-8")
    (folder / "blender_manifest.toml").write_text(f'version = "{__version__}"\n{manifest}', "utf-8")


def build(to: Path) -> Path:
    blender = importlib.util.find_spec("bpy")
    assert blender and blender.origin
    home = next(folder for folder in Path(blender.origin).parents if folder.name == "bpy")
    tool = [sys.executable, next(home.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))]
    to.mkdir(parents=True, exist_ok=True)
    archive = to / f"refpipe-addon-{__version__}.zip"
    with tempfile.TemporaryDirectory() as scratch:
        _stage(Path(scratch))
        subprocess.run([*tool, "build", "--source-dir", scratch, "--output-filepath", archive], check=True)
    subprocess.run([*tool, "validate", archive], check=True)
    return archive


if __name__ == "__main__":
    print(build(Path(sys.argv[1])))
