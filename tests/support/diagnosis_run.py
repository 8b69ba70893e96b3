"""diagnosis_run.py FILE COMMAND AGENT: runs the feature in FILE on the daemon's core, and prints its result and steps.

With a job's id in place of COMMAND and AGENT, it resumes that job. SIGTERM interrupts the job, as in the daemon.
"""

import asyncio
import contextlib
import json
import os
import runpy
import signal
import sys
import tempfile
from pathlib import Path

from parley_common.home import Home
from parley_daemon.app.core import Core
from parley_daemon.config.caller import Caller
from parley_daemon.config.settings import SettingsFile
from parley_daemon.jobs.inputs.request import Question
from parley_daemon.steps.workflow import WorkflowRequest
from parley_daemon.storage.database import Database
from parley_protocol.agents import RunParams
from parley_protocol.jobs import EventsParams


def start(core, caller, feature, command, agent):
    context = core.jobs.context_for(caller)
    request = WorkflowRequest(question=Question(params=RunParams(prompt=command, cwd=str(Path.cwd()))), agents=[agent])
    return core.workflows.start(context, feature.new_record(context, request), feature(request, feature.result_type()))


async def main(file, *arguments):
    feature = runpy.run_path(file)["DiagnosisRun"]
    home = Home()
    home.runs.mkdir(exist_ok=True)
    caller = Caller("test", dict(os.environ))
    with contextlib.closing(Database(home.database)) as database, tempfile.TemporaryDirectory(dir=home.runs) as runs:
        core = Core(SettingsFile(home), database, Path(runs))
        core.workflows.register(feature)
        is_new = len(arguments) == 2
        job = start(core, caller, feature, *arguments) if is_new else await core.resumer.resume(caller, *arguments)
        closing = []
        asyncio.get_running_loop().add_signal_handler(
            signal.SIGTERM, lambda: closing.append(asyncio.create_task(core.close()))
        )
        await job.ended()
        await core.close()
        steps = [[each.step, each.outcome] for each in core.jobs.events(EventsParams(job.id)).events]
        result = json.loads(core.results.read(job.id))
        print(json.dumps({"job_id": job.id, "status": job.record.status, "result": result, "steps": steps}))


asyncio.run(main(*sys.argv[1:]))
