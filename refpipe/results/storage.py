"""Store typed values, such as tracks and scenes. The files hold arrays and JSON, never code."""

import json
from pathlib import Path
from typing import Any, get_args, get_origin
from zipfile import BadZipFile

import cattrs
import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.contacts import Contact, Target
from refpipe.core.errors import RefpipeError
from refpipe.results.migrations import upgraded

# Turns typed values into plain ones, and back. It passes over fields that it does not know.
converter = cattrs.Converter(detailed_validation=False)
_TARGETS = {kind.__name__: kind for kind in get_args(Target.__value__)}


def _is_array(kind: Any) -> bool:
    return kind is Array


def _is_contact(kind: Any) -> bool:
    return (get_origin(kind) or kind) is Contact


converter.register_unstructure_hook_func(
    _is_contact, lambda one: vars(one) | {"target": {type(one.target).__name__: vars(one.target)}}
)


def _contact(plain: dict[str, Any], _: object) -> Contact[Any]:
    ((kind, target),) = plain["target"].items()
    return Contact(**plain | {"target": converter.structure(target, _TARGETS[kind])})


converter.register_structure_hook_func(_is_array, lambda array, _: array)
converter.register_structure_hook_func(_is_contact, _contact)


def save(path: Path, value: object) -> None:
    arrays: dict[str, Array] = {}

    def set_aside(array: Array) -> object:
        if not array.ndim:
            return array.item()
        arrays[name := f"array{len(arrays)}"] = array
        return {"array": name}

    text = json.dumps(converter.unstructure(value), default=set_aside)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, allow_pickle=False, json=np.array(text), **arrays)


def load_plain(path: Path) -> dict[str, Any]:
    """Return what a file holds. An array that its JSON does not place is a field of that name."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays: dict[str, Array] = {name: stored[name] for name in stored.files}
        text = str(arrays.pop("json"))
        plain = json.loads(text, object_hook=lambda one: arrays.pop(one["array"]) if "array" in one else one)
        return dict(plain | arrays)
    except (FileNotFoundError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise RefpipeError(f"{path} is missing or damaged.", "Make that result again.") from error


def load[T](path: Path, kind: type[T]) -> T:
    return converter.structure(upgraded(load_plain(path), kind), kind)
