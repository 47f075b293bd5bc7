"""The Laplacian of the blocks that are too large for dense matrices."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from juryrank.maths.arrays import Floats, factorise, sum_by
from juryrank.maths.graph import Graph
from juryrank.maths.krylov import Solution, conjugate_gradients

_QUICK_STEPS = 40
_PATIENT_STEPS = 20_000
_AFFORDABLE_FLOPS = 3e9


class SparseBlocks:
    """Well-mixed graphs yield to a few steps of conjugate gradients, and would fill a factor.

    Chains and trees are the reverse, so a graph that resists is factorised if that is cheap.
    """

    def __init__(self, graph: Graph, weight: Floats, diagonal: Floats) -> None:
        large = graph.dense_width == 0
        self.nodes = np.flatnonzero(large.take(graph.block))
        low, high, self._block = graph.low, graph.high, graph.block
        size = len(self.nodes)
        if size < graph.size:
            edges = large.take(graph.edge_block)
            low, high = (np.searchsorted(self.nodes, end[edges]) for end in (low, high))
            weight, self._block = weight[edges], factorise(graph.block.take(self.nodes))[1]
        self._block_size = np.bincount(self._block)
        self._diagonal = diagonal.take(self.nodes)
        starts = np.searchsorted(low, np.arange(size + 1))
        self._upper = sparse.csr_array((weight, high, starts), shape=(size, size))
        self._lower = self._upper.T
        self._resists = False

    def solve(self, target: Floats, tolerance: float) -> Solution:
        if not self._resists:
            solution = self._iterate(target, tolerance, _QUICK_STEPS)
            if solution.solved:
                return solution
            self._resists = True
        if self._factor is None:
            return self._iterate(target, tolerance, _PATIENT_STEPS)
        return Solution(self._factor(target), solved=True)

    def _iterate(self, target: Floats, tolerance: float, max_steps: int) -> Solution:
        # Rounding leaves a trace outside the Laplacian's range, on which the iteration would stall.
        trace = sum_by(self._block, target, len(self._block_size)) / self._block_size
        return conjugate_gradients(
            lambda x: self._diagonal * x - self._upper @ x - self._lower @ x,
            lambda residual: residual / self._diagonal,
            target - trace.take(self._block),
            tolerance,
            max_steps,
        )

    @cached_property
    def _factor(self) -> Callable[[Floats], Floats] | None:
        from scipy.sparse.linalg import splu

        adjacency = sparse.csr_array(self._upper + self._lower)
        if not _factors_cheaply(adjacency):
            return None
        grounded = self._diagonal.copy()
        grounded[np.unique(self._block, return_index=True)[1]] *= 2
        matrix = sparse.csc_array(sparse.diags_array(grounded) - adjacency)
        options = {"SymmetricMode": True}
        return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve


def _factors_cheaply(adjacency: sparse.csr_array) -> bool:
    """Whether the graph is nearly a tree, or can be ordered into a narrow band."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    size = adjacency.shape[0]
    if (adjacency.nnz // 2 - size) ** 3 <= _AFFORDABLE_FLOPS:
        return True
    place = np.argsort(reverse_cuthill_mckee(adjacency, symmetric_mode=True))
    reach = place - np.minimum.reduceat(place[adjacency.indices], adjacency.indptr[:-1])
    return bool(np.square(np.maximum(reach, 0.0)).sum() <= _AFFORDABLE_FLOPS)
