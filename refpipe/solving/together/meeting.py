"""From performers who were solved alone to one scene, in which they touch and do not overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from refpipe.body.flesh import flesh_of
from refpipe.body.holding.held_part import samples_of
from refpipe.body.limbs import ARMS
from refpipe.body.together.beside import Beside, doubt_of, skin_of
from refpipe.body.together.goals import beyond_reach, bonds_of
from refpipe.body.together.places import Wish, shifted
from refpipe.body.together.recast import unheld
from refpipe.body.together.touching import touching
from refpipe.core.arrays import Array, Seconds, across, dot, norm, smooth, unit
from refpipe.core.caution import Caution
from refpipe.core.contacts import Contact, Meeting, Partner, Span, covered, joint_of, of_kind, point, without
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD
from refpipe.core.scene import Scene
from refpipe.core.skeleton import OUTWARD, Side
from refpipe.solving.together.finding import find_meetings
from refpipe.solving.together.world import Ratio, in_one_world

# In metres: how far off the depth of a touching part is, for a second; and how far a body may stray for it.
DEPTH_DOUBT, STRAY = 0.1, 0.08
GUESSED_DEPTH = 0.4  # more, for an arm in full doubt: then it is the arm that is wrong, and not the body
# That error is mostly the same throughout a take, so all its touches tell the sizes only this well.
STEADY_DEPTH_DOUBT = 0.6
DRIFT = 0.1  # legs a second
# In lengths of the two hands up to their knuckles: how near and how far the wrists of a clasp can be.
WRISTS_APART = 0.9, 1.4
UNSEEN_APART = 0.1  # metres of that which are usually in depth, one way or the other
# Wrists bend, so the way that two hands point only hints at which is the nearer. The depth that their arms
# were solved with is about as good.
ARMS_COUNT = 0.5
TURNS_OVER: Seconds = 0.1  # wrists that line up in the picture would else whirl round each other
# An arm that a touch which was only found moves by this many metres is in doubt: one of the two is wrong.
OVERRULED = 0.2
# In metres: the depths, nearer and further, at which a part is tried against the one that it touches.
DEPTHS = np.linspace(-0.6, 0.6, 31)
NEARER_IS_LIKELIER = 0.3
# Where a wrist lies that has gone round a trunk, in that trunk's sizes: how far back, and how high.
ROUND_DEPTHS, ROUND_HEIGHTS = (0.9, 0.7, 0.5, 0.3), (0.0, 0.7)
BLUR: Seconds = 0.08


class _Met:
    """One meeting, as the scene now has it."""

    def __init__(self, scene: Scene, meeting: Meeting) -> None:
        subjects = [one.subject for one in scene.performers]
        self.meeting, self.one, self.other = meeting, *map(subjects.index, (meeting.subject, meeting.other))
        motion, camera = scene.performers[self.one], scene.cameras[0]
        self.times, self.step = motion.times[samples_of(motion, meeting)], motion.step
        self.own, self.theirs = (
            Beside.of(motion, self.times),
            Beside.of(scene.performers[self.other], self.times),
        )
        self.joint = self.own.at[joint_of(meeting.part)]
        self.side: Side = "R" if meeting.part.endswith(".R") else "L"
        other = scene.performers[self.other]
        guessed = np.maximum(
            doubt_of(motion, meeting.part, self.times), doubt_of(other, meeting.on, self.times)
        )
        self.depth_doubt = DEPTH_DOUBT + GUESSED_DEPTH * guessed * (not meeting.is_round)
        self.sight = camera.sight(self.times, self.joint)
        self.distance = float(norm(self.joint - camera.at(self.times).position).mean())

    def line(self, arms_count: float = ARMS_COUNT) -> Array:
        """Return the way from wrist to wrist: as the picture has it, and as deep as hands and arms suggest.

        The wrists have not passed each other, since the hands could then meet only by bending backwards.
        """
        part, on = self.meeting.part, self.meeting.on
        solved = smooth(self.theirs.at[joint_of(on)] - self.joint, BLUR / self.step)
        hands = self.theirs.pose[on][..., 2] * self.theirs.body.hand
        hands = smooth(hands - self.own.pose[part][..., 2] * self.own.body.hand, BLUR / self.step)
        line = solved + self.sight * (1 - arms_count) * dot(hands - solved, self.sight)[:, None]
        return np.asarray(line - unit(hands) * dot(line, unit(hands)).clip(max=0)[:, None])

    def direction(self) -> Array:
        return unit(smooth(unit(self.line()), TURNS_OVER / self.step))

    def _round(self, flesh: float) -> Array:
        """Return a place as far round the other's back as the arm reaches. A guess should not move bodies."""
        skin, own = skin_of(self.theirs.body, self.meeting.on), self.own
        height = np.median(self.theirs.offset(self.meeting.on, self.joint), 0)[2].clip(*ROUND_HEIGHTS)
        for behind in ROUND_DEPTHS:
            # Face to face, a left hand is on the other's right, and X is to their left.
            offset = skin.resting(np.array([-OUTWARD[self.side][0], behind, height]), flesh)
            points = self.theirs.place(self.meeting.on, offset)
            if not np.median(norm(beyond_reach(own.body, own.at, self.meeting.part, points))):
                break
        return offset

    def offset(self) -> Array:
        """Return the place on the other's skin that the camera sees this part against."""
        on, flesh = self.meeting.on, flesh_of(self.own.body, joint_of(self.meeting.part))
        skin = skin_of(self.theirs.body, on)
        if self.meeting.is_round:
            return self._round(flesh)
        tried = self.joint + self.sight * DEPTHS[:, None, None]
        off = norm(self.theirs.to_skin(on, tried, flesh)[0]).mean(1) + NEARER_IS_LIKELIER * abs(DEPTHS)
        place = np.median(self.theirs.offset(on, tried[off.argmin()]), 0)
        return skin.resting(place, flesh)

    def in_line(self) -> Array:
        """Say when one's chest faces along the line of sight, so that the two do differ in depth."""
        return np.asarray(abs(dot(self.own.pose["chest"] @ FORWARD, self.sight)) > np.sqrt(0.5))

    def too_near(self) -> Array:
        """Return how much further from the camera the part must go, at each sample."""
        if self.meeting.is_round:  # the hand was not seen, but chest is to chest
            return dot(self.theirs.at["collar"] - self.own.at["collar"], self.sight) * ~self.in_line()
        if self.meeting.is_of_hands:
            goal = self.theirs.at[joint_of(self.meeting.on)] - self.line(arms_count=0)
        else:
            goal = self.theirs.place(self.meeting.on, self.offset())
        return dot(goal - self.joint, self.sight)

    def contacts(self) -> Iterator[tuple[int, Contact[Partner]]]:
        meeting = self.meeting
        target = Partner(meeting.other, meeting.on)
        if meeting.is_of_hands:
            metres = np.hypot(np.median(norm(across(self.line(), self.sight))), UNSEEN_APART)
            apart = metres / (self.own.body.hand + self.theirs.body.hand)
            target = replace(target, apart=float(apart.clip(*WRISTS_APART)))
        else:
            target = replace(target, offset=point(self.offset()))
        touch = Contact(meeting.start, meeting.end, meeting.part, target, meeting.declared)
        yield self.one, touch
        yield self.other, replace(touch, part=meeting.on, target=Partner(meeting.subject, meeting.part))


def _ratio(met: _Met, scene: Scene, alone: Sequence[Scene], seconds: float) -> Ratio:
    """Two parts that touch are equally far from the camera, which says how large each performer is.

    All of the touches together last this many `seconds`.
    """
    one, other = (scene.performers[n].body.leg / alone[n].lead.body.leg for n in (met.one, met.other))
    further, share = (
        float(np.median(met.too_near())) / met.distance,
        len(met.times) * met.step / max(seconds, 1),
    )
    doubt = STEADY_DEPTH_DOUBT / met.distance / share**0.5
    return Ratio(met.one, met.other, one / other * float(np.exp(further)), doubt)


def _with_doubts(solved: Motion, held: Motion) -> Motion:
    was, now = solved.joints(), held.joints()
    for arm in ARMS:
        moved = norm(now[arm.last] - now[arm.root] - was[arm.last] + was[arm.root])
        found = (one for one in of_kind(held.contacts, Partner) if one.part == arm.end and not one.declared)
        held = held.doubting(arm.name, covered(found, held.times) & (moved > OVERRULED))
    return held


def together(
    alone: Sequence[Scene],
    said: Sequence[Meeting] = (),
    free: dict[tuple[int, str], list[Span]] | None = None,
) -> tuple[Scene, list[Caution]]:
    """Return the scene, and a warning for each touch that cannot hold. `free` parts touch nobody."""
    scene = in_one_world(alone)
    meetings = find_meetings(scene, said, free or {})
    seconds = sum(one.end - one.start for one in meetings)
    scene = in_one_world(alone, [_ratio(_Met(scene, one), scene, alone, seconds) for one in meetings])
    wishes = [
        Wish(met.one, met.other, met.times, met.sight * met.too_near()[:, None], met.depth_doubt)
        for met in (_Met(scene, one) for one in meetings)
    ]
    motions = shifted(scene.performers, wishes, DRIFT, STRAY)
    scene, lines = replace(scene, performers=tuple(motions)), {}
    for met in (_Met(scene, one) for one in meetings):
        for number, touch in met.contacts():
            own = motions[number].contacts
            if touch.kind == "hand":  # it overrules whatever that hand was found on
                found = [one for one in own if not (one.declared or isinstance(one.target, Partner))]
                own = (*(one for one in own if one not in found), *without(found, touch.part, touch))
            motions[number] = replace(motions[number], contacts=(*own, touch))
            if met.meeting.is_round and number == met.one:  # its place is a guess
                when = touch.covers(motions[number].times)
                motions[number] = motions[number].doubting(f"arm.{met.side}", when)
            lines[number, touch] = met.direction() if touch.target.apart else None
    bonds = [replace(bond, line=lines[bond.one, bond.contact]) for bond in bonds_of(motions)]
    held, bonds = touching(motions, bonds)
    return replace(scene, performers=tuple(map(_with_doubts, motions, held))), unheld(held, bonds)
