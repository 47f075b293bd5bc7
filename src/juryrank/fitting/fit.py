"""What every method's fit has in common."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

import polars as pl

from juryrank.errors import JuryError
from juryrank.fitting.encoding import Names
from juryrank.maths.design import Design, Nodes
from juryrank.maths.newton import Skills
from juryrank.maths.ranks import Ranked
from juryrank.maths.shards import Shards

_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Convergence:
    converged: bool
    steps: int

    @staticmethod
    def of(skills: Shards[Skills]) -> Convergence:
        converged, steps = zip(*skills.map(attrgetter("converged", "steps")), strict=True)
        return Convergence(all(converged), max(steps))


@dataclass(frozen=True)
class Fit:
    skills: Shards[Skills]
    convergence: Convergence
    judges: pl.DataFrame
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def item_table(ranked: Ranked, names: Names) -> pl.DataFrame:
    return names.of(ranked.nodes).with_columns(
        score=ranked.score, rank=ranked.rank, component=ranked.component
    )


def cautions_about(fit: Fit, items: pl.DataFrame) -> list[str]:
    cautions = list(fit.cautions)
    if not fit.convergence.converged:
        cautions.insert(0, f"The fit did not converge in {fit.convergence.steps} steps.")
    apart = items.filter(pl.col("component") == 2, pl.col("rank") == 1)
    if apart.height:
        groups = [name for name in ("context", "aspect") if name in items.columns]
        places = apart.select(groups).unique(maintain_order=True)
        where = ", ".join(f"{name} {value!r}" for name, value in places.row(0, named=True).items())
        cautions.append(
            f"No chain of comparisons connects all items in {where}"
            + (f" and {places.height - 1:,} more" if places.height > 1 else "")
            + ". Scores and ranks compare only items of the same 'component'."
        )
    return cautions


def require_estimates(designs: Shards[Design], names: Names, pooled: bool = False) -> None:
    """Refuse an exact fit that does not exist."""
    unbounded = pl.concat(map(names.of, designs.map(_unbounded)))
    if unbounded.height:
        groups = ["aspect"] if pooled else ["context", "aspect"]
        varying = [group for group in groups if len(getattr(names, group)) > 1]
        described = (
            repr(row["item"]) + "".join(f" in {name} {row[name]!r}" for name in varying)
            for row in unbounded.iter_rows(named=True)
        )
        raise JuryError(
            f"with ridge=0 there is no finite skill for {some(described)}: each never wins or "
            "never loses, alone or as a group, against the rest. Use a ridge above 0"
        )


def some(names: Iterable[str]) -> str:
    listed = list(names)
    more = len(listed) - _NAMES_SHOWN
    return ", ".join(listed[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _unbounded(design: Design) -> Nodes:
    from juryrank.maths.existence import unbounded_nodes

    return design.nodes.take(unbounded_nodes(design.pooled()))
