"""`--keep-edits`: carry what was keyed by hand into a new result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from refpipe.blocking.amend import frame_of, with_poses_on
from refpipe.core.arrays import Array
from refpipe.core.blocking import Blocking
from refpipe.core.caution import Caution, listed
from refpipe.core.errors import UsageError
from refpipe.core.motion import Motion
from refpipe.core.shell import command
from refpipe.results.handwork import NO_HANDWORK, HandCurve, HandEdits
from refpipe.results.places import SUFFIX
from refpipe.results.receipt import Receipt
from refpipe.results.result import Result
from refpipe.runtime.blender import BlenderProcess
from refpipe.settings.corrections import Correction
from refpipe.settings.model import Settings, split_rig
from refpipe.settings.subjects import listed_rigs

NO_EDITS = Caution(
    "no-edits",
    "No earlier result has a key of the rig that was changed by hand, so there was none to keep.",
    "Save blocking.blend after changing it.",
)


@dataclass(frozen=True)
class Kept:
    blocking: Blocking
    handwork: HandEdits = NO_HANDWORK
    notes: Sequence[Caution] = ()
    removed: Sequence[float] = ()  # the times of keys that were deleted, in this result or one before it


def _saved_in(result: Result) -> list[Result]:
    """Return the result once for each blocking that the animator has saved in it, under any name."""
    receipt = Receipt.read(result.folder) or Receipt("")
    # A folder that the user named may hold their other work too.
    names = (
        path.name
        for path in result.folder.glob("*.blend" if SUFFIX in result.folder.name else "blocking*.blend")
    )
    return [
        replace(result, saved_as=name)
        for name in names
        if not (
            name.startswith((".", "splined")) or name in receipt.others or receipt.owns(result.folder, name)
        )
    ]


def edited_results(earlier: Sequence[Result], settings: Settings) -> list[Result]:
    """Return the files that the animator saved, the latest first. Failing any, one that carried theirs."""
    saved = [one for result in earlier for one in _saved_in(result)]
    saved.sort(key=lambda result: -result.blend.stat().st_mtime)
    carried = [
        one for one in earlier if one.blend.exists() and any(n.code == "edits-kept" for n in one.notes)
    ]
    if not (edited := saved or carried[:1]):
        return []
    rigs = listed_rigs(edited[0].settings["rig"])
    was, now = ([(file := split_rig(rig)[0]) and file.name for rig in each] for each in (rigs, settings.rigs))
    if was != now:
        raise UsageError(
            f"The poses of {edited[0].blend} were changed on another rig, so they cannot be kept.",
            f"Use {command(*(word for rig in rigs for word in ('--rig', rig)))}, or leave --keep-edits out.",
        )
    if not edited[0].keyed_as(settings.controls):
        how, remedy = ("without", "Leave --controls out") if settings.controls else ("with", "Add --controls")
        raise UsageError(
            f"The poses of {edited[0].blend} were changed {how} --controls, so they are on other bones.",
            f"{remedy}. Or `refpipe splice` that result with or without it, which carries the body's poses.",
        )
    if (edited[0].cast or settings.is_several) and (
        then := edited[0].settings["subject"]
    ) != settings.subject:
        raise UsageError(
            f"The poses of {edited[0].blend} were changed among other performers, so they cannot be kept.",
            f"Use --subject {then}, or leave --keep-edits out.",
        )
    return edited


def _frames(frames: Sequence[int]) -> str:
    return f"frame{'s' * (len(frames) > 1)} {', '.join(map(str, frames))}"


def _apart(frames: Array) -> Array:
    """Return rising frames with no two alike: of two that meet, the later waits a frame."""
    order = np.arange(len(frames))
    return np.asarray(np.maximum.accumulate(frames - order) + order)


def _retimed(curve: HandCurve, now: Callable[[float], float]) -> HandCurve:
    points = curve.points.copy()
    points[..., 0] = np.vectorize(now)(points[..., 0])
    return replace(curve, points=points)


def _note(
    edited: Sequence[Result], posed: list[int], dropped: list[int], curves: Sequence[HandCurve]
) -> Caution:
    said = [f"your poses were kept on {_frames(posed)}"] * bool(posed)
    said += [f"the keys that you took from {_frames(dropped)} were left out"] * bool(dropped)
    if owners := list(dict.fromkeys(curve.owner for curve in curves)):
        said.append(f"your own curves were kept for {listed(owners)}")
    advice = "Only keys of the rig's action are carried: anything else that you did stays in that file."
    if others := [str(result.blend) for result in edited[1:]]:
        advice += f" You saved it later than {listed(others)}, from which nothing was taken."
    message = f"From {edited[0].blend}, {', and '.join(said) or 'no key was left to keep'}."
    return Caution("edits-kept", message, advice, len(posed))


@dataclass(frozen=True)
class Saved:
    """What the animator changed in the latest file in which they changed anything."""

    results: Sequence[Result]  # that one, and then any older ones
    edits: HandEdits
    clock: Callable[[float], float]  # from its seconds to this run's

    @property
    def posed(self) -> list[str]:
        """Its changed poses, as corrections."""
        result = self.results[0]
        whose = result.subjects[result.performer] if result.cast else None
        return [str(Correction((str(pose),), (self.clock(time),), whose)) for time, pose in self.edits.posed]


def saved_edits(
    edited: Sequence[Result], clock_of: Callable[[Result], Callable[[float], float]], as_evidence: bool
) -> Saved | None:
    if not edited:
        return None
    result = edited[0]
    with BlenderProcess() as blender:
        edits = blender.ask(lambda session: session.edits(result, as_evidence))
    if edits.poses or edits.curves or edits.removed or result.source.removed_keys:
        return Saved(edited, edits, clock_of(result))
    return saved_edits(edited[1:], clock_of, as_evidence)


def saved_by_subject(
    edited: Sequence[Result], clock_of: Callable[[Result], Callable[[float], float]], as_evidence: bool
) -> dict[int | None, Saved]:
    """Return what was changed on each performer's rig. One who was blocked alone has no number."""
    parts: dict[int | None, list[Result]] = {}
    for one in (one for result in edited if result.subjects == edited[0].subjects for one in result.each()):
        parts.setdefault(one.subjects[one.performer] if one.cast else None, []).append(one)
    return {who: saved for who, own in parts.items() if (saved := saved_edits(own, clock_of, as_evidence))}


def kept_edits(saved: Saved | None, blocking: Blocking, motion: Motion) -> Kept:
    """Give a new blocking a key for each pose that was changed, at the same moment of the clip."""
    if not saved:
        return Kept(blocking, notes=[NO_EDITS])
    result, edits, clock = saved.results[0], saved.edits, saved.clock
    times = {key.frame: clock(key.time) for key in result.keys}
    removed = [*map(clock, result.source.removed_keys), *(times[at] for at in edits.removed)]

    def between(frame: float) -> float:
        return float(blocking.timeline.frame(clock(float(result.blocking.timeline.time(frame)))))

    def nearest(frame: int) -> int:
        return frame_of(blocking, times[frame]) if frame in times else int(np.floor(between(frame) + 0.5))

    posed = sorted(edits.poses)
    places = dict(zip(posed, _apart(np.array(list(map(nearest, posed)), int)).tolist(), strict=True))
    poses = {places[frame]: edits.poses[frame] for frame in posed}
    keyed = {key.frame for key in blocking.keys}
    dropped = sorted(({frame_of(blocking, time) for time in removed} & keyed) - poses.keys())
    # A curve's key that was on a pose stays on it.
    anchors = sorted({*posed, *times})
    shifts = [places.get(frame, nearest(frame)) - between(frame) for frame in anchors]
    curves = [_retimed(one, lambda at: between(at) + np.interp(at, anchors, shifts)) for one in edits.curves]
    note = _note(saved.results, sorted(poses), dropped, curves)
    return Kept(
        with_poses_on(blocking, motion, poses, dropped), HandEdits(poses, (), curves), [note], removed
    )
