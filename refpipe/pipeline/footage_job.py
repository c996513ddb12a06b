"""One clip to block: which, how, to where, and whether that is already done."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from refpipe.core.errors import FootageError, explained
from refpipe.footage.files import further_views, source_files
from refpipe.pipeline.signatures import signature
from refpipe.results.files import digest
from refpipe.results.places import existing_versions, home_for
from refpipe.results.result import JSON, load_result
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve

# What reading a folder that is not a whole result can raise.
_NOT_WHOLE = (OSError, ValueError, KeyError, TypeError, AttributeError)
# What belongs to one run alone, so that --again does not repeat it.
NOT_AGAIN = {"export", "strict", "keep_edits", "pose_assets"}
CORRECTIONS, KEY_CHOICES = ("flip", "pin", "move_key", "hold"), ("add_key", "drop_key")


def _stored(folder: Path) -> Any:
    return json.loads((folder / JSON).read_text("utf-8-sig"))


@dataclass(frozen=True)
class FootageJob:
    clip: Path
    settings: Settings
    flagged: frozenset[str] = frozenset()  # the corrections that are flags, as in "hold 40:48"
    out: Path | None = None  # the result's own folder, if the user named it
    under: Path | None = None  # else the folder that it goes into, if that is not the clip's

    @property
    def inputs(self) -> list[Path]:
        """Every file of the user's that the job reads."""
        return [*source_files(self.clip), *self.settings.files]

    def beside_clip(self) -> Path:
        return home_for(self.clip, self.clip.parent)

    def path_from(self, folder: Path) -> str:
        """Return the way to the clip from a result, which still holds when the project has moved."""
        if folder.anchor != self.clip.anchor:
            return self.clip.as_posix()
        return Path(os.path.relpath(self.clip, folder)).as_posix()

    def _belongs_to_a_namesake(self, folder: Path) -> bool:
        with suppress(*_NOT_WHOLE):
            return not self.clip.samefile(os.path.normpath(folder / _stored(folder)["source"]["path"]))
        return False

    def home(self) -> Path:
        """Return the result's folder. Clips of one name, from several folders, each get their own."""
        if self.out or not self.under:
            return self.out or self.beside_clip()
        folders = self.clip.parent.parts[1:]
        homes = (
            home_for(self.clip, self.under.joinpath(*folders[start:]))
            for start in range(len(folders), -1, -1)
        )
        return next((h for h in homes if not self._belongs_to_a_namesake(h)), self.beside_clip())

    @cached_property
    def content(self) -> str:
        try:
            return digest(*source_files(self.clip))
        except OSError as error:
            raise FootageError(*explained(error, f"{self.clip} cannot be read").args) from error

    def signature(self) -> str:
        """Return a name for all that goes into the result."""
        return signature(self.content, self.settings)

    def finished(self) -> Path | None:
        """Return the result that this very footage and these settings have made, if there is one."""
        for folder in existing_versions(self.home()):
            with suppress(*_NOT_WHOLE):
                if _stored(folder)["source"]["job"] == self.signature():
                    return folder
        return None


@dataclass(frozen=True)
class Request:
    """A clip and flags, as they were given. A batch keeps these, since settings files can change."""

    clip: Path
    flags: dict[str, Any]
    # For one of many: the folder that it was found in. Then `out` holds results, and is not one.
    among: Path | None = None

    def _settings(self) -> tuple[Settings, frozenset[str]]:
        """Also return the corrections that are flags. They add to those of a file, or of an earlier
        result.
        """
        flags, asked, earlier = self.flags, resolve(Settings, self.clip, self.flags), {}
        if asked.again:
            stored = load_result(asked.again).settings
            earlier = {
                name: stored[name]
                for name in Settings.model_fields.keys() - NOT_AGAIN
                if stored.get(name) is not None
            }
        if self.among and not asked.view and (views := further_views(self.clip)):
            flags = flags | {"view": views}
        added = {
            name: getattr(asked, name)
            for name in (*CORRECTIONS, *KEY_CHOICES * bool(earlier))
            if flags.get(name)
        }
        others = {name: value for name, value in flags.items() if name not in added}
        settings = resolve(Settings, self.clip, others, earlier, "The earlier result")
        both = {name: tuple(dict.fromkeys((*getattr(settings, name), *more))) for name, more in added.items()}
        return settings.model_copy(update=both), frozenset(
            f"{name} {one}" for name in added for one in added[name]
        )

    def job(self) -> FootageJob:
        settings, flagged = self._settings()
        job = FootageJob(self.clip, settings, flagged)
        if settings.out is None:
            return job
        if self.among is None and self.flags.get("out") is not None:
            return replace(job, out=settings.out)
        return replace(job, under=settings.out / self.clip.parent.relative_to(self.among or self.clip.parent))
