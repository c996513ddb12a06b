"""Fit a motion to a shot. Each need shapes a draft, and the solver then holds them all at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from refpipe.body.holding.held_part import held_parts, samples_of
from refpipe.body.holding.solve import held
from refpipe.body.holding.terms import Term
from refpipe.body.limbs import legs_to
from refpipe.body.staging.footholds import Foothold, ahead_in, footholds, start_level
from refpipe.body.staging.pins import Pin, Planted, above
from refpipe.body.staging.riding import Mount, ridden
from refpipe.body.staging.scenery import STEPS_UP, Mesh, highest
from refpipe.body.staging.seams import Seam, eased, upper_eased
from refpipe.body.staging.stance import Stance, level_at
from refpipe.body.staging.steps import (
    Draft,
    Plant,
    along_steps,
    cleared,
    distance_walked,
    plants_of,
    restepped,
    swings,
    unseen_plants,
    walked_further,
)
from refpipe.body.staging.touches import Goal, Things, let_go, object_of, palm_on, pins_for, seated
from refpipe.core.arrays import Array, Seconds, norm, runs, smooth
from refpipe.core.caution import Caution
from refpipe.core.contacts import Contacts, Ground, Span, Spot, covered, point
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.scene import Scene
from refpipe.core.skeleton import SIDES, Side

STRETCHES = 0.3  # of its length, the most that a walk changes to arrive at an object
# In legs: a foot or a hand that ends further than this from its place has missed it; no step is taller.
MISSED, TALLEST_STEP = 0.012, 0.6
ONE_WARNING: Seconds = 0.5  # faults that are nearer together than this


@dataclass(frozen=True)
class Shot:
    things: Things
    ground: Mesh | None = None
    seams: Sequence[Seam] = ()
    may_move: bool = False  # nothing says where the motion starts, so it may be taken to an object
    may_turn: bool = False
    start_level: float | None = None  # of the ground under the pose that comes before


@dataclass(frozen=True)
class Fitted:
    scene: Scene
    warnings: Sequence[Caution] = ()
    notes: Sequence[Caution] = ()
    # For each foot at each sample, as a vector, its turn with ground that slopes across it.
    banks: dict[Side, Array] = field(default_factory=dict)
    rough: Sequence[tuple[Side, Span]] = ()  # the swings over ground that is not one plane


def _touches(motion: Motion) -> Contacts:
    return tuple(one for one in motion.contacts if object_of(one) and len(samples_of(motion, one)))


def _on_ground(motion: Motion, ground: Mesh | None) -> tuple[Draft, dict[Plant, Foothold]]:
    draft = Draft.of(motion)
    if ground is None:
        return draft, {}
    if not motion.plants:
        lift = UP * start_level(ground, motion.pose.hips[0] * [1, 1, 0], motion.body.leg)
        return Draft(replace(motion, pose=motion.pose.moved(lift)), draft.ankles + lift), {}
    plants = sorted([*motion.plants, *unseen_plants(motion)], key=lambda plant: (plant.start, plant.end))
    holds = dict(zip(plants, footholds(motion, plants, ground), strict=True))
    return restepped(draft, {plant: hold.ground for plant, hold in holds.items()}), holds


def _taken_to(scene: Scene, shot: Shot, goal: Goal) -> tuple[Scene, Caution]:
    """Move the whole scene, so that its first contact with an object falls on that object."""
    turn = shot.things.turn_to_sit(scene.lead, goal) if shot.may_turn else 0.0
    start, away = scene.lead.pose.hips[0], goal.left_to_the_feet(scene.lead.body.leg)
    scene = scene.placed(*Stance(goal.now, 0.0).way_to(Stance(goal.now + away, turn)))
    if turn:  # the front of the seat is now another edge
        touch = _touches(scene.lead)[0]
        scene = scene.placed(
            offset=shot.things.goal(_on_ground(scene.lead, shot.ground)[0].motion, touch).away
        )
    far = float(norm(scene.lead.pose.hips[0] - start))
    message = (
        f"The action was moved {far:.2f} m{f' and turned {np.degrees(turn):.0f}°' * bool(turn)}, "
        f"to bring the {goal.contact.part} to '{object_of(goal.contact)}'."
    )
    return scene, Caution("action-moved", message, "To choose where it starts, give --at and --heading.", far)


def _arrived(scene: Scene, shot: Shot) -> tuple[Scene, list[Caution]]:
    """Bring the body to each object in turn: by its steps or, for the first, as a whole."""
    notes, since = [], float(scene.lead.times[0])
    for number in range(len(_touches(scene.lead))):
        motion, placed = scene.lead, _on_ground(scene.lead, shot.ground)[0].motion
        goal = shot.things.goal(placed, _touches(placed)[number])
        away, span = goal.left_to_the_feet(motion.body.leg), Span(since, max(goal.contact.start, since))
        far, stretch = float(norm(away)), STRETCHES * distance_walked(motion, span)
        askew = not number and shot.may_turn and shot.things.turn_to_sit(placed, goal)
        if not number and shot.may_move and (far > stretch + MISSED * motion.body.leg or askew):
            scene, note = _taken_to(scene, shot, goal)
            notes.append(note)
        elif far and stretch:
            scene = scene.with_lead(walked_further(motion, away * min(stretch / far, 1), span))
        since = max(since, goal.contact.end)
    return scene, notes


def _unreached(goal: Goal, gap: float) -> Caution:
    contact = goal.contact
    message = (
        f"The {contact.part} stays {100 * gap:.0f} cm from '{object_of(contact)}', which is out of reach."
    )
    advice = "Move the object, or start nearer to it with --at and --heading."
    return Caution("object-unreached", message, advice, round(100 * gap, 1), contact.start, contact.end)


def _goals(motion: Motion, things: Things) -> tuple[list[Goal], list[Caution]]:
    goals, leg = [things.goal(motion, contact) for contact in _touches(motion)], motion.body.leg
    too_far = (
        _unreached(one, float(norm(one.place - one.now))) for one in goals if not one.within_reach(leg)
    )
    return [goal for goal in goals if goal.within_reach(leg)], list(too_far)


def _still_held(motion: Motion, goals: Sequence[Goal]) -> Iterator[Goal]:
    """A seam cuts contacts short."""
    for goal in goals:
        for one in _touches(motion):
            if one.part == goal.contact.part and goal.contact.start <= one.start <= goal.contact.end:
                yield replace(goal, contact=one)


def _floor_pins(motion: Motion, filmed: Motion, ground: Mesh | None) -> Iterator[Pin]:
    """Keep what rests on the floor as high over the ground as it was filmed."""
    at, was, leg = motion.joints(), filmed.joints(), motion.body.leg
    for rest in (one for one in motion.rests if one.target.on_floor):
        if len(when := samples_of(motion, rest)):
            place, middle = at[rest.joint][when].mean(0), (rest.start + rest.end) / 2
            under = highest([ground] if ground else [], place + UP * STEPS_UP * leg, leg)
            level = under if np.isfinite(under) else level_at(motion, middle)
            place[2] = level + was[rest.joint][when, 2].mean() - filmed.floor
            yield Pin(rest.joint, when, place)


def _solved(draft: Motion, terms: Sequence[Term]) -> Motion:
    """Hold the draft. The solver knows one level floor, so what rests on the ground is pinned instead."""
    contacts = tuple(
        replace(one, target=replace(one.target, on_floor=False)) if isinstance(one.target, Spot) else one
        for one in draft.contacts
    )
    motion = replace(draft, pose=held(replace(draft, contacts=contacts), terms).pose)
    at = motion.joints()
    settled = (
        replace(one, target=replace(one.target, point=point(at[one.joint][when[0]])))
        if isinstance(one.target, Spot) and len(when := samples_of(motion, one))
        else one
        for one in draft.contacts
    )
    return replace(motion, contacts=tuple(settled))


def _missed_goals(motion: Motion, goals: Sequence[Goal]) -> Iterator[Caution]:
    at = motion.joints()
    for goal in goals:
        gap = float(norm(at[goal.contact.joint][samples_of(motion, goal.contact)] - goal.place).max())
        if gap > MISSED * motion.body.leg:
            yield _unreached(goal, gap)


def _spans(motion: Motion, when: Array) -> Iterator[tuple[slice, float, float]]:
    """Yield each stretch of some samples, with its times. Those that are close together are one."""
    for first, stop in runs(smooth(when.astype(float), ONE_WARNING / 6 / motion.step) > 1e-6):
        inside = motion.times[first:stop][when[first:stop]]
        yield slice(first, stop), float(inside[0]), float(inside[-1])


def _beyond_the_legs(motion: Motion, feet: Sequence[Planted], name: str) -> Iterator[Caution]:
    at, leg, short = motion.joints(), motion.body.leg, np.zeros(len(motion.times))
    for foot in feet:
        gaps = norm(foot.gaps(motion, at[foot.feet.first.joint])[0])
        short[foot.feet.when] = np.maximum(short[foot.feet.when], gaps)
    for before, after in pairwise(motion.plants):
        if after.start < before.end:  # or else it is a jump
            when = Span(after.start - ONE_WARNING, before.end).covers(motion.times)
            over = abs(after.target.ball[2] - before.target.ball[2]) - TALLEST_STEP * leg
            short[when] = np.maximum(short[when], over)
    for samples, start, end in _spans(motion, short > MISSED * leg):
        most = 100 * float(short[samples].max())
        message = f"The legs are {most:.0f} cm too short for {name} here, so the pose is strained."
        advice = "Lower the step, take another way with --at and --heading, or pose these frames by hand."
        yield Caution("ground-unreached", message, advice, round(most, 1), start, end)


def _off_the_mesh(motion: Motion, holds: dict[Plant, Foothold], name: str) -> Iterator[Caution]:
    off = covered((plant for plant, hold in holds.items() if not hold.found), motion.times)
    for _, start, end in _spans(motion, off):
        message = f"A foot lands outside '{name}', so it keeps the level of the step before."
        advice = "Make that mesh larger or join the floor to it, or aim the action with --at and --heading."
        yield Caution("ground-missed", message, advice, None, start, end)


def _crossings(motion: Motion, goals: Sequence[Goal], things: Things) -> Iterator[Caution]:
    """Warn where the body goes through a seat. A performer who did not walk round it cannot be made to."""
    seats = [goal.contact for goal in goals if goal.contact.kind == "hips"]
    near = covered((Span(one.start - ONE_WARNING, one.end + ONE_WARNING) for one in seats), motion.times)
    at = motion.joints()
    over_the_knees = np.array([at[f"knee.{side}"] for side in SIDES]) + UP * motion.body.thigh
    for name in sorted({object_of(seat) or "" for seat in seats}):
        inside = np.isfinite(things.meshes[name].heights(over_the_knees, 0.0)).any(0) & ~near
        for _, start, end in _spans(motion, inside):
            message = f"The body passes through '{name}' on its way."
            advice = "Use a take that walks round the seat, or turns before it sits."
            yield Caution("object-crossed", message, advice, None, start, end)


def _hanging(goal: Goal) -> Caution:
    message = (
        f"The legs are too short to reach the ground from '{object_of(goal.contact)}', so the feet hang."
    )
    return Caution("ground-unreached", message, "Lower the seat.", None, goal.contact.start, goal.contact.end)


def _banks(filmed: Motion, holds: dict[Plant, Foothold]) -> dict[Side, Array]:
    draft, banks = Draft.of(filmed), {}
    for side in SIDES:
        if plants := plants_of(list(holds), side):
            turns = [ahead_in(filmed, plant) * holds[plant].bank for plant in plants]
            banks[side] = along_steps(draft, plants, np.array(turns))
    return banks


def _followed(scene: Scene, motion: Motion) -> Scene:
    """Take the cameras along, so that the body stays where the footage has it."""
    shift = motion.pose.hips - scene.lead.pose.hips
    shift = smooth(
        np.pad(shift, ((len(shift) - 1,) * 2, (0, 0)), "reflect", reflect_type="odd"), 0.1 / motion.step
    )
    shift = shift[len(motion.times) - 1 : 2 * len(motion.times) - 1]
    cameras = tuple(camera.at(motion.times).moved(shift) for camera in scene.cameras)
    return replace(scene.with_lead(motion), cameras=cameras)


def _on_objects(draft: Draft, things: Things) -> tuple[Draft, list[Goal], list[Caution]]:
    """Put the feet and the seat on their objects. Return the goals that are then left to the solver."""
    warnings, goals = list[Caution](), _goals(draft.motion, things)[0]
    if stood := {goal.contact: goal.ground for goal in goals if isinstance(goal.contact.target, Ground)}:
        draft = restepped(draft, {plant: stood.get(plant, plant.target) for plant in draft.motion.plants})
    for goal in (goal for goal in goals if goal.contact.kind == "hips"):
        draft, hangs = seated(draft, goal)
        warnings += [_hanging(goal)] * hangs
    goals, too_far = _goals(draft.motion, things)  # the hands have come along
    for goal in (goal for goal in goals if goal.contact.kind == "hand"):
        draft = replace(draft, motion=palm_on(let_go(draft.motion, goal), goal))
    return draft, [goal for goal in goals if isinstance(goal.contact.target, Spot)], warnings + too_far


def fitted(scene: Scene, shot: Shot) -> Fitted:
    """Stand the performer on the ground and the objects of a shot, and ease them into its seams."""
    moved, notes = _arrived(scene, shot)
    filmed, ground = moved.lead, shot.ground
    draft, holds = _on_ground(filmed, ground)
    draft, goals, warnings = _on_objects(draft, shot.things)
    for seam in shot.seams:
        stance = Stance.at(draft.motion, seam.time)
        if shot.start_level is not None and seam.time < seam.free_from:
            stance = Stance.of(filmed.at(seam.time), shot.start_level)
        draft = eased(draft, seam, stance)
    stood_on = [shot.things.meshes[name] for plant in filmed.plants if (name := object_of(plant))]
    meshes = [*([ground] if ground else []), *stood_on]
    draft, rough = cleared(draft, meshes) if meshes else (draft, [])
    motion = replace(draft.motion, pose=legs_to(filmed.body, draft.motion.pose, draft.ankles))
    goals = list(_still_held(motion, goals))
    feet = [Planted(part) for part in held_parts(motion) if isinstance(part.first.target, Ground)]
    terms: list[Term] = [*feet, *_floor_pins(motion, filmed, ground)]
    terms += [pin for goal in goals for pin in pins_for(motion, goal)]
    for when in (samples_of(motion, seam.up_to(0)) for seam in shot.seams):
        terms.append(Pin("hips", when, motion.pose.hips[when]))
    terms += [Pin(f"ankle.{s}", when, draft.ankles[when, SIDES.index(s)], True) for s, when in swings(motion)]
    motion = _solved(motion, terms + ([above(meshes, motion)] if meshes else []))
    warnings += [*_missed_goals(motion, goals), *_crossings(motion, goals, shot.things)]
    if ground or _touches(motion):
        warnings += _beyond_the_legs(motion, feet, f"'{ground.name}'" if ground else "the ground")
    warnings += _off_the_mesh(motion, holds, ground.name) if ground else ()
    scene = _followed(moved, motion) if ground or goals else moved.with_lead(motion)
    rough += [(side, seam.span(0, 1)) for seam in shot.seams for side in SIDES]
    return Fitted(scene, warnings, notes, _banks(filmed, holds), rough)


def fitted_over(scene: Scene, shot: Shot, mount: Mount) -> Fitted:
    """Lay some parts over another body. Only an arm can then reach for an object."""
    motion = scene.lead
    for seam in shot.seams:
        motion = upper_eased(motion, seam)
    scene = ridden(scene.with_lead(motion), mount)
    motion = scene.lead
    goals, warnings = _goals(motion, shot.things)
    if not goals:
        return Fitted(scene, warnings)
    at, always = motion.joints(), np.arange(len(motion.times))
    trunk = ("hip.L", "hip.R", "waist", "shoulder.L", "shoulder.R")
    for goal in (goal for goal in goals if goal.contact.kind == "hand"):
        motion = palm_on(let_go(motion, goal), goal)
    pins = [replace(pin, alone=True) for goal in goals for pin in pins_for(motion, goal)]
    motion = _solved(motion, [*pins, *(Pin(joint, always, at[joint]) for joint in trunk)])
    return Fitted(scene.with_lead(motion), [*warnings, *_missed_goals(motion, goals)])
