"""A child that runs one of refpipe's modules, and serves requests until it is stopped.

A message is any typed value, pickled. Only the two processes share that pipe.

Pebble and multiprocessing would import the caller's script again, and cannot time a silence.
"""

import _thread
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import psutil

# Whatever a start-up script prints, before the child can stop it, comes before this line.
GREETING = b"\nrefpipe is serving\n"

# Seconds for which a wait is deaf: to Ctrl-C on Windows, to a request to stop, to a parent's death.
POLL_SECONDS = 0.2
# Studios set these for every program. They would give our Blender another's colour spaces, scripts or data.
FOREIGN_VARIABLES = ("OCIO", "BLENDER_OCIO", "BLENDER_SYSTEM_", "BLENDER_USER_")


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _messages(stream: IO[bytes]) -> Iterator[Any]:
    """Yield each message, until the other process has gone."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)


def collect_rarely() -> None:
    """Loading libraries makes many objects and no garbage, and Python would stop to look every 2,000."""
    gc.set_threshold(1_000_000)


class Died(Exception):
    """The child ended without an answer."""


def _environment() -> dict[str, str]:
    """Return an environment in which this very refpipe is imported, from any working folder."""
    home = str(Path(__file__).resolve().parents[2])
    environment = {name: text for name, text in os.environ.items() if not name.startswith(FOREIGN_VARIABLES)}
    if home not in sys.path[1:]:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [home, os.environ.get("PYTHONPATH")]))
    return environment


def _runs(process: psutil.Process) -> bool:
    return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)


class Child:
    """The parent's end."""

    def __init__(self, module: str, verbose: bool = False) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(os.getpid())],
            env=_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if verbose else subprocess.DEVNULL,
            # On Windows Ctrl-C would reach the child first, and its end would be taken for a crash.
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._helpers: set[psutil.Process] = set()
        self._messages: queue.Queue[Any] = queue.Queue()
        threading.Thread(target=self._collect, args=(self._process.stdout,), daemon=True).start()

    def _collect(self, stream: IO[bytes]) -> None:
        try:
            with stream:
                if any(line == GREETING[1:] for line in stream):
                    for message in _messages(stream):
                        self._messages.put(message)
        finally:
            self._messages.put(Died)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: object) -> None:
        with suppress(OSError):  # it has died, which `poll` reports
            assert self._process.stdin
            _send(self._process.stdin, message)

    def poll(self) -> Any:
        """Return the next message, if one comes within a moment."""
        try:
            message = self._messages.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None
        if message is Died:
            self._messages.put(Died)
            raise Died(f"exit status {self._process.wait()}")
        return message

    def note_helpers(self) -> None:
        """Learn which processes it has started: once it has died, nothing says so."""
        with suppress(psutil.Error):
            if self.is_alive:
                self._helpers.update(psutil.Process(self._process.pid).children(recursive=True))

    def stop(self, grace_seconds: float = 0.0) -> None:
        """End it and its own children, so that they hold no file. Windows grants no time to tidy up."""
        assert self._process.stdin
        self.note_helpers()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_seconds)
        self._process.kill()
        self._process.wait()
        for helper in self._helpers:
            with suppress(psutil.Error):
                helper.kill()
                while _runs(helper):
                    time.sleep(POLL_SECONDS / 10)
        with suppress(OSError):
            self._process.stdin.close()


class Parent:
    """The child's end.

    Only the main thread reads stdin, and only between jobs: on Windows, loading a native library hangs while
    another thread waits there (numpy/numpy#24290).
    """

    def __init__(self) -> None:
        self._answers = os.fdopen(os.dup(1), "wb")
        self._answers.write(GREETING)
        os.dup2(2, 1)  # whatever the libraries print is no answer

    def requests(self) -> Iterator[Any]:
        return _messages(sys.stdin.buffer)

    def send(self, message: object) -> None:
        _send(self._answers, message)


def _end_with(parent: int, grace_seconds: float) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while _runs(process):
            time.sleep(POLL_SECONDS)
    _thread.interrupt_main()
    time.sleep(grace_seconds)
    os._exit(1)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C reaches parent and child alike, and the parent's own request must not cut the tidying short."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    raise KeyboardInterrupt


@contextmanager
def serving(grace_seconds: float = 0.0) -> Iterator[Parent]:
    """Be a child. Being stopped, or orphaned, raises KeyboardInterrupt."""
    collect_rarely()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _interrupt_once)
    threading.Thread(target=_end_with, args=(int(sys.argv[1]), grace_seconds), daemon=True).start()
    with suppress(KeyboardInterrupt):
        yield Parent()
    os._exit(0)  # Blender's own exit is slow, and there is nothing to save
