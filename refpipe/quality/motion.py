"""Checks on the motion itself: weight, feet, arms, and a cycle's seam."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from refpipe.body.carry import Carry
from refpipe.body.feet import ankles_of
from refpipe.body.flesh import depth_inside
from refpipe.body.flight import GRAVITY
from refpipe.core.arrays import Array, Seconds, norm, runs, smooth, unit
from refpipe.core.blocking import Blocking
from refpipe.core.caution import Caution
from refpipe.core.motion import Motion
from refpipe.core.skeleton import LEG_METRES, SIDES, Body
from refpipe.quality.limits import limits

# People choose a stride, in legs, of about this times their Froude number to this power (Alexander).
USUAL_STRIDE, STRIDE_POWER = 2.5, 0.3
SLOWEST_GAIT_MPS = 0.3  # below it, strides follow no rule
ARM_DRIFT: Seconds = 0.6  # slower changes in the arms are posture, and no swing
LEAST_SWING_DEG = 4  # as a standard deviation; limbs that swing less are opposed to nothing
SIDEWAYS = 0.7  # the cosine between the line of the hips and the way that they go
SPIKE: Seconds = 0.04  # a change of speed that is quicker than this is a pop

# What a check may reach and still pass. Each is past what natural gaits do.
MOST_OFF_FOOT_CM = 13
MOST_ARMS_WITH_LEGS = 0.4  # a correlation
MOST_STRIDE_MISMATCH_PCT = 55
MOST_SLIDE_CM = 1.5
MOST_SPIKE_LEGS_A_SECOND = 2.5
MOST_SEAM_MM = 1


@dataclass(frozen=True)
class Check:
    code: str
    title: str
    value: float
    limit: float
    unit: str
    effect: str
    advice: str
    span: tuple[Seconds, Seconds] | None = None  # where it is worst, unless it is of the whole action

    @property
    def passed(self) -> bool:
        return self.value <= self.limit

    def caution(self, blocking: Blocking) -> Caution:
        message = f"{self.title} is {self.value:.2g} {self.unit}, over {self.limit:g}, so {self.effect}."
        whole = blocking.keys[0].time, blocking.keys[-1].time
        start, end = np.clip(self.span or whole, *whole).tolist()
        return Caution(self.code, message, self.advice, round(self.value, 2), start, end)


def _arms_with_legs(motion: Motion, carry: Carry) -> float:
    """Return the correlation of the arms' swing with that of the legs of their own side."""
    arms, legs = (np.diff(swing, axis=1)[:, 0] for swing in (carry.arm_swing_deg, carry.leg_swing_deg))
    arms = arms - smooth(arms, ARM_DRIFT / motion.step)
    both_swing = min(arms.std(), legs.std()) > LEAST_SWING_DEG
    return float(np.corrcoef(arms, legs)[0, 1]) if both_swing else 0.0


def _off_the_planted_foot(blocking: Blocking, carry: Carry) -> Array:
    """Return how far to its side the weight is, at each key that stands on one foot."""
    times = [key.pose_time for key in blocking.keys if key.kind in ("passing", "contact")]
    sideways = carry.feet_sideways[np.searchsorted(carry.times, times).clip(0, len(carry.times) - 1)]
    on_one_foot = np.isfinite(sideways).sum(1) == 1
    return np.asarray(abs(np.nansum(sideways, 1)[on_one_foot]))


def _usual_stride(speed: float, leg: float) -> float:
    froude = speed**2 / GRAVITY / leg
    return float(USUAL_STRIDE * froude**STRIDE_POWER * leg)


def _strafes(motion: Motion, blocking: Blocking) -> bool:
    """A cycle that steps to the side has its own rules for weight, arms and stride."""
    way = unit(motion.pose.hips[-1] - motion.pose.hips[0])
    return bool(blocking.cycle_frames) and abs(motion.pose["pelvis"][..., 0] @ way).mean() > SIDEWAYS


def _gait_checks(motion: Motion, blocking: Blocking, carry: Carry, pace: dict[str, float]) -> Iterator[Check]:
    to_cm = 100 * LEG_METRES / motion.body.leg
    off = _off_the_planted_foot(blocking, carry)
    # Nobody whose hips are wider than a person's can walk with their feet under their middle.
    wider = max(motion.body.hip_width - Body().hip_width / LEG_METRES * motion.body.leg, 0) / 2
    if len(off):
        yield Check(
            "weight-off-feet",
            "The weight's distance to the side of the planted foot",
            max(float(np.median(off)) - wider, 0) * to_cm,
            MOST_OFF_FOOT_CM,
            "cm",
            "the figure may seem to topple",
            "Narrow the stance, or sway the hips further over the planted foot.",
        )
    yield Check(
        "arms-not-opposed",
        "The arms' swing with the legs of their own side",
        _arms_with_legs(motion, carry),
        MOST_ARMS_WITH_LEGS,
        "(-1 is opposed)",
        "the gait may look stiff, or the legs may be swapped",
        "If the performer did not move like that, film again from the side.",
    )
    if pace.get("speed_mps", 0) > SLOWEST_GAIT_MPS:
        usual = _usual_stride(pace["speed_mps"], motion.body.leg)
        yield Check(
            "stride-speed-mismatch",
            "The stride's difference from the usual one at this speed",
            100 * abs(pace["stride_m"] / usual - 1),
            MOST_STRIDE_MISMATCH_PCT,
            "%",
            "the steps may look scurried or floating",
            "Change the speed or the number of frames.",
        )


def _foot_slide(motion: Motion, rig: dict[str, float]) -> Check:
    plant = motion.plants[int(rig["worst_plant"])] if "worst_plant" in rig else None
    foot = f"foot.{plant.side}" if plant else "that foot"
    return Check(
        "foot-slide",
        "The furthest that a planted foot moves",
        rig["slide_cm"],
        MOST_SLIDE_CM,
        "cm",
        f"{foot} will be seen to skate",
        "Watch it over these frames, and --pin it if it should stay.",
        (plant.start, plant.end) if plant else None,
    )


def _foot_spike(motion: Motion, snap: float = 0.0) -> Check:
    """Check the sharpest change in a foot's speed within a twentieth of a second. Snap asks for more."""
    ankles, spikes = ankles_of(motion), np.zeros((len(motion.times), len(SIDES)))
    for stretch in motion.stretches:
        speeds = norm(np.gradient(ankles[stretch], axis=0)) / motion.step / motion.body.leg
        spikes[stretch] = abs(speeds - smooth(speeds, SPIKE / motion.step))
    sample, column = np.unravel_index(spikes.argmax(), spikes.shape)
    time = float(motion.times[sample])
    return Check(
        "foot-speed-spike",
        "The sharpest spike in a foot's speed",
        float(spikes.max()),
        MOST_SPIKE_LEGS_A_SECOND * (1 + snap),
        "legs a second",
        f"foot.{SIDES[column]} may pop",
        "Look for swapped legs or a missed contact, and drop the key.",
        (time - SPIKE, time + SPIKE),
    )


def run_checks(
    motion: Motion,
    blocking: Blocking,
    carry: Carry,
    pace: dict[str, float],
    rig: dict[str, float],
    snap: float = 0.0,
) -> list[Check]:
    """Check a motion. `rig` holds what was measured on the keyed rig: slide, and a cycle's seam.

    It holds nothing where the legs are another action's, and every check is of those.
    """
    if not rig:
        return []
    is_usual_gait = blocking.action != "other" and not _strafes(motion, blocking)
    checks = list(_gait_checks(motion, blocking, carry, pace)) if is_usual_gait else []
    checks += [_foot_slide(motion, rig), _foot_spike(motion, snap)]
    if "seam_mm" in rig:
        checks.append(
            Check(
                "cycle-seam",
                "The jump at the seam",
                rig["seam_mm"],
                MOST_SEAM_MM,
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
