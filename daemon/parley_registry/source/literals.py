"""The value of an expression, where it can be known without running anything."""

import ast
import json
import math
import operator
from collections.abc import Callable
from typing import Any

from parley_registry.source.index import Index, Module
from parley_registry.source.sources import Unreadable

_JSON_WORDS = {"true": True, "false": False, "null": None}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}
_MOST_STEPS = 2_000_000  # constants that refer to each other could double at every step


class NotLiteral(Unreadable):
    """An expression whose value only running the code would give."""


class Evaluator:
    """Works out literals, and names that stand for them, within a bounded number of steps."""

    def __init__(self, index: Index, on_json_word: Callable[[int], None] = lambda _line: None) -> None:
        self._index = index
        self._on_json_word = on_json_word
        self._steps = 0

    def value(self, module: Module, node: ast.AST) -> Any:
        """Return the JSON value of an expression. Raise `NotLiteral` if only running the code would give it."""
        self._steps += 1
        match node if self._steps < _MOST_STEPS else None:
            case ast.Constant(value=None | str() | int() as value):
                self._steps += len(value) // 100 if isinstance(value, str) else 0
                return value
            case ast.Constant(value=float() as value) if math.isfinite(value):
                return value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [value for item in items for value in self._items(module, item)]
            case ast.Dict(keys=keys, values=values):
                pairs = [
                    (k and self.value(module, k), self.value(module, v)) for k, v in zip(keys, values, strict=True)
                ]
                if all(isinstance(key, str) or (key is None and isinstance(v, dict)) for key, v in pairs):
                    return {k: item for key, v in pairs for k, item in (v if key is None else {key: v}).items()}
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float()) as number):
                return -self.value(module, number)
            case ast.BinOp(op=sign, left=left, right=right) if type(sign) in _ARITHMETIC:
                one = self.value(module, left)
                other = self.value(module, right)
                are_numbers = all(isinstance(each, (int, float)) and abs(each) < 1e15 for each in (one, other))
                if are_numbers or (isinstance(sign, ast.Add) and type(one) is type(other) in (str, list)):
                    return _ARITHMETIC[type(sign)](one, other)
            case ast.Name() | ast.Attribute():
                found = self._index.resolve(module, node)
                if not isinstance(found, str) and not isinstance(found.node, ast.Attribute):
                    return self.value(found.module, found.node)
                if isinstance(found, str) and found in _JSON_WORDS:
                    self._on_json_word(getattr(node, "lineno", 1))
                    return _JSON_WORDS[found]
            case ast.Call(func=called, args=[text], keywords=[]) if self._index.resolve(module, called) == "json.loads":
                return _loads(str(self.value(module, text)), module, text.lineno)
        raise _not_literal(module, node)

    def _items(self, module: Module, node: ast.expr) -> list[Any]:
        """Return the values that one element adds to a list: its own, or all those of a `*starred` one."""
        if not isinstance(node, ast.Starred):
            return [self.value(module, node)]
        if isinstance(spread := self.value(module, node.value), list):
            return spread
        raise _not_literal(module, node)

    def keywords(self, module: Module, call: ast.Call) -> dict[str, Any]:
        """Return the keyword arguments of a call whose values can be known."""
        return {k: v for each in call.keywords for k, v in self.known(module, each.value, each.arg or "").items()}

    def known(self, module: Module, node: ast.AST | None, key: str) -> dict[str, Any]:
        """Return `{key: the value of node}`, or an empty dict if the value cannot be known."""
        try:
            return {key: self.value(module, node)} if node else {}
        except (Unreadable, RecursionError):
            return {}


def _not_literal(module: Module, node: ast.AST) -> NotLiteral:
    what = f"the call of {ast.unparse(node.func)}()" if isinstance(node, ast.Call) else f"`{ast.unparse(node)[:60]}`"
    message = f"{what} cannot be followed without running the code; use the `runtime` or the `hybrid` mode"
    return NotLiteral(module.path, getattr(node, "lineno", 1), message)


def _loads(text: str, module: Module, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        message = (
            f'the text in json.loads() is not JSON: {error.msg}. Python may have eaten an escape: write r"""..."""'
        )
        raise Unreadable(module.path, first_line + error.lineno - 1, message) from None
