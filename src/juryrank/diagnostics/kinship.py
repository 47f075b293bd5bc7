"""Which judges err together, and how many independent ones the jury is worth."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from juryrank.diagnostics.estimates import Estimate
from juryrank.maths.arrays import Floats, Ints, position_in, ratio
from juryrank.maths.graph import Graph
from juryrank.maths.opinions import Agreement, Opinions, agreement_by_pair, agreement_with_rest
from juryrank.maths.trust import LARGEST_PANEL

_MOST_OPINIONS = 4_000_000
_LEAST_OVERLAP = 5
_MOST_MERIT = 0.99  # no two judges correlate more than this merely by being right
_COPY_CORRELATION = 0.9
_COPY_SHARED_ERROR = 0.7
_ROUNDS = 60


def agreement_with_others(opinions: Opinions, judges: int) -> Estimate:
    """Each judge's correlation with the mean of the rest, and its jackknife variance."""
    folds = agreement_with_rest(opinions, np.ones(judges))
    whole = _total(folds)
    without = Agreement(*(x.sum(axis=0) - x for x in vars(folds).values())).correlation
    used = folds.freedom > 0
    count = used.sum(axis=0) * 1.0
    scatter = (used * (without - whole.correlation) ** 2).sum(axis=0)
    variance = scatter * ratio(count - 1, count) + ratio(np.array(1.0), whole.freedom**2)
    return Estimate(_correlation(whole, least_overlap=2), variance, count - 1)


@dataclass(frozen=True)
class Kinship:
    """The busiest judges, and their correlations: NaN for two that share too few items."""

    panel: Ints
    correlation: Floats
    overlap: Floats

    @staticmethod
    def of(opinions: Opinions, judges: int) -> Kinship:
        busiest = np.argsort(-np.bincount(opinions.judge, opinions.count, judges), kind="stable")
        panel = np.sort(busiest[:LARGEST_PANEL])
        sums = _total(agreement_by_pair(_of_panel(opinions, panel), len(panel)))
        return Kinship(panel, _correlation(sums, _LEAST_OVERLAP), sums.freedom)

    @cached_property
    def shared_error(self) -> Floats:
        """The correlation of two judges' errors, less what chance could explain.

        One common factor stands for the truth. Shared errors only ever add to a correlation, so
        the factor is fitted mostly to the pairs that seem to share the least.
        """
        known = np.isfinite(self.correlation) & ~np.eye(len(self.panel), dtype=bool)
        correlation = np.where(known, self.correlation, 0)
        shared, loading = np.maximum(correlation, 0), np.full(len(self.panel), 0.5)
        for _ in range(_ROUNDS):
            say = known * (1.001 - shared) ** 4 * loading
            loading = (loading + ratio((say * correlation).sum(axis=1), say @ loading)) / 2
            loading = np.clip(loading, -np.sqrt(_MOST_MERIT), np.sqrt(_MOST_MERIT))
            own = np.sqrt(1 - loading**2)
            shared = np.clip((correlation - np.outer(loading, loading)) / np.outer(own, own), 0, 1)
        doubt = 2 * (1 - shared**2) / np.sqrt(self.overlap + 1) + 3 / (self.overlap + 1)
        return known * np.maximum(shared - doubt, 0)

    @property
    def effective_judges(self) -> float | None:
        """Kish's effective size: m judges whose errors correlate ρ count m / (1 + (m − 1) ρ)."""
        if len(self.panel) > 1 and np.isfinite(self.correlation).mean() <= 0.5:
            return None
        return float((1 / (1 + self.shared_error.sum(axis=1))).sum())

    @property
    def copies(self) -> list[Ints]:
        """Groups of judges that say nearly the same, their mistakes included."""
        alike = (self.correlation >= _COPY_CORRELATION) & (self.shared_error >= _COPY_SHARED_ERROR)
        graph = Graph(len(self.panel), *np.nonzero(np.triu(alike, 1)))
        return [self.panel[graph.block == block] for block in np.flatnonzero(graph.block_size > 1)]


def _of_panel(opinions: Opinions, panel: Ints) -> Opinions:
    """The panel's opinions of the nodes that it shares, or of an even sample of very many."""
    seat = position_in(panel, opinions.judge)
    shared = np.flatnonzero(np.bincount(opinions.node[seat >= 0]) > 1)
    if len(shared) * len(panel) > _MOST_OPINIONS:
        chosen = np.random.default_rng(0).choice(shared, _MOST_OPINIONS // len(panel), False)
        shared = np.sort(chosen)
    row = np.full(opinions.nodes, -1)
    row[shared] = np.arange(len(shared))
    node = row.take(opinions.node)
    kept = (seat >= 0) & (node >= 0)
    return replace(
        opinions,
        node=node[kept],
        judge=seat[kept],
        margin=opinions.margin[kept],
        count=opinions.count[kept],
        node_fold=opinions.node_fold[shared],
        node_freedom=opinions.node_freedom[shared],
    )


def _total(folds: Agreement) -> Agreement:
    return Agreement(*(x.sum(axis=0) for x in vars(folds).values()))


def _correlation(sums: Agreement, least_overlap: float) -> Floats:
    varied = np.minimum(sums.own_squares, sums.other_squares) > 1e-12
    return np.where(varied & (sums.freedom >= least_overlap - 1e-6), sums.correlation, np.nan)
