"""Checked verdicts and human labels: what every reader returns and every analysis takes."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

DEFAULT_NAMES = {"context": "all", "aspect": "overall", "judge": "judge"}
NAME_COLUMNS = ("context", "aspect", "judge", "a", "b")


def _no_failures() -> pl.DataFrame:
    return pl.DataFrame(schema={"judge": pl.String, "aspect": pl.String, "count": pl.Int64})


@dataclass(frozen=True, eq=False)
class Judgements:
    """Pairwise verdicts, one row each, with no missing value and no self-comparison.

    Attributes:
        table: Always has the text columns `context`, `aspect`, `judge`, `a` (shown first) and
            `b`, and `p`, the probability that `a` is better. Where the source has them:
            `count` (how many verdicts the row stands for), `len_a` and `len_b` (null where
            unknown), `wording` (which wording of the judge's prompt was used), `rated`
            (true if the row was derived from two pointwise ratings, so that it has no order)
            and `targeted` (true if a budget picked the pair for being close in its context).
        failures: How many verdicts failed or were unreadable, by `judge` and `aspect`.
        notes: Sentences that say what was read, what was left out and why.
        stores: The run stores among the sources, which also hold the items' texts.
    """

    table: pl.DataFrame
    failures: pl.DataFrame = field(default_factory=_no_failures)
    notes: tuple[str, ...] = ()
    stores: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return self.table.height

    def __repr__(self) -> str:
        return "\n".join([*self.notes, repr(self.table)])


@dataclass(frozen=True, eq=False)
class Labels:
    """People's opinions: item scores (`item`, `score`) or pairs (`a`, `b`, `p`).

    The table has `context` and `aspect` only where the source does.
    """

    table: pl.DataFrame

    @property
    def pairwise(self) -> bool:
        return "p" in self.table.columns
