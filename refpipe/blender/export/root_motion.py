"""A take's way over the ground: find it, and put it on the root or take it out."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.blender.rigs.protocol import Rig
from refpipe.body.travel import SWAY, steadied
from refpipe.core.arrays import Array, norm
from refpipe.core.rotations import UP, about, apply, heading, nearest, wrapped
from refpipe.core.skeleton import SIDES

# The cosine of the furthest that a trunk leans and still faces some way. A cartwheel turns nobody round.
UPRIGHT = 0.5
STILL = 1e-5  # in the terms of a matrix


@dataclass(frozen=True)
class Way:
    """Where the ground under the body is on each frame, from where the rig stands."""

    travel: Array  # (frames, 3) in the world
    turn: Array  # (frames,) radians about the vertical

    def matrices(self, ground: Array) -> Array:
        moves = np.tile(np.eye(4), (len(self.turn), 1, 1))
        moves[:, :3, :3] = about(UP, self.turn)
        moves[:, :3, 3] = ground + self.travel - apply(moves[:, :3, :3], ground)
        return moves


def _column(rig: Rig, bone: str) -> int:
    return list(rig.deform_tree()).index(rig.carrier(bone))


def _turns(rig: Rig, matrices: Array, bone: str) -> Array:
    """Return a bone's rotations, as those of a part that stands upright and faces -Y at rest."""
    at_rest = np.array(rig.armature.data.bones[rig.carrier(bone)].matrix_local)[:3, :3]
    return np.asarray(nearest(matrices[:, _column(rig, bone), :3, :3]) @ at_rest.T @ rig.rest.standing)


def way_of_root(rig: Rig, matrices: Array) -> Way | None:
    """Return the way that the root was keyed to go, if it goes anywhere."""
    if not rig.root or np.ptp(root := matrices[:, _column(rig, rig.root)], axis=0).max() < STILL:
        return None
    turn = np.unwrap(heading(_turns(rig, matrices, rig.root)))
    return Way(root[:, :3, 3] - root[0, :3, 3], turn - turn[0])


def way_of_body(rig: Rig, matrices: Array, fps: float, is_stepped: bool) -> Way:
    """Follow the hips and the trunk's facing, without their sway, as the animator last posed them."""
    hips = np.mean([matrices[:, _column(rig, rig.joints[f"thigh.{side}"]), :3, 3] for side in SIDES], 0)
    # Pelvis and chest twist against each other, so between them they face the way that the body goes.
    trunk = np.array([_turns(rig, matrices, rig.joints[part]) for part in ("pelvis", "chest")])
    upright = (trunk[..., 2, 2] > UPRIGHT).all(0)
    steps = wrapped(np.diff(heading(trunk))).mean(0) * (upright[1:] & upright[:-1])
    path = np.column_stack([(hips - rig.rest.ground) * [1, 1, 0], np.cumsum([0, *steps])])
    path = steadied(path, SWAY * fps)
    if is_stepped:  # a pose stands still until the next key, and so must the ground under it
        is_new = np.r_[True, norm(np.diff(matrices[..., :3, 3], axis=0)).max(1) > STILL]
        path = path[np.maximum.accumulate(np.arange(len(path)) * is_new)]
    return Way(path[:, :3], path[:, 3])


def _travelling(rig: Rig, count: int) -> Array:
    """Say which of so many bones, and then props, go with the body. What only hangs from a root does not."""
    bones, moved = rig.armature.data.bones, rig.travelling()

    def travels(name: str) -> bool:
        carried = not moved.isdisjoint(above.name for above in (bones[name], *bones[name].parent_recursive))
        return carried if rig.exported_as_it_is else name != rig.root

    own = list(map(travels, rig.deform_tree()))
    return np.array(own + [True] * (count - len(own)))


def onto_root(rig: Rig, matrices: Array, way: Way) -> Array:
    """Send the root along a way, with whatever only hangs from it. The body stays where it is."""
    assert rig.root
    tree, root = rig.deform_tree(), matrices[:, _column(rig, rig.root)]
    under = {rig.root}
    for name, parent in tree.items():
        under |= {name} if parent in under else set()
    taken = np.flatnonzero(np.isin(list(tree), list(under)) & ~_travelling(rig, len(tree)))
    at_rest = np.array(rig.armature.matrix_world @ rig.armature.data.bones[rig.root].matrix_local)
    at_rest[:3, :3] = nearest(at_rest[:3, :3]) * norm(root[0, :3, :3].T)  # a glTF may keep its units there
    moved = matrices.copy()
    move = way.matrices(rig.rest.ground) @ at_rest @ np.linalg.inv(root)
    moved[:, taken] = move[:, None] @ matrices[:, taken]
    return moved


def onto_object(rig: Rig, matrices: Array, way: Way) -> tuple[Array, Array]:
    """Return the bones as they are on an armature object that goes along a way, and that object's moves."""
    moves, taken, moved = way.matrices(rig.rest.ground), _travelling(rig, matrices.shape[1]), matrices.copy()
    moved[:, taken] = np.linalg.inv(moves)[:, None] @ matrices[:, taken]
    return moved, moves


def in_place(rig: Rig, matrices: Array, way: Way, with_root: bool) -> tuple[Array, Way]:
    """Take the travel out, of the body or of the root too, and return what is left of the way: its turn."""
    travel, moved = way.travel - way.travel[0], matrices.copy()
    moved[..., :3, 3] -= travel[:, None] * (_travelling(rig, matrices.shape[1]) | with_root)[:, None]
    return moved, replace(way, travel=way.travel - travel)
