"""How much each judge's verdict counts. docs/model.md gives the reasons.

weight = informative × corroboration × steadiness × clarity ÷ redundancy
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from juryrank.maths.arrays import Floats, ratio, sigmoid
from juryrank.maths.design import FOLDS
from juryrank.maths.leanings import Leanings
from juryrank.maths.opinions import (
    Agreement,
    Conduct,
    Coverage,
    Opinions,
    agreement_by_pair,
    agreement_with_rest,
)
from juryrank.maths.shards import Shards

Sums = TypeVar("Sums", Agreement, Conduct)

LARGEST_PANEL = 200
LEAST_WEIGHT = 1e-6  # keeps a pair in the graph when only distrusted judges saw it

_UNTESTED_STEADINESS = 0.6
_PRIOR_RETESTS = 10
_PRIOR_AGREEMENTS = 15
_STANDING_POWER = 12
_MOST_AT_STAKE = 0.8
_BROAD_DISSENT = 0.15
_AS_GOOD_AS_BEST = 0.95
_CLOSEST_ON_MERIT = 0.98
_FAINT_AGREEMENT = 0.4  # of a good judge's
_PRESUMPTION = 4
_CLEAR_SUPPORT = 0.2
_ROUNDS = 5


@dataclass(frozen=True)
class Trust:
    """Weights have mean 1 over the verdicts. The other fields are their reasons."""

    weight: Floats
    informative: Floats
    corroboration: Floats
    steadiness: Floats
    redundancy: Floats


def learn_trust(
    opinions: Shards[Opinions], seen: Coverage, own: Conduct, leanings: Leanings
) -> tuple[Trust, Floats]:
    """The trust in each judge, and the weights again with each fold left out in turn."""
    judges = len(leanings.soft)
    weigh: Callable[[Agreement, Conduct, Leanings], Trust]
    if judges <= LARGEST_PANEL and 4 * seen.entries >= seen.nodes * judges:
        weigh, agreement = _weigh_panel, opinions.sum(agreement_by_pair, judges)
    else:
        weigh, agreement = _weigh_crowd, opinions.sum(agreement_with_rest, np.ones(judges))
        first_impression = weigh(_total(agreement), _total(own), leanings)
        agreement = opinions.sum(agreement_with_rest, first_impression.weight)
    whole = _total(agreement), _total(own)
    replicates = [
        weigh(_without(whole[0], agreement, fold), _without(whole[1], own, fold), leanings).weight
        for fold in range(FOLDS)
    ]
    return weigh(*whole, leanings), np.array(replicates)


def _weigh_panel(agreement: Agreement, own: Conduct, leanings: Leanings) -> Trust:
    """For judges who share many items, so that every two can be compared."""
    panel, retest = _Panel.of(agreement), _Retest.of(own, leanings)
    informative, endorsement = panel.screen(retest.presumption)
    # Being untested is no evidence either way, so it only halves a judge's standing.
    composure = retest.steadiness(untested=retest.best * 0.5 ** (1 / _STANDING_POWER))
    composure *= ratio(own.decided, own.verdicts) ** 0.25 * (1 - leanings.lean_share)
    standing = (informative * endorsement) ** 2 * panel.originality
    standing *= (composure + 1e-3) ** _STANDING_POWER
    corroboration, redundancy = panel.corroborate(standing, informative)
    spread = ratio(np.diag(agreement.own_squares), np.diag(agreement.freedom))
    clarity = _clarity(spread, own, panel.evidence)
    return _trust(own, informative, corroboration, retest.steadiness(), clarity, redundancy)


@dataclass(frozen=True)
class _Panel:
    """Every two judges: their correlation, and how well it is known."""

    correlation: Floats
    overlap: Floats
    doubt: Floats
    evidence: Floats

    @staticmethod
    def of(agreement: Agreement) -> _Panel:
        freedom = agreement.freedom * (1 - np.eye(len(agreement.freedom)))
        overlap = freedom / (freedom + _PRIOR_AGREEMENTS)
        # One disagreement is assumed, so that a short run of agreement does not pass for a copy.
        doubt = ratio(np.array(2.0), freedom, empty=2)
        return _Panel(agreement.correlation, overlap, doubt, freedom.max(axis=1))

    @cached_property
    def distance(self) -> Floats:
        """Near 0 for a copy or an inverted copy, and near 1 for unrelated judges."""
        return 1.02 - np.maximum(np.abs(self.correlation) - self.doubt, 0)

    @cached_property
    def originality(self) -> Floats:
        return self.distance.min(axis=1) ** 1.5

    def screen(self, presumption: Floats) -> tuple[Floats, Floats]:
        """The chance that each judge is informative, and how well it is endorsed, up to 1.

        Both go by its strongest relations: one ally is enough, and enemies count against it.
        """
        informative: Floats = np.ones(len(self.correlation))
        say = self.overlap * self.distance * np.abs(self.correlation) * self.originality
        solid = self.evidence**2 / (self.evidence + _PRIOR_AGREEMENTS)
        for _ in range(3):
            endorsement = _row_means(self.correlation, say * (informative + 1e-3))
            best = endorsement.max()
            evidence = solid * _telling(best / 1.5) ** 2
            informative = _informative(endorsement, evidence, best, presumption)
        return informative, np.clip(2 * ratio(endorsement, endorsement.max(), 1), 0.01, 1)

    def corroborate(self, standing: Floats, informative: Floats) -> tuple[Floats, Floats]:
        """Corroboration and redundancy, each of which is needed to find the other."""
        corroboration, redundancy = np.ones((2, len(standing)))
        for _ in range(_ROUNDS):
            say = self.overlap * standing * (corroboration + 0.01) ** 2 / redundancy
            support = _row_means(self.correlation, say)
            best = max((support * informative).max() / (informative.max() + 1e-300), 0.05)
            corroboration = _relative(support, best, self.evidence)
            merited = _CLOSEST_ON_MERIT * np.outer(corroboration, corroboration)
            kinship = np.maximum((self.correlation - self.doubt - merited) / (1 - merited), 0)
            redundancy = 1 + kinship @ informative
        return corroboration, redundancy


def _weigh_crowd(agreement: Agreement, own: Conduct, leanings: Leanings) -> Trust:
    """For many judges who share few items. Copies cannot be told, so each stands alone."""
    support, evidence = agreement.correlation, np.maximum(agreement.freedom, 0)
    typical = max(float(ratio((support * evidence).sum(), evidence.sum())), 0.05)
    noise = max(1 - typical**2, 1e-3) ** 2
    scatter = (evidence * (support - typical) ** 2).sum() - noise * (evidence > 0).sum()
    variance = max(float(ratio(scatter, evidence.sum())), 0)
    expected = typical + (support - typical) * variance * evidence / (variance * evidence + noise)
    retest = _Retest.of(own, leanings)
    informative = _informative(support, evidence, typical, retest.presumption)
    alone = np.ones(len(support))
    corroboration = np.clip(expected / typical, 0, 2)
    return _trust(own, informative, corroboration, retest.steadiness(), alone, alone)


def _trust(
    own: Conduct,
    informative: Floats,
    corroboration: Floats,
    steadiness: Floats,
    clarity: Floats,
    redundancy: Floats,
) -> Trust:
    # A lone dissenter can do little harm, and may be the one who is right.
    dissent = np.average(np.abs(1 - corroboration), weights=informative + 1e-9)
    merit = 1 + _MOST_AT_STAKE * min(dissent / _BROAD_DISSENT, 1) ** 2 * (corroboration - 1)
    # Dividing by the size of its margins gives a timid judge the same voice as a voter.
    voice = np.maximum(np.sqrt(np.maximum(ratio(own.power, own.decided, 1), 0)), 0.01)
    weight = (informative + 1e-9) * merit * (steadiness + 1e-3) * clarity / redundancy / voice
    return Trust(
        normalised(weight, own.verdicts), informative, corroboration, steadiness, redundancy
    )


def normalised(weight: Floats, verdicts: Floats) -> Floats:
    mean = (weight * verdicts).sum() / verdicts.sum() if verdicts.sum() > 0 else 0
    return np.maximum(weight / mean, LEAST_WEIGHT) if mean > 0 else np.ones(len(weight))


def _informative(
    agreement: Floats, evidence: Floats, good_agreement: float, presumption: Floats
) -> Floats:
    """The chance that a judge agrees with the others at least faintly, rather than not at all."""
    faint = _FAINT_AGREEMENT * max(good_agreement, 0.2)
    precision = evidence / (1 + 0.02**2 * evidence)
    return sigmoid(presumption + (agreement - faint / 2) * faint * precision)


def _telling(best: float) -> float:
    """Near 0 where even the best judge finds little agreement, as on pairs picked for being close.

    Differences then say more about the pairs than about the judges.
    """
    return float(np.clip(best / _CLEAR_SUPPORT, 0, 1) ** 2)


def _relative(support: Floats, best: float, evidence: Floats) -> Floats:
    """Support as a share of the best, drawn toward 1 where the evidence is thin."""
    certainty = evidence * best**2 / (evidence * best**2 + _PRIOR_AGREEMENTS)
    shortfall = certainty * _telling(best) * (1 - np.clip(support / best, 0, 1))
    return np.minimum((1 - shortfall) / _AS_GOOD_AS_BEST, 1)


@dataclass(frozen=True)
class _Retest:
    """The share of each judge's signal that survives a swap of the order.

    A judge that never wavers is consistent by construction, and counts as untested, as does one
    that saw a single order. Its position bias is then all that is known against it.
    """

    measured: Floats
    certainty: Floats
    unbiased: Floats

    @staticmethod
    def of(own: Conduct, leanings: Leanings) -> _Retest:
        retest = ratio(own.retest_products, own.retest_power)
        # A drift that never varies is what an inexact `shift` leaves, and no sign of wavering.
        drift_variance = ratio(own.drift_squares, own.unsure, 1) - ratio(own.drift, own.unsure) ** 2
        wavers = (retest < 1 - 1e-6) & ~(leanings.soft & (drift_variance < 1e-8))
        tested = np.where((own.retest_power > 1e-9) & wavers, own.retested, 0)
        measured = (1 + retest) / 2
        typical = ratio((measured * tested).sum(), tested.sum())
        measured = typical + (measured - typical) * tested / (tested + _PRIOR_RETESTS)
        return _Retest(measured, tested / (tested + 1), 1 - leanings.lean_share)

    @property
    def best(self) -> float:
        return float(self.measured.max(initial=_UNTESTED_STEADINESS))

    @property
    def presumption(self) -> Floats:
        """The prior log odds that a judge is informative: a tested, steady one is seldom noise."""
        return _PRESUMPTION * np.clip((self.steadiness() - _UNTESTED_STEADINESS) / 0.25, 0, 1)

    def steadiness(self, untested: float = _UNTESTED_STEADINESS) -> Floats:
        assumed = untested * self.unbiased
        return np.maximum(self.certainty * self.measured + (1 - self.certainty) * assumed, 0)


def _clarity(spread: Floats, own: Conduct, evidence: Floats) -> Floats:
    """How far a judge's verdicts set the items apart, rather than cancel in ties and cycles."""
    clarity = np.maximum(ratio(spread * own.decided, own.power), 1e-12) ** 0.25
    return (clarity / clarity.mean()) ** (evidence / (evidence + _PRIOR_AGREEMENTS))


def _row_means(values: Floats, weight: Floats) -> Floats:
    return ratio((values * weight).sum(axis=1), weight.sum(axis=1))


def _total(sums: Sums) -> Sums:
    return type(sums)(*(column.sum(axis=0) for column in _columns(sums)))


def _without(whole: Sums, by_fold: Sums, fold: int) -> Sums:
    pairs = zip(_columns(whole), _columns(by_fold), strict=True)
    return type(whole)(*(_rounded(total - column[fold]) for total, column in pairs))


def _rounded(difference: Floats) -> Floats:
    """A sum that lost its only fold must come out as 0, not as a rounding error."""
    return np.where(np.abs(difference) < 1e-9, 0, difference)


def _columns(sums: Any) -> list[Floats]:
    return [getattr(sums, field.name) for field in fields(sums)]
