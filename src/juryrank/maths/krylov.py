"""Conjugate gradients, for systems that are known only by their products."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from juryrank.maths.arrays import Floats


@dataclass(frozen=True)
class Solution:
    x: Floats
    solved: bool


def conjugate_gradients(
    times: Callable[[Floats], Floats],
    precondition: Callable[[Floats], Floats],
    target: Floats,
    tolerance: float,
    max_steps: int,
) -> Solution:
    """Solve `times(x) = target`, to a relative tolerance.

    If the system turns out not to be positive definite, the answer is unsolved but still points
    downhill, which is what Newton's method needs on an objective that is not convex.
    """
    x = np.zeros_like(target)
    residual = target.copy()
    direction = precondition(residual)
    energy = _dot(residual, direction)
    goal = energy * tolerance**2
    for _ in range(max_steps):
        if energy <= goal:
            break
        image = times(direction)
        curvature = _dot(direction, image)
        if curvature <= 0:
            return Solution(x + direction * (energy / -curvature if curvature else 1), solved=False)
        x += energy / curvature * direction
        residual -= energy / curvature * image
        scaled = precondition(residual)
        energy, previous = _dot(residual, scaled), energy
        direction = scaled + energy / previous * direction
    return Solution(x, solved=energy <= goal)


def _dot(left: Floats, right: Floats) -> float:
    # BLAS would wake its threads, which costs more than the product.
    return float((left * right).sum())
