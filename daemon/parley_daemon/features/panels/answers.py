"""One question to several agents at once."""

import asyncio

from parley_daemon.features.panels.run import PanelRun, said
from parley_protocol.errors import Code, ParleyError
from parley_protocol.panels import PanelAnswers


async def collect(panel: PanelRun, result: PanelAnswers, prompt: str) -> None:
    async def ask(agent: str) -> None:
        answer = result.responses[agent] = await panel.ask(agent, prompt)
        result.responses = {name: result.responses[name] for name in result.agents if name in result.responses}
        panel.save()
        more = f"\n\n(The rest is in job {answer.job_id}.)" if answer.next_offset else ""
        panel.say(f"## {agent}\n\n{said(answer)}{more}\n\n")

    await asyncio.gather(*map(ask, result.agents))
    if not any(answer.success for answer in result.responses.values()):
        raise ParleyError.failure(Code.EXECUTION, "No agent answered.", "See each agent's own error.")
