"""As much of ACP version 1 as a client that only asks questions needs to read."""

from typing import Any, TypeVar

from msgspec import Struct, ValidationError, convert, field

from parley_daemon.agents.output.tools import PATH_KEYS

T = TypeVar("T")


def read(value: Any, kind: type[T]) -> T | None:
    """Convert a JSON value to `kind`, or return None if it has another shape."""
    try:
        return convert(value, kind)
    except (ValidationError, UnicodeError):
        return None


class _Message(Struct, rename="camel", kw_only=True):
    pass


class SessionCapabilities(_Message):
    """What an agent can do with a session beyond prompting it."""

    close: Any = None


class PromptCapabilities(_Message):
    """What a prompt may have besides text."""

    image: bool = False


class Capabilities(_Message):
    """What an agent says that it can do."""

    load_session: bool = False
    prompt_capabilities: PromptCapabilities = field(default_factory=PromptCapabilities)
    session_capabilities: SessionCapabilities = field(default_factory=SessionCapabilities)


class InitializeResult(_Message):
    """The reply to `initialize`."""

    protocol_version: int
    agent_capabilities: Capabilities = field(default_factory=Capabilities)


class ConfigOption(_Message):
    """A setting of a session, such as its model."""

    id: str
    category: str | None = None
    current_value: Any = None


class Models(_Message):
    """A session's models, as agents without config options report them."""

    current_model_id: str | None = None


class SessionResult(_Message):
    """The reply to `session/new` or `session/load`."""

    session_id: str = ""
    models: Models | None = None
    config_options: list[ConfigOption] | None = None

    @property
    def model_option(self) -> ConfigOption | None:
        return next((option for option in self.config_options or () if option.category == "model"), None)


class TokenCounts(_Message):
    """What a turn, or one model call, has used."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_read_tokens: int | None = None


class PromptResult(_Message):
    """The reply to `session/prompt`, which ends the turn."""

    stop_reason: str
    usage: Any = None
    extras: Any = field(default=None, name="_meta")


class ContentBlock(_Message):
    """A block of a message or of a tool call, or a location."""

    text: str = ""
    path: str | None = None
    uri: str = ""
    resource: "ContentBlock | None" = None


class Update(_Message):
    """Any session update, and also the tool call in a permission request. `extras` may hold anything."""

    session_update: str = ""
    content: ContentBlock | list[ContentBlock] | None = None
    tool_call_id: str = ""
    kind: str | None = None
    title: str | None = None
    status: str | None = None
    locations: list[ContentBlock] | None = None
    raw_input: Any = None
    extras: Any = field(default=None, name="_meta")

    @property
    def text(self) -> str:
        content = self.content if isinstance(self.content, ContentBlock) else ContentBlock()
        content = content.resource or content
        return content.text or content.uri

    @property
    def tool_name(self) -> str | None:
        """The name of the tool, which only qwen gives."""
        name = self.extras.get("toolName") if isinstance(self.extras, dict) else None
        return name if isinstance(name, str) else None

    @property
    def paths(self) -> list[str]:
        """The paths that a tool call is about. qwen names the folder of a search only in the tool's own input."""
        parts = [*(self.locations or ()), *(self.content if isinstance(self.content, list) else ())]
        given = map(self.raw_input.get, PATH_KEYS) if isinstance(self.raw_input, dict) else ()
        return [path for path in (*(part.path for part in parts), *given) if isinstance(path, str)]


class UpdateNotification(_Message):
    """The parameters of `session/update`."""

    session_id: str
    update: dict[str, Any]


class Option(_Message):
    """One of the answers that a permission request offers."""

    option_id: str
    kind: str


class PermissionRequest(_Message):
    """The parameters of `session/request_permission`."""

    session_id: str
    tool_call: Update
    options: list[Option]


class RpcError(_Message):
    """A JSON-RPC error."""

    code: int = 0
    message: str = ""
    data: Any = None


class Incoming(_Message):
    """Any JSON-RPC message from the agent."""

    id: int | str | None = None
    method: str | None = None
    params: Any = None
    result: Any = None
    error: RpcError | None = None
