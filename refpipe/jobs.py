"""One clip to block: which, with what flags, to where, and whether that is already done."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from refpipe.core.result import JSON
from refpipe.errors import FootageError
from refpipe.folders import digest, existing_versions, home_for
from refpipe.footage.files import source_files
from refpipe.layering import resolve
from refpipe.settings import Settings

# These change nothing in the result.
INCIDENTAL = {"out", "strict", "model_dir"}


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
            raise FootageError(
                f"{self.clip} cannot be read: {error.strerror}.", "Check the path and its permissions."
            ) from error

    def signature(self, settings: Settings) -> str:
        """Return a name for all that goes into the result."""
        used = [digest(path) for path in settings.files]
        values = settings.model_dump(mode="json", exclude=INCIDENTAL, exclude_defaults=True)
        return hashlib.sha256(json.dumps([self.content, used, values], sort_keys=True).encode()).hexdigest()[
            :24
        ]

    def finished(self, settings: Settings) -> Path | None:
        """Return the result that this very footage and these settings have made, if there is one."""
        signature = self.signature(settings)
        for folder in existing_versions(self.home(settings)):
            try:
                if json.loads((folder / JSON).read_text("utf-8"))["source"]["job"] == signature:
                    return folder
            except (OSError, ValueError, KeyError, TypeError):
                continue
        return None
