"""A stacked bar chart as SVG, on its own background so that it reads on a light page and a dark one."""

COLOURS = ("#2b7bba", "#a9cfe8", "#b2abd2", "#d7301f", "#7f0000", "#fdae61")
INKS = ("#fff", "#1f2328", "#1f2328", "#fff", "#fff", "#1f2328")
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 760, 215, 20, 78, 20, 12


def _text(x, y, text, more=""):
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{text}</text>'


def _box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def stacked_bars(title, legend, groups):
    """`groups` is {name: {bar's name: a count for each entry of the legend}}."""
    parts = [_text(20, 30, title, 'font-size="16" font-weight="600"')]
    for i, (label, colour) in enumerate(zip(legend, COLOURS, strict=True)):
        parts += [_box(20 + 122 * i, 46, 14, 14, colour), _text(40 + 122 * i, 58, label)]
    unit = (WIDTH - LEFT - RIGHT) / max(sum(counts) for bars in groups.values() for counts in bars.values())
    y = TOP
    for group, bars in groups.items():
        parts.append(_text(20, y + 15, group, 'font-weight="600"'))
        for name, counts in bars.items():
            parts.append(_text(LEFT - 8, y + 15, name, 'text-anchor="end" fill="#59636e"'))
            x = LEFT
            for count, colour, ink in zip(counts, COLOURS, INKS, strict=True):
                if count:
                    parts.append(_box(x, y, count * unit - 1, BAR, colour))
                    parts.append(
                        _text(x + count * unit / 2, y + 15, count, f'text-anchor="middle" fill="{ink}"')
                    )
                x += count * unit
            y += BAR + 2
        y += GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {y + 6}"',
            ' role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">',
            f'<title>{title}</title><rect width="100%" height="100%" rx="8" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
