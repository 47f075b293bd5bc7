"""The ways to reach a judge, behind one small interface."""

from collections.abc import Sequence
from typing import Protocol

from juryrank.collecting.jury import FunctionJudge, HttpJudge, Judge
from juryrank.collecting.seats import Call
from juryrank.store import Reply


class Backend(Protocol):
    """One judge. Making it is cheap; it loads or connects at the first call.

    Attributes:
        concurrency: How many batches it takes at once.
        batch_size: How many calls go in a batch.
    """

    concurrency: int
    batch_size: int

    async def ask(self, calls: Sequence[Call]) -> list[Reply]:
        """Reply to each call, or raise JuryError if no further call can succeed."""

    async def close(self) -> None: ...


def open_backend(judge: Judge) -> Backend:
    """Import only what this kind of judge needs."""
    if isinstance(judge, HttpJudge):
        from juryrank.collecting.backends.http import HttpBackend

        return HttpBackend(judge)
    if isinstance(judge, FunctionJudge):
        from juryrank.collecting.backends.function import FunctionBackend

        return FunctionBackend(judge)
    from juryrank.collecting.backends.local import LocalBackend

    return LocalBackend(judge)
