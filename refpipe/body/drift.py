"""How a held pose keeps alive: it goes a little of the way that the performer went."""

import numpy as np

from refpipe.body.feet import ankles_in
from refpipe.body.limbs import ARMS, legs_to
from refpipe.core.arrays import Array, ease, norm
from refpipe.core.contacts import Ground, Partner, Span
from refpipe.core.motion import Motion
from refpipe.core.rotations import nearest
from refpipe.core.skeleton import PARTS, Body, Joints, Pose, joints, sided

# In legs. A head or a hand that drifts any further is seen to make a move, and no longer to hold.
FURTHEST_DRIFT = 0.027
SHARES = np.linspace(0, 1, 51)
FEET = sided(("foot", "toe"))


def _most(moves: Array, limit: float, beside: Array) -> float:
    """Return the largest share of (..., 3) moves that stays within a limit, `beside` other moves."""
    reached = norm(SHARES[:, None, None] * moves.reshape(-1, 3) + beside.reshape(-1, 3)).max(1)
    return float(SHARES[reached <= max(limit, reached[0])].max())


def _shares(motion: Motion, span: Span, moved: Joints) -> dict[str, float]:
    """Return how much of the performer's movement each part takes. A part that is left out takes none."""
    limit, zero = FURTHEST_DRIFT * motion.body.leg, np.zeros(3)
    touches = [
        one
        for one in motion.contacts
        if one.overlaps(span.start, span.end) and not isinstance(one.target, Ground)
    ]
    head = _most(moved["crown"] - moved["collar"], limit, zero)
    # A partner holds at other times, and a contact that comes or goes in the hold was the held pose's.
    if any(
        isinstance(one.target, Partner) or not one.covers(np.array([span.start, span.end])).all()
        for one in touches
    ):
        return {} if any(one.involves("head") for one in touches) else {"neck": head, "head": head}
    top = np.array([moved[joint] for joint in ("head", "crown", *sided(("shoulder",)))])
    hands = {arm: np.array([moved[arm.last], moved[arm.beyond[0]]]) for arm in ARMS}
    if touches or any(prop.overlaps(span.start, span.end) for prop in motion.props):
        # Parts that touch stay together only if they all go alike.
        return dict.fromkeys(PARTS, _most(np.concatenate([top, *hands.values()]), limit, zero))
    shares = dict.fromkeys(PARTS, trunk := _most(top, limit, zero))
    for arm, hand in hands.items():
        carried = np.broadcast_to(trunk * moved[arm.root], hand.shape)
        shares |= dict.fromkeys(
            (arm.upper, arm.lower, arm.end), _most(hand - moved[arm.root], limit, carried)
        )
    return shares


def _standing(body: Body, pose: Pose, ankles: Array) -> Pose:
    """Reach for the ankles, with the hips drawn after whichever a straight leg falls further short of."""
    short = ankles - ankles_in(joints(body, legs_to(body, pose, ankles)))
    return legs_to(body, pose.moved(short[np.arange(len(short)), norm(short).argmax(1)]), ankles)


def _drift(motion: Motion, times: Array) -> Pose:
    """Return the pose of the first of these times, as it drifts through the others. The feet stay."""
    performed = motion.at(times)
    at, span = joints(motion.body, performed), Span(float(times[0]), float(times[-1]))
    shares = _shares(motion, span, {joint: path - path[0] for joint, path in at.items()})
    own = np.array([shares.get(part, 0.0) * (part not in FEET) for part in PARTS])[:, None, None]
    hips, turns = performed.hips, performed.rotations
    pose = Pose(
        hips[0] + shares.get("pelvis", 0.0) * (hips - hips[0]), nearest(turns[0] + own * (turns - turns[0]))
    )
    return _standing(motion.body, pose, ankles_in(at)[[0] * len(times)])


def _catching_up(motion: Motion, times: Array, held: Pose) -> Pose:
    """Leave a hold as the performer does, and make up gently for what it kept back: by any new contact."""
    performed = motion.at(times)
    made = (
        one.start for one in motion.contacts if one.start > times[0] and not isinstance(one.target, Ground)
    )
    behind = 1 - ease((times - times[0]) / (min(times[-1], *made, np.inf) - times[0]))
    turns = (held.rotations[-1] - performed.rotations[0]) * np.array([part not in FEET for part in PARTS])[
        :, None, None
    ]
    pose = Pose(
        performed.hips + np.outer(behind, held.hips[-1] - performed.hips[0]),
        nearest(performed.rotations + behind[:, None, None, None] * turns),
    )
    return _standing(motion.body, pose, ankles_in(joints(motion.body, performed)))


def drifted(motion: Motion, times: Array, held: int) -> Pose:
    """Return a hold through so many of these times, and the way back to the performance through the rest."""
    drift = _drift(motion, times[:held])
    after = _catching_up(motion, times[held - 1 :], drift)
    return Pose(
        np.concatenate([drift.hips, after.hips[1:]]), np.concatenate([drift.rotations, after.rotations[1:]])
    )
