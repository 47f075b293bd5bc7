"""The tokens and the cost of calls that have not been made."""

from collections import Counter
from collections.abc import Callable, Iterable

import polars as pl

from juryrank.collecting.jury import HttpJudge, Judge
from juryrank.collecting.plan import Plan
from juryrank.collecting.prompts import CHARACTERS_PER_TOKEN
from juryrank.collecting.seats import Call, Seat
from juryrank.store import Store

_SCHEMA = {
    "judge": pl.String,
    "calls": pl.Int64,
    "prompt_tokens": pl.Int64,
    "reply_tokens": pl.Int64,
    "cost": pl.Float64,
}
_TOKENS_IN_A_LABEL = 2


def cost_table(
    plan: Plan, calls_of: Callable[[str], Iterable[Call]], store: Store | None
) -> pl.DataFrame:
    """One row per judge: its calls, their tokens and their cost."""
    usual = store.mean_reply_tokens() if store else {}
    rows = [_row(judge, calls_of(judge.name), usual) for judge in plan.jury.judges]
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _row(
    judge: Judge, made: Iterable[Call], usual: dict[int, float]
) -> tuple[str, int, int, int, float | None]:
    calls, characters = _measure(made)
    prompt_tokens = characters // CHARACTERS_PER_TOKEN
    if not isinstance(judge, HttpJudge):
        return judge.name, calls.total(), prompt_tokens, 0, None
    reply_tokens = round(
        sum(n * (usual.get(s.setup) or _TOKENS_IN_A_LABEL) for s, n in calls.items())
    )
    cost = judge.cost(prompt_tokens, reply_tokens) if judge.priced else None
    return judge.name, calls.total(), prompt_tokens, reply_tokens, cost


def _measure(calls: Iterable[Call]) -> tuple[Counter[Seat], int]:
    """Count calls and their prompts' characters, rendering only one prompt for each seat."""
    counts: Counter[Seat] = Counter()
    boilerplate: dict[Seat, int] = {}
    characters = 0
    for call in calls:
        seat, rows = call.seat, (call.a.row, call.b.row)
        values = sum([len(rows[side][column]) for side, column in seat.lookups.values()])
        if seat not in boilerplate:
            boilerplate[seat] = len(call.prompt().text) - values
        counts[seat] += 1
        characters += (boilerplate[seat] + values) if seat.template else 0
    return counts, max(characters, 0)
