"""jest, vitest, mocha and `node --test`. Each has a file in `injected/node`, and one preload brings them all.

NODE_OPTIONS names the preload, so it reaches a runner behind any package manager or script.
"""

import re
import shlex

from parley_daemon.steps.collecting.runner import Injection, Runner

_NAMES = ("jest", "vitest", "mocha", "node --test")
_FILES = ("preload", "environment", "report", "jest", "vitest", "vitest_loader", "mocha", "node_test")
# Tools that compile code or measure its coverage leave a folder of this name alone.
_FOLDER = "node_modules/parley"
# A package manager also runs the scripts of workspaces, and takes `node-options` from .npmrc.
_MAY_SET_OPTIONS = re.compile(r"NODE_OPTIONS|\b(npm|npx|pnpm|yarn)\b")
_KEEP_IN_OPTIONS = """option={option}
case "$NODE_OPTIONS" in
    *"$option"*) ;;
    *) export NODE_OPTIONS="$option${{NODE_OPTIONS:+ $NODE_OPTIONS}}" ;;
esac
exec "$real" "$@\""""


class Node(Runner):
    """Injects the preload, which writes the events."""

    name = "node"

    def inject(self, injection: Injection) -> None:
        for name in _NAMES:
            injection.add_settings(name)
        for file in _FILES:
            injection.add_code(f"{_FOLDER}/{file}.cjs", f"node/{file}.cjs")
        preload = re.sub(r'["\\]', r"\\\g<0>", str(injection.folder / _FOLDER / "preload.cjs"))
        option = f'--require "{preload}"'
        injection.prepend("NODE_OPTIONS", option, " ")
        if _MAY_SET_OPTIONS.search(injection.scripts):
            injection.wrap("node", _KEEP_IN_OPTIONS.format(option=shlex.quote(option)))
