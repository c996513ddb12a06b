"""A character's textures. A file may call any other its texture, so only real pictures are passed on."""

from pathlib import Path

import bpy

from refpipe.blender.rigs.scripts import some
from refpipe.core.caution import Caution


def _path(image: bpy.types.Image) -> Path:
    tile = str(image.tiles[0].number) if image.tiles else ""
    return Path(bpy.path.abspath(image.filepath, library=image.library).replace("<UDIM>", tile))


def _loads(image: bpy.types.Image) -> bool:
    path = _path(image)
    if not image.packed_file and path.exists() and not path.is_file():  # a pipe would be read for ever
        return False
    if image.source == "SEQUENCE" and path.is_file():  # which has no size until it is on one of its frames
        probe = bpy.data.images.load(str(path))
        loads = all(probe.size)
        bpy.data.images.remove(probe)
        return loads
    loads = all(image.size)
    image.buffers_free()
    return loads


def drop_false_pictures() -> list[str]:
    """Cut each image off from a file that is no picture. Name those files, and any that are lost."""
    faulty = []
    for image in bpy.data.images:
        if image.source in ("GENERATED", "VIEWER") or not (image.filepath or image.packed_file):
            continue
        if not _loads(image):
            faulty.append(f"'{_path(image).name if image.filepath else image.name}'")
            if image.packed_file or _path(image).exists():  # a lost one keeps its path, to be found again
                image.filepath_raw = ""
                if image.packed_file:
                    image.unpack(method="REMOVE")
    return list(dict.fromkeys(faulty))


def keep_pictures() -> list[Caution]:
    """Pack the textures, so that the result can be moved, and warn of any that cannot be shown."""
    faulty = drop_false_pictures()
    for image in bpy.data.images:
        if image.source == "FILE" and not (image.packed_file or image.library) and _path(image).is_file():
            image.pack()
    message = f"The character lacks textures that are missing, or are not pictures: {some(faulty)}."
    advice = "Put them where the character's file expects them, or export it with its textures embedded."
    return [Caution("texture-missing", message, advice)] if faulty else []
