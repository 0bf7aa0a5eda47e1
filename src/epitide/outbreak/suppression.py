"""Hiding small counts so that sums and differences do not give them back."""

import numpy as np

from epitide.core.arrays import Bools, Ints


def merged(
    counts: Ints, smallest: int, *, ordered: bool = False, apart: int = -1
) -> list[list[int]]:
    """Joins categories until none is small, so that every total can be shown. Empty ones go.

    Args:
        ordered: Join neighbours, as with ages.
        apart: A category that is joined to another only if nothing else will do.
    """
    blocks = [[int(position)] for position in np.flatnonzero(counts)]
    while len(blocks) > 1:
        sizes = [int(counts[block].sum()) for block in blocks]
        small = int(np.argmin(sizes))
        if sizes[small] >= smallest:
            break
        others = [
            n for n in range(len(blocks)) if n != small and (not ordered or abs(n - small) == 1)
        ]
        other = min(others, key=lambda n: (blocks[n] == [apart], sizes[n]))
        first, second = sorted((small, other))
        blocks[first] = sorted(blocks[first] + blocks.pop(second))
    return blocks


def hidden_cells(counts: Ints, smallest: int, tells_nothing: Bools) -> Bools:
    """The cells of a table to hide, when all its row and column totals are shown.

    Every count under `smallest` is hidden, zeros too, along with further cells until each hidden
    case could be moved: up in one cell, down in the next, round a loop that leaves the totals as
    they are. No arithmetic on what is shown then fixes a small count.

    Args:
        tells_nothing: Cells that describe nobody, such as those of unknown sex. They are hidden
            if small, but no other is hidden for their sake.
    """
    hidden = (counts < smallest) & (smallest > 1)
    is_small = hidden & (counts > 0) & ~tells_nothing
    height, width = counts.shape
    for row, column in np.argwhere(is_small & ~_in_hidden_rectangle(hidden, counts)):
        from scipy.sparse.csgraph import dijkstra

        # A step from a row to a column adds a case to their cell, and a step back takes one away.
        cost = np.where(hidden, 1e-3, counts)
        steps = np.zeros((height + width, height + width))
        steps[:height, height:], steps[height:, :height] = cost, np.where(counts > 0, cost, 0).T
        steps[row, height + column] = steps[height + column, row] = 0
        ends = [row, height + column]
        lengths, before = dijkstra(steps, indices=ends, return_predecessors=True)
        way = int(lengths[1, ends[0]] < lengths[0, ends[1]])
        node = ends[1 - way]
        while (previous := before[way, node]) >= 0:
            hidden[min(node, previous), max(node, previous) - height] = True
            node = previous
    return hidden


def _in_hidden_rectangle(hidden: Bools, counts: Ints) -> Bools:
    """The hidden cases that already have the shortest loop: another at the opposite corner."""
    free, filled = hidden.astype(float), (hidden & (counts > 0)).astype(float)
    loops = np.linalg.multi_dot([free, filled.T, free])
    return loops - filled.sum(axis=0) - filled.sum(axis=1, keepdims=True) + 1 > 0
