"""Sets of inputs, each held as the number of a node in a graph of unions.

Moving a set thus costs one integer. Only the sets that a result needs are ever written out.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

EMPTY = -1
MOST_ENTRIES = 1 << 27  # in a pattern, or in all the sets on the way to it
_BATCH = 1 << 23  # entries that are merged at one time


class Unions:
    """The first nodes are the inputs. Each later one is a union of earlier ones."""

    def __init__(self, inputs: int) -> None:
        self.inputs = self.count = inputs
        self._edges = [np.empty((2, 0), np.intp)]  # a union, and one of its members

    def grouped(self, groups: Any, members: Any, shape: tuple[int, ...]) -> np.ndarray:
        """For each place in an array of this shape, the union of the members that go there."""
        groups, members = np.broadcast_arrays(groups, members)
        counts = members != EMPTY
        groups, members = groups[counts], members[counts]
        sets = np.full(math.prod(shape), EMPTY)
        sets[groups] = members
        is_new = np.zeros(len(sets), bool)
        is_new[groups[sets[groups] != members]] = True
        if new := int(np.count_nonzero(is_new)):
            sets[is_new] = np.arange(self.count, self.count + new)
            self.count += new
            joins = is_new[groups]
            self._edges.append(np.array([sets[groups[joins]], members[joins]]))
        return sets.reshape(shape)

    def over(self, sets: np.ndarray, axes: Any) -> np.ndarray:
        """The unions along these axes, which are kept."""
        shape = np.array(sets.shape, int)
        shape[list(axes)] = 1
        return self.grouped(np.arange(shape.prod()).reshape(shape), sets, tuple(shape))

    def joined(self, parts: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
        """The unions element by element, of arrays that broadcast to this shape."""
        if len(parts) > 1:
            parts = [self.over(np.array(np.broadcast_arrays(*parts)), [0])[0]]
        return np.broadcast_to(parts[0] if parts else EMPTY, shape)

    def pattern(self, sets: np.ndarray) -> csr_array:
        """One row for each set, with an entry in the column of each input that it has."""
        edges = self._flattened(sets[sets != EMPTY])
        written, unions = _Written(self.inputs, self.count), edges.T.tocsr()
        waiting, ready = np.diff(edges.indptr), np.arange(self.inputs)
        while len(ready):
            woken = unions[ready].indices
            np.subtract.at(waiting, woken, 1)
            ready = np.unique(woken[waiting[woken] == 0])
            written.merge(ready, edges[ready])
        found = written.rows(sets)
        found.sort_indices()
        return found

    def _flattened(self, results: np.ndarray) -> csr_array:
        """The members of each union that the results need. One that is used once is dissolved.

        Otherwise a running total would have to write out each of its partial sums.
        """
        root = self.count
        edges = np.concatenate([*self._edges, [np.full(len(results), root), results]], axis=1)
        graph = _boolean(edges[0], edges[1], root + 1)
        is_needed = np.zeros(root + 1, bool)
        is_needed[breadth_first_order(graph, root, return_predecessors=False)] = True
        unions, members = (part[is_needed[graph.tocoo().row]] for part in graph.tocoo().coords)
        stays = np.bincount(members, minlength=root + 1) != 1
        stays[: self.inputs] = stays[results] = True
        owner = np.arange(root + 1)
        owner[members[~stays[members]]] = unions[~stays[members]]
        while not np.array_equal(owner, further := owner[owner]):
            owner = further
        kept = stays[members] & (unions != root)
        return _boolean(owner[unions[kept]], members[kept], root)


def _boolean(rows: np.ndarray, columns: np.ndarray, size: int) -> csr_array:
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(size, size))


class _Written:
    """The sets that have been written out, one after another in a growing array."""

    def __init__(self, inputs: int, nodes: int) -> None:
        self.inputs = self.end = inputs
        self.members = np.arange(inputs, dtype=np.int32)
        self.starts = np.arange(nodes + 1)
        self.sizes = (self.starts < inputs).astype(np.intp)  # the last is that of EMPTY

    def rows(self, nodes: np.ndarray) -> csr_array:
        sizes = self.sizes[nodes]
        _check(sizes.sum())
        ends = np.concatenate([[0], np.cumsum(sizes)], dtype=np.int32)
        places = np.repeat(self.starts[nodes] - ends[:-1], sizes) + np.arange(ends[-1])
        parts = np.ones(len(places), bool), self.members[places], ends
        return csr_array(parts, shape=(len(nodes), self.inputs))

    def merge(self, nodes: np.ndarray, members: csr_array) -> None:
        sizes, firsts = self.sizes[members.indices], members.indptr[:-1]
        _check(self.end + np.maximum.reduceat(sizes, firsts).sum())
        batches = np.cumsum(np.minimum(np.add.reduceat(sizes, firsts), self.inputs)) // _BATCH
        for batch in np.split(np.arange(len(nodes)), np.flatnonzero(np.diff(batches)) + 1):
            part = members[batch] if len(batch) < len(nodes) else members
            distinct, columns = np.unique(part.indices, return_inverse=True)
            part = csr_array((part.data, columns, part.indptr), shape=(len(batch), len(distinct)))
            self._append(nodes[batch], part @ self.rows(distinct))

    def _append(self, nodes: np.ndarray, sets: csr_array) -> None:
        start, self.end = self.end, self.end + sets.nnz
        _check(self.end)
        if self.end > len(self.members):
            self.members = np.concatenate([self.members[:start], np.empty(self.end, np.int32)])
        self.members[start : self.end] = sets.indices
        self.starts[nodes], self.sizes[nodes] = start + sets.indptr[:-1], np.diff(sets.indptr)


def _check(entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise ValueError(
            f"The sparsity pattern needs at least {entries:,} entries, beyond the limit of "
            f"{MOST_ENTRIES:,}. A total that is used again, as in x - x.mean(), makes it dense. "
            "Use products with the matrix: ag.hvp or ag.hessian_operator, ag.jvp or ag.vjp."
        )
