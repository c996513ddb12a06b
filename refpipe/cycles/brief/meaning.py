"""What a brief asks for."""

from dataclasses import dataclass, field, replace
from typing import Any

from refpipe.core.errors import UsageError
from refpipe.core.manner import Manner, pushed
from refpipe.cycles.presets import Preset


def contradiction(first: str, second: str) -> UsageError:
    return UsageError(
        f'"{first}" and "{second}" contradict each other.', f'Keep one: leave out "{second}", or "{first}".'
    )


def same_way(dial: str, one: float, other: float | None) -> bool:
    """Say whether two values of a dial lie on the same side of its neutral one."""
    neutral = getattr(Manner(), dial)
    return other is not None and (one - neutral) * (other - neutral) > 0


@dataclass
class Brief:
    styles: list[tuple[Preset, float]] = field(default_factory=list)  # each with how much of it
    unwanted: list[Preset] = field(default_factory=list)  # "not tired"
    tempo: float = 1.0  # 1.2 for "20% faster"
    dials: frozenset[str] = frozenset()  # every dial that it speaks of, for or against
    zeroed: frozenset[str] = frozenset()  # those that it wants neutral, wherever they came from: "no limp"
    unused: list[str] = field(default_factory=list)  # words and phrases, as they were typed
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

    def stated(self, name: str) -> Any:
        return self._stated.get(name, (None, ""))[0]

    @property
    def seconds(self) -> float | None:
        return self.stated("seconds")

    def manner(self, start: Manner, fixed_length: bool = False) -> Manner:
        """Return the manner that is asked for. In a fixed length, only longer steps can go faster."""
        for preset, amount in self.styles:
            start = pushed(start, preset.dials, amount)
        for preset in self.unwanted:  # "tired, no hunch"
            for dial in self.zeroed.intersection(preset.dials):
                if same_way(dial, preset.dials[dial], getattr(start, dial)):
                    start = replace(start, **{dial: getattr(Manner(), dial)})
        return pushed(start, {"step_length" if fixed_length else "cadence": self.tempo}, 1)
