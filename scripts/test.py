"""python3 scripts/test.py [--toolchains] [PYTEST ARGUMENTS]: install what the tests need, then run them.

`--toolchains` also installs uv, Go, Cargo, Redis and the like. Until then, the tests that need them are skipped.
"""

import os
import sys

import project_tools
import toolchain

if __name__ == "__main__":
    python = str(toolchain.install_python("dev") / "python")
    toolchain.install_agent_clis()
    toolchain.install_sandboxes()
    toolchain.build_typescript()
    toolchain.install_older_releases()
    if "--toolchains" in sys.argv:
        sys.argv.remove("--toolchains")
        project_tools.install()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each worker compiles everything anew
    os.chdir(toolchain.ROOT)
    os.execv(python, [python, "-m", "pytest", "--numprocesses=5", "--dist=worksteal", *sys.argv[1:]])
