"""From coded verdicts to a comparison graph and its symmetrised cells."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from juryrank.maths.arrays import Flags, Floats, Ints, combine, factorise, position_in, sum_by
from juryrank.maths.graph import Graph
from juryrank.maths.likelihood import Cells

# Probabilities are often stored in single precision, where 0.3 and 1 − 0.7 differ by 3e-8.
TIE_TOLERANCE = 1e-7
FOLDS = 20
_WHERE_ABSENT = {"count": 1.0, "rated": False}


@dataclass(frozen=True)
class Sizes:
    """How many distinct names of each kind the codes stand for."""

    contexts: int
    aspects: int
    judges: int
    items: int

    def fold(self, context: Ints) -> Ints:
        """Deal contexts into folds or, if there is only one, whatever it is that lies in it."""
        return (
            context % FOLDS
            if self.contexts > 1
            else np.arange(len(context), dtype=np.uint32) % FOLDS
        )

    @property
    def pooled(self) -> Sizes:
        return replace(self, contexts=1)

    @property
    def folds(self) -> int:
        return min(self.contexts, FOLDS) if self.contexts > 1 else FOLDS


@dataclass(frozen=True)
class Verdicts:
    """The rows of a table of verdicts, with codes for names."""

    context: Ints
    aspect: Ints
    judge: Ints
    a: Ints
    b: Ints
    p: Floats
    count: Floats | None = None
    rated: Flags | None = None
    wording: Ints | None = None
    length_gap: Floats | None = None

    def __len__(self) -> int:
        return len(self.p)

    def take(self, rows: Ints | Flags | slice) -> Verdicts:
        columns = vars(self).items()
        return Verdicts(**{name: column[rows] for name, column in columns if column is not None})

    @staticmethod
    def concatenate(parts: Sequence[Verdicts]) -> Verdicts:
        if len(parts) == 1:
            return parts[0]
        columns: dict[str, Any] = {}
        for name in (field.name for field in fields(Verdicts)):
            pieces = [getattr(part, name) for part in parts]
            if any(piece is not None for piece in pieces):
                columns[name] = np.concatenate(
                    [
                        np.full(len(part), _WHERE_ABSENT[name]) if piece is None else piece
                        for part, piece in zip(parts, pieces, strict=True)
                    ]
                )
        return Verdicts(**columns)

    @property
    def weight(self) -> Floats:
        return np.ones(len(self)) if self.count is None else self.count

    def counted(self, values: Floats | Flags) -> Floats:
        return values.astype(np.float64, copy=False) if self.count is None else values * self.count

    def if_ordered(self, values: Floats) -> Floats:
        """Zero for the rows that came from ratings, in which nothing was shown first."""
        return values if self.rated is None else values * ~self.rated

    def without_contexts(self, sizes: Sizes) -> Verdicts:
        """Pool the contexts, and merge the rows that then differ in nothing but p."""
        nowhere = np.zeros(len(self), dtype=np.uint8)
        shape = (sizes.aspects, sizes.judges, sizes.items, sizes.items, 2)
        most = 4 * len(self) if sizes.contexts == 1 else 2**62
        if self.length_gap is not None or math.prod(shape) > most:
            return replace(self, context=nowhere, wording=None)
        key = self.aspect
        for column, size in zip((self.judge, self.a, self.b), shape[1:], strict=False):
            key = combine(key, column, size)
        keys, row = factorise(combine(key, nowhere if self.rated is None else self.rated, 2))
        count, wins = sum_by(row, self.count, 0), sum_by(row, self.counted(self.p), 0)
        aspect, judge, a, b, rated = np.unravel_index(keys, shape)
        p = np.minimum(wins / count, 1)
        return Verdicts(nowhere[: len(keys)], aspect, judge, a, b, p, count, rated > 0)


@dataclass(frozen=True)
class Nodes:
    """What each skill belongs to."""

    context: Ints
    aspect: Ints
    item: Ints

    def take(self, nodes: Ints | Flags) -> Nodes:
        return Nodes(self.context[nodes], self.aspect[nodes], self.item[nodes])

    def find(self, wanted: Nodes, sizes: Sizes) -> Ints:
        """The number of each wanted node, or −1."""
        keys, sought = (
            combine(combine(x.context, x.aspect, sizes.aspects), x.item, sizes.items)
            for x in (self, wanted)
        )
        return position_in(keys, sought)


@dataclass(frozen=True)
class Design:
    """Verdicts laid on their graph, which has one node per context, aspect and item."""

    verdicts: Verdicts
    sizes: Sizes
    graph: Graph
    nodes: Nodes
    edge: Ints
    forward: Flags

    @staticmethod
    def of(verdicts: Verdicts, sizes: Sizes) -> Design:
        rows = len(verdicts)
        groups, group = factorise(combine(verdicts.context, verdicts.aspect, sizes.aspects))
        forward = verdicts.a < verdicts.b
        ends = np.empty((2, rows), dtype=np.int64)
        np.minimum(verdicts.a, verdicts.b, out=ends[0])
        np.maximum(verdicts.a, verdicts.b, out=ends[1])
        ends += group * sizes.items
        keys, node = factorise(ends.ravel())
        low, distance = node[:rows], node[rows:] - node[:rows]
        span = int(distance.max()) + 1
        pairs, edge = factorise(combine(low, distance, span))
        low = pairs // span
        context, aspect = np.divmod(groups.take(keys // sizes.items), sizes.aspects)
        graph = Graph(len(keys), low, pairs - low * (span - 1))
        nodes = Nodes(context, aspect, keys % sizes.items)
        return Design(verdicts, sizes, graph, nodes, edge, forward)

    @staticmethod
    def with_cells(verdicts: Verdicts, sizes: Sizes) -> Design:
        """Work the cells out at once, so that they are kept with a shard wherever it is stored."""
        design = Design.of(verdicts, sizes)
        _ = design.cells, design.graph.freedom
        return design

    def turned(self, p: Floats) -> Floats:
        """Each row's probability that its edge's `low` node is better, and back again."""
        return np.abs(~self.forward - p)

    @property
    def sign(self) -> Floats:
        """1 where the edge's `low` node was shown first, else −1."""
        return self.forward * 2.0 - 1

    @cached_property
    def _cell_index(self) -> tuple[Ints, Ints, Ints]:
        if self.sizes.judges == 1:
            edges = len(self.graph.low)
            return self.edge, np.arange(edges), np.zeros(edges, dtype=np.intp)
        keys, cell = factorise(combine(self.edge, self.verdicts.judge, self.sizes.judges))
        edge = keys // self.sizes.judges
        return cell, edge, keys - edge * self.sizes.judges

    @property
    def cell(self) -> Ints:
        """Each row's cell."""
        return self._cell_index[0]

    @property
    def cell_judge(self) -> Ints:
        return self._cell_index[2]

    @property
    def cell_fold(self) -> Ints:
        return self.sizes.fold(self.nodes.context.take(self.graph.low)).take(self._cell_index[1])

    @cached_property
    def cell_order(self) -> Floats:
        """From 1, if a cell's `low` node always came first, to −1; 0 if the orders balance."""
        order = self.verdicts.counted(self.verdicts.if_ordered(self.sign))
        return sum_by(self.cell, order, 0) / self.cells.weight

    @cached_property
    def cells(self) -> Cells:
        """Symmetrise: the mean of each judge's rows on each pair, weighted by their number."""
        cell, edge, judge = self._cell_index
        weight = sum_by(cell, self.verdicts.count, len(edge))
        wins = sum_by(cell, self.verdicts.counted(self.turned(self.verdicts.p)), len(edge))
        return Cells(self.graph, wins / weight, weight, edge, judge)

    def pooled(self) -> Cells:
        """Symmetrise over all judges at once."""
        edges = len(self.graph.low)
        weight = sum_by(self.edge, self.verdicts.count, edges)
        wins = sum_by(self.edge, self.verdicts.counted(self.turned(self.verdicts.p)), edges)
        return Cells(self.graph, wins / weight, weight)

    def with_p(self, p: Floats) -> Verdicts:
        """The verdicts with other probabilities, given for each edge's `low` node."""
        return replace(self.verdicts, p=self.turned(p))

    def hardened(self) -> Verdicts:
        """The verdicts after each symmetrised one is rounded to 1, 0 or a tie.

        A verdict is a row or two, one for each order. More rows than that are repeated votes,
        which are rounded one by one so that they stay evidence. A tally of votes stays as it is.
        """
        verdicts, unit = self.verdicts, self.cell
        if verdicts.wording is not None:
            unit = factorise(combine(unit, verdicts.wording, int(verdicts.wording.max()) + 1))[1]
        p = self.turned(verdicts.p)
        rows = sum_by(unit, verdicts.count, 0).take(unit)
        mean = sum_by(unit, verdicts.counted(p), 0).take(unit) / rows
        rounded = 0.5 + 0.5 * side(np.where(rows <= 2, mean, p))
        return self.with_p(np.where(verdicts.weight > 1, p, rounded))


def pool(shards: Iterable[Verdicts], sizes: Sizes) -> Design:
    """The design of a leaderboard, from shards whose contexts are pooled already."""
    parts: list[Verdicts] = []
    for shard in shards:
        parts.append(shard)
        # Merging whenever the rows have doubled bounds both the memory and the work.
        if sum(map(len, parts[1:])) >= len(parts[0]):
            parts = [Verdicts.concatenate(parts).without_contexts(sizes)]
    return Design.of(Verdicts.concatenate(parts), sizes.pooled)


def side(p: Floats) -> Floats:
    """1 for a win, −1 for a loss and 0 for a tie."""
    return (p > 0.5 + TIE_TOLERANCE).astype(np.float64) - (p < 0.5 - TIE_TOLERANCE)
