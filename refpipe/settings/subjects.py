"""Whom to block, and on which characters. One of either keeps the plain form that results store."""

import re
from typing import Any

from refpipe.core.filmed.track import MOST_PERFORMERS

ALL = "all"


def read_subjects(value: Any) -> int | str:
    """Return a number, `all`, or several numbers as `1,2`."""
    typed = " ".join(map(str, value if isinstance(value, list | tuple) else [value])).lower()
    said = [word for word in re.split(r"[\s,;+&]+", typed) if word not in ("", "and")]
    if said in ([ALL], ["both"]):
        return ALL
    if not (said and all(word.isdecimal() and int(word) for word in said)):
        raise ValueError("give a number from people.png, which start at 1; or several, as in 1,2; or all")
    numbers = list(map(int, said))
    if len(set(numbers)) < len(numbers):
        raise ValueError("it names one person twice")
    if len(numbers) > MOST_PERFORMERS:
        raise ValueError(f"no more than {MOST_PERFORMERS} can be blocked together")
    return ",".join(map(str, numbers)) if numbers[1:] else numbers[0]


def numbers_of(subject: int | str) -> tuple[int, ...] | None:
    """Return None for `all`."""
    return None if subject == ALL else tuple(map(int, str(subject).split(",")))


def listed_rigs(rig: Any) -> list[Any]:
    return list(rig) if isinstance(rig, list | tuple) else [rig]


def stored_rigs(rigs: list[Any]) -> Any:
    return rigs[0] if len(rigs) == 1 else rigs
