"""What keying, the scene and the exports may ask of a rig. Each kind of rig answers in its own folder."""

from contextlib import AbstractContextManager
from typing import Protocol

import bpy

from refpipe.blender.keying.performance import Footing, Poses
from refpipe.blender.rigs.controls import Controls, Switch, Switches
from refpipe.blender.rigs.rest import Rest
from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.skeleton import Pose, Side

# Each exported bone's parent, with parents before their children.
type Tree = dict[str, str | None]

# The parts that controls are grouped by. Each of them but the last two has a side, as in `arm.L`.
# A hand's controls are its wrist and fingers, and a leg's include its foot's.
BODY_PARTS = ("arm", "hand", "leg", "foot", "trunk", "head")


class IkFeet(Protocol):
    """Feet that are placed by controls of their own, and so stay put while the hips are splined."""

    def control(self, side: Side) -> str:
        """Return the control that places a foot."""

    def heel(self, side: Side) -> str:
        """Return the control that rolls it."""

    def solve(self, side: Side, pose: Pose, footing: Footing) -> Controls:
        """Return one foot's controls for many poses."""

    def asked(self, side: Side) -> Array:
        """Return the ankle, heel, ball and tip where this frame's controls ask for them, in the world.

        A leg that is too short does not bring its foot there.
        """


class Rig(Protocol):
    """One armature, measured. A control is a bone that is keyed."""

    armature: bpy.types.Object
    rest: Rest
    # The bone that starts at each joint, by the part that follows: `thigh.L`, `hand.R`, `pelvis`, `chest`.
    joints: dict[str, str]
    # The control that carries a cycle's travel. Where there is none, `centre` does.
    root: str | None
    # Whether the armature object stands for a root bone, so that an export's travel belongs on it.
    object_is_root: bool
    # The control that moves the whole body, at the hips.
    centre: str
    # The share of the turn from the pelvis to the chest that it has.
    centre_share: float
    # None where a foot only follows the rotations of its leg.
    feet: IkFeet | None
    # Whether exports hold this very armature, or one that is built of its `deform_tree`.
    exported_as_it_is: bool

    @property
    def character(self) -> "Rig":
        """The rig whose bones move the skin, and are exported: this one, or the skeleton that it drives."""

    def prepare(self) -> list[Caution]:
        """Change whatever would keep the rig from taking a pose exactly, and say what that was."""

    def remedy(self, bone: str) -> str:
        """Say what to do about a bone that does not go where a pose puts it."""

    def switches(self, arms: str, legs: str) -> Switches:
        """Return the value of each switch that poses are worked out for, with limbs on `ik` or `fk`."""

    def switches_of(self, part: str) -> set[Switch]:
        """Return the switches that the controls of a part depend on."""

    def ik_switch(self, side: Side) -> list[Switch]:
        """Return the switches that put an arm on IK when they are 0. An arm with no IK has none."""

    def posing(self, switches: Switches) -> AbstractContextManager[None]:
        """Put the rig at rest with these switches, and its action aside."""

    def reset(self, switches: Switches) -> None:
        """Put every control at rest, with these switches."""

    def solve(self, poses: Poses) -> Controls:
        """Return every control but the root, for many poses in the world. Call it while `posing`."""

    def posed(self, controls: Controls, joints: tuple[str, ...]) -> Array:
        """Set these controls, and return where Blender then has these joints, in the armature's space."""

    def read_pose(self) -> Pose:
        """Return the pose that the rig shows on the current frame, in the world, for `rest.body`."""

    def shift(self, control: str, world: Array) -> Array:
        """Return a move in the world as a change to the location of one of the `travelling` controls."""

    def keyed(self) -> set[str]:
        """Return every control that an action of refpipe's keys."""

    def travelling(self) -> set[str]:
        """Return the controls, the root aside, whose locations move over the ground with the body."""

    def controls_of(self, part: str) -> set[str]:
        """Return the controls that pose one of the BODY_PARTS, or the trunk's `hips` or `chest`."""

    def part_of(self, control: str) -> str | None:
        """Return the smallest of the BODY_PARTS that a control poses. The root has none."""

    def deform_tree(self) -> Tree:
        """Return the bones that an export holds."""

    def carrier(self, bone: str) -> str:
        """Return the bone of `deform_tree` that moves as this one does."""
