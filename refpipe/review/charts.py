"""Small SVG charts that share one axis of frames."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.results.palette import GRAVITY, TINTS, WARNING
from refpipe.results.result import Result

# Lengths are in the chart's own pixels. Names and values go in the left margin.
MARGIN, END_MARGIN = 64, 30
LEAST_WIDTH, WIDTH_A_KEY = 1100, 14
MOST_SQUEEZED = 0.8  # of its width; in a narrower window a chart scrolls, so that its words stay legible
KEYS_Y, ROWS_Y, ROW_PX, BAR_PX, THINNEST_BAR_PX = 88, 116, 18, 12, 2
NAME_X = MARGIN - 8
CURVE_HEIGHT, CURVE_REACH = 100, 40
LEAST_HALF_RANGE = 0.5  # in a curve's own unit, so that a flat one is not blown up into noise
LONGEST_STEP: Seconds = 0.1  # a longer one is a gap in the motion
MAIN_KEY_OPACITY, OTHER_KEY_OPACITY = 0.16, 0.05
HOLD_COLOUR, TEXT_COLOUR = "#6fbf8e", "#a8abb2"
COLOURS = {
    name: "#{:02x}{:02x}{:02x}".format(*rgb)
    for name, rgb in (TINTS | {"weight": GRAVITY, "warning": WARNING}).items()
}


@dataclass(frozen=True)
class Shape:
    """One SVG element. The report's template writes it, and escapes its words."""

    tag: str
    attributes: dict[str, str | float]
    text: str = ""
    tip: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    width: int
    height: int
    shapes: list[Shape]

    @property
    def least_width(self) -> int:
        return round(self.width * MOST_SQUEEZED)


def _text(
    x: float, y: float, words: str, anchor: str = "middle", colour: str = TEXT_COLOUR, turn: int = 0
) -> Shape:
    place = f"translate({x:.1f} {y:.1f}) rotate({turn})"
    return Shape("text", {"transform": place, "text-anchor": anchor, "fill": colour}, words)


def _line(x: Array, y: Array, breaks: Array, colour: str) -> Shape:
    """Join points, but for those that are unknown or come after a break."""
    known = np.isfinite(y)
    commands = np.where(breaks | ~np.roll(known, 1), "M", "L")
    steps = zip(commands[known].tolist(), x[known].tolist(), y[known].tolist(), strict=True)
    path = "".join(f"{command}{across:.1f} {down:.1f}" for command, across, down in steps)
    return Shape("path", {"d": path, "fill": "none", "stroke": colour, "stroke-width": 2})


def _middle_and_half_range(curves: list[Array]) -> tuple[float, float]:
    values = np.concatenate(curves)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    return (values.max() + values.min()) / 2, max(np.ptp(values) / 2, LEAST_HALF_RANGE)


class Charts:
    def __init__(self, result: Result) -> None:
        self.result, self.first = result, result.stage.first
        self.last = max(result.stage.last, result.keys[-1].frame, self.first + 1)
        self.width = max(LEAST_WIDTH, WIDTH_A_KEY * len(result.keys))

    def _x(self, frames: Array | float) -> Array:
        share = (np.clip(frames, self.first, self.last) - self.first) / (self.last - self.first)
        return np.asarray(MARGIN + share * (self.width - MARGIN - END_MARGIN))

    def _chart(self, title: str, height: int, shapes: list[Shape]) -> Chart:
        """Put shapes in front of a faint line at each key."""
        lines, keys = [], self.result.keys
        for is_main, opacity in ((True, MAIN_KEY_OPACITY), (False, OTHER_KEY_OPACITY)):
            frames = np.array([key.frame for key in keys if (key.kind in ("contact", "extreme")) == is_main])
            path = "".join(f"M{x:.1f} 0V{height}" for x in self._x(frames).tolist())
            lines.append(Shape("path", {"d": path, "stroke": "#fff", "opacity": opacity}))
        return Chart(title, self.width, height, lines + shapes)

    def _bar(self, start: float, end: float, y: float, colour: str, words: str) -> Shape:
        left, right = self._x(np.array([start, end]))
        box: dict[str, str | float] = {
            "x": f"{left:.1f}",
            "y": y,
            "width": f"{max(right - left, THINNEST_BAR_PX):.1f}",
            "height": BAR_PX,
        }
        return Shape("rect", box | {"rx": 3, "fill": colour}, tip=words)

    def _key_marks(self) -> list[Shape]:
        """Draw a dot for each key, hollow for the lesser ones, with its name above and its frame below."""
        shapes = []
        for key in self.result.keys:
            x, colour = float(self._x(key.frame)), COLOURS["warning" if key.doubtful else key.side or "body"]
            fill = "none" if key.title.startswith(("passing", "hold", "breakdown")) else colour
            shapes += [
                Shape("circle", {"cx": f"{x:.1f}", "cy": KEYS_Y, "r": 4, "stroke": colour, "fill": fill}),
                _text(x + 3, KEYS_Y - 10, key.role or key.kind, "start", colour, turn=-90),
                _text(x, KEYS_Y + ROW_PX, str(key.frame)),
            ]
        return shapes

    def _spans(self) -> dict[str, list[tuple[float, float, str, str]]]:
        """Return each row's bars: first frame, last frame, colour and words."""
        result = self.result
        rows: dict[str, list[tuple[float, float, str, str]]] = {}
        for touch in sorted(result.blocking.contacts, key=lambda touch: touch.part):
            colour = COLOURS.get(touch.part[-1], COLOURS["body"])
            rows.setdefault(touch.part, []).append((touch.start, touch.end, colour, f"on {touch.on}"))
        rows["holds"] = [(hold.start, hold.end, HOLD_COLOUR, hold.kind) for hold in result.blocking.holds]
        rows["warnings"] = [(*result.frames_of(w), COLOURS["warning"], w.code) for w in result.warnings]
        return rows

    def timing(self) -> Chart:
        shapes, y = self._key_marks(), ROWS_Y
        for name, bars in self._spans().items():
            shapes.append(_text(NAME_X, y + 10, name, "end"))
            shapes += [self._bar(start, end, y, colour, words) for start, end, colour, words in bars]
            y += ROW_PX
        return self._chart("Timing, contacts and holds", y, shapes)

    def curves(self, title: str, times: Array, curves: dict[str, Array]) -> Chart:
        """Draw curves, each named by its colour. NaN and gaps in time break the line."""
        middle, half = _middle_and_half_range(list(curves.values()))

        def y_of(values: Array) -> Array:
            return np.asarray(CURVE_HEIGHT / 2 - CURVE_REACH * (values - middle) / half)

        ticks = middle + half * np.array([1, 0, -1])
        scale = [
            _text(NAME_X, y + 4, f"{tick:.1f}", "end") for tick, y in zip(ticks, y_of(ticks), strict=True)
        ]
        x = self._x(self.result.blocking.timeline.frame(times))
        breaks = np.diff(times, prepend=-np.inf) > LONGEST_STEP
        lines = [_line(x, y_of(curve), breaks, COLOURS[name]) for name, curve in curves.items()]
        return self._chart(title, CURVE_HEIGHT, scale + lines)
