"""Put a thing in one hand or both: aim it, close the hands on it, and bring two hands to their places.

Hands keep their places on it. It is never thrown or dropped, and nothing keeps it out of the body.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.body.holding.held_part import samples_of
from refpipe.body.holding.lying import APPROACH
from refpipe.body.holding.picture import like_the_picture
from refpipe.body.holding.solve import guided, held
from refpipe.body.limbs import LIMB_OF, LONGEST_REACH
from refpipe.body.props import anchor_of, turn_of, wrists_on
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, norm, smooth, unit
from refpipe.core.contacts import INSTANT, Contacts, Span, covered, in_order, without
from refpipe.core.motion import DOUBTED_PARTS, Motion
from refpipe.core.props import Prop, Thing
from refpipe.core.rotations import apply, from_vector, inverse, mix, to_vector
from refpipe.core.scene import Camera
from refpipe.core.skeleton import Side, bend_limb
from refpipe.correcting.props.aim import Aim, aimed, line_of_the_hands
from refpipe.correcting.props.grasps import Grasp, between_two, in_one, on_a_stick
from refpipe.correcting.props.lines import Lines

# Wrists that are this near, in widths of the shoulders, for this share of the time, are on one handle. A
# solve that is unsure of their depth parts them, and seldom brings them together.
ONE_HANDLE, NEAR_FOR = 0.65, 0.3
NARROWEST, WIDEST = 0.4, 2.6  # a box or a ball between two hands, in widths of the shoulders
# The left hand is nearer to the butt, as most people have it, unless it is this many hands further along.
LEFT_HANDED = 0.25
PASSES = 2  # moving the arms changes how the hands lie best
TRUST_LASTS: Seconds = 0.1
ELBOW_STEADY: Seconds = 0.06
OWN_HINGE = 0.5  # against the sine of a bend, so that a straight arm does not roll over
MOST_FOLDED = 0.42  # of an arm's length. A wrist that is nearer to its shoulder spins the elbow as it passes
NUDGES = 6


def _eased(motion: Motion, side: Side, when: Array, changes: Array) -> Array:
    """Carry changes to a hand beyond these samples, fading out; but not to where it holds something else."""
    times = motion.times
    away = np.maximum(times[when[0]] - times, times - times[when[-1]])
    busy = covered((prop for prop in motion.props if side in prop.sides), times) & (away > 0)
    return np.asarray(
        interpolate(times, times[when], changes) * ((1 - ease(away / APPROACH)) * ~busy)[:, None]
    )


def _hands_turned(motion: Motion, when: Array, grasp: Grasp) -> Motion:
    pose = motion.pose
    for holder in grasp.holders:
        hand = f"hand.{holder.side}"
        change = to_vector(grasp.axes @ turn_of(holder) @ inverse(pose[hand][when]))
        pose = pose.turned([hand], from_vector(_eased(motion, holder.side, when, change)))
    return replace(motion, pose=pose)


def _within_reach(motion: Motion, middle: Array, centres: Array) -> Array:
    """Move a path, smoothly, to where each arm is neither too short nor folded flat."""
    length = motion.body.upper_arm + motion.body.forearm
    for centre in [*centres] * NUDGES:
        reach = norm(middle - centre)
        push = (
            unit(middle - centre)
            * (reach.clip(MOST_FOLDED * length, LONGEST_REACH * length) - reach)[:, None]
        )
        middle = middle + smooth(push, ELBOW_STEADY / motion.step)
    return middle


def _arm_moved(motion: Motion, side: Side, when: Array, move: Array) -> dict[str, Array]:
    """Return an arm whose wrist has moved. Its elbow stays as near as it can, but never jumps."""
    arm, at, pose = LIMB_OF[f"hand.{side}"], motion.joints(), motion.pose
    span, lengths = at[arm.last] - at[arm.root] + _eased(motion, side, when, move), arm.lengths(motion.body)
    hinge = np.cross(pose[arm.upper][..., 2], span) / sum(lengths) + OWN_HINGE * pose[arm.upper][..., 0]
    bent = bend_limb(span, *lengths, smooth(hinge, ELBOW_STEADY / motion.step), arm.sign)
    share = _eased(motion, side, when, np.ones((len(when), 1)))[:, 0]
    return {
        part: mix(pose[part], turn, share) for part, turn in zip((arm.upper, arm.lower), bent, strict=True)
    }


def _arms_brought(motion: Motion, when: Array, prop: Prop, axes: Array) -> Motion:
    """Bring two wrists to their places, as far as both reach. The arm that is doubted goes to the other."""
    at, body = motion.joints(), motion.body
    wrists, shoulders = (
        np.array([at[f"{joint}.{side}"][when] for side in prop.sides]) for joint in ("wrist", "shoulder")
    )
    places = np.array([apply(axes, wrist) for wrist in wrists_on(prop, body)])
    doubt = motion.doubt[when][:, [DOUBTED_PARTS.index(f"arm.{side}") for side in prop.sides]]
    trust = (smooth(1.1 - doubt, TRUST_LASTS / motion.step) ** 2).T[..., None]
    middle = ((wrists - places) * trust).sum(0) / trust.sum(0)
    middle, pose = _within_reach(motion, middle, shoulders - places), motion.pose
    for side, move in zip(prop.sides, middle + places - wrists, strict=True):
        pose = pose.with_parts(_arm_moved(motion, side, when, move))
    return replace(motion, pose=pose)


def _freed(motion: Motion, span: Span, sides: Sequence[Side]) -> Motion:
    """Leave out of a span what these hands were found to do. What the animator said of them stands."""
    found: Contacts = tuple(one for one in motion.contacts if not one.declared)
    for side in sides:
        found = without(found, f"hand.{side}", span)
    return replace(motion, contacts=(*found, *(one for one in motion.contacts if one.declared)))


def _apart(motion: Motion, when: Array, thing: Thing) -> float:
    """Return how far apart two palms are, as `Prop.apart`. A box that is taken again keeps its size."""
    at = motion.joints()
    apart = norm(at["wrist.L"] - at["wrist.R"])[when] / motion.body.shoulder_width
    if thing.form == "stick":
        return 0.0 if np.quantile(apart, NEAR_FOR) < ONE_HANDLE else float(np.median(apart))
    earlier = (prop.apart for prop in motion.props if prop.thing == thing.name and prop.apart)
    return min(thing.width or next(earlier, max(float(np.median(apart)), NARROWEST)), WIDEST)


def _butt_first(motion: Motion, when: Array, aim: Aim) -> tuple[Side, Side]:
    at = motion.joints()
    ahead = np.median(dot((at["wrist.L"] - at["wrist.R"])[when], aim.along))
    return ("R", "L") if ahead > LEFT_HANDED * motion.body.hand else ("L", "R")


def taken(
    motion: Motion,
    camera: Camera | None,
    thing: Thing,
    sides: Sequence[Side],
    span: Span,
    lines: Lines | None,
) -> tuple[Motion, Array]:
    """Return the motion with a thing held, and at which of its samples a stick only follows the hands."""
    when, unseen = samples_of(motion, span), np.zeros(len(motion.times), bool)
    times, aim = motion.times[when], None
    apart = _apart(motion, when, thing) if sides[1:] else 0.0
    sides = ("R", "L") if apart else sides
    if thing.form == "stick":
        aim = aimed(motion, sides, bool(apart), times, (camera, lines) if camera and lines else None)
        sides = _butt_first(motion, when, aim) if sides[1:] and not apart else sides
        unseen[when] = ~aim.seen
    at_rest = [
        end for end in (span.start, span.end) if motion.times[0] + INSTANT < end < motion.times[-1] - INSTANT
    ]
    along = line_of_the_hands(motion, sides, times) if apart and not aim else None
    draft = _freed(motion, span, sides)
    for _ in range(PASSES if sides[1:] else 1):
        if aim:
            grasp = on_a_stick(draft, sides, when, aim.along, bool(apart))
        elif along is not None:
            grasp = between_two(draft, sides, when, along, at_rest)
        else:
            grasp = in_one(draft, sides[0], when, at_rest)
        prop = Prop(
            span.start, span.end, thing.name, thing.form, grasp.holders, apart, aim.reach if aim else 0.0
        )
        draft = _arms_brought(draft, when, prop, grasp.axes) if sides[1:] else draft
    anchors = [anchor_of(prop, motion.body)] if sides[1:] else []
    draft = replace(
        _hands_turned(draft, when, grasp),
        props=(*motion.props, prop),
        contacts=in_order([*draft.contacts, *anchors]),
    )
    return guided(draft, like_the_picture(camera, draft)) if camera and anchors else held(draft), unseen
