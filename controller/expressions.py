"""Arithmetic over one step of a robot, as a user writes it in a config.

Python's parser reads the text, and every name in it is resolved at once, so a misspelling is
refused before anything moves. What is left holds only numbers, and simpleeval evaluates it.
"""

import ast
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from simpleeval import DEFAULT_OPERATORS, SimpleEval  # type: ignore[import-untyped]

from controller.config.document import suggest
from firmware_protocol.description import Description, Readings

MAX_DEPTH = 50

# Each function, with the fewest and the most arguments that it takes.
_FUNCTIONS: dict[str, tuple[Any, int, float]] = {
    "abs": (abs, 1, 1),
    "min": (min, 2, math.inf),
    "max": (max, 2, math.inf),
    "round": (lambda value: float(round(value)), 1, 1),
    "hypot": (math.hypot, 2, math.inf),
    "atan2": (math.atan2, 2, 2),
} | {
    name: (getattr(math, name), 1, 1)
    for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "radians", "degrees")
}
_CONSTANTS = {"pi": math.pi, "true": 1.0, "false": 0.0}

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)

# Python's own power gives a complex number for the root of a negative one.
_OPERATORS = DEFAULT_OPERATORS | {ast.Pow: math.pow}

_SPELLING = "Write 'and', 'or' and 'not' in words, == to compare and ** for a power"


class BadExpression(ValueError):
    """What is wrong with an expression, for the caller to pin on its key."""


class Expression:
    """It may name the sensors, `last.SENSOR`, `action` and each of `variables`."""

    def __init__(self, source: str, robot: Description, variables: Sequence[str]) -> None:
        self.source = " ".join(line.strip() for line in source.splitlines()).strip()
        try:
            tree = ast.parse(self.source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise BadExpression(
                f"{self.source!r} is not an expression. {_SPELLING}, "
                'and sensor["two words"] for a name with spaces'
            ) from None
        self._tree = _Resolver(robot, ("action", *variables)).resolve(tree, depth=1)
        functions = {name: function for name, (function, *_) in _FUNCTIONS.items()}
        self._evaluator = SimpleEval(_OPERATORS, functions)

    def evaluate(self, last: Readings, readings: Readings, variables: Mapping[str, float]) -> float:
        """Raises ArithmeticError or ValueError where there is no finite result."""
        self._evaluator.names = {"last": last, "sensor": readings, **variables}
        value = float(self._evaluator.eval(self.source, self._tree))
        if not math.isfinite(value):
            raise ArithmeticError(f"the result is {value}")
        return value


class _Resolver:
    """Rebuilds a tree from the allowed kinds of node, with sensors and actions by number."""

    def __init__(self, robot: Description, variables: Sequence[str]) -> None:
        self.robot = robot
        self.variables = variables
        self.names = [sensor.name for sensor in robot.sensors]

    def resolve(self, node: ast.expr, depth: int) -> ast.expr:
        if depth > MAX_DEPTH:
            raise BadExpression(f"it is past the limit of {MAX_DEPTH} nested operations")

        def part(child: ast.expr) -> ast.expr:
            return self.resolve(child, depth + 1)

        match node:
            case ast.Constant(int() | float() as number):
                return ast.Constant(float(str(+number)))  # Too long a whole number gives inf.
            case ast.Name(name):
                return self._name(name)
            case ast.Attribute(ast.Name("sensor" | "last" as when), name) | ast.Subscript(
                ast.Name("sensor" | "last" as when), ast.Constant(str(name))
            ):
                return self._reading(when, name)
            case ast.UnaryOp(ast.USub() | ast.UAdd() | ast.Not() as operator, operand):
                return ast.UnaryOp(operator, part(operand))
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                return ast.BinOp(part(left), operator, part(right))
            case ast.BoolOp(operator, values):
                return ast.BoolOp(operator, list(map(part, values)))
            case ast.IfExp(test, body, otherwise):
                return ast.IfExp(part(test), part(body), part(otherwise))
            case ast.Compare(
                ast.Name() | ast.Attribute() | ast.Subscript() as left,
                [ast.In() | ast.NotIn() as op],
                [choices],
            ):
                listed = getattr(choices, "elts", None) or [choices]
                tests = [ast.Compare(left, [ast.Eq()], [choice]) for choice in listed]
                any_of = ast.BoolOp(ast.Or(), list(map(part, tests)))
                return any_of if isinstance(op, ast.In) else ast.UnaryOp(ast.Not(), any_of)
            case ast.Compare(ast.Name("action") as left, [op], [ast.Constant(str(name))]):
                return part(ast.Compare(left, [op], [ast.Constant(self._action(name))]))
            case ast.Compare(ast.Name("action") as left, [op], [ast.Name(name)]) if (
                name in self.robot.actions and name not in (*self.names, *self.variables)
            ):  # A shell often takes the quotes away.
                return part(ast.Compare(left, [op], [ast.Constant(name)]))
            case ast.Compare(left, ops, others) if all(isinstance(o, _COMPARISONS) for o in ops):
                return ast.Compare(part(left), ops, list(map(part, others)))
            case ast.Call(ast.Name(name) as function, arguments, []):
                _check_call(name, len(arguments))
                return ast.Call(function, list(map(part, arguments)), [])
            case ast.Call(ast.Attribute(ast.Name(module), name)) if name in _FUNCTIONS:
                raise BadExpression(f"write {name}() in place of {module}.{name}()")
            case ast.Constant(str(text)):
                raise BadExpression(
                    f'{text!r} is text. Write sensor["{text}"] for a reading, '
                    f'or action == "{text}" to test the action'
                )
        raise BadExpression(f"{ast.unparse(node)!r} is not allowed here. {_SPELLING}")

    def _name(self, name: str) -> ast.expr:
        if name in self.variables and name in self.names:
            raise BadExpression(
                f'{name!r} is ambiguous, as a sensor has that name too. Write sensor["{name}"]'
            )
        if name in self.variables:
            return ast.Name(name)
        if name in _CONSTANTS and name not in self.names:
            return ast.Constant(_CONSTANTS[name])
        return self._reading("sensor", name)

    def _reading(self, when: str, name: str) -> ast.expr:
        spellings = self.names if name in self.names else list(map(_as_identifier, self.names))
        if spellings.count(name) > 1:
            raise BadExpression(f'{name!r} fits several sensors. Write {when}["its full name"]')
        if name not in spellings:
            choices = [*spellings, *self.variables, *(f"last.{each}" for each in spellings)]
            raise BadExpression(
                f"{self.robot.name} has no sensor {name!r}. {suggest(name, choices)}"
            )
        return ast.Subscript(ast.Name(when), ast.Constant(spellings.index(name)))

    def _action(self, name: str) -> int:
        actions = self.robot.actions
        if name not in actions:
            raise BadExpression(
                f"{self.robot.name} has no action {name!r}. {suggest(name, actions)}"
            )
        return actions.index(name)


def _check_call(name: str, arguments: int) -> None:
    if name not in _FUNCTIONS:
        raise BadExpression(f"there is no function {name!r}. {suggest(name, _FUNCTIONS)}")
    _, fewest, most = _FUNCTIONS[name]
    if not fewest <= arguments <= most:
        wanted = f"{fewest}" if fewest == most else f"{fewest} or more"
        raise BadExpression(f"{name}() is given {arguments} values, and takes {wanted}")


def _as_identifier(name: str) -> str:
    """As Python's parser would spell it, with underscores for spaces and signs."""
    return re.sub(r"\W", "_", unicodedata.normalize("NFKC", name))
