"""Solve the weighted Laplacian of a comparison graph: the Hessian of the skills."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from juryrank.maths.arrays import Floats
from juryrank.maths.graph import Batch, Graph
from juryrank.maths.krylov import Solution

if TYPE_CHECKING:
    from juryrank.maths.sparse import SparseBlocks


class Laplacian:
    """Small blocks are solved exactly, in batches; large ones stay sparse."""

    def __init__(self, graph: Graph, weight: Floats) -> None:
        self.graph = graph
        self.weight = weight
        self.diagonal = graph.degree(weight)

    def solve(self, target: Floats, tolerance: float = 1e-10) -> Solution:
        """The solution that sums to zero within each block, as `target` must."""
        x = np.zeros(self.graph.size)
        solved = True
        for batch, matrices in zip(self.graph.batches, self._matrices, strict=True):
            stacked = np.zeros((batch.count, batch.width, 1))
            stacked.ravel()[batch.node_slots] = target.take(batch.nodes)
            moves = stacked / matrices if batch.width == 1 else np.linalg.solve(matrices, stacked)
            x[batch.nodes] = moves.take(batch.node_slots)
        if self._sparse is not None:
            solution = self._sparse.solve(target.take(self._sparse.nodes), tolerance)
            x[self._sparse.nodes], solved = solution.x, solution.solved
        return Solution(self.graph.centre(x), solved)

    def matrix(self) -> Floats:
        """The whole dense matrix, for graphs that are small enough to want one."""
        graph, matrix = self.graph, np.diag(self.diagonal)
        matrix[graph.low, graph.high] = matrix[graph.high, graph.low] = -self.weight
        return matrix

    def pseudo_inverse(self) -> Floats:
        graph = self.graph
        averaging = (graph.block[:, None] == graph.block) / graph.block_size.take(graph.block)
        scale = self.diagonal.mean()
        return np.linalg.inv(self.matrix() + scale * averaging) - averaging / scale

    @cached_property
    def _matrices(self) -> list[Floats]:
        return [self._stack(batch) for batch in self.graph.batches]

    def _stack(self, batch: Batch) -> Floats:
        upper = np.zeros((batch.count, batch.width, batch.width))
        upper.ravel()[batch.edge_slots] = -self.weight.take(batch.edges)
        diagonal = np.ones((batch.count, batch.width))
        diagonal.ravel()[batch.node_slots] = self.diagonal.take(batch.nodes)
        matrices = upper + upper.transpose(0, 2, 1)
        np.einsum("bii->bi", matrices)[:] = diagonal
        return matrices

    @cached_property
    def _sparse(self) -> SparseBlocks | None:
        if self.graph.dense_width.all():
            return None
        from juryrank.maths.sparse import SparseBlocks

        return SparseBlocks(self.graph, self.weight, self.diagonal)

    def __reduce__(self) -> tuple[type[Laplacian], tuple[Graph, Floats]]:
        # A sparse factorisation cannot be pickled, and is quick to make again.
        return Laplacian, (self.graph, self.weight)
