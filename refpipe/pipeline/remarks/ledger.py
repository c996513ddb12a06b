"""One run's corrections, from settings files, earlier results and flags, and what came of them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.shell import quoted
from refpipe.pipeline.remarks.gathered import Gathered, in_seconds
from refpipe.pipeline.remarks.stages import Stage
from refpipe.pipeline.remarks.told import Line, OtherView, Told, unknown_subject
from refpipe.results.result import CORRECTIONS, Result
from refpipe.settings.corrections import KINDS, WRITTEN_TO


@dataclass(eq=False)
class Entry:
    told: Told
    filed_as: str = ""  # its text, if it is from a settings file
    # Only a new one can be a mistake, which is refused. One that used to apply is reported, and kept.
    is_new: bool = False
    in_force: bool = False

    @property
    def is_flag(self) -> bool:
        return self.is_new and not self.filed_as


def _on_clock(told: Told, stage: Stage) -> Told:
    """Return a correction of a loop's keys for a loop of this length."""
    if not (told.loop and stage.loop) or abs(told.loop - stage.loop) < WRITTEN_TO:
        return told
    scale = stage.loop / told.loop
    return replace(told.at(*(moment * scale for moment in told.correction.moments)), loop=stage.loop)


def _agreement(one: Told, other: Told, stage: Stage) -> list[bool]:
    """Say whether two corrections have the same words and clock, and then whether each moment is the same."""
    half_a_frame = (stage.time(1) - stage.time(0)) / 2 + WRITTEN_TO
    moments = zip(*(_on_clock(told, stage).correction.moments for told in (one, other)), strict=False)
    return [
        one.correction.words == other.correction.words
        and bool(one.loop) == bool(other.loop)
        and bool(one.correction.moments) == bool(other.correction.moments),
        *(abs(stage.time(a) - stage.time(b)) <= half_a_frame for a, b in moments),
    ]


def _repeats(one: Told, other: Told, stage: Stage) -> bool:
    return one.name == other.name and all(_agreement(one, other, stage))


def _overrules(new: Told, old: Told, stage: Stage) -> bool:
    """Of two that start at one moment, as two holds or a key dropped and added, the new one counts."""
    if KINDS[new.name].is_single:
        return old.name == new.name
    if new.name == old.name == "posed":
        return _agreement(new, old, stage)[1]
    return old.name in (new.name, KINDS[new.name].undoes) and all(_agreement(new, old, stage)[:2])


class Ledger:
    def __init__(self, gathered: Gathered, flags: dict[str, list[str]], seen: Result | None) -> None:
        """`seen` is the result that the animator was looking at, whose frames a settings file means."""

        def filed(name: str, text: str) -> Entry:
            if known := gathered.remembered.get((name, text)):
                return Entry(known, text)
            told = Told.read(name, text)
            is_of_seen = seen and not (KINDS[name].in_this_runs_frames or seen.blocking.cycle_frames)
            return Entry(in_seconds(told, seen) if seen and is_of_seen else told, text, is_new=True)

        self._rows: list[Entry | OtherView | str] = [
            *(filed(name, text) for name in KINDS for text in gathered.filed(name)),
            *(Entry(line) if isinstance(line, Told) else line for line in gathered.lines),
            *(Entry(Told.read(name, text), is_new=True) for name in KINDS for text in flags.get(name, ())),
        ]
        self.warnings: list[Caution] = []
        self._said: list[str] = []
        self.subjects: Sequence[int] = (1,)  # who is blocked
        self._subject = 1  # and whose corrections `correct` applies

    def cast(self, subjects: Sequence[int]) -> None:
        """Say who is blocked. A correction of anybody else cannot apply."""
        self.subjects, self._subject = subjects, subjects[0]
        for entry in (one for one in self._entries if self._whose(one) not in subjects):
            self._refuse(entry, unknown_subject(entry.told, self._whose(entry), subjects))

    def of(self, subject: int) -> "Ledger":
        """Return the same ledger, open at one performer's corrections."""
        opened = copy(self)
        opened._subject = subject
        return opened

    def _whose(self, entry: Entry) -> int:
        return entry.told.correction.subject or self.subjects[0]

    @property
    def _entries(self) -> list[Entry]:
        return [row for row in self._rows if isinstance(row, Entry)]

    def _of(self, stage: Stage) -> list[Entry]:
        own = (one for one in self._entries if self._whose(one) == self._subject)
        return [one for one in own if KINDS[one.told.name].applies == stage.applies]

    def _merge(self, stage: Stage) -> list[Entry]:
        """Take out what is said twice, or is overruled. Return the entries that overrule another kind."""
        entries, undoing = self._of(stage), []
        flags = [entry for entry in entries if entry.is_flag]
        for entry in entries:
            if entry.is_new:
                entry.told = replace(entry.told, loop=stage.loop)
        for entry in (entry for entry in entries if not entry.filed_as):
            earlier = entries[: entries.index(entry)]
            # Two that only meet at this rate are both kept.
            if any(_repeats(entry.told, old.told, stage) for old in earlier if entry.is_flag or old.filed_as):
                self._rows.remove(entry)
            elif entry.is_flag:
                for old in (one for one in earlier if not (one.is_new or one.filed_as) and one in self._rows):
                    is_given_again = any(_repeats(flag.told, old.told, stage) for flag in flags)
                    if _overrules(entry.told, old.told, stage) and not is_given_again:
                        self._rows.remove(old)
                        undoing += [entry] * (old.told.name != entry.told.name)
        return undoing

    def _apply(self, entry: Entry, stage: Stage) -> None:
        if bool(entry.told.loop) != bool(stage.loop):
            raise UsageError(f"It is for the keys of {'a loop' if entry.told.loop else 'the shot'}.")
        if lasting := getattr(stage, entry.told.name)(_on_clock(entry.told, stage)):
            entry.told, entry.in_force = lasting, True
            frames = ":".join(str(stage.frame(moment)) for moment in lasting.correction.moments)
            self._said.append(lasting.flag + f" (frame{'s' * (':' in frames)} {frames})" * bool(frames))
        elif entry.is_flag:
            self._rows.remove(entry)

    def _refuse(self, entry: Entry, error: UsageError) -> None:
        if entry.is_new:
            raise error
        message = f"{entry.told.flag} was not applied in this run. {error}"
        where = "your settings file" if entry.filed_as else f"the result's {CORRECTIONS}"
        advice = f"It is kept for a later run. To be rid of it, delete it from {where}."
        self.warnings.append(Caution("correction-not-applied", message, advice))

    def correct(self, stage: Stage) -> None:
        """Apply the corrections that are this stage's."""
        undoing = self._merge(stage)
        for entry in self._of(stage):
            try:
                self._apply(entry, stage)
            except UsageError as error:
                if entry in undoing:  # taking the other away has done all that was wanted
                    self._rows.remove(entry)
                else:
                    self._refuse(entry, error)

    @property
    def lines(self) -> list[str]:
        """What the result's own file is to say. What a settings file gives stays there alone."""
        rows = (row for row in self._rows if not (isinstance(row, Entry) and row.filed_as))
        own: list[Line] = [row.told if isinstance(row, Entry) else row for row in rows]
        return list(map(str, own))

    @property
    def notes(self) -> list[Caution]:
        said = [*self._said, *(row.flag(quoted) for row in self._rows if isinstance(row, OtherView))]
        advice = f"To take one back, delete it from the result's {CORRECTIONS}, or from your settings file."
        return [Caution("corrections-in-force", f"In force: {', '.join(said)}.", advice)] * bool(said)

    @property
    def filed(self) -> dict[str, dict[str, str]]:
        """For each setting, each correction as a settings file spells it, and as it is in the clip's time."""
        found: dict[str, dict[str, str]] = {}
        for entry in (entry for entry in self._entries if entry.filed_as):
            found.setdefault(entry.told.name, {})[entry.filed_as] = entry.told.value
        return found

    @property
    def settings(self) -> dict[str, Any]:
        """The corrections in force, as settings that hold at any rate."""
        in_force = [entry.told for entry in self._entries if entry.in_force]
        return {name: [str(told.correction) for told in in_force if told.name == name] for name in KINDS}
