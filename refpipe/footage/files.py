"""Which files are clips."""

import re
from collections.abc import Iterator
from pathlib import Path

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".gif"}
    | {".mpg", ".3gp", ".mxf", ".wmv"}
)
IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})
# Fewer numbered images than this in a folder are more likely photos than a clip.
FEWEST_IMAGES = 8
_NUMBERED = re.compile(r"(.*?)(\d+)(\.\w+)")
_OWN_FOLDER = re.compile(r".*\.refpipe(\.v\d+)?")


def is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~"))


def is_result(folder: Path) -> bool:
    return bool(_OWN_FOLDER.fullmatch(folder.name)) or (folder / "blocking.json").exists()


def _sequences(folder: Path) -> dict[tuple[str, str], list[tuple[int, Path]]]:
    found: dict[tuple[str, str], list[tuple[int, Path]]] = {}
    for path in folder.iterdir():
        match = _NUMBERED.fullmatch(path.name)
        if match and path.suffix.lower() in IMAGE_SUFFIXES and not is_hidden(path):
            found.setdefault((match[1], match[3]), []).append((int(match[2]), path))
    return {name: sorted(images) for name, images in found.items()}


def numbered_images(path: Path) -> list[tuple[int, Path]]:
    """Return the sequence that an image belongs to, or the longest one in a folder."""
    if path.is_dir():
        return max(_sequences(path).values(), key=len, default=[])
    match = _NUMBERED.fullmatch(path.name)
    return _sequences(path.parent).get((match[1], match[3]), []) if match else []


def is_sequence(folder: Path) -> bool:
    """Say whether a folder is one clip of numbered images."""
    if any(path.suffix.lower() in VIDEO_SUFFIXES for path in folder.iterdir()):
        return False
    return len(numbered_images(folder)) >= FEWEST_IMAGES


def source_files(clip: Path) -> list[Path]:
    """Return every file that a clip is read from."""
    if clip.is_dir() or clip.suffix.lower() in IMAGE_SUFFIXES:
        return [image for _, image in numbered_images(clip)]
    return [clip]


def fingerprint(files: list[Path]) -> list[tuple[Path, int, int, int]]:
    """Return something that differs once any of these files is written or replaced."""
    return [(path, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ino) for path in files]


def find_clips(folder: Path) -> Iterator[Path]:
    """Yield the clips in and below a folder. Hidden files and refpipe's results are left out."""
    try:
        entries = sorted(folder.iterdir())
    except OSError:  # gone or unreadable since it was listed
        return
    for path in entries:
        if is_hidden(path):
            continue
        if not path.is_dir():
            if path.suffix.lower() in VIDEO_SUFFIXES and path.is_file():
                yield path
        elif not (path.is_symlink() or is_result(path)):
            try:
                yield from [path] if is_sequence(path) else find_clips(path)
            except OSError:
                continue
