"""Find a skeleton's joints from its shape: two lines of bones down to the floor, and two to the sides."""

from itertools import combinations, pairwise

import bpy
import numpy as np

from refpipe.blender.rigs.plain.names import side_of
from refpipe.blender.rigs.plain.tree import ARM, LEG, Bone, Found, between, fork, is_under, lineage
from refpipe.blender.rigs.rest import quadruped
from refpipe.blender.scene.skins import weighted_bones
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.rotations import FORWARD, LEFT, UP
from refpipe.core.skeleton import OUTWARD

# Shares of the skeleton's height: a foot is below the first, and further than the second off the middle.
FOOT_LEVEL, OFF_CENTRE = 0.15, 0.02
# A bone of a leg points down by at least this sine; a pelvis or a foot does not.
DOWNWARD = 0.75
# An arm as people have it: the upper arm in forearms, and the shoulder's distance from the middle in arms.
USUAL_UPPER_ARM, USUAL_SHOULDER = 1.1, 0.32
# A palm is at most this long, in arms, with its fingers.
LONGEST_HAND = 0.45
# A limb hangs by at least this many bones. A control that lies by a foot or a hand hangs by fewer.
SHALLOWEST_END = 3


class _Shape:
    """The bones' places, turned so that the figure's sides are along X, and its middle is at X = 0."""

    def __init__(self, armature: bpy.types.Object) -> None:
        self.bones = list(armature.data.bones)
        points = np.array([armature.matrix_world @ bone.head_local for bone in self.bones])
        level = points[:, :2] - points[:, :2].mean(0)
        widest = np.append(np.linalg.eigh(level.T @ level)[1][:, -1], 0)
        left = widest if widest @ LEFT >= 0 else -widest
        points = points @ np.array([left, np.cross(UP, left), UP]).T
        points -= [(points[:, 0].min() + points[:, 0].max()) / 2, 0, points[:, 2].min()]
        self.at: dict[Bone, Array] = dict(zip(self.bones, points, strict=True))
        self.height = float(points[:, 2].max())

    def ends(self) -> list[Bone]:
        return [bone for bone in self.bones if len(bone.parent_recursive) >= SHALLOWEST_END]

    def feet(self) -> list[Bone]:
        """Return the first bone of each line of bones that comes down to the floor."""
        low = [bone for bone in self.ends() if self.at[bone][2] < FOOT_LEVEL * self.height]
        return [bone for bone in low if bone.parent not in low and self._way(bone.parent, bone)[2] < 0]

    def _way(self, start: Bone, end: Bone) -> Array:
        return unit(self.at[end] - self.at[start])

    def _toe_reach(self, foot: Bone, toe: Bone) -> float:
        """A heel's pivot may reach further than the toe, but a foot's side says which way is ahead."""
        way = (self.at[toe] - self.at[foot]) * [1, 1, 0]
        if side := side_of(foot):
            return float(way @ FORWARD * np.sign(self.at[foot] @ OUTWARD["L" if side == "L" else "R"]))
        return float(norm(way))

    def leg(self, hips: Bone, foot: Bone) -> list[Bone]:
        """Return the thigh, shin and foot, and the toe if there is one."""
        line = [*between(hips, foot), foot]
        falling = [above for above, below in pairwise(line) if -self._way(above, below)[2] > DOWNWARD]
        if len(falling) < 2:
            return []
        knee_height = (self.at[falling[0]][2] + self.at[foot][2]) / 2
        shin = min(falling[1:], key=lambda bone: abs(self.at[bone][2] - knee_height))
        toes = sorted(foot.children, key=lambda bone: -self._toe_reach(foot, bone))
        return [falling[0], shin, foot, *toes[:1]]

    def arm(self, chest: Bone, tip: Bone) -> list[Bone]:
        """Return the three bones on the way to a fingertip that are spaced most like an arm's."""
        line = [*between(chest, tip), tip]
        palms = [bone for bone in line[2:] if sum(bool(child.children) for child in bone.children) > 1]

        def oddness(arm: tuple[Bone, ...]) -> float:
            shoulder, elbow, wrist = (self.at[bone] for bone in arm)
            upper, lower = (max(float(norm(bone)), 1e-6) for bone in (elbow - shoulder, wrist - elbow))
            hand = norm(self.at[tip] - wrist) / (upper + lower)
            unequal = abs(np.log(upper / lower / USUAL_UPPER_ARM))
            misplaced = abs(abs(shoulder[0]) / (upper + lower) - USUAL_SHOULDER)
            return float(unequal + 2 * misplaced + max(hand - LONGEST_HAND, 0))

        arms = [arm for arm in combinations(line, 3) if not palms or arm[2] == palms[0]]
        return list(min(arms, key=oddness, default=()))


def head_over(armature: bpy.types.Object, found: Found) -> Bone | None:
    """Return the head: on the line of bones that rises highest from between the arms."""
    arms = [found["upper_arm.L"], found["upper_arm.R"]]
    if (chest := fork(arms)) is None:
        return None
    shoulders = {lineage(arm)[len(lineage(chest))] for arm in arms}
    necks = [bone for bone in chest.children if bone not in shoulders]
    up = arms[0].head_local + arms[1].head_local - found["foot.L"].head_local - found["foot.R"].head_local
    above = [bone for neck in necks for bone in (neck, *neck.children_recursive)]
    if not above:
        return None
    top = max(above, key=lambda bone: bone.head_local.dot(up))
    line = [*between(chest, top), top]
    # Eyes, a jaw and hair hang from a head.
    if faces := [bone for bone in line if len(bone.children) > 1]:
        return faces[0]
    if weighted := weighted_bones(armature, {bone.name for bone in line}):
        return next(bone for bone in reversed(line) if bone.name in weighted)
    # With no skin to say so, a last bone only marks the top of the head if it is further up than the others.
    longest = max(line[1:], key=lambda bone: (bone.head_local - bone.parent.head_local).length, default=top)
    return longest.parent if longest == top and len(line) > 2 else top


def refuse_four_feet(armature: bpy.types.Object) -> None:
    shape = _Shape(armature)
    if len(shape.feet()) >= 4 and np.ptp([shape.at[foot][0] for foot in shape.feet()]) > shape.height / 3:
        raise quadruped(armature.name)


def by_shape(armature: bpy.types.Object) -> Found:
    shape = _Shape(armature)
    feet = [foot for foot in shape.feet() if abs(shape.at[foot][0]) > OFF_CENTRE * shape.height]
    feet.sort(key=lambda foot: -shape.at[foot][0])
    if len(feet) != 2 or (hips := fork(feet)) is None:
        return {}
    legs = [shape.leg(hips, foot) for foot in feet]
    if not all(legs):
        return {}
    upper = [bone for bone in shape.ends() if not any(is_under(bone, leg[0]) for leg in legs)]
    upper.sort(key=lambda bone: -shape.at[bone][0])
    if not upper or (chest := fork((upper[0], upper[-1]))) is None:
        return {}
    arms = [shape.arm(chest, tip) for tip in (upper[0], upper[-1])]
    # Names say which side is which, or else toes do. Without either, the figure is taken to face -Y.
    faces_back = len(legs[0]) > len(LEG) and (shape.at[legs[0][-1]] - shape.at[feet[0]]) @ FORWARD < 0
    named = "".join(map(side_of, feet))
    sides = named if named in ("LR", "RL") else "RL" if faces_back else "LR"
    found: Found = {}
    for side, leg, arm in zip(sides, legs, arms, strict=True):
        found |= {f"{joint}.{side}": bone for joint, bone in zip((*LEG, "toe"), leg, strict=False)}
        found |= {f"{joint}.{side}": bone for joint, bone in zip(ARM, arm, strict=False)}
    return found
