"""Keep the quantised landmark models in the cache, since making them takes over a second."""

import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from refpipe.core.shipped import shipped
from refpipe.results.files import digest, replacing
from refpipe.runtime.cache import cache_for

MADE_BY = [Path(__file__).with_name(name) for name in ("quantising.py", "graph.py")] + [
    shipped("configs/models.toml")
]
CHECKSUM_BYTES = 4


def _checksum(model: bytes) -> bytes:
    return zlib.crc32(model).to_bytes(CHECKSUM_BYTES)


@cache
def quick_model(path: Path) -> bytes:
    """Return a landmark model as it is run. The cache changes only how long that takes."""
    # Google's file has been checked against configs/models.toml, so its name says which it is.
    kept = cache_for("quantised") / f"{path.stem}-{digest(*MADE_BY)}"
    with suppress(OSError):
        stored = kept.read_bytes()
        if _checksum(model := stored[:-CHECKSUM_BYTES]) == stored[-CHECKSUM_BYTES:] and model:
            return model
    from refpipe.tracking.models.quantising import quantised

    model = quantised(path)
    with suppress(OSError):  # a cache that is read-only, or full
        kept.parent.mkdir(parents=True, exist_ok=True)
        with replacing(kept) as partial:
            partial.write_bytes(model + _checksum(model))
    return model
