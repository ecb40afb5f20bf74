"""Draws the headline figures as SVG: a panel for each, with our bar above PyTorch's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape

from dev.benchmark import tables, units
from dev.benchmark.results import Results
from dev.benchmark.subjects import MODELS, TRACED_MODEL

_COLUMNS = 2
_MARGIN = 20
_HEADING_HEIGHT = 66
_PANEL_WIDTH = 370
_PANEL_HEIGHT = 84
_LABEL_WIDTH = 62
_LONGEST_BAR = 210
_BARS = (("Ours", "#1f6feb"), ("PyTorch", "#9aa4af"))


@dataclass(frozen=True)
class _Panel:
    title: str
    values: tuple[float | None, float | None]
    unit: Callable[[float | None], str]


def _panels(results: Results) -> list[_Panel]:
    def speed(key: str) -> tuple[float | None, float | None]:
        model = f"speed/{TRACED_MODEL}"
        return results.get(f"{model}/ours/{key}"), results.get(f"{model}/traced/{key}")

    ours = results.get(f"size/{TRACED_MODEL}/traced/stripped")
    return [
        _Panel("Stripped size", (ours, results.get("baseline/traced/stripped")), units.megabytes),
        _Panel("Cold build *", tables.cold_builds(results)[tables.GIVEN_A_TRACE], units.duration),
        _Panel("Latency, 1 thread", speed("1/latency_ms"), units.milliseconds),
        _Panel("Latency, 2 threads", speed("2/latency_ms"), units.milliseconds),
        _Panel("Load", speed("1/load_ms"), units.milliseconds),
        _Panel("Peak memory", speed("1/peak_rss_kb"), units.memory),
    ]


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{style and " " + style}>{escape(text)}</text>'


def _draw_panel(panel: _Panel, x: int, y: int) -> Iterator[str]:
    yield _text(x, y + 14, panel.title, 'font-weight="600"')
    longest = max(value or 0 for value in panel.values)
    for row, ((name, colour), value) in enumerate(zip(_BARS, panel.values, strict=True)):
        top, end = y + 24 + 22 * row, float(x + _LABEL_WIDTH)
        yield _text(x, top + 13, name)
        if value:
            width = round(_LONGEST_BAR * value / longest, 1)
            yield f'<rect x="{end:g}" y="{top}" width="{width:g}" height="17" fill="{colour}"/>'
            end += width + 6
        yield _text(end, top + 13, panel.unit(value))


def draw(results: Results) -> str:
    """The SVG document. Each panel has its own scale, which starts at zero."""
    panels = _panels(results)
    width = 2 * _MARGIN + _COLUMNS * _PANEL_WIDTH
    height = _HEADING_HEIGHT + len(panels) // _COLUMNS * _PANEL_HEIGHT + _MARGIN + 10
    title = f"{MODELS[TRACED_MODEL]}, traced: ours against PyTorch's own lite build"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="#ffffff"/>',
        _text(_MARGIN, 32, title, 'font-size="16" font-weight="600"'),
        _text(_MARGIN, 52, "Shorter is better.", 'fill="#59636e"'),
    ]
    for index, panel in enumerate(panels):
        row, column = divmod(index, _COLUMNS)
        x, y = _MARGIN + column * _PANEL_WIDTH, _HEADING_HEIGHT + row * _PANEL_HEIGHT
        lines += _draw_panel(panel, x, y)
    note = "* Ours includes making the trace. PyTorch's needs another, whole build for that."
    lines += [_text(_MARGIN, height - _MARGIN, note, 'fill="#59636e"'), "</svg>"]
    return "\n".join(lines) + "\n"
