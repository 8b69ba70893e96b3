"""Messages of the `registry` capability, and the context that templates read."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from parley_protocol.agents import Seconds
from parley_protocol.params import Params

Mode = Literal["ast", "runtime", "hybrid"]


class RegistryParams(Params, frozen=True, kw_only=True):
    """A project's inputs, as absolute paths. A `profile` of an `editor_config` file gives those left out."""

    server_name: str | None = None
    tools: Annotated[str | None, Meta(description="Without it, each `@mcp_service` function is a tool.")] = None
    scan_dir: str | None = None
    types: list[str] = []
    internal_args: Annotated[str | None, Meta(description="Default: tool_internal_args.json beside `tools`.")] = None
    editor_config: str | None = None
    profile: str | None = None
    default_class: str | None = None
    mode: Mode = "ast"
    python: Annotated[str | None, Meta(description="The interpreter that imports the project's code.")] = None
    timeout: Seconds = 30
    cache: bool = True
    factories: Annotated[dict[str, str], Meta(description="By class, the `module:function` that makes it.")] = {}


class RenderParams(RegistryParams, frozen=True):
    """The parameters of `registry.render`."""

    template: str | None = None
    output: Annotated[str | None, Meta(description="Without it, the text is only returned.")] = None
    check: Annotated[bool, Meta(description="Write nothing; say whether `output` is stale.")] = False
    variables: Annotated[dict[str, str], Meta(description="Further variables for the template.")] = {}


class Diagnostic(Struct, frozen=True, order=True):
    """A problem in the project, and where it is."""

    file: str
    line: int
    severity: Literal["error", "warning"]
    message: str
    collector: str


class Handler(Struct, kw_only=True):
    """The function that a tool calls. A plain one has no `class`, and `module` is null if none was found."""

    cls: str | None = field(name="class")
    instance: str | None
    module: str | None
    method: str | None
    getter: str | None


class Param(Struct, kw_only=True):
    """A published argument. `target` is the Python parameter, and `default_json` a Python literal."""

    is_required: bool
    has_default: bool
    default: Any
    default_json: str
    python_name: str
    target: str
    schema_has_default: bool
    always_passed: bool
    item_model: str | None = None
    merges_default: Annotated[bool, Meta(description="`default` is an object that the caller overrides by field.")] = (
        False
    )


class ObjectParam(Param, kw_only=True):
    """An argument that is an object. `model` is its key in `models`; with `is_dict` the method takes a dict."""

    class_name: str
    model: str
    is_optional: bool
    is_dict: bool


class CallParam(Struct):
    """The Python expression that is passed for one parameter."""

    value: str


class InternalArg(Struct, kw_only=True):
    """An argument that reaches the call, and is hidden from the model."""

    type: str
    description: str
    original_schema: dict[str, Any]
    was_required: bool
    value: Any
    target: str = field(name="targetParam")
    model: str | None
    is_dict: bool
    is_passed: bool


class RegistryTool(Struct, kw_only=True):
    """One tool, as templates see it. `call_params` is keyed by the Python parameter."""

    name: str
    tool_name: str
    python_name: str
    server_name: str
    description: str
    input_schema: dict[str, Any] = field(name="inputSchema")
    handler: Handler
    service_class: str | None
    service_object: str | None
    service_method: str | None
    mcp_service: str
    is_async: bool
    params: dict[str, Param]
    object_params: dict[str, ObjectParam]
    call_params: dict[str, CallParam]
    internal_args: dict[str, InternalArg]
    title: str | None = None
    annotations: dict[str, Any] = {}
    output_schema: dict[str, Any] | None = field(default=None, name="outputSchema")
    wraps_result: Annotated[bool, Meta(description="`outputSchema` has the value under `result`.")] = False
    is_static: Annotated[bool, Meta(description="Its method needs no instance.")] = False
    other_keys_except: Annotated[list[str] | None, Meta(description="If set, any other key goes to `**kwargs`.")] = None


class Service(Struct):
    """A class whose methods are tools."""

    module: str
    instance_name: str


class Factory(Struct):
    """A function that takes no arguments, and makes an instance."""

    module: str
    name: str


class HandlerInstance(Struct):
    """An instance that the generated server makes. `environment` has a variable for each argument that it needs."""

    name: str
    cls: str = field(name="class")
    module: str
    factory: Factory | None = None
    environment: dict[str, str] = {}


class Model(Struct):
    """A Pydantic model, with its JSON Schema."""

    name: str
    module: str
    schema: dict[str, Any]


class JinjaContext(Struct):
    """All that a template can read."""

    server_name: str
    tools: list[RegistryTool] = []
    services: dict[str, Service] = {}
    param_types: list[str] = []
    modules: list[str] = []
    internal_args: dict[str, dict[str, InternalArg]] = {}
    handler_instances: list[HandlerInstance] = []
    models: dict[str, Model] = {}


class Collected(Struct):
    """The result of `registry.context`. `parsed` counts the files that were not in the cache."""

    context: JinjaContext
    diagnostics: list[Diagnostic]
    files: int
    parsed: int
    scan_dir: str = ""


class Checked(Struct):
    """The result of `registry.check`."""

    ok: bool
    tools: int
    diagnostics: list[Diagnostic]
    scan_dir: str = ""


class Rendered(Struct):
    """The result of `registry.render`. With an error among the diagnostics, nothing is rendered."""

    state: Literal["rendered", "written", "unchanged", "stale", "refused"]
    text: str
    diagnostics: list[Diagnostic]
