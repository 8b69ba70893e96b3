"""The program in a worker process. Its stdin is a socket: a pickled call in, and a pickled outcome out."""

import os
import pickle
import struct
import traceback

from parley_protocol.errors import ParleyError

LENGTH = struct.Struct("!Q")
"""Stands before each message."""


def pack(message: object) -> bytes:
    data = pickle.dumps(message)
    return LENGTH.pack(len(data)) + data


def main() -> None:
    calls = os.fdopen(os.dup(0), "rb")
    outcomes = os.fdopen(os.dup(0), "wb")
    while header := calls.read(LENGTH.size):
        function, arguments = pickle.loads(calls.read(*LENGTH.unpack(header)))
        try:
            outcome = pack(("result", function(*arguments)))
        except ParleyError as error:
            outcome = pack(("error", error))
        except Exception as error:  # its text can quote a prompt, so only its type and its frames are passed on
            outcome = pack(("bug", f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"))
        outcomes.write(outcome)
        outcomes.flush()


if __name__ == "__main__":
    main()
