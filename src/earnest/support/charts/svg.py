"""A chart as SVG: shapes and text, with no script, style sheet or link."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from earnest.support.charts.data import Chart
from earnest.support.text import clip, visible

WIDTH = 720

# Okabe and Ito's palette, whose colours stay apart for most kinds of colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000", "#f0e442")
_MARGIN = 16
_CHAR_WIDTH = 7
_LINE_HEIGHT = 20
_LONGEST_LABEL = 30
_PLOT_HEIGHT = 280


@dataclass(frozen=True)
class _Scale:
    """Maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(self.start + share * (self.end - self.start), 1)


def svg(chart: Chart) -> str:
    heading = [_text(_MARGIN, 26, clip(chart.title, 80), 'font-size="15" font-weight="bold"')]
    top = 44
    if len(chart.series) > 1:
        heading += _legend(chart, top)
        top += _LINE_HEIGHT * math.ceil(len(chart.series) / 3) + 8
    shapes, height = _bars(chart, top) if chart.kind == "bar" else _lines(chart, top)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            f'viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" font-size="12" fill="#222">',
            f"<title>{_escaped(chart.title)}</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *heading,
            *shapes,
            "</svg>\n",
        ]
    )


def _legend(chart: Chart, top: int) -> Iterator[str]:
    for place, (name, colour) in enumerate(zip(chart.series, _COLOURS, strict=False)):
        x, y = _MARGIN + place % 3 * 230, top + place // 3 * _LINE_HEIGHT
        yield f'<rect x="{x}" y="{y}" width="12" height="12" fill="{colour}"/>'
        yield _text(x + 18, y + 10, clip(name, _LONGEST_LABEL))


def _bars(chart: Chart, top: int) -> tuple[list[str], int]:
    """Bars lie on their side, so that labels can be read. Each starts at zero and ends in its figure."""
    values = _values(chart)
    labels = [clip(label, _LONGEST_LABEL) for label in chart.labels]
    left = _MARGIN + _width(labels) + 8
    right = WIDTH - _MARGIN - _width(list(map(_figure, values))) - 6
    scale = _Scale(min(0, *values), max(0, *values) or (0 if min(values) else 1), left, right)
    shapes, y, zero = [], top, scale(0)
    for place, label in enumerate(labels):
        middle = y + _LINE_HEIGHT * len(chart.series) // 2
        shapes.append(_text(left - 8, middle + 3, label, 'text-anchor="end"'))
        for series, colour in zip(chart.series.values(), _COLOURS, strict=False):
            value = series[place]
            if value is not None:
                start, end = sorted((zero, scale(value)))
                tip = _tip(chart.labels[place], value)
                box = f'x="{start}" y="{y}" width="{end - start:.1f}" height="17"'
                shapes.append(f'<rect {box} fill="{colour}">{tip}</rect>')
                shapes.append(_text(end + 6, y + 13, _figure(value)))
            y += _LINE_HEIGHT
        y += 6
    shapes.append(f'<path d="M{zero} {top - 4}V{y - 4}" stroke="#222"/>')
    return shapes, y + _MARGIN


def _lines(chart: Chart, top: int) -> tuple[list[str], int]:
    ticks = _ticks(_values(chart))
    left, bottom = _MARGIN + _width(list(map(_figure, ticks))) + 8, top + _PLOT_HEIGHT
    across = _Scale(min(chart.positions), max(chart.positions), left + 30, WIDTH - 70)
    up = _Scale(ticks[0], ticks[-1], bottom, top + 6)
    shapes = []
    for tick in ticks:
        shapes.append(f'<path d="M{left} {up(tick)}H{WIDTH - _MARGIN}" stroke="#ddd"/>')
        shapes.append(_text(left - 8, up(tick) + 4, _figure(tick), 'text-anchor="end"'))

    order = sorted(range(len(chart.labels)), key=chart.positions.__getitem__)
    free_from = 0.0
    for place in order:  # A label is left out where it would run into the one before.
        x, label = across(chart.positions[place]), clip(chart.labels[place], 19)
        half = _width([label]) / 2
        if x - half >= free_from:
            shapes.append(_text(x, bottom + _LINE_HEIGHT, label, 'text-anchor="middle"'))
            free_from = x + half + 12

    radius = 3 if len(order) <= 60 else 1.5
    for series, colour in zip(chart.series.values(), _COLOURS, strict=False):
        path, pen = [], "M"
        for place in order:
            value = series[place]
            if value is None:
                pen = "M"
                continue
            x, y, tip = across(chart.positions[place]), up(value), _tip(chart.labels[place], value)
            shapes.append(f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{colour}">{tip}</circle>')
            path.append(f"{pen}{x} {y}")
            pen = "L"
        shapes.append(f'<path d="{"".join(path)}" fill="none" stroke="{colour}" stroke-width="2"/>')
    return shapes, bottom + _LINE_HEIGHT + _MARGIN


def _ticks(values: list[float]) -> list[float]:
    """Round numbers that span these values."""
    low, high = min(values), max(values)
    rough = max((high - low) / 5 or abs(high) or 1, abs(high) * 1e-9, 1e-100)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
    return [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _values(chart: Chart) -> list[float]:
    return [value for series in chart.series.values() for value in series if value is not None]


def _figure(value: float) -> str:
    if 1 <= abs(value) < 1e15:
        return f"{value:,.2f}".rstrip("0").removesuffix(".")
    return f"{value:.4g}"


def _width(texts: list[str]) -> int:
    return _CHAR_WIDTH * max(map(len, texts))


def _tip(label: str, value: float) -> str:
    return f"<title>{_escaped(label)}: {value}</title>"


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    return escape(visible(text))
