"""Bars, points and curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from math import isfinite

from hybrid.report.canvas import INK, MUTED, Axis, Canvas, shortened, text_width

WIDTH, HEIGHT, ROW = 440, 300, 26
LEFT, TOP, BOTTOM = 56, 26, 40
ACROSS, UP = (LEFT, WIDTH - 20), (HEIGHT - BOTTOM, TOP)
LINE_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"
Box = tuple[float, float, float]
"""The left, the right and the height on the page of a line of text."""


@dataclass(frozen=True)
class Bar:
    label: str
    parts: Sequence[tuple[float, str]]
    """The length and the colour of each, end to end."""
    interval: tuple[float, float] | None = None

    @property
    def total(self) -> float:
        return sum(length for length, _ in self.parts)

    @property
    def reach(self) -> float:
        return max([self.total, *(self.interval or ())])


@dataclass(frozen=True)
class Point:
    label: str
    x: float
    y: float
    colour: str


def bar_chart(bars: Sequence[Bar], label: str, legend: dict[str, str], decimals: int = 2) -> str:
    top = TOP if legend else 4
    bottom, names = top + ROW * len(bars), [shortened(bar.label, 140) for bar in bars]
    left, right = max(map(text_width, names)) + 12, WIDTH - 58
    canvas = Canvas(WIDTH, bottom + BOTTOM, label)
    x = Axis.covering(0, max(bar.reach for bar in bars), left, right, 10**-decimals)
    canvas.x_axis(x, top, bottom, label)
    canvas.legend(right, legend)
    for row, (bar, name) in enumerate(zip(bars, names, strict=True)):
        y, done = top + ROW * (row + 0.5), 0.0
        canvas.text(left - 8, y, name, "end")
        for length, colour in bar.parts:
            width = x(length) - left
            canvas.add("rect", bar.label, x=x(done), y=y - 8, width=width, height=16, fill=colour)
            done += length
        if bar.interval:
            low, high = map(x, bar.interval)
            canvas.line(low, y, high, y, INK)
            for end in (low, high):
                canvas.line(end, y - 4, end, y + 4, INK)
        canvas.text(WIDTH - 4, y, f"{bar.total:.{decimals}f}", "end")
    return canvas.svg()


def _places(x: float, y: float, width: float) -> Iterator[Box]:
    for rise in (0, -12, 12):
        yield x + 8, x + 8 + width, y + rise
        yield x - 8 - width, x - 8, y + rise
    for rise in (-14, 14):
        yield x - width / 2, x + width / 2, y + rise


def _name_points(canvas: Canvas, spots: list[tuple[str, float, float]]) -> None:
    """A name that has no room is left to the pointer, and to the table."""
    taken: list[Box] = [(x - 5, x + 5, y) for _, x, y in spots]

    def is_free(box: Box) -> bool:
        left, right, y = box
        clash = any(left < b and a < right and abs(y - level) < 12 for a, b, level in taken)
        return left >= LEFT and right <= WIDTH and y < HEIGHT - BOTTOM and not clash

    for name, x, y in spots:
        if box := next(filter(is_free, _places(x, y, text_width(name))), None):
            canvas.text((box[0] + box[1]) / 2, box[2], name)
            taken.append(box)


def _plane(points: Sequence[Point], labels: tuple[str, str], x: Axis, y: Axis) -> Canvas:
    canvas = Canvas(WIDTH, HEIGHT, f"{labels[1]} against {labels[0]}")
    canvas.x_axis(x, y.stop, y.start, labels[0])
    canvas.y_axis(y, x.start, x.stop, labels[1])
    radius, opacity = (5, "0.9") if len(points) <= 50 else (3, "0.45")
    for p in points:
        canvas.add(
            "circle", p.label, cx=x(p.x), cy=y(p.y), r=radius, fill=p.colour, opacity=opacity
        )
    return canvas


def scatter_chart(points: Sequence[Point], labels: tuple[str, str], legend: dict[str, str]) -> str:
    x = Axis.covering(0, max(point.x for point in points), *ACROSS)
    y = Axis.covering(0, max(point.y for point in points), *UP)
    canvas = _plane(points, labels, x, y)
    canvas.legend(x.stop, legend)
    _name_points(canvas, [(p.label, x(p.x), y(p.y)) for p in sorted(points, key=lambda p: p.y)])
    return canvas.svg()


def paired_chart(points: Sequence[Point], labels: tuple[str, str], legend: dict[str, str]) -> str:
    """Two measures of the same things, with the line on which they are equal."""
    x = Axis.covering(0, max(max(point.x, point.y) for point in points), *ACROSS)
    y = Axis(x.ticks, *UP)
    canvas = _plane(points, labels, x, y)
    canvas.legend(x.stop, legend)
    canvas.line(x.start, y.start, x.stop, y.stop, MUTED)
    return canvas.svg()


def curve_chart(values: Sequence[float], labels: tuple[str, str], colour: str) -> str:
    """Small, so that many can sit side by side. The first value is that of step 1."""
    width, height = 290, 180
    steps = [(step, value) for step, value in enumerate(values, 1) if isfinite(value)]
    heights = [value for _, value in steps] or [0]
    canvas = Canvas(width, height, f"{labels[1]} against {labels[0]}")
    x = Axis.covering(0, len(values), LEFT + 6, width - 14, least_step=1)
    y = Axis.covering(min(heights), max(heights), height - BOTTOM, 10, least_step=0.01)
    canvas.x_axis(x, y.stop, y.start, labels[0])
    canvas.y_axis(y, x.start, x.stop, labels[1])
    path = " ".join(f"{x(step):.1f},{y(value):.1f}" for step, value in steps)
    canvas.add("polyline", points=path, fill="none", stroke=colour, stroke_width=2)
    for step, value in steps[-1:]:
        canvas.add("circle", f"{value:.3f}", cx=x(step), cy=y(value), r=3, fill=colour)
    return canvas.svg()


def line_chart(
    lines: dict[str, list[tuple[float, float, float, float]]], labels: tuple[str, str]
) -> str:
    """Each line's points have a place, a height, and the two ends of a range."""
    places, _, lows, highs = zip(*(point for line in lines.values() for point in line), strict=True)
    names = [shortened(name, 160) for name in lines]
    height = max(HEIGHT, 16 * len(names) + 16)
    canvas = Canvas(WIDTH, height, f"{labels[1]} against {labels[0]}")
    right, is_whole = WIDTH - max(map(text_width, names)) - 44, all(p == int(p) for p in places)
    x = Axis.covering(min(places), max(places), LEFT + 6, right, 1 if is_whole else 1e-6)
    y = Axis.covering(min(lows), max(highs), height - BOTTOM, 10, least_step=0.01)
    canvas.x_axis(x, y.stop, y.start, labels[0])
    canvas.y_axis(y, x.start, x.stop, labels[1])
    styles = cycle(product(("none", "5 3", "1 3"), LINE_COLOURS))
    for row, (name, line) in enumerate(zip(names, lines.values(), strict=True)):
        # Side by side, so that no range hides another.
        aside = min(3, 14 / len(lines)) * (row - (len(lines) - 1) / 2)
        dashes, colour = next(styles)
        stroke = {"fill": "none", "stroke": colour, "stroke_width": "2", "stroke_dasharray": dashes}
        path = " ".join(f"{x(place) + aside:.1f},{y(rate):.1f}" for place, rate, _, _ in line)
        canvas.add("polyline", points=path, **stroke)
        for place, rate, low, high in line:
            canvas.line(at := x(place) + aside, y(low), at, y(high), colour)
            canvas.add("circle", f"{name}: {rate:.2f}", cx=at, cy=y(rate), r=3, fill=colour)
        level = 16 + 16 * row
        canvas.add(
            "polyline", points=f"{right + 16:.1f},{level} {right + 34:.1f},{level}", **stroke
        )
        canvas.text(right + 40, level, name, "start")
    return canvas.svg()
