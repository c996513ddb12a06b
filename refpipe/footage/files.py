"""Which files are clips."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from refpipe.core.errors import FootageError

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".gif"}
    | {".mpg", ".3gp", ".mxf", ".wmv"}
)
IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})
# Fewer numbered images than this in a folder are more likely photos than a clip.
FEWEST_IMAGES = 8
_NUMBERED = re.compile(r"(.*?)(\d+)(\.\w+)")
_OWN_FOLDER = re.compile(r".*\.refpipe(\.v\d+)?")
# The movies of a result, which may share its folder with the user's clips.
_REVIEW = re.compile(r"review(\.v\d+)?\.mp4")
_MEDIA = frozenset({"footage.mp4", "skeleton.mov", "arcs.mov"})
_FURTHER_VIEW = re.compile(r"(.+)\.view\d+", re.IGNORECASE)


def is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~"))


def _holds_result(folder: Path) -> bool:
    """The receipt is there even while blocking.json is being replaced."""
    return (folder / "blocking.json").exists() or all(
        (folder / name).exists() for name in ("data/receipt.json", "data/motion.npz")
    )


def _is_own(folder: Path) -> bool:
    return bool(_OWN_FOLDER.fullmatch(folder.name))


def is_result(folder: Path) -> bool:
    """Say whether a folder is a result and holds no footage of the user's."""
    if _is_own(folder):
        return True
    return _holds_result(folder) and not is_sequence(folder) and not any(find_clips(folder))


def _is_users_video(path: Path) -> bool:
    if _REVIEW.fullmatch(path.name):
        return not _holds_result(path.parent)
    if path.name in _MEDIA and path.parent.name == "media":
        return not _holds_result(path.parent.parent)
    return path.suffix.lower() in VIDEO_SUFFIXES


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


def _are_photos(images: list[Path]) -> bool:
    from refpipe.footage.stills import are_frames  # OpenCV is slow to import, and most folders need none

    try:
        return not are_frames(images)
    except (FootageError, OSError):
        return False  # the probe will name the image that is at fault


def is_sequence(folder: Path) -> bool:
    """Say whether a folder is one clip of numbered images."""
    if any(_is_users_video(path) for path in folder.iterdir()):
        return False
    images = [image for _, image in numbered_images(folder)]
    return len(images) >= FEWEST_IMAGES and not _are_photos(images)


def is_images(path: Path) -> bool:
    """Say whether a clip is read as numbered images, which have no rate of their own."""
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def source_files(clip: Path) -> list[Path]:
    """Return every file that a clip is read from."""
    if is_images(clip):
        return [image for _, image in numbered_images(clip)]
    return [clip]


def fingerprint(files: list[Path]) -> list[tuple[Path, int, int, int]]:
    """Return something that differs once any of these files is written or replaced."""
    return [(path, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ino) for path in files]


def take_of(clip: Path) -> str | None:
    """Return the stem of the first view, if this is a further one such as take1.view2.mp4."""
    named = _FURTHER_VIEW.fullmatch(clip.stem)
    return named[1] if named else None


def _as_seen(name: str) -> str:
    """Return a name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def further_views(clip: Path) -> list[Path]:
    """Return the clips beside this one that are named as its further views, in whatever case."""
    beside = sorted(clip.parent.glob("*.view*", case_sensitive=False))
    views = [path for path in beside if _as_seen(take_of(path) or "") == _as_seen(clip.stem)]

    def is_anothers(take: str) -> bool:  # where a drive tells the two apart, and has both
        return take != clip.stem and any(p.stem == take and _is_users_video(p) for p in clip.parent.iterdir())

    return [
        path
        for path in views
        if _is_users_video(path) and path.is_file() and not is_anothers(take_of(path) or "")
    ]


def matching(path: Path) -> list[Path]:
    """Return what a wildcard stands for, since Windows' shells expand none. Any other path is itself."""
    if os.path.lexists(path) or not re.search(r"[*?]", str(path)):
        return [path]
    # Brackets are common in the names of folders, and are no wildcard on Windows.
    pattern = str(path.relative_to(path.anchor)).replace("[", "[[]")
    found = sorted(Path(path.anchor).glob(pattern, case_sensitive=False))
    clips = [one for one in found if not is_hidden(one) and not any(map(_is_own, (one, *one.parents)))]
    # Numbered images are one clip, which any of them names.
    images = [one for one in clips if one.suffix.lower() in IMAGE_SUFFIXES]
    if not (clips := [one for one in clips if one.is_dir() or _is_users_video(one)] or images[:1]):
        raise FootageError(f"No clip matches {path}.", "Check the path.")
    return clips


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
            if _is_users_video(path) and path.is_file():
                yield path
        elif not (path.is_symlink() or _is_own(path)):
            try:
                yield from [path] if is_sequence(path) else find_clips(path)
            except OSError:
                continue
