"""The robust method within contexts: weigh the jury, fit the skills, then find each σ."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from juryrank.maths.arrays import Floats, Ints
from juryrank.maths.calibration import (
    Derivatives,
    Prior,
    Regression,
    calibrate,
    derivatives_by_fold,
    response,
)
from juryrank.maths.design import Design, Sizes, Verdicts
from juryrank.maths.gauge import Gauge
from juryrank.maths.jury import Jury, verdicts_by_judge, weigh_jury
from juryrank.maths.labels import Labelled
from juryrank.maths.leanings import Leanings, learn_leanings, level
from juryrank.maths.likelihood import Cells, Objective
from juryrank.maths.newton import Skills, fit_skills
from juryrank.maths.shards import Shards

LEAST_SLOPE = 0.01
SLOPE_PRECISION = 2.0
_HUSHED = 0.1


@dataclass(frozen=True)
class Sigmas:
    """Each judge's σ, how far each fold of the data moves its logarithm, and the skills' scale."""

    values: Floats
    log_influence: Floats
    scale: float

    @staticmethod
    def of(slope: Floats, influence: Floats, jury: Jury) -> Sigmas:
        """From the slopes of the levelled verdicts, and each fold's influence on those."""
        slope = np.maximum(slope, LEAST_SLOPE)
        gauge, loudness = Gauge.of(slope, jury.gauge), jury.leanings.loudness
        log_scale = gauge.log_scale + float(jury.gauge @ np.log(np.maximum(loudness, _HUSHED)))
        log_influence = (influence @ gauge.gradient)[:, None] - influence / slope
        return Sigmas(np.exp(log_scale) / (slope * loudness), log_influence, math.exp(log_scale))


def _levelled_design(verdicts: Verdicts, sizes: Sizes, leanings: Leanings) -> Design:
    return Design.with_cells(level(verdicts, leanings), sizes)


def convene(
    shards: Shards[Verdicts], sizes: Sizes, labelled: Labelled | None
) -> tuple[Shards[Design], Jury]:
    leanings = learn_leanings(shards, sizes)
    designs = shards.map(_levelled_design, sizes, leanings)
    if sizes.judges == 1:
        return designs, Jury.of_one(leanings, shards.sum(verdicts_by_judge, 1))
    return designs, weigh_jury(designs, sizes, leanings, labelled)


def weighted_cells(design: Design, weight: Floats, leanings: Leanings) -> Cells:
    """The jury's verdicts, each counted by its judge's weight."""
    cells = replace(design.cells, weight=design.cells.weight * weight.take(design.cell_judge))
    offset = _offsets(design, leanings)
    return cells.pooled() if offset is None else replace(cells, offset=offset)


def robust_skills(design: Design, jury: Jury, ridge: float) -> Skills:
    return fit_skills(Objective(weighted_cells(design, jury.weight, jury.leanings), ridge))


def robust_sigmas(designs: Shards[Design], skills: Shards[Skills], jury: Jury) -> Sigmas:
    """Regress each judge's verdicts on the jury's gaps. These σ describe; they move no rank."""
    judges = len(jury.weight)
    if judges == 1:
        return Sigmas(np.ones(1), np.zeros_like(jury.replicates), 1.0)
    parts = designs.map(_regression, skills, jury.leanings)
    precision = [SLOPE_PRECISION, np.inf] if jury.leanings.lean.any() else [SLOPE_PRECISION]
    prior = Prior(np.ones((judges, len(precision))), np.tile(precision, (judges, 1)))
    coefficients = calibrate(parts.map(attrgetter("regression")), prior, prior.mean)
    sums = parts.sum(_FoldedRegression.derivatives, coefficients)
    influence = response(sums.gradient, sums.hessian, prior)
    return Sigmas.of(coefficients[:, 0], influence[:, :, 0], jury)


@dataclass(frozen=True)
class _FoldedRegression:
    regression: Regression
    fold: Ints

    def derivatives(self, coefficients: Floats) -> Derivatives:
        return derivatives_by_fold(self.regression, self.fold, coefficients)


def _regression(design: Design, skills: Skills, leanings: Leanings) -> _FoldedRegression:
    cells = design.cells
    features = [cells.spread(design.graph.gaps(skills.values))]
    if (offset := _offsets(design, leanings)) is not None:
        features.append(offset)
    regression = Regression(design.cell_judge, cells.p, cells.weight, features)
    return _FoldedRegression(regression, design.cell_fold)


def _offsets(design: Design, leanings: Leanings) -> Floats | None:
    if not leanings.lean.any():
        return None
    offset = design.cell_order * leanings.offset.take(design.cell_judge)
    return offset if offset.any() else None
