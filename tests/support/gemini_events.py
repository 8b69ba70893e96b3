"""Builds prompts that make the fake CLI print gemini's events, and reads the tool calls of a job's trail."""

import json

SUCCESS = {"type": "result", "status": "success"}


def lines(*events):
    return "".join(f"!line {json.dumps(event)}\n" for event in events)


def says(text):
    return {"type": "message", "role": "assistant", "content": text}


def calls(call_id, name, **parameters):
    return {"type": "tool_use", "tool_id": call_id, "tool_name": name, "parameters": parameters}


def ends(call_id, status="success"):
    return {"type": "tool_result", "tool_id": call_id, "status": status}


def tools(world, job_id):
    return [
        (event.action, event.target, event.status) for event in world.client().events(job_id).events if event.action
    ]
