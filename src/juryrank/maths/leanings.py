"""What can be learnt of a judge from its own verdicts: how loud it is, and its position bias."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from juryrank.maths.arrays import Flags, Floats, logit, median, ratio, sigmoid, sum_by
from juryrank.maths.design import Sizes, Verdicts
from juryrank.maths.ordering import SORTED_BY_WINNER, Peers, follows_names
from juryrank.maths.shards import Shards

_LARGEST_LOGIT = 16.0  # beyond it, single precision rounds p to 1
_MOSTLY_FIRST = 0.6
_SIGNIFICANT_Z = 2.0
_PRIOR_VERDICTS = 5


@dataclass(frozen=True)
class Leanings:
    """Each judge's habits. A soft judge's are undone in its logits, a voter's in the likelihood.

    Attributes:
        soft: Whether the judge gives probabilities rather than votes.
        shuffled: Whether the order in which it saw items says nothing of their merit.
        shift: The logit that a soft judge adds to the first item.
        loudness: How much larger a soft judge's logits are than the median soft judge's.
        lean: How much a voter's mean margin, 2p − 1, favours the first item.
        lean_share: The share of a voter's decided votes that its lean alone explains.
    """

    soft: Flags
    shuffled: Flags
    shift: Floats
    loudness: Floats
    lean: Floats
    lean_share: Floats

    @property
    def offset(self) -> Floats:
        """The logit by which a voter favours the first of two equal items."""
        return logit(0.5 + 0.5 * np.clip(self.lean, -0.98, 0.98))


def level(verdicts: Verdicts, leanings: Leanings) -> Verdicts:
    """Take the position bias and the loudness out of the soft judges' probabilities."""
    if not leanings.shift.any() and (leanings.loudness == 1).all():
        return verdicts
    logits = _logits(verdicts.p) - verdicts.if_ordered(leanings.shift.take(verdicts.judge))
    levelled = sigmoid(logits / leanings.loudness.take(verdicts.judge))
    return replace(verdicts, p=np.where(leanings.soft.take(verdicts.judge), levelled, verdicts.p))


def learn_leanings(shards: Shards[Verdicts], sizes: Sizes) -> Leanings:
    tally = shards.sum(_tally, sizes)
    soft, margin, logits = tally.soft, tally.margin, tally.logits
    lean, shift = margin.significant_mean() * ~soft, logits.significant_mean() * soft
    predictable: Flags = np.zeros(sizes.judges, dtype=bool)
    if lean.any() or shift.any():
        predictable, undeserved = _order_and_merit(shards, sizes, tally)
        lean, shift = (np.where(predictable, undeserved, 1) * bias for bias in (lean, shift))
    loudness = np.ones(sizes.judges)
    if soft.sum() > 1:
        root = ratio(shards.sum(_root_logits, shift), tally.decided)[soft]
        log_loudness = 2 * np.log(np.maximum(root, 1e-4))
        evidence = tally.decided[soft] / (tally.decided[soft] + _PRIOR_VERDICTS)
        # The upper median, so that one of two judges cannot hush the other by saying nothing.
        usual = np.sort(log_loudness)[len(log_loudness) // 2]
        loudness[soft] = np.exp(evidence * (log_loudness - usual))
    lean_share = np.minimum(ratio(np.abs(lean) * margin.count, margin.squares), 1)
    return Leanings(soft, ~predictable, shift, loudness, lean, lean_share)


def _order_and_merit(shards: Shards[Verdicts], sizes: Sizes, tally: _Tally) -> tuple[Flags, Floats]:
    """Whose order may follow the items' merit, and what share of their lean is bias even so."""
    predictable = follows_names(shards, tally.first, tally.second, tally.margin.count)
    first_wins = ratio(tally.first_wins, tally.decided)
    if median(first_wins[~tally.soft]) > SORTED_BY_WINNER:
        predictable |= ~tally.soft
    if not predictable.any() and np.average(first_wins, weights=tally.decided) < _MOSTLY_FIRST:
        return predictable, np.zeros(sizes.judges)
    peers = shards.sum(Peers.of, sizes)
    return predictable | peers.sorted_by_winner, peers.undeserved


@dataclass(frozen=True)
class _Moments:
    count: Floats
    total: Floats
    squares: Floats

    @staticmethod
    def of(verdicts: Verdicts, values: Floats, count: Floats) -> _Moments:
        weighted = verdicts.counted(verdicts.if_ordered(values))
        total, squares = (
            sum_by(verdicts.judge, x, len(count)) for x in (weighted, weighted * values)
        )
        return _Moments(count, total, squares)

    @property
    def mean(self) -> Floats:
        return ratio(self.total, self.count)

    def significant_mean(self) -> Floats:
        """The mean, shrunk so that it is exactly 0 wherever chance could explain it."""
        variance = np.maximum(ratio(self.squares, self.count) - self.mean**2, 0)
        variance += ratio(self.squares, self.count**2)
        noise = _SIGNIFICANT_Z**2 * ratio(variance, self.count)
        return self.mean * np.maximum(1 - ratio(noise, self.mean**2, 1), 0)


@dataclass(frozen=True)
class _Tally:
    decided: Floats
    fractional: Floats
    first_wins: Floats
    margin: _Moments
    logits: _Moments
    first: Floats
    second: Floats

    @property
    def soft(self) -> Flags:
        return self.fractional > self.decided / 2


def _tally(verdicts: Verdicts, sizes: Sizes) -> _Tally:
    def count(rows: Flags) -> Floats:
        return sum_by(verdicts.judge, verdicts.counted(rows), sizes.judges)

    p = verdicts.p
    decided = p != 0.5
    fractional = count(decided & (p > 0) & (p < 1))
    weight = verdicts.count if verdicts.rated is None else verdicts.if_ordered(verdicts.weight)
    ordered = sum_by(verdicts.judge, weight, sizes.judges)
    nothing = np.zeros(sizes.judges)
    return _Tally(
        count(decided),
        fractional,
        count(p > 0.5),
        _Moments.of(verdicts, 2 * p - 1, ordered),
        _Moments.of(verdicts, _logits(p), ordered)
        if fractional.any()
        else _Moments(ordered, nothing, nothing),
        sum_by(verdicts.a, weight, sizes.items),
        sum_by(verdicts.b, weight, sizes.items),
    )


def _root_logits(verdicts: Verdicts, shift: Floats) -> Floats:
    """Roots, so that a few saturated verdicts do not decide how loud a judge is."""
    logits = _logits(verdicts.p) - verdicts.if_ordered(shift.take(verdicts.judge))
    roots = np.sqrt(np.abs(logits)) * (verdicts.p != 0.5)
    return sum_by(verdicts.judge, verdicts.counted(roots), len(shift))


def _logits(p: Floats) -> Floats:
    return np.clip(logit(p), -_LARGEST_LOGIT, _LARGEST_LOGIT)
