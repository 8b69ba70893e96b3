"""An agent that follows a script in its prompt, and needs no account. `demo_program` is the command that it runs."""

import os
import sys
import time
from pathlib import Path

from msgspec import Struct

from parley_daemon.agents.base import Agent, OneShot
from parley_daemon.agents.clis import demo_program
from parley_daemon.agents.output.events import MessageBreak, Quota, Text, ToolCall, ToolStatus, UsageReport, Working
from parley_daemon.agents.output.readers import JsonLinesReader
from parley_daemon.agents.turn import Launch, Turn
from parley_protocol.agents import DEMO_NOTE, Usage
from parley_protocol.errors import Code
from parley_protocol.jobs import Action


class Demo(Agent):
    """Runs `demo_program.py` in the daemon's own interpreter."""

    program = os.path.realpath(sys.executable)  # a sandbox may hide the virtual environment
    install_hint = "It comes with Parley."
    login_hint = "Its script has told it to fail."
    note = DEMO_NOTE
    enforces_read_only = True
    only_when_named = True
    is_scripted = True
    package = "parleyd"

    @property
    def one_shot(self) -> OneShot:
        return OneShot(_launch, _DemoReader, expected_model=lambda _turn: "script")


def _launch(turn: Turn, folder: Path) -> Launch:
    program = folder / "demo.py"
    source = Path(demo_program.__file__).read_text("utf-8")
    return Launch(args=["-I", "-S", str(program), turn.access], stdin=turn.prompt, files={program: source})


class _Line(Struct):
    type: str
    text: str = ""
    id: str = ""
    action: Action = "other"
    status: ToolStatus = "running"
    number: float = 0


class _DemoReader(JsonLinesReader[_Line]):
    event_type = _Line

    def on_event(self, line: _Line) -> None:
        match line.type:
            case "text":
                self.reply.add(Text(line.text))
            case "waiting":
                self.reply.add(Working("waiting"))
            case "tool":
                self.reply.add(MessageBreak())
                self.reply.add(ToolCall(line.id, line.action, line.action, line.text, line.status))
            case "tokens":
                self.reply.add(UsageReport(Usage(input_tokens=int(line.number))))
            case "failure":
                self.failure = line.text
                self.failure_code = Code[line.id.upper()]
                if self.failure_code is Code.RATE_LIMIT:
                    self.reply.add(Quota(resets_at=time.time() + line.number))
            case "end":
                self.completed = True
