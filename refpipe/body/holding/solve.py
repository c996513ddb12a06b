"""Change a motion as little as it takes for all of its contacts to hold at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from refpipe.body.holding.gripping import gripping, on_props
from refpipe.body.holding.held_part import held_parts
from refpipe.body.holding.lying import laid_down, with_toes
from refpipe.body.holding.step import Give, Step
from refpipe.body.holding.terms import HOLDS, Term, above_the_floor, feet_on_their_paths, outside_the_trunk
from refpipe.body.limbs import legs_to
from refpipe.core.arrays import Array, Seconds
from refpipe.core.contacts import Contact, Target
from refpipe.core.motion import Motion

ALWAYS: tuple[Term, ...] = (above_the_floor, outside_the_trunk, gripping)
BLUR: Seconds = 0.04
LAST_ROUNDS = 8
STALLED = 1e-4  # legs or radians. After a round that changes no more, another like it would do nothing
# First the whole body shifts, smoothly, to where its joints can keep their angles. Then the limbs make each
# contact exact, and the trunk moves mostly to keep them within reach. One that was posed stays.
BODY_SHIFTS = Give(hips=0.03, trunk=0.02, swing=0.06, bend=0.02, tip=0.2, blur=BLUR)
LIMBS_ADAPT = Give(hips=0.02, trunk=0.01, swing=1.0, bend=0.15, tip=1.0)
GUIDED = Give(hips=0.02, trunk=0.02, swing=0.4, bend=0.2, tip=1.0)
TRUNK_STAYS = Give(hips=0.01, trunk=0.002, swing=1.0, bend=1.0, tip=1.0)


def _rounds(give: Give) -> list[Give]:
    """The first shows which limbs are too short, so that the second can bring the trunk after them smoothly.

    Wishes that fit together are met in a few more. Those that clash get no nearer after these.
    """
    return [give, replace(give, blur=BLUR), give, give, *[replace(give, is_late=True)] * 5]


def _is_unchanged(before: Motion, after: Motion) -> bool:
    moved = abs(after.pose.hips - before.pose.hips).max() / before.body.leg
    return bool(max(moved, abs(after.pose.rotations - before.pose.rotations).max()) < STALLED)


def _solved(
    draft: Motion, rounds: Sequence[Give], terms: Sequence[Term], posed: Sequence[int] = ()
) -> Motion:
    motion = with_toes(on_props(laid_down(draft)))
    # A contact that was found is nearly held already. One that was declared may be far off.
    is_far, change = any(one.declared for one in motion.contacts), None
    if rounds[-1].is_late and is_far:
        rounds = [*rounds, *[replace(rounds[-1], is_last=True)] * LAST_ROUNDS]
    spent = None
    for give in rounds:
        if give == spent:
            continue
        step = Step(motion, give, change if is_far else None)
        settled: dict[Contact[Any], Target] = {}
        for part in held_parts(motion, posed):
            settled |= dict(zip(part.contacts, HOLDS[type(part.first.target)](step, part), strict=True))
        for term in (*ALWAYS, *terms):
            term(step)
        pose, change = step.solved(), step.change
        contacts = tuple(replace(one, target=settled.get(one, one.target)) for one in motion.contacts)
        before, motion = motion, replace(motion, contacts=contacts, pose=pose or motion.pose)
        if pose is None:
            break
        motion = with_toes(motion)
        spent = give if _is_unchanged(before, motion) else None
    return motion


def held(draft: Motion, terms: Sequence[Term] = (), posed: Sequence[int] = ()) -> Motion:
    """Hold every contact, out of the floor and of the body's own trunk, together with any more `terms`.

    A contact with any `posed` samples settles where those have it.
    """
    return _solved(draft, [BODY_SHIFTS, *_rounds(LIMBS_ADAPT)], terms, posed)


def guided(draft: Motion, guide: Term) -> Motion:
    """Hold every contact, by the way that a loose `guide` prefers. It is let go once they are near."""
    return _solved(_solved(draft, [BODY_SHIFTS, *[GUIDED] * 5], [guide]), _rounds(LIMBS_ADAPT), ())


def with_feet_at(draft: Motion, ankles: Array) -> Motion:
    """Take the feet to these (n, 2, 3) ankles, under the trunk as it is, and plant them."""
    return _solved(
        replace(draft, pose=legs_to(draft.body, draft.pose, ankles)),
        _rounds(TRUNK_STAYS),
        [feet_on_their_paths],
    )
