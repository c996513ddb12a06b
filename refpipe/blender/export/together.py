"""Several results as the animations of one character. Each is played in its own file, as it was saved."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.export.formats import rig_to_bake, write_files
from refpipe.blender.export.sampling import Baked, bake, frames_of, moves_assigned, playing, sample
from refpipe.blender.keying.channels import undisturbed
from refpipe.blender.rigs.controls import Switches
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.marks import MARK
from refpipe.blender.scene.skins import skinned_meshes, skins_hidden
from refpipe.core.arrays import Array
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution, listed
from refpipe.core.errors import UsageError
from refpipe.results.bone_map import with_bone_map
from refpipe.results.exports import Baking, names_apart
from refpipe.results.places import SUFFIX
from refpipe.results.result import BLEND, Result

SAME_BONE = 1e-3  # in the terms of a rotation matrix, and in legs

type Posed = tuple[dict[str, Array], Switches]  # each bone's own move, and the switches


@dataclass(frozen=True)
class Gathered:
    """All that is needed of a result once its file is closed."""

    result: Result
    takes: list[Baked]
    rests: dict[str, Array]  # of the exported bones, with lengths in legs
    placed: Array  # from the armature's space to the world
    leg: float
    posed: list[list[Posed]]  # the controls on each frame of each take, if the rig is the mannequin


def _rests(rig: Rig) -> dict[str, Array]:
    leg, bones = rig.rest.body.leg / rig.rest.scale, rig.armature.data.bones
    return {name: np.array(bones[name].matrix_local) / [1, 1, 1, leg] for name in rig.deform_tree()}


def _posed(rig: Rig, frames: Array) -> list[Posed]:
    bones, switches = rig.armature.pose.bones, rig.switches("fk", "fk")
    with skins_hidden(rig.armature):
        return [
            (
                {bone.name: np.array(bone.matrix_basis) for bone in bones},
                {(bone, name): bones[bone][name] for bone, name in switches},
            )
            for _ in playing(frames)
        ]


def _gather(rig: Rig, result: Result, fps: float, baking: Baking) -> tuple[Gathered, list[Caution]]:
    takes, notes = bake(rig, result, fps, baking)
    moves = moves_assigned(rig.armature, result) if result.is_on_mannequin else ()
    posed = [_posed(rig, frames_of(rig.armature, move, fps)[0]) for move in moves]
    rest = rig.character.rest
    return Gathered(result, takes, _rests(rig.character), rest.matrix, rest.body.leg, posed), notes


def _replaying(rig: Rig, frames: list[Posed], size: float) -> Iterator[None]:
    bones = rig.armature.pose.bones
    for bases, switches in frames:
        rig.reset(switches)
        for name in bases.keys() & bones.keys():
            basis = bases[name].copy()
            basis[:3, 3] *= size
            bones[name].matrix_basis = Matrix(basis.tolist())
        yield


def _on_another_mannequin(rig: Rig, other: Gathered) -> list[Baked]:
    """A mannequin has its performer's build. Set on this one's controls, a planted foot still stays put."""
    size, takes = rig.rest.body.leg / other.leg, []
    with undisturbed(rig.armature), rig.posing({}):
        for take, frames in zip(other.takes, other.posed, strict=True):
            matrices = sample(rig, _replaying(rig, frames, size))[0]
            takes.append(
                replace(take, matrices=matrices, way=replace(take.way, travel=take.way.travel * size))
            )
    return takes


def _difference(own: dict[str, Array], other: dict[str, Array]) -> str | None:
    if only := sorted(own.keys() ^ other.keys()):
        return f"only one has the bone '{only[0]}'"
    moved = (name for name in own if abs(own[name] - other[name]).max() > SAME_BONE)
    return next((f"their bones '{name}' rest in different places" for name in moved), None)


def _takes_on(rig: Rig, result: Result, other: Gathered) -> list[Baked]:
    """Return another result's takes for the rig of this one, whose file is open. Props are left out."""
    own = _rests(rig)
    if not (difference := _difference(own, other.rests)):
        move, columns = rig.rest.matrix @ np.linalg.inv(other.placed), list(map(list(other.rests).index, own))
        return [
            replace(
                take,
                matrices=move @ take.matrices[:, columns],
                way=replace(take.way, travel=take.way.travel @ move[:3, :3].T),
            )
            for take in other.takes
        ]
    if result.is_on_mannequin and other.result.is_on_mannequin:
        return _on_another_mannequin(rig, other)
    raise UsageError(
        f"{result.folder} and {other.result.folder} are on different characters: {difference}.",
        "Make them again with the same --rig, or export each by itself.",
    )


def _title(result: Result) -> str:
    """Return what the animator calls a result: its folder, and the file in it if they named one."""
    folder = result.folder.name.encode(errors="replace").decode().replace(SUFFIX, "") or "blocking"
    return folder if result.saved_as == BLEND else f"{folder}-{result.blend.stem}"


def _has_props(result: Result) -> bool:
    return bool(result.props or result.options.load)


def _props_left_out(results: Sequence[Result]) -> list[Caution]:
    titles = [_title(result) for result in results if _has_props(result)]
    message = f"The animations share one character, so it does not hold the props of {listed(titles)}."
    advice = "Attach them in the engine, or export such a result by itself."
    return [Caution("props-left-out", message, advice)] * bool(titles)


def export_together(
    results: Sequence[Result], opened: Callable[[Result], bpy.types.Object], to: Path, baking: Baking
) -> tuple[list[str], list[Caution]]:
    """Write several results as one file. `opened` opens one, and returns its rig.

    The character comes from the first that holds no prop.
    """
    home, gathered, notes = min(results, key=_has_props), {}, _props_left_out(results)
    baking = replace(baking, root_bone=baking.root_bone or any(one.options.root_bone for one in results))
    fps = float(exact_rate(baking.fps or results[0].blocking.timeline.fps))
    for result in sorted(results, key=lambda result: result is home):  # whose file then stays open
        armature, mapped = opened(result), with_bone_map(result)
        rig, added = rig_to_bake(armature, mapped, baking)
        gathered[result.blend], rounded = _gather(rig, mapped, fps, baking)
        notes += [*added, *rounded]
    rig = rig.character
    takes = [_takes_on(rig, home, gathered[result.blend]) for result in results]
    names, renamed = names_apart(
        [(_title(result), [take.name for take in own]) for result, own in zip(results, takes, strict=True)]
    )
    moves = [replace(take, name=name) for take, name in zip(chain(*takes), names, strict=True)]
    plain, _ = names_apart([(name, [name]) for name in (re.sub(r"[^\w-]+", "_", name) for name in names)])
    if home.options.load:
        bpy.data.batch_remove([mesh for mesh in skinned_meshes(rig.armature) if MARK in mesh])
    files, more = write_files(rig, moves, to, [f"blocking.{name}.bvh" for name in plain], fps, baking, False)
    return files, list(dict.fromkeys([*notes, *renamed, *more]))
