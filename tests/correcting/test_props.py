"""Props without Blender: which remark wins, the search for a stick, and hands that stay on it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.body.props import line_of, refitted
from refpipe.body.reproportion import reproportioned
from refpipe.core.arrays import across, norm, unit
from refpipe.core.blocking import Timeline
from refpipe.core.contacts import Span
from refpipe.core.errors import UsageError
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.track import pairs
from refpipe.core.motion import joined
from refpipe.core.props import Thing
from refpipe.core.rotations import apply, inverse
from refpipe.core.scene import Scene
from refpipe.correcting.props.lines import ANGLES, find_lines
from refpipe.correcting.props.taking import taken
from refpipe.pipeline.remarks.hand_spans import Said, refuse_clashes, refuse_two_props, settled
from refpipe.pipeline.remarks.told import Told
from refpipe.results.storage import load, save
from tests.synthetic import filmed, walker


def said(kind, text):
    return Said.of(Told.read(kind, text), Timeline(24))


spans = st.tuples(st.integers(0, 30), st.integers(1, 30)).map(lambda pair: (pair[0], sum(pair)))


@given(st.lists(spans, min_size=1, max_size=4))
def test_each_frame_has_one_shape_and_a_wider_remark_never_hides_a_narrower(frames):
    remarks = [
        said("hand", f"left:{shape}:{a}:{b}")
        for shape, (a, b) in zip(("fist", "open", "flat", "point"), frames, strict=False)
    ]
    left = settled(remarks)
    for frame in range(62):
        there = [one for one in remarks if one.first <= frame <= one.last]
        winners = [
            one
            for one in there
            for piece in left
            if piece.told is one.told and piece.first <= frame <= piece.last
        ]
        assert len(winners) == bool(there)
        assert not any(one.is_inside(winners[0]) for one in there)
        if len(there) == 2 and not there[0].is_inside(there[1]):
            assert winners == there[1:]


def test_a_prop_may_change_hands_but_a_hand_holds_one():
    refuse_clashes(
        [said("prop", "@Cup:left:1:20"), said("prop", "@Cup:right:20:40"), said("prop", "box:left:20:30")], []
    )
    refuse_two_props(*(corrected := [said("prop", "stick:right"), said("prop", "stick:both")]))
    assert settled(corrected) == corrected[1:]
    for texts in (
        ("stick:right", "stick:both"),
        ("@Cup:left", "@Cup:right:3:9"),
        ("box:left:1:9", "ball:both:5:20"),
    ):
        with pytest.raises(UsageError, match=f"{texts[0]} and --prop {texts[1]} cannot both hold"):
            refuse_clashes([said("prop", text) for text in texts], [])


@pytest.fixture(scope="module")
def walk():
    return walker().part(slice(120))


def on_the_first_hand(motion, span):
    (prop,), at, inside = motion.props, motion.joints(), span.covers(motion.times)
    first, second = (motion.pose[f"hand.{side}"] for side in prop.sides)
    places = apply(inverse(first), at[f"wrist.{prop.sides[1]}"] - at[f"wrist.{prop.sides[0]}"])
    return places[inside], (inverse(first) @ second)[inside]


@pytest.mark.parametrize("form", ["stick", "box", "ball"])
def test_two_hands_keep_their_places_on_any_body(walk, form):
    span = Span(*walk.times[[20, 100]].tolist())
    motion, _ = taken(walk, None, Thing(form, form), ("L", "R"), span, None)
    stocky = replace(
        walk.body, hand=0.16, upper_arm=0.22, forearm=0.2, shoulder_width=0.46, thigh=0.3, shin=0.25
    )
    for one in (motion, reproportioned(motion, stocky)):
        places, turns = on_the_first_hand(one, span)
        assert np.ptp(places, axis=0).max() < 0.003 and np.ptp(turns, axis=0).max() < 1e-3
        at = one.joints()
        palms = (at["grip.L"] - at["grip.R"])[span.covers(one.times)]
        assert norm(across(unit(palms), line_of(one.props[0], one.pose)[span.covers(one.times)])).max() < 0.2
    assert abs(motion.joints()["wrist.L"] - walk.joints()["wrist.L"])[:4].max() < 0.01, "before, it is free"


def test_a_prop_is_cut_joined_moved_and_stored_with_its_motion(walk, tmp_path):
    motion, _ = taken(walk, None, Thing("box", "box"), ("L", "R"), Span(*walk.times[[20, 70]].tolist()), None)
    assert joined([motion.part(slice(50)), motion.part(slice(50, None))]).props == motion.props
    assert not motion.part(slice(80, None)).props
    moved = motion.placed(1.0, np.ones(3), 2.0).retimed(2.0, 1.0)
    assert (moved.props[0].covers(moved.times) == motion.props[0].covers(motion.times)).all()
    assert [one.target for one in refitted(moved).contacts] == [one.target for one in moved.contacts]
    save(tmp_path / "scene.npz", Scene((motion,)))
    assert load(tmp_path / "scene.npz", Scene).lead.props == motion.props


@dataclass
class Drawn:
    index: int
    image: np.ndarray

    def rgb(self, size):
        return cv2.resize(self.image, size, interpolation=cv2.INTER_AREA)


def test_the_line_from_the_hand_is_found_and_the_scenerys_are_not(walk):
    track, _ = filmed(walk.times, walk.joints())
    hand, angles = (
        track.points[:, pairs("wrist", "index")[1::2]].mean(1),
        np.linspace(-1.2, 0.6, len(track.times)),
    )
    scenery = np.full((*track.size[::-1], 3), 120, np.uint8)
    for height in range(0, track.size[1], 45):  # a fence, with more contrast than the stick
        cv2.line(scenery, (0, height), (track.size[0], height), (255, 255, 255), 3)
    ahead = np.sign(hand[-1, 0] - hand[0, 0])
    ways = np.column_stack([ahead * np.cos(angles), np.sin(angles)])

    def read(indices):
        for row in indices:
            ends = np.rint([hand[row], hand[row] + 190 * ways[row]]).astype(int).tolist()
            yield Drawn(row, cv2.line(scenery.copy(), *ends, (60, 60, 60), 3))

    rows = np.array([2, 12, 24, 36])
    lines = find_lines(Clip(None, track.times, track.size), read, track, ("R",), rows, lambda _: None)
    found = ANGLES[lines.evidence.max(2).argmax(1)]
    assert (np.column_stack([np.cos(found), np.sin(found)]) * ways[rows]).sum(1).min() > np.cos(np.radians(5))
