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
INCIDENTAL = {"out", "strict", "model_dir", "again"}
# These name files, which count by what they hold and not by where they are.
FILES = ("rig", "bone_map", "view")
# Release 0.1.0 put these into every name, whether they were asked for or not.
RELEASED_DEFAULTS = {
    "rig": "rigify", "arms": "fk", "legs": "ik", "hands": "relaxed", "detail": 1.0, "retime": 1.0,
    "quality": "standard", "runtime": "litert", "subject": 1,
}  # fmt: skip


def _asked(settings: Settings) -> dict[str, Any]:
    """Return what differs from the defaults, so that a setting which is added later changes no name."""
    defaults = read_toml(shipped("configs/defaults.toml"))
    values = settings.model_dump(mode="json", exclude=INCIDENTAL, exclude_defaults=True)
    return {name: value for name, value in values.items() if (name, value) not in defaults.items()}


def _name(content: str, settings: Settings, values: dict[str, Any]) -> str:
    text = json.dumps([content, [digest(path) for path in settings.files], values], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def _armature(rig: str) -> str:
    return split_rig(rig)[1] or ""


def signature(content: str, settings: Settings) -> str:
    """`content` is the digest of the footage."""
    values = {name: value for name, value in _asked(settings).items() if name not in FILES}
    return _name(content, settings, values | {"armature": _armature(settings.rig)})


def released_signature(content: str, settings: Settings, paths: dict[str, str]) -> str:
    """Return release 0.1.0's name. It held the paths of the rig and the bone map: `paths` gives old ones."""
    values = RELEASED_DEFAULTS | _asked(settings)
    if _armature(paths.get("rig", "")) == _armature(settings.rig):
        values |= {name: path for name, path in paths.items() if name in values}
    return _name(content, settings, values)
