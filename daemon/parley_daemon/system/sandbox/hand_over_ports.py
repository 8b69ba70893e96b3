"""hand_over_ports.py FOLDER PORT... -- PROGRAM...: runs in a sandbox, and lets the daemon answer on those ports.

It listens on each port of the sandbox's own loopback, sends the listening sockets to the relay in FOLDER, and becomes
the program. The program inherits the connection to the relay, whose end tells the daemon that the command is over.
"""

import contextlib
import os
import signal
import socket
import sys

if __name__ == "__main__":
    end = sys.argv.index("--")
    listeners = []
    for port in map(int, sys.argv[2:end]):
        listeners.append(socket.create_server(("127.0.0.1", port)))
        with contextlib.suppress(OSError):  # there may be no IPv6
            listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6))
    relay = socket.socket(socket.AF_UNIX)
    relay.connect(f"/proc/self/fd/{os.open(sys.argv[1], os.O_PATH)}/relay")  # its whole path may be too long
    socket.send_fds(relay, [b"."], [each.fileno() for each in listeners])
    relay.set_inheritable(True)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a program would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execv(sys.argv[end + 1], sys.argv[end + 1 :])
