"""Read a brief such as "tired walk carrying a 10 kg toolbox in the right hand"."""

import difflib
import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from refpipe.core import units
from refpipe.core.style import Style, pushed
from refpipe.cycles.presets import Preset, words_of
from refpipe.errors import UsageError

_NUMBER = r"(?<![\d.])(\d+(?:[.,]\d+)?|\.\d+)[\s_-]*"
_PER = r"\s*(?:/|-|per|an|a|\s)\s*"
# Each quantity's unit, and what turns it into a setting's. Earlier ones are tried first.
QUANTITIES = (
    ("fps", rf"fps|frames?{_PER}sec(?:ond)?", 1.0),
    ("frames", r"frames?|f", 1.0),
    ("speed", rf"kmh|kph|kmph|(?:km|kilomet(?:er|re)s){_PER}(?:hour|hr|h)", units.METRES_A_SECOND["km/h"]),
    ("speed", rf"mph|miles{_PER}hour", units.METRES_A_SECOND["mph"]),
    ("speed", rf"mps|(?:m|met(?:er|re)s){_PER}(?:second|sec|s)", 1.0),
    ("speed", rf"cm{_PER}s", 0.01),
    ("seconds", r"seconds?|secs?|s", 1.0),
    ("kilograms", r"kgs?|kilos?|kilograms?", 1.0),
    ("kilograms", r"lbs?|pounds?", units.KILOGRAMS["lb"]),
    ("slope", r"°|degrees?|deg", 1.0),
    ("grade", r"%|percent", 0.01),
)
DEGREES = {
    "very": 1.6, "really": 1.6, "much": 1.6, "steep": 1.6, "extremely": 2.0, "quite": 1.2, "more": 1.0,
    "too": 1.0,
    "slightly": 0.5, "slight": 0.5, "bit": 0.5, "little": 0.5, "gentle": 0.5, "somewhat": 0.6, "less": -0.5,
    "not": 0.0, "no": 0.0, "without": 0.0,
}  # fmt: skip
LOADS = {
    "toolbox",
    "box",
    "bag",
    "suitcase",
    "briefcase",
    "case",
    "crate",
    "bucket",
    "load",
    "backpack",
    "rucksack",
}
CARRIES = {"carrying", "carry", "carries", "holding", "lugging"}
SLOPES = {"incline", "slope", "hill", "ramp"}
LEADS = {"lead", "leads", "leading", "first", "starting", "start"}
GRIPS = {"both": "both", "two": "both", "back": "back", "backpack": "back", "rucksack": "back"}
FILLERS = set(words_of(
    "a an the and but with in on at of to for from it is that its his her their same make me please cycle "
    "loop"
    " looping animation stride strides step steps gait pace feet foot leg legs hand hands arm arms "
    "matched match"
    " matching speed character person just as before phase phases"
))  # fmt: skip
USUAL_KILOGRAMS = {"heavy": 20.0, "light": 3.0, "": 10.0}
USUAL_SLOPE = 10.0


@dataclass
class Brief:
    styles: list[tuple[Preset, float]] = field(default_factory=list)  # each with how much of it
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: float | None = None
    unused: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # known words that the unused ones are near

    def style(self, start: Style) -> Style:
        for preset, amount in self.styles:
            start = pushed(start, preset.dials, amount)
        return start


class _Reader:
    def __init__(self, text: str, presets: dict[str, Preset]) -> None:
        self.brief, self.presets = Brief(), presets
        self._said: dict[str, str] = {}
        text = text.lower()
        for name, unit, factor in QUANTITIES:
            for match in re.finditer(pattern := rf"{_NUMBER}(?:{unit})(?![a-z])", text):
                self._set(name, units.number(match[1]) * factor, match[0])
            text = re.sub(pattern, " ", text)
        self.words: list[str] = re.findall(r"\d+(?:\.\d+)?|[^\W_]+", text)
        self.used = [word in FILLERS for word in self.words]

    def _set(self, name: str, value: Any, said: str) -> None:
        if self.brief.settings.setdefault(name, value) != value:
            first = self._said[name]
            raise UsageError(
                f'"{first}" and "{said}" contradict each other.',
                f'Keep one: leave out "{said}", or "{first}".',
            )
        self._said.setdefault(name, said)

    def _take(self, among: Any) -> list[int]:
        places = [place for place, word in enumerate(self.words) if word in among and not self.used[place]]
        for place in places:
            self.used[place] = True
        return places

    def _phrases(self) -> dict[int, tuple[Preset, str]]:
        """Find where each preset starts: the longest phrases first, and the user's before refpipe's."""
        found, claimed = {}, set[int]()
        known = [(phrase, preset) for preset in reversed(self.presets.values()) for phrase in preset.phrases]
        for phrase, preset in sorted(known, key=lambda pair: -len(pair[0])):
            for start in range(len(self.words)):
                span = range(start, start + len(phrase))
                if tuple(self.words[start : span.stop]) == phrase and not claimed.intersection(span):
                    found[start] = preset, " ".join(phrase)
                    claimed.update(span)
                    self.used[start : span.stop] = [True] * len(phrase)
        return dict(sorted(found.items()))

    def _amounts(self, targets: list[int]) -> dict[int, float]:
        """Give each "very" to the word after it, or else to the nearest."""
        amounts = dict.fromkeys(targets, 1.0)
        for place, word in enumerate(self.words):
            if word in DEGREES and not self.used[place] and targets:
                target = min(targets, key=lambda other: abs(other - place) + 1.5 * (other < place))
                between = self.words[place + 1 : target]
                # "no" reverses a meaning, so it is never guessed at from afar.
                if DEGREES[word] > 0 or (
                    target > place and all(w in DEGREES or w in FILLERS for w in between)
                ):
                    amounts[target], self.used[place] = amounts[target] * DEGREES[word], True
        return amounts

    def _sides(self, topics: dict[str, list[int]]) -> dict[str, str]:
        """Give each "left" and "right" to the load, the limp or the lead."""
        sides: dict[str, str] = {}
        for place, word in enumerate(self.words):
            if word in ("left", "right") and not self.used[place]:
                limb = self.words[place + 1 : place + 2]
                fitting = (
                    ("load",)
                    if limb in (["hand"], ["arm"])
                    else ("limp", "lead")
                    if limb in (["leg"], ["foot"])
                    else topics
                )
                near = [(abs(other - place), topic) for topic in fitting for other in topics[topic]]
                if near:
                    self.used[place] = True
                    if sides.setdefault(min(near)[1], word) != word:
                        raise UsageError(
                            f'The {min(near)[1]} cannot be both "left" and "right".',
                            'Keep one. A load can be in "both hands".',
                        )
        return sides

    def _load(self, side: str | None, heft: str) -> None:
        grips = {GRIPS[word] for word in self.words if word in GRIPS} | {side} - {None}
        self._take(GRIPS)
        if len(grips) > 1:
            raise UsageError(
                f"The load cannot be carried two ways: {' and '.join(sorted(map(str, grips)))}.", "Keep one."
            )
        self.brief.settings["load"] = (
            self.brief.settings.pop("kilograms", USUAL_KILOGRAMS[heft]),
            next(iter(grips), "right"),
        )

    def _slope(self, amount: float | None) -> None:
        """Join a slope's direction, its adjective and its angle, whichever were given."""
        settings = self.brief.settings
        if "grade" in settings:
            self._set("slope", math.degrees(math.atan(settings.pop("grade"))), self._said["grade"])
        # Alone, these say nothing of the ground: "hands up".
        for place in self._take({"up", "down"} if amount is not None or "slope" in settings else ()):
            if (
                settings.setdefault("incline", way := USUAL_SLOPE * (1 if self.words[place] == "up" else -1))
                * way
                < 0
            ):
                raise UsageError("The slope cannot go both up and down.", "Keep one.")
        if "slope" in settings:
            settings["incline"] = math.copysign(settings.pop("slope"), settings.get("incline", 1))
        elif amount is not None:
            settings["incline"] = settings.get("incline", USUAL_SLOPE) * amount

    def _apply(
        self, found: dict[int, tuple[Preset, str]], amounts: dict[int, float], limp_side: str | None
    ) -> None:
        chosen = [(preset, said, amounts.get(place, 1.0)) for place, (preset, said) in found.items()]
        wanted = [(preset, said) for preset, said, amount in chosen if amount > 0]
        for preset, said in wanted:
            for other, other_said in wanted:
                if other.name in preset.opposite:
                    raise UsageError(
                        f'"{said}" and "{other_said}" contradict each other.',
                        f'Keep one: leave out "{other_said}", or "{said}".',
                    )
        # A word that is only about a setting, like "open hands", overrules a style's own liking.
        liked = {}
        for preset, said, amount in chosen:
            for name, value in preset.settings.items() if amount > 0 else ():
                if preset.dials and name != "gait":
                    liked[name] = value
                else:
                    self._set(name, value * amount if name == "incline" else value, said)
            if preset.dials and amount:
                mirrored = (
                    {"limp": -preset.dials["limp"]} if "limp" in preset.dials and limp_side == "right" else {}
                )
                self.brief.styles.append((replace(preset, dials=preset.dials | mirrored), amount))
        self.brief.settings = liked | self.brief.settings

    def read(self) -> Brief:
        found = self._phrases()
        things, slopes, leads = self._take(LOADS - set(GRIPS)), self._take(SLOPES), self._take(LEADS)
        things += [place for place, word in enumerate(self.words) if word in LOADS & set(GRIPS)]
        carried = things + self._take(CARRIES) or [0] * ("kilograms" in self.brief.settings)
        # In "a heavy box" it is the box that is heavy.
        hefts = [
            found.pop(p - 1)[0].name
            for p in things
            if p - 1 in found and found[p - 1][0].name in USUAL_KILOGRAMS
        ]
        amounts = self._amounts(
            [place for place, (preset, _) in found.items() if preset.dials or "incline" in preset.settings]
            + slopes
        )
        sides = self._sides(
            {
                "load": carried,
                "limp": [p for p, (preset, _) in found.items() if "limp" in preset.dials],
                "lead": leads,
            }
        )
        self._apply(found, amounts, sides.get("limp"))
        self._slope(amounts[slopes[0]] if slopes else None)
        if carried:
            self._load(sides.get("load"), next(iter(hefts), ""))
        if "lead" in sides:
            self.brief.settings["lead"] = sides["lead"][0].upper()
        self.brief.seconds = self.brief.settings.pop("seconds", None)
        if self.brief.settings.get("frames", 0.5) % 1 == 0:
            self.brief.settings["frames"] = int(self.brief.settings["frames"])
        self.brief.unused = [word for word, used in zip(self.words, self.used, strict=True) if not used]
        known = [" ".join(phrase) for preset in self.presets.values() for phrase in preset.phrases]
        self.brief.hints = [
            hint for word in self.brief.unused for hint in difflib.get_close_matches(word, known, 1, 0.75)
        ]
        return self.brief


def read_brief(text: str, presets: dict[str, Preset]) -> Brief:
    """Raises `UsageError` for a contradiction. Words that mean nothing here are listed in `unused`."""
    return _Reader(text, presets).read()
