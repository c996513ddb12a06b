"""Blender runs in a child process: it can crash, it prints, and it can start while tracking runs."""

from typing import Any, Self

from refpipe.core import errors
from refpipe.runtime.children import Child, Died

WORKER = "refpipe.blender.worker"
_started_early: list[Child] = []


def start_early() -> None:
    """Start a Blender now, for the next `BlenderProcess` to take."""
    _started_early.append(Child(WORKER))


def drop_early() -> None:
    while _started_early:
        _started_early.pop().stop()


class BlenderProcess:
    """Sends jobs of `refpipe.blender.session.Session`. Answers come back in order."""

    def __init__(self, verbose: bool = False) -> None:
        if verbose:  # the early one's log goes nowhere
            drop_early()
        self._child = _started_early.pop() if _started_early else Child(WORKER, verbose)

    @property
    def is_alive(self) -> bool:
        return self._child.is_alive

    def send(self, job: str, **arguments: Any) -> None:
        self._child.send((job, arguments, True))

    def tell(self, job: str, **arguments: Any) -> None:
        """Send a job that has no answer. It only gets ahead with a later one, which reports any failure."""
        self._child.send((job, arguments, False))

    def answer(self) -> Any:
        try:
            while (answer := self._child.poll()) is None:
                pass
        except Died as death:
            raise errors.RefpipeError(
                f"Blender stopped without an answer ({death}).",
                "Run again with --verbose to see its log, and run `refpipe doctor`.",
            ) from death
        value, error = answer
        if error:
            raise error
        return value

    def ask(self, job: str, **arguments: Any) -> Any:
        self.send(job, **arguments)
        return self.answer()

    def __enter__(self) -> Self:
        return self

    def stop(self) -> None:
        self._child.stop()

    def __exit__(self, *_: object) -> None:
        self.stop()
