"""Keep a leaderboard to the verdicts that are a fair sample of the contexts."""

from dataclasses import replace

import polars as pl

from juryrank.judgements import Judgements


def fair_sample(judgements: Judgements) -> tuple[Judgements, list[str]]:
    """Pairs that were picked for being close in their context would draw all systems together.

    They are left out, except for items that would otherwise have no verdict.
    """
    table = judgements.table
    if "targeted" not in table or table["context"].n_unique() == 1:
        return judgements, []
    targeted = pl.col("targeted").fill_null(False)
    drawn = table.filter(~targeted)
    seen = pl.concat([drawn["a"], drawn["b"]]).unique().implode()
    kept = table.filter(~(targeted & pl.col("a").is_in(seen) & pl.col("b").is_in(seen)))
    note = (
        f"Left out {table.height - kept.height:,} of {table.height:,} verdicts, which a budget "
        "picked for being close in their context and which would bias a leaderboard. "
        "To spend a budget on a leaderboard, collect with the goal 'leaderboard'."
    )
    return replace(judgements, table=kept), [note] if kept.height < table.height else []
