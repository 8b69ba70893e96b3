"""Takes a Rust file apart into its tests and its code, and joins one version's code to another's tests.

A test item is a `#[test]` function or its like, or any item under a `#[cfg]` that holds only in tests. Doc tests, and a
`#[cfg(test)]` on a field or a statement, are code. Importing this module loads the parser.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

_RUST = Language(tree_sitter_rust.language())
_TEST_ATTRIBUTE = re.compile(
    rb"#\s*\[\s*(?:\w+\s*::\s*)*(?:test|rstest|test_case|quickcheck|proptest|\w+_test)\s*[(\]]"
)
_PATH_ATTRIBUTE = re.compile(rb'#\s*\[\s*path\s*=\s*"([^"]+)"')
_COMMENTS = ("line_comment", "block_comment")
_SCOPES = ("mod_item", "impl_item")

Key = tuple[bytes, ...]
"""What an item is known by in any version: the headings of the scopes around it, and its own."""


class Unreadable(Exception):
    """The file's items cannot be told apart."""


class Item(NamedTuple):
    """An item with its attributes and comments. It starts where the one before it has ended."""

    key: Key
    start: int
    end: int
    is_test: bool
    holds_tests: bool
    body_start: int | None
    """Where the items inside it start, if it is a module or an `impl`."""
    module_path: str | None
    """For `mod name;`, its `#[path]`, or "" if it has none."""


class RustFile:
    """One version of a file. `items` has those of every depth in order, but for what is inside a test item."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        root = Parser(_RUST).parse(source).root_node
        self.start = self._start_of_items(root, 0)
        try:
            self.is_all_tests = self._is_only_for_tests(root)
            self.items = list(self._items_in(root, (), self.start))
        except RecursionError:
            raise Unreadable from None

    @property
    def test_items(self) -> list[Item]:
        return [item for item in self.items if item.is_test]

    @property
    def tests(self) -> bytes:
        """The text of the test items."""
        return b"\n".join(self.source[item.start : item.end].strip() for item in self.test_items)

    @property
    def code(self) -> bytes:
        """The text without the test items."""
        return self._edited([(item.start, item.end, b"") for item in self.test_items]).strip()

    def agree_with(self, other: "RustFile") -> None:
        """Put each item that is a test in only one of two versions on one side in both, so that no tree has it twice.

        One that holds tests stays a test, even if it has lost its attribute. Any other, such as a `use`, is code.
        """
        for one, two in ((self, other), (other, self)):
            code = {item.key for item in two.items} - {item.key for item in two.test_items}
            code -= {item.key for item in one.items if not item.is_test}
            sides = {item.key: item.holds_tests for item in one.test_items if item.key in code}
            for file in (one, two):
                file.items = list(_with_sides(file.items, sides))

    def with_tests_of(self, donor: "RustFile") -> bytes:
        """Return this version's code with the other's tests. Those of a module that this one lacks are left out.

        Each test item follows the same item as it does there, since a macro can be used only below its definition.
        """
        code = {item.key: item for item in self.items if not item.is_test}
        places = {(): self.start} | {key: item.body_start for key, item in code.items() if item.body_start}
        edits = [(item.start, item.end, b"") for item in self.test_items]
        last_of_scope = {item.key[:-1]: item.end for item in self.items if not item.is_test}
        donors_last = {item.key[:-1]: item.end for item in donor.items if not item.is_test}
        for item in donor.items:
            scope = item.key[:-1]
            if scope not in places:
                continue
            if item.is_test:
                is_at_the_end = item.start >= donors_last.get(scope, 0)
                place = last_of_scope.get(scope, places[scope]) if is_at_the_end else places[scope]
                edits.append((place, place, b"\n" + donor.source[item.start : item.end]))
            elif item.key in code:
                places[scope] = max(places[scope], code[item.key].end)
        return self._edited(edits)

    def _edited(self, edits: list[tuple[int, int, bytes]]) -> bytes:
        """Return the source with each of those ranges replaced."""
        pieces = []
        position = 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self.source[position:start], text]
            position = max(position, end)
        return b"".join((*pieces, self.source[position:]))

    def _items_in(self, scope: Node, around: Key, start: int) -> Iterator[Item]:
        attributes: list[Node] = []  # an attribute is a sibling before its item
        for node in scope.named_children:
            if node.is_error or scope.is_error:
                raise Unreadable
            if node.type == "attribute_item":
                attributes.append(node)
            elif node.type not in (*_COMMENTS, "inner_attribute_item", "empty_statement", "shebang"):
                body = node.child_by_field_name("body") if node.type in _SCOPES else None
                item = self._item(node, attributes, body, (*around, self._heading(node)), start)
                yield item
                if body and item.body_start and not item.is_test:
                    yield from self._items_in(body, item.key, item.body_start)
                attributes = []
                start = item.end

    def _item(self, node: Node, attributes: list[Node], body: Node | None, key: Key, start: int) -> Item:
        texts = b"".join(map(self._text, attributes))
        is_test_function = node.type == "function_item" and _TEST_ATTRIBUTE.search(texts) is not None
        holds_tests = is_test_function or _TEST_ATTRIBUTE.search(self._text(node)) is not None
        makes_tests = node.type in ("macro_invocation", "expression_statement") or key[-1] in (
            b"mod test",
            b"mod tests",
        )
        is_test = is_test_function or (holds_tests and makes_tests) or any(map(self._is_cfg_for_tests, attributes))
        path = _PATH_ATTRIBUTE.search(texts)
        is_declaration = node.type == "mod_item" and body is None
        after = node.next_named_sibling
        return Item(
            key=key,
            start=start,
            end=after.end_byte if after and after.type == "empty_statement" else node.end_byte,
            is_test=is_test or (body is not None and self._is_only_for_tests(body)),
            holds_tests=holds_tests,
            body_start=self._start_of_items(body, body.start_byte + 1) if body else None,
            module_path=(path[1].decode(errors="replace") if path else "") if is_declaration else None,
        )

    def _heading(self, node: Node) -> bytes:
        """Return an item's kind and name, such as `mod tests`. One without a name has its text up to its body."""
        if name := node.child_by_field_name("name"):
            return node.type.removesuffix("_item").encode() + b" " + self._text(name)
        body = node.child_by_field_name("body")
        return b" ".join(self.source[node.start_byte : body.start_byte if body else node.end_byte].split())

    def _start_of_items(self, scope: Node, start: int) -> int:
        """Return where a scope's inner attributes and inner doc comments end. Nothing may be put before them."""
        inner = [
            node.end_byte
            for node in scope.named_children
            if node.type in ("inner_attribute_item", "shebang") or self._text(node)[:3] in (b"//!", b"/*!")
        ]
        return inner[-1] if inner else start

    def _is_only_for_tests(self, scope: Node) -> bool:
        return any(node.type == "inner_attribute_item" and self._is_cfg_for_tests(node) for node in scope.children)

    def _is_cfg_for_tests(self, attribute: Node) -> bool:
        inside = next((node.named_children for node in attribute.named_children if node.type == "attribute"), [])
        return len(inside) == 2 and self._text(inside[0]) == b"cfg" and any(self._needs_test(inside[1]))

    def _needs_test(self, conditions: Node) -> Iterator[bool]:
        """Yield, for each condition between a pair of brackets, whether it holds only in tests."""
        for node in conditions.named_children:
            if node.type == "identifier":
                word, after = self._text(node), node.next_named_sibling
                inner = list(self._needs_test(after)) if after and after.type == "token_tree" else []
                yield word == b"test" or (word == b"all" and any(inner)) or (word == b"any" and set(inner) == {True})

    def _text(self, node: Node) -> bytes:
        return self.source[node.start_byte : node.end_byte]


def _with_sides(items: list[Item], sides: dict[Key, bool]) -> Iterator[Item]:
    """Yield the items, with `is_test` as given for those keys, and without what is now inside a test item."""
    covered = 0
    for item in items:
        if item.start >= covered:
            yield item._replace(is_test=sides.get(item.key, item.is_test))
            covered = item.end if sides.get(item.key) else covered
