"""As much of ACP version 1 as a client that only asks questions needs to read."""

from typing import Any

from msgspec import Struct, field


class _Message(Struct, rename="camel", kw_only=True):
    pass


class SessionCapabilities(_Message):
    close: Any = None


class Capabilities(_Message):
    load_session: bool = False
    session_capabilities: SessionCapabilities = field(default_factory=SessionCapabilities)


class Greeting(_Message):
    protocol_version: int
    agent_capabilities: Capabilities = field(default_factory=Capabilities)


class ConfigOption(_Message):
    id: str
    category: str | None = None
    current_value: Any = None


class Models(_Message):
    current_model_id: str | None = None


class Session(_Message):
    session_id: str = ""
    models: Models | None = None
    config_options: list[ConfigOption] | None = None

    @property
    def model_option(self) -> ConfigOption | None:
        return next((option for option in self.config_options or () if option.category == "model"), None)


class Tokens(_Message):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_read_tokens: int | None = None


class Extras(_Message):
    """`usage` is qwen's, and `quota` gemini's."""

    usage: Tokens | None = None
    quota: Any = None


class Ending(_Message):
    stop_reason: str
    usage: Tokens | None = None
    extras: Extras | None = field(default=None, name="_meta")


class Content(_Message):
    text: str = ""
    path: str | None = None


class Update(_Message):
    """Any session update, and also the tool call in a permission request."""

    session_update: str = ""
    content: Content | list[Content] | None = None
    tool_call_id: str = ""
    kind: str | None = None
    title: str | None = None
    locations: list[Content] | None = None
    extras: Extras | None = field(default=None, name="_meta")

    @property
    def text(self) -> str:
        return self.content.text if isinstance(self.content, Content) else ""

    @property
    def paths(self) -> list[str]:
        parts = [*(self.locations or ()), *(self.content if isinstance(self.content, list) else ())]
        return [part.path for part in parts if part.path is not None]


class Notice(_Message):
    session_id: str
    update: Update


class Option(_Message):
    option_id: str
    kind: str


class PermissionRequest(_Message):
    session_id: str
    tool_call: Update
    options: list[Option]


class Problem(_Message):
    code: int = 0
    message: str = ""
    data: Any = None


class Incoming(_Message):
    id: int | str | None = None
    method: str | None = None
    params: Any = None
    result: Any = None
    error: Problem | None = None
