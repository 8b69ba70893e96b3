"""A script that tries every feature of the Python client that it imports, and prints which of them worked."""

import json

from parley import Client, ParleyError

TASK = "!shell : > made\n!say ok"

with Client(autostart=False) as client:
    has_jobs = hasattr(client, "start")
    features = {
        "answers": lambda: client.ask("ping", agent="echo").text == "ping",
        "consultations": lambda: "ping" in client.consult("ping").response,
        "jobs": has_jobs and (lambda: client.job(client.start("ping", agent="echo").job_id, wait=120).text == "ping"),
        "conversations": has_jobs and (lambda: client.ask("ping", agent="echo", conversation="c").text),
        "panels": hasattr(client, "ask_panel") and (lambda: client.ask_panel("ping", agents=["echo"]).responses),
        "code": hasattr(client, "execute_code") and (lambda: client.execute_code("6 * 7").value == "42"),
        "delegation": hasattr(client, "delegate") and (lambda: client.delegate(TASK, agents=["fake"]).best),
        "changes": hasattr(client, "subscribe") and (lambda: next(client.subscribe(after=0)).job.job_id),
    }
    outcomes = {}
    for name, attempt in features.items():
        try:
            if attempt:
                assert attempt()
                outcomes[name] = True
        except ParleyError:
            outcomes[name] = False
print(json.dumps(outcomes))
