"""Key every performer of a result, each on their own rig. The command and the add-on both go through here."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import bpy

from refpipe.blender.apply import InTheShot, Keyed, key_rig
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.scene.skins import skins_hidden
from refpipe.blender.shot.reading import read_staging
from refpipe.blender.shot.staging import Troupe
from refpipe.results.blocked import Blocked
from refpipe.results.handwork import HandEdits


@contextmanager
def _only(armature: bpy.types.Object, cast: Sequence[bpy.types.Object]) -> Iterator[None]:
    """Keying plays the scene many times, and Blender passes over what is hidden."""
    others = [one for one in cast if one != armature and not one.hide_viewport]
    with ExitStack() as stack:
        for other in others:
            stack.enter_context(skins_hidden(other))
            stack.callback(other.select_set, other.select_get())  # hiding deselects it
            stack.callback(setattr, other, "hide_viewport", False)
            other.hide_viewport = True
        yield


def key_cast(
    armatures: Sequence[bpy.types.Object],
    blocked: Blocked,
    sources: Sequence[Path | None],
    handwork: Sequence[HandEdits],
    way: InTheShot = "as-asked",
    is_mannequin: bool = False,
) -> list[Keyed]:
    """The action starts where the first rig stands, and the others take their places beside it."""
    if not blocked.cast:
        return [key_rig(armatures[0], blocked, sources[0], handwork[0], way, is_mannequin=is_mannequin)]
    parts = blocked.each()
    rigs = [
        rig_for(*each)
        for each in zip(armatures, (one.options.bone_map for one in parts), sources, strict=True)
    ]
    bodies, origin = (
        tuple(rig.rest.real_body for rig in rigs),
        read_staging(rigs[0], blocked, None, None).origin,
    )
    keyed = []
    for number, armature in enumerate(armatures):
        troupe = Troupe(number, bodies, origin)
        with _only(armature, armatures):
            keyed.append(key_rig(armature, parts[number], sources[number], handwork[number], way, troupe))
    return keyed
