"""Give a motion to a body of other proportions."""

from dataclasses import replace

from refpipe.body.clearance import clear_arms
from refpipe.body.feet import plant_feet, settle_plants
from refpipe.body.grips import hold_grips
from refpipe.body.resting import rest_on_contacts
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.skeleton import Body


def grounded(draft: Motion) -> Motion:
    """Make a draft exact: feet planted, arms clear of the trunk, grips kept, and every contact pinned."""
    standing = plant_feet(replace(draft, plants=settle_plants(draft)))
    return rest_on_contacts(hold_grips(clear_arms(standing)))


def reproportioned(motion: Motion, body: Body) -> Motion:
    """Keep every part's direction. Stride and hip height follow the legs, and contacts stay planted."""
    scaled = motion.placed(scale=body.leg / motion.body.leg)
    draft = replace(
        scaled, body=body, pose=scaled.pose.moved(UP * (body.ankle_height - scaled.body.ankle_height))
    )
    return grounded(draft)
