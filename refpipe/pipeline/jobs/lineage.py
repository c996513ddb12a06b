"""The earlier results of a clip. They are known by what the footage holds, and not by its name."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from refpipe.core.errors import RefpipeError
from refpipe.footage.files import source_files
from refpipe.results.files import digest
from refpipe.results.places import SUFFIX, existing_versions, first_version
from refpipe.results.result import JSON, Result, load_result


def content_of(clip: Path) -> str | None:
    """Return the digest of the footage at this path, if there is any."""
    with suppress(OSError):
        return digest(*source_files(clip))
    return None


def results_in(folders: Iterable[Path]) -> list[Result]:
    """Return the whole results, the latest first. That is DIR again, if it came free after DIR.v2."""
    found = []
    for folder in folders:
        with suppress(RefpipeError):
            found.append(load_result(folder))
    return sorted(found, key=lambda result: result.source.run)[::-1]


def _before_renaming(content: str, place: Path) -> list[Result]:
    """Return the results of this footage under a name that it no longer has. A copy of a clip has none."""
    left = [
        result
        for result in results_in(filter(Path.is_dir, place.glob(f"*{SUFFIX}*")))
        if result.source.content == content and not (result.clip and content_of(result.clip) == content)
    ]
    if not left:
        return []
    last = max(left, key=lambda result: (result.folder / JSON).stat().st_mtime)
    return [result for result in left if first_version(result.folder) == first_version(last.folder)]


@dataclass(frozen=True)
class Lineage:
    """Each list has the latest first."""

    here: list[Result]  # in the run's own folder and its later versions, of whatever footage
    own: list[Result]  # those of them that are of this footage, or else those from before it was renamed
    again: Result | None  # the one that --again names, unless it is among those
    same_footage: list[Result]  # every one that is known of, such as that beside the clip under --out

    @classmethod
    def of(cls, content: str, home: Path, beside_clip: Path, again: Path | None, is_named: bool) -> "Lineage":
        """A folder that the user `is_named` for starts afresh: it takes over from no other."""

        def of_footage(results: list[Result]) -> list[Result]:
            return [result for result in results if result.source.content == content]

        here = results_in(existing_versions(home))
        own = of_footage(here)
        nearby = of_footage(results_in(existing_versions(beside_clip))) if beside_clip != home else []
        renamed = [] if own else _before_renaming(content, (beside_clip if is_named else home).parent)
        own = own if is_named else own or renamed
        asked = [load_result(again)] if again else []
        asked = [
            one for one in asked if not any(one.folder.samefile(known.folder) for known in (*here, *own))
        ]
        known = {one.folder: one for one in (*own, *of_footage(asked), *nearby, *renamed)}
        return cls(here, own, next(iter(asked), None), list(known.values()))

    @property
    def next_run(self) -> int:
        return 1 + max((result.source.run for result in self.here), default=0)
