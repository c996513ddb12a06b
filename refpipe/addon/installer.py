"""The script that `refpipe addon` has Blender run, with the animator's preferences loaded.

Its arguments are the add-on's zip, the refpipe program, and a file for the answer, since a launcher passes on
no output.
"""

import json
import sys
from pathlib import Path

import bpy

NAME = "refpipe"
BY_HAND = "Write the add-on with `refpipe addon --zip FILE`, and drag that into Blender."


def _would_hide_old_preferences() -> bool:
    """A new Blender offers to bring in the last version's preferences only until it has saved its own."""
    saved = Path(bpy.utils.user_resource("CONFIG")) / "userpref.blend"
    return not saved.exists() and bool(bpy.ops.preferences.copy_prev.poll())


def install(archive: str, program: str) -> tuple[str, str] | None:
    """Return the cause and the remedy of any failure."""
    if _would_hide_old_preferences():
        return (
            "This Blender has no preferences yet, and would no longer offer to import your earlier ones.",
            "Start it once, import or save the preferences, close it, and run this again.",
        )
    preferences = bpy.context.preferences
    own = [repo for repo in preferences.extensions.repos if repo.enabled and repo.source == "USER"]
    holding = [repo for repo in own if (Path(repo.directory) / NAME).is_dir()]
    homes = holding or [repo for repo in own if not repo.use_remote_url]
    if not homes:
        return (
            "Blender has no local repository to install an add-on in.",
            "Enable or add one under Preferences > Get Extensions > Repositories, and run this again.",
        )
    modules = [f"bl_ext.{repo.module}.{NAME}" for repo in homes]
    for other in modules[1:]:
        if other in preferences.addons:
            bpy.ops.preferences.addon_disable(module=other)
    bpy.ops.extensions.package_install_files(filepath=archive, repo=homes[0].module, enable_on_install=True)
    if modules[0] not in preferences.addons or preferences.addons[modules[0]].preferences is None:
        return "Blender could not enable the add-on.", "Run again with --verbose to see its log."
    preferences.addons[modules[0]].preferences.program = program
    if "FINISHED" not in bpy.ops.wm.save_userpref():
        return "Blender could not save its preferences.", BY_HAND
    return None


def main() -> None:
    archive, program, answer = sys.argv[-3:]
    try:
        failure = install(archive, program)
    except (RuntimeError, AttributeError) as error:  # an operator failed, or this Blender lacks it
        failure = f"Blender could not install the add-on: {str(error).strip()}", BY_HAND
    Path(answer).write_text(json.dumps({"version": bpy.app.version, "failure": failure}), "utf-8")


if __name__ == "__main__":
    main()
