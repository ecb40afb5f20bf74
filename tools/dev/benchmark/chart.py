"""Draws the race on one thread as SVG: a panel for each model, with a bar for each runtime."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from dev.benchmark import units
from dev.benchmark.peers.entries import HEADLINE, OURS, PEERS, Entry
from dev.benchmark.results import Results

_TITLE = "Time of one call on one thread"
_COLUMNS = 3
_MARGIN = 20
_HEADING_HEIGHT = 66
_PANEL_WIDTH = 285
_PANEL_HEIGHT = 100
_LABEL_WIDTH = 102
_LONGEST_BAR = 110
_BARS = {OURS: "Ours"} | PEERS
_COLOURS = ("#1f6feb", "#8c959f", "#afb8c1")


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{style and " " + style}>{escape(text)}</text>'


def _draw_panel(results: Results, entry: Entry, x: int, y: int) -> Iterator[str]:
    yield _text(x, y + 14, entry.title, 'font-weight="600"')
    times = [results.get(f"peers/{entry.name}/1/{who}/ms") for who in _BARS]
    longest = max(time or 0 for time in times)
    for row, (name, colour, time) in enumerate(zip(_BARS.values(), _COLOURS, times, strict=True)):
        top, end = y + 23 + 21 * row, float(x + _LABEL_WIDTH)
        yield _text(x, top + 13, name)
        if time:
            width = round(_LONGEST_BAR * time / longest, 1)
            yield f'<rect x="{end:g}" y="{top}" width="{width:g}" height="16" fill="{colour}"/>'
            end += width + 6
        yield _text(end, top + 13, units.milliseconds(time))


def draw(results: Results) -> str:
    """The SVG document. Each panel has its own scale, which starts at zero."""
    width = 2 * _MARGIN + _COLUMNS * _PANEL_WIDTH
    height = _HEADING_HEIGHT + -(-len(HEADLINE) // _COLUMNS) * _PANEL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{_TITLE}</title>",
        '<rect width="100%" height="100%" fill="#ffffff"/>',
        _text(_MARGIN, 32, _TITLE, 'font-size="16" font-weight="600"'),
        _text(_MARGIN, 52, "Shorter is better. Each model has its own scale.", 'fill="#59636e"'),
    ]
    for index, entry in enumerate(HEADLINE):
        row, column = divmod(index, _COLUMNS)
        x, y = _MARGIN + column * _PANEL_WIDTH, _HEADING_HEIGHT + row * _PANEL_HEIGHT
        lines += _draw_panel(results, entry, x, y)
    return "\n".join([*lines, "</svg>"]) + "\n"
