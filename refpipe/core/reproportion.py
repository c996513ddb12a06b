"""Give a motion to a body of other proportions."""

from dataclasses import replace

from refpipe.core.clearance import clear_arms
from refpipe.core.feet import plant_feet, settle_plants
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.skeleton import Body


def reproportioned(motion: Motion, body: Body) -> Motion:
    """Keep every part's direction. Stride and hip height follow the legs, and feet stay planted."""
    scaled = motion.placed(scale=body.leg / motion.body.leg)
    draft = replace(
        scaled, body=body, pose=scaled.pose.moved(UP * (body.ankle_height - scaled.body.ankle_height))
    )
    return clear_arms(plant_feet(replace(draft, plants=settle_plants(draft))))
