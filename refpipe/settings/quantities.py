"""Read quantities as people type them. Each reader raises ValueError with an example."""

import re
from typing import Any

NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)"
METRES_A_SECOND = {"km/h": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704, "m/s": 1.0, "cm/s": 0.01}
KILOGRAMS = {"kg": 1.0, "kilo": 1.0, "kilos": 1.0, "lb": 0.45359, "lbs": 0.45359}


def number(text: str) -> float:
    return float(text.replace(",", "."))


def with_points(value: Any) -> Any:
    """Turn each decimal comma into a point. Those of `1,2,3`, `2,1.5` and `1,000` are something else."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(?<![\d.])(?<!\d,)(\d+),(?!000\b)(\d+)(?![\d.]|,\d)", r"\1.\2", value)


def _measure(value: Any, units: dict[str, float], example: str) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    match = re.fullmatch(rf"\s*({NUMBER})\s*(\S*)\s*", str(value).lower())
    if not match or match[2] not in units:
        raise ValueError(f"write it like {example}")
    return number(match[1]) * units[match[2]]


def speed(value: Any) -> float:
    """Return metres a second. Text must name its unit."""
    return _measure(value, METRES_A_SECOND, "4.5km/h, 1.25m/s or 3mph")


def degrees(value: Any) -> float:
    return _measure(value, {"": 1, "deg": 1, "°": 1, "degrees": 1}, "8deg")


def seconds(value: Any) -> float:
    if match := re.fullmatch(r"(\d+):(\d\d(?:[.,]\d+)?)", str(value)):
        return int(match[1]) * 60 + number(match[2])
    return _measure(value, {"": 1, "s": 1}, "2.5 or 1:05")


def rate(value: Any) -> float:
    if match := re.fullmatch(r"(\d+)/([1-9]\d*)", str(value)):
        return int(match[1]) / int(match[2])
    return _measure(value, {"": 1, "fps": 1}, "24, 23.976 or 30000/1001")


def held_frames(value: Any) -> Any:
    """Read the 2 of `on 2s`, however it is spelt."""
    word = str(value).strip().lower().removesuffix("s").removesuffix("'")
    return int(word) if word.isdecimal() else {"one": 1, "two": 2, "three": 3, "four": 4}.get(word, value)


def load(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    weight, colon, grip = value.partition(":")
    if not colon:
        raise ValueError("write it like 10kg:right, with left, right, both or back")
    return _measure(weight, KILOGRAMS | {"": 1}, "10kg:right"), grip.strip().lower()


def listed(value: Any) -> Any:
    """Split text at commas, semicolons and slashes, and wrap a single value in a list."""
    values = value if isinstance(value, list | tuple) else [value]
    return [
        part.strip() if isinstance(part, str) else part
        for item in values
        for part in (re.split("[,/;]", item) if isinstance(item, str) else [item])
    ]


def numbers(value: Any) -> Any:
    """Split a row of numbers. Where something else parts them, a comma between digits is a decimal one."""
    if not isinstance(value, str) or not re.search(r"[/;]|\d,?\s+[-+\d]", value):
        return listed(value)
    row = re.findall(r"[^\s,;/]+", with_points(value))
    # "1,2, 3" is three numbers, loosely typed.
    return row if len(row) >= 3 else listed(value)
