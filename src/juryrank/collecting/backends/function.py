"""A Python function as a judge."""

import asyncio
import inspect
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import SupportsFloat

from juryrank.collecting.backends.completion import read_text
from juryrank.collecting.jury import FunctionJudge
from juryrank.collecting.seats import Call
from juryrank.store import Failure, Reply


class FunctionBackend:
    """The function gives p, or a reply to read as a vote. It may be a coroutine function."""

    batch_size = 1

    def __init__(self, judge: FunctionJudge) -> None:
        self.concurrency = judge.concurrency
        self._function = judge.function
        self._threads = ThreadPoolExecutor(judge.concurrency)

    async def ask(self, calls: Sequence[Call]) -> list[Reply]:
        return [await self._ask(call) for call in calls]

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _ask(self, call: Call) -> Reply:
        try:
            started = self._threads.submit(self._function, **call.variables())
            result = await asyncio.wrap_future(started)
            return _read(await result if inspect.isawaitable(result) else result)
        except Exception as error:  # The user's code can raise anything.
            detail = _without_keys(repr(error))
            return Reply(detail, failure=Failure.ERROR, detail=detail)


def _read(result: object) -> Reply:
    if isinstance(result, str):
        return read_text(result, body=result.encode(errors="replace").decode())
    if isinstance(result, SupportsFloat) and 0 <= (p := float(result)) <= 1:
        return Reply(repr(p), p=p, voted=isinstance(result, bool))
    detail = f"the function returned {repr(result)[:80]}, not a probability or a text"
    return Reply(detail, failure=Failure.UNREADABLE, detail=detail)


def _without_keys(message: str) -> str:
    """A function that calls a provider's SDK may raise an error that quotes its key."""
    for name, value in os.environ.items():
        if len(value) >= 8 and re.search("KEY|TOKEN|SECRET|PASSWORD", name):
            message = message.replace(value, "[redacted]")
    return message
