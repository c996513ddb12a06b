"""A character's textures. A file may call any other its texture, so only real pictures are passed on."""

import os
from collections.abc import Iterable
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


def is_outside(file: Path, character: Path) -> bool:
    """Say whether a file, or what it is a link to, lies beyond a character's folder and the folders in it."""
    homes = Path(os.path.realpath(character.parent)), Path(os.path.realpath(character)).parent
    return not any(map(Path(os.path.realpath(file)).is_relative_to, homes))


def pictures_from_outside(images: Iterable[bpy.types.Image], character: Path) -> list[Caution]:
    """A file can name any picture on the machine, which whoever is sent the result would then have."""
    read = (image for image in images if image.filepath and not image.packed_file)
    files = sorted(
        {os.path.realpath(_path(one)) for one in read if is_outside(_path(one), character) and _loads(one)}
    )
    message = f"{character.name} takes textures from outside its folder: {some(files)}."
    advice = "They go into the result and its exports. If any is not the character's, do not pass those on."
    return [Caution("texture-outside", message, advice)] * bool(files)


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
