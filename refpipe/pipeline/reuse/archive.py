"""The one cache: a file of an earlier result serves again if it was made from the same things."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from refpipe.results.receipt import is_as_written
from refpipe.results.storage import load, save

INDEX = "data/made-from.json"  # for each key, the files that were made from it


def key_of(*made_from: object) -> str:
    return hashlib.sha256(ascii(made_from).encode()).hexdigest()[:24]


@dataclass
class Archive:
    earlier: Sequence[Path]
    workshop: Path
    _index: dict[str, Sequence[str]] = field(default_factory=dict)

    def find(self, key: str) -> list[Path]:
        """Return the files that an earlier run made from this, if all are there as it wrote them."""
        for folder in (folder for folder in self.earlier if is_as_written(folder, (INDEX,))):
            names = json.loads((folder / INDEX).read_bytes()).get(key)
            if names and is_as_written(folder, names):
                return [folder / name for name in names]
        return []

    def note(self, key: str, *names: str) -> None:
        """Say that this run makes these files from this."""
        self._index[key] = names
        for name in (INDEX, *names):
            (self.workshop / name).parent.mkdir(exist_ok=True)
        (self.workshop / INDEX).write_text(json.dumps(self._index), "ascii")

    def recall(self, key: str, *names: str) -> bool:
        """Copy an earlier run's files into the workshop, under these names. If not, the caller makes them."""
        self.note(key, *names)
        found = self.find(key)
        for file, name in zip(found, names, strict=False):
            shutil.copyfile(file, self.workshop / name)
        return bool(found)

    def value[T](self, key: str, name: str, kind: type[T], make: Callable[[], T]) -> T:
        """Return what an earlier run stored, or else make it and store it."""
        if self.recall(key, name):
            return load(self.workshop / name, kind)
        save(self.workshop / name, made := make())
        return made
