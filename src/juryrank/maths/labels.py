"""People's labels, set beside what the judges said of the same items."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from juryrank.maths.arrays import Floats, Ints, combine, factorise, mean_by, position_in
from juryrank.maths.design import Design, Nodes, Verdicts
from juryrank.maths.opinions import Opinions
from juryrank.maths.shards import Shards
from juryrank.maths.supervision import Examples

_MOST_JUDGES = 200


@dataclass(frozen=True)
class Labelled:
    """Labels as pairs and, if they were given as scores, those too."""

    pairs: Verdicts
    scored: Nodes | None = None
    score: Floats | None = None

    @property
    def items(self) -> Nodes:
        """The scored items, or else every pair's `a` and then every pair's `b`."""
        if self.scored is not None:
            return self.scored
        pairs = self.pairs
        ends = np.concatenate([pairs.a, pairs.b])
        return Nodes(np.tile(pairs.context, 2), np.tile(pairs.aspect, 2), ends)


def labelled_edges(design: Design, pairs: Verdicts) -> Ints:
    """The edge of each labelled pair, or −1 if no judge in this design compared it."""
    graph = design.graph
    a, b = np.split(design.nodes.find(Labelled(pairs).items, design.sizes), 2)
    low, high = np.minimum(a, b), np.maximum(a, b)
    edges = combine(graph.low, graph.high, graph.size)
    return np.where(low < 0, -1, position_in(edges, combine(low, high, graph.size)))


def examples(
    designs: Shards[Design], opinions: Shards[Opinions], labelled: Labelled
) -> tuple[Ints, Examples]:
    """The judges who saw most of the labelled items, and the regression of the labels on them."""
    parts = designs.map(_opinions_on, opinions, labelled.items)
    item, judge, margin = map(np.concatenate, zip(*parts, strict=True))
    seen = np.bincount(judge, minlength=1)
    judges = np.sort(np.argsort(-seen, kind="stable")[: min(_MOST_JUDGES, (seen > 0).sum() or 1)])
    column = position_in(judges, judge)
    x: Floats = np.zeros((len(labelled.items.item), len(judges)))
    x[item[column >= 0], column[column >= 0]] = margin[column >= 0]
    if labelled.scored is None or labelled.score is None:
        x, y, count = np.subtract(*np.split(x, 2)), 2 * labelled.pairs.p - 1, len(labelled.pairs)
    else:
        x, y, count = _within_contexts(x, labelled.scored, labelled.score)
    return judges, Examples(x.T @ x, x.T @ y, float(y @ y), count)


def _within_contexts(x: Floats, scored: Nodes, score: Floats) -> tuple[Floats, Floats, int]:
    """Compare each score with the others of its context or, if it is alone, of its aspect."""
    group = factorise(combine(scored.context, scored.aspect, int(scored.aspect.max()) + 1))[1]
    sizes = np.bincount(group)
    alone = sizes.take(group) == 1

    def mean(values: Floats, by: Ints) -> Floats:
        return mean_by(by, values, 0).take(by)

    y = score - np.where(alone, mean(score, scored.aspect), mean(score, group))
    centred = np.column_stack([column - mean(column, group) * ~alone for column in x.T])
    return centred, y, len(y) - int((sizes > 1).sum())


def _opinions_on(design: Design, opinions: Opinions, items: Nodes) -> tuple[Ints, Ints, Floats]:
    node = design.nodes.find(items, design.sizes)
    start = np.searchsorted(opinions.node, node)
    counts = np.searchsorted(opinions.node, node, side="right") - start
    item = np.repeat(np.arange(len(node)), counts)
    entry = np.arange(len(item)) + (start - np.cumsum(counts) + counts).take(item)
    return item, opinions.judge.take(entry), opinions.margin.take(entry)
