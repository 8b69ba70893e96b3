"""Draws figures as pairs of bars, each pair scaled to its longer one."""

from html import escape

WIDTH = 760
BAR = 14
ROW = 62
LONGEST = 440


def draw(figures):
    """Return the chart of some figures as SVG."""
    parts = []
    for row, figure in enumerate(figures):
        top = 14 + row * ROW
        share = figure.value if figure.comparison == "at most" else 1 / figure.value
        parts.append(f'<text x="16" y="{top + 12}" font-weight="600">{escape(figure.measure.replace("`", ""))}</text>')
        bars = [(share, "#1a7f64", f"Parley: {figure.ours}"), (1, "#a8b0b9", figure.beside)]
        for place, (size, colour, label) in enumerate(bars):
            y = top + 19 + place * (BAR + 2)
            length = max(LONGEST * size / max(share, 1), 1)
            parts.append(f'<rect x="16" y="{y}" width="{length:.0f}" height="{BAR}" fill="{colour}"/>')
            parts.append(f'<text x="{length + 22:.0f}" y="{y + 11}" font-size="12">{escape(label)}</text>')
    height = len(figures) * ROW + 20
    style = 'font-family="sans-serif" font-size="13" fill="#1f2328"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" {style}>'
    return "\n".join((head, f'<rect width="{WIDTH}" height="{height}" fill="white"/>', *parts, "</svg>\n"))
