"""When a judge's next request may start, and how long to wait for its answer."""

import asyncio
import time

from juryrank.collecting.jury import HttpJudge

_FIRST_TIMEOUT = 120
_SHORTEST_TIMEOUT = 10
_LONGEST_TIMEOUT = 600


class Pacer:
    """Spaces requests evenly under the rate limits, and holds all of them when told to wait."""

    def __init__(self, judge: HttpJudge) -> None:
        self._judge = judge
        self._turns = asyncio.Lock()
        self._next_start = 0.0
        self._slowest = 0.0

    async def take_turn(self, tokens: int) -> None:
        async with self._turns:
            while (wait := self._next_start - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            limits = (1, self._judge.requests_per_minute), (tokens, self._judge.tokens_per_minute)
            self.pause(max((60 * used / limit for used, limit in limits if limit), default=0))

    def pause(self, seconds: float) -> None:
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    def note_latency(self, seconds: float) -> None:
        self._slowest = max(self._slowest, seconds)

    def timeout(self, timeouts_so_far: int) -> float:
        """Unless one is set: ten times the slowest answer so far, doubled after each timeout."""
        usual = max(10 * self._slowest, _SHORTEST_TIMEOUT) if self._slowest else _FIRST_TIMEOUT
        return self._judge.timeout or min(usual * 2.0 ** min(timeouts_so_far, 8), _LONGEST_TIMEOUT)
