"""YAML as a person means it, remembering where each key was written.

Scalars stay text until the setting's own type converts them, so `1e-3` is a number where a number
belongs, and `no` or `0043` is kept as typed where a name belongs.
"""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from firmware_protocol.errors import BadInput
from firmware_protocol.files import read_limited

MAX_FILE_BYTES = 5_000_000
MAX_DEPTH = 20
MAX_VALUES = 10_000
MAX_CHARACTERS = 5_000_000

Key = tuple[str, ...]
Model = TypeVar("Model", bound=BaseModel)


class Unquoted(str):
    """A scalar written without quotes, which may stand for a number or a truth value."""


@dataclass
class Document:
    source: str
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[Key, str] = field(default_factory=dict)
    values_read: int = 0
    characters_read: int = 0

    @classmethod
    def read(cls, path: Path) -> "Document":
        document = cls(str(path))
        values = document._parse(read_yaml_bytes(path), (), origin=None)
        if not isinstance(values, dict):
            raise BadInput(
                f"{path} holds no settings. It should start with a key such as 'world:'."
            )
        document.values = values
        return document

    def override(self, assignment: str) -> Key:
        """Apply one `dotted.key=value`."""
        dotted, equals, text = assignment.partition("=")
        key = tuple(part.strip() for part in dotted.split("."))
        if not equals or not all(key) or len(key) > MAX_DEPTH:
            raise BadInput(f"--set takes KEY=VALUE, such as learner.beta=0.8, not {assignment!r}.")
        section = self.values
        for depth, name in enumerate(key[:-1], 1):
            if section.get(name) is None:
                section[name] = {}
                self.origins[key[:depth]] = "the command line"
            section = section[name]
            if not isinstance(section, dict):
                raise self.error(key[:depth], f"is a single value, so it has no key {key[depth]!r}")
        self.origins[key] = "the command line"
        section[key[-1]] = self._parse(text.encode(errors="replace"), key, "the command line")
        return key

    def validate(self, model: type[Model], values: Any, section: Key = ()) -> Model:
        try:
            return model.model_validate({} if values is None else values)
        except ValidationError as invalid:
            # A misspelt key explains any other complaint, so it goes first.
            problem = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = (*section, *(part for part in problem["loc"] if isinstance(part, str)))
        if problem["type"] == "extra_forbidden":
            raise self.error(key, f"there is no such key. {suggest(key[-1], keys_of(model))}")
        if problem["type"] == "value_error":
            raise self.error(key, str(problem["ctx"]["error"]))
        if problem["type"] == "model_type":
            raise self.error(key, f"should hold keys such as {', '.join(keys_of(model))}")
        wanted = problem["msg"].removeprefix("Input ")
        given = "nothing" if problem["input"] is None else f"{str(problem['input'])[:60]!r}"
        raise self.error(key, f"{wanted}, but is {given}")

    def error(self, key: Key, problem: str) -> BadInput:
        known = (key[:depth] for depth in range(len(key), 0, -1) if key[:depth] in self.origins)
        where = self.origins.get(next(known, ()), self.source)
        stop = "" if problem.endswith((".", "?")) else "."
        return BadInput(f"In {where}: {'.'.join(key)[:200]}: {problem}{stop}")

    def _parse(self, content: bytes, key: Key, origin: str | None) -> Any:
        try:
            self._check_events(content, origin)
            return self._convert(yaml.compose(content, yaml.BaseLoader), key, origin)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            problem = f"this is not YAML: {error.problem}.{_advice(content.splitlines(), line)}"
            if origin:
                raise self.error(key, f"{problem} If it is text, put it in quotes.") from None
            raise BadInput(f"In {self._place(line, origin)}: {problem}") from None
        except yaml.YAMLError:
            raise BadInput(f"{origin or self.source} is not text. Save it as UTF-8.") from None

    def _place(self, line: int, origin: str | None) -> str:
        return origin or f"{self.source}, line {line + 1}"

    def _check_events(self, content: bytes, origin: str | None) -> None:
        """Look before composing, which recurses as deep as the file nests, and drops tags."""
        depth = 0
        for count, event in enumerate(yaml.parse(content, yaml.BaseLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._check_limits(depth, count // 2)
            if (getattr(event, "tag", None) or "").startswith("!"):
                place = self._place(event.start_mark.line if event.start_mark else 0, origin)
                raise BadInput(
                    f"In {place}: YAML would drop the word that starts with '!'. "
                    "In an expression write 'not', and put text in quotes."
                )

    def _check_limits(self, depth: int, values: int) -> None:
        if depth > MAX_DEPTH or values > MAX_VALUES or self.characters_read > MAX_CHARACTERS:
            raise BadInput(
                f"{self.source} is past the limit of {MAX_VALUES:,} values and {MAX_CHARACTERS:,} "
                f"characters, nested {MAX_DEPTH} deep, with aliases expanded."
            )

    def _convert(self, node: yaml.Node | None, key: Key, origin: str | None) -> Any:
        self.values_read += 1
        self.characters_read += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        self._check_limits(len(key), self.values_read)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(v, (*key, str(i)), origin) for i, v in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for name_node, value_node in node.value:
                name = name_node.value if isinstance(name_node, yaml.ScalarNode) else "?"
                self.characters_read += len(name)
                self.origins[*key, name] = self._place(name_node.start_mark.line, origin)
                if name in mapping:
                    raise self.error((*key, name), "this key is given twice. Keep one of them")
                mapping[name] = self._convert(value_node, (*key, name), origin)
            return mapping
        if isinstance(node, yaml.ScalarNode) and node.style:
            return node.value
        if node is None or node.value.lower() in ("", "~", "null"):
            return None
        return Unquoted(node.value)


def read_yaml_bytes(path: Path) -> bytes:
    """Without what nobody can see and YAML refuses: trailing tabs, and a web page's hard spaces."""
    content = read_limited(path, MAX_FILE_BYTES).replace("\N{NO-BREAK SPACE}".encode(), b" ")
    return b"\n".join(line.rstrip(b" \t") for line in content.splitlines())


def _advice(lines: list[bytes], failing: int) -> str:
    if b"\t" in b"".join(lines[failing : failing + 1]):
        return " Use spaces, not tabs."
    above = [line for line in lines[:failing] if line and not line.startswith(b"#")]
    if above and not any(b":" in line for line in above):
        return " If the text above it is a title, start that with #."
    return ""


def keys_of(model: type[BaseModel]) -> list[str]:
    return [info.alias or name for name, info in model.model_fields.items()]


def suggest(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    if close := difflib.get_close_matches(word.lower()[:100], choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The choices are {', '.join(choices)}." if choices else "This section takes none."
