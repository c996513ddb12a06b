"""How a running job tells its caller what it is doing, and where the time went."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

# Called with the name of a stage, and the share of it that is done.
type Listener = Callable[[str, float], None]


@dataclass
class Progress:
    listener: Listener | None = None
    seconds: dict[str, float] = field(default_factory=dict)

    def tell(self, stage: str, share: float = 0.0) -> None:
        if self.listener:
            self.listener(stage, float(share))

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[float], None]]:
        began = time.perf_counter()
        self.tell(name)
        yield lambda share: self.tell(name, share)
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - began, 2)
