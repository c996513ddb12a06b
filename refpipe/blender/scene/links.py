"""The paths by which a file reaches outside its result: to linked libraries, caches and image sequences."""

import os
from pathlib import Path

import bpy

RELATIVE = "//"
# A weak reference only records where something was appended from.
OWN_PATHS = {"SKIP_PACKED", "SKIP_LINKED", "SKIP_WEAK_REFERENCES"}


def _leads_out(path: str) -> bool:
    return path.startswith(f"{RELATIVE}..")


def _was_only_appended_from(owner: bpy.types.ID) -> bool:
    """Such a library is listed until the file is closed, but is not saved."""
    return isinstance(owner, bpy.types.Library) and not owner.users_id


def has_outside_links() -> bool:
    paths: list[tuple[bpy.types.ID, str]] = []
    bpy.data.file_path_foreach(lambda owner, path, _meta: paths.append((owner, path)), flags=OWN_PATHS)
    return any(_leads_out(path) and not _was_only_appended_from(owner) for owner, path in paths)


def aim_links(destination: Path) -> None:
    """Make the open file's outside paths right for the folder that it is about to be moved to."""

    def aimed(_owner: bpy.types.ID, path: str, _meta: object) -> str | None:
        if not _leads_out(path):
            return None
        target = os.path.abspath(bpy.path.abspath(path))
        return RELATIVE + os.path.relpath(target, destination)

    bpy.data.file_path_foreach(aimed, flags=OWN_PATHS)
