"""Give a motion to a body of other proportions."""

from dataclasses import replace

from refpipe.body.clearance import clear_arms
from refpipe.body.feet import plant_feet, settle_plants
from refpipe.body.grips import clasps_resized, hold_grips, touch_as
from refpipe.body.resting import rest_on_contacts
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.skeleton import Body


def grounded(draft: Motion) -> Motion:
    """Make a draft exact: feet planted, arms clear of the trunk, grips kept, and every contact pinned."""
    standing = plant_feet(replace(draft, plants=settle_plants(draft)))
    return rest_on_contacts(hold_grips(clear_arms(standing)))


def reproportioned(motion: Motion, body: Body) -> Motion:
    """Keep every part's direction. Stride and hip height follow the legs; contacts and touches stay."""
    scaled = clasps_resized(motion.placed(scale=body.leg / motion.body.leg), body.hand)
    draft = replace(
        scaled, body=body, pose=scaled.pose.moved(UP * (body.ankle_height - scaled.body.ankle_height))
    )
    return touch_as(motion, grounded(draft))
