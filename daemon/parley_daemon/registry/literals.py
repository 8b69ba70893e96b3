"""The value of an expression, where it can be known without running anything."""

import ast
import json
import math
from collections.abc import Callable
from typing import Any

from parley_daemon.registry.index import Index, Module
from parley_daemon.registry.sources import Unreadable

_JSON_WORDS = {"true": True, "false": False, "null": None}
_MOST_STEPS = 2_000_000  # constants that refer to each other could double at every step


class NotLiteral(Unreadable):
    pass


class Evaluator:
    def __init__(self, index: Index, on_json_word: Callable[[int], None] = lambda _line: None) -> None:
        self._index = index
        self._on_json_word = on_json_word
        self._steps = 0

    def value(self, module: Module, node: ast.AST) -> Any:
        self._steps += 1
        match node if self._steps < _MOST_STEPS else None:
            case ast.Constant(value=None | str() | int() as value):
                self._steps += len(value) // 100 if isinstance(value, str) else 0
                return value
            case ast.Constant(value=float() as value) if math.isfinite(value):
                return value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.value(module, item) for item in items]
            case ast.Dict(keys=keys, values=values):
                pairs = [
                    (key and self.value(module, key), self.value(module, v))
                    for key, v in zip(keys, values, strict=True)
                ]
                if all(isinstance(key, str) or (key is None and isinstance(v, dict)) for key, v in pairs):
                    return {k: item for key, v in pairs for k, item in (v if key is None else {key: v}).items()}
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float()) as number):
                return -self.value(module, number)
            case ast.BinOp(op=ast.Add(), left=left, right=right):
                one, other = self.value(module, left), self.value(module, right)
                if type(one) is type(other) and isinstance(one, (str, list)):
                    return one + other
            case ast.Name() | ast.Attribute():
                found = self._index.resolve(module, node)
                if not isinstance(found, str) and not isinstance(found.node, ast.Attribute):
                    return self.value(found.module, found.node)
                if isinstance(found, str) and found in _JSON_WORDS:
                    self._on_json_word(getattr(node, "lineno", 1))
                    return _JSON_WORDS[found]
            case ast.Call(func=function, args=[text], keywords=[]) if (
                self._index.resolve(module, function) == "json.loads"
            ):
                return _loads(str(self.value(module, text)), module, text.lineno)
        what = (
            f"the call of {ast.unparse(node.func)}()" if isinstance(node, ast.Call) else f"this {type(node).__name__}"
        )
        message = f"{what} cannot be followed without running the code; use the `runtime` or the `hybrid` mode"
        raise NotLiteral(module.path, getattr(node, "lineno", 1), message)

    def known(self, module: Module, node: ast.AST | None, key: str) -> dict[str, Any]:
        """`{key: the value}`, or nothing where it cannot be known."""
        try:
            return {key: self.value(module, node)} if node else {}
        except (Unreadable, RecursionError):
            return {}


def _loads(text: str, module: Module, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        message = (
            f'the text in json.loads() is not JSON: {error.msg}. Python may have eaten an escape: write r"""..."""'
        )
        raise Unreadable(module.path, first_line + error.lineno - 1, message) from None
