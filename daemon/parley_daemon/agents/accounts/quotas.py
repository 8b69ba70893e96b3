"""What is known of each account: how much of its quota is used, whether that is spent, and whether it can log in."""

import math
import time
from datetime import datetime

import msgspec
from msgspec import Struct

from parley_daemon.agents.accounts import resets
from parley_daemon.agents.accounts.identity import account_of
from parley_daemon.agents.base import Agent
from parley_daemon.agents.output.reply import Reply
from parley_daemon.agents.turn import Turn
from parley_daemon.storage.database import Database
from parley_daemon.system.clock import iso_time, time_zone
from parley_protocol import codec
from parley_protocol.errors import Code, ParleyError
from parley_protocol.usage import Window

_LOGIN_FAILURE_SECONDS = 3600
_DEFAULT_MODEL = ""


class _Limit(Struct):
    until: float
    is_reset_known: bool
    message: str
    models: list[str]
    """The models that it is for. With none it is for all."""
    family: str | None

    def holds_for(self, model: str | None) -> bool:
        is_named = (model or _DEFAULT_MODEL) in self.models or bool(self.family and self.family in (model or ""))
        return self.until > time.time() and (is_named or not self.models)


class _Account(Struct):
    login: list[int] = []
    """The times of its log-in files. When they change, the limits may be another account's."""
    limits: list[_Limit] = []
    login_failed_at: float = 0
    windows: dict[str, Window] = {}


class Quotas:
    """Learns from each turn's outcome, and keeps that across restarts. No token is read, and no key is stored."""

    def __init__(self, database: Database) -> None:
        self._database = database
        rows = database.read("SELECT account, state FROM quotas")
        self._accounts = {name: msgspec.json.decode(state, type=_Account) for name, state in rows}

    def check(self, agent: Agent, turn: Turn) -> None:
        """Raise `rate_limit` if the account's quota for the turn's model is spent, and has not come back yet."""
        if (limit := self._limit(agent, turn)) is None:
            return
        seconds = math.ceil(limit.until - time.time())
        moment = datetime.fromtimestamp(limit.until, time_zone(turn.env))
        wait = f"until {moment:%a %d %b %H:%M}" if limit.is_reset_known else f"for {seconds} s"
        message = f"{agent.name} has run out of quota, and is not asked again {wait}. {limit.message}"
        cure = "Wait, ask another agent, or try anyway with `parley ask --ignore-cooldown`."
        reset = {"resets_at": iso_time(limit.until)} if limit.is_reset_known else {}
        raise ParleyError.failure(Code.RATE_LIMIT, message, cure, retry_after=seconds, **reset)

    def limited_until(self, agent: Agent, turn: Turn) -> str | None:
        """Return when a spent quota comes back, or None if it is not spent."""
        limit = self._limit(agent, turn)
        return iso_time(limit.until) if limit else None

    def is_available(self, agent: Agent, turn: Turn) -> bool:
        """Return whether the account has quota left, and has not failed to log in lately."""
        failed_at = self._account(agent, turn).login_failed_at
        return self._limit(agent, turn) is None and time.time() - failed_at > _LOGIN_FAILURE_SECONDS

    def windows(self, agent: Agent, turn: Turn) -> list[Window]:
        """Return the account's quota windows. One that has been reset since the last report is left out."""
        known = self._accounts.get(_account_key(agent, turn), _Account()).windows.values()
        return [each for each in known if each.resets_at is None or each.resets_at > iso_time(time.time())]

    def learn(self, agent: Agent, turn: Turn, reply: Reply, error: ParleyError | None, cooldown: float) -> None:
        """Update what is known of the account from a turn's outcome, and add `resets_at` to a quota's error.

        `cooldown` is the seconds to wait where the CLI names no time.
        """
        before = self._account(agent, turn)
        after = msgspec.structs.replace(before, windows=before.windows | {w.name: w for w in reply.quota.windows})
        if error is None or error.code == Code.RATE_LIMIT:
            after.login_failed_at = 0
            after.limits = [each for each in before.limits if each.until > time.time()]
            after.limits = [each for each in after.limits if not each.holds_for(turn.model)]
        if error and error.code == Code.RATE_LIMIT:
            after.limits.append(limit := _limit_of(error, turn, reply, cooldown))
            if limit.is_reset_known:
                error.data["resets_at"] = iso_time(limit.until)
        elif error and error.code == Code.AUTHENTICATION:
            after.login_failed_at = time.time()
        if after != before:
            after.login = _login_times(agent, turn)
            self._accounts[_account_key(agent, turn)] = after
            row = _account_key(agent, turn), codec.encode(after)
            self._database.submit(lambda connection: connection.execute("REPLACE INTO quotas VALUES (?, ?)", row))

    def _account(self, agent: Agent, turn: Turn) -> _Account:
        """Return what is known of the account. After a new log-in, only its windows still count."""
        account = self._accounts.get(_account_key(agent, turn)) if self._accounts else None
        if account is None:
            return _Account()
        return account if account.login == _login_times(agent, turn) else _Account(windows=account.windows)

    def _limit(self, agent: Agent, turn: Turn) -> _Limit | None:
        limits = [limit for limit in self._account(agent, turn).limits if limit.holds_for(turn.model)]
        return max(limits, key=lambda limit: limit.until, default=None)


def _limit_of(error: ParleyError, turn: Turn, reply: Reply, cooldown: float) -> _Limit:
    reported = reply.quota.resets_at
    reset = reported if reported and resets.is_plausible(reported) else None
    reset = reset or resets.reset_time(error.message, time_zone(turn.env))
    models = []
    if reply.quota.model or resets.is_about_one_model(error.message):
        models = [turn.model or _DEFAULT_MODEL, *filter(None, [reply.model])]
    first_line = error.message.partition("\n")[0][:300]
    return _Limit(reset or time.time() + cooldown, reset is not None, first_line, models, reply.quota.model)


def _account_key(agent: Agent, turn: Turn) -> str:
    """Return the key under which the account is stored."""
    return codec.repair(f"{agent.base} {account_of(turn.env).hex()[:16]}")


def _login_times(agent: Agent, turn: Turn) -> list[int]:
    """Return when each of the agent's log-in files was last changed."""
    times = []
    for path in agent.login.files(turn):
        try:
            times.append(path.stat().st_mtime_ns)
        except OSError:
            times.append(0)
    return times
