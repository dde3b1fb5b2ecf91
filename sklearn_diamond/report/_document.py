"""The parts that a report is made of, whatever its format. All their text is plain text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)  # the others hold numbers, and align right


@dataclass(frozen=True)
class Plot:
    caption: str
    draw: Callable[[Any], Any]  # draws a Display on the given axes, and returns it


Block = str | Table | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
    question: str = ""
