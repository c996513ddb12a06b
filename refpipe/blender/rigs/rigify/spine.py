"""The spine's controls, and where they put the hips and the shoulders."""

from functools import cached_property

import numpy as np

from refpipe.blender.rigs.controls import Controls, one_of
from refpipe.blender.rigs.posable import Posable
from refpipe.blender.rigs.rigify.bone_map import BoneMap
from refpipe.core.arrays import Array
from refpipe.core.rotations import from_vector, inverse, mix
from refpipe.core.skeleton import SIDES

ROOTS = ("thigh.L", "thigh.R", "upper_arm.L", "upper_arm.R")
PARTS = ("pelvis", "chest", "clavicle.L", "clavicle.R")
# Poses enough to learn the offsets of eight links, and how far each of their parts is turned, in radians.
TRIAL_POSES, TRIAL_TURN = 14, 0.45
CHECKING_POSES = 2  # show that a rig has not been changed since they were learnt
EXACT = 1e-4  # of a leg

type Turns = dict[str, Array]  # of each part from rest, along the armature's axes

_learnt: dict[int, Array] = {}  # by the armature


class Spine:
    def __init__(self, rig: Posable, names: BoneMap) -> None:
        self._rig, self._names = rig, names

    def controls(self, turns: Turns) -> Controls:
        """Stand the torso half way between pelvis and chest, and turn each from there."""
        rig, control, torso = self._rig, self._names.controls, mix(turns["pelvis"], turns["chest"], 0.5)
        settings = {control["torso"]: rig.turned(control["torso"], torso, np.zeros(3))}
        for role, part in (("hips", "pelvis"), ("chest", "chest")):
            settings[control[role]] = rig.turned(control[role], inverse(torso) @ turns[part])
        for side in SIDES:
            name = control[f"shoulder.{side}"]
            settings[name] = rig.turned(name, inverse(turns["chest"]) @ turns[f"clavicle.{side}"])
        return settings

    def _evaluated(self, turns: Turns) -> Array:
        controls = self.controls(turns)
        return np.array([self._rig.posed(one_of(controls, n), ROOTS) for n in range(len(turns["chest"]))])

    @staticmethod
    def _links(turns: Turns) -> Array:
        """Return the rotation of every link of a usual spine, side by side: (poses, 3, 3 x links)."""
        along = [mix(turns["pelvis"], turns["chest"], share) for share in np.linspace(0, 1, 5)]
        still = np.broadcast_to(np.eye(3), along[0].shape)
        return np.concatenate([still, *along, turns["clavicle.L"], turns["clavicle.R"]], -1)

    @cached_property
    def _offsets(self) -> Array | None:
        """Learn each link's offset from a few poses. Return None if that does not explain this rig."""
        rng = np.random.default_rng(0)
        trials = {part: from_vector(rng.normal(0, TRIAL_TURN, (TRIAL_POSES, 3))) for part in PARTS}
        rest, rig = self._rig.rest, self._rig.armature.session_uid

        def tried(count: int) -> tuple[Array, Array]:
            turns = {part: turn[:count] for part, turn in trials.items()}
            found = self._evaluated(turns).swapaxes(1, 2)
            return self._links(turns).reshape(3 * count, -1), found.reshape(3 * count, -1)

        def explains(offsets: Array, links: Array, found: Array) -> bool:
            return bool(abs(links @ offsets - found).max() < EXACT * rest.body.leg / rest.scale)

        if rig in _learnt and explains(_learnt[rig], *tried(CHECKING_POSES)):
            return _learnt[rig]
        links, found = tried(TRIAL_POSES)
        _learnt[rig] = np.linalg.lstsq(links, found)[0]
        return _learnt[rig] if explains(_learnt[rig], links, found) else None

    def roots(self, turns: Turns) -> Array:
        """Return the hip and shoulder joints with the torso unmoved: (poses, 4, 3).

        Evaluating a whole rig is slow, and a spine is a chain of rigid links, so many poses are summed.
        """
        return (
            self._evaluated(turns) if self._offsets is None else inverse(self._links(turns) @ self._offsets)
        )
