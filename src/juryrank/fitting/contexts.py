"""One skill for each context, aspect and item."""

from dataclasses import replace

import numpy as np
import polars as pl

from juryrank.fitting.coded import Coded
from juryrank.fitting.fit import Fit, item_table, require_estimates
from juryrank.fitting.methods import Method
from juryrank.fitting.published import fit_published, prepare
from juryrank.fitting.robust import robust_fit
from juryrank.maths import borrowing
from juryrank.maths.arrays import Floats
from juryrank.maths.design import Design
from juryrank.maths.labels import Labelled
from juryrank.maths.newton import Skills
from juryrank.maths.noise import coin_variance, skill_variances
from juryrank.maths.ranks import Ranked, ranked
from juryrank.maths.robust import convene, robust_sigmas, robust_skills


def fit_contexts(
    coded: Coded, method: Method, labelled: Labelled | None, borrow: bool
) -> tuple[pl.DataFrame, Fit, float]:
    """The items, the fit, and the share of each score that came from other contexts."""
    names, ridge, scale, borrowed = coded.names, method.ridge, 1.0, 0.0
    if method.robust:
        designs, jury = convene(coded.shards, names.sizes, labelled)
    else:
        bench = prepare(coded, method, labelled)
        designs = bench.shards.map(Design.of, bench.sizes)
    if ridge == 0 and not method.averages:
        require_estimates(designs, names)
    if method.robust:
        skills = designs.map(robust_skills, jury, ridge)
        sigmas = robust_sigmas(designs, skills, jury)
        variances, scale = skill_variances(designs, skills, jury), sigmas.scale
        fit = robust_fit(names, jury, sigmas, skills)
        if borrow:
            loan = borrowing.borrow(designs, skills, variances, jury, names.sizes)
            fit, borrowed = replace(fit, skills=loan.skills), loan.share
    else:
        fit, variances = fit_published(bench, designs, method), designs.map(_coin_variance)
    parts = designs.map(_ranked, fit.skills, variances, scale, method.averages)
    items = pl.concat(item_table(order, names).with_columns(error=error) for order, error in parts)
    return items, fit, borrowed


def _coin_variance(design: Design) -> Floats:
    graph = design.graph
    return coin_variance(graph, np.bincount(design.edge, design.verdicts.count).astype(np.float64))


def _ranked(
    design: Design, skills: Skills, variance: Floats, scale: float, averages: bool
) -> tuple[Ranked, Floats]:
    order = ranked(design, skills.values * scale)
    # At even odds, a unit of skill is worth a quarter of mean probability against any other item.
    unit = 0.25 / design.graph.freedom if averages else scale
    return order, (unit * np.sqrt(variance)).take(order.order)
