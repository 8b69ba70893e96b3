"""What the collectors find, and hand to each other."""

from typing import Any, Literal

from msgspec import UNSET, Struct

Schema = dict[str, Any]
"""A JSON Schema."""

Severity = Literal["error", "warning"]
Problem = tuple[str, Severity]


class Place(Struct, frozen=True):
    """Where something is written."""

    file: str
    line: int = 1


class Parameter(Struct, kw_only=True):
    """One parameter of a function."""

    has_default: bool
    by_keyword: bool
    default: Any = UNSET
    """Unset where only running the code would give it."""
    written: str = ""
    """The annotation and the default, as the source has them."""
    kinds: list[str] = []
    """The types that it allows besides Pydantic models."""
    models: list[str] = []
    item_model: str | None = None
    foreign: list[str] = []
    """Those of `kinds` that come from a file that was not read."""
    unknown: list[str] = []
    """The types in it, at any depth, whose schema the source does not show."""
    is_json: bool = True
    """False for what no JSON value can stand for, such as a callback."""
    accepts: Schema = {}
    published: Schema = {}


class Marker(Struct, kw_only=True):
    """The keywords of `@mcp_service`."""

    tool_name: str | None = None
    server_name: str | None = None
    service_name: str | None = None
    description: str | None = None
    unread: list[str] = []
    """Those of the above whose value only running the code would give."""


class Function(Struct, kw_only=True):
    """A function that a tool may call, or a method as one class has it."""

    place: Place
    module: str
    class_name: str | None
    name: str
    is_async: bool
    takes_any_keyword: bool
    parameters: dict[str, Parameter]
    marker: Marker | None = None
    docstring: str = ""
    returns: Schema = {}
    variadic: list[str] = []
    """Such as `*names`, which a tool cannot publish."""
    condition: str = ""
    """That of an `if` without which it is not defined."""
    is_static: bool = False
    is_inherited: bool = False
    lineage: list[str] = []
    is_abstract: bool = False
    """Whether its class is."""
    constructor_needs: dict[str, Parameter] = {}

    @property
    def owner(self) -> str:
        return f"{self.module}:{self.class_name or self.name}"

    @property
    def origin(self) -> str:
        """The same for a method, and for what inherits or overrides it."""
        return self.lineage[-1] if self.lineage else self.owner

    @property
    def title(self) -> str:
        return f"{self.class_name}.{self.name}()" if self.class_name else f"{self.name}()"

    def is_marked_for(self, server: str) -> bool:
        return self.marker is not None and self.marker.server_name in (None, "", server)


class FoundModel(Struct, kw_only=True):
    """A Pydantic model. Of one that only an import has shown, there is no `accepts`."""

    place: Place
    name: str
    module: str
    lineage: list[str]
    schema: Schema | None = None
    accepts: Schema | None = None
    is_in_types_file: bool = False
    aliases: list[str] = []


class Preset(Struct, kw_only=True):
    """A value for an argument that comes from the definitions: one that is hidden, or a default."""

    place: Place
    target: str
    value: Any = None
    type_name: str = ""
    description: str = ""
    original_schema: Schema = {}
    was_required: bool = False


class Declared(Struct, kw_only=True):
    """What `mcp_service.parameters` says of one parameter, which may be out of date."""

    type_name: str = ""
    has_default: bool | None = None
    is_optional: bool = False
    default: Any = UNSET


class Address(Struct, kw_only=True):
    """What a tool says of the function that it calls."""

    method: str | None = None
    class_name: str | None = None
    module: str | None = None
    instance: str | None = None
    getter: str | None = None


class ToolDefinition(Struct, kw_only=True):
    """A tool as its file has it, or as it follows from a marked function."""

    place: Place
    name: str
    description: str = ""
    title: str | None = None
    annotations: dict[str, Any] = {}
    input_schema: Schema = {}
    output_schema: Schema = {}
    address: Address
    declared: dict[str, Declared] = {}
    hidden: dict[str, Preset] = {}
    defaults: dict[str, Preset] = {}
    is_derived: bool = False


class Failure(Struct):
    """Something that could not be imported."""

    place: Place
    message: str


class Probed(Struct):
    """What an import of the project has shown: the result of `probe.py`."""

    tools: Any = None
    functions: dict[str, Function] = {}
    models: dict[str, FoundModel] = {}
    failures: list[Failure] = []
