"""The spread of a leaderboard, allowing for everything that was estimated about the judges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from juryrank.maths.arrays import Floats, sigmoid
from juryrank.maths.calibration import Derivatives, derivatives_by_fold, response
from juryrank.maths.design import FOLDS, Design, Nodes, Sizes, Verdicts
from juryrank.maths.gauge import Gauge
from juryrank.maths.laplacian import Laplacian
from juryrank.maths.sandwich import Sandwich, Scatter, row_nodes, scatter, spread_of_means
from juryrank.maths.shards import Shards
from juryrank.maths.spread import Spread
from juryrank.maths.standings import Explanation, row_gaps

_FEEDBACK_ROUNDS = 40


@dataclass(frozen=True)
class Uncertainty:
    """The skills' spread, and each fold's influence on each judge's slope."""

    spread: Spread
    slope_influence: Floats


def skill_uncertainty(
    shards: Shards[Verdicts],
    sizes: Sizes,
    pooled: Design,
    skills: Floats,
    model: Explanation,
    ridge: float,
    weight_replicates: Floats | None = None,
) -> Uncertainty:
    """Linearise the fit: a fold pulls on the skills directly, and through weights, σ and biases."""
    objective = model.objective(pooled, ridge)
    second = objective.derivatives(objective.margins(skills))[1]
    hessian = Laplacian(pooled.graph, objective.curvature(second))
    sums = shards.sum(_sums, sizes, pooled.nodes, skills, model)
    sandwich = Sandwich(hessian, sums.skills, sizes)
    judges = len(model.weight)
    if judges == 1 and np.isinf(model.prior.precision).all():
        return Uncertainty(sandwich.spread(), np.zeros((FOLDS, 1)))

    by_weight, by_coefficient = _sensitivities(pooled, skills, model)
    pulls = sandwich.pulls
    if weight_replicates is not None:
        reweighting = -sandwich.centred(weight_replicates) * (sizes.folds - 1) / sizes.folds
        pulls = pulls + reweighting @ by_weight
    gradient = sandwich.centred(sums.judges.gradient)
    echo = np.zeros_like(gradient)
    exact = weight_replicates is None  # the paper's methods keep the plain geometric mean
    rescaling = model.gauge / model.slope if exact else Gauge.of(model.slope, model.gauge).gradient
    # A bias that goes with certain items trades off against their skills, back and forth.
    for _ in range(_FEEDBACK_ROUNDS if {"length", "self"} & set(model.biases) else 1):
        change = response(gradient + echo, sums.judges.hessian, model.prior)
        change[:, :, 0] -= np.outer(change[:, :, 0] @ rescaling, model.slope)
        weighted = (change * model.weight[:, None]).reshape(len(change), -1)
        moves = sandwich.solve(pulls - weighted @ by_coefficient)
        echo = (moves @ by_coefficient.T).reshape(gradient.shape) * model.slope[:, None]
    return Uncertainty(sandwich.spread(moves), change[:, :, 0])


def mean_spread(shards: Shards[Verdicts], sizes: Sizes, pooled: Design, means: Floats) -> Spread:
    sums = shards.sum(_scatter_about_means, sizes, pooled.nodes, means)
    return spread_of_means(sums, pooled.graph.degree(pooled.pooled().weight))


@dataclass(frozen=True)
class _Sums:
    skills: Scatter
    judges: Derivatives


def _sums(
    verdicts: Verdicts, sizes: Sizes, nodes: Nodes, skills: Floats, model: Explanation
) -> _Sums:
    a, b = ends = row_nodes(verdicts, nodes, sizes)
    regression = model.regression(verdicts, skills.take(a) - skills.take(b))
    residual = verdicts.p - sigmoid(regression.logits(model.coefficients))
    weight = model.weight.take(verdicts.judge)
    residual *= weight
    judges, width = model.coefficients.shape
    sums = Derivatives(np.zeros((FOLDS, judges, width)), np.zeros((judges, width, width)))
    if np.isfinite(model.prior.precision).any():
        sums = derivatives_by_fold(regression, sizes.fold(verdicts.context), model.coefficients)
    return _Sums(scatter(verdicts, ends, (residual, -residual), len(skills), sizes, weight), sums)


def _sensitivities(
    pooled: Design, skills: Floats, model: Explanation
) -> tuple[sparse.coo_array, sparse.coo_array]:
    """What each judge adds to each item's equation, and how its coefficients lower that."""
    verdicts, judges = pooled.verdicts, len(model.weight)
    regression = model.regression(verdicts, row_gaps(pooled, skills))
    q = sigmoid(regression.logits(model.coefficients))
    ends = np.concatenate(row_nodes(verdicts, pooled.nodes, pooled.sizes))

    def by_item(columns: list[Floats]) -> sparse.coo_array:
        values = [part for x in map(verdicts.counted, columns) for part in (x, -x)]
        judge = np.tile(verdicts.judge.astype(np.intp) * len(columns), 2)
        rows = np.concatenate([judge + column for column in range(len(columns))])
        entries = (np.concatenate(values), (rows, np.tile(ends, len(columns))))
        return sparse.coo_array(entries, shape=(judges * len(columns), len(skills)))

    return by_item([verdicts.p - q]), by_item([q * (1 - q) * x for x in regression.features])


def _scatter_about_means(verdicts: Verdicts, sizes: Sizes, nodes: Nodes, means: Floats) -> Scatter:
    a, b = ends = row_nodes(verdicts, nodes, sizes)
    residuals = verdicts.p - means.take(a), 1 - verdicts.p - means.take(b)
    return scatter(verdicts, ends, residuals, len(means), sizes)
