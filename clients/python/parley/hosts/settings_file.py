"""A host's settings file: read as it was saved, and written back the same way, with a backup."""

import codecs
import contextlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from parley.hosts import json_edits
from parley_common.documents import read_json, read_text, read_toml, unreadable
from parley_common.toml_edits import replace_table
from parley_protocol.errors import ParleyError

_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_UNTOUCHED = "It was left untouched. Correct it, and run this again."


class SettingsFile:
    """A host's settings. `put` and `remove` edit its `text`, check what that then means, and add to `edits`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.edits: list[str] = []
        self._is_toml = path.suffix == ".toml"
        try:
            self._data = path.read_bytes() if path.exists() else b""
            self.text = read_text(self._data, str(path))
            self.values = self._parse(self.text)
        except ParleyError as error:
            raise ParleyError(error.code, error.message, {**error.data, "suggestion": _UNTOUCHED}) from None
        except OSError as error:
            raise unreadable(str(path), error.strerror or "cannot be read", _UNTOUCHED) from None

    def get(self, *path: str, kind: type[Any]) -> Any:
        """Return the value at `path`, or an empty one of type `kind`. A value of another type is an error."""
        value: Any = self.values
        for depth, key in enumerate(path):
            if key not in value:
                return kind()
            value = value[key]
            if not isinstance(value, kind if depth == len(path) - 1 else dict):
                raise unreadable(str(self.path), f"`{key}` is not of the type that this host expects", _UNTOUCHED)
        return value

    def put(self, path: json_edits.KeyPath, value: Any) -> None:
        if _assign(self.values, path, value):
            self._edit(path, value, f"set {_dotted(path)} = {json.dumps(value, ensure_ascii=False)}")

    def remove(self, path: json_edits.KeyPath) -> None:
        _assign(self.values, path, None)
        self._edit(path, None, f"remove {_dotted(path)}")

    def _edit(self, path: json_edits.KeyPath, value: Any, in_words: str) -> None:
        """Make an edit in `text` in the first way that parses to `values`, or else tell the user to make it by hand."""
        self.edits.append(in_words)
        text = next(filter(self._means_what_is_intended, self._edited_texts(path, value)), None)
        if text is None:
            cause = "it is laid out in a way that Parley cannot edit safely"
            raise unreadable(str(self.path), cause, f"Edit it by hand: {in_words}")
        self.text = text

    def save(self) -> Path | None:
        """Write the file in its old encoding and line ends, and return the backup's path if there was an old file."""
        real = self.path.resolve()  # it may be a link into the user's dotfiles
        backup = None
        mark = next((mark for mark in _BYTE_ORDER_MARKS if self._data.startswith(mark)), b"")
        encoding = _BYTE_ORDER_MARKS.get(mark, "utf-8")
        newline = "\r\n" if "\r\n" in self._data.decode(encoding, "replace") else "\n"
        draft = real.with_name(f".{real.name}.parley-{os.getpid()}")
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            if self._data:
                names = (real.with_name(f"{real.name}.parley-backup-{number}") for number in itertools.count(1))
                _write_new(backup := next(name for name in names if not name.exists()), self._data)
            _write_new(draft, mark + self.text.replace("\n", newline).encode(encoding))
            if real.exists():
                draft.chmod(real.stat().st_mode)
            draft.replace(real)
        except OSError as error:
            raise unreadable(str(self.path), error.strerror or "cannot be written", "It was left untouched.") from None
        finally:
            draft.unlink(missing_ok=True)
        return backup

    def _parse(self, text: str) -> dict[str, Any]:
        values = (read_toml if self._is_toml else read_json)(text.encode(), str(self.path)) if text.strip() else {}
        if not isinstance(values, dict):
            raise unreadable(str(self.path), "expected an object")
        return values

    def _edited_texts(self, path: json_edits.KeyPath, value: Any) -> Iterator[str]:
        """Yield the text after each way of making the edit, the least disturbing first."""
        if not self._is_toml:
            text = self.text if self.text.strip() else "{}\n"
            yield json_edits.remove(text, path) if value is None else json_edits.put(text, path, value)
            return

        import tomlkit

        parent, name = map(str, path[:2])
        by_lines = replace_table(self.text, parent, name, self.values[parent].get(name))
        is_whole_table = len(path) == 2  # of which tomlkit would take the neighbours' comments along
        if is_whole_table:
            yield by_lines
        with contextlib.suppress(tomlkit.exceptions.TOMLKitError, ValueError):
            document = tomlkit.parse(self.text)
            _assign(document, path, value)
            yield tomlkit.dumps(document)
        if not is_whole_table:
            yield by_lines

    def _means_what_is_intended(self, text: str) -> bool:
        try:
            parsed = self._parse(text)
        except ParleyError:
            return False
        # In TOML, a table whose last member has gone is gone too.
        return all(parsed.get(key, {}) == self.values.get(key, {}) for key in {*parsed, *self.values})


def _dotted(path: json_edits.KeyPath) -> str:
    return ".".join(map(str, path))


def _assign(container: Any, path: json_edits.KeyPath, value: Any) -> bool:
    """Set the value at `path`, or with None remove it, and return whether anything changed."""
    for key, following in itertools.pairwise(path):
        if isinstance(key, str) and key not in container:
            container[key] = {} if isinstance(following, str) else []
        container = container[key]
    key = path[-1]
    if value is None:
        del container[key]
    elif isinstance(key, int) and key == len(container):
        container.append(value)
    elif (container[key] if isinstance(key, int) else container.get(key)) != value:
        container[key] = value
    else:
        return False
    return True


def _write_new(path: Path, data: bytes) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(data)
