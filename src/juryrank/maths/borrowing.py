"""Draw each context's scores toward what the same names scored elsewhere (empirical Bayes).

A score is its name's effect, plus what is particular to the context, plus the jury's error. The
sizes of the three are estimated on the scale of 4(p − ½), which is that of the skills near a tie,
where borrowing matters, and on which a unanimous verdict is no outlier.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from juryrank.maths.arrays import Flags, Floats, logit, max_by, ratio, sigmoid
from juryrank.maths.design import Design, Nodes, Sizes, Verdicts, pool, side
from juryrank.maths.jury import Jury
from juryrank.maths.laplacian import Laplacian
from juryrank.maths.newton import Skills
from juryrank.maths.shards import Shards

# Judges also err together, which their disagreement cannot show.
_ERROR_PER_VISIBLE_ERROR = 2.0
_MOST_BORROWED = 0.7
_SIGNIFICANT_Z = 3.0
_HEARD_WEIGHT = 0.01


@dataclass(frozen=True)
class Borrowed:
    skills: Shards[Skills]
    share: float


def borrow(
    designs: Shards[Design],
    skills: Shards[Skills],
    variances: Shards[Floats],
    jury: Jury,
    sizes: Sizes,
) -> Borrowed:
    """Leaves the skills as they are unless names recur, and clearly differ."""
    unchanged = Borrowed(skills, 0.0)
    if sizes.contexts == 1 or designs.sum(_node_count) < 2 * sizes.items * sizes.aspects:
        return unchanged
    names = pool(designs.map(_fitted_pairs, skills), replace(sizes, judges=1))
    graph, pairs = names.graph, names.pooled()
    lead = graph.net(pairs.weight * 4 * (pairs.p - 0.5))
    effect = Laplacian(graph, pairs.weight).solve(lead).x
    sums = designs.sum(_departures, skills, variances, _Effects(names.nodes, effect))
    freedom = graph.size - graph.blocks
    spread = sums.squares / max(sums.freedom - freedom, 1) + 1e-12
    precision = graph.degree(pairs.weight) / graph.freedom
    excess = (pairs.weight * graph.gaps(effect) ** 2).sum() / spread - freedom
    if sums.freedom <= freedom or excess < _SIGNIFICANT_Z * np.sqrt(2 * freedom):
        return unchanged
    signal = precision * excess / (precision * graph.freedom).sum()
    effects = _Effects(names.nodes, effect * signal / (signal + 1))
    visible = sums.variance / sums.nodes
    error = _ERROR_PER_VISIBLE_ERROR * visible
    particular = max(spread - visible, error * (1 / _MOST_BORROWED - 1))
    drawn = designs.map(_drawn, skills, variances, effects, particular, jury)
    return Borrowed(drawn, error / (error + particular))


@dataclass(frozen=True)
class _Effects:
    names: Nodes
    values: Floats

    def on(self, design: Design) -> Floats:
        pooled = replace(design.nodes, context=np.zeros_like(design.nodes.context))
        return self.values.take(self.names.find(pooled, design.sizes))


@dataclass(frozen=True)
class _Departures:
    squares: float
    freedom: float
    variance: float
    nodes: int


def _node_count(design: Design) -> int:
    return design.graph.size


def _fitted_pairs(design: Design, skills: Skills) -> Verdicts:
    graph, nodes = design.graph, design.nodes
    aspect, a, b = nodes.aspect[graph.low], nodes.item[graph.low], nodes.item[graph.high]
    anyone = np.zeros(len(a), dtype=np.uint8)
    p = sigmoid(graph.gaps(skills.values))
    fitted = Verdicts(anyone, aspect, anyone, a, b, p, graph.edge_share * graph.freedom[graph.low])
    return fitted.without_contexts(replace(design.sizes, judges=1))


def _departures(design: Design, skills: Skills, variance: Floats, effects: _Effects) -> _Departures:
    graph = design.graph
    residual = 4 * (sigmoid(graph.gaps(skills.values)) - 0.5) - graph.gaps(effects.on(design))
    departure = graph.freedom * graph.net(residual) / graph.degree()
    squares = float(np.square(departure).sum())
    return _Departures(squares, graph.size - graph.blocks, float(variance.sum()), graph.size)


def _drawn(
    design: Design,
    skills: Skills,
    variance: Floats,
    effects: _Effects,
    particular: float,
    jury: Jury,
) -> Skills:
    graph = design.graph
    error = _ERROR_PER_VISIBLE_ERROR * variance
    move = error / (error + particular) * (graph.centre(effects.on(design)) - skills.values)
    # Each block moves only so far that no unanimous verdict is overturned.
    gaps = graph.gaps(skills.values)
    guarded = _unanimous_for(np.sign(gaps), design, jury)
    loss = guarded * -np.sign(gaps) * graph.gaps(move)
    overshoot = max_by(graph.edge_block, ratio(loss, 0.9 * (abs(gaps) - 1e-9)), graph.blocks, 1)
    values = graph.centre(skills.values + move / overshoot.take(graph.block))
    return replace(skills, values=values)


def _unanimous_for(leader: Floats, design: Design, jury: Jury) -> Flags:
    """The edges on which every judge that counts backs the leader, as given or as levelled."""
    cells, judge, leanings = design.cells, design.cell_judge, jury.leanings
    heard, levelled = jury.weight.take(judge) > _HEARD_WEIGHT, cells.p
    readings = [levelled]
    if leanings.shift.any():
        shift = design.cell_order * (leanings.shift / leanings.loudness).take(judge)
        readings.append(sigmoid(logit(levelled) + shift))
    dissent = (cells.gather(1.0 * (heard & (side(p) != cells.spread(leader)))) for p in readings)
    return np.any([votes == 0 for votes in dissent], axis=0)
