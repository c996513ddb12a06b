"""A draft as a result without its files, which is all that the add-on needs to key the animator's rig."""

from dataclasses import replace
from pathlib import Path

from refpipe import __version__
from refpipe.body.readability import unreadable_keys
from refpipe.pipeline.deliver.drafts import Draft
from refpipe.results.blocked import MOTION, Move
from refpipe.results.result import Result
from refpipe.results.storage import save


def preview_of(draft: Draft, folder: Path) -> Result:
    """Store a shot's motion in this folder, and return a result that finds it there, wherever it is put.

    It lacks the warnings and measurements that come of keying a rig.
    """
    blocked, (scene,) = draft.blocked, draft.scenes
    save(folder / MOTION, scene)

    def there(move: Move) -> Move:
        return replace(move, motion_file=str(folder.resolve() / MOTION))

    return Result(
        folder,
        tuple(map(there, blocked.moves)),
        blocked.stage,
        blocked.options,
        draft.settings,
        warnings=tuple(draft.warnings),
        notes=tuple(draft.notes),
        unreadable=unreadable_keys(scene.lead, scene.cameras[0], blocked.blocking),
        measurements=draft.measurements,
        source=draft.source,
        versions={"refpipe": __version__},
        framing=scene.lead.framing,
        cast=tuple(replace(one, move=there(one.move)) for one in blocked.cast),
    )
