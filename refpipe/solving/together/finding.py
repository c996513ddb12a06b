"""Find where performers touch. The picture says that two parts meet; its depth can only say that they may."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product

import numpy as np

from refpipe.body.flesh import flesh_of
from refpipe.body.together.beside import Beside, doubt_of, skin_of
from refpipe.core.arrays import Array, Seconds, across, dot, norm, runs, smooth, unit
from refpipe.core.contacts import FLOOR, Meeting, Span, covered, joint_of
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import SIDES, sided

HANDS = sided(("hand",))
# A forearm is left out: arms cross in the picture far more often than one holds another.
EMBRACED = ("trunk", "hips", *sided(("shoulder",)))
RESTED_ON = (*EMBRACED, "head")
# In metres. Hands meet when they are this near in the picture, and part when they are this far; in depth they
# may seem this far apart.
HANDS_MEET, HANDS_PART, HANDS_DEEP = 0.14, 0.2, 0.45
# Hands often pass in the picture. Those that seem this far apart in depth must stay together twice as long.
DEPTH_ERROR = 0.2
# Forearms that both point down by this cosine reach for nothing, and their depth is sure.
HANGING, HANGING_DEEP = 0.9, 0.2
# A hand rests on a body if it seems this near its skin, and is then within this of one place on it.
ON_THE_SKIN, STAYS_WITHIN = 0.09, 0.11
DEPTH_COUNTS = 0.5  # of what a length in the picture does
# Two embrace if they face each other, by this cosine, with their collars this many metres apart. A hand is
# part of that if it seems this near the other's body.
FACING, EMBRACING, IN_THE_EMBRACE = 0.3, 0.36, 0.2
LETTING_GO = 0.45  # metres, at which one embrace is over
CROSSING: Seconds = 0.6  # on the way in and out, hands only pass what they seem to touch
BESIDE_COUNTS = 0.5  # of a distance ahead, since heads pass each other
MOSTLY_DOUBTED = 0.4  # of the time
SHORTEST_CLASP: Seconds = 0.3
SHORTEST_REST: Seconds = 0.4
LAPSE: Seconds = 0.3  # a hand that seems to let go for less has only been misread
HIDDEN_COUNTS = 0.25  # of that time, while an arm is in full doubt
BLUR: Seconds = 0.05


def _bridged(flags: Array, step: Seconds, doubt: Array | float = 0.0) -> Array:
    flags, seconds = flags.copy(), np.broadcast_to(step * (1 - (1 - HIDDEN_COUNTS) * doubt), flags.shape)
    for first, stop in runs(~flags):
        flags[first:stop] = first > 0 and stop < len(flags) and seconds[first:stop].sum() < LAPSE
    return flags


def _seen_length(way: Array, sight: Array) -> Array:
    return np.asarray(np.hypot(norm(across(way, sight)), DEPTH_COUNTS * dot(way, sight)))


@dataclass(frozen=True)
class _Clasp:
    """Two hands that meet in the picture."""

    meeting: Meeting
    met: Array  # the times at which they do
    depth: Array  # how far apart they then seem along the view
    step: Seconds

    def proof(self, span: Span) -> float:
        """Return how many times as long they stay together, in this span, as it takes to believe it."""
        if not len(depth := self.depth[span.covers(self.met)]):
            return 0.0
        return len(depth) * self.step / (SHORTEST_CLASP * float(1 + (np.median(depth) / DEPTH_ERROR) ** 2))


def _clasps(one: Motion, other: Motion, camera: Camera) -> Iterator[_Clasp]:
    at, theirs = one.joints(), Beside.of(other, one.times)
    for part, on in product(HANDS, HANDS):
        sight = camera.sight(one.times, at[joint_of(part)])
        ways = np.array([at[f"{j}.{part[-1]}"] - theirs.at[f"{j}.{on[-1]}"] for j in ("grip", "wrist")])
        apart = smooth(norm(across(ways, sight)).min(0), BLUR / one.step)
        depth = abs(dot(ways[0], sight))
        steepness = np.minimum(
            one.pose[f"forearm.{part[-1]}"][:, 2, 2], theirs.pose[f"forearm.{on[-1]}"][:, 2, 2]
        )
        allowed = np.where(steepness > HANGING, HANGING_DEEP, HANDS_DEEP)
        doubt = np.maximum(doubt_of(one, part, one.times), doubt_of(other, on, one.times))
        for first, stop in runs(_bridged(apart < HANDS_PART, one.step, doubt) & theirs.present):
            met = first + np.flatnonzero(apart[first:stop] < HANDS_MEET)
            if len(met) and np.median((depth - allowed)[met]) < 0:
                start, end = one.times[met[[0, -1]]].tolist()
                meeting = Meeting(start, end, one.subject, part, other.subject, on)
                yield _Clasp(meeting, one.times[met], depth[met], one.step)


def _steady(places: Array, shortest: int) -> Iterator[tuple[int, int]]:
    """Yield the runs in which a point stays near where it has been."""
    first = 0
    while first + shortest <= len(places):
        means = np.cumsum(places[first:], 0) / np.arange(1, len(places) - first + 1)[:, None]
        strays = np.flatnonzero(norm(places[first:] - means) > STAYS_WITHIN)
        length = int(strays[0]) if len(strays) else len(means)
        if length >= shortest:
            yield first, first + length
        first += length if length >= shortest else 2


def _rests(one: Motion, other: Motion, camera: Camera) -> Iterator[Meeting]:
    at, theirs = one.joints(), Beside.of(other, one.times)
    for part in HANDS:
        wrist, flesh = at[joint_of(part)], flesh_of(one.body, joint_of(part))
        sight, found = camera.sight(one.times, wrist), [theirs.to_skin(on, wrist, flesh) for on in RESTED_ON]
        gaps = np.array([_seen_length(way, sight) for way, _ in found])
        near = np.any([is_inside for _, is_inside in found], 0) | (gaps.min(0) < ON_THE_SKIN)
        for first, stop in runs(_bridged(near, one.step) & theirs.present):
            on = RESTED_ON[int(gaps[:, first:stop].mean(1).argmin())]
            places = smooth(theirs.offset(on, wrist) * skin_of(other.body, on).sizes, 2 * BLUR / one.step)
            for start, end in _steady(places[first:stop], round(SHORTEST_REST / one.step)):
                own = slice(first + start, first + end)
                on = RESTED_ON[int(gaps[:, own].mean(1).argmin())]
                begins, ends = one.times[own][[0, -1]].tolist()
                yield Meeting(begins, ends, one.subject, part, other.subject, on)


def _embraces(one: Motion, other: Motion, camera: Camera) -> Iterator[Meeting]:
    """An embrace hides the arms, and what is read of them is often the other's. Those in doubt go round,
    and so does one that seems to be between the two chests, where there is no room for it.
    """
    at, theirs = one.joints(), Beside.of(other, one.times)
    way = smooth(theirs.at["collar"] - at["collar"], 2 * BLUR / one.step)
    towards = unit((theirs.at["waist"] - at["waist"]) * [1, 1, 0])
    facing = np.minimum(
        dot(one.pose["chest"] @ FORWARD, towards), -dot(theirs.pose["chest"] @ FORWARD, towards)
    )
    ahead = unit((one.pose["chest"] - theirs.pose["chest"]) @ FORWARD)
    apart = np.hypot(dot(way, ahead), BESIDE_COUNTS * norm(across(way, ahead)))
    for first, stop in runs(_bridged((apart < LETTING_GO) & (facing > FACING), one.step) & theirs.present):
        close = first + np.flatnonzero(apart[first:stop] < EMBRACING)
        for side in SIDES if len(close) * one.step >= SHORTEST_REST else ():
            wrist = at[f"wrist.{side}"]
            gaps = [
                _seen_length(theirs.to_skin(on, wrist, 0)[0], camera.sight(one.times, wrist))
                for on in EMBRACED
            ]
            is_raised = np.median((wrist - at["hips"])[first:stop, 2]) > 0
            is_near = np.median(np.min(gaps, 0)[first:stop]) < IN_THE_EMBRACE
            is_doubted = one.doubted(f"arm.{side}")[first:stop].mean() > MOSTLY_DOUBTED
            aside, behind, _ = np.median(theirs.offset("trunk", wrist)[first:stop], 0)
            if is_raised and is_near and (is_doubted or abs(aside) < -behind):
                start, end = one.times[close[[0, -1]]].tolist()
                yield Meeting(start, end, one.subject, f"hand.{side}", other.subject, "trunk", is_round=True)


def _busy(motion: Motion, part: str) -> list[Span]:
    """Return when a hand is on the floor, holds a prop, or is spoken for. A support may be the partner."""
    props = (prop for prop in motion.props if part[-1] in prop.sides)
    held = (
        one for one in motion.contacts if one.involves(part) and (one.declared or one.target.name == FLOOR)
    )
    return [*held, *props]


def find_meetings(
    scene: Scene, said: Sequence[Meeting], free: dict[tuple[int, str], list[Span]]
) -> list[Meeting]:
    """Return those that were `said`, and any more. A hand is in one place, and in none while it is `free`."""
    cast, camera = {one.subject: one for one in scene.performers}, scene.cameras[0]
    clasps = [one for pair in combinations(cast.values(), 2) for one in _clasps(*pair, camera)]
    rests = [one for pair in permutations(cast.values(), 2) for one in _rests(*pair, camera)]
    embraces = [one for pair in permutations(cast.values(), 2) for one in _embraces(*pair, camera)]
    meetings = list(said)

    def unclaimed(one: Meeting) -> list[Meeting]:
        """Return the stretches of a meeting in which its hands have nothing else to do."""
        hands = {(subject, part) for subject, part in one.ends if part in HANDS}
        taken: list[Span] = [other for other in meetings if other.ends & hands]
        crossing = (
            Span(other.start - CROSSING, other.end + CROSSING) for other in embraces if other.ends & hands
        )
        taken += () if one.is_round else crossing
        taken += [span for end in one.ends for span in free.get(end, ())]
        taken += [span for subject, part in hands for span in _busy(cast[subject], part)]
        times, step = cast[one.subject].times, cast[one.subject].step
        left = one.covers(times) & ~covered((Span(s.start - LAPSE, s.end + LAPSE) for s in taken), times)
        return [
            replace(one, start=float(times[first]), end=float(times[stop - 1]))
            for first, stop in runs(left)
            if (stop - first) * step >= SHORTEST_CLASP
        ]

    for embrace in embraces:
        meetings += unclaimed(embrace)
    for clasp in sorted(clasps, key=lambda one: -one.proof(one.meeting)):
        meetings += [one for one in unclaimed(clasp.meeting) if clasp.proof(one) >= 1]
    for rest in sorted(rests, key=lambda one: one.start - one.end):
        meetings += unclaimed(rest)
    return meetings
