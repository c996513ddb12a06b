"""`refpipe addon`, and finding the Blender for it. The real bpy stands in for Blender's program."""

import json
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import bpy
import pytest

import refpipe
from refpipe.core.errors import SetupError
from refpipe.runtime import installed_blender
from refpipe.runtime.installed_blender import TAKES_THE_ADDON, find_blender
from tests.support import made, run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins for Blender are scripts")
MODULE = "bl_ext.user_default.refpipe"
# The module starts with factory settings, where the program reads the user's.
BLENDER = f"""#!{sys.executable}
import os, runpy, sys
if "--version" in sys.argv:
    sys.exit(print("Blender {bpy.app.version_string}"))
import bpy
bpy.ops.wm.read_userpref()
runpy.run_path(sys.argv[sys.argv.index("--python") + 1], run_name="__main__")
sys.stdout.flush()
os._exit(0)
"""
AN_ANIMATORS = """
import bpy, os
bpy.context.preferences.view.ui_scale, bpy.context.preferences.edit.undo_steps = 1.5, 99
bpy.ops.preferences.addon_enable(module="rigify")
old = os.path.abspath("old.zip")
bpy.ops.extensions.package_install_files(filepath=old, repo="user_default", enable_on_install=True)
bpy.ops.wm.save_userpref()
"""
PREFERENCES = f"""
import bpy, json
own = bpy.context.preferences
parts = own, own.view, own.edit, own.inputs, own.system, own.filepaths, own.extensions
plain = {{
    f"{{part.bl_rna.identifier}}.{{one.identifier}}": str(getattr(part, one.identifier))
    for part in parts for one in part.bl_rna.properties
    if one.type in ("BOOLEAN", "INT", "FLOAT", "STRING", "ENUM") and not getattr(one, "is_array", False)
    if not one.is_enum_flag  # a set, whose order changes
}}
program = getattr(own.addons["{MODULE}"].preferences, "program", None)
found = plain, sorted(own.addons.keys()), program, hasattr(bpy.types, "REFPIPE_PT_block")
json.dump(found, open("preferences.json", "w"))
"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def says(path, version):
    return str(program(path, f"#!/bin/sh\necho 'Blender {version}'\necho '\tbuild date: 2020.1.1'"))


def test_it_replaces_an_older_copy_and_touches_no_other_preference(tmp_path, monkeypatch):
    (resources := tmp_path / "user").mkdir()
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(resources))
    blender = program(tmp_path / "my apps/blender", BLENDER)

    def in_blender(code):
        (tmp_path / "code.py").write_text(code)
        subprocess.run([blender, "--python", "code.py"], check=True, capture_output=True)

    def preferences():
        in_blender(PREFERENCES)
        return json.loads((tmp_path / "preferences.json").read_text())

    made("addon", "--zip", "new.zip")
    with ZipFile("new.zip") as new, ZipFile("old.zip", "w") as old:
        manifest = new.read("blender_manifest.toml").decode()
        old.writestr("blender_manifest.toml", manifest.replace(refpipe.__version__, "0.0.1", 1))
        old.writestr("__init__.py", "def register(): pass\ndef unregister(): pass")
        old.writestr("stale.py", "")
        assert b"GNU" in new.read("LICENSE")
    in_blender(AN_ANIMATORS)
    before = preferences()
    answer = made("addon", "--blender", blender.parent)
    plain, addons, told, has_panel = preferences()
    assert plain == before[0]
    assert addons == before[1] and plain["PreferencesEdit.undo_steps"] == "99"
    assert has_panel and told == answer["program"]
    assert refpipe.__version__ in subprocess.check_output([told, "--version"], text=True)
    assert not list(resources.rglob("stale.py"))


def test_the_zip_passes_blenders_own_check_and_replaces_nothing_else(tmp_path):
    for _ in range(2):
        made("addon", "--zip", "dist/addon.zip")
    tool = Path(bpy.utils.system_resource("SCRIPTS")) / "addons_core/bl_pkg/cli/blender_ext.py"
    subprocess.run([sys.executable, tool, "validate", "dist/addon.zip"], check=True)
    (tmp_path / "mine.zip").write_text("mine")
    assert run("addon", "--zip", "mine.zip").returncode == 2 and (tmp_path / "mine.zip").read_text() == "mine"


def test_a_blender_that_is_too_old_or_does_nothing_is_named(tmp_path):
    old = run("addon", "--blender", says(tmp_path / "old", "4.5.3 LTS"))
    assert (
        old.returncode == 1 and "Blender 4.5.3" in old.stderr and "too old to take the add-on" in old.stderr
    )
    idle = run("addon", "--blender", says(tmp_path / "idle", "5.2.0"))
    assert idle.returncode == 1 and "did not install the add-on" in idle.stderr


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A machine with no Blender, all of whose usual places are in a scratch folder."""
    for name in ("HOME", "PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA", "PATH"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.delenv("BLENDER", raising=False)
    places = installed_blender.PLACES.items()
    moved = {f"{tmp_path}{place}" if place.startswith("/") else place: names for place, names in places}
    monkeypatch.setattr(installed_blender, "PLACES", moved)
    return tmp_path


def test_the_newest_blender_is_found_wherever_it_is(home):
    with pytest.raises(SetupError, match="not found"):
        find_blender()
    says(home / "PATH/blender", "4.2.9 LTS")
    with pytest.raises(SetupError, match=r"4\.2\.9.*too old to open a result.*4\.5"):
        find_blender()
    says(home / "opt/blender-4.5/blender", "4.5.1")
    assert "the add-on needs 5.2" in str(find_blender())
    launcher = program(home / "LOCALAPPDATA/Microsoft/WindowsApps/blender-launcher.exe", "#!/bin/sh")
    assert find_blender(least=TAKES_THE_ADDON).program == str(launcher)
    program(home / "PROGRAMFILES(X86)/Steam/steamapps/libraryfolders.vdf", f'"path"\t\t"{home}/games"')
    for minor, place in enumerate(
        (
            "PROGRAMFILES/Blender Foundation/Blender 5.6/blender.exe",
            "games/steamapps/common/Blender/blender.exe",
            "HOME/.local/share/Steam/steamapps/common/Blender/blender",
            "Applications/Blender.app/Contents/MacOS/Blender",
            "snap/bin/blender",
            "HOME/.local/share/flatpak/exports/bin/org.blender.Blender",
        ),
        6,
    ):
        assert says(home / place, f"5.{minor}.0") == find_blender().program
    assert find_blender(str(home / "Applications/Blender.app")).version == (5, 9, 0)
