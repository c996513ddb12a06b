"""report.html: one page that needs no other file."""

import base64
from html import escape

import cv2
import numpy as np

from refpipe.body.carry import Carry
from refpipe.core.arrays import Array
from refpipe.results.result import Result
from refpipe.review.charts import COLOURS, Charts

STYLE = """
body { margin: 0 auto; padding: 24px; max-width: 1280px; background: #1e1f22; color: #e6e6e6;
  font: 15px/1.5 system-ui, sans-serif }
h1 { margin: 0; overflow-wrap: anywhere } h2 { margin-top: 36px; border-bottom: 1px solid #3a3c42 }
h3 { margin: 14px 0 4px; font-size: 14px; font-weight: 500 }
img { max-width: 100% } svg { display: block; background: #26282c; border-radius: 6px; font-size: 10px }
.scroll { overflow-x: auto } .quiet { color: #a8abb2 } .bad { color: #ff6e5f } .good { color: #6fbf8e }
.warning { margin: 10px 0; padding: 8px 14px; border-left: 3px solid #ff6e5f; background: #26282c }
.figures { display: flex; flex-wrap: wrap; gap: 10px }
.figures div { padding: 8px 14px; background: #26282c; border-radius: 6px }
.figures b { display: block; font-size: 19px } td { padding: 3px 18px 3px 0 }
"""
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


def _carry_charts(charts: Charts, carry: Carry) -> str:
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
    return "".join(charts.curves(title, carry.times, curves) for title, curves in drawn.items())


def _warnings(result: Result) -> str:
    items = [
        f'<div class="warning"><b>{escape(w.code)}</b> <span class="quiet">frames '
        f"{first}&ndash;{last}</span><br>"
        f'{escape(w.message)}<br><span class="quiet">{escape(w.advice)}</span></div>'
        for w in result.warnings
        for first, last in [result.frames_of(w)]
    ]
    notes = [f'<p class="quiet">{escape(note.message)} {escape(note.advice)}</p>' for note in result.notes]
    return "".join([*(items or ['<p class="good">None.</p>']), *notes])


def _checks(result: Result) -> str:
    rows = (
        f'<tr><td class="{"good" if check["passed"] else "bad"}">{"pass" if check["passed"] else "fail"}</td>'
        f"<td>{escape(check['title'])}</td><td>{check['value']:g} {escape(check['unit'])}</td><td "
        f'class="quiet">limit {check["limit"]:g}</td></tr>'
        for check in result.measurements["checks"]
    )
    return f"<table>{''.join(rows)}</table>"


def report(result: Result, title: str, carry: Carry, sheet: Array) -> str:
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(sheet, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    charts, blocking = Charts(result), result.blocking
    figures = "".join(
        f"<div><b>{result.measurements[name]:g}</b>{unit}</div>"
        for name, unit in FIGURES.items()
        if name in result.measurements
    )
    length = (
        f"a cycle of {blocking.cycle_frames} frames"
        if blocking.cycle_frames
        else f"frames {result.stage.first}&ndash;{result.stage.last}"
    )
    legend = ", ".join(
        f'<span style="color:{COLOURS[name]}">{words}</span>'
        for name, words in (("L", "left"), ("R", "right"), ("weight", "centre of gravity"))
    )
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{STYLE}</style>
<h1>{escape(title)}</h1>
<p class="quiet">{blocking.action.capitalize()}, {len(blocking.keys)} keys,
{length} at {blocking.timeline.fps:.5g} fps.</p>
<h2>Warnings</h2>{_warnings(result)}
<h2>Poses</h2>
<img alt="Each key pose" src="data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}">
<h2>Timing</h2><div class="scroll">{charts.timing()}</div>
<h2>Carry</h2><div class="figures">{figures}</div><p class="quiet">Colours: {legend}.</p>
<div class="scroll">{_carry_charts(charts, carry)}</div>
<h2>Checks</h2>{_checks(result)}
</html>
"""
