"""Agreement with people."""

from __future__ import annotations

import polars as pl

from juryrank.fitting.labelled import matched
from juryrank.judgements import Labels
from juryrank.reading import Source, read_labels
from juryrank.results import Result


def evaluate(result: Result, gold: Source | Labels) -> pl.DataFrame:
    """One row for each aspect. `agreement` is Spearman for item scores, accuracy for pairs."""
    labels, items = read_labels(gold), result.items
    groups = [name for name in ("context", "aspect") if name in items]
    table = matched(labels, {name: items[name].unique() for name in (*groups, "item")}, "gold")
    scores = items.select(*groups, "item", predicted="score")
    if labels.pairwise:
        for end in "ab":
            table = table.join(
                scores.rename({"item": end, "predicted": f"of_{end}"}), [*groups, end]
            )
        right = (pl.col("of_a") - pl.col("of_b")).sign() * (pl.col("p") - 0.5).sign()
        units = table.filter(pl.col("p") != 0.5).select("aspect", agreement=(right + 1) / 2)
    else:
        within = [name for name in ("context", "aspect") if name in table]
        units = (
            table.join(scores, [*groups, "item"])
            .filter(pl.col("score").n_unique().over(within) > 1)
            .group_by(within)
            .agg(agreement=pl.corr("score", "predicted", method="spearman").fill_nan(0))
        )
    return units.group_by("aspect").agg(pl.col("agreement").mean()).sort("aspect")
