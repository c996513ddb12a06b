"""What a run inherits: the corrections and views of its earlier results, as the animator has left them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from refpipe.blocking.amend import time_on
from refpipe.core.caution import Caution
from refpipe.core.filmed.clip import Clip
from refpipe.pipeline.jobs.lineage import Lineage
from refpipe.pipeline.remarks.told import Line, OtherView, Told, lines_in, read_line
from refpipe.results.files import digest, is_plain_file
from refpipe.results.places import relocated, way_to
from refpipe.results.receipt import owner_of
from refpipe.results.result import CORRECTIONS, JSON, Result
from refpipe.settings.corrections import KINDS
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve_flags
from refpipe.settings.words import mirrored


def _mark(lines: list[str]) -> str:
    return hashlib.sha256(ascii(lines).encode()).hexdigest()[:12]


def _lines_now(result: Result) -> list[str]:
    return [] if result.source.gathered is None else lines_in(result.folder)


def _is_news(result: Result, latest: Result) -> bool:
    """Say whether a result's file has not been read, as it is now, by the latest run."""
    return result is latest or _mark(_lines_now(result)) not in latest.source.heeded


def was_edited(results: list[Result]) -> bool:
    """Say whether the animator has changed any of these results' corrections since the first of them ran."""
    return any(
        _lines_now(one) != (one.source.gathered or []) and _is_news(one, results[0]) for one in results
    )


def in_seconds(told: Told, seen: Result) -> Told:
    """Read the frames of a correction as those of a result that the animator was looking at."""
    own = next((one.move for one in seen.cast if one.subject == told.correction.subject), seen.moves[0])
    blocking, on_keys = own.blocking, KINDS[told.name].on_keys
    if all(isinstance(moment, float) for moment in told.correction.moments):
        return told
    if blocking.cycle_frames and not on_keys:  # a loop does not show the clip's frames
        return told
    times = [blocking.timeline.time(at) if isinstance(at, int) else at for at in told.correction.moments]
    if on_keys and isinstance(first := told.correction.moments[0], int):
        times[0] = time_on(blocking, first)
    loop = blocking.cycle_frames and blocking.cycle_frames / blocking.timeline.fps
    return replace(told.at(*map(float, times)), loop=loop)


def _filed(result: Result) -> dict[tuple[str, str], Told]:
    """Return the corrections that a result had from settings files, by how those spelt them.

    One of an earlier release does not say where its corrections came from, so this is all of them.
    """
    filed = {
        (name, text): Told.read(name, lasting)
        for name, forms in result.source.corrections.items()
        if name in KINDS
        for text, lasting in forms.items()
    }
    if result.source.gathered is not None:
        return filed
    for name in ("drop_key", "add_key"):
        for frame in result.settings.get(name, ()):
            filed[name, str(frame)] = in_seconds(Told.read(name, str(frame)), result)
    frames = result.blocking.cycle_frames
    loop = frames and frames / result.blocking.timeline.fps
    return {
        key: replace(filed[key], loop=loop if KINDS[key[0]].on_keys else None)
        for key in sorted(filed, key=lambda key: list(KINDS).index(key[0]))
    }


def clock_of(result: Result, clip: Clip, settings: Settings) -> Callable[[float], float]:
    """Return the way from a result's seconds to this run's. They differ under another --slowmo."""
    then = resolve_flags(Settings, {name: result.settings.get(name) for name in ("slowmo", "image_fps")})
    if then.slowmo == settings.slowmo and not clip.images:
        return float
    from refpipe.pipeline.shot.capture import open_clip

    times = open_clip(clip.path, then, result.blocking.timeline.fps).times
    pace = clip.times[-1] / times[-1]  # for a moment beyond the footage, such as that of a key moved there
    return lambda time: float(
        np.interp(time, times, clip.times) + (time - np.clip(time, 0, times[-1])) * pace
    )


@dataclass
class Gathered:
    """The lines that a run starts from, in its own seconds and sides."""

    clip: Clip
    settings: Settings  # without the corrections that are flags
    lines: list[Line] = field(default_factory=list)
    remembered: dict[tuple[str, str], Told] = field(default_factory=dict)  # see `_filed`
    heeded: list[str] = field(default_factory=list)  # a mark for each file that was read
    carried_on: list[str] = field(default_factory=list)  # and its digest
    notes: list[Caution] = field(default_factory=list)

    def _converter(self, result: Result) -> Callable[[Told], Told]:
        clock = clock_of(result, self.clip, self.settings)
        is_mirrored = result.settings.get("mirror", False) != self.settings.mirror

        def converted(told: Told) -> Told:
            told = in_seconds(told, result)
            words, moments = told.correction.words, told.correction.moments
            words = tuple(map(mirrored, words)) if is_mirrored else words
            if not told.loop:
                moments = tuple(clock(at) if isinstance(at, float) else at for at in moments)
            return replace(told, correction=replace(told.correction, words=words, moments=moments))

        return converted

    def _read(self, lines: list[str], result: Result) -> list[Line]:
        read = [read_line(line, result.folder / CORRECTIONS) for line in lines]
        converted = self._converter(result) if any(isinstance(line, Told) for line in read) else None
        return [converted(line) if converted and isinstance(line, Told) else line for line in read]

    def _all_of(self, result: Result) -> list[Line]:
        """Return a result's lines, and what it had from settings files that this clip does not read."""
        is_old = result.source.gathered is None
        lines = self._read(_lines_now(result), result)
        if is_old:
            paths = [relocated(path, result.folder) for path in result.settings.get("view", ())]
            offsets = [view.asked_offset for view in result.source.views]
            lines += map(OtherView, (way_to(path, self.clip.path.parent) for path in paths), offsets)
        if is_old or not (result.clip and result.clip.exists() and result.clip.samefile(self.clip.path)):
            left = [told for (name, text), told in _filed(result).items() if text not in self.filed(name)]
            lines = [*(map(self._converter(result), left) if left else ()), *lines]
        return lines

    def filed(self, name: str) -> list[str]:
        return list(map(str, getattr(self.settings, name)))

    def _add(self, lines: list[Line]) -> None:
        self.lines += [line for line in lines if str(line) not in map(str, self.lines)]

    def _follow_edits(self, result: Result) -> None:
        """Do what the animator has done to the file of a result that is no longer the latest."""
        was, now = result.source.gathered or [], _lines_now(result)
        gone = self._read([line for line in was if line not in now], result)
        self.lines = [line for line in self.lines if str(line) not in map(str, gone)]
        self._add(self._read([line for line in now if line not in was], result))

    def _set_aside(self, result: Result) -> None:
        """Keep what was said of other footage, or of another person, as comments."""
        lines = (
            _lines_now(result) if result.source.gathered is not None else map(str, _filed(result).values())
        )
        kept = [line if line.startswith("#") else f"# not applied: {line}" for line in lines]
        self._add([*kept])
        if any(line not in _lines_now(result) for line in kept):
            message = (
                f"The corrections and views of {result.folder} are for other footage or another --subject, "
                "so they were not applied."
            )
            advice = f"They are comments in {CORRECTIONS}, in case they do hold."
            self.notes.append(Caution("corrections-set-aside", message, advice))

    def gather(self, lineage: Lineage, content: str, home: Path) -> None:
        def holds(result: Result) -> bool:
            return (
                result.source.content == content and result.settings.get("subject") == self.settings.subject
            )

        results = list({one.folder: one for one in (*lineage.here, *lineage.own)}.values())
        files = [one.folder / CORRECTIONS for one in results if one.source.gathered is not None]
        # Deleting blocking.json is a way to have a clip blocked again.
        is_bare = not (home / JSON).exists() and owner_of(home) == self.clip.path.name
        self.carried_on = [
            digest(one) for one in (*files, *[home / CORRECTIONS] * is_bare) if is_plain_file(one)
        ]
        self.heeded = sorted({_mark(_lines_now(result)) for result in results})
        for result in filter(holds, reversed(lineage.same_footage)):
            if filed := _filed(result):
                self.remembered |= dict(zip(filed, map(self._converter(result), filed.values()), strict=True))
        if self.settings.fresh:
            return
        if latest := next(filter(holds, lineage.own), None):
            self._add(self._all_of(latest))
        elif is_bare:
            self._add([read_line(line, home / CORRECTIONS) for line in lines_in(home)])
        for result in (one for one in results if one is not latest and _is_news(one, latest or results[0])):
            (self._follow_edits if holds(result) else self._set_aside)(result)
        if lineage.again and holds(lineage.again):
            self._add(self._all_of(lineage.again))
        elif lineage.again:
            self._set_aside(lineage.again)
