"""Settles what a killed daemon left of delegations: results that are out of date, and an apply or undo half done."""

import contextlib

import msgspec

from parley_common import delegation_report
from parley_daemon.features.delegation import ranking
from parley_daemon.jobs.groups.results import Results
from parley_daemon.jobs.job import ActiveJob
from parley_daemon.jobs.record import JobRecord
from parley_daemon.jobs.service import JobService
from parley_daemon.jobs.store import JobStore
from parley_daemon.workspaces.patches.journal import Journals
from parley_daemon.workspaces.patches.patch import Patch
from parley_daemon.workspaces.patches.storage import PatchStore
from parley_protocol.codec import repair
from parley_protocol.delegation import Check, Delegation
from parley_protocol.errors import ParleyError


class DelegationRecovery:
    """What the daemon's start does for delegations."""

    def __init__(self, store: JobStore, jobs: JobService, results: Results, patches: PatchStore) -> None:
        self._store = store
        self._jobs = jobs
        self._results = results
        self._patches = patches

    def note_patch(self, member: JobRecord, patch: Patch) -> None:
        """Put a patch that was saved from a leftover copy into its delegation's result. No check has seen it."""
        with contextlib.suppress(ParleyError):  # its delegation may have expired
            parent = self._store.find(member.parent or "")
            if result := self._result_of(parent):
                for candidate in result.candidates:
                    if candidate.job_id == member.job_id:
                        candidate.files = patch.files
                        candidate.check = Check()
                        candidate.evidence = None
                self._results.save(parent, result)

    def rank(self, job: ActiveJob) -> None:
        """Rank what an interrupted delegation has. Any other job is left as it is."""
        result = self._result_of(job.record)
        if result is None or not result.candidates:
            return
        ranking.update_from_jobs(result, self._jobs)
        ranking.choose_best(result, self._patches)
        self._results.save(job.record, result)
        if not job.text_length:
            job.say(repair(delegation_report.markdown(result)))

    def put_back_half_applied(self) -> None:
        """Settle each apply or undo that was under way, and leave a warning that says so."""
        self._store.database.warnings += Journals(self._patches).settle()

    def _result_of(self, record: JobRecord) -> Delegation | None:
        stored = self._results.read(record.job_id) if record.kind == "delegation" else None
        return None if stored is None else msgspec.json.decode(stored, type=Delegation)
