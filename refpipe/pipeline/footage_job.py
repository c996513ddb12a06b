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
from refpipe.pipeline.signatures import FILES, released_signature, signature
from refpipe.results.files import digest
from refpipe.results.places import existing_versions, home_for
from refpipe.results.result import JSON, load_result
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve

# What reading a folder that is not a whole result can raise.
_NOT_WHOLE = (OSError, ValueError, KeyError, TypeError, AttributeError)
# Under --again: what belongs to one run alone, and what a flag adds to and does not replace.
NOT_AGAIN = {"export", "strict", "keep_edits", "pose_assets"}
ADDED_UP = ("flip", "pin", "move_key", "hold", "add_key", "drop_key")


def _stored(folder: Path) -> Any:
    return json.loads((folder / JSON).read_text("utf-8-sig"))


@dataclass(frozen=True)
class FootageJob:
    clip: Path
    settings: Settings
    flagged: frozenset[str] = frozenset()  # the settings that did not come from a file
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

    def signatures(self, recorded: dict[str, Any] | None = None) -> list[str]:
        """Return every name that this job may be stored under. `recorded` are a result's settings."""
        paths = {name: recorded[name] for name in FILES if recorded and recorded.get(name)}
        return [self.signature(), released_signature(self.content, self.settings, paths)]

    def finished(self) -> Path | None:
        """Return the result that this very footage and these settings have made, if there is one."""
        for folder in existing_versions(self.home()):
            with suppress(*_NOT_WHOLE):
                stored = _stored(folder)
                if stored["source"]["job"] in self.signatures(stored["settings"]):
                    return folder
        return None


@dataclass(frozen=True)
class Request:
    """A clip and flags, as they were given. A batch keeps these, since settings files can change."""

    clip: Path
    flags: dict[str, Any]
    # For one of many: the folder that it was found in. Then `out` holds results, and is not one.
    among: Path | None = None

    def _on_top_of(self, earlier: Path, asked: Settings) -> Settings:
        """Return an earlier result's settings under the flags, with the corrections of both."""
        stored = load_result(earlier).settings
        kept = {
            name: stored[name]
            for name in Settings.model_fields.keys() - NOT_AGAIN
            if stored.get(name) is not None
        }
        both = {
            name: [*stored.get(name, ()), *getattr(asked, name)] for name in ADDED_UP if name in self.flags
        }
        return resolve(Settings, self.clip, self.flags | both, kept, "The earlier result")

    def job(self) -> FootageJob:
        settings = resolve(Settings, self.clip, self.flags)
        if settings.again:
            settings = self._on_top_of(settings.again, settings)
        if self.among and not settings.view and (views := further_views(self.clip)):
            settings = resolve(Settings, self.clip, self.flags | {"view": views})
        job = FootageJob(self.clip, settings, frozenset(name for name, value in self.flags.items() if value))
        if settings.out is None:
            return job
        if self.among is None and self.flags.get("out") is not None:
            return replace(job, out=settings.out)
        return replace(job, under=settings.out / self.clip.parent.relative_to(self.among or self.clip.parent))
