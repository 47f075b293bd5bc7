"""The variance of pooled scores, from how their residuals scatter between contexts.

Verdicts on one context are correlated, so each context is one draw. Where there is only one
context, each verdict is.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from juryrank.maths.arrays import Floats, Ints, combine, factorise, sum_by
from juryrank.maths.design import FOLDS, Nodes, Sizes, Verdicts
from juryrank.maths.laplacian import Laplacian
from juryrank.maths.spread import Spread

LARGEST_COVARIANCE = 600

# Residuals understate the variance of an item with few draws, and vanish for an undefeated one.
# The model's own variance stands in, as if it were this many further draws.
_PRIOR_DRAWS = 1.5
_PRIOR_FREEDOM = 3
_SINGLE_VERDICT_FREEDOM = 200


@dataclass(frozen=True)
class Scatter:
    """Sums over draws. `products` is a full matrix for few nodes, else only its diagonal."""

    products: Floats
    by_fold: Floats
    draws: Floats
    all_draws: float
    verdict_squares: float

    @property
    def squares(self) -> Floats:
        return np.diag(self.products) if self.products.ndim == 2 else self.products


def row_nodes(verdicts: Verdicts, nodes: Nodes, sizes: Sizes) -> tuple[Ints, Ints]:
    """The pooled node of each row's `a` and of its `b`."""
    number = np.full(sizes.aspects * sizes.items, -1)
    number[combine(nodes.aspect, nodes.item, sizes.items)] = np.arange(len(nodes.item))
    a, b = (number.take(combine(verdicts.aspect, x, sizes.items)) for x in (verdicts.a, verdicts.b))
    return a, b


def scatter(
    verdicts: Verdicts,
    ends: tuple[Ints, Ints],
    residuals: tuple[Floats, Floats],
    size: int,
    sizes: Sizes,
    weight: Floats | float = 1.0,
) -> Scatter:
    """`residuals` is what one verdict of each row adds to the equation of its `a`, and its `b`."""
    fold = sizes.fold(verdicts.context)
    by_fold = np.zeros(FOLDS * size)
    for end, residual in zip(ends, residuals, strict=True):
        by_fold += sum_by(combine(fold, end, size), verdicts.counted(residual), FOLDS * size)
    if sizes.contexts > 1:
        products, draws, all_draws = _by_context(verdicts, ends, residuals, size)
    else:
        products, draws, all_draws = _by_verdict(verdicts, ends, residuals, size, weight)
    squares = sum(float(verdicts.counted(residual * residual).sum()) for residual in residuals)
    return Scatter(products, by_fold.reshape(FOLDS, size), draws, all_draws, squares)


def _by_context(
    verdicts: Verdicts, ends: tuple[Ints, Ints], residuals: tuple[Floats, Floats], size: int
) -> tuple[Floats, Floats, float]:
    contexts, draw = factorise(verdicts.context)
    values = np.concatenate([verdicts.counted(residual) for residual in residuals])
    entries = (values, (np.tile(draw, 2), np.concatenate(ends)))
    by_draw = sparse.csr_array(entries, shape=(len(contexts), size))
    if size <= LARGEST_COVARIANCE:
        products = (by_draw.T @ by_draw).toarray()
    else:
        products = sum_by(by_draw.indices, by_draw.data**2, size)
    return products, sum_by(by_draw.indices, None, size), len(contexts)


def _by_verdict(
    verdicts: Verdicts,
    ends: tuple[Ints, Ints],
    residuals: tuple[Floats, Floats],
    size: int,
    weight: Floats | float,
) -> tuple[Floats, Floats, float]:
    (a, b), (of_a, of_b), count = ends, residuals, verdicts.count
    within = 0.0 if count is None else _scatter_within_tallies(verdicts.p, count) * weight**2
    products = sum_by(a, verdicts.counted(of_a * of_a + within), size)
    products += sum_by(b, verdicts.counted(of_b * of_b + within), size)
    if size <= LARGEST_COVARIANCE:
        cross = sum_by(combine(a, b, size), verdicts.counted(of_a * of_b - within), size * size)
        products = np.diag(products) + cross.reshape(size, size) + cross.reshape(size, size).T
    draws = sum_by(a, count, size) + sum_by(b, count, size)
    return products, draws, float(draws.sum() / 2)


def _scatter_within_tallies(p: Floats, count: Floats) -> Floats:
    """A counted row with p = 0.6 may stand for 600 wins and 400 losses, so allow for that."""
    tally = count > 1
    only_votes_and_ties = np.isin(p[tally], (0, 0.5, 1)).all()
    return p * (1 - p) * (tally & ~only_votes_and_ties)


class Sandwich:
    """Turns scatter in the estimating equations into the spread of their solution."""

    def __init__(self, hessian: Laplacian, sums: Scatter, sizes: Sizes) -> None:
        self._hessian, self._sums, self._folds = hessian, sums, sizes.folds
        self._inverse = hessian.pseudo_inverse() if sums.products.ndim == 2 else None
        self.pulls = self.centred(sums.by_fold)
        self._informative_draws = np.minimum(sums.draws, 4 * hessian.diagonal)
        graph = hessian.graph
        spare = max(1 - 2 * graph.freedom.sum() / sums.draws.sum(), 0)
        dispersion = (sums.squares.sum() + 1) / (spare * hessian.diagonal.sum() + 1)
        # A few contexts may agree by luck, more than the verdicts within them do.
        dispersion = max(dispersion, sums.verdict_squares / hessian.diagonal.sum())
        assumed = _PRIOR_DRAWS / (self._informative_draws + _PRIOR_DRAWS)
        share = np.maximum(assumed.take(graph.low), assumed.take(graph.high))
        self._assumed = Laplacian(graph, dispersion * share * hessian.weight)

    def centred(self, by_fold: Floats) -> Floats:
        """The folds that exist, as departures whose squares add up to a variance."""
        used = by_fold[: self._folds]
        return (used - used.mean(axis=0)) * np.sqrt(self._folds / (self._folds - 1))

    def solve(self, pulls: Floats) -> Floats:
        """How far each row of pulls moves the skills."""
        if self._inverse is not None:
            return pulls @ self._inverse
        graph = self._hessian.graph
        return np.array([self._hessian.solve(graph.centre(pull), 0.03).x for pull in pulls])

    def spread(self, moves: Floats | None = None) -> Spread:
        """`moves` is each fold's whole influence on the skills, through the judges too."""
        hessian, assumed = self._hessian, self._assumed
        direct = self.solve(self.pulls) if moves is None or self._inverse is not None else None
        moves = direct if moves is None else moves
        assert moves is not None
        own = (self._sums.squares + assumed.diagonal) / hessian.diagonal**2 * hessian.graph.freedom
        # The fewer verdicts a draw holds, the less their variance can differ from the model's.
        single = np.minimum(self._sums.draws / (4 * hessian.diagonal), 1) ** 2
        freedom = self._informative_draws + _PRIOR_FREEDOM + _SINGLE_VERDICT_FREEDOM * single
        freedom = np.minimum(freedom, self._sums.all_draws + 1)
        if self._inverse is None:
            return Spread(self._sampled_variance(own, moves), own, freedom)
        assert direct is not None
        clustered = self._inverse @ (self._sums.products + assumed.matrix()) @ self._inverse
        covariance = clustered + moves.T @ moves - direct.T @ direct
        least = np.diag(clustered) / 2
        np.fill_diagonal(covariance, np.maximum(np.diag(covariance), least))
        return Spread(np.diag(covariance), own, freedom, covariance)

    def _sampled_variance(self, own: Floats, moves: Floats) -> Floats:
        """An item's own verdicts give most of its variance; the folds estimate the rest."""
        graph, diagonal = self._hessian.graph, self._hessian.diagonal
        local = self.pulls / diagonal
        variance = own + (moves * moves - local * local).sum(axis=0)
        if self._assumed.diagonal.sum() > 0.05 * self._sums.squares.sum():
            random, size = np.random.default_rng(0), np.sqrt(self._assumed.weight / FOLDS)
            pulls = np.array(
                [graph.net(size * random.normal(size=len(size))) for _ in range(FOLDS)]
            )
            variance += (self.solve(pulls) ** 2 - (pulls / diagonal) ** 2).sum(axis=0)
        return np.maximum(variance, own)


def spread_of_means(sums: Scatter, verdicts: Floats) -> Spread:
    """The spread of each item's mean probability."""
    assumed = _PRIOR_DRAWS / (sums.draws + _PRIOR_DRAWS)
    assumed *= verdicts * (sums.squares.sum() + 1) / (verdicts.sum() + 4)
    variance = (sums.squares + assumed) / verdicts**2
    spread = Spread(variance, np.zeros(len(variance)), sums.draws + 1)
    if sums.products.ndim == 1:
        return spread
    covariance = (sums.products + np.diag(assumed)) / np.outer(verdicts, verdicts)
    return replace(spread, covariance=covariance)
