"""`--keep-edits`: carry the poses that were changed by hand into a new result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from refpipe.blocking.amend import frame_of, with_poses_on
from refpipe.core.blocking import Blocking
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.motion import Motion
from refpipe.results.plan import HandEdits, HandPose
from refpipe.results.receipt import is_changed
from refpipe.results.result import BLEND, JSON, Result, load_result
from refpipe.runtime.blender import BlenderProcess
from refpipe.settings.model import Settings, split_rig


@dataclass(frozen=True)
class Kept:
    blocking: Blocking
    poses: dict[int, HandPose] = field(default_factory=dict)
    notes: Sequence[Caution] = ()
    removed: Sequence[float] = ()  # the times of keys that were deleted, in this result or one before it


def edited_result(earlier: Sequence[Path], clip: Path, settings: Settings) -> Result | None:
    """Return the latest result of this clip whose .blend the animator has saved."""
    saved = (load_result(one) for one in earlier if (one / JSON).exists() and is_changed(one, (BLEND,)))
    result = next((one for one in saved if one.source.get("name") == clip.name), None)
    was, now = (
        split_rig(rig)[0] for rig in (result.settings["rig"] if result else settings.rig, settings.rig)
    )
    if result and (was and was.name) != (now and now.name):
        raise UsageError(
            f"The poses of {result.blend} were changed on another rig, so they cannot be kept.",
            f"Use --rig {result.settings['rig']}, or leave --keep-edits out.",
        )
    return result


def _listed(frames: Sequence[int]) -> str:
    return f"frame{'s' * (len(frames) > 1)} {', '.join(map(str, frames))}"


def kept_edits(edited: Result | None, blocking: Blocking, motion: Motion) -> Kept:
    """Give a new blocking a key for each pose that was changed, at the same moment of the clip."""
    edits = HandEdits({}, ())
    if edited:
        with BlenderProcess() as blender:
            edits = blender.ask("edits", result=edited)
    if not (edited and (edits.poses or edits.removed or edited.source.get("removed_keys"))):
        message = "No earlier result has a pose that was changed by hand, so there was none to keep."
        return Kept(blocking, notes=[Caution("no-edits", message, "Save blocking.blend after changing it.")])
    times = {key.frame: key.time for key in edited.keys}

    def now(frame: int) -> int:
        if frame in times:
            return frame_of(blocking, times[frame])
        return blocking.timeline.nearest_frame(float(edited.blocking.timeline.time(frame)))

    poses = {now(frame): pose for frame, pose in edits.poses.items()}
    removed = [*edited.source.get("removed_keys", ()), *(times[frame] for frame in edits.removed)]
    keyed = {key.frame for key in blocking.keys}
    dropped = sorted(({frame_of(blocking, float(time)) for time in removed} & keyed) - poses.keys())
    said = [f"your poses were kept on {_listed(sorted(poses))}"] if poses else []
    said += [f"the keys that you took from {_listed(dropped)} were left out"] if dropped else []
    note = Caution("edits-kept", f"From {edited.blend}, {', and '.join(said)}.", "", len(poses))
    return Kept(with_poses_on(blocking, motion, poses, dropped), poses, [note] * bool(said), removed)
