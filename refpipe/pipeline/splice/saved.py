"""Read each take as the animator last saved it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from refpipe.core.caution import Caution, listed
from refpipe.pipeline.remarks.kept_edits import edited_results
from refpipe.pipeline.splice.asked import Asked
from refpipe.pipeline.splice.job import SpliceJob
from refpipe.results.handwork import HandEdits, HandPose, Reposed
from refpipe.results.result import BLEND, Result
from refpipe.runtime.blender import BlenderProcess
from refpipe.settings.model import Settings
from refpipe.splicing.join import Piece
from refpipe.splicing.reposing import reposed
from refpipe.splicing.takes import Take


@dataclass(frozen=True)
class Saved:
    take: Take
    edited: Path | None = None  # the file that changes were read from
    is_whole: bool = True  # else it is of another rig, and only the poses of its body were carried


def _edited_file(result: Result) -> Result | None:
    """A file that was named is the one. Else it is the one that --keep-edits would read."""
    if result.saved_as != BLEND:
        return result
    alike = Settings.model_construct(rig=result.settings["rig"], subject=1, controls=result.options.controls)
    return next(iter(edited_results([result], alike)), None)


def _read(files: Sequence[Result]) -> dict[Path, Reposed]:
    if not files:
        return {}
    with BlenderProcess() as blender:
        unique = {file.blend: file for file in files}
        return {path: blender.ask(lambda session: session.reposed(file)) for path, file in unique.items()}  # noqa: B023 - it is called at once


def _take(asked: Asked, move: int = 0) -> Take:
    result = asked.result
    return Take(
        result.scene(move), result.moves[move].blocking, asked.first, asked.last, result.options.hands
    )


def _saved(job: SpliceJob, asked: Asked, file: Path, found: Reposed) -> Saved:
    take = _take(asked, asked.result.move_of(found.action))
    if found.blocking.keys == take.blocking.keys and not (found.details.poses or found.details.curves):
        return Saved(take)
    if not (is_whole := job.is_on_the_rig_of(asked)):
        found = replace(found, details=HandEdits(dict.fromkeys(found.frames, HandPose({}, {}, {})), ()))
    return Saved(reposed(take, found), file, is_whole)


def saved_takes(job: SpliceJob) -> list[Saved]:
    files = [_edited_file(take.result) for take in job.takes]
    found = _read([file for file in files if file])
    return [
        _saved(job, asked, file.blend, found[file.blend]) if file else Saved(_take(asked))
        for asked, file in zip(job.takes, files, strict=True)
    ]


def edits_note(saved: Saved, piece: Piece) -> list[Caution]:
    if not saved.edited:
        return []
    own = piece.stretch.take.handwork
    frames = [str(shown[0]) for frame in sorted(own.poses) if (shown := piece.shown(frame, frame))]
    said = [f"your poses are on frame{'s' * (len(frames) > 1)} {', '.join(frames)}"] * bool(frames)
    if owners := list(dict.fromkeys(curve.owner for curve in own.curves)):
        said.append(f"your own curves were kept for {listed(owners)}")
    message = f"Frames {piece.start}-{piece.end} are as saved in {saved.edited}: {', and '.join(said)}"
    advice = (
        "That is another rig, so what you keyed on fingers, the face and other controls stays in that file."
    )
    return [
        Caution("edits-kept", f"{message.removesuffix(': ')}.", advice * (not saved.is_whole), len(frames))
    ]
