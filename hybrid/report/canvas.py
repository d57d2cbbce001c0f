"""A few shapes of SVG. Words stay text, in the reader's fonts, so that any script shows."""

from dataclasses import dataclass
from math import ceil, floor, log10
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

INK, MUTED, RULE = "#1c2430", "#5b6675", "#dfe3e8"
FAMILY_COLOURS = {"gmm": "#5596d2", "nnet": "#ee9d3f"}
FONT_SIZE = 13


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """An estimate, on the wide side."""
    return size * sum(
        1 if east_asian_width(c) in "WF" else 0.8 if c.isupper() or c in "mw" else 0.55
        for c in text
    )


def shortened(text: str, room: float) -> str:
    """Long names tend to differ at their ends, so the middle goes."""
    kept, short = min(len(text) // 2, 40), text
    while kept > 1 and text_width(short) > room:
        kept -= 1
        short = f"{text[:kept]}…{text[-kept:]}"
    return short


@dataclass(frozen=True)
class Axis:
    """Takes values between the outer ticks to places between `start` and `stop`."""

    ticks: list[float]
    start: float
    stop: float

    @classmethod
    def covering(
        cls, low: float, high: float, start: float, stop: float, least_step: float = 0
    ) -> "Axis":
        """Ticks fall on multiples of 1, 2 or 5 times a power of ten."""
        high = high if high > low else low + 1
        rough = max((high - low) / max(abs(stop - start) / 50, 3), least_step)
        power = 10.0 ** floor(log10(rough))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= rough)
        ticks = [round(n * step, 9) for n in range(floor(low / step), ceil(high / step) + 1)]
        return cls(ticks, start, stop)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.stop - self.start)


class Canvas:
    def __init__(self, width: float, height: float, title: str) -> None:
        self._root = Element(
            "svg",
            {"font-family": "Helvetica, Arial, sans-serif", "font-size": str(FONT_SIZE)},
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width:g} {height:g}",
            width=f"{width:g}",
            height=f"{height:g}",
            fill=INK,
        )
        self._root.set("aria-label", title)

    def add(self, tag: str, hint: str = "", **attributes: str | float) -> Element:
        """`hint` shows under the pointer."""
        written = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
            for name, value in attributes.items()
        }
        element = SubElement(self._root, tag, written)
        if hint:
            SubElement(element, "title").text = hint
        return element

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str = RULE) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour)

    def text(
        self, x: float, y: float, text: str, anchor: str = "middle", **style: str | float
    ) -> None:
        """`y` is the middle of the line."""
        self.add("text", "", x=x, y=y + 4.5, text_anchor=anchor, **style).text = text

    def x_axis(self, axis: Axis, top: float, bottom: float, label: str) -> None:
        for tick in axis.ticks:
            self.line(axis(tick), top, axis(tick), bottom)
            self.text(axis(tick), bottom + 11, f"{tick:g}", fill=MUTED)
        self.text((axis.start + axis.stop) / 2, bottom + 29, label, fill=MUTED)

    def y_axis(self, axis: Axis, left: float, right: float, label: str) -> None:
        for tick in axis.ticks:
            self.line(left, axis(tick), right, axis(tick))
            self.text(left - 6, axis(tick), f"{tick:g}", "end", fill=MUTED)
        self.text(-(axis.start + axis.stop) / 2, 8, label, fill=MUTED, transform="rotate(-90)")

    def legend(self, right: float, colours: dict[str, str]) -> None:
        """Along the top, ending at `right`."""
        left = right - sum(text_width(name) + 24 for name in colours)
        for name, colour in colours.items():
            self.add("rect", x=left + 9, y=5, width=10, height=10, rx=2, fill=colour)
            self.text(left + 24, 10, name, "start")
            left += text_width(name) + 24

    def svg(self) -> str:
        return tostring(self._root, encoding="unicode")
