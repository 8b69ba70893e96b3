"""The readers alone: from a CLI's output to events, and from events to the answer."""

import json
from pathlib import Path

import pytest

from parley_common.config import Config
from parley_daemon.agents.catalog import Catalog
from parley_daemon.agents.output.events import MessageBreak, Text, ToolCall
from parley_daemon.agents.output.reply import Reply


def tool_calls(agent_name, *lines):
    """The output is fed a byte at a time, since a read may end anywhere."""
    agent = Catalog(Config(), Path()).find(agent_name)
    events = []
    reader = agent.one_shot.reader(Reply(events.append), agent.fault)
    for byte in "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode():
        reader.feed(bytes([byte]))
    return [(event.action, event.target, event.status) for event in events if isinstance(event, ToolCall)]


@pytest.mark.parametrize(
    ("agent", "tool", "arguments", "action", "target"),
    [
        ("claude", "Read", {"file_path": "/p/한.py"}, "read", "/p/한.py"),
        ("claude", "Grep", {"path": "src", "pattern": "x+"}, "search", "x+"),
        ("claude", "Bash", {"command": "ls"}, "command", "ls"),
        ("claude", "Novel", ["not", "an object"], "other", None),
        ("qwen", "edit", {"file_path": "a"}, "edit", "a"),
        ("qwen", "list_directory", {"path": "src"}, "search", "src"),
    ],
)
def test_a_stream_json_tool_call_and_its_outcome(agent, tool, arguments, action, target):
    use = {"type": "tool_use", "id": "1", "name": tool, "input": arguments}
    outcome = {"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": [{"type": "text"}]}
    lines = [{"type": "assistant", "message": {"content": [use]}}, {"type": "user", "message": {"content": [outcome]}}]
    assert tool_calls(agent, *lines) == [(action, target, None), (None, None, "failed")]


def test_codexs_commands_lose_their_shell_and_each_file_of_a_patch_is_an_edit():
    command = {"id": "1", "type": "command_execution", "command": "/bin/bash -lc 'grep \"a b\" x'"}
    patch = {"id": "2", "type": "file_change", "status": "completed", "changes": [{"path": "a"}, {"path": "b"}]}
    assert tool_calls(
        "codex",
        {"type": "item.started", "item": command},
        {"type": "item.completed", "item": {**command, "status": "failed"}},
        {"type": "item.completed", "item": patch},
    ) == [
        ("command", 'grep "a b" x', "running"),
        ("command", 'grep "a b" x', "failed"),
        ("edit", "a", "completed"),
        ("edit", "b", "completed"),
    ]


@pytest.mark.parametrize(
    ("messages", "first_of_answer"),
    [
        (["A long remark. " * 100, '{"a": 1}'], 1),
        (["The lock is not held.", "No."], 1),
        (["Let me look.", "Done."], 1),
        (["Here is what I will check:", "Done."], 1),
        (["Let me look.", "The lock is not held.", "Done."], 1),
        (["The lock is not held.", "My findings are above."], 0),
        (["The lock is not held.", "Done. It is held after all."], 1),
    ],
)
def test_the_answer_is_the_last_message_unless_that_only_signs_off(messages, first_of_answer):
    events = []
    reply = Reply(events.append)
    for message in messages:
        reply.add(MessageBreak())
        reply.add(Text(message[:3]))
        reply.add(Text(message[3:]))
    said = "".join(event.text for event in events if isinstance(event, Text))
    assert said[reply.answer_start :] == "\n\n".join(messages[first_of_answer:])
