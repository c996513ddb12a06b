"""What a brief asks for."""

from dataclasses import dataclass, field
from typing import Any

from refpipe.core.errors import UsageError
from refpipe.core.manner import Manner, pushed
from refpipe.cycles.presets import Preset


def contradiction(first: str, second: str) -> UsageError:
    return UsageError(
        f'"{first}" and "{second}" contradict each other.', f'Keep one: leave out "{second}", or "{first}".'
    )


@dataclass
class Brief:
    styles: list[tuple[Preset, float]] = field(default_factory=list)  # each with how much of it
    unwanted: list[Preset] = field(default_factory=list)  # "not tired"
    tempo: float = 1.0  # 1.2 for "20% faster"
    dials: frozenset[str] = frozenset()  # every dial that it speaks of, for or against
    zeroed: frozenset[str] = frozenset()  # those that it wants neutral, wherever they came from: "no limp"
    unused: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # known words that the unused ones are near
    _stated: dict[str, tuple[Any, str]] = field(default_factory=dict)  # each with the words that said it
    _implied: dict[str, Any] = field(default_factory=dict)

    def state(self, name: str, value: Any, said: str) -> None:
        """Set what was asked for in so many words."""
        earlier, said_earlier = self._stated.setdefault(name, (value, said))
        if earlier != value:
            raise contradiction(said_earlier, said)

    def imply(self, name: str, value: Any) -> None:
        """Set what holds unless something else is stated, such as the fists of a brisk walk."""
        self._implied[name] = value

    @property
    def settings(self) -> dict[str, Any]:
        stated = {name: value for name, (value, _) in self._stated.items() if name != "seconds"}
        return self._implied | stated

    @property
    def seconds(self) -> float | None:
        return self._stated.get("seconds", (None, ""))[0]

    def manner(self, start: Manner, fixed_length: bool = False) -> Manner:
        """Return the manner that is asked for. In a fixed length, only longer steps can go faster."""
        for preset, amount in self.styles:
            start = pushed(start, preset.dials, amount)
        return pushed(start, {"step_length" if fixed_length else "cadence": self.tempo}, 1)
