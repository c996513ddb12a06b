"""One clip to block: which, with what flags, to where, and whether that is already done."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from refpipe.core.errors import FootageError, explained
from refpipe.footage.files import source_files
from refpipe.pipeline.signatures import FILES, released_signature, signature
from refpipe.results.files import digest
from refpipe.results.places import existing_versions, home_for
from refpipe.results.result import JSON
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve


@dataclass(frozen=True)
class Job:
    clip: Path
    flags: dict[str, Any]
    # For one of many: the folder that it was found in. Then `out` holds results, and is not one.
    among: Path | None = None

    def settings(self) -> Settings:
        return resolve(Settings, self.clip, self.flags)

    def beside_clip(self) -> Path:
        return home_for(self.clip, self.clip.parent)

    def home(self, settings: Settings) -> Path:
        if settings.out is None:
            return self.beside_clip()
        if self.among is None and self.flags.get("out") is not None:
            return settings.out
        return home_for(
            self.clip, settings.out / self.clip.parent.relative_to(self.among or self.clip.parent)
        )

    @cached_property
    def content(self) -> str:
        try:
            return digest(*source_files(self.clip))
        except OSError as error:
            raise FootageError(*explained(error, f"{self.clip} cannot be read").args) from error

    def signature(self, settings: Settings) -> str:
        """Return a name for all that goes into the result."""
        return signature(self.content, settings)

    def signatures(self, settings: Settings, recorded: dict[str, Any] | None = None) -> list[str]:
        """Return every name that this job may be stored under. `recorded` are a result's settings."""
        paths = {name: recorded[name] for name in FILES if recorded and recorded.get(name)}
        return [self.signature(settings), released_signature(self.content, settings, paths)]

    def finished(self, settings: Settings) -> Path | None:
        """Return the result that this very footage and these settings have made, if there is one."""
        for folder in existing_versions(self.home(settings)):
            with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # not a whole result
                stored = json.loads((folder / JSON).read_text("utf-8-sig"))
                if stored["source"]["job"] in self.signatures(settings, stored["settings"]):
                    return folder
        return None
