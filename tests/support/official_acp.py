"""An agent built on the official ACP package, which validates all that Parley sends it."""

import asyncio

import acp
from acp.schema import AgentMessageChunk, PermissionOption, TextContentBlock, ToolCallLocation, ToolCallUpdate


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        return acp.NewSessionResponse(session_id="one")

    async def prompt(self, session_id, prompt, **_):
        call = ToolCallUpdate(tool_call_id="1", kind="edit", locations=[ToolCallLocation(path="a.txt")])
        options = [PermissionOption(option_id=kind, name=kind, kind=kind) for kind in ("allow_once", "reject_once")]
        decision = await self.client.request_permission(session_id=session_id, tool_call=call, options=options)
        text = f"{prompt[0].text}: {decision.outcome.option_id}"
        chunk = AgentMessageChunk(
            session_update="agent_message_chunk", content=TextContentBlock(type="text", text=text)
        )
        await self.client.session_update(session_id=session_id, update=chunk)
        return acp.PromptResponse(stop_reason="end_turn")


asyncio.run(acp.run_agent(Agent()))
