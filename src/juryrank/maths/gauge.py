"""Skills and σ share one scale, which is fixed by giving σ a geometric mean of 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from juryrank.maths.arrays import Floats

_FAINTEST_COUNTED = 0.25


@dataclass(frozen=True)
class Gauge:
    """The mean log slope, and its gradient by the slopes.

    A judge that hardly reacts would drag a geometric mean, and all skills with it, toward 0. So
    it counts as if it had a quarter of the mean slope.
    """

    log_scale: float
    gradient: Floats

    @staticmethod
    def of(slope: Floats, say: Floats) -> Gauge:
        mean = float(say @ slope)
        faint = slope < _FAINTEST_COUNTED * mean
        counted = np.where(faint, _FAINTEST_COUNTED * mean, slope)
        return Gauge(float(say @ np.log(counted)), say * (~faint / slope + say[faint].sum() / mean))
