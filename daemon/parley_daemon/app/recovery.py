"""Settles, as the daemon starts, what an earlier one left behind. No leftover may stop a start."""

import contextlib
from collections.abc import Iterator

from parley_daemon.app.core import Core
from parley_daemon.features.consult.history import ConsultationHistory
from parley_daemon.features.delegation.recovery import DelegationRecovery
from parley_daemon.jobs.recovery import end_leftover_processes, interrupt_unended_jobs
from parley_daemon.system.disk.files import remove_folder
from parley_daemon.system.disk.short_tmp import remove_short_tmps
from parley_daemon.system.log import explain


async def recover(core: Core, history: ConsultationHistory) -> None:
    """Run each stage of the recovery in turn. One that fails leaves a warning, and the others still run."""
    home = core.settings.home
    delegations = DelegationRecovery(core.store, core.jobs, core.results, core.patches)
    core.salvage.on_patch.append(delegations.note_patch)
    leftovers = [folder for folder in home.runs.iterdir() if folder != core.runs]

    @contextlib.contextmanager
    def stage(purpose: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            core.database.warnings.append(f"As it started, the daemon could not {purpose}: {explain(error).message}")

    with stage("end the processes of an earlier one"):
        await end_leftover_processes(leftovers)
    with stage("store the jobs that had ended while the database was locked"):
        await core.store.recover_unsaved_ends()
    with stage("store the edits in leftover copies"):
        await core.salvage.store_all_edits()
    with stage("mark unfinished jobs as interrupted"):
        await interrupt_unended_jobs(home, core.store, leftovers, delegations.rank)
    with stage("log unfinished consultations"):
        history.recover()
    with stage("take back half-applied patches"):
        delegations.put_back_half_applied()
    with stage("remove leftover folders"):
        await core.salvage.clear_all_away()
        for folder in leftovers:
            remove_short_tmps(folder)
            remove_folder(folder)
