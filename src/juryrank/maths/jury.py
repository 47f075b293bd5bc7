"""All that the robust method learns about a jury before it fits any skill."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from juryrank.maths.arrays import Floats, sum_by
from juryrank.maths.design import FOLDS, Design, Sizes, Verdicts, pool
from juryrank.maths.labels import Labelled, examples
from juryrank.maths.leanings import Leanings
from juryrank.maths.opinions import conduct, coverage, opinions_of
from juryrank.maths.shards import Shards
from juryrank.maths.supervision import corrected
from juryrank.maths.trust import Trust, learn_trust, normalised

_WELL_MEASURED_VERDICTS = 50


@dataclass(frozen=True)
class Jury:
    """Attributes:
    weight: What one verdict of each judge counts, labels considered.
    replicates: The same, with each fold left out in turn.
    contradicted: Whether the labels clearly oppose the jury, even as they weigh it.
    """

    leanings: Leanings
    trust: Trust
    verdicts: Floats
    weight: Floats
    replicates: Floats
    contradicted: bool = False

    @staticmethod
    def of_one(leanings: Leanings, verdicts: Floats) -> Jury:
        one, unknown = np.ones(1), np.full(1, np.nan)
        trust = Trust(one, one, unknown, unknown, one)
        return Jury(leanings, trust, verdicts, one, np.ones((FOLDS, 1)))

    @property
    def gauge(self) -> Floats:
        """Each judge's share in the geometric mean of σ. Noise must not set the scale."""
        heard = np.minimum(10 * self.weight, 1)
        say: Floats = heard * self.verdicts / (self.verdicts + _WELL_MEASURED_VERDICTS)
        return say / say.sum()


def verdicts_by_judge(verdicts: Verdicts, judges: int) -> Floats:
    return sum_by(verdicts.judge, verdicts.count, judges)


def weigh_jury(
    designs: Shards[Design],
    sizes: Sizes,
    leanings: Leanings,
    labelled: Labelled | None,
    across_contexts: bool = False,
) -> Jury:
    """Compare the judges within contexts or, if allowed and they share too few, across them."""
    opinions = designs.map(opinions_of, leanings)
    seen, own = opinions.sum(coverage), designs.sum(conduct, leanings)
    compared = opinions
    if across_contexts and sizes.contexts > 1 and 2 * seen.shared_nodes < seen.nodes:
        pooled = Shards.of([pool(designs.map(_pooled_verdicts), sizes)])
        compared = pooled.map(opinions_of, leanings)
        seen = compared.sum(coverage)
    trust, replicates = learn_trust(compared, seen, own, leanings)
    jury = Jury(leanings, trust, own.verdicts.sum(axis=0), trust.weight, replicates)
    if labelled is None:
        return jury
    judges, sums = examples(designs, opinions, labelled)

    def with_labels(weight: Floats) -> Floats:
        weight = weight.copy()
        weight[judges] = corrected(weight[judges], sums)
        return normalised(weight, jury.verdicts)

    replicates = np.array([with_labels(replicate) for replicate in replicates])
    weight = with_labels(trust.weight)
    contradicted = sums.oppose(weight[judges])
    return replace(jury, weight=weight, replicates=replicates, contradicted=contradicted)


def _pooled_verdicts(design: Design) -> Verdicts:
    return design.verdicts.without_contexts(design.sizes)
