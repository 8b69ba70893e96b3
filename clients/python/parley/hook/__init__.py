"""Claude Code's Stop hooks. They run after every turn and mostly have nothing to do, so that path imports little."""

import json
import os
import sys

from parley_common.home import DEPTH_VARIABLE, Home


def stop() -> None:
    """Read a Stop event on stdin, and hand Claude a second opinion if its reply is unsure or risky.

    Whatever goes wrong, the turn ends as it would have without the hook.
    """
    try:
        event = json.loads(sys.stdin.buffer.read())
        if DEPTH_VARIABLE in os.environ or event.get("stop_hook_active"):
            return
        if kinds := _kinds_of_reason(event.get("last_assistant_message") or ""):
            from parley.hook.consult import second_opinion

            if reason := second_opinion(event, kinds):
                print(json.dumps({"decision": "block", "reason": reason}))
    except (Exception, KeyboardInterrupt) as error:
        print(f"parley: no second opinion: {str(error) or type(error).__name__}", file=sys.stderr)


def verify() -> None:
    """Read a Stop event on stdin, and tell Claude which tests its turn has broken or weakened.

    Whatever goes wrong, the turn ends as it would have without the hook.
    """
    from parley.hook.turn import new_change

    try:
        event = json.loads(sys.stdin.buffer.read())
        if DEPTH_VARIABLE in os.environ or event.get("stop_hook_active"):
            return
        if change := new_change(event):
            from parley.hook.verdict import reply_to

            if reply := reply_to(change):
                print(json.dumps(reply))
    except (Exception, KeyboardInterrupt) as error:
        print(f"parley: not verified: {str(error) or type(error).__name__}", file=sys.stderr)


def _kinds_of_reason(reply: str) -> list[str]:
    """Return the class of each reason that the reply gives to consult, such as "uncertainty".

    The daemon makes the real decision. Looking here first only saves starting it for a reply that gives none.
    """
    from parley_common.detection import Detector
    from parley_common.restraint import reasons_to_consult

    detector = Detector(_users_patterns())
    if b"eager_auto_consult" in Home().config_bytes().replace(b"\0", b""):
        return [kind for kind, _ in detector.hits(reply)]
    return [hit.kind for hit in reasons_to_consult(detector, reply)]


def _users_patterns() -> str:
    path = Home().patterns
    if not path.exists():
        return ""
    from parley_common.documents import read_text

    return read_text(path.read_bytes(), str(path))
