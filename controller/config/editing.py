"""Setting keys in the text of a config, while keeping every other character of it."""

import json
import re
import textwrap
from collections.abc import Mapping
from typing import Any

import yaml

_INDENT = 2


def with_settings(text: str, section: str, settings: Mapping[str, Any], *, replace: bool) -> str:
    """A key that is already there keeps its value, unless `replace`. Raises `yaml.YAMLError`."""
    if settings and _entry(yaml.compose(text, yaml.BaseLoader), section) is None:
        text = f"{text.rstrip()}\n{section}:\n"
    for key, value in reversed(list(settings.items())):  # Each new key goes first.
        heading = _entry(yaml.compose(text, yaml.BaseLoader), section)
        assert heading is not None
        if (entry := _entry(heading[1], key)) is None:
            text = _inserted(text, *heading, key, value)
        elif replace:
            text = _replaced(text, *entry, value)
    return text


def _entry(mapping: yaml.Node | None, key: str) -> tuple[yaml.Node, yaml.Node] | None:
    entries = mapping.value if isinstance(mapping, yaml.MappingNode) else []
    return next((entry for entry in entries if entry[0].value == key), None)


def _inserted(text: str, heading: yaml.Node, body: yaml.Node, key: str, value: Any) -> str:
    if isinstance(body, yaml.MappingNode) and body.flow_style:
        at = text.index("{", body.start_mark.index) + 1
        return f"{text[:at]}{key}: {_inline(value)}, {text[at:]}"
    if isinstance(body, yaml.MappingNode):
        indent = body.value[0][0].start_mark.column
    else:  # The section is empty, and may say so with `null`.
        indent = heading.start_mark.column + _INDENT
        text = text[: body.start_mark.index] + text[body.end_mark.index :]
    spelt = f"|\n{_block(value, indent)}" if _is_multiline(value) else f"{_inline(value)}\n"
    at = text.index("\n", heading.end_mark.index) + 1
    return f"{text[:at]}{' ' * indent}{key}: {spelt}{text[at:]}"


def _replaced(text: str, key: yaml.Node, old: yaml.Node, value: Any) -> str:
    start, end = old.start_mark.index, old.end_mark.index
    if isinstance(old, yaml.ScalarNode) and old.style == "|" and _is_multiline(value):
        start = text.index("\n", start) + 1  # A comment may follow the bar.
        return text[:start] + _block(value, key.start_mark.column) + text[end:]
    return f"{text[:start].rstrip(' ')} {_inline(value)}{text[end:]}"


def _is_multiline(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value


def _block(lines: str, key_indent: int) -> str:
    return textwrap.indent(lines.rstrip("\n"), " " * (key_indent + _INDENT)) + "\n"


def _inline(value: Any) -> str:
    is_word = isinstance(value, str) and re.fullmatch("[a-z][a-z-]*", value) and value != "null"
    return str(value) if is_word else json.dumps(value, ensure_ascii=False)
