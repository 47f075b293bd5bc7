"""What a number of calls is likely to buy, before anything is known of the judges."""

import numpy as np

from juryrank.budgeting.contests import Contests

# What a call tells of a skill whose variance is 1: from noisy votes to sharp probabilities.
_INFORMATION = np.array([0.08, 2.0])


def likely_agreement(contests: Contests, calls: int) -> tuple[float, float]:
    """A range for the correlation of the scores with those of the full design."""
    full = contests.field.calls
    told = 2 * np.array([[min(calls, full)], [full]]) / contests.size * _INFORMATION
    reliability = told / (1 + told)
    low, high = np.sqrt(reliability[0] / reliability[1])
    return float(low), float(high)
