"""A name for all that goes into a result, by which `watch` knows what is done.

Users' folders hold these names, so a name must outlast an upgrade, and a move of the project.
"""

import hashlib
import json
from typing import Any

from refpipe.core.shipped import read_toml, shipped
from refpipe.results.files import DIGEST_LENGTH, digest
from refpipe.settings.model import Settings, split_rig

# These change nothing in the result.
INCIDENTAL = {"out", "strict", "model_dir", "again", "fresh"}
# These name files, which count by what they hold and not by where they are.
FILES = ("rig", "bone_map", "view")


def _asked(settings: Settings) -> dict[str, Any]:
    """Return what differs from the defaults, so that a setting which is added later changes no name."""
    defaults = read_toml(shipped("configs/defaults.toml"))
    values = settings.model_dump(mode="json", exclude=INCIDENTAL, exclude_defaults=True)
    return {name: value for name, value in values.items() if (name, value) not in defaults.items()}


def signature(content: str, settings: Settings) -> str:
    """`content` is the digest of the footage."""
    values = {name: value for name, value in _asked(settings).items() if name not in FILES}
    values["armature"] = settings.rig_file[1] or ""
    if others := settings.rigs[1:]:
        values["casting"] = [(bool(file), name) for file, name in map(split_rig, [settings.rigs[0], *others])]
    text = json.dumps([content, [digest(path) for path in settings.files], values], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]
