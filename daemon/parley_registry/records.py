"""What the collectors find, and hand to each other."""

from typing import Any, Literal

from msgspec import UNSET, Struct

Schema = dict[str, Any]
"""A JSON Schema."""

Severity = Literal["error", "warning"]
Problem = tuple[str, Severity]
"""A message and its severity."""


class Place(Struct, frozen=True):
    """A file and a line in it."""

    file: str
    line: int = 1


class Parameter(Struct, kw_only=True):
    """One parameter of a function."""

    has_default: bool
    by_keyword: bool
    default: Any = UNSET
    """The default's value. It is unset if there is none, or if only running the code would give it."""
    written: str = ""
    """The annotation and the default, as the source has them."""
    kinds: list[str] = []
    """The names of the types that it allows, besides Pydantic models."""
    models: list[str] = []
    """The Pydantic models that it allows, each as "module:Class"."""
    item_model: str | None = None
    """The model of its items, if it is a sequence of one model."""
    foreign: list[str] = []
    """Those of `kinds` that come from a file that was not read."""
    unknown: list[str] = []
    """The types in it, at any depth, whose schema the source does not show."""
    is_json: bool = True
    """False for what no JSON value can stand for, such as a callback."""
    accepts: Schema = {}
    """The schema of the values that reach the function intact."""
    published: Schema = {}
    """The schema that Pydantic would publish for it."""


class Marker(Struct, kw_only=True):
    """The keywords of `@mcp_service`."""

    tool_name: str | None = None
    server_name: str | None = None
    service_name: str | None = None
    description: str | None = None
    unread: list[str] = []
    """The names of the keywords whose value only running the code would give."""


class Function(Struct, kw_only=True):
    """A function that a tool may call. A method has one of these for each class that defines or inherits it."""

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
    """Its parameters like `*names`, which a tool cannot publish."""
    condition: str = ""
    """The condition of the `if` that it is defined under, if there is one."""
    is_static: bool = False
    is_inherited: bool = False
    lineage: list[str] = []
    """Its class and that class's ancestors, nearest first, each as "module:Class"."""
    is_abstract: bool = False
    """Whether its class is abstract."""
    constructor_needs: dict[str, Parameter] = {}
    """The parameters of its class's constructor that have no default."""

    @property
    def owner(self) -> str:
        """Its class as "module:Class", or for a plain function "module:function"."""
        return f"{self.module}:{self.class_name or self.name}"

    @property
    def origin(self) -> str:
        """The topmost ancestor of its class, which is the same for a method and for those that override it."""
        return self.lineage[-1] if self.lineage else self.owner

    @property
    def title(self) -> str:
        """Its name as messages show it, such as `MailBox.send()`."""
        return f"{self.class_name}.{self.name}()" if self.class_name else f"{self.name}()"

    def is_marked_for(self, server: str) -> bool:
        """Return whether it has `@mcp_service`, either for this server or for none in particular."""
        return self.marker is not None and self.marker.server_name in (None, "", server)


class FoundModel(Struct, kw_only=True):
    """A Pydantic model. `accepts` is None if the model was seen only by importing the project."""

    place: Place
    name: str
    module: str
    lineage: list[str]
    schema: Schema | None = None
    accepts: Schema | None = None
    is_in_types_file: bool = False
    aliases: list[str] = []


class Preset(Struct, kw_only=True):
    """A value that the definitions give to an argument: a hidden value or a default.

    `target` is the parameter it feeds.
    """

    place: Place
    target: str
    value: Any = None
    type_name: str = ""
    description: str = ""
    original_schema: Schema = {}
    was_required: bool = False


class DeclaredParameter(Struct, kw_only=True):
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
    declared: dict[str, DeclaredParameter] = {}
    hidden: dict[str, Preset] = {}
    defaults: dict[str, Preset] = {}
    is_derived: bool = False
    """Whether it was made from a function with `@mcp_service`, with no tool file."""


class ImportFailure(Struct):
    """A file that could not be imported, and why."""

    place: Place
    message: str


class ProbeResult(Struct):
    """What an import of the project has shown: the result of `probe.py`."""

    tools: Any = None
    functions: dict[str, Function] = {}
    models: dict[str, FoundModel] = {}
    failures: list[ImportFailure] = []
