"""A served judge whose retries are paid for from a purse."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass

import aiohttp

from juryrank.collecting.backends.completion import ServerError
from juryrank.collecting.backends.http import HttpBackend
from juryrank.collecting.jury import HttpJudge
from juryrank.collecting.prompts import Prompt
from juryrank.collecting.purse import Purse
from juryrank.collecting.seats import Call
from juryrank.errors import JuryError
from juryrank.store import Failure, Reply

_OUT_OF_BUDGET = "the request failed, and the budget left no room to try it again"


@dataclass
class _Attempt:
    """A call, whether its last request reached the server, and whether that may be billed."""

    call: Call
    sent: bool = False
    billable: bool = False


class _UnaffordableError(Exception):
    pass


_attempt: ContextVar[_Attempt] = ContextVar("attempt")


class MeteredBackend(HttpBackend):
    def __init__(self, judge: HttpJudge, purse: Purse) -> None:
        super().__init__(judge)
        self._purse = purse

    async def ask(self, calls: Sequence[Call]) -> list[Reply]:
        (call,) = calls
        _attempt.set(attempt := _Attempt(call))
        try:
            return await super().ask(calls)
        except _UnaffordableError:
            return [Reply(_OUT_OF_BUDGET, failure=Failure.ERROR, detail=_OUT_OF_BUDGET)]
        except JuryError:
            if attempt.sent:
                self._purse.write_off(call, attempt.billable)
            raise

    async def _post(self, prompt: Prompt) -> Reply:
        attempt = _attempt.get()
        if attempt.sent and not self._purse.try_again(attempt.call, attempt.billable):
            raise _UnaffordableError
        attempt.sent = attempt.billable = True
        try:
            return await super()._post(prompt)
        except ServerError as error:
            attempt.sent = not isinstance(error.__cause__, aiohttp.ClientConnectorError)
            attempt.billable = error.status == 0  # An error status is not billed; silence may be.
            raise
