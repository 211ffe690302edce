"""HTML and SVG in which every plain string is text, whoever wrote it."""

import base64
import html

from firmware_protocol.errors import printable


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


def box(x: float, y: float, width: float, height: float, style: str) -> Markup:
    """A rounded rectangle. The report's style sheet has the colours of each `style`."""
    return tag("rect", x=x, y=y, width=max(width, 0.0), height=height, rx=3, class_=style)


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _spell(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def _escape(text: str) -> str:
    return html.escape(text if text.isprintable() else printable(text))
