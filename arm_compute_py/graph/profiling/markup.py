"""HTML and SVG as trees, so that a layer's name can only ever be text, and the axes of charts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from xml.etree.ElementTree import Element

WIDTH = 1100
LEFT, RIGHT, TOP, BOTTOM = 68, 22, 14, 46
MOST_TICKS = 8
# Of the captions' font.
CHARACTER_WIDTH = 6.7


def tag(name: str, /, *children: Element, text: object = None, **attributes: object) -> Element:
    """An attribute's underscores are hyphens, and `kind` is its class."""
    spelled = {
        "class" if key == "kind" else key.replace("_", "-"): f"{value:.2f}" if isinstance(value, float) else str(value)
        for key, value in attributes.items()
    }
    element = Element(name, spelled)
    element.text = None if text is None else "".join(map(_visible, str(text)))
    element.extend(children)
    return element


def _visible(character: str) -> str:
    return character if character.isprintable() or character == "\n" else repr(character)[1:-1]


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    is_logarithmic: bool = False

    @classmethod
    def logarithmic(cls, title: str, *values: float) -> "Axis":
        return cls(title, min(values) / 1.5, max(values) * 1.5, is_logarithmic=True)

    def share(self, value: float) -> float:
        """How far along it the value lies."""
        warp: Callable[[float], float] = math.log10 if self.is_logarithmic else float
        return (warp(value) - warp(self.low)) / (warp(self.high) - warp(self.low))

    @property
    def ticks(self) -> list[float]:
        if self.is_logarithmic:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)))
            ticks = (digit * 10.0**power for power in powers for digit in ((1, 2, 5) if len(powers) < 5 else (1,)))
            return [tick for tick in ticks if self.low <= tick <= self.high]
        decade = 10.0 ** math.floor(math.log10(self.high / MOST_TICKS))
        step = next(decade * factor for factor in (1, 2, 5, 10) if self.high / (decade * factor) <= MOST_TICKS)
        return [step * count for count in range(int(self.high / step + 1e-9) + 1)]


class Chart:
    def __init__(self, name: str, across: Axis, up: Axis, height: int) -> None:
        self.across, self.up, self._height = across, up, height
        self.svg = tag("svg", viewBox=f"0 0 {WIDTH} {height}", role="img", aria_label=name)
        for tick in across.ticks:
            self.line((tick, up.low), (tick, up.high), "grid")
            self.add(tag("text", text=f"{tick:,g}", x=self.x(tick), y=height - BOTTOM + 18, text_anchor="middle"))
        for tick in up.ticks:
            self.line((across.low, tick), (across.high, tick), "grid")
            self.add(tag("text", text=f"{tick:,g}", x=LEFT - 8, y=self.y(tick) + 4, text_anchor="end"))
        self.add(tag("text", text=across.title, x=(LEFT + WIDTH - RIGHT) / 2, y=height - 6, text_anchor="middle"))
        turn = f"translate(14 {(TOP + height - BOTTOM) / 2}) rotate(-90)"
        self.add(tag("text", text=up.title, transform=turn, text_anchor="middle"))

    def x(self, value: float) -> float:
        return LEFT + self.across.share(value) * (WIDTH - LEFT - RIGHT)

    def y(self, value: float) -> float:
        return self._height - BOTTOM - self.up.share(value) * (self._height - TOP - BOTTOM)

    def add(self, *elements: Element) -> None:
        self.svg.extend(elements)

    def line(self, start: tuple[float, float], end: tuple[float, float], kind: str) -> None:
        self.add(tag("line", x1=self.x(start[0]), y1=self.y(start[1]), x2=self.x(end[0]), y2=self.y(end[1]), kind=kind))

    def box(self, across: tuple[float, float], up: tuple[float, float], kind: str, *captions: str) -> list[Element]:
        """With the first caption that fits. A box too thin for an outline has none."""
        (left, right), (bottom, top) = map(self.x, across), map(self.y, up)
        width, height = right - left, max(bottom - top, 1.0)
        kind += " outlined" if min(width, height) > 3 else ""
        shape = tag("rect", x=left, y=bottom - height, width=width, height=height, kind=kind)
        fitting = [text for text in captions if len(text) * CHARACTER_WIDTH + 5 < width and height > 16]
        return [shape, *(tag("text", text=text, x=left + 3, y=top + 12, kind="caption") for text in fitting[:1])]
