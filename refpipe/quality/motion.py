"""Checks on the motion itself: weight, feet, arms, and a cycle's seam."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from refpipe.body.carry import Carry
from refpipe.body.clearance import depth_inside
from refpipe.core.arrays import Array, norm, runs, smooth
from refpipe.core.blocking import Blocking
from refpipe.core.caution import Caution
from refpipe.core.motion import Motion
from refpipe.core.skeleton import LEG_METRES, SIDES
from refpipe.quality.limits import limits

# People choose a stride, in legs, of about this times their Froude number to this power (Alexander).
USUAL_STRIDE, STRIDE_POWER = 2.5, 0.3


@dataclass(frozen=True)
class Check:
    code: str
    title: str
    value: float
    limit: float
    unit: str
    effect: str
    advice: str

    @property
    def passed(self) -> bool:
        return self.value <= self.limit

    def caution(self, blocking: Blocking) -> Caution:
        message = f"{self.title} is {self.value:.2g} {self.unit}, over {self.limit:g}, so {self.effect}."
        return Caution(
            self.code,
            message,
            self.advice,
            round(self.value, 2),
            blocking.keys[0].time,
            blocking.keys[-1].time,
        )


def _gait_checks(motion: Motion, blocking: Blocking, carry: Carry, pace: dict[str, float]) -> Iterator[Check]:
    to_cm = 100 * LEG_METRES / motion.body.leg
    passing = np.searchsorted(
        carry.times, [key.pose_time for key in blocking.keys if key.kind in ("passing", "contact")]
    ).clip(0, len(carry.times) - 1)
    sideways = carry.feet_sideways[passing]
    off = abs(np.nansum(sideways, 1)[np.isfinite(sideways).sum(1) == 1])
    if len(off):
        yield Check(
            "weight-off-feet",
            "The weight's distance to the side of the planted foot",
            float(np.median(off)) * to_cm,
            13,
            "cm",
            "the figure may seem to topple",
            "Narrow the stance, or sway the hips further over the planted foot.",
        )
    arms, legs = (np.diff(swing, axis=1)[:, 0] for swing in (carry.arm_swing_deg, carry.leg_swing_deg))
    arms = arms - smooth(arms, 0.6 / motion.step)
    together = float(np.corrcoef(arms, legs)[0, 1]) if arms.std() > 4 and legs.std() > 4 else 0.0
    yield Check(
        "arms-not-opposed",
        "The arms' swing with the legs of their own side",
        together,
        0.4,
        "(-1 is opposed)",
        "the gait may look stiff, or the legs may be swapped",
        "If the performer did not move like that, film again from the side.",
    )
    if pace.get("speed_mps", 0) > 0.3:
        usual = (
            USUAL_STRIDE * (pace["speed_mps"] ** 2 / 9.81 / motion.body.leg) ** STRIDE_POWER * motion.body.leg
        )
        yield Check(
            "stride-speed-mismatch",
            "The stride's difference from the usual one at this speed",
            100 * abs(pace["stride_m"] / usual - 1),
            55,
            "%",
            "the steps may look scurried or floating",
            "Change the speed or the number of frames.",
        )


def _foot_spike(motion: Motion) -> float:
    """Return the sharpest change in a foot's speed within a twentieth of a second, in legs a second."""
    worst, at = 0.0, motion.joints()
    for stretch in motion.stretches:
        for side in SIDES:
            speed: Array = (
                norm(np.gradient(at[f"ankle.{side}"][stretch], axis=0)) / motion.step / motion.body.leg
            )
            worst = max(worst, float(abs(speed - smooth(speed, 0.04 / motion.step)).max()))
    return worst


def run_checks(
    motion: Motion, blocking: Blocking, carry: Carry, pace: dict[str, float], rig: dict[str, float]
) -> list[Check]:
    """Check a motion. `rig` holds what was measured on the keyed rig: slide, and a cycle's seam."""
    checks = list(_gait_checks(motion, blocking, carry, pace)) if blocking.action != "other" else []
    checks += [
        Check(
            "foot-slide",
            "The furthest that a planted foot moves",
            rig["slide_cm"],
            1.5,
            "cm",
            "it will be seen to skate",
            "Keep the legs on IK, or add a key where it slips.",
        ),
        Check(
            "foot-speed-spike",
            "The sharpest spike in a foot's speed",
            _foot_spike(motion),
            2.5,
            "legs a second",
            "that foot may pop",
            "Look for swapped legs or a missed contact, and drop the key.",
        ),
    ]
    if "seam_mm" in rig:
        checks.append(
            Check(
                "cycle-seam",
                "The jump at the seam",
                rig["seam_mm"],
                1,
                "mm",
                "the loop will hitch",
                "From footage, try another --stride. On your own rig, look for constraints on the feet.",
            )
        )
    return checks


def self_intersections(motion: Motion, blocking: Blocking) -> list[Caution]:
    depth = depth_inside(motion) * LEG_METRES / motion.body.leg
    depth[(motion.times < blocking.keys[0].time) | (motion.times > blocking.keys[-1].time)] = 0
    return [
        Caution(
            "self-intersection",
            f"An arm is {100 * depth[first:stop].max():.0f} cm inside the trunk, and swinging it clear "
            "would make another pose.",
            "Adjust the arm on these frames, or film from an angle that shows it.",
            round(100 * float(depth[first:stop].max()), 1),
            float(motion.times[first]),
            float(motion.times[stop - 1]),
        )
        for first, stop in runs(depth > limits().overlap_metres)
    ]


def unreadable_keys(motion: Motion, blocking: Blocking) -> tuple[int, ...]:
    """Return the frames of the keys whose limbs reach out, but towards the camera or away from it."""
    if motion.camera is None:
        return ()
    at, frames = motion.joints(), []
    ends = np.stack(
        [
            at[f"{joint}.{side}"] - at[f"{base}.{side}"]
            for joint, base in (("wrist", "shoulder"), ("ankle", "hip"))
            for side in SIDES
        ],
        1,
    )
    for key in blocking.keys:
        sample = int(abs(motion.times - key.pose_time).argmin())
        sight = (at["hips"][sample] - motion.camera.position[sample])[:2]
        reach = norm(ends[sample, :, :2])
        shown = abs(ends[sample, :, :2] @ [sight[1], -sight[0]]) / norm(sight)
        if (
            reach.max() > 0.3 * motion.body.leg
            and shown[reach > 0.7 * reach.max()].max() < 0.45 * reach.max()
        ):
            frames.append(key.frame)
    return tuple(frames)
