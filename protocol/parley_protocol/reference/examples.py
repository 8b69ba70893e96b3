"""One example of each method: its parameters, and its result without the fields that have their defaults."""

from typing import Any

from parley_protocol.evidence import LIST_NAMES
from parley_protocol.versions import CAPABILITIES, PROTOCOLS

Json = dict[str, Any]

_FOLDER = "/home/me/shop"
_TIME = "2026-12-01T09:30:00.000+00:00"
_ID = "job_5c1e0a7b9d3f2e48"
_MEMBER = "job_90b4d17c6ae2f053"
_SESSION = {"session_id": "sess_3f9d"}
_ONE_JOB = {"job_id": _ID}
_HERE = {"cwd": _FOLDER}
_CHECK = "uv run pytest -q"

_QUESTION = {"agent": "codex", "prompt": "Why is test_total flaky?", **_HERE}
_QUEUED = {"job_id": _ID, "agent": "codex", "summary": _QUESTION["prompt"], "created_at": _TIME, **_HERE}
_COMPLETED = {**_QUEUED, "status": "completed", "started_at": _TIME, "ended_at": _TIME, "length": 17}
_ANSWER = "It reads a clock."
_AGENT = {
    "name": "codex",
    "command": "codex",
    "installed": True,
    "path": "/usr/local/bin/codex",
    "version": "0.177.3",
    "read_only_enforced": True,
    "install_hint": "",
}
_ADDED = {"name": "mine", "command": "my-agent", "installed": True}
_CONSULTATION = {"status": "success", "timestamp": _TIME, "consultation_id": _ID, "response": _ANSWER}
_ANSWERS = {"job_id": _ID, "agents": ["codex"], "responses": {"codex": {"success": True, "response": _ANSWER}}}
_DISMISSALS = {"findings": [{"id": "a41f", "file": "cart.py", "severity": "low", "title": "Slow", "reason": "Rare"}]}
_EVIDENCE = {
    "verdict": "proved",
    "reason": "1 test fails without the change.",
    "per_test": True,
    "tests": {name: [{"id": "test_cart.py::test_total"}] if name == "fixed" else [] for name in LIST_NAMES},
    "counts": {name: int(name == "fixed") for name in LIST_NAMES},
}
_CANDIDATE = {
    "job_id": _MEMBER,
    "agent": "codex",
    "status": "completed",
    "files": [{"path": "cart.py", "change": "modified", "added": 1, "removed": 1}],
    "check": {"status": "passed", "exit_code": 0},
    "evidence": _EVIDENCE,
}
_DELEGATION = {
    "job_id": _ID,
    "status": "completed",
    "root": _FOLDER,
    "message": f"The best is {_MEMBER}, by codex.",
    "best": _MEMBER,
    "candidates": [_CANDIDATE],
}
_APPLIED = {"job_id": _MEMBER, "root": _FOLDER, "files": ["cart.py"]}
_VERIFICATION = {
    "job_id": _ID,
    "status": "completed",
    "message": "Proved.",
    "evidence": _EVIDENCE,
    "check_command": _CHECK,
}
_TOOLS = {"scan_dir": _FOLDER}

EXAMPLES: dict[str, tuple[Json, Json]] = {
    "initialize": (
        {
            "client": {"name": "my-bot", "version": "1.0.0"},
            "protocol": {"min": "1.0.0", "preferred": "1.4.0"},
            "capabilities": {"jobs": "1.0.0"},
            "env": {"HOME": "/home/me", "PATH": "/usr/local/bin:/usr/bin"},
        },
        {
            "server": {"name": "parleyd", "version": "0.8.0"},
            "protocol": "1.4.0",
            "capabilities": {"jobs": "1.3.0"},
            "declined": {},
            "limits": {},
            **_SESSION,
        },
    ),
    "ready": (_SESSION, _SESSION),
    "ping": ({}, {}),
    "rpc.discover": ({}, {"openrpc": "1.3.2", "info": {"title": "Parley", "version": "1.4.0"}, "methods": []}),
    "daemon.status": (
        {},
        {
            "pid": 4242,
            "version": "0.8.0",
            "protocols": PROTOCOLS,
            "capabilities": CAPABILITIES,
            "uptime": 61.5,
            "clients": 1,
            "active_jobs": 0,
        },
    ),
    "daemon.shutdown": ({"if_idle": True}, {"stopping": True}),
    "$/cancelRequest": ({"id": 3}, {}),
    "agents.list": ({}, {"agents": [_AGENT], "default": "codex", "warnings": []}),
    "agents.run": (
        _QUESTION,
        {"text": _ANSWER, "agent": "codex", "model": None, "usage": None, "duration": 8.2, **_ONE_JOB},
    ),
    "agents.add": ({"name": "mine", "command": "my-agent"}, _ADDED),
    "agents.remove": ({"name": "mine"}, _ADDED),
    "agents.check": ({}, {"agents": [{**_AGENT, "login": "found", "flags_accepted": True}], "warnings": []}),
    "agents.usage": ({"days": 1}, {"agents": [{"agent": "codex", "jobs": 2, "input_tokens": 9412}]}),
    "agents.keep_warm": (_HERE, {"agents": ["gemini"]}),
    "gemini.consult": ({"query": _QUESTION["prompt"], **_HERE}, _CONSULTATION),
    "gemini.status": (
        _HERE,
        {
            "total_consultations": 0,
            "successful_consultations": 0,
            "failed_consultations": 0,
            "last_consultation": None,
            "consultations": [],
            "warnings": [],
        },
    ),
    "gemini.set_auto_consult": ({"enable": False}, {"auto_consult": False, "message": "Auto-consult is off."}),
    "gemini.detect": ({"text": "The tests pass."}, {"has_uncertainty": False, "found_patterns": []}),
    "gemini.auto_consult": ({"reply": "Done."}, {"found_patterns": [], "skipped": "the reply gives no reason"}),
    "jobs.start": (_QUESTION, _QUEUED),
    "jobs.get": ({**_ONE_JOB, "wait": 60}, {**_COMPLETED, "text": _ANSWER}),
    "jobs.list": ({"labels": {"pr": "17"}}, {"jobs": [{**_COMPLETED, "labels": {"pr": "17"}}], "warnings": []}),
    "jobs.cancel": (_ONE_JOB, {**_QUEUED, "status": "cancelled", "error_type": "cancelled", "resumable": True}),
    "jobs.watch": ({**_ONE_JOB, "offset": 8}, _COMPLETED),
    "jobs.events": (
        _ONE_JOB,
        {"events": [{"seq": 1, "time": _TIME, "attempt": 1, "kind": "start", "agent": "codex"}], "next": None},
    ),
    "jobs.delete": (_ONE_JOB, {"job_ids": [_ID]}),
    "jobs.resume": (_ONE_JOB, _QUEUED),
    "jobs.steer": ({**_ONE_JOB, "text": "Look at the time zone."}, {**_QUEUED, "status": "running"}),
    "jobs.subscribe": ({"after": 1041}, {"cursor": 1041}),
    "conversations.list": (
        _HERE,
        {
            "conversations": [
                {
                    "name": "flaky",
                    "folder": _FOLDER,
                    "agent": "codex",
                    "turns": 1,
                    "updated_at": _TIME,
                    "summary": "Why",
                }
            ]
        },
    ),
    "conversations.get": (
        {"name": "flaky", **_HERE},
        {"name": "flaky", "turns": [{"agent": "codex", "status": "completed", **_ONE_JOB}]},
    ),
    "conversations.remove": ({"name": "flaky", **_HERE}, {"job_ids": [_ID]}),
    "panels.ask": ({"prompt": _QUESTION["prompt"], "agents": ["codex"], **_HERE}, _ANSWERS),
    "panels.meet": (
        {"topic": "Use SQLite.", "agents": ["codex", "claude"], "detach": True},
        {
            "meeting_id": _ID,
            "topic": "Use SQLite.",
            "agents": ["codex", "claude"],
            "consensus_type": "unanimous",
            "started_at": _TIME,
        },
    ),
    "panels.review": (
        {"base": "main", "fail_on": "high", "max_seconds": 600, **_HERE},
        {"root": _FOLDER, "message": "No findings.", **_ONE_JOB},
    ),
    "panels.dismiss": ({"finding": "a41f", "reason": "Rare", **_HERE}, _DISMISSALS),
    "panels.dismissals": (_HERE, _DISMISSALS),
    "panels.get": (_ONE_JOB, {"job": {**_COMPLETED, "kind": "answers"}, "answers": _ANSWERS}),
    "delegation.start": ({"task": "Fix the total.", "agents": ["codex"], "check": _CHECK, **_HERE}, _DELEGATION),
    "delegation.get": (_ONE_JOB, _DELEGATION),
    "delegation.diff": (
        {**_ONE_JOB, "limit": 30},
        {"job_id": _MEMBER, "patch": "diff --git a/cart.py b/cart.py", "next_offset": 30},
    ),
    "delegation.apply": (_ONE_JOB, _APPLIED),
    "delegation.undo": (_ONE_JOB, _APPLIED),
    "delegation.branch": (
        {**_ONE_JOB, "name": "fix-total"},
        {"job_id": _MEMBER, "root": _FOLDER, "name": "fix-total", "commit": "7c2e" * 10},
    ),
    "delegation.check": ({**_ONE_JOB, "at_least": "proved"}, _DELEGATION),
    "delegation.init": (
        {"check": _CHECK, **_HERE},
        {
            "check_command": _CHECK,
            "check": {"status": "passed", "exit_code": 0},
            "config": "/home/me/.parley/config.toml",
            "table": f'[projects."~/shop"]\ncheck = "{_CHECK}"\n',
            "written": True,
            **_ONE_JOB,
        },
    ),
    "verification.start": ({"base": "main", **_HERE}, _VERIFICATION),
    "verification.get": (_ONE_JOB, _VERIFICATION),
    "registry.context": (_TOOLS, {"context": {"server_name": "shop"}, "diagnostics": [], "files": 0, "parsed": 0}),
    "registry.check": (_TOOLS, {"ok": True, "tools": 3, "diagnostics": []}),
    "registry.render": (
        {**_TOOLS, "output": f"{_FOLDER}/server.py", "check": True},
        {"state": "unchanged", "text": "", "diagnostics": []},
    ),
    "execute_code": (
        {"code": "6 * 7"},
        {
            "success": True,
            "stdout": "",
            "stderr": "",
            "value": "42",
            "duration": 0.001,
            "truncated": False,
            "timed_out": False,
            "state_lost": False,
        },
    ),
}
