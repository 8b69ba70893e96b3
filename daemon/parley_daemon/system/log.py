"""The daemon's log. It names sessions, requests and jobs, and never a prompt, an answer or an environment."""

import logging
import os
import traceback
from collections.abc import Mapping
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from typing import Any

from parley_common.home import Home
from parley_daemon.system.disk.space import disk_full, is_out_of_space
from parley_daemon.system.processes.descriptors import is_exhaustion
from parley_protocol.errors import Code, ParleyError
from parley_protocol.limits import MIB

log = logging.getLogger("parleyd")


class _PrivateFileHandler(RotatingFileHandler):
    def shouldRollover(self, _record: logging.LogRecord) -> bool:
        """Return whether the file has reached its full size. The inherited way formats each record twice."""
        return self.stream is not None and os.fstat(self.stream.fileno()).st_size >= self.maxBytes

    def _open(self) -> TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return os.fdopen(descriptor, "a", encoding="utf-8", errors="backslashreplace")


def open_log(home: Home, *, echo: bool) -> None:
    """Send the log to its file in PARLEY_HOME, and with `echo` to stderr too."""
    handlers: list[logging.Handler] = [_PrivateFileHandler(home.log, maxBytes=2 * MIB, backupCount=2)]
    if echo:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.getLogger().addHandler(logging.NullHandler())  # libraries log what they were given
    logging.raiseExceptions = False  # a full disk is reported to clients, by the work that it stops


def log_unhandled(_loop: object, context: Mapping[str, Any]) -> None:
    """Log an exception that reached the event loop, from a callback or from a task that nobody awaited."""
    if error := context.get("exception"):
        log_exception("unhandled in the event loop", error)


def log_exception(context: str, error: BaseException) -> None:
    """Log `context`, and then the exception's type and traceback."""
    log.error("%s: %s", context, _type_and_frames(error))


def _type_and_frames(error: BaseException) -> str:
    """Describe an exception without its own text, which can quote a prompt."""
    name = type(error).__name__
    if isinstance(error, OSError) and error.errno:
        name += f" ({os.strerror(error.errno)})"
    lines = [f"{name}\n", *traceback.format_tb(error.__traceback__)]
    if isinstance(error, BaseExceptionGroup):
        lines += [f"{_type_and_frames(inner)}\n" for inner in error.exceptions]
    return "".join(lines).rstrip()


def explain(error: Exception) -> ParleyError:
    """Return the error that a client is given for an exception. One that points to a fault in Parley is logged."""
    if isinstance(error, ParleyError):
        return error
    if isinstance(error, OSError) and is_out_of_space(error):
        return disk_full(str(error.strerror))
    if is_exhaustion(error):
        cure = "Close some of its clients, or run `parley daemon stop` and start it where `ulimit -n` is higher."
        return ParleyError.failure(Code.UNAVAILABLE, "The daemon has run out of file descriptors.", cure)
    log.error("unexpected %s", _type_and_frames(error))
    suggestion = "This is a fault in Parley; `parley daemon logs` shows where."
    return ParleyError(Code.INTERNAL_ERROR, "Internal error", {"suggestion": suggestion})
