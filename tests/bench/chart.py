"""An SVG bar chart of the core works, in colours that read on light and dark backgrounds."""

from collections.abc import Sequence
from xml.sax.saxutils import escape

from bench.report import Row

CONTESTANTS = ("mrhost", "Polars", "DuckDB", "ClickHouse")
OURS, PEER, TEXT = "#e0621a", "#8c96a3", "#768390"
WIDTH, BARS_X, LONGEST_BAR = 640, 190, 280
TOP, BAR_HEIGHT, BAR_PITCH, GROUP_GAP = 36, 12, 16, 14


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(content)}</text>'


def _group(row: Row, top: int) -> list[str]:
    """One work's bars, scaled to its slowest contestant."""
    times = {name: row.seconds[name] for name in CONTESTANTS if name in row.seconds}
    shapes = [_text(8, top + 11, row.work, ' font-size="13" font-weight="600"')]
    for index, (name, seconds) in enumerate(times.items()):
        y = top + index * BAR_PITCH
        length = LONGEST_BAR * seconds / max(times.values())
        label, style, colour = f"{seconds:.2f} s", "", PEER
        if name == "mrhost":
            label += f" ({row.ratio:.1f}× the fastest peer)"
            style, colour = f' fill="{OURS}" font-weight="600"', OURS
        shapes += [
            _text(BARS_X - 8, y + 10, name, f' text-anchor="end"{style}'),
            f'<rect x="{BARS_X}" y="{y}" width="{length:.1f}" height="{BAR_HEIGHT}" rx="2"'
            f' fill="{colour}"/>',
            _text(BARS_X + length + 6, y + 10, label, style),
        ]
    return shapes


def draw(rows: Sequence[Row], title: str) -> str:
    pitch = len(CONTESTANTS) * BAR_PITCH + GROUP_GAP
    height = TOP + len(rows) * pitch - GROUP_GAP + 4
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
            f' viewBox="0 0 {WIDTH} {height}" role="img" fill="{TEXT}"'
            ' font-family="system-ui, sans-serif" font-size="11">',
            f"<title>{escape(title)}</title>",
            _text(8, 18, title, ' font-size="13"'),
            *(shape for i, row in enumerate(rows) for shape in _group(row, TOP + i * pitch)),
            "</svg>\n",
        ]
    )
