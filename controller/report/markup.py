"""The elements that the page is built from. Every plain string in them is text."""

import itertools
from collections.abc import Iterable, Sequence

from sim.drawing.markup import Markup, data_address, svg, tag

__all__ = [
    "MOST_ROWS",
    "Markup",
    "cut",
    "data_address",
    "facts",
    "figure",
    "note",
    "svg",
    "table",
    "tag",
]

MOST_ROWS = 200
_MOST_COLUMNS = 12
_LONGEST_TEXT = 300


def figure(title: str, *content: str) -> Markup:
    return tag("figure", tag("figcaption", cut(title)), *content)


def note(text: str) -> Markup:
    return tag("p", text, class_="note")


def table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> Markup:
    """Of bounded size, whatever it is given."""

    def row(cell: str, texts: Iterable[object]) -> Markup:
        shown = itertools.islice(texts, _MOST_COLUMNS)
        return tag("tr", *(tag(cell, cut(str(text))) for text in shown))

    body = tag("table", row("th", columns), *(row("td", each) for each in rows[:MOST_ROWS]))
    left_out = len(rows) - MOST_ROWS
    more = note(f"And {left_out:,} more.") if left_out > 0 else ""
    return figure(title, tag("div", body, class_="scroll"), more if rows else note("None yet."))


def facts(pairs: dict[str, str]) -> Markup:
    items = (tag("div", tag("dt", name), tag("dd", value)) for name, value in pairs.items())
    return tag("dl", *items)


def cut(text: str, longest: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"
