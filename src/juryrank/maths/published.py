"""The methods of the paper (Qian, Sun, Gales and Knill, arXiv 2602.16610), where they differ."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from juryrank.maths.arrays import Floats, Ints, combine, logit, position_in, sigmoid, sum_by
from juryrank.maths.calibration import Prior, Regression, calibrate
from juryrank.maths.design import Design, Sizes, Verdicts
from juryrank.maths.labels import labelled_edges
from juryrank.maths.likelihood import Objective
from juryrank.maths.newton import Skills, fit_skills
from juryrank.maths.shards import Shards

_SUREST_P = 1 - 1e-6
_TEMPERATURE_PRECISION = 0.01


def mean_probabilities(design: Design, _ridge: float) -> Skills:
    graph, pairs = design.graph, design.pooled()
    lead = graph.net(pairs.weight * (pairs.p - 0.5))
    return Skills(0.5 + lead / graph.degree(pairs.weight), steps=0, converged=True)


def plain_skills(design: Design, ridge: float) -> Skills:
    return fit_skills(Objective(design.pooled(), ridge))


def seat_of(verdicts: Verdicts, sizes: Sizes) -> Ints:
    """A seat is one judge on one aspect."""
    return combine(verdicts.judge, verdicts.aspect, sizes.aspects)


def verdicts_by_seat(verdicts: Verdicts, sizes: Sizes) -> Floats:
    return sum_by(seat_of(verdicts, sizes), verdicts.count, sizes.judges * sizes.aspects)


def seated(verdicts: Verdicts, sizes: Sizes, seats: Ints) -> Verdicts:
    """Treat each of the seats as a judge of its own."""
    return replace(verdicts, judge=position_in(seats, seat_of(verdicts, sizes)))


def inverse_temperatures(designs: Shards[Design], labels: Verdicts, judges: int) -> Floats:
    """The factor on each judge's logits that best predicts the labels; 1 without any."""
    prior = Prior(np.ones((judges, 1)), np.full((judges, 1), _TEMPERATURE_PRECISION))
    regressions = designs.map(_labels_on_logits, labels)
    return np.maximum(calibrate(regressions, prior, 0 * prior.mean)[:, 0], 0)


def tempered(design: Design, factor: Floats) -> Verdicts:
    return design.with_p(sigmoid(_logits(design) * factor.take(design.cell_judge))[design.cell])


def _labels_on_logits(design: Design, labels: Verdicts) -> Regression:
    edge, edges = labelled_edges(design, labels), len(design.graph.low)
    found = edge >= 0
    p = np.where(labels.a < labels.b, labels.p, 1 - labels.p)[found]
    count, wins = (design.cells.spread(sum_by(edge[found], x, edges)) for x in (None, p))
    used = count > 0
    features = [_logits(design)[used]]
    return Regression(design.cell_judge[used], wins[used] / count[used], count[used], features)


def _logits(design: Design) -> Floats:
    return logit(np.clip(design.cells.p, 1 - _SUREST_P, _SUREST_P))
