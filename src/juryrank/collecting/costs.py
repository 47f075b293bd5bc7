"""What a run would ask and cost, without asking or storing anything."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from juryrank.collecting.jury import HttpJudge, Judge, JurySource, load_jury
from juryrank.collecting.plan import Plan
from juryrank.collecting.prompts import CHARACTERS_PER_TOKEN
from juryrank.collecting.seats import Call, Seat
from juryrank.reading import read_items
from juryrank.store import Store, connect

_SCHEMA = {
    "judge": pl.String,
    "calls": pl.Int64,
    "prompt_tokens": pl.Int64,
    "reply_tokens": pl.Int64,
    "cost": pl.Float64,
}
_TOKENS_IN_A_LABEL = 2


def estimate(
    items: Any,
    jury: JurySource,
    store: str | os.PathLike[str] = "run.db",
    *,
    baseline: str | None = None,
) -> pl.DataFrame:
    """One row per judge: the calls that `collect` would make, their tokens and their cost.

    Tokens are estimated from characters. Replies are taken to be as long as the judge's stored
    ones, or else a bare label. The cost is null for a judge without prices.
    """
    plan = Plan(read_items(items), load_jury(jury, baseline=baseline))
    path = Path(store).expanduser()
    with ExitStack() as stack:
        stored = Store(stack.enter_context(connect(path))) if path.exists() else None
        rows = [_row(judge, plan, stored) for judge in plan.jury.judges]
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _row(judge: Judge, plan: Plan, store: Store | None) -> tuple[str, int, int, int, float | None]:
    calls, characters = _measure(plan.missing(judge.name, store))
    prompt_tokens = characters // CHARACTERS_PER_TOKEN
    if not isinstance(judge, HttpJudge):
        return judge.name, calls.total(), prompt_tokens, 0, None
    usual = store.mean_reply_tokens() if store else {}
    reply_tokens = round(
        sum(n * (usual.get(s.setup) or _TOKENS_IN_A_LABEL) for s, n in calls.items())
    )
    cost = None
    if judge.input_price is not None or judge.output_price is not None:
        cost = prompt_tokens * (judge.input_price or 0) + reply_tokens * (judge.output_price or 0)
        cost /= 1e6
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
