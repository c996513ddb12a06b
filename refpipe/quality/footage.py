"""What is wrong with the footage, what that does to the poses, and how to film it better."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, interpolate, norm, runs
from refpipe.core.caution import Caution
from refpipe.core.clip import Clip
from refpipe.core.track import NOSE, Track, body_height, pairs
from refpipe.quality.limits import limits
from refpipe.quality.slow_motion import slow_motion_factor, step_seconds

NOTICEABLE: Seconds = 0.35
SHARPEST_PX = 3.4  # no edge of compressed footage measures narrower
EXTREMITIES = pairs("wrist", "ankle")


def _span(track: Track, rows: Array) -> tuple[Seconds, Seconds]:
    times = track.times[rows]
    return float(times[0]), float(times[-1])


def limb_speeds(track: Track) -> Array:
    """Return how fast each wrist and ankle crosses the picture at each seen row, in heights a second."""
    times, points = track.times[track.seen], track.points[track.seen]
    # Over a tenth of a second, so that jitter is not speed.
    before, after = (interpolate(times + by, times, points[:, EXTREMITIES]) for by in (-0.05, 0.05))
    kept = norm(after - before)
    swapped = norm(after[:, [1, 0, 3, 2]] - before)
    moved = np.where((swapped.sum(1) < 0.5 * kept.sum(1))[:, None], swapped, kept)
    return np.asarray(moved / 0.1 / np.median(body_height(points)))


def needed_fps(track: Track) -> float:
    """In a gait, limbs swing as they always do, and gaps can be filled. A punch is brief, and cannot be."""
    if step := step_seconds(track):
        return float(
            np.clip(limits().frames_a_step / step[0], limits().needed_fps[0], limits().needed_fps[-1])
        )
    hands = limb_speeds(
        replace(track, points=track.points - track.points[:, pairs("shoulder")].mean(1, keepdims=True))
    )[:, :2]
    speed = max(
        np.percentile(limb_speeds(track).max(1), 95), limits().hand_weight * np.percentile(hands.max(1), 98)
    )
    return float(np.interp(speed, limits().limb_speed, limits().needed_fps))


def _rate(clip: Clip, track: Track, project_fps: float | None) -> Iterator[Caution]:
    needed, whole = needed_fps(track), _span(track, track.seen)
    padded = f" (its {clip.fps:.0f} frames a second repeat)" if track.fps < 0.9 * clip.fps else ""
    if track.fps < needed:
        yield Caution(
            "low-frame-rate",
            f"The footage has {track.fps:.3g} fps{padded} and this action needs about "
            f"{np.ceil(needed):.0f}, so quick poses fall between frames and keys may be mistimed.",
            "Film at 30 fps, or at 60 for runs and punches, and copy the original file, not a shared one.",
            round(track.fps, 2),
            *whole,
        )
    if project_fps and project_fps > 1.03 * track.fps:
        yield Caution(
            "rate-above-footage",
            f"The project shows {project_fps:.5g} frames for each second filmed, which is above the "
            f"footage's {track.fps:.3g}, so some poses "
            "are interpolated and the review repeats frames.",
            "Film at the project's rate or above.",
            round(track.fps, 2),
            *whole,
        )


def _framing(track: Track) -> Iterator[Caution]:
    seen = np.flatnonzero(track.seen)
    points = track.points[seen]
    heights = body_height(points)
    small = heights < limits().smallest_px
    if small.mean() > 0.3:
        height = float(np.median(heights[small]))
        yield Caution(
            "subject-too-small",
            f"The subject is {height:.0f} px tall ({height / track.size[1]:.0%} of the frame), so elbows "
            "and knees may be off.",
            "Move closer until they fill half of the frame, or film in 4K.",
            round(height),
            *_span(track, seen[small]),
        )
    outside = ((points < 0) | (points > track.size)).any(-1)
    parts = {
        "feet": outside[:, pairs("ankle")].any(1),
        "head": outside[:, NOSE],
        "hands": outside[:, pairs("wrist")].any(1),
    }
    cut = np.any(list(parts.values()), 0)
    if cut.mean() > 0.25 or any(np.ptp(track.times[seen[a:b]]) > 2 * NOTICEABLE for a, b in runs(cut)):
        names = " and ".join(name for name, out in parts.items() if out.sum() > 0.3 * cut.sum())
        yield Caution(
            "subject-cropped",
            f"The frame cuts off the subject's {names} for {cut.mean():.0%} of the action, so those parts "
            "are guessed and contacts may be missed.",
            "Step back until the whole body stays in frame, with room above and below.",
            round(100 * float(cut.mean())),
            *_span(track, seen[cut]),
        )


def _presence(track: Track) -> Iterator[Caution]:
    last = len(track.times) - 1
    for first, stop in runs(~track.seen):
        start, end = float(track.times[max(first - 1, 0)]), float(track.times[min(stop, last)])
        if end - start > max(NOTICEABLE, 2.2 / track.fps) and stop - first > 1:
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
            f"The clip cuts to another shot at {cut:.2f} s. Each shot is solved alone, so the pose and the "
            "camera jump there.",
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
            "See people.png, and pick another with --subject N. Film one person alone if you can.",
            track.people,
            *_span(track, track.seen),
        )


def _picture(track: Track) -> Iterator[Caution]:
    if track.clarity is None:
        return
    clarity, whole, limit = track.clarity[track.seen], _span(track, track.seen), limits()
    measured = np.isfinite(clarity[:, 0])
    if not measured.any():
        return
    widths, speeds = clarity[measured, :4], limb_speeds(track)[measured]
    contrast, noise = np.median(clarity[measured, 4:], 0)
    fast, slow = speeds > max(1.2, np.percentile(speeds, 75)), speeds <= np.percentile(speeds, 35)
    softness = float(np.median(widths[slow]))
    # A subject who is merely small is soft too, and has a warning of their own.
    height = float(np.median(body_height(track.points[track.seen])))
    large = height > 1.5 * limit.smallest_px
    # Blur can smear the slow limbs too, but where they are soft beyond that, the lens is at fault.
    sharp = min(softness, max(limit.sharp, SHARPEST_PX / height)) if softness < limit.softness else softness
    blur = (
        float(np.max([np.percentile(some, 75) for some in (widths[fast], widths)])) - sharp
        if fast.sum() >= 8
        else 0
    )
    if blur > limit.blur:
        rows = np.flatnonzero(track.seen)[measured][fast.any(1)]
        yield Caution(
            "motion-blur",
            f"Fast hands and feet are smeared by {blur:.1%} of the body's height, so extremes may be soft "
            "or a frame off.",
            "Add light or film at 60 fps, so that the phone uses a shorter shutter.",
            round(100 * blur, 1),
            *_span(track, rows),
        )
    for faulty, fault, value, advice in (
        (
            contrast < limit.contrast,
            f"dark or flat ({contrast:.0f} of 255 levels around the subject)",
            contrast,
            "Add light, and wear clothes that stand out from the background.",
        ),
        (
            noise > limit.noise_share * contrast,
            f"grainy (noise is {noise / max(contrast, 1):.0%} of its contrast)",
            100 * noise / max(contrast, 1),
            "Add light.",
        ),
        (
            large and softness > limit.softness,
            f"soft (edges are {softness:.1%} of the body's height wide)",
            100 * softness,
            "Wipe the lens, tap to focus, and copy the original file.",
        ),
    ):
        if faulty:
            yield Caution(
                "low-quality-image",
                f"The picture is {fault}, so joints may wander and legs may swap.",
                advice,
                round(float(value), 1),
                *whole,
            )
            return


def _camera(track: Track) -> Iterator[Caution]:
    if track.background is None:
        return
    pairs_of = track.background[:, :8]
    steps = (
        np.nansum(pairs_of[:, :, 1] - pairs_of[:, :, 0], 1)
        / np.maximum(np.isfinite(pairs_of[:, :, 0, :1]).sum(1), 1)
        / track.size[0]
    )
    swept = float(norm(np.ptp(np.cumsum(steps, 0), axis=0)))
    if swept > 0.015:
        yield Caution(
            "camera-moving",
            f"The camera moves by {swept:.0%} of the picture's width. Its turn is followed, but travel is "
            "less sure than from a tripod.",
            "Prop the phone up, far enough back to see the whole action.",
            round(100 * swept),
            *_span(track, norm(steps) >= min(2e-4, norm(steps).max())),
        )


def _file(clip: Clip, track: Track) -> Iterator[Caution]:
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
    if clip.slowmo == 1 and (factor := slow_motion_factor(track)):
        yield Caution(
            "slow-motion-suspected",
            f"The action looks about {factor} times slower than life, and the file does not say so. Timing "
            "will be slow and contacts may be missed.",
            f"If it is slow motion, pass --slowmo {factor}.",
            factor,
            *_span(track, track.seen),
        )


def describe(clip: Clip, track: Track) -> dict[str, float]:
    return {
        "footage_fps": round(track.fps, 2),
        "footage_seconds": round(clip.duration, 2),
        "subject_px": round(float(np.median(body_height(track.points[track.seen])))),
        "people": track.people,
    }


def judge_footage(clip: Clip, track: Track, project_fps: float | None) -> list[Caution]:
    """Return the warnings that a clip earns. `project_fps` is in frames a second of real time."""
    return [
        *_rate(clip, track, project_fps),
        *_framing(track),
        *_presence(track),
        *_picture(track),
        *_camera(track),
        *_file(clip, track),
    ]
