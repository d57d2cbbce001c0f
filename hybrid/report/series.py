"""Error rates that vary with something: a swept setting, or the iterations of adaptation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from hybrid.report.blocks import Block, Cell, Figure, Table
from hybrid.report.charts import Bar, bar_chart, line_chart

BAR_COLOUR = "#aab4c2"
"""Neither family's, since the bars may be of both."""
Points = dict[float | str, list[float]]
"""At each value, the rate of each repeat: over seeds, or over folds."""


@dataclass(frozen=True)
class Series:
    title: str
    variable: str
    """Empty if runs are only repeated."""
    unit: str
    points: dict[str, Points]
    """By the name of the line."""
    ends_only: bool = False
    """True if the first and the last point say enough in print."""

    @property
    def caption(self) -> str:
        repeats = max(len(rates) for own in self.points.values() for rates in own.values())
        spread = f"; the mean and the range of {repeats} runs" if repeats > 1 else ""
        return f"{self.title}: {self.unit}{f' by {self.variable}' * bool(self.variable)}{spread}."

    def _each(self) -> Iterator[tuple[str, float | str, list[float]]]:
        return ((name, *point) for name, own in self.points.items() for point in own.items())

    def lines(self) -> Iterator[str]:
        yield self.caption
        width = max(map(len, self.points))
        for name, value, rates in self._each():
            if not self.ends_only or value in (0, len(self.points[name]) - 1):
                spread = f"  {min(rates):.2f} to {max(rates):.2f}" if len(rates) > 1 else ""
                yield f"  {name:<{width}}  {value:>6}  {fmean(rates):6.2f}{spread}"

    def _chart(self) -> str:
        label = f"{self.unit} (%)"
        if any(isinstance(value, str) for _, value, _ in self._each()):
            bars = [
                Bar(f"{name} {value}".strip(), [(fmean(r), BAR_COLOUR)], (min(r), max(r)))
                for name, value, r in self._each()
            ]
            return bar_chart(bars, label, {})
        lines = {
            name: sorted((float(x), fmean(r), min(r), max(r)) for x, r in own.items())
            for name, own in self.points.items()
        }
        return line_chart(lines, (self.variable, label))

    def figure(self) -> Figure:
        return Figure(f"{self.unit} {self.variable} {self.title}", self.caption, self._chart())

    def rows(self) -> Iterator[dict[str, Cell]]:
        plot: dict[str, Cell] = {"Plot": self.title, "Rate": self.unit, "By": self.variable}
        for line, value, rates in self._each():
            spread = {"Mean": fmean(rates), "Lowest": min(rates), "Highest": max(rates)}
            yield plot | {"Line": line, "Value": value, **spread}


def plots(name: str, every: Sequence[Series]) -> list[Block]:
    rows = [row for series in every for row in series.rows()]
    table = Table(name, "The points of these plots.", rows, shown=0)
    return [*(series.figure() for series in every), table] if every else []
