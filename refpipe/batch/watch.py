"""The watch folder. It keeps no state of its own: the results and the failure notes say what is done."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any, Protocol

import watchfiles

from refpipe.batch.failures import note_on, remove_notes, write_note
from refpipe.batch.isolation import Outcome, Runner
from refpipe.core.errors import RefpipeError
from refpipe.footage.files import find_clips, fingerprint, further_views, source_files, take_of
from refpipe.pipeline.jobs.footage_job import Request
from refpipe.results.places import existing_versions, later_versions
from refpipe.results.result import CORRECTIONS, JSON
from refpipe.settings.model import Settings
from refpipe.settings.sources import FOLDER_FILE, anchored, check_flags, resolve, settings_files

# Seconds between looks at the folder: with work in hand, and without. Change events only cut
# the wait short, so a drive that sends none still works.
BUSY_LOOK, IDLE_LOOK = 0.3, 3.0
# A file that looks cut off is given this many times --settle for its copy to resume.
PATIENCE = 8
# Seconds before another try: at a clip that another refpipe has, and after a crash or a full disk.
BUSY_RETRY, FIRST_RETRY = 3.0, 60.0
BACK_OFF = 4  # each further wait is this many times as long
SHORTEST_WATCH = 1.0  # seconds for which even an old file is seen to stay as it is: a copy may keep old dates


class Display(Protocol):
    def progress(self, clip: Path, stage: str, share: float) -> None: ...
    def queue(self, clips: list[Path]) -> None: ...
    def outcome(self, outcome: Outcome) -> None: ...


def _state_of(path: Path) -> object:
    with suppress(OSError):
        return fingerprint([path])
    return None


@dataclass
class _Entry:
    """A clip, as it and its settings are now."""

    state: object
    quiet_since: float
    due: float | None  # when to try it; None once there is nothing to do
    evidence: Path | None = None  # the result or note whose removal makes it due again
    # As its last run left them. They are no part of its state, since each run writes them.
    corrections: dict[Path, object] = field(default_factory=dict)
    failures: int = 0
    running: "Future[Outcome] | None" = None

    @property
    def is_undone(self) -> bool:
        is_corrected = any(_state_of(path) != state for path, state in self.corrections.items())
        return is_corrected or bool(self.evidence and not self.evidence.exists())


def _waiting_for_first(view: Path) -> Outcome:
    cause = f"it is a further view, and there is no clip called {take_of(view)} beside it."
    return Outcome(view, "waiting", cause=f"{cause} Add that, or rename this one to block it alone.")


class Watcher:
    def __init__(
        self,
        folder: Path,
        flags: dict[str, Any],
        runner: Runner,
        at_once: int,
        settle: float,
        display: Display,
    ) -> None:
        check_flags(flags)
        resolve(Settings, folder / FOLDER_FILE, flags)  # a faulty settings file is refused now
        self.folder, self.flags, self.runner, self.display = (
            folder,
            anchored(flags, Path.cwd()),
            runner,
            display,
        )
        self.at_once, self.settle = at_once, settle
        self._entries: dict[Path, _Entry] = {}
        self._strays: list[Path] = []  # further views that have no first
        self._wake = threading.Event()

    def _request(self, clip: Path) -> Request:
        return Request(clip, self.flags, self.folder)

    def _state(self, clip: Path) -> object:
        files = [*source_files(clip), *settings_files(clip)]
        with suppress(RefpipeError):  # the job itself reports bad settings
            files += self._request(clip).job().settings.files
        return fingerprint(files)

    def _corrections(self, clip: Path) -> dict[Path, object]:
        """Return the state of the corrections of a clip's results, and of the next that it may get."""
        with suppress(RefpipeError):
            folders = existing_versions(home := self._request(clip).job().home())
            folders.append(next(filterfalse(Path.exists, later_versions(home))))
            return {folder / CORRECTIONS: _state_of(folder / CORRECTIONS) for folder in folders}
        return {}

    def _mention(self, strays: list[Path]) -> None:
        for view in strays:
            if view not in self._strays:
                self.display.outcome(_waiting_for_first(view))
        self._strays = strays

    def _scan(self) -> None:
        found, clips = {}, list(find_clips(self.folder))
        firsts = list(filterfalse(take_of, clips))
        with_views = {clip.parent for clip in clips if take_of(clip)}
        partnered = {view for clip in firsts if clip.parent in with_views for view in further_views(clip)}
        self._mention([clip for clip in clips if take_of(clip) and clip not in partnered])
        for clip in firsts:
            entry, now = self._entries.get(clip), time.monotonic()
            if not (entry and entry.running):
                try:
                    state, age = (
                        self._state(clip),
                        time.time() - max(clip.stat().st_mtime, clip.stat().st_ctime),
                    )
                except OSError:  # gone since it was listed
                    continue
                if entry is None or entry.state != state or entry.is_undone:
                    # A file that was last written long ago need only be seen to stay as it is.
                    quiet_since = now - max(age, 0) * (entry is None)
                    entry = _Entry(
                        state,
                        quiet_since,
                        max(quiet_since + self.settle, now + min(self.settle, SHORTEST_WATCH)),
                    )
            found[clip] = entry
        self._entries = {clip: entry for clip, entry in self._entries.items() if entry.running} | found

    def _attempt(self, clip: Path, entry: _Entry) -> Outcome:
        request, signature = self._request(clip), None
        try:
            job = request.job()
            if folder := job.finished():
                return Outcome(clip, "skipped", folder, cause="already blocked.")
            signature = job.attempt()
            if note := note_on(clip, signature):
                cause = f"it failed before; see {note.name}."
                return Outcome(clip, "skipped", cause=cause, lasting=True, note=note)
        except (RefpipeError, OSError):
            pass  # the child meets the same fault, and reports it
        hopeful = time.monotonic() - entry.quiet_since < PATIENCE * self.settle
        outcome = self.runner.run(request, self.display.progress, only_if_new=True, only_if_whole=hopeful)
        if outcome.status == "failed" and not self.runner.stopping:
            with suppress(OSError):
                if self._state(clip) != entry.state:
                    return replace(outcome, status="waiting", cause="it changed while it was read.")
                return replace(outcome, note=write_note(outcome, signature if outcome.lasting else None))
        elif outcome.status == "done":
            remove_notes(clip)
        return outcome

    def _conclude(self, entry: _Entry, outcome: Outcome, once: bool) -> None:
        entry.running, entry.due, entry.corrections = None, None, self._corrections(outcome.clip)
        if outcome.status == "busy":
            entry.due = time.monotonic() + BUSY_RETRY
        elif outcome.status == "waiting":
            entry.due = entry.quiet_since + PATIENCE * self.settle
        elif outcome.status == "failed" and not (outcome.lasting or once):
            entry.due, entry.failures = (
                time.monotonic() + FIRST_RETRY * BACK_OFF**entry.failures,
                entry.failures + 1,
            )
        else:
            evidence = outcome.folder / JSON if outcome.folder else outcome.note
            entry.evidence = evidence if evidence and evidence.exists() else None
        self.display.outcome(outcome)

    def _listen(self, stop: threading.Event) -> None:
        with suppress(OSError, RuntimeError):  # without events, the regular looks still find everything
            for _ in watchfiles.watch(
                self.folder, stop_event=stop, raise_interrupt=False, ignore_permission_denied=True
            ):
                self._wake.set()

    def run(self, once: bool, poll: bool) -> None:
        """Work until interrupted or, with `once`, until nothing is left to do."""
        stop, pool = threading.Event(), ThreadPoolExecutor(self.at_once + 1)
        if not (once or poll):
            pool.submit(self._listen, stop)
        try:
            while True:
                self._wake.clear()
                for entry in self._entries.values():
                    if entry.running and entry.running.done():
                        self._conclude(entry, entry.running.result(), once)
                self._scan()
                pending = {clip: entry for clip, entry in self._entries.items() if entry.due is not None}
                if once and not pending:
                    return
                self.display.queue([clip for clip, entry in pending.items() if not entry.failures])
                for clip, entry in pending.items():
                    free = sum(other.running is not None for other in pending.values()) < self.at_once
                    if free and not entry.running and (entry.due or 0) <= time.monotonic():
                        entry.running = pool.submit(self._attempt, clip, entry)
                        entry.running.add_done_callback(lambda _: self._wake.set())
                self._wake.wait(
                    BUSY_LOOK if any(not entry.failures for entry in pending.values()) else IDLE_LOOK
                )
        finally:
            self.runner.stopping = True
            stop.set()
            pool.shutdown(cancel_futures=True)
            self.runner.close()
