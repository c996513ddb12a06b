"""report.html: one page that needs no other file."""

import base64
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from refpipe.body.carry import Carry
from refpipe.core.arrays import Array
from refpipe.results.result import Result
from refpipe.review.charts import COLOURS, Chart, Charts

if TYPE_CHECKING:
    from jinja2 import Template

FIGURES = {
    "cadence_spm": "steps a minute",
    "stride_m": "m stride",
    "speed_kmh": "km/h",
    "bounce_cm": "cm of hip height",
    "twist_deg": "° of twist",
    "hip_drop_deg": "° of hip drop",
    "head_wobble_deg": "° of head wobble",
    "arm_swing_L_deg": "° left arm swing",
    "arm_swing_R_deg": "° right arm swing",
    "hand_rise_L_cm": "cm left hand rise",
    "hand_rise_R_cm": "cm right hand rise",
}


def _sides(columns: Array, scale: float = 1.0) -> dict[str, Array]:
    return {"L": columns[:, 0] * scale, "R": columns[:, 1] * scale}


def _carry_charts(charts: Charts, carry: Carry) -> list[Chart]:
    weight = {"weight": np.zeros(len(carry.times))}
    drawn = {
        "Hip height (cm)": {"body": carry.hip_height * 100},
        "Planted feet to the left of the centre of gravity (cm)": weight | _sides(carry.feet_sideways, 100),
        "Planted feet ahead of the centre of gravity (cm)": weight | _sides(carry.feet_ahead, 100),
        "Twist of the chest against the pelvis (°)": {"body": carry.twist_deg},
        "Hip drop: left hip above right (°)": {"body": carry.hip_drop_deg},
        "Head: turn from its steady direction (°)": {"body": carry.head_deg},
        "Arm swing (°)": _sides(carry.arm_swing_deg),
        "Hand height (cm)": _sides(carry.hand_height, 100),
    }
    return [charts.curves(title, carry.times, curves) for title, curves in drawn.items()]


@cache
def template() -> "Template":
    """This is slow to load, so it may be asked for ahead."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("refpipe.review", ""),
        autoescape=True,
        trim_blocks=True,
        undefined=StrictUndefined,
    )
    return templates.get_template("report.html.j2")


def report(result: Result, title: str, carry: Carry, sheet_jpeg: Array) -> str:
    charts, measured = Charts(result), result.measurements
    return template().render(
        title=title,
        blocking=result.blocking,
        first=result.stage.first,
        last=result.stage.last,
        warnings=[(warning, result.frames_of(warning)) for warning in result.warnings],
        notes=result.notes,
        sheet=base64.b64encode(sheet_jpeg.data).decode(),
        performers=[
            (
                f": subject {part.subjects[part.performer]}" if part.cast else "",
                part.blocking,
                Charts(part).timing(),
            )
            for part in result.each()
        ],
        figures=[(measured[name], unit) for name, unit in FIGURES.items() if name in measured],
        colours=COLOURS,
        carry=_carry_charts(charts, carry),
        checks=measured["checks"],
    )
