"""Each judge's opinion of each item, and the sums by which judges are compared.

Every sum is kept by fold, a fixed share of the contexts, so that leaving one fold out shows how
uncertain the weights are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from juryrank.maths.arrays import Flags, Floats, Ints, combine, factorise, ratio, sum_by
from juryrank.maths.design import FOLDS, Design
from juryrank.maths.leanings import Leanings


@dataclass(frozen=True)
class Opinions:
    """One entry for each node and each judge who saw it: its mean margin over `count` verdicts."""

    node: Ints
    judge: Ints
    margin: Floats
    count: Floats
    node_fold: Ints
    node_freedom: Floats

    @staticmethod
    def of(design: Design, margins: Floats) -> Opinions:
        """`margins` says by how much each cell's `low` node leads."""
        graph, cells, judges = design.graph, design.cells, design.sizes.judges
        ends = np.concatenate([cells.spread(graph.low), cells.spread(graph.high)])
        keys, entry = factorise(combine(ends, np.tile(design.cell_judge, 2), judges))
        low, high = np.split(entry, 2)
        size, lead = len(keys), margins * cells.weight
        count = sum_by(low, cells.weight, size) + sum_by(high, cells.weight, size)
        margin = (sum_by(low, lead, size) - sum_by(high, lead, size)) / count
        node = keys // judges
        fold = design.sizes.fold(design.nodes.context)
        return Opinions(node, keys - node * judges, margin, count, fold, graph.freedom)

    @property
    def nodes(self) -> int:
        return len(self.node_fold)


def fair_margins(design: Design, leanings: Leanings) -> Floats:
    """Each cell's margin, 2p − 1, with its judge's position bias taken out."""
    margins = 2 * design.cells.p - 1
    if leanings.lean.any():
        margins -= design.cell_order * leanings.lean.take(design.cell_judge)
    return margins


def opinions_of(design: Design, leanings: Leanings) -> Opinions:
    return Opinions.of(design, fair_margins(design, leanings))


@dataclass(frozen=True)
class Coverage:
    nodes: int
    shared_nodes: int
    entries: int


def coverage(opinions: Opinions) -> Coverage:
    shared = int((np.bincount(opinions.node) > 1).sum())
    return Coverage(opinions.nodes, shared, len(opinions.node))


@dataclass(frozen=True)
class Agreement:
    """Sums over the nodes that two parties both saw, from which their correlation follows."""

    products: Floats
    own_squares: Floats
    other_squares: Floats
    freedom: Floats

    @property
    def correlation(self) -> Floats:
        spread = np.sqrt(np.maximum(self.own_squares * self.other_squares, 0))
        return np.clip(ratio(self.products, np.where(spread > 1e-12, spread, 0)), -1, 1)


def agreement_by_pair(opinions: Opinions, judges: int) -> Agreement:
    """Every judge against every other. Shapes are (fold, judge, judge)."""
    order = np.argsort(opinions.node_fold.astype(np.uint8), kind="stable")
    row = np.empty_like(order)
    row[order] = np.arange(opinions.nodes)
    slots = row.take(opinions.node) * judges + opinions.judge
    margin, seen = np.zeros((2, opinions.nodes, judges))
    margin.ravel()[slots], seen.ravel()[slots] = opinions.margin, 1
    freedom = opinions.node_freedom.take(order)[:, None]
    sums = np.zeros((3, FOLDS, judges, judges))
    bounds = np.searchsorted(opinions.node_fold.take(order), np.arange(FOLDS + 1))
    for fold in np.flatnonzero(np.diff(bounds)):
        rows = slice(bounds[fold], bounds[fold + 1])
        m, s = margin[rows], seen[rows]
        sums[:, fold] = m.T @ m, (m * m).T @ s, (s * freedom[rows]).T @ s
    return Agreement(sums[0], sums[1], sums[1].transpose(0, 2, 1), sums[2])


def agreement_with_rest(opinions: Opinions, weight: Floats) -> Agreement:
    """Every judge against the weighted mean of all others. Shapes are (fold, judge)."""
    node, count, own = opinions.node, opinions.count, opinions.margin
    say = weight.take(opinions.judge) * count
    rest_say = sum_by(node, say, opinions.nodes).take(node) - say
    rest_say[rest_say < 1e-9] = 0
    rest = ratio(sum_by(node, say * own, opinions.nodes).take(node) - say * own, rest_say)
    shared = rest_say > 0
    slot = combine(opinions.node_fold.take(node), opinions.judge, len(weight))
    freedom = shared * np.minimum(opinions.node_freedom.take(node), count / 2)
    columns = (count * own * rest, count * own * own * shared, count * rest * rest, freedom)
    return Agreement(*(_by_fold(slot, column, len(weight)) for column in columns))


@dataclass(frozen=True)
class Conduct:
    """Sums over each judge's own verdicts. Shapes are (fold, judge).

    `drift` is half the change in a pair's logit when its order is swapped, weighted by `unsure`.
    """

    verdicts: Floats
    decided: Floats
    power: Floats
    retested: Floats
    retest_products: Floats
    retest_power: Floats
    unsure: Floats
    drift: Floats
    drift_squares: Floats


def conduct(design: Design, leanings: Leanings) -> Conduct:
    verdicts, judges = design.verdicts, design.sizes.judges
    cells = len(design.cell_judge)
    margin = 2 * design.turned(verdicts.p) - 1
    count = design.cells.weight
    power = sum_by(design.cell, verdicts.counted(margin * margin), cells)
    decided = sum_by(design.cell, verdicts.counted(np.abs(margin) > 1e-9), cells)
    forward = sum_by(design.cell, verdicts.counted(design.forward), cells)
    retested = (forward > 0) & (forward < count)
    products: Floats = np.zeros(cells)
    unsure: Floats = np.zeros(cells)
    drift = unsure
    if retested.any():
        lead = sum_by(design.cell, verdicts.counted(margin * design.forward), cells)
        backward_lead = (2 * design.cells.p - 1) * count - lead
        there, back = (
            ratio(lead, forward * retested),
            ratio(backward_lead, (count - forward) * retested),
        )
        products = there * back
        if leanings.shift.any():
            unsure = np.where(retested, np.maximum(0.99 - np.maximum(abs(there), abs(back)), 0), 0)
            drift = np.subtract(*(np.arctanh(np.clip(x, -0.99, 0.99)) for x in (there, back)))
    slot = combine(design.cell_fold, design.cell_judge, judges)
    columns = (count, decided, power, retested, products, retested * power / count)
    drifts: tuple[Floats | None, ...] = (
        (unsure, unsure * drift, unsure * drift * drift) if unsure.any() else (None,) * 3
    )
    return Conduct(*(_by_fold(slot, column, judges) for column in (*columns, *drifts)))


def _by_fold(slot: Ints, values: Floats | Flags | None, judges: int) -> Floats:
    if values is None:
        return np.zeros((FOLDS, judges))
    return sum_by(slot, values, FOLDS * judges).reshape(FOLDS, judges)
