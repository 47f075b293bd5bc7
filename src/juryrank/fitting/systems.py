"""One skill for each aspect and item, pooled over contexts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from juryrank.fitting.coded import Coded
from juryrank.fitting.encoding import Names
from juryrank.fitting.fit import Fit, item_table, require_estimates, some
from juryrank.fitting.methods import DEFAULT_RIDGE, Method
from juryrank.fitting.published import fit_published, prepare
from juryrank.fitting.robust import robust_fit
from juryrank.maths.arrays import Floats, Ints, sum_by
from juryrank.maths.design import FOLDS, Design, Verdicts, pool
from juryrank.maths.jury import Jury, verdicts_by_judge, weigh_jury
from juryrank.maths.labels import Labelled
from juryrank.maths.leanings import learn_leanings, level
from juryrank.maths.ranks import Ranked, ranked
from juryrank.maths.robust import Sigmas
from juryrank.maths.shards import Shards
from juryrank.maths.standings import Explanation, fit_standings

if TYPE_CHECKING:
    from juryrank.maths.spread import Spread

_SELF_PREFERENCE_WITNESS = 0.1


@dataclass(frozen=True)
class Request:
    method: Method
    labelled: Labelled | None
    intervals: bool
    self_preference: bool


@dataclass(frozen=True)
class Board:
    """A pooled fit. `shards` are the verdicts as the method read them, still by context."""

    shards: Shards[Verdicts]
    pooled: Design
    fit: Fit
    spread: Spread | None
    unlabelled_weight: Floats
    scale: float = 1.0


def fit_systems(coded: Coded, request: Request) -> tuple[pl.DataFrame, Fit, Spread | None]:
    """The items, the fit, and the spread of the scores in the order of the items."""
    board = (_robust if request.method.robust else _published)(coded, request)
    (skills,) = board.fit.skills
    order = ranked(board.pooled, skills.values * board.scale)
    spread = board.spread and board.spread.in_order(order.order, board.scale)
    items = item_table(order, coded.names).drop("context")
    items = items.with_columns(**_intervals(board, order, spread, request.method)).select(
        "aspect", "item", "score", "low", "high", "rank", "rank_low", "rank_high", "component"
    )
    if request.labelled is not None and len(request.labelled.pairs):
        people = _people(coded.names, board, request.labelled.pairs, request.method.ridge)
        items = items.join(people, on=["aspect", "item"], how="left", maintain_order="left")
    return items, board.fit, spread


def _published(coded: Coded, request: Request) -> Board:
    method, bench = request.method, prepare(coded, request.method, request.labelled)
    pooled = pool(bench.shards.map(Verdicts.without_contexts, bench.sizes), bench.sizes)
    if request.method.ridge == 0 and not method.averages:
        require_estimates(Shards.of([pooled]), coded.names, pooled=True)
    fit = fit_published(bench, Shards.of([pooled]), method)
    equal, spread = np.ones(bench.sizes.judges), None
    if request.intervals:
        from juryrank.maths.intervals import mean_spread, skill_uncertainty

        (skills,) = fit.skills
        arguments = bench.shards, bench.sizes, pooled, skills.values
        if method.averages:
            spread = mean_spread(*arguments)
        else:
            slope = 1 / fit.judges["sigma"].to_numpy() if method.fits_sigma else equal
            model = Explanation.by_slopes(slope, estimated=method.fits_sigma)
            spread = skill_uncertainty(*arguments, model, request.method.ridge).spread
    return Board(bench.shards, pooled, fit, spread, equal)


def _robust(coded: Coded, request: Request) -> Board:
    names, sizes = coded.names, coded.names.sizes
    leanings = learn_leanings(coded.shards, sizes)
    shards = coded.shards.map(level, leanings)
    if sizes.judges == 1:
        jury = Jury.of_one(leanings, shards.sum(verdicts_by_judge, 1))
    else:
        designs = shards.map(Design.with_cells, sizes)
        jury = weigh_jury(designs, sizes, leanings, request.labelled, across_contexts=True)
    pooled = pool(shards.map(Verdicts.without_contexts, sizes), sizes)
    if request.method.ridge == 0:
        require_estimates(Shards.of([pooled]), names, pooled=True)
    contestant = np.full(sizes.judges, -1)
    if request.self_preference:
        contestant = _contestants(names, pooled.verdicts, jury.weight)
    skills, model = fit_standings(pooled, jury, contestant, request.method.ridge)
    spread, influence = None, np.full((FOLDS, sizes.judges), np.nan)
    if request.intervals:
        from juryrank.maths.intervals import skill_uncertainty

        uncertainty = skill_uncertainty(
            shards, sizes, pooled, skills.values, model, request.method.ridge, jury.replicates
        )
        spread, influence = uncertainty.spread, uncertainty.slope_influence
    sigmas = Sigmas.of(model.slope, influence, jury)
    biases = {
        f"{name}_offset": pl.Series(model.bias(name) * leanings.loudness, nan_to_null=True)
        for name in model.biases
        if name != "position"
    }
    fit = robust_fit(names, jury, sigmas, Shards.of([skills]))
    fit = replace(fit, judges=fit.judges.with_columns(**biases))
    if "self" in model.biases:
        own = some(map(repr, names.judge.filter(contestant >= 0)))
        fit.notes.append(f"Took out any preference of {own} for their own answers.")
    if "length" in model.biases:
        fit.notes.append("Scores are those that answers of equal length would get.")
    return Board(shards, pooled, fit, spread, jury.trust.weight, sigmas.scale)


def _contestants(names: Names, verdicts: Verdicts, weight: Floats) -> Ints:
    """Each judge's own item, if other judges see enough of it to reveal a preference; else −1."""
    own = names.codes("item", names.judge).cast(pl.Int64).fill_null(-1).to_numpy()
    # Judge 7 and item 7 are numbered alike, not the same model.
    own = np.where(names.judge.str.contains(r"^\d+$"), -1, own)
    if (own < 0).all():
        return own
    ends, judge = np.concatenate([verdicts.a, verdicts.b]), np.tile(verdicts.judge, 2)
    say = np.tile(verdicts.weight, 2) * weight.take(judge)
    by_others = sum_by(ends, say * (ends != own.take(judge)), len(names.item))
    witnessed = by_others > _SELF_PREFERENCE_WITNESS * sum_by(ends, say, len(names.item))
    return np.where(witnessed.take(own), own, -1)


def _intervals(
    board: Board, order: Ranked, spread: Spread | None, method: Method
) -> dict[str, pl.Expr | pl.Series]:
    if spread is None:
        bounds = dict.fromkeys(["low", "high"], pl.lit(None, pl.Float64))
        return {**bounds, **dict.fromkeys(["rank_low", "rank_high"], pl.lit(None, pl.Int64))}
    low, high = order.score - spread.reach, order.score + spread.reach
    if method.averages:
        low, high = np.maximum(low, 0), np.minimum(high, 1)
    best, worst = spread.rank_ranges(order.score, board.pooled.graph.block.take(order.order))
    columns = {"low": low, "high": high, "rank_low": best, "rank_high": worst}
    return {name: pl.Series(values) for name, values in columns.items()}


def _people(names: Names, board: Board, labels: Verdicts, ridge: float) -> pl.DataFrame:
    from juryrank.maths.people import what_people_would_say

    sizes = replace(board.pooled.sizes, contexts=len(names.context))
    designs = board.shards.map(Design.of, sizes)
    weight = board.unlabelled_weight
    said = what_people_would_say(designs, sizes, weight, labels, ridge or DEFAULT_RIDGE)
    return names.of(said.nodes).select(
        "aspect",
        "item",
        human_score=said.scores,
        human_low=said.scores - said.reach,
        human_high=said.scores + said.reach,
    )
