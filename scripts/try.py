"""python3 scripts/try.py [QUESTION]: ask the `local` agent through the daemon. No account is needed."""

import os
import sys

import toolchain

if __name__ == "__main__":
    parley = str(toolchain.install_python("local") / "parley")
    question = " ".join(sys.argv[1:]) or "What is a race condition? Answer in one sentence."
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.execv(parley, [parley, "ask", "--agent", "local", "--", question])
