"""Fit one of the paper's methods, and say what it made of the judges."""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
import polars as pl

from juryrank.errors import JuryError
from juryrank.fitting.coded import Coded
from juryrank.fitting.fit import Convergence, Fit, some
from juryrank.fitting.methods import Method
from juryrank.maths import published
from juryrank.maths.arrays import Floats, Ints
from juryrank.maths.design import Design, Sizes, Verdicts
from juryrank.maths.labels import Labelled
from juryrank.maths.shards import Shards

_RUNAWAY_RATIO = 1e4


@dataclass(frozen=True)
class Bench:
    """The verdicts as a method reads them. If it goes by aspect, each seat counts as a judge."""

    shards: Shards[Verdicts]
    sizes: Sizes
    judges: pl.DataFrame
    family: Ints
    sharpness: Floats


def prepare(coded: Coded, method: Method, labelled: Labelled | None) -> Bench:
    names, sizes, shards = coded.names, coded.names.sizes, coded.shards
    counts = shards.sum(published.verdicts_by_seat, sizes)
    if method.by_aspect:
        seats = np.flatnonzero(counts)
        judge, family = np.divmod(seats, sizes.aspects)
        columns = [names.judge.gather(judge), names.aspect.gather(family)]
        shards, counts = shards.map(published.seated, sizes, seats), counts[seats]
        sizes = replace(sizes, judges=len(seats))
    else:
        columns, family = [names.judge], np.zeros(sizes.judges, dtype=np.intp)
        counts = counts.reshape(sizes.judges, -1).sum(axis=1)
    sharpness: Floats = np.ones(sizes.judges)
    if method.rounds:
        shards = shards.map(Design.of, sizes).map(Design.hardened)
    if method.tempers:
        assert labelled is not None
        if not len(labelled.pairs):
            raise JuryError(f"{method.name} needs labels on two items of the same context")
        designs = shards.map(Design.of, sizes)
        sharpness = published.inverse_temperatures(designs, labelled.pairs, sizes.judges)
        shards = designs.map(published.tempered, sharpness)
    judges = pl.DataFrame([*columns, pl.Series("verdicts", counts)])
    return Bench(shards, sizes, judges, family, sharpness)


def fit_published(bench: Bench, designs: Shards[Design], method: Method) -> Fit:
    slope = bench.sharpness
    if method.fits_sigma and bench.sizes.judges > 1:
        from juryrank.maths.sigmas import fit_sigmas

        fit = fit_sigmas(designs.map(attrgetter("cells")), method.ridge, bench.family)
        skills, slope = fit.skills, np.exp(-fit.log_sigma)
        convergence = Convergence(fit.converged, fit.steps)
    else:
        solve = published.mean_probabilities if method.averages else published.plain_skills
        skills = designs.map(solve, method.ridge)
        convergence = Convergence.of(skills)
    judges = _judge_table(bench, slope, has_sigma=method.fits_sigma or method.tempers)
    cautions = _takeovers(judges, method) if method.fits_sigma else []
    if method.fits_sigma and not convergence.converged:
        cautions += _runaways(judges)
    return Fit(skills, convergence, judges, cautions)


def _judge_table(bench: Bench, slope: Floats, has_sigma: bool) -> pl.DataFrame:
    influence = pl.col("slope") * pl.col("verdicts")
    return bench.judges.with_columns(slope=slope, family=bench.family).select(
        *bench.judges.columns[:-1],
        sigma=pl.when(has_sigma & (pl.col("slope") > 0)).then(1 / pl.col("slope")),
        weight=(influence / influence.sum().over("family")).fill_nan(0),
        verdicts="verdicts",
    )


def _takeovers(judges: pl.DataFrame, method: Method) -> list[str]:
    """Name any judge that outweighs all others together, each verdict three to one."""
    cautions = []
    for jury in judges.partition_by("aspect") if method.by_aspect else [judges]:
        first = jury.sort("weight").row(-1, named=True)
        others = jury.filter(pl.col("judge") != first["judge"])
        if others.is_empty() or first["weight"] <= 0.5:
            continue
        sharper = others["verdicts"].sum() / first["verdicts"] * first["weight"]
        sharper /= max(others["weight"].sum(), 1e-300)
        if sharper >= 3:
            where = f" on {first['aspect']!r}" if method.by_aspect else ""
            cautions.append(
                f"Judge {first['judge']!r} has taken over this {method.name} fit{where}, with "
                f"{first['weight']:.0%} of the influence: its σ is {sharper:,.3g} times smaller "
                "than the others'. σ rewards confident, self-consistent verdicts, right or wrong, "
                "because the skills are free to follow them. robust-bt-sigma guards against this."
            )
    return cautions


def _runaways(judges: pl.DataFrame) -> list[str]:
    distance = (pl.col("sigma") / pl.col("sigma").median()).log().abs()
    names = judges.filter(distance > np.log(_RUNAWAY_RATIO) / 2)["judge"].unique().sort()
    if names.is_empty():
        return []
    return [f"σ runs toward 0 or infinity for {some(map(repr, names))}; a ridge keeps it finite."]
