"""Blender runs in a child process: it can crash, it prints, and it can start while tracking runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, cast

from refpipe.core.errors import RefpipeError
from refpipe.runtime.children import Child, Died

if TYPE_CHECKING:
    from refpipe.blender.session import Session

# One call of a method of the child's `Session`, as in `lambda session: session.open(result)`.
type Job[T] = Callable[["Session"], T]

WORKER = "refpipe.blender.worker"
_started_early: list[Child] = []


def start_early() -> None:
    """Start a Blender now, for the next `BlenderProcess` to take."""
    _started_early.append(Child(WORKER))


def drop_early() -> None:
    while _started_early:
        _started_early.pop().stop()


class _StandIn:
    """Takes the place of the session in a job, to learn which method it calls, and with what."""

    def __getattr__(self, method: str) -> Callable[..., object]:
        return lambda *arguments: (method, arguments)


class BlenderProcess:
    """Jobs are done in the order in which they are sent."""

    def __init__(self, verbose: bool = False) -> None:
        self._held: list[object] | None = None
        if verbose:  # the early one's log goes nowhere
            drop_early()
        self._child = _started_early.pop() if _started_early else Child(WORKER, verbose)
        self._sent, self._received = 0, 0
        self._answers: dict[int, tuple[Any, RefpipeError | None]] = {}

    @property
    def is_alive(self) -> bool:
        return self._child.is_alive

    def hold_back(self) -> None:
        """Leave the cores to others: start no job until `go_on`, or until an answer is waited for."""
        self._held = self._held or []

    def go_on(self) -> None:
        held, self._held = self._held, None
        for request in held or ():
            self._child.send(request)

    def send[T](self, job: Job[T]) -> Callable[[], T]:
        """Start a job. Return what waits for its answer, once, and raises its error."""
        request = job(cast("Session", _StandIn()))
        (self._child.send if self._held is None else self._held.append)(request)
        number = self._sent = self._sent + 1

        def wait() -> T:
            self.go_on()
            while self._received < number:
                self._receive()
            value, error = self._answers.pop(number)
            if error:
                raise error
            return cast(T, value)

        return wait

    def _receive(self) -> None:
        try:
            if answer := self._child.poll():
                self._received += 1
                self._answers[self._received] = answer
        except Died as death:
            raise RefpipeError(
                f"Blender stopped without an answer ({death}).",
                "Run again with --verbose to see its log, and run `refpipe doctor`.",
            ) from death

    def ask[T](self, job: Job[T]) -> T:
        return self.send(job)()

    def __enter__(self) -> Self:
        return self

    def stop(self) -> None:
        self._child.stop()

    def __exit__(self, *_: object) -> None:
        self.stop()
