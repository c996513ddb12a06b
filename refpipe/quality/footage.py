"""What is wrong with the footage, what that does to the poses, and how to film it better."""

from collections.abc import Iterator

import numpy as np

from refpipe.core.arrays import Seconds, norm, runs
from refpipe.core.caution import Caution, listed
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.framing import Framing, framing_of
from refpipe.core.filmed.track import NOSE, Track, body_height, pairs
from refpipe.core.shell import command
from refpipe.quality.limits import limits
from refpipe.quality.picture import judge_picture
from refpipe.quality.slow_motion import slow_motion_factor, speed_ramps
from refpipe.quality.speeds import needed_fps

PADDED_SHARE = 0.9  # a clip whose different pictures come at under this share of its rate repeats them
SAME_RATE = 1.03  # a project this many times the footage's rate is close enough: 30 against 29.97
# The subject is too small, or cropped, if they are so for this share of the clip. A crop of this long counts
# too, and a part is named if it is out for this share of the cropped time.
SMALL_SHARE, CROPPED_SHARE, NAMED_SHARE = 0.3, 0.25, 0.3
NOTICEABLE_CROP: Seconds = 0.7
SWEEP_POINTS = 8  # the background's strongest corners
# In picture widths: the sweep that is worth a warning, and a frame's step that belongs to it.
NOTICEABLE_SWEEP, MOVING_STEP = 0.015, 2e-4


def _rate(clip: Clip, track: Track, framing: Framing, project_fps: float | None) -> Iterator[Caution]:
    needed, whole = needed_fps(track, framing), track.span(track.seen)
    padded = f" (its {clip.fps:.0f} frames a second repeat)" if track.fps < PADDED_SHARE * clip.fps else ""
    if track.fps < needed:
        yield Caution(
            "low-frame-rate",
            f"The footage has {track.fps:.3g} fps{padded} and this action needs about "
            f"{np.ceil(needed):.0f}, so quick poses fall between frames and keys may be mistimed.",
            "Film at 30 fps, or at 60 for runs and punches, and copy the original file, not a shared one.",
            round(track.fps, 2),
            *whole,
        )
    if project_fps and project_fps > SAME_RATE * track.fps:
        yield Caution(
            "rate-above-footage",
            f"The project shows {project_fps:.5g} frames for each second filmed, which is above the "
            f"footage's {track.fps:.3g}, so some poses "
            "are interpolated and the review repeats frames.",
            "Film at the project's rate or above.",
            round(track.fps, 2),
            *whole,
        )


def _size(track: Track) -> Iterator[Caution]:
    seen = np.flatnonzero(track.seen)
    heights = body_height(track.points[seen])
    small = heights < limits().smallest_px
    if small.mean() > SMALL_SHARE:
        height = float(np.median(heights[small]))
        yield Caution(
            "subject-too-small",
            f"The subject is {height:.0f} px tall ({height / track.size[1]:.0%} of the frame), so elbows "
            "and knees may be off.",
            "Move closer until they fill half of the frame, or film in 4K.",
            round(height),
            *track.span(seen[small]),
        )


def _cropping(track: Track, framing: Framing) -> Iterator[Caution]:
    seen, points = np.flatnonzero(track.seen), track.points[track.seen]
    outside = ((points < 0) | (points > track.size)).any(-1)
    parts = {
        "feet": outside[:, pairs("ankle")].any(1),
        "head": outside[:, NOSE],
        "hands": outside[:, pairs("wrist")].any(1),
    }
    if framing == "upper":  # a hand that leaves it is doubted in its keys
        parts = {"head": parts["head"]}
    cut = np.any(list(parts.values()), 0)
    longest = max((np.ptp(track.times[seen[first:stop]]) for first, stop in runs(cut)), default=0)
    if cut.mean() > CROPPED_SHARE or longest > NOTICEABLE_CROP:
        names = listed([name for name, out in parts.items() if out.sum() > NAMED_SHARE * cut.sum()])
        yield Caution(
            "subject-cropped",
            f"The frame cuts off the subject's {names} for {cut.mean():.0%} of the action, so those parts "
            "are guessed and contacts may be missed.",
            "Step back until the whole body stays in frame, with room above and below.",
            round(100 * float(cut.mean())),
            *track.span(seen[cut]),
        )


def _presence(track: Track) -> Iterator[Caution]:
    last = len(track.times) - 1
    for first, stop in runs(~track.seen):
        start, end = float(track.times[max(first - 1, 0)]), float(track.times[min(stop, last)])
        if end - start > track.longest_bridge and stop - first > 1:
            yield Caution(
                "subject-lost",
                f"The subject is out of frame or hidden for {end - start:.1f} s, so there are no keys there.",
                "Keep them in view with nothing in front of them, or trim with --start and --end.",
                round(end - start, 2),
                start,
                end,
            )
    for cut in track.cuts:
        yield Caution(
            "scene-cut",
            f"The clip cuts, dissolves or fades at {cut:.2f} s. Each shot is solved alone, so the pose and "
            "the camera jump there.",
            "Block one shot at a time, with --start and --end.",
            round(cut, 2),
            cut,
            cut,
        )
    if track.people > 1:
        which = "the most prominent" if track.subject == 1 else "as asked"
        yield Caution(
            "several-people",
            f"There are {track.people} people in the clip. Number {track.subject} is followed, {which}; "
            "poses may be off where they overlap.",
            "See people.png, and pick another with --subject N, or all. Different colours keep them apart.",
            track.people,
            *track.span(track.seen),
        )


def _camera(track: Track) -> Iterator[Caution]:
    if track.background is None:
        return
    before, after = track.background[:, :SWEEP_POINTS].transpose(2, 0, 1, 3)
    followed = np.maximum(np.isfinite(before[..., :1]).sum(1), 1)
    steps = np.nansum(after - before, 1) / followed / track.size[0]
    swept = float(norm(np.ptp(np.cumsum(steps, 0), axis=0)))
    if swept > NOTICEABLE_SWEEP:
        yield Caution(
            "camera-moving",
            f"The camera moves by {swept:.0%} of the picture's width. Its turn is followed, but travel is "
            "less sure than from a tripod.",
            "Prop the phone up, far enough back to see the whole action.",
            round(100 * swept),
            *track.span(norm(steps) >= min(MOVING_STEP, norm(steps).max())),
        )


def _file(clip: Clip) -> Iterator[Caution]:
    if clip.missing_seconds:
        yield Caution(
            "file-truncated",
            f"The file stops {clip.missing_seconds:.1f} s short of its stated length, so the action is "
            "blocked only as far as it goes.",
            "Copy it again, and let the copy finish.",
            round(clip.missing_seconds, 2),
            float(clip.times[-1]),
            float(clip.times[-1]) + clip.missing_seconds,
        )


def _slow_motion(track: Track) -> Iterator[Caution]:
    ramps = speed_ramps(track)
    flags = command(*(word for ramp in ramps for word in ("--slowmo", str(ramp))))
    for ramp in ramps:
        yield Caution(
            "slow-motion-suspected",
            f"From {ramp.start:.2f} to {ramp.end:.2f} s the action looks about {ramp.factor} times slower "
            "than life and the rest does not, as in a phone's shared slow motion. Timing there will be slow.",
            f"If it is a speed ramp, pass {flags}",
            *ramp,
        )
    if not ramps and (factor := slow_motion_factor(track)):
        yield Caution(
            "slow-motion-suspected",
            f"The action looks about {factor} times slower than life, and the file does not say so. Timing "
            "will be slow and contacts may be missed.",
            f"If it is slow motion, pass --slowmo {factor}. If only a part is, add that part's :START:END.",
            factor,
            *track.span(track.seen),
        )


def describe(clip: Clip, track: Track) -> dict[str, float]:
    return {
        "footage_fps": round(track.fps, 2),
        "footage_seconds": round(clip.duration, 2),
        "subject_px": round(float(np.median(body_height(track.points[track.seen])))),
        "people": track.people,
    }


def judge_footage(
    clip: Clip, track: Track, project_fps: float | None, framing: Framing | None = None
) -> list[Caution]:
    """Return the warnings that a clip earns. `project_fps` is in frames a second of real time."""
    framing = framing or framing_of(track)
    return [
        *_rate(clip, track, framing, project_fps),
        *_size(track),
        *_cropping(track, framing),
        *_presence(track),
        *judge_picture(track, framing),
        *_camera(track),
        *_file(clip),
        *(_slow_motion(track) if clip.slowmo == 1 and not clip.ramps and framing == "full" else ()),
    ]
