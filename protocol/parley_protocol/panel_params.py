"""What the parameters of all panels have in common."""

from typing import Annotated

from msgspec import Meta

from parley_protocol.params import Params

Members = Annotated[list[str], Meta(max_length=16, description="Default: the installed ones.")]
Detach = Annotated[bool, Meta(description="Return at once; `panels.get` has the result later.")]


class PanelParams(Params, frozen=True, kw_only=True):
    """Who takes part in a panel, and where they work."""

    agents: Members = []
    cwd: str | None = None
    detach: Detach = False
