"""What the animator says of a solved walk."""

import numpy as np
import pytest

from refpipe.core.arrays import dot, norm, unit
from refpipe.correcting.flips import flipped
from refpipe.correcting.pins import pinned
from refpipe.solving.solve import solve
from tests.support import degrees_apart
from tests.synthetic import filmed, walker


@pytest.fixture(scope="module")
def walk():
    motion = walker()
    return solve(filmed(motion.times, motion.joints(), 20, seconds=3)[0])


def test_a_flipped_limb_goes_the_other_way_and_looks_the_same(walk):
    motion = walk.lead
    at, eye = motion.joints(), walk.camera.position
    depth = dot(at["wrist.L"] - at["shoulder.L"], unit(at["shoulder.L"] - eye))
    now = int(abs(depth).argmax())
    after = flipped(motion, walk.camera, "arm.L", motion.times[now])[0].joints()
    assert dot(after["wrist.L"] - at["shoulder.L"], unit(at["shoulder.L"] - eye))[now] * depth[now] < 0
    for joint in ("elbow.L", "wrist.L"):
        assert degrees_apart(after[joint] - eye, at[joint] - eye)[now] < 0.3
    assert (after["wrist.R"] == at["wrist.R"]).all()


@pytest.mark.parametrize(
    ("part", "joint"), [("foot.L", "ankle.L"), ("hand.R", "wrist.R"), ("knee.R", "knee.R")]
)
def test_a_pinned_part_stays_where_it_is(walk, part, joint):
    motion = pinned(walk.lead, part, 1.05, 1.15)[0]
    assert norm(np.ptp(motion.joints()[joint][abs(motion.times - 1.1) <= 0.05], axis=0)) < 0.005
