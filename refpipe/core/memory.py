"""A process that makes one correction after another need not work out again what the last one left alone.

Every run applies all of a result's corrections in turn, so the earlier ones get the same arguments as before.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any

import numpy as np

# The answers of this round, and of the one before. Until a round is begun nothing is kept.
_rounds: list[dict[bytes, Any]] = []


def begin_round() -> None:
    """Remember answers from now on, and forget those that the last round had no use for."""
    _rounds[:] = {}, *_rounds[:1]


def _spelt(value: object) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tobytes()
    elif value is None or isinstance(value, str | int | float | slice | np.generic):
        yield f"{value!a},".encode()
    else:
        parts: Any = value.items() if isinstance(value, dict) else value
        parts = [getattr(value, one.name) for one in fields(value)] if is_dataclass(value) else parts
        yield f"{type(value).__name__}(".encode()
        for part in parts:
            yield from _spelt(part)
        yield b")"


def remembered[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """For a function of plain data that depends on nothing else, and whose answer nobody changes."""

    @wraps(function)
    def recalling(*arguments: P.args, **named: P.kwargs) -> T:
        if not _rounds:
            return function(*arguments, **named)
        digest = hashlib.sha256()
        for piece in _spelt((function.__module__, function.__qualname__, arguments, named)):
            digest.update(piece)
        key = digest.digest()
        known = next((answers for answers in _rounds if key in answers), None)
        answer: T = known[key] if known else function(*arguments, **named)
        _rounds[0][key] = answer
        return answer

    return recalling
