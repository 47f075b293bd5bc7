"""How far a context's scores would move if another, similar jury were asked."""

from dataclasses import dataclass

import numpy as np

from juryrank.maths.arrays import Floats, sigmoid, sum_by
from juryrank.maths.design import Design
from juryrank.maths.graph import Graph
from juryrank.maths.jury import Jury
from juryrank.maths.newton import Skills
from juryrank.maths.opinions import Opinions, fair_margins
from juryrank.maths.shards import Shards

_PRIOR_COIN_FLIPS = 3


def coin_variance(graph: Graph, verdicts: Floats) -> Floats:
    """Each skill's variance at even odds, if an edge's verdicts were independent votes."""
    return 4 * graph.freedom / graph.degree(verdicts)


def skill_variances(designs: Shards[Design], skills: Shards[Skills], jury: Jury) -> Shards[Floats]:
    """The larger of what the scatter of verdicts and the disagreement of judges imply."""
    parts = designs.map(_residuals, skills, jury)
    sums = parts.sum(_sums)
    scatter = (sums.scatter + _PRIOR_COIN_FLIPS) / (max(sums.spare_cells, 0) + _PRIOR_COIN_FLIPS)
    return parts.map(_variance, scatter, sums.disagreement / (sums.spare_judges + 1))


@dataclass(frozen=True)
class _Sums:
    scatter: float
    spare_cells: float
    disagreement: float
    spare_judges: float


@dataclass(frozen=True)
class _Residuals:
    sums: _Sums
    per_scatter: Floats
    per_disagreement: Floats


def _residuals(design: Design, skills: Skills, jury: Jury) -> _Residuals:
    graph, cells = design.graph, design.cells
    voice = jury.weight / jury.weight.max()
    heard = voice.take(design.cell_judge)
    residual = fair_margins(design, jury.leanings)
    fitted = cells.spread(2 * sigmoid(graph.gaps(skills.values)) - 1)
    residual -= fitted
    say = heard * cells.weight
    scatter = float((say * residual * residual).sum())
    disagreement = 0.0
    concentration: Floats = np.ones(graph.size)
    if len(voice) > 1:
        opinions = Opinions.of(design, residual)
        share = voice.take(opinions.judge) * opinions.count
        share /= sum_by(opinions.node, share, graph.size).take(opinions.node)
        disagreement = float((share * opinions.margin**2).sum())
        concentration = sum_by(opinions.node, share * share, graph.size)
    # A lopsided pair cannot scatter much, and says little of the scatter at even odds.
    evenness = float(np.average(1 - fitted * fitted, weights=heard))
    spare_cells = (float(heard.sum()) - graph.size + graph.blocks) * evenness
    sums = _Sums(scatter, spare_cells, disagreement, float((1 - concentration).sum()))
    independent = coin_variance(graph, np.maximum(cells.gather(say), 0.1))
    return _Residuals(sums, independent, 4 * graph.freedom * concentration)


def _sums(residuals: _Residuals) -> _Sums:
    return residuals.sums


def _variance(residuals: _Residuals, scatter: float, disagreement: float) -> Floats:
    return np.maximum(scatter * residuals.per_scatter, disagreement * residuals.per_disagreement)
