"""Who owns which file. refpipe may replace or delete only one that it wrote, and that is unchanged."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from refpipe.results.files import digest, is_plain_file, is_taken, patiently, replacing
from refpipe.results.result import BLEND

RECEIPT = "data/receipt.json"


def _stored(folder: Path) -> dict[str, Any] | None:
    """Return a folder's receipt as it is stored, unless the file of that name is something else."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if is_plain_file(folder / RECEIPT):
            data = json.loads(patiently((folder / RECEIPT).read_bytes))
            if isinstance(data["source"], str) and isinstance(data["blends"], list):
                return dict(data)
    return None


def owner_of(folder: Path) -> str | None:
    """Return the name of the clip, or the brief, that a folder holds the result of."""
    data = _stored(folder)
    return data["source"] if data else None


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # which reads either kind of slash
    return not path.anchor and ".." not in path.parts


@dataclass(frozen=True)
class Receipt:
    source: str
    # Each file that refpipe wrote, and its digest: two, while it is being replaced.
    files: dict[str, list[str]] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # .blend files that were there before refpipe was

    @classmethod
    def read(cls, folder: Path) -> "Receipt | None":
        if (data := _stored(folder)) is None:
            return None
        with suppress(TypeError, AttributeError):
            unchecked = data.get("presumed", ())  # digests that 0.2.0 took on trust
            listed = data.get("files", {}).items()
            files = {
                name: list(sums) for name, sums in listed if _stays_inside(name) and name not in unchecked
            }
            return cls(data["source"], files | {BLEND: data["blends"]}, list(data.get("others", ())))
        return None

    def write(self, folder: Path) -> None:
        data = asdict(self)
        data["blends"] = data["files"].pop(BLEND, [])
        (folder / RECEIPT).parent.mkdir(exist_ok=True)
        with replacing(folder / RECEIPT) as partial:
            partial.write_text(json.dumps(data, indent=1), "utf-8")

    def owns(self, folder: Path, name: str) -> bool:
        """Say whether a file is there, just as refpipe wrote it."""
        try:
            return (
                name in self.files
                and is_plain_file(folder / name)
                and patiently(digest, folder / name) in self.files[name]
            )
        except OSError:
            return False

    def may_write(self, folder: Path, name: str) -> bool:
        """Say whether writing to this name would cost nobody anything."""
        above = (folder / parent for parent in Path(name).parents[:-1])
        if any(path.is_symlink() or path.is_file() for path in above):
            return False
        return not is_taken(folder / name) or self.owns(folder, name)

    def also(self, written: dict[str, str]) -> "Receipt":
        """Return the receipt that holds whether or not each of these files has been replaced yet."""
        both = {name: [*self.files.get(name, ()), new] for name, new in written.items()}
        return replace(self, files=self.files | both)

    def after(self, written: dict[str, str], removed: list[str]) -> "Receipt":
        kept = {name: sums for name, sums in self.files.items() if name not in (*written, *removed)}
        return replace(self, files=kept | {name: [new] for name, new in written.items()})


def is_as_written(folder: Path, names: Iterable[str]) -> bool:
    """Say whether all these files are known to be what refpipe wrote."""
    receipt = Receipt.read(folder)
    return receipt is not None and all(receipt.owns(folder, name) for name in names)
