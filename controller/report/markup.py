"""HTML and SVG in which every plain string is text, whoever wrote it."""

import base64
import html
import itertools
from collections.abc import Iterable, Sequence

from firmware_protocol.errors import printable

MOST_ROWS = 200
_MOST_COLUMNS = 12
_LONGEST_TEXT = 300


class Markup(str):
    """What this module built, and so needs no more escaping."""


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    """An element. Write `class_` for class, and `stroke_width` for stroke-width."""
    spelt = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escape(_spell(value))}"'
        for key, value in attributes.items()
    )
    if name in ("img", "input", "meta"):
        return Markup(f"<{name}{spelt}>")
    inside = "".join(each if isinstance(each, Markup) else _escape(each) for each in children)
    return Markup(f"<{name}{spelt}>{inside}</{name}>")


def svg(width: float, height: float, label: str, *shapes: str) -> Markup:
    return tag("svg", *shapes, viewBox=f"0 0 {width:g} {height:g}", role="img", aria_label=label)


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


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


def _spell(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def _escape(text: str) -> str:
    return html.escape(text if text.isprintable() else printable(text))
