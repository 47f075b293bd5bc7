"""Which skills have no finite maximum-likelihood estimate."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from juryrank.maths.arrays import Flags, max_by
from juryrank.maths.likelihood import Cells


def unbounded_nodes(cells: Cells) -> Flags:
    """The nodes that wins do not link in both directions to the bulk of their block (Ford 1957)."""
    graph, p = cells.graph, cells.pooled().p
    winners = np.concatenate([graph.low[p > 0], graph.high[p < 1]])
    losers = np.concatenate([graph.high[p > 0], graph.low[p < 1]])
    wins = sparse.csr_array((np.ones(len(winners)), (winners, losers)), shape=(graph.size,) * 2)
    circle = connected_components(wins, connection="strong")[1]
    size = np.bincount(circle).take(circle)
    # The fraction settles which of two equally large circles counts as the bulk.
    standing = size + circle / graph.size
    bulk = max_by(graph.block, standing, graph.blocks).take(graph.block)
    return (standing < bulk) | (size == 1)
