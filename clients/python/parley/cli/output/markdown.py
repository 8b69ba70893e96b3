"""rich's Markdown, changed so that no text of an answer is dropped on its way to the screen."""

from collections.abc import Callable

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table


class _FoldedTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class SafeMarkdown(Markdown):
    """Markdown that shows HTML as text, and has no control characters left after parsing."""

    elements = {**Markdown.elements, "table_open": _FoldedTable}

    def __init__(self, text: str, sanitize: Callable[[str], str]) -> None:
        super().__init__("", hyperlinks=False)
        # rich drops what looks like HTML, and `Vec<String>` does.
        parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
        self.parsed = parser.parse(sanitize(text))
        tokens = list(self.parsed)
        for token in tokens:
            tokens += token.children or ()
            if token.markup == "__":  # far more often `__init__` than bold
                token.type = "text"
                token.tag = ""
                token.nesting = 0
                token.content = "__"
            token.content = sanitize(token.content)  # parsing decodes %1B in a link
