"""Several agents review the same changes, and what they find is checked against the code."""

import asyncio
from collections import Counter
from collections.abc import Collection

from msgspec.structs import replace

from parley_daemon.features.review import prompts
from parley_daemon.features.review.changes.versions import text_in_tree
from parley_daemon.features.review.findings.memory import Memory
from parley_daemon.features.review.findings.merging import merge, rank, similarity
from parley_daemon.features.review.findings.quotes import LocatedFinding, QuoteVerifier
from parley_daemon.features.review.findings.reading import Reading, read_findings
from parley_daemon.features.review.gate import is_severe
from parley_daemon.features.review.version import Version
from parley_daemon.steps.copies import Copies
from parley_daemon.steps.steps import Steps
from parley_daemon.system.sandbox.view import WorkspaceView
from parley_daemon.system.tasks import together
from parley_protocol.panels import Contribution
from parley_protocol.reviews import Review, Reviewer

_SHOWN_CHARACTERS = 4000


class Reviewing:
    """Brings `review` up to date with each reply, so that one which is stopped keeps what had been found."""

    def __init__(
        self, steps: Steps, review: Review, brief: prompts.Brief, memory: Memory, earlier_ids: Collection[str] = ()
    ) -> None:
        """`earlier_ids` are those of the findings of earlier rounds."""
        self.findings: list[LocatedFinding] = []
        self._steps = steps
        self._review = review
        self._brief = brief
        self._memory = memory
        self._earlier_ids = earlier_ids
        self._done: dict[tuple[int, int], tuple[Reviewer, list[LocatedFinding]]] = {}
        self._updating = asyncio.Lock()
        self._counted = 0

    @property
    def is_whole(self) -> bool:
        """Whether enough reviewers have read every file."""
        return not self._review.unreviewed

    async def run(self, version: Version, verifier: QuoteVerifier, workspace: WorkspaceView | None) -> None:
        """Have every agent review every part of the changes. `workspace` is a copy for them to read."""

        async def ask_one(part: int, place: int) -> None:
            files = version.changes.parts[part]
            dismissed = [each for each in self._memory.dismissed() if each.file in files]
            prompt = prompts.review_prompt(self._brief, dismissed, "".join(files.values()))
            exchange = _Exchange(self._steps, self._brief.agents[place], version, part, workspace)
            self._done[part, place] = await exchange.run(prompt, verifier, self._brief)
            self._review.warnings = list(dict.fromkeys((*self._review.warnings, *exchange.warnings)))
            await self._update(version)

        parts = range(len(version.changes.parts))
        await together(*(ask_one(part, place) for part in parts for place in range(len(self._brief.agents))))

    async def run_in_a_copy(self, version: Version, copies: Copies) -> QuoteVerifier:
        """Review a version that is not checked out. Return what has verified the quotes."""
        async with copies.new("reviewers") as workspace:
            await workspace.reset(version.tree)
            roots = [workspace.view.copy, workspace.view.original]
            verifier = QuoteVerifier(text_in_tree(copies.snapshot.store, version.tree), version.changes.patches, roots)
            try:
                await self.run(version, verifier, workspace.view)
            finally:
                await self._steps.end_members()  # before their copy goes
        return verifier

    def add(self, findings: list[LocatedFinding]) -> None:
        """Add findings that were split off from merged ones, and give them ids."""
        self._memory.recognize(findings, {*self._earlier_ids, *(each.finding.id for each in self.findings)})
        self.show([*self.findings, *findings])

    def show(self, findings: list[LocatedFinding]) -> None:
        """Make these the review's findings, in the order of their rank."""
        self.findings = sorted(findings, key=lambda each: rank(each.finding))
        self._review.findings = [each.finding for each in self.findings]
        self._steps.save()

    async def _update(self, version: Version) -> None:
        """Merge all replies so far into the review.

        Replies that come in meanwhile are taken in one go, so the work does not grow with their square.
        """
        async with self._updating:
            if self._counted == len(self._done):
                return
            self._counted = len(self._done)
            done = dict(sorted(self._done.items()))
            findings = await asyncio.to_thread(merge, [each for _, found in done.values() for each in found])
            await asyncio.to_thread(self._memory.recognize, findings, self._earlier_ids)
            readings = Counter(part for (part, _), (reviewer, _) in done.items() if reviewer.status == "ok")
            parts = enumerate(version.changes.parts)
            lacking = [file for number, part in parts if readings[number] < self._brief.required for file in part]
            self._review.reviewers = [reviewer for reviewer, _ in done.values()]
            self._review.unreviewed = list(dict.fromkeys((*lacking, *version.changes.unread)))
            self.show(findings)


class _Exchange:
    """One agent's review of one part. A reply that cannot be read, and a grave finding's wrong quote, go back once."""

    def __init__(self, steps: Steps, agent: str, version: Version, part: int, workspace: WorkspaceView | None) -> None:
        self.warnings: list[str] = []
        self._steps = steps
        self._agent = agent
        self._files = list(version.changes.parts[part])
        self._workspace = workspace
        self._step = version.step(f"review of part {part + 1} by {agent}")
        suffixes = (f"-{part + 1}" if part else "", f"-round-{version.round}" if version.round > 1 else "")
        self._conversation = f"review-{steps.job.id[4:10]}-{agent}{''.join(suffixes)}"

    async def run(
        self, prompt: str, verifier: QuoteVerifier, brief: prompts.Brief
    ) -> tuple[Reviewer, list[LocatedFinding]]:
        answer, reading = await self._ask(self._step, prompt)
        self._agent = answer.agent or self._agent
        if answer.success and not reading.whole:
            second_answer, second = await self._ask(f"{self._step}, asked again", prompts.ANSWER_AGAIN)
            if second.whole and len(second.findings) >= len(reading.findings):
                answer, reading = second_answer, second._replace(incomplete=reading.incomplete or second.incomplete)
        findings = [await verifier.verify(finding) for finding in reading.findings]
        doubted = [each for each in findings if not each.finding.verified and is_severe(each.finding, brief.fail_on)]
        if doubted:
            findings = [each for each in findings if each not in doubted] + await self._requote(doubted, verifier)
        return self._reviewer(answer, reading), findings

    async def _ask(self, step: str, prompt: str) -> tuple[Contribution, Reading]:
        answer = await self._steps.ask(
            step, self._agent, prompt, conversation=self._conversation, workspace=self._workspace
        )
        self.warnings += answer.warnings
        reading = await asyncio.to_thread(read_findings, answer.response or "", answer.agent or self._agent)
        return answer, reading._replace(whole=False) if answer.next_offset else reading

    async def _requote(self, doubted: list[LocatedFinding], verifier: QuoteVerifier) -> list[LocatedFinding]:
        """Return the findings, each with a new place and quote if the reviewer now gives one that is there."""
        prompt = prompts.quote_again([each.finding for each in doubted])
        _, reading = await self._ask(f"{self._step}, quoted again", prompt)
        findings = []
        for old in doubted:
            scores = {similarity(old.finding.title, each.title): each for each in reading.findings}
            if max(scores, default=0) >= 0.5:
                new = scores[max(scores)]
                located = await verifier.verify(replace(old.finding, file=new.file, line=new.line, quote=new.quote))
                findings.append(located if located.finding.verified else old)
            else:
                findings.append(old)
        return findings

    def _reviewer(self, answer: Contribution, reading: Reading) -> Reviewer:
        reviewer = Reviewer(self._agent, "ok", self._files, answer.job_id, conversation=self._conversation)
        if answer.response is None:
            problem = answer.error, answer.error_type, answer.suggestion
            return Reviewer(self._agent, "failed", self._files, answer.job_id, answer.partial_text, *problem)
        if reading.incomplete:
            error = f"It says that its review is incomplete: {reading.incomplete}"
            cure = "Give it what it lacks, or choose another reviewer."
            return replace(reviewer, status="failed", error=error, error_type="incomplete", suggestion=cure)
        if not reading.whole:
            return replace(reviewer, status="unreadable", reply=answer.response[:_SHOWN_CHARACTERS])
        return reviewer
