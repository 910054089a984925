"""From a pattern to a few products with the matrix, from which each entry can be read.

Columns that share no row get one colour, and one product with their sum gives them all.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from autograd.sparsity.layout import Pattern


class Plan(NamedTuple):
    pattern: Pattern
    columns: np.ndarray  # the colour of each for forward mode, or -1 if it has none
    rows: np.ndarray  # likewise for reverse mode
    places: np.ndarray  # of each entry in the flat products, forward ones first


def plan_for(pattern: csr_array, forward: bool, reverse: bool) -> Plan:
    """With the modes that are allowed."""
    (m, n), (i, j) = pattern.shape, pattern.tocoo().coords
    if forward and reverse:
        by_row = min(_divisions(i, j, m, n), key=lambda is_by_row: _least_colours(i, j, is_by_row))
    else:
        by_row = np.full(len(i), reverse)
    # Forward products also sum the entries that are read by rows, so those constrain the colours
    # of the columns too. The same holds for reverse products and the colours of the rows.
    columns, rows = _coloured(i, j, ~by_row, n), _coloured(j, i, by_row, m)
    start = (columns.max(initial=-1) + 1) * m
    places = np.where(by_row, start + rows[i] * n + j, columns[j] * m + i)
    return Plan(Pattern.of(pattern), *map(_narrow, (columns, rows, places)))


def _divisions(i: np.ndarray, j: np.ndarray, m: int, n: int) -> list[np.ndarray]:
    """Choices of the entries to read by rows: none, all, dense rows, or all but dense columns."""
    found = [np.zeros(len(i), bool), np.ones(len(i), bool)]
    for lines, size, is_row in (i, m, True), (j, n, False):
        levels = np.frexp(np.bincount(lines, minlength=size))[1]  # in powers of two
        found += [(levels[lines] >= level) == is_row for level in np.unique(levels)[1:]]
    return found


def _least_colours(i: np.ndarray, j: np.ndarray, by_row: np.ndarray) -> int:
    """A second mode counts as two more, since it is another sweep to compile and run."""
    counts = [np.bincount(lines).max(initial=0) for lines in (i[~by_row], j[by_row])]
    return sum(counts) + 2 * all(counts)


def _coloured(i: np.ndarray, j: np.ndarray, is_read: np.ndarray, size: int) -> np.ndarray:
    """Colours for the columns with entries to read, such that no row read has one of them twice."""
    counts = np.isin(i, i[is_read]) & np.isin(j, j[is_read])
    height = i.max(initial=0) + 1
    columns = csr_array((counts[counts], (j[counts], i[counts])), shape=(size, height))
    colours, used = [], [0] * height  # for each row, one bit for each colour in it
    for rows in _lists(columns):
        taken = 0
        for row in rows:
            taken |= used[row]
        bit = ~taken & (taken + 1)
        for row in rows:
            used[row] |= bit
        colours.append(bit.bit_length() - 1 if rows else -1)
    return np.array(colours, np.intp)


def symmetric_plan(pattern: csr_array) -> Plan:
    """A restricted star colouring: a colour may repeat in a row whose own colour is lower.

    Each entry is then read in the row with the higher colour, so a dense row costs one product.
    """
    pattern = pattern + pattern.T
    size, neighbours = pattern.shape[0], _lists(pattern)
    colours = [-1] * size
    near, lower = [0] * size, [-1] * size  # bits: the neighbours' colours, and those below its own
    for v in np.argsort(-np.frexp(np.diff(pattern.indptr))[1], kind="stable").tolist():
        taken = near[v]
        for w in neighbours[v]:
            taken |= near[w] & lower[w]
        bit = ~taken & (taken + 1)
        for w in neighbours[v]:
            near[w] |= bit
        colours[v], lower[v] = bit.bit_length() - 1 if neighbours[v] else -1, bit - 1
    rows, (i, j) = np.array(colours, np.intp), pattern.tocoo().coords
    places = np.where(rows[j] <= rows[i], rows[j] * size + i, rows[i] * size + j)
    return Plan(Pattern.of(pattern), *map(_narrow, (np.full(size, -1), rows, places)))


def _narrow(numbers: np.ndarray) -> np.ndarray:
    """Each call reads them all from memory."""
    return numbers.astype(np.int32) if numbers.max(initial=0) < 2**31 else numbers


def _lists(matrix: csr_array) -> list[list[int]]:
    indices = matrix.indices.tolist()
    return [indices[start:end] for start, end in itertools.pairwise(matrix.indptr.tolist())]
