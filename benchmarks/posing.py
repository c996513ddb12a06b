"""How much a few posed keys mend the others, for the table of `benchmarks.accuracy`.

Every fourth key takes the truth's trunk and limbs, and is followed as `--follow-edits` does.
"""

import numpy as np

from refpipe.body.limbs import LIMBS, limb_turns
from refpipe.core.arrays import dot, unit
from refpipe.core.filmed.sighting import Sighting
from refpipe.core.rotations import UP, about, apply, between, inverse
from refpipe.core.skeleton import Pose, joints
from refpipe.correcting.following import following
from refpipe.pipeline.shot.capture import Followed
from refpipe.results.result import TRACK, load_result
from refpipe.results.storage import load

EVERY = 4
BONES = [pair for limb in LIMBS for pair in ((limb.root, limb.middle), (limb.middle, limb.last))]


def _bones(at):
    return unit(np.array([at[end] - at[start] for start, end in BONES]))


def _true_joints(truth, times, solved):
    """Return the truth at these times, turned about the vertical to face as the solve does."""
    at = {
        name: np.array(
            [np.interp(times * truth["rate"], np.arange(len(axis)), axis) for axis in np.transpose(path)]
        ).T
        for name, path in truth["joints"].items()
    }
    mine, real = (_bones(points) @ [1, 1j, 0] for points in (solved, at))
    across = [(points["hip.L"] - points["hip.R"]) @ [1, 1j, 0] for points in (solved, at)]
    turn = about(
        UP, np.angle(np.vdot(real, mine) + np.vdot(across[1] / abs(across[1]), across[0] / abs(across[0])))
    )
    return {name: apply(turn, path) for name, path in at.items()}


def _posed(motion, time, true):
    """Pose the trunk and limbs as the truth has them, over the feet that are planted."""
    was = motion.at(np.array([time]))
    at, parts = joints(motion.body, was), {}
    spine = (true["shoulder.L"] + true["shoulder.R"] - true["hip.L"] - true["hip.R"]) / 2
    pose = was.turned(
        ["pelvis", "chest", "clavicle.L", "clavicle.R"], between(at["collar"] - at["hips"], spine)
    )
    for limb in LIMBS:
        bones = true[limb.middle] - true[limb.root], true[limb.last] - true[limb.middle]
        upper, lower = limb_turns(*bones, limb.lengths(motion.body), was[limb.upper][..., 0], limb.sign)
        parts |= {limb.upper: upper, limb.lower: lower}
        parts |= {} if limb.is_leg else {limb.end: lower @ inverse(was[limb.lower]) @ was[limb.end]}
    pose = pose.with_parts(parts)
    now = joints(motion.body, pose)
    down = [at[one.joint] - now[one.joint] for one in motion.supports if one.overlaps(time, time)]
    return Pose((pose.hips + (np.mean(down, 0) if down else 0))[0], pose.rotations[0])


def _errors(scene, track, blocking, truth, first):
    """Return the limbs' mean error at the keys that are not posed, in degrees: before, and after."""
    motion, (start, end) = scene.lead, truth["visible"]
    times = np.array(
        [key.pose_time for key in blocking.keys if key.kind != "hold" and start <= key.time <= end]
    )
    true = _true_joints(truth, times, joints(motion.body, motion.at(times)))
    is_posed = np.arange(len(times)) % EVERY == first
    poses = {
        times[key]: _posed(motion, times[key], {name: path[[key]] for name, path in true.items()})
        for key in np.flatnonzero(is_posed)
    }
    followed = following(motion, scene.camera, Sighting.of(track, motion.times), poses)[0]
    return [
        float(
            np.degrees(np.arccos(dot(_bones(joints(m.body, m.at(times))), _bones(true)).clip(-1, 1)))[
                :, ~is_posed
            ].mean()
        )
        for m in (motion, followed)
    ]


def posing_errors(folder, truth):
    """Return the error before and after, as means over each way to pick every fourth key."""
    result, track = load_result(folder), load(folder / TRACK, Followed).track
    return np.mean([_errors(result.scene(), track, result.blocking, truth, n) for n in range(EVERY)], 0)
