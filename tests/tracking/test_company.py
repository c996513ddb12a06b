"""People who are near each other are kept apart, and are counted by where and when they are."""

import cv2
import numpy as np
import pytest

from benchmarks.common import SHARED
from refpipe.core.arrays import norm
from refpipe.core.filmed.track import LANDMARKS, Track, body_height, middle, pairs
from refpipe.tracking import follow
from refpipe.tracking.models.networks import Region, Sighting, crop
from refpipe.tracking.people import figure
from refpipe.tracking.people.appearance import outfit
from refpipe.tracking.people.embraces import with_arms_round
from refpipe.tracking.people.hiding import Claim, covered
from refpipe.tracking.people.recount import recounted
from refpipe.tracking.people.survey import Glimpse, Person, Survey
from refpipe.tracking.people.trails import Mark, Trail
from tests.support import SAMPLE, needs_shared
from tests.tracking.support import tracks_of

SIZE, HEIGHT, FPS = (640, 360), 240, 30
WALL, RED, BLUE, RUST = (170, 170, 160), (190, 30, 30), (40, 70, 170), (170, 60, 40)
# Each landmark's way out from the middle and down from the hips, in heights.
STANDING = {
    "ear": (0.04, -0.42), "eye": (0.02, -0.43), "shoulder": (0.11, -0.3), "elbow": (0.14, -0.13),
    "wrist": (0.15, 0), "index": (0.15, 0.05), "hip": (0.06, 0), "knee": (0.06, 0.23), "ankle": (0.06, 0.46),
    "heel": (0.06, 0.48), "toe": (0.1, 0.49),
}  # fmt: skip


def standing(x):
    points = np.tile([0, -0.41], (LANDMARKS, 1))
    for name, (out, down) in STANDING.items():
        points[pairs(name)] = [[out, down], [-out, down]]
    hips = np.array([x, 180.0])
    return Sighting(
        hips + HEIGHT * points, np.ones(LANDMARKS), np.zeros((LANDMARKS, 3)), 1, Region(hips, 320)
    )


def drawn(*people):
    image = np.full((*SIZE[::-1], 3), WALL, np.uint8)
    for sighting, colour in people:
        for ends, radius in zip(figure.rods(sighting).astype(int), figure.RADII, strict=True):
            cv2.line(image, *ends.tolist(), colour, round(2 * radius * HEIGHT))
    return image


def glimpse(row, x, colour):
    image = drawn((sighting := standing(x), colour))
    return Glimpse(row, row / FPS, sighting, outfit(image, 1, sighting), crop(image, 1, sighting.region))


@pytest.mark.parametrize("in_front", [False, True])
def test_a_partner_is_painted_out_and_the_subject_is_not(in_front):
    own, other = (
        Claim(standing(x), figure.palette([glimpse(0, x, colour)], []))
        for x, colour in ((300, RED), (350, BLUE))
    )
    people = [(other.sighting, BLUE), (standing(306), RED)]  # the subject is not quite where expected
    image = drawn(*people[:: -1 if in_front else 1])
    cover = covered(image, 1, own, [other])

    def left(colour):
        return (norm(cover.image[(image == colour).all(-1)] - np.array(colour)) < 40).mean()

    assert left(RED) > 0.93 and left(BLUE) < 0.07
    assert cover.share_of(other.sighting) > follow.MOST_COVERED > 2 * cover.share_of(own.sighting)


def counted(*people):
    """Recount people who are each a list of visits: the rows, their places at both ends, and a colour."""
    trails, tracks, times = [], [], np.arange(120) / FPS
    for visits in people:
        glimpses = [glimpse(rows[len(rows) // 2], np.mean(ends), colour) for rows, ends, colour in visits]
        trails.append(trail := Trail(Person(glimpses), []))
        points = np.full((len(times), LANDMARKS, 2), np.nan)
        for (rows, ends, _), seen in zip(visits, glimpses, strict=True):
            for row, x in zip(rows, np.linspace(*ends, len(rows)), strict=True):
                trail.marks[row] = Mark(times[row], standing(x), seen.outfit)
                points[row] = standing(x).points
        tracks.append(Track(times, points, points[..., 0], np.zeros((len(times), LANDMARKS, 3)), SIZE, FPS))
    cast = Survey([trail.person for trail in trails], {})
    return len((recounted(cast, trails, tracks) or cast).people)


def test_nobody_crosses_the_picture_in_a_moment():
    leaves = (range(40), (600, 20), RED)
    assert counted([leaves, (range(45, 80), (620, 20), RUST)]) == 2
    assert counted([leaves, (range(45, 80), (20, 620), RUST)]) == 1  # back from the same side
    assert counted([leaves, (range(100, 120), (620, 400), RUST)]) == 1  # with time to go round


def test_one_who_takes_over_from_another_in_plain_view_is_the_same_person():
    first = [(range(60), (100, 300), RED)]
    assert counted(first, [(range(60, 120), (303, 500), RED)]) == 1
    assert counted(first, [(range(60, 120), (303, 500), BLUE)]) == 2
    assert counted(first, [(range(120), (500, 150), RED)]) == 2  # one goes behind their twin


def test_a_stray_reading_between_two_people_is_no_third_and_does_not_join_them():
    couple = [(range(120), (300, 300), RED)], [(range(120), (350, 350), RED)]
    assert counted(*couple, [(range(50, 55), (325, 325), RED)]) == 2


@pytest.mark.parametrize(("partner_goes_to", "stays_round"), [(350, True), (50, False)])
def test_an_arm_that_is_lost_at_a_partner_stays_round_them_unless_they_pass_by(partner_goes_to, stays_round):
    own, partner = (
        np.array([standing(x).points for x in np.linspace(*ends, 30)])
        for ends in ((280, 280), (350, partner_goes_to))
    )
    wrist, visibility = pairs("wrist")[0], np.ones((30, LANDMARKS))
    own[:5, wrist], visibility[5:, wrist] = (335, 150), 0.2
    one, other = (
        Track(np.arange(30) / FPS, points, visibility, np.pad(points, ((0, 0), (0, 0), (0, 1))), SIZE, FPS)
        for points in (own, partner)
    )
    mended = with_arms_round(one, [other])
    assert mended.points[-1, wrist] == pytest.approx(own[0 if stays_round else -1, wrist])
    assert mended.visibility[-1, wrist] < 0.5


def test_somebody_found_late_is_followed_back_further_than_pictures_are_kept(monkeypatch):
    monkeypatch.setattr(follow, "KEPT_MISSING", 0.1)
    monkeypatch.setattr(follow.Follower, "_search", lambda *_: None)
    (track,) = tracks_of(SAMPLE, start=0.6, end=3)
    assert track.seen.all()


@needs_shared
def test_two_who_hug_keep_their_own_bodies_whoever_is_asked_for():
    path = SHARED / "footage/pairs/hug.mp4"
    (one, other), (alone,) = tracks_of(path, start=0.8, end=2), tracks_of(path, [2], start=0.8, end=2)
    assert one.seen.all() and other.seen.all() and np.array_equal(alone.points, other.points)
    shoulders = norm(middle(one.points - other.points, "shoulder"))
    assert (shoulders > 0.1 * body_height(one.points)).all()


@needs_shared
def test_a_man_who_enters_as_another_leaves_is_a_second_subject():
    tracks = tracks_of(SHARED / "footage/pairs/one-after-another.mp4", start=2.6, end=4.8)
    earlier, later = sorted(track.span(track.seen) for track in tracks)
    assert earlier[1] < 3.75 and later[0] > 3.55 and min(np.ptp(earlier), np.ptp(later)) > 0.8
