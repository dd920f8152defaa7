"""The report as Markdown, and its chart as SVG."""

import html
import re

WIDTH, HEIGHT = 720, 320
LEFT, RIGHT, TOP, BOTTOM = 70, 670, 50, 280


def markdown(prices, tests):
    days, closes = list(prices.closes), list(prices.closes.values())
    results = "\n".join(
        f"| {t.question} | {t.test} | {t.statistic:.3f} | {t.p_value:.3g} "
        f"| {'yes' if t.p_value < 0.05 else 'not shown'} |"
        for t in tests
    )
    return f"""\
# Market report: {_plain(prices.symbol)}

Closing prices are from the column "{_plain(prices.column)}". Rows dropped as unusable: {prices.dropped}.

![Closing prices](chart.svg)

| From | To | Days | First | Last | Change | Low | High |
|---|---|---|---|---|---|---|---|
| {days[0]} | {days[-1]} | {len(days)} | {closes[0]:.2f} | {closes[-1]:.2f} \
| {closes[-1] / closes[0] - 1:+.1%} | {min(closes):.2f} | {max(closes):.2f} |

## Tests on daily log returns

| Question | Test | Statistic | p | At the 5% level |
|---|---|---|---|---|
{results}
"""


def chart(prices):
    first, last = min(prices.closes), max(prices.closes)
    low, high = min(prices.closes.values()), max(prices.closes.values())

    def x(day):
        return round(LEFT + (RIGHT - LEFT) * (day - first) / (last - first), 1)

    def y(price):
        return round(BOTTOM - (BOTTOM - TOP) * (price - low) / (high - low), 1)

    axes = []
    for quarter in range(5):
        price, day = low + (high - low) * quarter / 4, first + (last - first) * quarter / 4
        axes += [
            f'<path d="M{LEFT} {y(price)}H{RIGHT}" stroke="#ddd"/>',
            f'<text x="{LEFT - 8}" y="{y(price)}" dy="4" text-anchor="end">{price:.2f}</text>',
            f'<text x="{x(day)}" y="{BOTTOM + 22}" text-anchor="middle">{day}</text>',
        ]
    points = " ".join(f"{x(day)},{y(price)}" for day, price in prices.closes.items())
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" \
font-size="12" fill="#444">
<rect width="100%" height="100%" fill="white"/>
<text x="{LEFT}" y="28" font-size="16">{html.escape(prices.symbol)} closing prices</text>
{"".join(axes)}
<polyline points="{points}" fill="none" stroke="#1f6feb" stroke-width="1.5"/>
</svg>
"""


def _plain(text):
    """Names come from outside, so they must not be read as Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>&]", r"\\\g<0>", " ".join(text.split()))
