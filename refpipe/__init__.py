"""Turn reference footage, or a few words, into a blocking pass on a character."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from refpipe.api import Exported, Splined, Verdict, block, check, cycle, export, splice, spline
    from refpipe.core.errors import RefpipeError
    from refpipe.results.result import Result, load_result

__all__ = [
    "Exported",
    "RefpipeError",
    "Result",
    "Splined",
    "Verdict",
    "block",
    "check",
    "cycle",
    "export",
    "load_result",
    "splice",
    "spline",
]
# Imported on first use, so that the command starts quickly and the add-on needs only numpy.
_HOMES = {"Result": "results.result", "load_result": "results.result", "RefpipeError": "core.errors"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
