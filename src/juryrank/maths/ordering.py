"""Whether the item shown first may deserve its lead, and how much of the lead it may deserve."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from juryrank.maths.arrays import Flags, Floats, ratio, sum_by
from juryrank.maths.design import Design, Sizes, Verdicts
from juryrank.maths.shards import Shards

_PLAINLY_PREDICTABLE = 0.15
_FAINTLY_PREDICTABLE = 0.002
_SIGNIFICANT_Z = 5
SORTED_BY_WINNER = 0.97
_LEAST_SLOPE = 2.0


def follows_names(shards: Shards[Verdicts], first: Floats, second: Floats, rows: Floats) -> Flags:
    """Whether each judge saw some names first more often than tossing a coin would explain.

    `first` and `second` count each name's positions, and `rows` each judge's verdicts.
    """
    explained = shards.sum(_explained, ratio(first - second, first + second), len(rows))
    # Twice this sum is χ² for tossed coins, with about one degree of freedom for each name.
    chance = (len(first) + _SIGNIFICANT_Z * np.sqrt(2 * len(first))) / 2
    faintly = (explained > chance) & (explained > _FAINTLY_PREDICTABLE * rows)
    return faintly | (explained > _PLAINLY_PREDICTABLE * rows)


@dataclass(frozen=True)
class Peers:
    """Each judge's margins for the first item, x, beside the others' on the same pairs, y."""

    pairs: Floats
    x: Floats
    y: Floats
    xx: Floats
    xy: Floats
    yy: Floats
    decided_pairs: float
    first_wins: float

    @staticmethod
    def of(verdicts: Verdicts, sizes: Sizes) -> Peers:
        design = Design.of(verdicts, sizes)
        cells, order = design.cells, design.cell_order
        margin = 2 * cells.p - 1
        total, seen = cells.gather(margin), cells.gather(np.ones(len(margin)))
        others = cells.spread(seen) - 1
        x, y = order * margin, order * ratio(cells.spread(total) - margin, others)
        shared = (others > 0) & (np.abs(order) == 1)
        columns = (shared, x, y, x * x, x * y, y * y)
        sums = [
            sum_by(design.cell_judge, shared * column * 1.0, sizes.judges) for column in columns
        ]
        pairs, sum_x, sum_y, xx, xy, yy = sums
        first_wins = (np.sign(total) * cells.gather(order) == seen).sum()
        return Peers(pairs, sum_x, sum_y, xx, xy, yy, int(np.count_nonzero(total)), first_wins)

    @property
    def sorted_by_winner(self) -> bool:
        """Whether the jury's favourite came first in almost every pair, as in chosen/rejected."""
        return self.first_wins > SORTED_BY_WINNER * self.decided_pairs

    @property
    def undeserved(self) -> Floats:
        """The share of each judge's lead for the first item that its peers' lead cannot explain.

        A sharper judge sees the same lead larger. By how much at most follows from how the two
        vary together; if they do not, nothing can be said, and nothing is taken for bias.
        """
        x, y, xx, xy, yy = (
            ratio(s, self.pairs) for s in (self.x, self.y, self.xx, self.xy, self.yy)
        )
        own, theirs = np.maximum(xx - x * x, 0), np.maximum(yy - y * y, 0)
        covariance = xy - x * y - 2 * np.sqrt(ratio(own * theirs, self.pairs))
        constant = (own < 1e-9) & (theirs > 1e-9)
        slope = np.maximum(ratio(own, covariance, empty=1e9) * ~constant, _LEAST_SLOPE)
        lead = np.maximum(np.sign(x) * y, 0) + np.sqrt(ratio(theirs + 1e-9, self.pairs))
        share = np.maximum(1 - ratio(slope * lead, np.abs(x), 1), 0)
        # A judge that always says the same is either always right, or says nothing.
        return np.where(constant, share.round(), share)


def _explained(verdicts: Verdicts, habit: Floats, judges: int) -> Floats:
    """For each judge, how many of its rows the names' usual positions would have put in order."""
    explained = verdicts.if_ordered(habit.take(verdicts.a) - habit.take(verdicts.b)) / 2
    return sum_by(verdicts.judge, verdicts.counted(explained), judges)
