"""Small SVG charts that share one axis of frames."""

from html import escape

import numpy as np

from refpipe.core.arrays import Array
from refpipe.results.palette import GRAVITY, TINTS, WARNING
from refpipe.results.result import Result

MARGIN, END_MARGIN = 64, 30
KEYS_Y, ROW_PX = 88, 18
HOLD_COLOUR = "#6fbf8e"
COLOURS = {
    name: "#{:02x}{:02x}{:02x}".format(*rgb)
    for name, rgb in (TINTS | {"weight": GRAVITY, "warning": WARNING}).items()
}


def _text(
    x: float, y: float, words: str, anchor: str = "middle", colour: str = "#a8abb2", turn: int = 0
) -> str:
    return (
        f'<text transform="translate({x:.1f} {y:.1f}) rotate({turn})" text-anchor="{anchor}" '
        f'fill="{colour}">{escape(words)}</text>'
    )


class Charts:
    def __init__(self, result: Result) -> None:
        self.result, self.first = result, result.stage.first
        self.last = max(result.stage.last, result.keys[-1].frame, self.first + 1)
        self.width = max(1100, 14 * len(result.keys))

    def _x(self, frames: Array | float) -> Array:
        share = (np.clip(frames, self.first, self.last) - self.first) / (self.last - self.first)
        return np.asarray(MARGIN + share * (self.width - MARGIN - END_MARGIN))

    def _svg(self, title: str, height: int, parts: list[str]) -> str:
        lines = (
            f'<path d="M{self._x(key.frame):.1f} 0V{height}" stroke="#fff" '
            f'opacity="{0.16 if key.kind in ("contact", "extreme") else 0.05}"/>'
            for key in self.result.keys
        )
        body = "".join([*lines, *parts])
        return (
            f'<h3>{escape(title)}</h3><svg role="img" aria-label="{escape(title)}" viewBox="0 0 '
            f'{self.width} {height}" style="min-width:{self.width * 0.8:.0f}px">{body}</svg>'
        )

    def _bar(self, start: float, end: float, y: float, colour: str, words: str) -> str:
        left, right = self._x(np.array([start, end]))
        return (
            f'<rect x="{left:.1f}" y="{y}" width="{max(right - left, 2):.1f}" height="12" rx="3" '
            f'fill="{colour}"><title>{escape(words)}</title></rect>'
        )

    def timing(self) -> str:
        result, contacts = self.result, self.result.blocking.contacts
        rows: dict[str, list[tuple[float, float, str, str]]] = {}
        for touch in sorted(contacts, key=lambda touch: touch.part):
            colour = COLOURS.get(touch.part[-1], COLOURS["body"])
            rows.setdefault(touch.part, []).append((touch.start, touch.end, colour, f"on {touch.on}"))
        rows["holds"] = [(hold.start, hold.end, HOLD_COLOUR, hold.kind) for hold in result.blocking.holds]
        rows["warnings"] = [(*result.frames_of(w), COLOURS["warning"], w.code) for w in result.warnings]
        parts = []
        for key in result.keys:
            x, colour = float(self._x(key.frame)), COLOURS["warning" if key.doubtful else key.side or "body"]
            fill = "none" if key.title.startswith(("passing", "hold", "breakdown")) else colour
            parts += [
                f'<circle cx="{x:.1f}" cy="{KEYS_Y}" r="4" stroke="{colour}" fill="{fill}"/>',
                _text(x + 3, KEYS_Y - 10, key.role or key.kind, "start", colour, -90),
                _text(x, KEYS_Y + ROW_PX, str(key.frame)),
            ]
        y = KEYS_Y + 28
        for name, bars in rows.items():
            parts.append(_text(MARGIN - 8, y + 10, name, "end"))
            parts += [self._bar(start, end, y, colour, words) for start, end, colour, words in bars]
            y += ROW_PX
        return self._svg("Timing, contacts and holds", y, parts)

    def curves(self, title: str, times: Array, curves: dict[str, Array]) -> str:
        """Draw curves, each named by its colour. NaN and gaps in time break the line."""
        values = np.concatenate([[0.0] * (len(times) == 0), *curves.values()])
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        middle, half = (values.max() + values.min()) / 2, max(np.ptp(values) / 2, 0.5)
        x, jumps = self._x(self.result.blocking.timeline.frame(times)), np.diff(times, prepend=-9) > 0.1
        parts = [
            _text(MARGIN - 8, y + 4, f"{value:.1f}", "end")
            for y, value in ((10, middle + half), (50, middle), (90, middle - half))
        ]
        for name, curve in curves.items():
            y, known = 50 - 40 * (curve - middle) / half, np.isfinite(curve)
            starts = jumps | ~np.roll(known, 1)
            path = "".join(
                f"{'M' if s else 'L'}{a:.1f} {b:.1f}"
                for a, b, s in zip(x[known], y[known], starts[known], strict=True)
            )
            parts.append(f'<path d="{path}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>')
        return self._svg(title, 100, parts)
