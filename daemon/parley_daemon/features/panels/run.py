"""One question to several agents at once."""

from parley_daemon.steps.asking import as_markdown
from parley_daemon.steps.steps import Steps
from parley_daemon.steps.workflow import Workflow, WorkflowRequest
from parley_daemon.system.tasks import together
from parley_protocol.errors import Code, ParleyError
from parley_protocol.panels import PanelAnswers


class PanelRun(Workflow[WorkflowRequest, PanelAnswers]):
    """Asks each agent the same, and shows each answer as it comes."""

    kind = "answers"
    request_type = WorkflowRequest
    result_type = PanelAnswers

    async def run(self, steps: Steps) -> None:
        await together(*(self._ask(steps, agent) for agent in self.request.agents))
        steps.report_budget(self.result)
        if not any(answer.success for answer in self.result.responses.values()):
            raise ParleyError.failure(Code.EXECUTION, "No agent answered.", "See each agent's own error.")

    async def _ask(self, steps: Steps, agent: str) -> None:
        answer = await steps.ask(f"ask {agent}", agent, self.request.question.params.prompt)
        answers = self.result.responses | {agent: answer}
        self.result.responses = {name: answers[name] for name in self.request.agents if name in answers}
        steps.save()
        more = f"\n\n(The rest is in job {answer.job_id}.)" if answer.next_offset else ""
        steps.say(f"## {agent}\n\n{as_markdown(answer)}{more}\n\n")
