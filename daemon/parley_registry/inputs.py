"""The inputs of one collection: which files to read, and how."""

from dataclasses import dataclass, field
from pathlib import Path

from parley_protocol.registry import Mode
from parley_registry.records import Place

DEFAULT_SKIP_PARTS = ("venv", "__pycache__", "node_modules", "backups", "tests", "test")  # and hidden folders


@dataclass(frozen=True)
class CollectorContext:
    """The inputs of one collection, with their paths resolved. With no `tools_path`, the code alone gives the tools."""

    server_name: str | None
    scan_dir: Path
    tools_path: Path | None = None
    internal_args_path: Path | None = None
    types_files: tuple[Path, ...] = ()
    skip_parts: tuple[str, ...] = DEFAULT_SKIP_PARTS
    cache_enabled: bool = field(default=True, compare=False)  # a result is the same either way
    collect_mode: Mode = "ast"
    default_class: str | None = None
    factories: tuple[tuple[str, str], ...] = ()
    needs_internal_args: bool = False
    """Whether it is an error if the file of internal arguments is absent. It is, once the request has named one."""
    missing_tool_files: tuple[Path, ...] = ()
    """Tool files that a profile prefers to `tools_path`, but that do not exist."""

    @property
    def place(self) -> Place:
        """The place to give in a diagnostic about the project as a whole."""
        return Place(str(self.tools_path or self.scan_dir))
