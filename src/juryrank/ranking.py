"""`rank` and `leaderboard`: from verdicts to scores."""

from __future__ import annotations

import warnings
from typing import Any

import polars as pl

from juryrank.errors import JuryError, JuryWarning
from juryrank.fitting.coded import Coded
from juryrank.fitting.fit import Fit, cautions_about
from juryrank.fitting.loading import load, open_source
from juryrank.fitting.methods import DEFAULT_METHOD, Method, choose_method
from juryrank.fitting.sampling import fair_sample
from juryrank.judgements import Labels
from juryrank.maths.labels import Labelled
from juryrank.reading import Source, read_labels
from juryrank.reading.streaming import Stream
from juryrank.results import Leaderboard, Ranking


def rank(
    judgements: Source | Stream,
    method: str = DEFAULT_METHOD,
    *,
    labels: Source | Labels | None = None,
    borrow: bool = True,
    ridge: float | None = None,
    engine: str = "local",
) -> Ranking:
    """Rank the items within each context and aspect.

    Args:
        judgements: Anything that `read` takes.
        method: `robust-bt-sigma`, or one of the paper's methods.
        labels: People's item scores or pairs, which sharpen the judges' weights.
        borrow: Whether `robust-bt-sigma` may draw on how the same names did in other contexts.
        ridge: How firmly the gaps between compared items are held finite. 0 is the exact estimate;
            the default is 0.01 for `robust-bt-sigma`, and 0.001 for the paper's methods.
        engine: `local`, or `ray` to spread the contexts over a Ray cluster.
    """
    from juryrank.fitting.contexts import fit_contexts

    chosen = choose_method(method, ridge, labels is not None)
    with load(open_source(judgements), engine) as coded:
        items, fit, borrowed = fit_contexts(coded, chosen, _labelled(labels, coded), borrow)
    if borrowed:
        share = max(borrowed, 0.01)
        fit.notes.append(
            f"Item names recur, so scores were drawn about {share:.0%} of the way toward how "
            "the same names did in other contexts (borrow=False or --no-borrow turns this off)."
        )
    if labels is not None and not (chosen.robust or chosen.tempers):
        fit.cautions.append(f"The labels were not used: {method} has no place for them.")
    return Ranking(**_common(items, fit, chosen), borrowed=borrowed, stores=coded.stores)


def leaderboard(
    judgements: Source | Stream,
    method: str = DEFAULT_METHOD,
    *,
    labels: Source | Labels | None = None,
    intervals: bool = True,
    length_control: bool = False,
    remove_self_preference: bool = True,
    ridge: float | None = None,
    engine: str = "local",
) -> Leaderboard:
    """Rank the items over all contexts, for each aspect.

    Args:
        judgements: Anything that `read` takes.
        method: `robust-bt-sigma`, or one of the paper's methods.
        labels: People's item scores or pairs. They sharpen the judges' weights, and add an
            estimate of what people would say.
        intervals: Whether to work out 95% intervals and rank ranges.
        length_control: Score as if all answers were equally long. Needs `len_a` and `len_b`.
        remove_self_preference: Whether `robust-bt-sigma` discounts what a judge grants the item
            of its own name beyond what the other judges do.
        ridge: How firmly the gaps between compared items are held finite. 0 is the exact estimate;
            the default is 0.01 for `robust-bt-sigma`, and 0.001 for the paper's methods.
        engine: `local`, or `ray` to spread the contexts over a Ray cluster.
    """
    from juryrank.fitting.systems import Request, fit_systems

    chosen = choose_method(method, ridge, labels is not None)
    if length_control and not chosen.robust:
        raise JuryError(f"length control is part of {DEFAULT_METHOD}, not of {method}")
    opened = open_source(judgements)
    opened, notes = (opened, []) if isinstance(opened, Stream) else fair_sample(opened)
    with load(opened, engine, lengths=length_control) as coded:
        labelled = _labelled(labels, coded)
        request = Request(chosen, labelled, intervals, remove_self_preference)
        items, fit, spread = fit_systems(coded, request)
    fit.notes.extend(notes)
    return Leaderboard(**_common(items, fit, chosen), _spread=spread)


def _labelled(labels: Source | Labels | None, coded: Coded) -> Labelled | None:
    if labels is None:
        return None
    from juryrank.fitting.labelled import coded_labels

    return coded_labels(read_labels(labels), coded.names)


def _common(items: pl.DataFrame, fit: Fit, method: Method) -> dict[str, Any]:
    cautions = cautions_about(fit, items)
    for caution in cautions:
        warnings.warn(caution, JuryWarning, stacklevel=3)
    return {
        "items": items,
        "judges": fit.judges,
        "method": method.name,
        "converged": fit.convergence.converged,
        "steps": fit.convergence.steps,
        "notes": tuple(fit.notes),
        "warnings": tuple(cautions),
    }
